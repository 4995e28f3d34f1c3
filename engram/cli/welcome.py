"""What `init` offers at a terminal: importing the project's guidance, and linking the installed agents."""

import sys

import click

from engram.app.first_steps import guidance_files, hook_managers, unlinked_agents
from engram.app.intake.guidance import plan_import, propose_imports
from engram.app.intake.reimport import drop_queued_reimport
from engram.app.link.hosts import link
from engram.app.link.states import installed_hosts, is_home
from engram.app.unreadable import locked_note
from engram.approval.decision import WORD_ANSWERS
from engram.cli.base import at_terminal, invocation
from engram.cli.dialogue import decider, outcomes_reply, say, typed_line
from engram.cli.intake.table import table_text
from engram.cli.link import change_lines
from engram.errors import EngramError, explain
from engram.hosts.host import Host
from engram.index.library import Library
from engram.intake.sources import SourceChoice
from engram.intake.tracking import Options
from engram.stores.session import Session
from engram.stores.targets import save_targets
from engram.text import first_few


def can_ask() -> bool:
    """A script that captures the output may still pass on its terminal, and nobody would see the question."""
    return at_terminal() and sys.stdout.isatty() and not invocation().json


def welcome(session: Session) -> None:
    """Neither offer can fail `init`, whose own work is done."""
    if is_home(session):
        return
    say(_findings(session))
    try:
        _offer_import(session)
    except (EngramError, OSError) as error:
        say(f"Could not import: {explain(error)} `engram take-control` tries again.")
    for host in unlinked_agents(session):
        try:
            _offer_link(session.refreshed(), host)
        except (EngramError, OSError) as error:
            say(f"Could not link {host.title}: {explain(error)}")


def _findings(session: Session) -> str:
    agents = [host.title for host in installed_hosts()]
    lines = [
        "",
        click.style("Found here:", bold=True),
        f"  guidance for agents: {first_few(guidance_files(session)) or 'none'}",
        f"  coding agents: {first_few(agents) or 'none'}",
    ]
    for manager in hook_managers(session):
        lines.append(f"  git hook manager: {manager}")
    return "\n".join(lines)


def _offer_import(session: Session) -> None:
    if locked_note(Library.of(session, session.workspaces)):  # they may be this very guidance
        return
    (store,) = save_targets(session, "workspace")
    found = plan_import(session, store, SourceChoice(), Options())
    if not found.batches():
        return
    say(click.style("\nEngram can import that guidance as these memories. Your files stay as they are.", bold=True))
    for notice in found.notices():
        say(notice)
    decide = decider(show=lambda plans: table_text(session, plans[0]), prompt="Import? [y/n/skip/full/?] ")
    outcomes = propose_imports(session, [found], decide)
    drop_queued_reimport(outcomes)
    reply = outcomes_reply(outcomes)
    say("\n".join([reply.text, *reply.notices]))
    if any(outcome.status == "saved" for outcome in outcomes):
        say("An agent that reads those files still gets all of them. `engram take-control --move` takes the text out.")


def _offer_link(session: Session, host: Host) -> None:
    # Private memory promises that nothing shows in the project.
    user_level = session.store("workspace").is_private and bool(session.project)
    where = "your home folder, for all your projects" if user_level else "this project"
    preview = link(session, [host.name], user_level=user_level, dry_run=True)
    say(click.style(f"\n{host.title} gets your memories once it is linked, by these files in {where}:", bold=True))
    say("\n".join([*change_lines(session, preview), *preview.notices]))
    if not _agrees(f"Link {host.title}? [y/n] "):
        option = " --global" if user_level else ""
        say(f"Not linked. `engram link {host.name}{option}` does it later.")
        return
    linked = link(session, [host.name], user_level=user_level)
    say(f"Linked {host.title}.")
    if session.project and not user_level:
        say("Commit these files to share the link with your team.")
    for step in linked.steps:
        say(f"To do: {step}")


def _agrees(prompt: str) -> bool:
    while True:
        answer = typed_line(prompt)
        if answer is None or answer.lower() in WORD_ANSWERS:
            return False
        if answer.lower() in ("y", "yes", "a"):
            return True
