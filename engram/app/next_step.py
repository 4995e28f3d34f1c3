"""The one thing that is most worth doing next in this project."""

from typing import NamedTuple

from engram.app.conflicts import conflicted_stores
from engram.app.doctor.status import Status
from engram.app.first_steps import linked_agents, needs_setup
from engram.app.intake.guidance import plan_import
from engram.app.link.states import installed_hosts, is_home
from engram.app.review.inbox import conflicts_in
from engram.intake.imported import Imported
from engram.intake.sources import SourceChoice
from engram.intake.tracking import Options
from engram.merge import pending
from engram.stores.session import Session
from engram.text import first_few


class Step(NamedTuple):
    command: str
    effect: str


def next_step(session: Session, state: Status) -> Step | None:
    """What blocks other work comes first, then what waits, then what is not set up."""
    merging = conflicted_stores(session)
    if conflicts_in(merging) or any(map(pending.stopped_merge, merging)):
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
