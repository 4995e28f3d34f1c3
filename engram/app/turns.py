"""Following an agent's work: what it owes before a command, and what it must put right before its turn ends.

A prompt only notes the time. The state of a checkout is noted when a tool first works there, and kept until the end of
a turn has judged it. That tells the lines written during the turn from those written before it, or by others.
"""

import json
import stat
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from engram.app.stats import count_overridden, count_refused
from engram.git.changes import (
    FileChange,
    Span,
    as_new_files,
    changed_files,
    commits_made,
    count_moves,
    empty_tree,
    staged_span,
    unfinished_paths,
    unmerged_tips,
    untracked_paths,
    versions_of,
    work_tree_changes,
)
from engram.git.discovery import discover, work_tree_around
from engram.git.repo import PLAIN_LOG, GitError, Repo
from engram.hosts.edits import Edit, edited_paths
from engram.index.globs import top_folder
from engram.rules.checks import fields_reading, listing
from engram.rules.enforced import Rule, Violation, enforced_rules, rule_library
from engram.rules.lines import is_same_scope, take, violations, violations_in, waived_by_trailers
from engram.rules.requirements import IsHere, Ledger, Reminder, requirements_of
from engram.rules.shell_syntax import in_folders, simple_commands
from engram.stores.records import Work
from engram.stores.session import Session, open_session
from engram.text import normalised

_MOST_UNTRACKED_FILES = 500
_MOST_UNTRACKED_BYTES = 4_000_000
_MOST_COMMITS = 50
_MOST_FILES_TRACED = 30

_LINES = """\
Engram: lines that were added during this turn break an approved rule.
{}
Change them to follow the rule. Waive it only if the user agrees. If you did not write a line, leave it and say so."""
_STEPS = """\
{}
Do that, or tell the user why not.{} This is said once: the same step, tried again, goes through."""
_UNPIPED = " A command counts only if its exit code shows, so put no pipe or `;` after it."
_HELD = "Engram held this command back, because an approved rule requires a step first. No part of the line was run.\n"
_OWED = "Engram: an approved rule requires a step before this turn ends.\n"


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


class Touched(NamedTuple):
    times: dict[str, int]
    """By path, when each was last changed."""
    uncommitted: list[str]
    messages: list[str]
    """Of the turn's commits."""


class Checkout:
    """One chat's work in one work tree."""

    def __init__(self, session: Session, work: Work, reader: str) -> None:
        """`reader` is the sub-agent whose turn it is, if the host tells when that ends."""
        self._project = session.project
        self._work = work
        self._root = str(session.root)
        self._reader = reader
        self._rules = enforced_rules(rule_library(session), *fields_reading("changes", "changed paths", "work"))
        self._for_lines = [rule for rule in self._rules if rule.memory.items("forbid")]
        self._has_requirements = any(requirements_of(self._rules))
        self._ledger = Ledger(self._rules)
        for part in ("changed", "settled", "spoken"):
            setattr(self._ledger, part, work.under(part, self._root))

    def _keep_ledger(self) -> None:
        for part in ("changed", "settled", "spoken"):
            for name, when in getattr(self._ledger, part).items():
                self._work.put((part, self._root, name), when)

    def _note_turn(self, turn: dict[str, Any] | None) -> None:
        """It is looked up by checkout before a command, and by reader at its end. None ends it."""
        self._work.put(("turn", self._root, self._reader), turn)
        self._work.put(("checkout", self._reader, self._root), True if turn else None)

    def open(self, since: int, began: int) -> None:
        """Notes how things stand. `began` is earlier than `since` for a turn that was handed back."""
        if self._project and self._rules:
            with suppress(GitError, OSError):  # the tool must still run
                self._note_turn({"since": began, "start": _start_of_turn(self._project, self._for_lines, since)})

    def after_edit(self, edits: Sequence[Edit]) -> None:
        if self._has_requirements and self._project:
            paths = [path for path in edited_paths(edits, Path(self._root)) if not self._project.is_ignored(path)]
            self._ledger.note_changes(dict.fromkeys(paths, time.time_ns()))
            self._keep_ledger()

    def after_success(self, line: str, is_here: IsHere) -> None:
        self._ledger.note_success(line, time.time_ns(), is_here)
        self._keep_ledger()

    def before_command(self, line: str, is_here: IsHere) -> str:
        """Why the line must wait. Empty when it need not."""
        unmet = self._ledger.unmet_in(line, is_here)
        if not unmet or not self._work.is_recorded:  # with no record, it could not let the next try through
            return ""
        for turn in self._work.under("turn", self._root).values():
            self._look_at_files(turn)
        text = self._said(self._ledger.before_command(unmet, time.time_ns()))
        return text and _HELD + text

    def _look_at_files(self, turn: dict[str, Any]) -> Touched:
        if not self._project or not self._has_requirements or not turn["start"]:
            return Touched({}, [], [])
        touched = _touched_in_turn(self._project, TurnStart(*turn["start"]).moves, turn["since"])
        self._ledger.note_changes(touched.times)
        return touched

    def _said(self, reminder: Reminder) -> str:
        self._keep_ledger()
        count_overridden(reminder.overridden)
        if not reminder.violations:
            return ""
        count_refused(self._rules, [violation.id for violation in reminder.violations])
        runs_something = any(" run " in violation.due for violation in reminder.violations)
        return _STEPS.format(listing(reminder.violations), _UNPIPED if runs_something else "")

    def close(self, may_speak: bool) -> Iterator[str]:
        """What the agent must put right before it stops."""
        turn = self._work.get("turn", self._root, self._reader)
        self._note_turn(None)
        if not turn or not self._project:
            return
        if may_speak and turn["start"] and self._for_lines:
            found = _violations_of_turn(self._project, self._for_lines, TurnStart(*turn["start"]))
            count_refused(self._rules, [violation.id for violation in found])
            yield _LINES.format(listing(found)) if found else ""
        touched = self._look_at_files(turn)
        now = time.time_ns()
        self._ledger.settled |= {f"{name} ": now for name in waived_by_trailers(touched.messages)}
        text = self._said(self._ledger.at_turn_end(turn["since"], now, may_speak, touched.uncommitted))
        if text:  # the turn goes on, and its next end shows whether the step was taken
            self._note_turn({"since": turn["since"], "start": None})
            yield _OWED + text


class Turn:
    """One agent's turn, in each checkout that it works in."""

    def __init__(self, session: Session, work: Work, reader: str) -> None:
        self._session = session
        self._work = work
        self._reader = reader
        self._checkouts: dict[Path, Checkout] = {}

    def _checkout(self, root: Path) -> Checkout:
        if root not in self._checkouts:
            session = self._session
            if root != session.root:
                session = open_session(root, session.explicit_profile)
            self._checkouts[root] = Checkout(session, self._work, self._reader)
        return self._checkouts[root]

    def note_prompt(self) -> None:
        self._work.put(("prompt", self._reader), [str(self._session.root), time.time_ns()])

    def note_tool(self, places: Sequence[str]) -> None:
        """`places` are the folders and files that a command or an edit works on."""
        begun_in, since = self._work.get("prompt", self._reader) or ("", time.time_ns())
        roots = {work_tree_around(Path(place)) for place in (begun_in, *places) if place}
        for root in filter(None, roots | {self._session.root}):
            noted = self._work.get("turn", str(root), self._reader)
            if not noted or not noted["start"]:
                self._checkout(root).open(since, noted["since"] if noted else since)

    def _by_checkout(self, line: str, folder: str) -> Iterator[tuple[Checkout, IsHere]]:
        """A command outside any work tree is taken to be about the chat's own."""
        folders = [place for _, place in in_folders(simple_commands(line), folder)]
        tops = {place: work_tree_around(Path(place)) or self._session.root for place in set(folders)}
        for root in set(tops.values()):
            positions = {position for position, place in enumerate(folders) if tops[place] == root}
            yield self._checkout(root), positions.__contains__

    def before_command(self, line: str, folder: str) -> str:
        reasons = [checkout.before_command(line, is_here) for checkout, is_here in self._by_checkout(line, folder)]
        return "\n\n".join(filter(None, reasons))

    def after_success(self, line: str, folder: str) -> None:
        for checkout, is_here in self._by_checkout(line, folder):
            checkout.after_success(line, is_here)

    def after_edits(self, edits: Sequence[Edit]) -> None:
        for root in {work_tree_around(Path(edit.path)) for edit in edits}:
            if root:
                self._checkout(root).after_edit(edits)

    def end(self, may_speak: bool) -> str:
        """What the agent must put right before it stops; empty for nothing."""
        complaints = []
        for root in map(Path, self._work.under("checkout", self._reader)):
            said = list(filter(None, self._checkout(root).close(may_speak))) if root.is_dir() else []
            if said and root != self._session.root:
                said.insert(0, f"In {root}:")
            complaints += said
        self._work.put(("prompt", self._reader), None)
        return "\n\n".join(complaints)


def _checksum(value: object) -> int:
    return zlib.crc32(json.dumps(value).encode())


def _rule_mark(rule: Rule) -> int:
    return _checksum([rule.memory.id, rule.memory.items("forbid"), rule.globs])


def _place(violation: Violation) -> tuple[str, int]:
    """Its file, and a checksum that is the same wherever the line moves."""
    return violation.path, _checksum([violation.id, violation.text])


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


def _found_since(repo: Repo, rules: Sequence[Rule], commit: str, new_files: list[FileChange]) -> list[Violation]:
    changes = work_tree_changes(repo, commit, partial(is_same_scope, rules), _folders_of(rules))
    return violations(rules, changes + new_files)


def _head_and_stash(repo: Repo) -> list[str | None]:
    """This runs in every turn. `discover` asks for both at once, and in a warm server starts no process."""
    found = discover(repo.work_tree, "HEAD", "refs/stash", is_project=repo.is_project)
    ids = found.ids if found else []
    return [*ids, None, None][:2]


def _start_of_turn(repo: Repo, rules: Sequence[Rule], since: int) -> TurnStart:
    """`rules` are those for lines. It is noted at the turn's first tool, so what changed `since` is the turn's."""
    head, stash = _head_and_stash(repo)
    moves = count_moves(repo) if head else 0
    head = head or empty_tree(repo)
    if not rules:
        return TurnStart(head, moves, stash, [], [], [])
    untracked = _untracked_under(repo, rules)
    read = _worth_reading(repo, untracked)
    found = _found_since(repo, rules, head, as_new_files(repo, read))
    offences = [_place(one) for one in found if _time_of_change(repo, one.path) <= since]
    unread = sorted(set(untracked).difference(read))
    return TurnStart(head, moves, stash, list(map(_rule_mark, rules)), offences, unread)


def _time_of_change(repo: Repo, path: str) -> int:
    """In nanoseconds. For a file that is gone, that of the nearest folder which is left."""
    file = repo.work_tree / path
    for place in (file, *file.parents):
        with suppress(OSError):
            facts = place.lstat()
            return max(facts.st_mtime_ns, facts.st_ctime_ns)
    return 0


def _touched_in_turn(repo: Repo, moves: int, since: int) -> Touched:
    """The files that have changed since a moment, and are uncommitted or in a commit that was made here."""
    uncommitted = unfinished_paths(repo)
    paths = list(uncommitted)
    messages: list[str] = []
    commits = commits_made(repo, moves) if repo.resolve("HEAD") else []
    for span in commits[:_MOST_COMMITS]:
        if len(span.parents) == 1:
            paths += [file.path for file in changed_files(repo, span, span.parents[0])]
            messages.append(repo.run("log", *PLAIN_LOG, "-1", "--format=%B", span.end or "", "--"))
    times = {path: _time_of_change(repo, path) for path in paths}
    return Touched({path: when for path, when in times.items() if when > since}, uncommitted, messages)


def _violations_of_turn(repo: Repo, rules: Sequence[Rule], start: TurnStart) -> list[Violation]:
    """Those that are still in the work tree. A rule that came or changed during the turn holds from the next one."""
    rules = [rule for rule in rules if _rule_mark(rule) in start.rules]
    unread = set(start.unread)
    untracked = [path for path in _untracked_under(repo, rules) if path not in unread]
    new_files = as_new_files(repo, _worth_reading(repo, untracked))
    found = [one for one in _found_since(repo, rules, start.head, new_files) if one.path not in unread]
    found = _without_earlier(found, start)
    head = repo.resolve("HEAD")
    if not found or not head:
        return found
    # What is neither uncommitted nor in a commit that was made here came with a pull, a merge or a checkout.
    commits = commits_made(repo, start.moves)[:_MOST_COMMITS]
    written = set(map(_place, _found_since(repo, rules, head, new_files)))
    for span in commits:
        written.update(map(_place, violations_in(repo, span, rules)))
    found = [one for one in found if _place(one) in written]
    return _without_copied(repo, found, start, _other_work(repo, head, commits, start))


def _without_earlier(found: list[Violation], start: TurnStart) -> list[Violation]:
    """One earlier line answers for one line: in its own file if it is still there, and else wherever it went."""
    in_place = Counter((path, mark) for path, mark in start.offences)
    elsewhere = [one for one in found if not take(in_place, _place(one))]
    moved = Counter(mark for _, mark in in_place.elements())
    return [one for one in elsewhere if not take(moved, _place(one)[1])]


def _other_work(repo: Repo, head: str, commits: list[Span], start: TurnStart) -> list[str]:
    """Where a squash, an unfinished merge, `checkout -- file` or `stash pop` may have taken lines from."""
    revisions = [*staged_span(repo, head).parents[1:], *unmerged_tips(repo, [span.end or head for span in commits])]
    if start.stash:
        revisions += [start.stash, f"{start.stash}^3"]  # the third parent holds a stash's untracked files
    return revisions


def _without_copied(repo: Repo, found: list[Violation], start: TurnStart, revisions: list[str]) -> list[Violation]:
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
