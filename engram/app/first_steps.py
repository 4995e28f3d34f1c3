"""What a project needs before its agents have memory: setting up, importing its guidance, and linking them."""

from typing import NamedTuple

from engram.app.intake.guidance import plan_import, propose_imports
from engram.app.link.states import host_links, installed_hosts, is_home
from engram.approval.decision import leave_queued
from engram.approval.gate import Outcome
from engram.hosts.host import Host
from engram.index.library import Library
from engram.intake.sources import SourceChoice, find_sources
from engram.intake.tracking import Options
from engram.stores.session import Session
from engram.stores.targets import save_targets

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
