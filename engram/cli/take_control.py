"""`take-control`: importing a project's guidance files."""

import unicodedata
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any

import click

from engram.app.move import check_can_move, left_pointing, propose_move
from engram.app.save import notices_of
from engram.app.take_control import (
    AT_THE_START,
    IN_EVERY_CHAT,
    ImportRow,
    drop_queued_reimport,
    plan_import,
    propose_batches,
    propose_imports,
    rows_of,
    start_after,
    with_sources,
)
from engram.approval.decision import approved_as, leave_queued
from engram.approval.gate import Outcome
from engram.approval.lines import parse_candidates
from engram.approval.plan import Plan
from engram.approval.preview import remark_lines
from engram.approval.requests import Action, Candidate, is_move
from engram.cli.base import Reply, at_terminal, command
from engram.cli.dialogue import (
    Input,
    decider,
    outcome_data,
    outcomes_reply,
    preview_text,
    read_lines_or_answer,
    say,
    styled,
    typed_line,
)
from engram.cli.options import dry_run_option, flag, force_option, save_scope_option
from engram.errors import UsageError
from engram.secrets.masking import mask_credentials
from engram.serving.loading import estimate_tokens
from engram.serving.start import StartSize
from engram.sources.finding import UNTRACKED, SourceChoice, find_sources
from engram.sources.tracking import Options, Reading
from engram.stores.session import Session, save_targets
from engram.text import counted, first_few, first_lines

_MOST_SKIPS_LISTED = 10

_NONE_FOUND = "No guidance files were found. --all adds the README and docs; --file and --dir name others."
_MOST_POINTING = 20
_TITLE_WIDTH = 50
_ARRIVAL_WIDTH = 30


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
            return preview_text(_abridged(one, max_chars))
        return table_text(session, one)

    decide = decider(accept_all, dry_run, answer, lambda plans: "\n".join(map(show, plans)))
    if accept_all and not metacognize and not dry_run:
        decide = approved_as("accept-all")
    if text:
        candidates = parse_candidates(text, allowed=["source_files"])
        batches = [with_sources(session, store, selection, candidates) for store in stores]
        reply = _outcomes_reply(propose_batches(session, batches, decide), show, max_chars)
        return reply._replace(data=reply.data | {"sources": []})

    if at_terminal() and not (plan or accept_all or dry_run):
        selection = _with_untracked(session, selection)
    imports = [plan_import(session, store, selection, Options(overwrite, move), max_sources) for store in stores]
    sources = [_source_data(reading, max_chars) for reading in imports[0].readings]
    notices = [notice for found in imports for notice in found.notices()]
    if plan:
        return Reply({"sources": sources}, _sources_text(sources), notices=notices)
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
        text = "\n".join([text, *_start_lines(start_after(session, outcomes[-1].plan))])
    return reply._replace(data=reply.data | {"sources": sources}, text=text, notices=[*notices, *reply.notices])


def _with_untracked(session: Session, selection: SourceChoice) -> SourceChoice:
    """Asks about the guidance files that are not committed."""
    files = [source.file for source in find_sources(session, selection) if source.skipped == UNTRACKED]
    if not files:
        return selection
    answer = typed_line(f"Not committed: {first_few(files)}. Import that too? [y/N] ") or ""
    return selection._replace(untracked=files if answer.lower() in ("y", "yes") else ())


def _outcomes_reply(outcomes: list[Outcome], show: Callable[[Plan], str], max_chars: int | None) -> Reply:
    shown = [_for_showing(outcome, max_chars) for outcome in outcomes]
    previews = [show(outcome.plan) for outcome in outcomes if outcome.status == "previewed"]
    if not previews:
        return outcomes_reply(shown, nothing="")
    text = "\n".join([*previews, "Dry run: nothing was written."])
    return Reply({"results": list(map(outcome_data, shown))}, text, notices=notices_of(outcomes))


def _for_showing(outcome: Outcome, max_chars: int | None) -> Outcome:
    """Where memories were only cut anew, their diffs would be thousands of lines that change nothing."""
    is_recut = any(len(item.changes) > 1 and item.action == Action.REPLACE for item in outcome.plan.items)
    return replace(outcome, plan=_abridged(outcome.plan, max_chars), was_previewed=outcome.was_previewed or is_recut)


def _skip_lines(sources: list[dict[str, Any]]) -> list[str]:
    lines = [f"Skipped {source['file']}: {source['reason']}" for source in sources if source["status"] == "skipped"]
    return first_lines(lines, _MOST_SKIPS_LISTED, "--plan lists them.")


def _nothing_new(sources: list[dict[str, Any]]) -> str:
    if not sources:
        return _NONE_FOUND
    unchanged = sum(source["status"] == "unchanged" for source in sources)
    if not unchanged:
        return "Nothing new: each file that was found is skipped."
    return f"Nothing new: {counted(unchanged, 'file')} unchanged."


def _excerpt(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[:most]}… ({len(text) - most:,} more characters)"


def _abridged(plan: Plan, most: int | None) -> Plan:
    """For showing only. Updates stay whole, since a cut diff would mislead."""
    if not most:
        return plan
    items = []
    for item in plan.items:
        if item.action == Action.ADD:
            head, heading, content = (item.changes[0].after or "").partition("\n## Content\n\n")
            change = item.changes[0]._replace(after=head + heading + _excerpt(content, most))
            items.append(replace(item, changes=[change]))
        else:
            items.append(item)
    return replace(plan, items=items)


def _source_data(reading: Reading, most: int | None) -> dict[str, Any]:
    requests = reading.requests
    new = sum(isinstance(request, Candidate) for request in requests)
    excerpt = None
    if most and requests:
        excerpt = _excerpt(mask_credentials(reading.source.text), most)
    return {
        "file": reading.source.file,
        "status": reading.status,
        "reason": reading.reason or None,
        "tokens": estimate_tokens(reading.source.text),
        "new": new,
        "updated": len(requests) - new,
        "kept_edited": reading.edited,
        "no_longer_in_source": reading.dropped,
        "left_out": [skip._asdict() for skip in reading.extraction.skips()],
        "excerpt": excerpt,
    }


def _sources_text(sources: list[dict[str, Any]]) -> str:
    if not sources:
        return _NONE_FOUND
    lines = []
    for source in sources:
        lines += _source_lines(source)
    taken = [source for source in sources if source["new"] + source["updated"]]
    memories = sum(source["new"] + source["updated"] for source in taken)
    tokens = sum(source["tokens"] for source in taken)
    total = f"{counted(memories, 'memory')} from {counted(len(taken), 'file')}, about {tokens:,} tokens."
    return "\n".join([*lines, f"{total} Nothing was written."])


def _source_lines(source: dict[str, Any]) -> list[str]:
    opening = f"{source['status']:10}{source['file']}"
    if source["reason"]:
        return [f"{opening} ({source['reason']})"]
    if source["status"] == "unchanged":
        return [opening]
    lines = [f"{opening} (about {source['tokens']:,} tokens; {source['new']} to add, {source['updated']} to update)"]
    for skip in source["left_out"]:
        lines.append(f"{'':10}left out, lines {skip['first']}-{skip['last']}: {skip['reason']}")
    for line in (source["excerpt"] or "").splitlines():
        lines.append(f"    {line}".rstrip())
    return lines


def _size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1000:.1f} KB"


def _shortened(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return text[: width - 1] + "…"


def _width(text: str) -> int:
    """In a terminal's columns. A Chinese, Japanese or Korean letter fills two, and a combining mark none."""
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    marks = sum(unicodedata.category(letter) == "Mn" for letter in text)
    return len(text) + wide - marks


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _cells(row: ImportRow) -> list[str]:
    item = row.item
    if item.action == Action.SKIP:
        return [f"[{row.number}]", "", item.type, item.id, "", "already stored", ""]
    own_title = _shortened(row.title.rpartition(" > ")[2], _TITLE_WIDTH)
    arrives = _shortened(row.arrives, _ARRIVAL_WIDTH)
    return [f"[{row.number}]", item.action, item.type, item.id, _size(row.size), arrives, own_title]


def _memory_lines(rows: list[ImportRow]) -> list[str]:
    table = {row.number: _cells(row) for row in rows}
    widths = [max(map(_width, column)) for column in zip(*table.values(), strict=True)]
    lines = []
    for source, group in groupby(rows, lambda row: row.source):
        own = list(group)
        total = _size(sum(row.size for row in own))
        lines.append(click.style(f"{source or 'Saved'}: {counted(len(own), 'memory')}, {total}", bold=True))
        for row in own:
            cells = map(_padded, table[row.number], widths)
            lines += [f"  {'  '.join(cells)}".rstrip(), *styled(remark_lines(row.item))]
    return lines


def _move_lines(plan: Plan) -> list[str]:
    lines = []
    for item in plan.items:
        if not is_move(item.request):
            continue
        lines.append(click.style("In the same commit, outside the store:", bold=True))
        for path, before, after, _ in item.changes:
            if after is None:
                lines.append(f"  delete  {path[1:]}")
            elif before is None:
                lines.append(f"  create  {path[1:]} (a note that names the memories)")
            else:
                sizes = f"from {counted(len(before.splitlines()), 'line')} to {len(after.splitlines())}"
                lines.append(f"  edit    {path[1:]} ({sizes})")
    for file, others in left_pointing(plan).items():
        lines.append(f"Still pointing at {file}, which this empties: {first_few(others, _MOST_POINTING)}")
    return lines


def _start_lines(size: StartSize) -> list[str]:
    cost = f"Your agent will get about {_size(size.always + size.standing)} of memory at the start of each chat"
    if size.always:
        cost += f", {_size(size.always)} of it whole and in order"
    lines = [f"{cost}."]
    if size.cuts_guidance:
        lines.append(
            "start.budget is set, and may cut what your agent had in every chat. `engram load --dry-run` then lists "
            "each line, and `engram config set start.budget auto` keeps them all."
        )
    elif size.left_out:
        lines.append(
            f"{_size(size.left_out)} of rules do not fit the start, and arrive only when a task calls for them. "
            "Raise the setting start.budget, or give some of them `applies_to`."
        )
    return lines


def _in_a_full_start(row: ImportRow, size: StartSize) -> ImportRow:
    if row.arrives == AT_THE_START or (row.arrives == IN_EVERY_CHAT and size.cuts_guidance):
        return row._replace(arrives=f"{AT_THE_START} or when needed")
    return row


def table_text(session: Session, plan: Plan) -> str:
    size = start_after(session, plan)
    rows = rows_of(session, plan)
    if size.left_out:
        rows = [_in_a_full_start(row, size) for row in rows]
    lines = _memory_lines([row for row in rows if row.item.action != Action.SET_UP])
    if any(item.action == Action.KEEP for item in plan.items):
        lines.append(f"`{Action.KEEP}` leaves a memory's text as it is. Only its tie to its source file changes.")
    if any(row.arrives == "only when asked for" for row in rows):
        lines.append(
            "A rule that its host applied only when named stays so. `UPDATE: <id> | ALWAYS: true` makes it stand."
        )
    lines += [*_move_lines(plan), *_start_lines(size)]
    return "\n".join([*lines, "--full shows the text, and so does the answer `full`."])
