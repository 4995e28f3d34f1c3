"""Judging a change by `forbid` patterns. An agent's edit, a commit and a range all come here."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar

from engram.git.changes import FileChange, Span, span_changes
from engram.git.repo import Repo
from engram.index.patterns import line_matcher, spans_in, spans_lines
from engram.memory.model import Memory, fold
from engram.rules.enforced import Rule, Violation

Line = TypeVar("Line")
Lines = dict[int, str]
"""By number."""

_DOCUMENT_ENDINGS = ("", ".md", ".mdc", ".markdown", ".txt")
_MARKER = r"<!-- [a-z-]*engram:(start|end) -->[ \t]*"
_JSON_START = r'\{\s*"version": "[^"]*",\s*"exported_at": "[^"]*",\s*"memories": \['


class _Offence(NamedTuple):
    """Text that breaks a rule, wherever it stands and however it is indented."""

    rule: int
    text: str


def violations(rules: Sequence[Rule], changes: Sequence[FileChange]) -> list[Violation]:
    """What breaks a rule after the changes, less what broke it already, in that file or in one that is deleted.

    Taking a line out can break a rule too, if its pattern spans lines.
    """
    found = []
    deleted = None
    for change in changes:
        if not change.path or not (change.added or change.removed):
            continue
        offences = list(_offences(rules, change.path, change.added, partial(_new_lines, change)))
        if not offences:
            continue
        if deleted is None:  # a file that was moved can look like one deleted and one added
            deleted = _earlier_offences(rules, [one for one in changes if not one.path])
        earlier = _earlier_offences(rules, [change])
        exported = _exported_lines(change.path, change)
        added = {number for number, _ in change.added}
        offences.sort(key=lambda one: not added.isdisjoint(one[1]))  # an untouched match is an old one
        for offence, lines in offences:
            if max(lines) not in exported and not take(earlier, offence) and not take(deleted, offence):
                rule, number = rules[offence.rule], min(added.intersection(lines) or lines)
                found.append(Violation(rule.memory.id, rule.quotation, change.path, number, text=lines[number].strip()))
    return list(dict.fromkeys(found))  # two stores, or both ends of a range, may have the same rule


def violations_in(repo: Repo, span: Span, rules: Sequence[Rule]) -> list[Violation]:
    """Those of a commit, a range or what is staged. In a merge, only what is new to every parent."""
    rules = [rule for rule in rules if rule.memory.items("forbid")]
    if not rules:
        return []
    is_plain_move = partial(is_same_scope, rules)
    first, *others = [violations(rules, span_changes(repo, span, parent, is_plain_move)) for parent in span.parents]
    new_to_all = set(first).intersection(*others)
    return [violation for violation in first if violation in new_to_all]


def _new_lines(change: FileChange) -> list[str]:
    return change.read().split("\n")


def _old_lines(change: FileChange) -> list[str]:
    return change.old_lines(_new_lines(change)) if change.path else change.removed


def _earlier_offences(rules: Sequence[Rule], changes: list[FileChange]) -> Counter[_Offence]:
    earlier: Counter[_Offence] = Counter()
    for change in changes:
        offences = _offences(rules, change.old_path, enumerate(change.removed), partial(_old_lines, change))
        earlier.update(offence for offence, _ in offences)
    return earlier


def _offences(
    rules: Sequence[Rule], path: str, changed: Iterable[tuple[int, str]], whole: Callable[[], list[str]]
) -> Iterator[tuple[_Offence, Lines]]:
    """In one side of a change. Only a pattern that spans lines needs the `whole` file."""
    applying = {position: rule.memory for position, rule in enumerate(rules) if rule.covers(path)}
    patterns = [pattern for memory in applying.values() for pattern in memory.items("forbid")]
    if not patterns:
        return
    matching = line_matcher([pattern for pattern in patterns if not spans_lines(pattern)])
    matches = [(matched, {number: line}) for number, line in changed if (matched := matching(line))]
    if spanning := list(filter(spans_lines, dict.fromkeys(patterns))):
        file = whole()
        for pattern in spanning:
            for run in spans_in(pattern, file):
                matches.append(([pattern], {at + 1: file[at] for at in run}))
    for matched, lines in matches:
        written = "\n".join(lines.values())
        text = unicodedata.normalize("NFC", "\n".join(map(str.strip, lines.values())))
        for position, memory in applying.items():
            if set(matched).intersection(memory.items("forbid")) and not _is_excused(path, written, memory):
                yield _Offence(position, text), lines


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
