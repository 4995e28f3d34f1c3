"""The file that a candidate becomes or makes of a stored memory, or the question to be answered first."""

from dataclasses import replace

from engram.approval.change import Answer, Question, quoted
from engram.approval.requests import Candidate
from engram.errors import UsageError
from engram.memory.edit import (
    add_to_section,
    custom_wordings,
    edit_statements,
    points_in,
    replace_content,
    set_title,
    set_wordings,
    stretch_of,
)
from engram.memory.fields import CHECK_FIELDS, HEADER_FIELDS, PATTERN_FIELDS, Field, Reason
from engram.memory.header import field_line, join_header, set_fields
from engram.memory.model import ALWAYS_TAGS, Fields, Memory, today
from engram.memory.naming import title_from
from engram.memory.parse import parse_memory
from engram.memory.points import Point, comparable, points_of
from engram.memory.weakening import LIMITS, weakenings
from engram.memory.wording import content_of, sources_of
from engram.related.claims import claim_of
from engram.related.placing import Doubt, FiledPoints, Placement, place_addition, place_instead_of, place_update
from engram.related.values import Outdated
from engram.text import exact_bytes, in_style_of, normalised

_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "": False}

_MOST_OFFERED = 20
_MOST_LIKELY = 3


class _MustAsk(Exception):
    """Stops an edit at the first thing that is not certain."""

    def __init__(self, text: str, answers: list[Answer]) -> None:
        self.question = Question(text, answers)


def new_file(candidate: Candidate, memory_id: str, title: str) -> str:
    # The empty tags hold that field's place in the header.
    fields: Fields = {"id": memory_id, "type": candidate.type, "tags": [], "confidence": "high", "created": today()}
    fields.update(_given_fields(candidate))
    lines = [field_line(name, value) for name, value in fields.items() if value]
    skeleton = join_header(lines, f"\n# {title}\n\n## Content\n")
    text = replace_content(skeleton, candidate.text, candidate.variants, title)
    return _with_side_sections(text, candidate)


def edited_file(candidate: Candidate, memory: Memory, original: str) -> str:
    """The file with the candidate's text for its whole content. It asks nothing: an import owns its text."""
    title = " ".join(candidate.title.split())
    text = replace_content(normalised(original), candidate.text, candidate.variants, title)
    return in_style_of(original, _with_fields(text, candidate, memory))


def _with_fields(text: str, candidate: Candidate, memory: Memory) -> str:
    """A stored memory's text with the candidate's fields. Lists grow, unless the candidate is a REPLACE."""
    fields = _given_fields(candidate)
    for field in HEADER_FIELDS:
        name = field.name
        if field.is_list and name in fields and not candidate.replace:
            fields[name] = list(dict.fromkeys([*memory.items(name), *fields[name]]))
        # A pattern that is lifted and also given moves to the field that gives it.
        lifted = set(candidate.lift).intersection(memory.items(name)).difference(candidate.items(name))
        if lifted and field.verb.do:
            fields[name] = [pattern for pattern in fields.get(name, memory.items(name)) if pattern not in lifted]
    if fields.get("always") == "" and memory.always:  # a tag can say it too
        fields["tags"] = [tag for tag in fields.get("tags", memory.tags) if tag.lower() not in ALWAYS_TAGS]
    return _with_side_sections(set_fields(text, fields), candidate)


def _is_on(name: str, value: str) -> bool:
    if value.lower() not in _SWITCH:
        raise UsageError(f"{name.upper()} is true or false, not {value!r}.").about(name)
    return _SWITCH[value.lower()]


def _given_fields(candidate: Candidate) -> Fields:
    """As the header spells them. An empty value takes a field out."""
    given = [field for field in HEADER_FIELDS if field.name in candidate.fields]
    return {field.name: _stored_value(field, candidate.fields[field.name]) for field in given}


def _stored_value(field: Field, value: str | list[str]) -> str | list[str]:
    if isinstance(value, list):
        return value
    if field.kind == "switch":
        return "true" if _is_on(field.name, value) else ""
    if field.kind == "date" and value.lower() == "always":
        return ""
    if not field.choices:
        return value
    if value.lower() not in field.choices:
        raise UsageError(f"{field.name.upper()} is {field.help}, not {value!r}.").about(field.name)
    return value.lower()


def _with_side_sections(text: str, candidate: Candidate) -> str:
    text = add_to_section(text, "Origin", candidate.context)
    return add_to_section(text, "Human Note", candidate.note)


def _placement_of(candidate: Candidate, memory_id: str, text: str) -> Placement:
    """`text` is the memory's file."""
    if not candidate.text:
        return Placement([], [])
    stored = FiledPoints(points_in(text))
    if candidate.add_to:
        return place_addition(stored, candidate.text)
    if candidate.was:
        return _instead_of_named(candidate, memory_id, stored, text)
    placement = place_update(stored, candidate.text)
    if isinstance(placement, Doubt):
        asked = f"{memory_id} says {_described(placement.alike[0])}, and the new text may or may not replace it."
        raise _MustAsk(asked, _answers(candidate, stored, placement.alike))
    return placement


def _instead_of_named(candidate: Candidate, memory_id: str, stored: FiledPoints, text: str) -> Placement:
    named = _named(stored, candidate.was) or _named_in_a_row(stored, candidate.was, text)
    if len({point.lead_ins for point in named}) == 1:
        return place_instead_of(stored, candidate.text, named[0])
    if named:
        asked = f"{memory_id} says {quoted(candidate.was)} in several places. Which one is meant?"
        raise _MustAsk(asked, _answers(candidate, stored, named))
    unless_done = place_addition(stored, candidate.text)
    if not unless_done.additions:
        return unless_done
    asked = f"{memory_id} does not say {quoted(candidate.was)}, so it is unclear what the new text replaces."
    raise _MustAsk(asked, _answers(candidate, stored, _like(stored, candidate.was)))


def _named(stored: FiledPoints, was: str) -> list[Point]:
    """By its lead-in and its text, or else by its text alone."""
    wanted = comparable(was)
    in_full = [point for point in stored.points if comparable(point.full_text) == wanted]
    return in_full or stored.saying(was)


def _named_in_a_row(stored: FiledPoints, was: str, text: str) -> list[Point]:
    """Several points that follow each other, as one."""
    wanted = [comparable(point.text) for point in points_of(was)]
    said = [comparable(point.text) for point in stored.points]
    found = []
    for at, first in enumerate(stored.points):
        if not wanted or said[at] != wanted[0] or said[at : at + len(wanted)] != wanted:
            continue
        last = stored.points[at + len(wanted) - 1]
        if first.section == last.section:
            found.append(stretch_of(text, first, last))
    return found


def _like(stored: FiledPoints, text: str) -> list[Point]:
    place = stored.place(Point(text, 0))
    if isinstance(place, Doubt):
        return place.alike
    if place:
        return [place.old]
    return stored.points[:_MOST_LIKELY]


def _answers(candidate: Candidate, stored: FiledPoints, alike: list[Point]) -> list[Answer]:
    likely = alike[:_MOST_LIKELY]
    offered = list(dict.fromkeys(alike + stored.points))[:_MOST_OFFERED]
    answers = []
    for point in offered:
        was = point.text if len(stored.saying(point.text)) == 1 else point.full_text
        answers.append(Answer(f"replace {_described(point)}", replace(candidate, was=was), point in likely))
    addition = replace(candidate, update="", was="", add_to=candidate.update)
    position = 1 if alike and _reverses(candidate.text, alike[0]) else 0
    answers.insert(position, Answer(f"add it to {candidate.update}", addition))
    return answers


def _described(point: Point) -> str:
    if point.lead_ins:
        return f"{quoted(point.text)} under {quoted(' '.join(point.lead_ins))}"
    return quoted(point.text)


def _reverses(text: str, point: Point) -> bool:
    """Then the two cannot both stand."""
    new, old = claim_of(text), claim_of(point.text)
    return not point.lead_ins and new.terms == old.terms and new.values == old.values and new.denied != old.denied


def _with_label(field: str, label: str, candidate: Candidate, outdated: Outdated) -> Candidate:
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
    raise _MustAsk(f"The {field} {quoted(label)} holds something that the text no longer says.", answers)


def _with_patterns_of(field: Field, candidate: Candidate, memory: Memory, outdated: Outdated) -> Candidate:
    given = candidate.items(field.name)
    undecided = [one for one in memory.items(field.name) if one not in given + candidate.lift]
    stale = list(filter(outdated.is_in_pattern, undecided))
    if not stale:
        return candidate
    lifted = replace(candidate, lift=candidate.lift + stale)
    if (candidate.replace and given) or (len(stale) == 1 and any(map(outdated.has_successor_in, given))):
        return lifted
    # REPLACE takes its patterns as the whole list, so the answers name those that stay as well.
    staying = given
    if candidate.replace:
        staying = [one for one in undecided if one not in stale]
    names = ", ".join(stale)
    answers = _keep_or_lift(candidate, field, stale, staying + stale)
    updated = [outdated.pattern_with_new_values(one) for one in stale]
    if updated != stale:
        renewed = lifted.with_values({field.name: staying + updated})
        answers.insert(0, Answer(f"{field.verb.do} {', '.join(updated)} instead of {names}", renewed))
    raise _MustAsk(f"{memory.id} {field.verb.does} {names}, which was written for the old text.", answers)


def _keep_or_lift(candidate: Candidate, field: Field, patterns: list[str], if_kept: list[str]) -> list[Answer]:
    """`if_kept` is all that the field then gives."""
    doing = f"{field.verb.doing} {', '.join(patterns)}"
    return [
        Answer(f"go on {doing}", candidate.with_values({field.name: if_kept})),
        Answer(f"stop {doing}", replace(candidate, lift=candidate.lift + patterns)),
    ]


def _ask_about_expiry(candidate: Candidate, memory: Memory) -> None:
    if memory.has_expired and not candidate.value("valid_until"):
        answers = [
            Answer("renew it, with no last day", candidate.with_values({"valid_until": "always"})),
            Answer("leave it expired", candidate.with_values({"valid_until": memory.last_day})),
        ]
        raise _MustAsk(f"{memory.id} expired on {memory.last_day}, and no longer loads. Renew it?", answers)


def _ask_about_weakening(candidate: Candidate, old: Memory, new: Memory) -> None:
    """About what an edit weakens without naming it. Where its text goes is settled already."""
    for field in CHECK_FIELDS:
        dropped = [one for one in old.items(field.name) if one not in new.items(field.name) + candidate.lift]
        if dropped:
            answers = _keep_or_lift(candidate, field, dropped, dropped + candidate.items(field.name))
            raise _MustAsk(f"{old.id} {field.verb.does} {', '.join(dropped)}, which this would drop.", answers)
    reasons = weakenings(old, new)
    limits = [reason for reason in reasons if reason.kind in LIMITS]
    if "balanced" in candidate.variants and not candidate.replace:  # it is served in place of a sentence
        limits += [reason for reason in reasons if reason.kind == "wording"]
    if limits and not _is_on("narrows", candidate.narrows):
        _ask_about_limits(candidate, old, new, limits)


def _ask_about_limits(candidate: Candidate, old: Memory, new: Memory, limits: list[Reason]) -> None:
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
    raise _MustAsk(f"This narrows {old.id}: it {effect}.", answers)


def _is_apart_from_the_rest(candidate: Candidate, old: Memory, new: Memory) -> bool:
    """Whether the candidate's text replaces nothing, in a memory that says other things too."""
    if not candidate.text or any(reason.kind == "text" for reason in weakenings(old, new)):
        return False
    return len(points_of(content_of(new))) > len(points_of(candidate.text))


def revised_file(candidate: Candidate, memory: Memory, original: str) -> str | Question:
    """The file as an UPDATE, ADD_TO or REPLACE leaves it, or the first question that stands in its way."""
    try:
        text, edited, outdated = _with_new_text(candidate, memory, normalised(original))
        for field in PATTERN_FIELDS:
            candidate = _with_patterns_of(field, candidate, edited, outdated)
        if edited.body.lstrip("\n").startswith("# "):
            candidate = _with_label("title", edited.title, candidate, outdated)
        candidate = _with_label("description", edited.text("description"), candidate, outdated)
        _ask_about_expiry(candidate, edited)
        text = _with_fields(set_title(text, " ".join(candidate.title.split())), candidate, memory)
        _ask_about_weakening(candidate, memory, _parsed(memory, text))
    except _MustAsk as stop:
        return stop.question
    return in_style_of(original, text)


def _with_new_text(candidate: Candidate, memory: Memory, text: str) -> tuple[str, Memory, Outdated]:
    """The file with the candidate's text in place, the memory that then says it, and what it no longer says."""
    if candidate.replace:
        text = replace_content(text, candidate.text, candidate.variants)
        edited = _parsed(memory, text)
        return text, edited, Outdated(content_of(memory), content_of(edited), content_of(edited))
    placement = _placement_of(candidate, memory.id, text)
    wordings = custom_wordings(text)
    text = edit_statements(text, placement.swaps, placement.additions)
    edited = _parsed(memory, text)
    old = "\n\n".join(swap.old.text for swap in placement.swaps)
    new = "\n\n".join([swap.new for swap in placement.swaps] + placement.additions)
    outdated = Outdated(old, new, content_of(edited))
    if edited.body != memory.body or candidate.variants:
        text = set_wordings(text, _wordings_that_hold(wordings, memory, placement, outdated), candidate.variants)
    return text, edited, outdated


def _parsed(memory: Memory, text: str) -> Memory:
    return parse_memory(memory.path, exact_bytes(text))


def _wordings_that_hold(
    wordings: dict[str, str], memory: Memory, placement: Placement, outdated: Outdated
) -> dict[str, str]:
    """A wording takes a new value. After any other change to its statement, it gives way to the derived one."""
    replaced = "\n".join(comparable(swap.old.text)[1:] for swap in placement.swaps)
    kept = {}
    for name, wording in wordings.items():
        corrected = outdated.corrected(wording)
        if not corrected:
            continue
        sources = sources_of(wording, content_of(memory))
        lost_its_statement = bool(replaced) and any(comparable(one.text)[1:] in replaced for one in sources)
        if corrected != wording or not lost_its_statement:
            kept[name] = corrected
    return kept


def complete_answers(question: Question, memory: Memory, original: str) -> list[Answer]:
    """The likely answers, each with those to the questions that it leads to, so that none is asked again."""
    complete = []
    for answer in question.answers:
        if not answer.is_likely:
            continue
        further = answer.candidate.target and revised_file(answer.candidate, memory, original)
        if not isinstance(further, Question):
            complete.append(answer)
            continue
        for later in complete_answers(further, memory, original):
            complete.append(Answer(f"{answer.label}; {later.label}", later.candidate))
    return complete
