"""Which lines that break a rule were written during an agent's turn, and not before it or by others."""

import json
import stat
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from engram.git.changes import (
    FileChange,
    Span,
    as_new_files,
    changed_files,
    commits_made,
    count_moves,
    empty_tree,
    span_changes,
    staged_span,
    unfinished_paths,
    unmerged_tips,
    untracked_paths,
    versions_of,
    work_tree_changes,
)
from engram.git.discovery import discover
from engram.git.repo import PLAIN_LOG, Repo
from engram.index.globs import top_folder
from engram.rules.enforced import Rule, Violation
from engram.rules.lines import is_same_scope, take, violations
from engram.text import normalised

_MOST_UNTRACKED_FILES = 500
_MOST_UNTRACKED_BYTES = 4_000_000
_MOST_COMMITS = 50
_MOST_FILES_TRACED = 30


class TurnStart(NamedTuple):
    head: str
    """The commit, or the empty tree before the first one."""
    moves: int
    """How many entries HEAD's reflog had."""
    stash: str | None
    rules: list[int]
    """A checksum of each enforced rule."""
    offences: list[tuple[str, int]]
    """The path and a checksum of each uncommitted line that broke a rule already."""
    unread: list[str]
    """Untracked files that were too many or too large to look into."""


class _Found(NamedTuple):
    violation: Violation
    text: str
    path: str
    mark: int
    """The same wherever the line moves."""


def _checksum(value: object) -> int:
    return zlib.crc32(json.dumps(value).encode())


def _rule_mark(rule: Rule) -> int:
    return _checksum([rule.memory.id, rule.memory.items("forbid"), rule.globs])


def _found_in(rules: Sequence[Rule], changes: list[FileChange]) -> list[_Found]:
    broken = violations(rules, changes)
    paths = {violation.path for violation in broken}
    lines = {change.path: dict(change.added) for change in changes if change.path in paths}
    found = []
    for violation in broken:
        text = lines[violation.path].get(violation.line, "").strip()
        found.append(_Found(violation, text, violation.path, _checksum([violation.id, text])))
    return found


def _worth_reading(repo: Repo, paths: list[str]) -> list[str]:
    """The files changed last, as far as a tool can wait for them."""
    files = []
    for path in paths:
        with suppress(OSError):
            facts = (repo.work_tree / path).lstat()
            if stat.S_ISREG(facts.st_mode):
                files.append((facts.st_mtime, facts.st_size, path))
    chosen = []
    room = _MOST_UNTRACKED_BYTES
    for _, size, path in sorted(files, reverse=True)[:_MOST_UNTRACKED_FILES]:
        if size <= room:
            chosen.append(path)
            room -= size
    return chosen


def _folders_of(rules: Sequence[Rule]) -> list[str]:
    """The top folders that the rules keep to, so that git can skip the rest. Empty when one may apply anywhere."""
    folders: set[str] = set()
    for rule in rules:
        including = [pattern for pattern in rule.memory.items("applies_to") if not pattern.startswith("!")]
        if not including or not all(map(top_folder, including)):
            return []
        folders.update(map(top_folder, including))
    return sorted(folders)


def _untracked_under(repo: Repo, rules: Sequence[Rule]) -> list[str]:
    paths = untracked_paths(repo, _folders_of(rules))
    return [path for path in paths if any(rule.covers(path) for rule in rules)]


def _found_since(repo: Repo, rules: Sequence[Rule], commit: str, new_files: list[FileChange]) -> list[_Found]:
    changes = work_tree_changes(repo, commit, partial(is_same_scope, rules), _folders_of(rules))
    return _found_in(rules, changes + new_files)


def _head_and_stash(repo: Repo) -> list[str | None]:
    """This runs in every turn. `discover` asks for both at once, and in a warm server starts no process."""
    found = discover(repo.work_tree, "HEAD", "refs/stash", is_project=repo.is_project)
    ids = found.ids if found else []
    return [*ids, None, None][:2]


def start_of_turn(repo: Repo, rules: Sequence[Rule], since: int) -> TurnStart:
    """`rules` are those for lines. It is noted at the turn's first tool, so what changed `since` is the turn's."""
    head, stash = _head_and_stash(repo)
    moves = count_moves(repo) if head else 0
    head = head or empty_tree(repo)
    if not rules:
        return TurnStart(head, moves, stash, [], [], [])
    untracked = _untracked_under(repo, rules)
    read = _worth_reading(repo, untracked)
    found = _found_since(repo, rules, head, as_new_files(repo, read))
    offences = [(one.path, one.mark) for one in found if time_of_change(repo, one.path) <= since]
    unread = sorted(set(untracked).difference(read))
    return TurnStart(head, moves, stash, list(map(_rule_mark, rules)), offences, unread)


def time_of_change(repo: Repo, path: str) -> int:
    """In nanoseconds. For a file that is gone, that of the nearest folder which is left."""
    file = repo.work_tree / path
    for place in (file, *file.parents):
        with suppress(OSError):
            facts = place.lstat()
            return max(facts.st_mtime_ns, facts.st_ctime_ns)
    return 0


class Touched(NamedTuple):
    times: dict[str, int]
    """By path, when each was last changed."""
    uncommitted: list[str]
    messages: list[str]
    """Of the turn's commits."""


def touched_in_turn(repo: Repo, moves: int, since: int) -> Touched:
    """The files that have changed since a moment, and are uncommitted or in a commit that was made here."""
    uncommitted = unfinished_paths(repo)
    paths = list(uncommitted)
    messages: list[str] = []
    commits = commits_made(repo, moves) if repo.resolve("HEAD") else []
    for span in commits[:_MOST_COMMITS]:
        if len(span.parents) == 1:
            paths += [file.path for file in changed_files(repo, span, span.parents[0])]
            messages.append(repo.run("log", *PLAIN_LOG, "-1", "--format=%B", span.end or "", "--"))
    times = {path: time_of_change(repo, path) for path in paths}
    return Touched({path: when for path, when in times.items() if when > since}, uncommitted, messages)


def violations_of_turn(repo: Repo, rules: Sequence[Rule], start: TurnStart) -> list[Violation]:
    """Those that are still in the work tree. A rule that came or changed during the turn holds from the next one."""
    rules = [rule for rule in rules if _rule_mark(rule) in start.rules]
    unread = set(start.unread)
    untracked = [path for path in _untracked_under(repo, rules) if path not in unread]
    new_files = as_new_files(repo, _worth_reading(repo, untracked))
    found = [one for one in _found_since(repo, rules, start.head, new_files) if one.path not in unread]
    found = _without_earlier(found, start)
    head = repo.resolve("HEAD")
    if found and head:
        commits = commits_made(repo, start.moves)[:_MOST_COMMITS]
        written = _written_here(repo, rules, head, commits, new_files)
        found = [one for one in found if (one.path, one.mark) in written]
        found = _without_copied(repo, found, start, _other_work(repo, head, commits, start))
    return [one.violation for one in found]


def _without_earlier(found: list[_Found], start: TurnStart) -> list[_Found]:
    """One earlier line answers for one line: in its own file if it is still there, and else wherever it went."""
    in_place = Counter((path, mark) for path, mark in start.offences)
    elsewhere = [one for one in found if not take(in_place, (one.path, one.mark))]
    moved = Counter(mark for _, mark in in_place.elements())
    return [one for one in elsewhere if not take(moved, one.mark)]


def _written_here(
    repo: Repo, rules: Sequence[Rule], head: str, commits: list[Span], new_files: list[FileChange]
) -> set[tuple[str, int]]:
    """The path and mark of what is uncommitted or in those commits. The rest came with a pull, merge or checkout."""
    written = _places(_found_since(repo, rules, head, new_files))
    for span in commits:
        by_parent = []
        for parent in span.parents:
            changes = span_changes(repo, span, parent, partial(is_same_scope, rules))
            by_parent.append(_places(_found_in(rules, changes)))
        written |= set.intersection(*by_parent)
    return written


def _places(found: list[_Found]) -> set[tuple[str, int]]:
    return {(one.path, one.mark) for one in found}


def _other_work(repo: Repo, head: str, commits: list[Span], start: TurnStart) -> list[str]:
    """Where a squash, an unfinished merge, `checkout -- file` or `stash pop` may have taken lines from."""
    revisions = [*staged_span(repo, head).parents[1:], *unmerged_tips(repo, [span.end or head for span in commits])]
    if start.stash:
        revisions += [start.stash, f"{start.stash}^3"]  # the third parent holds a stash's untracked files
    return revisions


def _without_copied(repo: Repo, found: list[_Found], start: TurnStart, revisions: list[str]) -> list[_Found]:
    """A line is copied when the same file in other work has it more often than it had when the turn began."""
    if not revisions:
        return found
    paths = list(dict.fromkeys(one.path for one in found))
    copied: dict[str, Counter[str]] = {}
    for path in paths[:_MOST_FILES_TRACED]:
        copied[path] = _lines_in(versions_of(repo, path, revisions)) - _lines_in(versions_of(repo, path, [start.head]))
    return [one for one in found if one.path in copied and one.text not in copied[one.path]]


def _lines_in(texts: list[str]) -> Counter[str]:
    """The most times that any one of the texts has each line."""
    most: Counter[str] = Counter()
    for text in texts:
        most |= Counter(line.strip() for line in normalised(text).split("\n"))
    return most
