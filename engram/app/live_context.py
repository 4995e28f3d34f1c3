"""`live_sync`: an untracked context file for each linked host whose hooks cannot be counted on."""

from pathlib import Path

from engram.app.injecting import SIZE_CAP, fitted
from engram.app.loading import pack_text
from engram.files import write_whole
from engram.git.repo import Repo
from engram.routing.library import Library
from engram.routing.pack import Form, pack_of
from engram.stores.session import Session

_MOST_MEMORIES = 100
_SIGNS = (".cursor", ".windsurf", ".devin", ".agents/skills/engram", ".agents/engram-context.md")
_REMARK = "<!-- Engram rewrites this file on each approval. Do not edit or commit it. -->"
_EXCLUDED = "engram-context.md*"


def _body(session: Session) -> str:
    """Workspace memory only: a file in the project is no place for a profile's."""
    library = Library(session, session.workspaces)
    order = "1 ORDER BY always DESC, type != 'rule', key"
    shelves = range(len(library.indexes))
    handles = [handle for shelf in shelves for handle in library.select(shelf, order, limit=_MOST_MEMORIES)]
    entries = sorted(library.fetch(handles), key=lambda entry: not entry.memory.always)
    pack = pack_of(library, entries, Form(for_agents=True))._replace(total_related=library.size)
    return f"{_REMARK}\n\n{pack_text(fitted(pack, SIZE_CAP))}\n"


def _exclude(project: Repo) -> None:
    path = project.common_dir / "info" / "exclude"
    text = path.read_bytes().decode("utf-8", "surrogateescape") if path.is_file() else ""
    if _EXCLUDED not in text.splitlines():
        write_whole(path, text + ("\n" if text and not text.endswith("\n") else "") + f"{_EXCLUDED}\n")


def _may_write(session: Session, path: Path) -> bool:
    if not path.resolve().is_relative_to(session.root.resolve()) or path.is_symlink():
        session.notices.append(f"{path} was not refreshed: it is behind a symbolic link.")
        return False
    if session.project and session.project.run("ls-files", "--", str(path.resolve())):
        session.notices.append(f"{path} was not refreshed: git tracks it. Run `git rm --cached` on it.")
        return False
    return True


def refresh_live_context(session: Session) -> list[Path]:
    """Writes or removes the files as the links and settings now ask, and returns those that changed."""
    if not session.workspaces or not any((session.root / sign).exists() for sign in _SIGNS):
        return []
    from engram.hosts.catalog import HOSTS
    from engram.hosts.installer import Draft, read_exactly, remove_file
    from engram.hosts.links import is_linked
    from engram.hosts.texts import with_header

    is_on = session.settings.flag("live_sync.enabled") and session.settings.text("read") not in ("manual", "off")
    draft, body, changed = Draft(session.root), "", []
    for host in HOSTS.values():
        if not host.live_file:
            continue
        path, header = host.live_file(session.root)
        text = None
        if is_on and is_linked(host, draft):
            body = body or _body(session)
            text = with_header(body, **header) if header else body
        if text == read_exactly(path) or not _may_write(session, path):
            continue
        if text is None:
            remove_file(path, session.root)
        else:
            if session.project:
                _exclude(session.project)
            write_whole(path, text)
        changed.append(path)
    return changed
