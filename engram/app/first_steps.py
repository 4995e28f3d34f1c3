"""What a project needs before its agents have memory, and the one thing most worth doing next."""

from typing import NamedTuple

from engram.app.conflicts import conflicted_stores
from engram.app.git_hooks import has_driver, hook_states
from engram.app.link import installed_hosts, is_home, linked_hosts
from engram.app.status import Status
from engram.index.library import Library
from engram.stores.session import Session
from engram.text import first_few
from engram.unmerged import stopped_merge, unmerged_files

SET_UP = "set-up"
"""An empty file that says that `init` has been run in this clone."""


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
    return not any(
        (store.root / ".gitattributes").is_file() or store.blob(".gitattributes") for store in session.workspaces
    )


def is_starting(session: Session) -> bool:
    if needs_setup(session):
        return True
    if not session.workspaces:
        return False
    library = Library.of(session, session.workspaces)
    return not library.size and not library.invalid_files()


def first_steps(session: Session) -> FirstSteps:
    from engram.sources.finding import SourceChoice, find_sources  # `status` needs none of it

    guidance = [source.file for source in find_sources(session, SourceChoice()) if not source.skipped]
    return FirstSteps(not needs_setup(session), guidance, sorted(host.title for host in linked_hosts(session)))


class NextStep(NamedTuple):
    command: str
    effect: str

    def __str__(self) -> str:
        return f"Next: `{self.command}` {self.effect}."


def next_step(session: Session, state: Status) -> NextStep | None:
    """What blocks other work comes first, then what waits, then what is not set up."""
    merging = conflicted_stores(session)
    if any(unmerged_files(store) or stopped_merge(store) for store in merging):
        return NextStep("engram resolve-conflicts", "settles the memories that a merge left in conflict")
    if any(store.locked for store in state.stores):
        return NextStep("git-crypt unlock", "makes the encrypted memories readable in this clone")
    if state.needs_review:
        return NextStep("engram review", "lets you approve or reject what waits")
    if needs_setup(session):
        return NextStep("engram init", "sets up memory for this project")
    if _lacks_git_hooks(session):
        return NextStep("engram init", "sets up git to check commits and merge memories in this clone")
    if not session.workspaces or is_home(session):
        return NextStep("engram init", "sets up memory for a project, when run in its folder")
    if any(store.invalid for store in state.stores):
        return NextStep("engram doctor", "names what to correct in the files that agents are not given")
    if any(store.unpublished for store in state.stores):
        return NextStep("engram publish", "sends your approvals to the team")
    if state.changed_sources:
        return NextStep("engram take-control", f"imports what has changed in {first_few(state.changed_sources)}")
    if not linked_hosts(session):
        return _link_step()
    if any(store.memories for store in state.stores if store.scope == "workspace"):
        return None  # rules alone are a finished set-up
    return _import_step(session)


def _import_step(session: Session) -> NextStep | None:
    from engram.app.unread import unread_guidance  # brings in the import

    for host, files in unread_guidance(session):
        return NextStep("engram take-control", f"gives {host.title} {first_few(files, 3)}, which it does not read")
    return None


def _lacks_git_hooks(session: Session) -> bool:
    """As a fresh clone does. Where `init` has been run without them, that was a choice."""
    store = session.tracked
    if not store or not store.tree or (store.state_dir / SET_UP).exists():
        return False
    return not has_driver(store.repo) and not any(hook.runs for hook in hook_states(store.repo))


def _link_step() -> NextStep:
    names = " ".join(host.name for host in installed_hosts())
    if names:
        return NextStep(f"engram link {names}", "gives your memories to your coding agent")
    return NextStep("engram link <agent>", "gives your memories to your coding agent; `engram link` lists the agents")
