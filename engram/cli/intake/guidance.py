"""`take-control`: importing a project's guidance files."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import click

from engram.app.intake.guidance import plan_import, propose_batches, propose_imports, with_sources
from engram.app.intake.move import check_can_move, propose_move
from engram.app.intake.reimport import drop_queued_reimport
from engram.approval.decision import approved_as, leave_queued
from engram.approval.gate import Outcome
from engram.approval.lines import parse_candidates
from engram.approval.plan import Plan
from engram.cli.base import Reply, at_terminal, command
from engram.cli.candidates import Input, read_lines_or_answer
from engram.cli.dialogue import decider, outcomes_reply, say, typed_line
from engram.cli.intake.table import NONE_FOUND, abridged, source_data, sources_text, start_lines, table_text
from engram.cli.options import dry_run_option, flag, force_option, save_scope_option
from engram.cli.outcomes import preview_text
from engram.errors import UsageError
from engram.intake.project import UNTRACKED
from engram.intake.sources import SourceChoice, find_sources
from engram.intake.tracking import Options
from engram.stores.session import Session
from engram.stores.targets import save_targets
from engram.text import counted, first_few, first_lines

_MOST_SKIPS_LISTED = 10


@command(
    "take-control",
    "engram take-control --plan",
    "engram take-control --move",
    "engram take-control --all --accept-all",
    takes_text=True,
)
@click.argument("words", nargs=-1, metavar="[CANDIDATE LINES]")
@flag("--plan", help="Only list the files, what is skipped, and token estimates.")
@flag("--all", "everything", help="Also take the README and the documentation folders.")
@click.option("--file", "files", multiple=True, metavar="PATH", help="Take this file, and not the usual ones.")
@click.option("--dir", "folders", multiple=True, metavar="PATH", help="Take this folder, and not the usual files.")
@click.option("--include", multiple=True, metavar="GLOB", help="Also take the text files that match.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out the files that match.")
@click.option("--max-sources", type=click.IntRange(1), metavar="N", help="Take at most N new or changed files.")
@click.option("--max-chars", type=click.IntRange(1), metavar="N", help="Show excerpts of N characters; all is stored.")
@flag("--metacognize", help="With --accept-all, pause when related memories exist.")
@flag("--overwrite", help="Also update memories that were edited after their import.")
@flag("--move", help="Also take the imported text out of its files, in the same commit.")
@flag("--full", help="Preview the whole text of each memory, and not one line.")
@force_option
@save_scope_option
@dry_run_option
def take_control_command(
    session: Session,
    words: tuple[str, ...],
    plan: bool,
    max_sources: int | None,
    max_chars: int | None,
    metacognize: bool,
    overwrite: bool,
    move: bool,
    full: bool,
    accept_all: bool,
    scope: str | None,
    dry_run: bool,
    **chosen: Any,
) -> Reply:
    """Import AGENTS.md and other guidance as memories.

    A rule file becomes one memory, and so does each section of AGENTS.md. A later run proposes only what has changed.
    The files are not altered without --move. Candidate lines, if given, are proposed instead of the sections.
    """
    selection = SourceChoice(**chosen)
    stores = save_targets(session, scope)
    text, answer = Input("") if plan else read_lines_or_answer(words)
    if move and text:
        raise UsageError("--move takes the files' own text, so it cannot be used with candidate lines.")
    if move:
        check_can_move(stores)

    def show(one: Plan) -> str:
        if full or max_chars or text:
            return preview_text(abridged(one, max_chars))
        return table_text(session, one)

    decide = decider(accept_all, dry_run, answer, lambda plans: "\n".join(map(show, plans)))
    if accept_all and not metacognize and not dry_run:
        decide = approved_as("accept-all")
    if text:
        batches = [
            with_sources(session, store, selection, parse_candidates(text, allowed=["source_files"]))
            for store in stores
        ]
        reply = _outcomes_reply(propose_batches(session, batches, decide), show, max_chars)
        return reply._replace(data=reply.data | {"sources": []})

    if at_terminal() and not (plan or accept_all or dry_run):
        selection = with_untracked(session, selection)
    imports = [plan_import(session, store, selection, Options(overwrite, move), max_sources) for store in stores]
    sources = [source_data(reading, max_chars) for reading in imports[0].readings]
    notices = [notice for found in imports for notice in found.notices()]
    if plan:
        return Reply({"sources": sources}, sources_text(sources), notices=notices)
    for line in _skip_lines(sources):
        say(line)
    waiting = []
    if accept_all and not dry_run:
        waiting = propose_imports(session, [found.personal() for found in imports], leave_queued)
        imports = [found.shared() for found in imports]
    outcomes = propose_move(session, imports[0], decide) if move else propose_imports(session, imports, decide)
    if selection.is_usual:
        drop_queued_reimport(outcomes)
    reply = _outcomes_reply(outcomes + waiting, show, max_chars)
    if outcomes and not any(outcome.is_waiting for outcome in outcomes):
        reply = reply._replace(exit_code=0)  # all that --accept-all covers is done
    text = reply.text or _nothing_new(sources)
    if accept_all and outcomes and outcomes[-1].status == "saved":  # no preview has said it
        text = "\n".join([text, *start_lines(session, outcomes[-1].plan)])
    return reply._replace(data=reply.data | {"sources": sources}, text=text, notices=[*notices, *reply.notices])


def with_untracked(session: Session, selection: SourceChoice) -> SourceChoice:
    """Asks about the guidance files that are not committed."""
    files = [source.file for source in find_sources(session, selection) if source.skipped == UNTRACKED]
    if not files:
        return selection
    answer = typed_line(f"Not committed: {first_few(files)}. Import that too? [y/N] ") or ""
    return selection._replace(untracked=files if answer.lower() in ("y", "yes") else ())


def _outcomes_reply(outcomes: list[Outcome], show: Callable[[Plan], str], max_chars: int | None) -> Reply:
    reply = outcomes_reply([_for_showing(outcome, max_chars) for outcome in outcomes], nothing="")
    previews = [show(outcome.plan) for outcome in outcomes if outcome.status == "previewed"]
    if previews:
        return reply._replace(text="\n".join([*previews, "Dry run: nothing was written."]))
    return reply


def _for_showing(outcome: Outcome, max_chars: int | None) -> Outcome:
    """Where memories were only cut anew, their diffs would be thousands of lines that change nothing."""
    is_recut = any(len(item.changes) > 1 and item.action == "replace" for item in outcome.plan.items)
    return replace(outcome, plan=abridged(outcome.plan, max_chars), was_previewed=outcome.was_previewed or is_recut)


def _skip_lines(sources: list[dict[str, Any]]) -> list[str]:
    lines = [f"Skipped {source['file']}: {source['reason']}" for source in sources if source["status"] == "skipped"]
    return first_lines(lines, _MOST_SKIPS_LISTED, "--plan lists them.")


def _nothing_new(sources: list[dict[str, Any]]) -> str:
    if not sources:
        return NONE_FOUND
    unchanged = sum(source["status"] == "unchanged" for source in sources)
    if not unchanged:
        return "Nothing new: each file that was found is skipped."
    return f"Nothing new: {counted(unchanged, 'file')} unchanged."
