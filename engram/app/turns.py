"""Following an agent's work: what it owes before a command, and what it must put right before its turn ends.

A prompt only notes the time. The state of a checkout is noted when a tool first works there, and kept until the end of
a turn has judged it.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from engram.app.stats import count_overridden, count_refused
from engram.git.discovery import work_tree_around
from engram.git.repo import GitError
from engram.hosts.edits import Edit, edited_paths
from engram.rules.checks import fields_reading, listing
from engram.rules.enforced import enforced_rules, rule_library
from engram.rules.lines import waived_by_trailers
from engram.rules.requirements import IsHere, Ledger, Reminder, requirements_of
from engram.rules.shell_syntax import in_folders, simple_commands
from engram.rules.turn import Touched, TurnStart, start_of_turn, touched_in_turn, violations_of_turn
from engram.stores.records import Work
from engram.stores.session import Session, open_session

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
                self._note_turn({"since": began, "start": start_of_turn(self._project, self._for_lines, since)})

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
        touched = touched_in_turn(self._project, TurnStart(*turn["start"]).moves, turn["since"])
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
            found = violations_of_turn(self._project, self._for_lines, TurnStart(*turn["start"]))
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
