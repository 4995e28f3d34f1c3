"""Judging a change by `forbid` patterns. An agent's edit, a commit and a range all come here."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from engram.git.changes import FileChange
from engram.index.patterns import line_matcher, spans_in, spans_lines
from engram.memory.model import Memory, fold
from engram.rules.enforced import Rule, Violation

_DOCUMENT_ENDINGS = ("", ".md", ".mdc", ".markdown", ".txt")
_MARKER = r"<!-- [a-z-]*engram:(start|end) -->[ \t]*"
_JSON_START = r'\{\s*"version": "[^"]*",\s*"exported_at": "[^"]*",\s*"memories": \['


class _Offence(NamedTuple):
    """A line that breaks a rule, wherever it stands and however it is indented."""

    rule: int
    text: str


class _Judge:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._matchers: dict[tuple[int, ...], Callable[[str], list[str]]] = {}

    def offences(self, path: str, lines: Sequence[tuple[int, str]]) -> Iterator[tuple[int, _Offence]]:
        """Each with its line's number."""
        applying = [position for position, rule in enumerate(self._rules) if rule.covers(path)]
        if not applying:
            return
        matching = self._matcher(applying)
        for number, text in lines:
            matched = matching(text)
            if not matched:
                continue
            for position in applying:
                memory = self._rules[position].memory
                if set(matched).intersection(memory.items("forbid")) and not _is_excused(path, text, memory):
                    yield number, _Offence(position, unicodedata.normalize("NFC", text.strip()))

    def removed(self, change: FileChange) -> Counter[_Offence]:
        return Counter(offence for _, offence in self.offences(change.old_path, list(enumerate(change.removed))))

    def _matcher(self, positions: list[int]) -> Callable[[str], list[str]]:
        key = tuple(positions)
        if key not in self._matchers:
            patterns = []
            for position in positions:
                patterns += self._rules[position].memory.items("forbid")
            self._matchers[key] = line_matcher([pattern for pattern in patterns if not spans_lines(pattern)])
        return self._matchers[key]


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
        exported = exported_lines(change.path, change)
        for run in sorted(runs, key=lambda run: not added.isdisjoint(run)):  # an untouched match is an old one
            text = tuple(lines[at].strip() for at in run)
            earlier[text] -= 1
            if earlier[text] < 0 and run.stop not in exported and rule.memory.key not in waived_ids("\n".join(text)):
                yield Violation(rule.memory.id, rule.quotation, change.path, min(added.intersection(run) or run) + 1)


def _texts_matched(pattern: str, lines: list[str]) -> list[tuple[str, ...]]:
    return [tuple(lines[at].strip() for at in run) for run in spans_in(pattern, lines)]


def _in_single_lines(rules: Sequence[Rule], changes: Sequence[FileChange]) -> list[Violation]:
    """The added lines that break a rule, less those that broke it already, in that file or in one that is deleted."""
    judge = _Judge(rules)
    offending = []
    for change in changes:
        if change.path and change.added:
            offences = list(judge.offences(change.path, change.added))
            if offences:
                offending.append((change.path, change, offences))
    if not offending:
        return []
    deleted = _in_deleted_files(judge, changes)
    found = []
    for path, change, offences in offending:
        removed = judge.removed(change)
        exported = exported_lines(path, change)
        for number, offence in offences:
            if number in exported or _take(removed, offence) or _take(deleted, offence):
                continue
            rule = rules[offence.rule]
            found.append(Violation(rule.memory.id, rule.quotation, path, number))
    return found


def _in_deleted_files(judge: _Judge, changes: Sequence[FileChange]) -> Counter[_Offence]:
    """A file that was moved can look like one deleted and one added."""
    offences: Counter[_Offence] = Counter()
    for change in changes:
        if not change.path:
            offences.update(judge.removed(change))
    return offences


def _take(offences: Counter[_Offence], offence: _Offence) -> bool:
    """One old line answers for one new line."""
    offences[offence] -= 1
    return offences[offence] >= 0


def is_same_scope(rules: Sequence[Rule], old_path: str, path: str) -> bool:
    """Whether moving a file brings it under no new rule."""
    if old_path == path:
        return True
    return all(rule.covers(old_path) for rule in rules if rule.covers(path))


def _is_excused(path: str, line: str, memory: Memory) -> bool:
    return memory.key in waived_ids(line) or is_quotation(path, line, memory)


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


def exported_lines(path: str, change: FileChange) -> set[int]:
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


def is_quotation(path: str, line: str, memory: Memory) -> bool:
    """Whether a heading or bullet of a document is the rule's own, as in an export that was printed and pasted."""
    if not line.startswith(("##", "- ")) or not _is_document(path):
        return False
    own_lines = [memory.title, *memory.body.split("\n")]
    return line.strip("#- ") in (own.strip("#- ") for own in own_lines)
