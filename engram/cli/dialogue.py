"""The approval dialogue: showing a plan, taking an answer, and reporting what came of it as text and as JSON."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import click

from engram.app.save import notices_of
from engram.approval import decision as decisions
from engram.approval.change import MemoryChange, Question
from engram.approval.decision import WORD_ANSWERS, BadAnswer, Decider, Decision, parse_answer
from engram.approval.gate import Outcome
from engram.approval.lines import candidate_line, field_called, has_candidate_lines, opening_of, parse_candidates
from engram.approval.plan import Plan, check_request
from engram.approval.preview import (
    PreviewLine,
    content_lines,
    headline,
    item_lines,
    preview_lines,
    proof_lines,
    remark_lines,
    warning_lines,
)
from engram.approval.requests import Action, Candidate, Request, Rewrite
from engram.cli.base import Reply, at_terminal, invocation
from engram.cli.options import wants_whole_files
from engram.errors import WAITING, EngramError, UsageError
from engram.memory.fields import FIELDS
from engram.memory.model import TYPE_WORDS
from engram.text import SOURCE_LIMIT, counted, normalised, read_source, source_text

_HELP = """\
  y          approve
  y 1,3      approve only those
  B <note>   approve, and store a note with it
  edit       change it in your editor first
  full       show each file as it is stored
  skip       decide later, in `engram review`
  n          write nothing; what was waiting goes on waiting
  reject     drop it, and do not let agents propose it again"""

_STANDARD_INPUT = ("-", "/dev/stdin")
_COLOURS = {"added": "green", "removed": "red", "warning": "yellow", "question": "yellow", "proof": "cyan"}
_MOST_LISTED = 20


def styled(lines: Iterable[PreviewLine]) -> list[str]:
    return [f"    {click.style(line.text, fg=_COLOURS.get(line.kind))}" if line.text else "" for line in lines]


def preview_text(plan: Plan, whole: bool = False) -> str:
    lines = []
    for number, item in enumerate(plan.items, 1):
        numbering = f"[{number}] " if len(plan.items) > 1 else ""
        lines.append(click.style(numbering + headline(item, plan.store), bold=True))
        lines += styled(preview_lines(item, whole or wants_whole_files()))
    return "\n".join(lines)


def _summary_text(plan: Plan) -> str:
    """One line for each item. `!` marks those that have related memories or an open question."""
    lines = []
    for number, item in enumerate(plan.items, 1):
        mark = " !" if item.hints or item.question else ""
        action = "already stored:" if item.action == Action.SKIP else item.action
        lines.append(click.style(f"[{number}] {item.told(action)}", bold=True) + mark)
    return "\n".join(lines)


def outcomes_text(outcomes: list[Outcome]) -> str:
    return "\n".join(filter(None, map(_outcome_text, outcomes)))


def _outcome_text(outcome: Outcome) -> str:
    text = _status_text(outcome)
    if outcome.kept:
        text += f"\nWhat you left out still waits, as {outcome.kept}. `engram review` asks again."
    if not outcome.rerun or not outcome.rerun.choices:
        return text
    text += "\n\n" + outcome.rerun.text(f"Rerun `{outcome.rerun.command}`")
    if outcome.proposal_id and outcome.status == "paused":
        text += f"\n\nProposal {outcome.proposal_id} still waits; `engram review` at a terminal decides it."
    return text


def _status_text(outcome: Outcome) -> str:
    name = outcome.proposal_id
    match outcome.status:
        case "saved" | "unchanged":
            return _done_text(outcome)
        case "paused":
            return _paused_text(outcome.plan)
        case "cancelled" if name:
            return f"Rejected {name}: it no longer waits, and nothing was written."
        case "cancelled":
            return "Cancelled: nothing was written."
        case "previewed" if name:
            return f"{preview_text(outcome.plan)}\nProposal {name} waits: `engram review {name}`."
        case "previewed":
            return f"{preview_text(outcome.plan)}\nDry run: nothing was written."
    if outcome.is_skipped and name:
        return f"Kept for later as {name}. `engram review` asks again, and `engram review --reject {name}` drops it."
    if outcome.is_skipped:
        return "Kept for later. `engram review` asks again."
    state = f"Queued as {name}" if name else "Still waiting"
    return click.style(f"{state}: {outcome.cause.rstrip('.')}. Decide with `engram review`.", fg="yellow")


def _paused_text(plan: Plan) -> str:
    state = f"Paused, and nothing was written to {plan.store.scope} memory: {plan.pause_cause}."
    lines = [click.style(state, fg="yellow")]
    for number, item in enumerate(plan.items, 1):
        if item.hints or item.question or item.caution:
            lines += [f"[{number}] {item.id}", *styled(remark_lines(item))]
    return "\n".join(lines)


def _done_text(outcome: Outcome) -> str:
    plan = outcome.plan
    shown = [item for number, item in enumerate(plan.items) if number < _MOST_LISTED or item.warnings]
    lines = []
    for item in shown:
        lines.append(item.told(click.style(item.action.done, fg="green")))
        # A change to an existing memory is always shown, if not before then after.
        if item.action in (Action.UPDATE, Action.REPLACE) and not outcome.was_previewed:
            lines += styled(line for line in content_lines(item) if line.kind != "text")
        if not outcome.was_previewed:
            lines += styled(proof_lines(item) + warning_lines(item.warnings))
    if len(shown) < len(plan.items):
        lines.append(f"… and {len(plan.items) - len(shown):,} more")
    if outcome.commit:
        place = f"{plan.store.scope}, branch {plan.store.branch}" if plan.store.branch else plan.store.scope
        lines.append(f"Committed {outcome.commit[:8]} ({place}, {counted(len(plan.changes), 'file')})")
    return "\n".join(lines)


def outcome_data(outcome: Outcome) -> dict[str, Any]:
    rerun = outcome.rerun
    choices = []
    if rerun:
        for number, answers in rerun.open_choices.items():
            choices += [{"item": number, "label": one.label, "line": candidate_line(one.candidate)} for one in answers]
    return {
        "scope": outcome.plan.store.scope,
        "branch": outcome.plan.store.branch or None,
        "status": outcome.status,
        "commit": outcome.commit,
        "proposal": outcome.proposal_id,
        "kept": outcome.kept,
        "cause": outcome.cause or None,
        "items": [_item_data(item) for item in outcome.plan.items],
        "rerun": rerun.lines if rerun else [],
        "rerun_command": rerun.command if rerun else None,
        "choices": choices,
    }


def _item_data(item: MemoryChange) -> dict[str, Any]:
    related = [{"id": hint.entry.memory.id, "kind": hint.kind, "statement": hint.statement} for hint in item.hints]
    return {
        "action": item.action,
        "id": item.id,
        "type": item.type,
        "file": item.changes[-1].path if item.changes else None,
        "diff": "\n".join(item_lines(item)),
        "related": related,
        "question": item.question.text if item.question else None,
        "warnings": list(filter(None, [item.caution, *item.warnings])),
        "proof": asdict(item.prove()) if item.prove else None,
    }


def say(text: str, nl: bool = True) -> None:
    """Dialogue keeps out of the way of a JSON answer."""
    click.echo(text, nl=nl, err=invocation().json)


def typed_line(prompt: str) -> str | None:
    """What was typed at the terminal; None at the end of input."""
    say(click.style(prompt, bold=True), nl=False)
    line = sys.stdin.readline()
    if not line:
        say("")
        return None
    return line.strip()


def _previews(plans: list[Plan]) -> str:
    text = "\n".join(map(preview_text, plans))
    if len(plans[0].items) > 2:  # the first ones have scrolled away by now
        text += "\n\n" + _summary_text(plans[0])
    return text


def _edit_candidates(originals: list[Candidate]) -> list[Request]:
    """A fault that is found here can still be put right in the editor. An imported section keeps its source."""
    by_id = {one.id: one for one in originals if one.id}
    text = "".join(f"{candidate_line(candidate)}\n" for candidate in originals)
    while True:
        edited = click.edit(text)
        if edited is None or edited == text:
            return []
        text = edited
        requests: list[Request] = []
        try:
            for number, candidate in enumerate(parse_candidates(text), 1):
                check_request(candidate, number)
                kept = by_id.get(candidate.id, candidate).fields
                requests.append(candidate.with_values({name: kept[name] for name in kept if FIELDS[name].is_engrams}))
            return requests
        except EngramError as error:
            say(f"{error} Press Enter to go back to the editor; leave the text as it is to give up.")
            sys.stdin.readline()


def _edit(requests: list[Request]) -> list[Request]:
    """The requests as the person rewrote them in an editor; empty when they gave up."""
    candidates = [request for request in requests if isinstance(request, Candidate)]
    if len(candidates) == len(requests):
        return _edit_candidates(candidates)
    request = requests[0]
    if len(requests) > 1 or not isinstance(request, Rewrite) or request.changes[-1].after is None:
        raise UsageError("there is no one text to edit here. Answer `B <note>` to add a note.")
    *earlier, last = request.changes
    edited = click.edit(last.after, extension=".md")
    if edited is None:
        return []
    return [replace(request, changes=[*earlier, last._replace(after=edited)])]


def _typed_decision(plan: Plan, answer: str) -> Decision | None:
    """None when the question must be asked again."""
    if answer.lower() in ("", "?", "help"):
        say(_HELP)
        return None
    try:
        decision = parse_answer(answer, len(plan.items), "terminal")
        if decision.verdict != "revise":
            return decision
        revised = _edit([item.request for item in plan.items])
    except UsageError as error:
        say(str(error))
        return None
    return replace(decision, revised=tuple(revised)) if revised else None


def _pick_answer(plan: Plan, position: int, question: Question) -> Decision:
    """Asks an item's question. The plans are then made again, with its answer."""
    requests = [item.request for item in plan.items]
    asked = requests[position]
    subject = asked.text if isinstance(asked, Candidate) else plan.items[position].id
    say(click.style(f"[{position + 1}] ", bold=True) + subject)
    say(click.style(question.text, fg="yellow"))
    answers = {str(number): answer for number, answer in enumerate(question.answers, 1)}
    for number, answer in answers.items():
        say(f"  {number}. {answer.label}")
    answers |= {answer.word: answer for answer in question.answers if answer.word}
    while True:
        line = typed_line(f"Choose 1 to {len(question.answers)}, n or skip: ")
        if line is None:
            return Decision("wait")
        typed = line.lower()
        if typed in WORD_ANSWERS:
            return WORD_ANSWERS[typed]
        if typed in ("e", "edit") and "both" in answers:
            requests[position : position + 1] = _edit([answers["both"].request]) or [asked]
            return Decision("revise", revised=tuple(requests))
        if typed in answers:
            requests[position] = answers[typed].request
            return Decision("revise", revised=tuple(requests))


def _piped_decision(plan: Plan, line: str) -> Decision:
    question = plan.items[0].question
    if question and len(plan.items) == 1:
        for answer in question.answers:
            if answer.word == line.lower():
                return Decision("approve", "piped", revised=(answer.request,))
    decision = parse_answer(normalised(line), len(plan.items), "piped")
    if decision.verdict == "revise":
        raise BadAnswer("that answer opens an editor, which needs a terminal. Answer y, n, skip or `B <note>`.")
    return decision


def decider(
    accept_all: bool = False,
    dry_run: bool = False,
    answer: str | None = None,
    show: Callable[[list[Plan]], str] = _previews,
    prompt: str = "Approve? [y/n/skip/edit/?] ",
) -> Decider:
    """`answer` is one that was read from standard input already. It serves the first question only."""
    if dry_run:
        return decisions.preview_only
    if accept_all:
        return decisions.accept_all
    piped_lines = chain([answer or ""], sys.stdin or ())
    piped = (line.strip() for line in piped_lines if line.strip())

    def ask(plans: list[Plan]) -> Decision:
        for plan in plans:
            for position, item in enumerate(plan.items):
                if item.question and at_terminal():
                    return _pick_answer(plan, position, item.question)
        say(show(plans))
        while True:
            line = typed_line(prompt) if at_terminal() else next(piped, None)
            if line is None:
                return Decision("wait")
            if line.lower() in ("f", "full"):
                say("\n".join(preview_text(plan, whole=True) for plan in plans))
            elif not at_terminal():
                return _piped_decision(plans[0], line)
            elif decision := _typed_decision(plans[0], line):
                return decision

    return ask


def outcomes_reply(outcomes: list[Outcome], nothing: str = "Nothing to do.") -> Reply:
    data = {"results": [outcome_data(outcome) for outcome in outcomes]}
    undecided = [outcome for outcome in outcomes if outcome.is_waiting and not outcome.is_skipped]
    failure = "; ".join(f"{one.status}: {one.cause or one.plan.pause_cause}" for one in undecided)
    return Reply(data, outcomes_text(outcomes) or nothing, WAITING if undecided else 0, failure, notices_of(outcomes))


class Input(NamedTuple):
    text: str
    answer: str | None = None
    """Standard input holds either the text or the answer, never both."""


def _opens_a_candidate(word: str) -> bool:
    opening = opening_of(word.lstrip())
    if not opening:
        return False
    return opening.name.lower() in TYPE_WORDS or field_called(opening.name) in ("type", "text")


def read_text(words: tuple[str, ...], file: str | None = None) -> str:
    """Empty when none was given."""
    if words and file:
        raise UsageError("give the text as an argument or with --file, not both.")
    if words:  # arguments that each open a candidate are lines, and any others are the words of one text
        separator = "\n" if all(map(_opens_a_candidate, words)) else " "
        return separator.join(words)
    if file and file not in _STANDARD_INPUT:
        return read_source(Path(file))
    if sys.stdin is None or (at_terminal() and not file):
        return ""
    return source_text(sys.stdin.buffer.read(SOURCE_LIMIT + 1), "standard input")


def read_lines_or_answer(words: tuple[str, ...], file: str | None = None) -> Input:
    """For commands that find candidates themselves: input that holds no candidate line is the answer to theirs."""
    text = read_text(words, file)
    if has_candidate_lines(text):
        return Input(text)
    if words or file:
        raise UsageError("that is not a candidate line. Write `TYPE: rule | TEXT: …`, or see --help for the options.")
    first_line = text.strip().partition("\n")[0]
    return Input("", first_line or None)
