"""What a project needs before its agents have memory, and the one thing most worth doing next."""

from typing import NamedTuple

from engram.app.conflicts import conflicted_stores
from engram.app.link import host_links, installed_hosts, is_home
from engram.app.review import conflicts_in
from engram.app.status import Status
from engram.app.take_control import plan_import, propose_imports
from engram.approval.decision import leave_queued
from engram.approval.gate import Outcome
from engram.conflicts.unmerged import stopped_merge
from engram.hosts.host import Host
from engram.index.library import Library
from engram.sources.finding import SourceChoice, find_sources
from engram.sources.imported import Imported
from engram.sources.tracking import Options
from engram.stores.session import Session, save_targets
from engram.text import first_few

_HOOK_MANAGERS = {
    ".pre-commit-config.yaml": "pre-commit",
    ".husky": "Husky",
    "lefthook.yml": "Lefthook",
    "lefthook.yaml": "Lefthook",
    ".lefthook.yml": "Lefthook",
    ".lefthook.yaml": "Lefthook",
    ".overcommit.yml": "Overcommit",
}


class FirstSteps(NamedTuple):
    is_set_up: bool
    guidance: list[str]
    """The files that an import would read."""
    linked: list[str]
    """The titles of the agents."""


def needs_setup(session: Session) -> bool:
    """A save starts a store too, but only `init` adds the files that git needs for it."""
    if not session.project or not session.workspaces or is_home(session):
        return False
    return not any(store.blob(".gitattributes") for store in session.workspaces)


def is_starting(session: Session) -> bool:
    if needs_setup(session):
        return True
    if not session.workspaces:
        return False
    library = Library.of(session, session.workspaces)
    return not library.size and not library.invalid_files()


def first_steps(session: Session) -> FirstSteps:
    return FirstSteps(not needs_setup(session), guidance_files(session), linked_agents(session))


def guidance_files(session: Session) -> list[str]:
    return [source.file for source in find_sources(session, SourceChoice()) if not source.skipped]


def linked_agents(session: Session) -> list[str]:
    return sorted({link.title for link in host_links(session) if link.state != "not linked"})


def unlinked_agents(session: Session) -> list[Host]:
    """Those that are installed on this machine, and linked neither here nor for all projects."""
    linked = linked_agents(session)
    return [host for host in installed_hosts() if host.title not in linked]


def hook_managers(session: Session) -> list[str]:
    if not session.project:
        return []
    return sorted({name for file, name in _HOOK_MANAGERS.items() if (session.root / file).exists()})


def queue_import(session: Session) -> tuple[list[Outcome], list[str]]:
    """What `engram take-control` proposes, left for review; and its notices."""
    (store,) = save_targets(session, "workspace")
    found = plan_import(session, store, SourceChoice(), Options())
    return propose_imports(session, [found], leave_queued), found.notices()


class Step(NamedTuple):
    command: str
    effect: str


def next_step(session: Session, state: Status) -> Step | None:
    """What blocks other work comes first, then what waits, then what is not set up."""
    merging = conflicted_stores(session)
    if conflicts_in(merging) or any(map(stopped_merge, merging)):
        return Step("engram resolve-conflicts", "settles the memories that a merge left in conflict")
    if any(store.locked for store in state.stores):
        return Step("git-crypt unlock", "makes the encrypted memories readable in this clone")
    if state.needs_review:
        return Step("engram review", "lets you approve or reject what waits")
    if needs_setup(session):
        return Step("engram init", "sets up memory for this project")
    if not session.workspaces or is_home(session):
        return Step("engram init", "sets up memory for a project, when run in its folder")
    if any(store.invalid for store in state.stores):
        return Step("engram repair", "names what to correct in the files that agents are not given")
    if any(store.unpublished for store in state.stores):
        return Step("engram publish", "sends your approvals to the team")
    if state.changed_sources:
        return Step("engram take-control", f"imports what has changed in {first_few(state.changed_sources)}")
    is_empty = not any(store.memories for store in state.stores if store.scope == "workspace")
    if is_empty:
        return _import_step(session) or _link_step(session)
    return _link_step(session) or _import_step(session)


def _import_step(session: Session) -> Step | None:
    """Only for a first import: whoever has imported before may have left files out on purpose."""
    if any(Imported(session, store).files() for store in session.workspaces):
        return None
    readings = plan_import(session, session.store("workspace"), SourceChoice(), Options()).shared().readings
    files = [reading.source.file for reading in readings if reading.changes.requests]
    if not files:
        return None
    return Step("engram take-control", f"imports {first_few(files)}, after a preview")


def _link_step(session: Session) -> Step | None:
    if linked_agents(session):
        return None
    installed = installed_hosts()
    if installed:
        names = " ".join(host.name for host in installed)
        return Step(f"engram link {names}", "gives your memories to your coding agent")
    return Step("engram link <agent>", "gives your memories to your coding agent; `engram link` lists the agents")


def step_text(step: Step) -> str:
    return f"Next: `{step.command}` {step.effect}."
