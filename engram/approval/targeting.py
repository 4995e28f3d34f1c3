"""Which statement of a memory an edit is aimed at: the one that WAS names, a safe one, none, or a question."""

from dataclasses import replace

from engram.approval.questions import Answer, Question, quoted
from engram.approval.requests import Candidate
from engram.memory.edit import points_in, stretch_of
from engram.memory.points import Point, comparable, points_of
from engram.related.claims import claim_of
from engram.related.placing import Doubt, FiledPoints, Placement, place_addition, place_instead_of, place_update

_MOST_OFFERED = 20
_MOST_LIKELY = 3


def placement_of(candidate: Candidate, memory_id: str, text: str) -> Placement | Question:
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
        return Question(asked, _answers(candidate, stored, placement.alike))
    return placement


def _instead_of_named(candidate: Candidate, memory_id: str, stored: FiledPoints, text: str) -> Placement | Question:
    named = _named(stored, candidate.was) or _named_in_a_row(stored, candidate.was, text)
    if len({point.lead_ins for point in named}) == 1:
        return place_instead_of(stored, candidate.text, named[0])
    if named:
        asked = f"{memory_id} says {quoted(candidate.was)} in several places. Which one is meant?"
        return Question(asked, _answers(candidate, stored, named))
    unless_done = place_addition(stored, candidate.text)
    if not unless_done.additions:
        return unless_done
    asked = f"{memory_id} does not say {quoted(candidate.was)}, so it is unclear what the new text replaces."
    return Question(asked, _answers(candidate, stored, _like(stored, candidate.was)))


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
