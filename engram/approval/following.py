"""What must follow a changed statement: the title, the description, the patterns, and where and how long it holds.

Each function gives the candidate with what is certain filled in, or the question that settles what is not.
"""

from dataclasses import replace

from engram.approval.drafting import is_on
from engram.approval.questions import Answer, Question, quoted
from engram.approval.requests import Candidate
from engram.memory.fields import CHECK_FIELDS, HEADER_FIELDS, PATTERN_FIELDS, Field, Reason
from engram.memory.model import Memory
from engram.memory.naming import title_from
from engram.memory.points import points_of
from engram.memory.weakening import LIMITS, weakenings
from engram.memory.wording import content_of
from engram.related.outdated import Outdated


def with_label(field: str, label: str, candidate: Candidate, outdated: Outdated) -> Candidate | Question:
    """`field` is title or description, and `label` is the one that the memory has."""
    if candidate.value(field) or not outdated.is_in(label):
        return candidate
    corrected = outdated.corrected(label)
    if corrected:
        return candidate.with_values({field: corrected})
    answers = []
    for other in dict.fromkeys([outdated.with_new_values(label), title_from(candidate.text)]):
        if other and other != label:
            answers.append(Answer(f"change the {field} to {quoted(other)}", candidate.with_values({field: other})))
    answers.append(Answer(f"keep the {field} {quoted(label)}", candidate.with_values({field: label})))
    return Question(f"The {field} {quoted(label)} holds something that the text no longer says.", answers)


def with_patterns(candidate: Candidate, memory: Memory, outdated: Outdated) -> Candidate | Question:
    for field in PATTERN_FIELDS:
        settled = _with_patterns_of(field, candidate, memory, outdated)
        if isinstance(settled, Question):
            return settled
        candidate = settled
    return candidate


def _with_patterns_of(field: Field, candidate: Candidate, memory: Memory, outdated: Outdated) -> Candidate | Question:
    given = candidate.items(field.name)
    undecided = [one for one in memory.items(field.name) if one not in given + candidate.lift]
    stale = list(filter(outdated.is_in_pattern, undecided))
    lifted = replace(candidate, lift=candidate.lift + stale)
    if not stale:
        return candidate
    if (candidate.replace and given) or (len(stale) == 1 and any(map(outdated.has_successor_in, given))):
        return lifted
    # REPLACE takes its patterns as the whole list, so the answers name those that stay as well.
    staying = given
    if candidate.replace:
        staying = [one for one in undecided if one not in stale]
    names = ", ".join(stale)
    verb = field.verb
    answers = []
    updated = [outdated.pattern_with_new_values(one) for one in stale]
    if updated != stale:
        renewed = lifted.with_values({field.name: staying + updated})
        answers.append(Answer(f"{verb.do} {', '.join(updated)} instead of {names}", renewed))
    answers.append(Answer(f"go on {verb.doing} {names}", candidate.with_values({field.name: staying + stale})))
    answers.append(Answer(f"stop {verb.doing} {names}", lifted))
    return Question(f"{memory.id} {verb.does} {names}, which was written for the old text.", answers)


def with_term(candidate: Candidate, memory: Memory) -> Candidate | Question:
    if candidate.value("valid_until") or not memory.has_expired:
        return candidate
    answers = [
        Answer("renew it, with no last day", candidate.with_values({"valid_until": "always"})),
        Answer("leave it expired", candidate.with_values({"valid_until": memory.last_day})),
    ]
    return Question(f"{memory.id} expired on {memory.last_day}, and no longer loads. Renew it?", answers)


def unasked_weakening(candidate: Candidate, old: Memory, new: Memory) -> Question | None:
    """The question about what an edit weakens without naming it. Where its text goes is settled already."""
    reasons = weakenings(old, new)
    for field in CHECK_FIELDS:
        dropped = [one for one in old.items(field.name) if one not in new.items(field.name) + candidate.lift]
        if dropped:
            return _about_dropped(candidate, old, field, dropped)
    limits = [reason for reason in reasons if reason.kind in LIMITS]
    if "balanced" in candidate.variants and not candidate.replace:  # it is served in place of a sentence
        limits += [reason for reason in reasons if reason.kind == "wording"]
    if limits and not is_on("narrows", candidate.narrows):
        return _about_limits(candidate, old, new, limits)
    return None


def _about_dropped(candidate: Candidate, memory: Memory, field: Field, dropped: list[str]) -> Question:
    names = ", ".join(dropped)
    kept = candidate.with_values({field.name: dropped + candidate.items(field.name)})
    answers = [
        Answer(f"go on {field.verb.doing} {names}", kept),
        Answer(f"stop {field.verb.doing} {names}", replace(candidate, lift=candidate.lift + dropped)),
    ]
    return Question(f"{memory.id} {field.verb.does} {names}, which this would drop.", answers)


def _about_limits(candidate: Candidate, old: Memory, new: Memory, limits: list[Reason]) -> Question:
    unlimited = replace(candidate, balanced="")
    for field in HEADER_FIELDS:
        if field.narrows and any(reason.kind in LIMITS for reason in field.narrows(field, old, new)):
            unlimited = unlimited.with_values({field.name: ""})
    effect = " and ".join(map(str, limits))
    answers = [
        Answer("let it hold wherever it does now", unlimited),
        Answer(f"narrow all of it, so that it {effect}", replace(candidate, narrows="true")),
    ]
    if _is_apart_from_the_rest(candidate, old, new):
        distinct = [*candidate.items("distinct_from"), old.id]
        own = replace(candidate, type=candidate.type or old.type, update="", add_to="", lift=[])
        answers.insert(0, Answer("save it as a memory of its own", own.with_values({"distinct_from": distinct})))
    return Question(f"This narrows {old.id}: it {effect}.", answers)


def _is_apart_from_the_rest(candidate: Candidate, old: Memory, new: Memory) -> bool:
    """Whether the candidate's text replaces nothing, in a memory that says other things too."""
    if not candidate.text or any(reason.kind == "text" for reason in weakenings(old, new)):
        return False
    return len(points_of(content_of(new))) > len(points_of(candidate.text))
