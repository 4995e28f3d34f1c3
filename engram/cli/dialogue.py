"""The approval dialogue: showing a plan, taking an answer, and reporting what came of it."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click

from engram.app.save import notices_of
from engram.approval import decision as decisions
from engram.approval.change import Question
from engram.approval.decision import WORD_ANSWERS, BadAnswer, Decider, Decision, parse_answer
from engram.approval.gate import Outcome
from engram.approval.lines import candidate_line, field_called, has_candidate_lines, opening_of, parse_candidates
from engram.approval.plan import Plan, check_request
from engram.approval.requests import Candidate, Request, Rewrite
from engram.cli.base import Reply, at_terminal, invocation
from engram.cli.outcomes import outcome_data, outcome_text, preview_text, summary_text
from engram.errors import WAITING, EngramError, UsageError
from engram.memory.fields import FIELDS
from engram.memory.model import TYPE_WORDS
from engram.text import SOURCE_LIMIT, normalised, read_source, source_text

_FULL = ("f", "full")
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
        text += "\n\n" + summary_text(plans[0])
    return text


def _edit_candidates(candidates: list[Candidate]) -> list[Request]:
    text = "".join(f"{candidate_line(candidate)}\n" for candidate in candidates)
    while True:
        edited = click.edit(text)
        if edited is None or edited == text:
            return []
        text = edited
        try:
            return _checked(text, candidates)
        except EngramError as error:
            say(f"{error} Press Enter to go back to the editor; leave the text as it is to give up.")
            sys.stdin.readline()


def _checked(text: str, originals: list[Candidate]) -> list[Request]:
    """A fault that is found here can still be put right in the editor. An imported section keeps its source."""
    by_id = {one.id: one for one in originals if one.id}
    requests: list[Request] = []
    for number, candidate in enumerate(parse_candidates(text), 1):
        check_request(candidate, number)
        kept = by_id.get(candidate.id, candidate).fields
        requests.append(candidate.with_values({name: kept[name] for name in kept if FIELDS[name].is_engrams}))
    return requests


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


def _ask_at_terminal(plans: list[Plan], prompt: str) -> Decision:
    while True:
        answer = typed_line(prompt)
        if answer is None:
            return Decision("wait")
        if answer.lower() in ("", "?", "help"):
            say(_HELP)
        elif answer.lower() in _FULL:
            say("\n".join(preview_text(plan, whole=True) for plan in plans))
        else:
            decision = _typed_decision(plans[0], answer)
            if decision:
                return decision


def _typed_decision(plan: Plan, answer: str) -> Decision | None:
    """None when the question must be asked again."""
    try:
        decision = parse_answer(answer, len(plan.items), "terminal")
        if decision.verdict != "revise":
            return decision
        revised = _edit([item.request for item in plan.items])
    except UsageError as error:
        say(str(error))
        return None
    return replace(decision, revised=tuple(revised)) if revised else None


def _settle_question(plans: list[Plan]) -> Decision | None:
    """Asks the first open question. The plans are then made again, with its answer."""
    for plan in plans:
        for position, item in enumerate(plan.items):
            if item.question:
                subject = item.request.text if isinstance(item.request, Candidate) else item.id
                say(click.style(f"[{position + 1}] ", bold=True) + subject)
                return _pick_answer(item.question, [one.request for one in plan.items], position)
    return None


def _pick_answer(question: Question, requests: list[Request], position: int) -> Decision:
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
            requests[position : position + 1] = _edit([answers["both"].request]) or [requests[position]]
            return Decision("revise", revised=tuple(requests))
        if typed in answers:
            requests[position] = answers[typed].request
            return Decision("revise", revised=tuple(requests))


def _next_piped_line() -> str:
    for line in sys.stdin or ():
        if line.strip():
            return line
    return ""


def _piped_decision(plan: Plan, line: str) -> Decision:
    if not line:
        return Decision("wait")
    question = plan.items[0].question
    if question and len(plan.items) == 1:
        for answer in question.answers:
            if answer.word == line.strip().lower():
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

    def ask(plans: list[Plan]) -> Decision:
        nonlocal answer
        if at_terminal() and (settled := _settle_question(plans)):
            return settled
        say(show(plans))
        if at_terminal():
            return _ask_at_terminal(plans, prompt)
        line = answer or _next_piped_line()
        answer = None
        while line.strip().lower() in _FULL:
            say("\n".join(preview_text(plan, whole=True) for plan in plans))
            line = _next_piped_line()
        return _piped_decision(plans[0], line)

    return ask


def outcomes_reply(outcomes: list[Outcome], nothing: str = "Nothing to do.") -> Reply:
    data = {"results": [outcome_data(outcome) for outcome in outcomes]}
    text = "\n".join(filter(None, map(outcome_text, outcomes))) or nothing
    notices = notices_of(outcomes)
    undecided = [outcome for outcome in outcomes if outcome.is_waiting and not outcome.is_skipped]
    causes = [f"{one.status}: {one.cause or one.plan.pause_cause}" for one in undecided]
    if causes:
        return Reply(data, text, WAITING, "; ".join(causes), notices)
    return Reply(data, text, notices=notices)


class Input(NamedTuple):
    text: str
    answer: str | None = None
    """Standard input holds either the text or the answer, never both."""


def _opens_a_candidate(word: str) -> bool:
    opening = opening_of(word.lstrip())
    if not opening:
        return False
    return opening.name.lower() in TYPE_WORDS or field_called(opening.name) in ("type", "text")


def _joined(words: tuple[str, ...]) -> str:
    """Arguments that each open a candidate are lines. Any others are the words of one text."""
    if all(map(_opens_a_candidate, words)):
        return "\n".join(words)
    return " ".join(words)


def read_text(words: tuple[str, ...], file: str | None = None) -> str:
    """Empty when none was given."""
    if words and file:
        raise UsageError("give the text as an argument or with --file, not both.")
    if words:
        return _joined(words)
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
