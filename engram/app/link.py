"""`link` and `unlink`: the hosts' files, then the live context that follows from those.

Each link holds a few lines of instructions. Codex reads them only from AGENTS.md, which most other hosts read too.
While they are there, the copies of those hosts are spare, and are left out.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

from engram.app.live_context import LiveDraft, live_draft, without_exclusion
from engram.errors import EngramError, Finding, UsageError, explain
from engram.hosts.host import HOSTS, Host, all_hosts, find_host
from engram.hosts.installer import Draft, LinkChange, changes_of, plan_of, write_files
from engram.hosts.installer import has_outdated_hooks as has_outdated_hooks
from engram.hosts.parts import Foreign, Generated, Hooks, LinkPart, MarkedBlock, Obsolete
from engram.hosts.texts import BOOTSTRAP
from engram.serving.references import imported_names
from engram.stores.session import Session
from engram.text import read_loosely

_IGNORED = (
    "Git ignores {files} (by {rule}), so teammates will not get this part of the link. "
    "Change that rule, or use `git add --force`."
)


class Linked(NamedTuple):
    changes: list[LinkChange]
    steps: list[str]
    """What is left for the user to do."""
    notices: Sequence[str] = ()


class _Linker:
    """Puts hosts' links into a draft, with no spare copy of the instructions."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.notices: list[str] = []
        self._spare = _spare_copies(draft)

    def add(self, host: Host, force: bool = False) -> None:
        self.draft.add(self._without_spare(_parts_of(host, self.draft.root)), force)

    def remove(self, leaving: list[Host]) -> None:
        """A file that another linked host uses stays."""
        used: set[object] = set()
        for host in all_hosts():
            if host not in leaving and self.draft.is_linked(host):
                used.update(map(_identity, _parts_of(host, self.draft.root)))
        for host in leaving:
            self.draft.remove([part for part in _parts_of(host, self.draft.root) if _identity(part) not in used])

    def refresh(self, host: Host, everything: bool) -> None:
        """Without `everything`, what the user has deleted or taken over stays that way."""
        if everything:
            with self._noting_failure():
                self.add(host)
            return
        for part in self._without_spare(_parts_of(host, self.draft.root)):
            is_ours = isinstance(part, Generated) and part.path.exists()
            if is_ours or (isinstance(part, Hooks) and self.draft.holds_outdated(part)):
                with self._noting_failure(), suppress(Foreign):
                    self.draft.add([part])

    def update_copies(self) -> None:
        """Takes out the copies that the draft has made spare, and puts back those that it needs again."""
        spare = _spare_copies(self.draft)
        changed = spare ^ self._spare
        self._spare = spare
        if not changed:
            return
        for host in self.draft.linked_hosts():
            copies = [part for part in _copies_of(host, self.draft.root) if part.path.resolve() in changed]
            with self._noting_failure():
                self.draft.add(self._without_spare(copies))

    def _without_spare(self, parts: list[LinkPart]) -> list[LinkPart]:
        kept: list[LinkPart] = []
        for part in parts:
            if not _is_copy(part) or part.path.resolve() not in self._spare:
                kept.append(part)
            elif isinstance(part, Generated):  # it stays, for the rest of its text and for what the user wrote below
                kept.append(Generated(part.path, part.body.replace(f"{BOOTSTRAP}\n\n", "").replace(BOOTSTRAP, "")))
            else:
                kept.append(Obsolete(part))
        return kept

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (EngramError, OSError) as error:
            self.notices.append(explain(error))


def link(
    session: Session, names: Sequence[str], *, user_level: bool = False, force: bool = False, dry_run: bool = False
) -> Linked:
    draft = Draft(_root(session, user_level))
    linker = _Linker(draft)
    steps: list[str] = []
    for host in map(find_host, names):
        linker.add(host, force)
        if not user_level:
            steps += host.project_steps
        steps += host.steps
    steps += [f"{finding.message} {finding.fix}" for finding in _missing_programs()]
    linker.update_copies()
    live = _live_draft(session, draft)
    notices = linker.notices + _ignored_notices(session, draft) + live.notices
    return Linked(_carry_out(session, draft, live, dry_run), steps, notices)


def unlink(session: Session, names: Sequence[str], *, user_level: bool = False, dry_run: bool = False) -> Linked:
    draft = Draft(_root(session, user_level))
    linker = _Linker(draft)
    linker.remove([find_host(name) for name in names])
    linker.update_copies()
    live = _live_draft(session, draft)
    if draft.root and session.project and not any(live.texts.values()):
        live.texts.update(without_exclusion(session.project, live.texts))
    return Linked(_carry_out(session, draft, live, dry_run), [], linker.notices + live.notices)


def _root(session: Session, user_level: bool) -> Path | None:
    if user_level:
        return None
    if is_home(session):
        raise UsageError("this is your home folder, not a project. Add --global, or run it inside a project.")
    return session.root


def _identity(part: LinkPart) -> tuple[object, ...]:
    if isinstance(part, MarkedBlock):
        return MarkedBlock, part.path.resolve(), part.marker
    return type(part), part.path.resolve()


def _live_draft(session: Session, draft: Draft) -> LiveDraft:
    if not draft.root:
        return LiveDraft({}, [])
    return live_draft(session, draft.linked_hosts())


def _ignored_notices(session: Session, draft: Draft) -> list[str]:
    if not draft.root or not session.project:
        return []
    by_rule: dict[str, list[str]] = {}
    for path, text in draft.texts().items():
        name = shown_path(path, draft.root)
        if text is not None and session.project.is_ignored(name):
            by_rule.setdefault(str(session.project.ignore_rule(name)), []).append(name)
    return [_IGNORED.format(files=", ".join(names), rule=rule) for rule, names in by_rule.items()]


def _carry_out(session: Session, draft: Draft, live: LiveDraft, dry_run: bool) -> list[LinkChange]:
    changes = changes_of(draft.texts() | live.texts)
    if not dry_run:
        draft.write()
        write_files(live.texts, session.root)
    return changes


class Link(NamedTuple):
    host: str
    title: str
    scope: Literal["workspace", "global"]
    state: Literal["linked", "outdated", "broken", "not linked"] = "not linked"
    detail: str = ""

    @property
    def command(self) -> str:
        if self.scope == "global":
            return f"engram link {self.host} --global"
        return f"engram link {self.host}"


def _parts_of(host: Host, root: Path | None) -> list[LinkPart]:
    """All that linking does in a project or, with no root, in the user's home."""
    parts = plan_of(host, root).parts
    if root:
        from engram.adopt import left_behind  # brings in the gate

        parts += left_behind(host.name, root)
    return parts


def is_home(session: Session) -> bool:
    return session.root.resolve() == Path.home().resolve()


def _levels(session: Session) -> list[Path | None]:
    if is_home(session):
        return [None]
    return [session.root, None]


def host_links(session: Session) -> list[Link]:
    """Every host, in this workspace and globally."""
    return [_link_of(host, root) for host, root in product(all_hosts(), _levels(session))]


def linked_hosts(session: Session) -> list[Host]:
    """Here, or for all projects."""
    drafts = list(map(Draft, _levels(session)))
    return [host for host in all_hosts() if any(draft.is_linked(host) for draft in drafts)]


def _link_of(host: Host, root: Path | None) -> Link:
    link = Link(host.name, host.title, "workspace" if root else "global")
    draft = Draft(root)
    if not draft.is_linked(host):
        return link
    try:
        _Linker(draft).add(host)
    except (EngramError, OSError) as error:
        return link._replace(state="broken", detail=explain(error))
    stale = ", ".join(shown_path(path, root) for path in draft.texts())
    if stale:
        return link._replace(state="outdated", detail=f"missing or out of date: {stale}")
    return link._replace(state="linked")


def shown_path(path: Path, root: Path | None) -> str:
    """A real path from the top of the project, or whole if it lies elsewhere."""
    if root and path.is_relative_to(root.resolve()):
        return path.relative_to(root.resolve()).as_posix()
    return str(path)


def installed_hosts() -> list[Host]:
    """The hosts that this machine seems to have."""
    return list(filter(_is_installed, all_hosts()))


def _is_installed(host: Host) -> bool:
    if any(map(shutil.which, (host.name, *host.other_programs))):
        return True
    return any(any(Path.home().glob(sign)) for sign in host.home_signs)


def link_findings(session: Session) -> list[Finding]:
    links = [link for link in host_links(session) if link.state != "not linked"]
    if not links:
        names = " ".join(host.name for host in installed_hosts()) or "|".join(HOSTS)
        return [Finding("warning", "agents", "No agent is linked.", f"engram link {names}")]
    findings = _missing_programs()
    for link in links:
        findings += _findings_of(session, link)
    return findings


def _findings_of(session: Session, link: Link) -> list[Finding]:
    subject = f"{link.host} ({link.scope})"
    if link.state == "broken":
        return [Finding("error", subject, link.detail, link.command)]
    if link.state == "outdated":
        return [Finding("warning", subject, link.detail, "engram doctor --fix")]
    host = find_host(link.host)
    root = session.root if link.scope == "workspace" else None
    if root and host.reads_main_checkout and session.project:
        root = session.project.main_checkout
        if not Draft(root).is_linked(host):
            message = f"{host.title} takes its hooks from the main checkout, which is not linked."
            return [Finding("warning", subject, message, f"Run `{link.command}` in {root}.")]
    return list(host.trust_findings(plan_of(host, root), subject)) or [Finding("ok", subject, "linked")]


def _missing_programs() -> list[Finding]:
    missing = [name for name in ("engram", "engram-mcp") if not shutil.which(name)]
    if not missing:
        return []
    message = f"{' and '.join(missing)} cannot be found on PATH, so no memory arrives."
    fix = "Put Engram's programs on the PATH that your agent starts with, as `pipx install` does."
    return [Finding("error", "agents", message, fix)]


def refresh_links(session: Session, *, everything: bool = False, dry_run: bool = False) -> Linked:
    """Rewrites linked hosts' out-of-date hooks, skills, commands and rule files or, with `everything`, all else."""
    changes = []
    notices = []
    for draft in map(Draft, _levels(session)):
        linker = _Linker(draft)
        for host in draft.linked_hosts():
            linker.refresh(host, everything)
        linker.update_copies()
        notices += linker.notices
        changes += changes_of(draft.texts())
        if not dry_run:
            draft.write()
    return Linked(changes, [], notices)


def _spare_copies(draft: Draft) -> set[Path]:
    """The files whose copy of the instructions no host needs, as the draft stands."""
    root = draft.root
    if not root or not draft.surely_says(MarkedBlock(root / "AGENTS.md", BOOTSTRAP)):
        return set()
    spare: set[Path] = set()
    needed = {(root / "AGENTS.md").resolve()}
    for host in all_hosts():
        copies = {part.path.resolve() for part in _copies_of(host, root)}
        if _reads_agents_file(host, root):
            spare |= copies
        elif draft.is_linked(host):
            needed |= copies
    return spare - needed


def _is_copy(part: LinkPart) -> bool:
    return isinstance(part, (MarkedBlock, Generated)) and BOOTSTRAP in part.body


def _copies_of(host: Host, root: Path | None) -> list[LinkPart]:
    return list(filter(_is_copy, plan_of(host, root).parts))


def _reads_agents_file(host: Host, root: Path) -> bool:
    """By itself, through a symbolic link, or through a line `@AGENTS.md`."""
    files = [root / name for name in host.instruction_files(root)]
    if host.follows_imports:
        for file in list(files):
            names = imported_names(read_loosely(file), lambda name: False)
            files += [file.parent / name for name in names]
    return (root / "AGENTS.md").resolve() in map(Path.resolve, files)
