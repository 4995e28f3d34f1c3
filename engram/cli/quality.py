"""The commands that look over and tidy a store, and `rebuild-index`."""

from typing import Any

import click

from engram.app.quality import Survey, check_quality, restructurings, survey
from engram.app.reindex import preview_reindex, reindex, reindex_with_vectors
from engram.app.save import propose_by_store
from engram.cli.base import Reply, command, joined
from engram.cli.dialogue import decider, outcomes_reply, read_lines_or_answer
from engram.cli.options import (
    accept_all_option,
    dry_run_option,
    flag,
    force_option,
    one_of,
    scope_argument,
    scope_option,
)
from engram.cli.review import settle_hand_edits
from engram.errors import FAILED_CHECK, UsageError
from engram.index.database import Entry
from engram.memory.wording import content_of
from engram.quality.flaws import Flaw, repairs
from engram.stores.session import Session
from engram.text import counted, did

_MOST_IN_A_PACK = 20
_HOW_TO_ANSWER = """\
To restructure, run `engram metacognize --{scope} "<candidate lines>"`. Each is previewed for approval:
  TYPE: rule | TEXT: … | UPDATE: id | WAS: <old sentence>   replaces that sentence
  TYPE: rule | TEXT: … | ADD_TO: id                         adds a statement
  TYPE: rule | TEXT: … | REPLACE: id                        swaps the whole text
  TYPE: rule | TEXT: … | DEPENDS_ON: id                     adds a memory that builds on another"""


def _flaw_data(flaw: Flaw) -> dict[str, Any]:
    return {
        "kind": flaw.kind,
        "id": flaw.entry.memory.id,
        "scope": flaw.entry.store.scope,
        "file": flaw.entry.store.label(flaw.entry.memory.path),
        "other": flaw.other.memory.id if flaw.other else None,
        "message": flaw.message,
        "fix": flaw.fix,
    }


def _flaw_text(flaw: Flaw) -> str:
    return f"{click.style(flaw.kind, fg='yellow')} {flaw.entry.memory.id}: {flaw.message}\n  {flaw.fix}"


def _first_flaws_text(flaws: list[Flaw]) -> str:
    lines = [_flaw_text(flaw) for flaw in flaws[:_MOST_IN_A_PACK]]
    if len(flaws) > _MOST_IN_A_PACK:
        lines.append("… `engram quality-check` lists the rest.")
    return "\n".join(lines)


def _packed_data(entry: Entry) -> dict[str, Any]:
    memory = entry.memory
    named = {"id": memory.id, "scope": entry.store.scope, "type": memory.type, "title": memory.title}
    return named | {"depends_on": memory.depends_on, "text": content_of(memory)}


def _packed_text(entry: Entry) -> str:
    memory, text = entry.memory, content_of(entry.memory)
    about = f"{entry.store.scope} {memory.type}"
    if memory.depends_on:
        about += f"; depends on {', '.join(memory.depends_on)}"
    heading = f"[{memory.id}] ({about})"
    if memory.title.rstrip("…") not in text:
        heading += f" {memory.title}"
    return f"{heading}\n{text}"


def survey_reply(found: Survey) -> Reply:
    """The restructuring pack, which `--metacognize` also appends to other commands' answers."""
    blocks = [f"{counted(found.total, 'memory')} ({found.scope}), {counted(len(found.flaws), 'finding')}."]
    if found.page == 1 and found.flaws:
        blocks.append(_first_flaws_text(found.flaws))
    if found.pack:
        blocks += [f"Source pack, page {found.page} of {found.pages}:", *map(_packed_text, found.pack)]
        blocks.append(_HOW_TO_ANSWER.format(scope=found.scope))
    if found.page < found.pages:
        blocks.append(f"Next page: engram metacognize --{found.scope} --page {found.page + 1}")
    data = {
        "scope": found.scope,
        "total": found.total,
        "findings": [_flaw_data(flaw) for flaw in found.flaws],
        "pack": [_packed_data(entry) for entry in found.pack],
        "page": found.page,
        "pages": found.pages,
    }
    return Reply(data, "\n\n".join(blocks), notices=found.notices)


@command("quality-check", "engram quality-check", "engram quality-check --fix")
@click.argument("references", nargs=-1, metavar="[ID]...")
@flag("--fix", help="Propose the repairs that need no judgement: renamed paths, dependencies, long rules.")
@flag("--strict", help="Exit 4 when there is a finding.")
@accept_all_option
@scope_option
@dry_run_option
def quality_check_command(
    session: Session,
    references: tuple[str, ...],
    fix: bool,
    strict: bool,
    accept_all: bool,
    scope: str | None,
    dry_run: bool,
) -> Reply:
    """Find duplicates, contradictions and stale memories.

    It also finds broken dependencies and overlong rules. Each finding comes with the command that fixes it.
    """
    total, flaws, notices = check_quality(session, references, scope)
    if fix and not flaws:
        return outcomes_reply([], "Nothing to repair.")
    if fix:
        outcomes = propose_by_store(session, repairs(flaws), decider(accept_all, dry_run))
        nothing = "Nothing can be repaired without you. `engram quality-check` lists what is left."
        return outcomes_reply(outcomes, nothing)
    summary = f"{counted(len(flaws), 'finding')} in {counted(total, 'memory')}."
    data = {"checked": total, "findings": [_flaw_data(flaw) for flaw in flaws]}
    text = "\n".join([*map(_flaw_text, flaws), summary])
    if strict and flaws:
        return Reply(data, text, FAILED_CHECK, summary, notices)
    return Reply(data, text, notices=notices)


@command(
    "metacognize",
    "engram metacognize --workspace",
    'engram metacognize --workspace "TYPE: rule | TEXT: Retry 5 times. | UPDATE: invoice-retries"',
    takes_text=True,
)
@click.argument("words", nargs=-1, metavar="[CANDIDATE LINES]")
@flag("--workspace", help="The workspace's memories.")
@flag("--global", help="The global memories.")
@flag("--all", help="Both.")
@click.option("--page", type=click.IntRange(1), default=1, metavar="N", help="Which page, for a large store.")
@click.option("--file", metavar="PATH", help="Read candidate lines from a file, or - for standard input.")
@force_option
@dry_run_option
def metacognize_command(
    session: Session,
    words: tuple[str, ...],
    page: int,
    file: str | None,
    accept_all: bool,
    dry_run: bool,
    **scopes: bool,
) -> Reply:
    """Review a store for restructuring.

    It prints the findings and a compact copy of the memories. Given candidate lines, it proposes them.
    """
    scope = one_of(**scopes)
    if not scope:
        raise UsageError("say which memories to review: --workspace, --global or --all.")
    text, answer = read_lines_or_answer(words, file)
    if not text:
        return survey_reply(survey(session, scope, page))
    by_store = restructurings(session, scope, text)
    return outcomes_reply(propose_by_store(session, by_store, decider(accept_all, dry_run, answer)))


@command("repair", "engram repair")
@scope_argument
@accept_all_option
@dry_run_option
def repair_command(session: Session, scope: str | None, accept_all: bool, dry_run: bool) -> Reply:
    """List invalid files, ask about hand edits, and reindex.

    An invalid file is named with its line and cause, and is never changed.
    """
    return _settle_and_index(session, scope, accept_all, dry_run, no_model=True)


@command("rebuild-index", "engram rebuild-index")
@scope_argument
@accept_all_option
@dry_run_option
@flag("--no-model", help="Do not fetch the model that matches by meaning, or wait for it to run.")
def rebuild_index_command(
    session: Session, scope: str | None, accept_all: bool, dry_run: bool, no_model: bool
) -> Reply:
    """Ask about hand edits, then rebuild the search index."""
    return _settle_and_index(session, scope, accept_all, dry_run, no_model)


def _settle_and_index(session: Session, scope: str | None, accept_all: bool, dry_run: bool, no_model: bool) -> Reply:
    edits = settle_hand_edits(session, scope, accept_all, dry_run)
    if dry_run:
        done = preview_reindex(session, scope)
    elif no_model:
        done = reindex(session, scope)
    else:
        done = reindex_with_vectors(session, scope)
    library = done.library
    invalid = []
    for index in library.indexes:
        for problem in index.invalid():
            file = index.store.label(problem.file)
            invalid.append({"scope": index.store.scope, "file": file, "line": problem.line, "cause": problem.cause})
    invalid_lines = [f"Invalid: {file}" for file in library.invalid_files()]
    text = joined(edits.text, *invalid_lines, f"{did('Indexed', 'index', dry_run)} {counted(library.size, 'memory')}.")
    data = edits.data | {"indexed": library.size, "invalid": invalid}
    return Reply(data, text, notices=[*edits.notices, *done.notices])
