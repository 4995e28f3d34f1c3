"""`live_sync`: an untracked context file for each linked host whose hooks cannot be counted on."""

import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from engram.git.discovery import worktree_roots
from engram.git.repo import Repo
from engram.hosts.catalog import all_hosts
from engram.hosts.host import Host, LiveFile
from engram.hosts.texts import with_header
from engram.index.library import Library
from engram.index.queries import always_entries, most_binding
from engram.serving.selection import FRAME_SIZE, USUAL_ROOM, ChatHistory, Piece, Selection, under_heading
from engram.serving.short_form import ShortForm
from engram.stores.records import Chat
from engram.stores.session import Session
from engram.text import decode_loosely, exact_bytes, exact_text, read_exactly

_MOST_MEMORIES = 100
_REMARK = "<!-- Engram rewrites this file on each approval. Do not edit or commit it. -->"
_EXCLUDED = "engram-context.md*"


class LiveDraft(NamedTuple):
    texts: dict[Path, str | None]
    """Each file that changes, in the order of writing. One with no text goes."""
    notices: list[str]


def refresh_live_context(session: Session) -> list[str]:
    """Writes or removes the files as the links and settings now ask, and returns notices."""
    hosts = [host for host in all_hosts() if _has_sign(host, session.root)]
    if not hosts:
        return []
    # Every approval comes here, and most projects have no such host: they are spared loading the installer.
    from engram.hosts.installer import Draft, write_files

    live = live_draft(session, list(filter(Draft(session.root).is_linked, hosts)))
    write_files(live.texts, session.root)
    return live.notices


def live_draft(session: Session, linked: list[Host]) -> LiveDraft:
    """What must change for these hosts, and no others, to have their files."""
    if not session.workspaces:
        return LiveDraft({}, [])
    texts: dict[Path, str | None] = {}
    notices = []
    for path, text in _wanted_texts(session, linked).items():
        if text == read_exactly(path):
            continue
        reason = _why_unwritable(session, path)
        if reason:
            notices.append(f"{path} was not refreshed: {reason}")
        else:
            texts[path] = text
    if session.project and any(texts.values()):
        texts = _with_exclusion(session.project) | texts
    return LiveDraft(texts, notices)


def _wanted_texts(session: Session, linked: list[Host]) -> dict[Path, str | None]:
    texts: dict[Path, str | None] = dict.fromkeys(_live_paths(session.root))
    if not session.settings.flag("live_sync.enabled") or session.settings.text("read") in ("manual", "off"):
        return texts
    served = _live_files(linked, session.root)
    if served:
        body = _body(session)
        for path, header in served:
            texts[path] = _headed(body, header)
    return texts


def _live_files(hosts: Iterable[Host], root: Path) -> list[LiveFile]:
    return list(filter(None, [host.live_file(root) for host in hosts]))


def _live_paths(root: Path) -> list[Path]:
    return [path for path, _ in _live_files(all_hosts(), root)]


def _has_sign(host: Host, root: Path) -> bool:
    return any((root / sign).exists() for sign in host.live_signs)


def _body(session: Session) -> str:
    """Workspace memory only: a file in the project is no place for a profile's."""
    library = Library(session, session.layers("workspace"))
    form, known = ShortForm(library), ChatHistory(Chat.unrecorded(), library.settings.variant)
    entries = most_binding(library, _MOST_MEMORIES)
    form.look_up_staleness(entries)
    always = Selection(form, known, sys.maxsize)
    for entry in always_entries(library):
        always.add(Piece(entry))
    always.note_as_sent(known)
    others = Selection(form, known, max(0, USUAL_ROOM - FRAME_SIZE - always.size))
    for entry in entries:
        if not others.add(Piece(entry)):
            others.point_to(entry)
    body = f"{_REMARK}\n\n{under_heading([*always.blocks(), *others.blocks()])}\n"
    return decode_loosely(exact_bytes(body))  # it may name a branch, which git allows any bytes


def _headed(body: str, header: dict[str, str]) -> str:
    if not header:
        return body
    return with_header(body, **header)


def _why_unwritable(session: Session, path: Path) -> str | None:
    if not path.resolve().is_relative_to(session.root.resolve()) or path.is_symlink():
        return "it is behind a symbolic link."
    if session.project and session.project.is_tracked(path.resolve()):
        return "git tracks it. Run `git rm --cached` on it."
    return None


def _exclude_file(project: Repo) -> tuple[Path, str]:
    path = project.common_dir / "info" / "exclude"
    if not path.is_file():
        return path, ""
    return path, exact_text(path.read_bytes())


def _with_exclusion(project: Repo) -> dict[Path, str | None]:
    path, text = _exclude_file(project)
    if _EXCLUDED in text.splitlines():
        return {}
    if text and not text.endswith("\n"):
        return {path: f"{text}\n{_EXCLUDED}"}  # so that taking it out gives back the old bytes
    return {path: f"{text}{_EXCLUDED}\n"}


def without_exclusion(project: Repo, leaving: Collection[Path]) -> dict[Path, str | None]:
    """Git's exclude file without our line, if no worktree keeps a context file once those that are leaving go."""
    path, text = _exclude_file(project)
    if _EXCLUDED not in text.splitlines():
        return {}
    for root in worktree_roots(project):
        if any(file.exists() and file not in leaving for file in _live_paths(root)):
            return {}
    text = text.removesuffix(f"\n{_EXCLUDED}")
    return {path: "".join(line for line in text.splitlines(keepends=True) if line.strip() != _EXCLUDED)}
