"""A custom wording stands in for one statement of a rule. It hides no other, and lapses when that one changes."""

import re

from engram.memory.markdown import BULLET, DIVIDER, announces, bare, is_code, split_statements, word_set
from engram.memory.naming import fingerprint
from engram.memory.points import Point, comparable, points_of

_MARK = re.compile(r"<!-- (\w+) (\w{6}) stands for (\w{6}) -->")
_MARK_LINE = re.compile(r"(?m)^<!-- (?:light|balanced|strict) [0-9a-f]{6} stands for [0-9a-f]{6} -->$\n?")


def mark_of(name: str, wording: str, content: str) -> str:
    """A comment for the file, by which a later edit of the content is noticed."""
    return f"<!-- {name} {fingerprint(wording.strip())} stands for {_fingerprint_of_source(wording, content)} -->"


def has_lapsed(name: str, wording: str, content: str, marks: str) -> bool:
    for marked_name, marked_wording, marked_source in _MARK.findall(marks):
        if marked_name == name and marked_wording == fingerprint(wording):
            return bool(marked_source != _fingerprint_of_source(wording, content))
    # It was written by hand, so only its numbers can tell.
    said = _numbers(wording)
    stated = _numbers(content)
    return bool(said - stated) and bool(stated - said)


def sources_of(wording: str, content: str) -> list[Point]:
    """The points that a wording restates: the one that it is closest to, and any whose text or numbers it repeats."""
    points = points_of(content)
    closest = _closest(wording, points)
    repeated = _free_statements(wording)
    numbers = _numbers(wording)
    sources = []
    for point in points:
        if point == closest or comparable(point.text) in repeated or numbers & _numbers(point.text):
            sources.append(point)
    return sources


def _fingerprint_of_source(wording: str, content: str) -> str:
    return fingerprint("\n".join(comparable(point.full_text) for point in sources_of(wording, content)))


def _numbers(text: str) -> set[str]:
    words = " ".join(point.text for point in points_of(text))  # without the numbers of a list's items
    return set(re.findall(r"\d+", words))


def _closest(wording: str, points: list[Point]) -> Point | None:
    """Of equals, the first."""
    said = word_set(wording)

    def share_said(point: Point) -> float:
        words = word_set(point.text)
        return len(words & said) / max(1, len(words))

    return max(points, key=share_said, default=None)


def _free_statements(text: str) -> set[str]:
    return {comparable(point.text) for point in points_of(text) if not point.lead_ins}


def served_with(wording: str, content: str) -> str:
    """The wording, and then all of the content that it does not stand in for."""
    if bare(content) == bare(wording):
        return wording
    wording = _without_copied_ending(wording, content)
    rest = _without_repeats(_without_first_sentence(wording, content), wording)
    if not rest:
        return wording
    if not BULLET.match(rest):
        return f"{wording}\n\n{rest}"
    if "\n" in wording or announces(wording):
        return f"{wording}\n\n{DIVIDER}\n\n{rest}"
    return f"{wording}\n{rest}"


def _without_copied_ending(wording: str, content: str) -> str:
    """Leaves out the closing items that repeat the content's later points, which are served after it anyway."""
    later = {comparable(point.text) for point in points_of(content)[1:] if not point.lead_ins}
    statements = split_statements(wording)
    while len(statements) > 1 and BULLET.match(statements[-1]) and comparable(statements[-1]) in later:
        statements.pop()
    own = "".join(statements).rstrip("\n")
    if announces(own):
        return wording
    return own


def _without_first_sentence(wording: str, content: str) -> str:
    """The whole content, where the wording is not clearly that sentence's, or other points hang from it."""
    points = points_of(content)
    if len(points) == 1 and not points[0].lead_ins:
        return ""
    if not points or not _can_give_way(points) or _closest(wording, points) != points[0]:
        return content
    if not word_set(wording) & word_set(points[0].text):
        return content
    line_rest, newline, later_lines = content[points[0].end :].partition("\n")
    if line_rest.strip():
        return f"- {line_rest.strip()}{newline}{later_lines}"
    return later_lines.strip("\n")


def _can_give_way(points: list[Point]) -> bool:
    first = points[0]
    if first.lead_ins or announces(first.text) or is_code(first.text) or first.text.startswith("|"):
        return False
    return not any(first.text in point.lead_ins for point in points)


def _without_repeats(content: str, wording: str) -> str:
    """Leaves out the leading items that the wording holds word for word."""
    repeated = _free_statements(wording)
    statements = split_statements(content)
    for position, statement in enumerate(statements):
        if not BULLET.match(statement) or comparable(statement) not in repeated:
            return "".join(statements[position:]).strip("\n")
    return ""


def without_marks(text: str) -> str:
    """For showing. A mark holds only hashes."""
    return _MARK_LINE.sub("", text)
