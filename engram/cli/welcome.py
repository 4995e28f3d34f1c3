"""The first run at a terminal: what `init` asks, and what it shows that Engram can do here. No step fills a screen."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from engram.app.first_steps import unlinked_agents
from engram.app.init import UNIGNORE, ignoring_rule, stop_ignoring
from engram.app.lessons import learn
from engram.app.link import is_home, link
from engram.app.load import locked_note
from engram.app.take_control import Import, drop_queued_reimport, plan_import, propose_imports
from engram.app.unread import unread_guidance
from engram.approval.decision import WORD_ANSWERS
from engram.approval.plan import Plan
from engram.approval.preview import visible
from engram.cli.base import at_terminal, invocation
from engram.cli.dialogue import decider, outcomes_reply, say, typed_line
from engram.cli.link import change_lines
from engram.cli.take_control import table_text
from engram.errors import EngramError, explain
from engram.hosts.host import Host
from engram.index.library import Library
from engram.sources.finding import SourceChoice
from engram.sources.orders import find_orders
from engram.sources.tracking import Options
from engram.stores.session import Session, save_targets
from engram.text import counted, cut, first_few, first_lines

_MOST_LINES = 14
_MOST_LESSONS = 3


def can_ask() -> bool:
    """A script that captures the output may still pass on its terminal, and nobody would see the question."""
    return at_terminal() and sys.stdout.isatty() and not invocation().json


def agrees(prompt: str) -> bool:
    while True:
        answer = typed_line(prompt)
        if answer is None or answer.lower() in WORD_ANSWERS:
            return False
        if answer.lower() in ("y", "yes", "a"):
            return True


def offer_to_stop_ignoring(session: Session) -> None:
    rule = ignoring_rule(session)
    if not rule:
        return
    say(f"Git would ignore the memories here (rule {rule}), so they could not be shared with your team.")
    if agrees(f"Add `{UNIGNORE}` to .gitignore? With no, memory is private to you. [y/n] "):
        stop_ignoring(session)
        say("Added. Commit .gitignore when you like.")


def welcome(session: Session) -> None:
    """No offer can fail `init`, whose own work is done."""
    if is_home(session):
        return
    for host in unlinked_agents(session):
        with _or_else(f"link {host.title}"):
            _offer_link(session.refreshed(), host)
    with _or_else("look at this project"):
        say("\n".join(["", click.style("What Engram can do here:", bold=True), *_prospects(session.refreshed())]))
    with _or_else("import"):
        _offer_import(session.refreshed())


@contextmanager
def _or_else(deed: str) -> Iterator[None]:
    try:
        yield
    except (EngramError, OSError) as error:
        say(f"Could not {deed}: {explain(error)}")


def _offer_link(session: Session, host: Host) -> None:
    # Private memory promises that nothing shows in the project.
    user_level = session.store("workspace").is_private and bool(session.project)
    where = "your home folder, for all your projects" if user_level else "this project"
    preview = link(session, [host.name], user_level=user_level, dry_run=True)
    say(click.style(f"\nFound {host.title}. A link gives it your rules, by these files in {where}:", bold=True))
    say("\n".join([*change_lines(session, preview), *preview.notices]))
    if not agrees(f"Link {host.title}? [y/n] "):
        option = " --global" if user_level else ""
        say(f"Not linked. `engram link {host.name}{option}` does it later.")
        return
    linked = link(session, [host.name], user_level=user_level)
    sharing = " Commit these files to share the link with your team." if session.project and not user_level else ""
    say(f"Linked {host.title}.{sharing}")
    for step in linked.steps:
        say(f"To do: {step}")


def _prospects(session: Session) -> Iterator[str]:
    learnt = learn(session)
    chats = counted(learnt.chats, "past chat")
    if learnt.lessons:
        yield f"- In {chats}, {counted(len(learnt.lessons), 'mistake')} came again and again. `engram review` has:"
        lessons = [f"    {visible(cut(lesson.candidate.text, 150))}" for lesson in learnt.lessons]
        yield from first_lines(lessons, _MOST_LESSONS)
    elif learnt.chats:
        yield f"- In {chats}, no repeated failure has a sure fix. `engram learn` shows what else they hold."
    else:
        yield "- There is no past chat to learn from yet. `engram learn` looks again."
    orders = find_orders(session).unchecked
    if orders:
        files = first_few(list(dict.fromkeys(order.place.partition(":")[0] for order in orders)), 2)
        have = "has" if len(orders) == 1 else "have"
        yield f"- {counted(len(orders), 'order')} in {files} {have} no check: nothing stops an agent that breaks one."
        yield "  Keep your files. `engram enforce` lists the orders, and `/engram enforce` in a chat drafts checks."


def _offer_import(session: Session) -> None:
    if locked_note(Library.of(session, session.workspaces)):  # they may be this very guidance
        return
    unread = unread_guidance(session)
    wanted = {file for one in unread for file in one.files}
    (store,) = save_targets(session, "workspace")
    readings = plan_import(session, store, SourceChoice(), Options()).shared().readings if unread else []
    found = Import(store, [one for one in readings if wanted & {one.source.file, one.source.referrer}])
    if not found.batches():
        return
    say("")
    for host, files in unread:
        say(click.style(f"{host.title} does not read {first_few(files, 3)}.", bold=True))
    say("\n".join(["An import gives it that guidance too. Your files stay as they are.", *found.notices()[:3]]))

    def show(plans: list[Plan]) -> str:
        return "\n".join(first_lines(table_text(session, plans[0]).split("\n"), _MOST_LINES, "`full` shows all."))

    outcomes = propose_imports(session, [found], decider(show=show, prompt="Import? [y/n/skip/full/?] "))
    drop_queued_reimport(outcomes)
    saved = sum(len(outcome.plan.items) for outcome in outcomes if outcome.status == "saved")
    say(f"Imported {counted(saved, 'memory')}." if saved else outcomes_reply(outcomes).text)
