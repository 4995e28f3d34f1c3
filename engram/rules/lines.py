"""Judging a change by `forbid` patterns. An agent's edit, a commit and a range all come here."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar

from engram.git.changes import FileChange
from engram.index.patterns import line_matcher, spans_in, spans_lines
from engram.memory.model import Memory, fold
from engram.rules.enforced import Rule, Violation

Line = TypeVar("Line")

_DOCUMENT_ENDINGS = ("", ".md", ".mdc", ".markdown", ".txt")
_MARKER = r"<!-- [a-z-]*engram:(start|end) -->[ \t]*"
_JSON_START = r'\{\s*"version": "[^"]*",\s*"exported_at": "[^"]*",\s*"memories": \['


class _Offence(NamedTuple):
    """A line that breaks a rule, wherever it stands and however it is indented."""

    rule: int
    text: str


def violations(rules: Sequence[Rule], changes: Sequence[FileChange]) -> list[Violation]:
    found = _in_single_lines(rules, changes)
    for rule in rules:
        for pattern in filter(spans_lines, rule.memory.items("forbid")):
            found += _in_runs_of_lines(rule, pattern, changes)
    return list(dict.fromkeys(found))  # two stores, or both ends of a range, may have the same rule


def _in_runs_of_lines(rule: Rule, pattern: str, changes: Sequence[FileChange]) -> Iterator[Violation]:
    """The matches that a file has more of than it had. Taking a line out can make one too."""
    moved: Counter[tuple[str, ...]] = Counter()
    for change in changes:
        if not change.path and rule.covers(change.old_path):
            moved.update(_texts_matched(pattern, change.removed))
    for change in changes:
        if not change.path or not rule.covers(change.path) or not (change.added or change.removed):
            continue
        lines = change.read().split("\n")
        runs = list(spans_in(pattern, lines))
        if not runs:
            continue
        earlier = Counter(_texts_matched(pattern, change.old_lines(lines))) + moved
        added = {number - 1 for number, _ in change.added}
        exported = _exported_lines(change.path, change)
        for run in sorted(runs, key=lambda run: not added.isdisjoint(run)):  # an untouched match is an old one
            text = tuple(lines[at].strip() for at in run)
            is_waived = rule.memory.key in waived_ids("\n".join(text))
            if not take(earlier, text) and run.stop not in exported and not is_waived:
                yield Violation(rule.memory.id, rule.quotation, change.path, min(added.intersection(run) or run) + 1)


def _texts_matched(pattern: str, lines: list[str]) -> list[tuple[str, ...]]:
    return [tuple(lines[at].strip() for at in run) for run in spans_in(pattern, lines)]


def _in_single_lines(rules: Sequence[Rule], changes: Sequence[FileChange]) -> list[Violation]:
    """The added lines that break a rule, less those that broke it already, in that file or in one that is deleted."""
    found = []
    deleted = None
    for change in changes:
        offences = list(_offences(rules, change.path, change.added)) if change.path else []
        if not change.path or not offences:
            continue
        if deleted is None:  # a file that was moved can look like one deleted and one added
            deleted = _removed_by(rules, [one for one in changes if not one.path])
        removed = _removed_by(rules, [change])
        exported = _exported_lines(change.path, change)
        for number, offence in offences:
            if number not in exported and not take(removed, offence) and not take(deleted, offence):
                rule = rules[offence.rule]
                found.append(Violation(rule.memory.id, rule.quotation, change.path, number))
    return found


def _offences(rules: Sequence[Rule], path: str, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, _Offence]]:
    """Each with its line's number."""
    applying = {position: rule.memory for position, rule in enumerate(rules) if rule.covers(path)}
    if not applying:
        return
    patterns = [pattern for memory in applying.values() for pattern in memory.items("forbid")]
    matching = line_matcher([pattern for pattern in patterns if not spans_lines(pattern)])
    for number, text in lines:
        matched = matching(text)
        if not matched:
            continue
        for position, memory in applying.items():
            if set(matched).intersection(memory.items("forbid")) and not _is_excused(path, text, memory):
                yield number, _Offence(position, unicodedata.normalize("NFC", text.strip()))


def _removed_by(rules: Sequence[Rule], changes: list[FileChange]) -> Counter[_Offence]:
    removed: Counter[_Offence] = Counter()
    for change in changes:
        removed.update(offence for _, offence in _offences(rules, change.old_path, enumerate(change.removed)))
    return removed


def take(earlier: Counter[Line], line: Line) -> bool:
    """Whether an earlier line is left to answer for this one. Each answers for one only."""
    earlier[line] -= 1
    return earlier[line] >= 0


def is_same_scope(rules: Sequence[Rule], old_path: str, path: str) -> bool:
    """Whether moving a file brings it under no new rule."""
    return old_path == path or all(rule.covers(old_path) for rule in rules if rule.covers(path))


def waived_ids(line: str) -> list[str]:
    """The folded ids that a line's `engram: allow` names, or a commit's trailer `Engram-Allow:`."""
    ids = []
    for waiver in re.findall(r"engram(?:: ?allow|-allow:) +([\w.-]+(?:, *[\w.-]+)*)", fold(line)):
        ids += [name.strip().rstrip(".-") for name in waiver.split(",")]
    return ids


def waiving_trailers(message: str) -> list[str]:
    return [line for line in message.split("\n") if line.lower().startswith("engram") and waived_ids(line)]


def waived_by_trailers(messages: Iterable[str]) -> list[str]:
    return [name for message in messages for line in waiving_trailers(message) for name in waived_ids(line)]


def _is_document(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _DOCUMENT_ENDINGS


def _exported_lines(path: str, change: FileChange) -> set[int]:
    """The numbers of the lines between Engram's markers in a document, or of every line of a JSON export."""
    if not _is_document(path) and not path.lower().endswith(".json"):
        return set()
    text = change.read()
    lines = text.split("\n")
    if re.match(_JSON_START, text):
        return set(range(1, len(lines) + 1))
    numbers: set[int] = set()
    start = None
    for number, line in enumerate(lines, 1):
        marker = re.fullmatch(_MARKER, line)
        if marker and marker[1] == "start":
            start = number
        elif marker and start:
            numbers.update(range(start, number + 1))
            start = None
    return numbers


def _is_excused(path: str, line: str, memory: Memory) -> bool:
    """By a waiver, or as the rule's own heading or bullet in a document, such as an export that was pasted."""
    if memory.key in waived_ids(line):
        return True
    if not line.startswith(("##", "- ")) or not _is_document(path):
        return False
    own_lines = [memory.title, *memory.body.split("\n")]
    return line.strip("#- ") in (own.strip("#- ") for own in own_lines)
