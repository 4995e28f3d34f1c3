"""Steps that a change calls for: `require_command` and `require_change`.

A requirement speaks once and never traps: the same step, tried again with nothing changed, goes through.
"""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from engram.index.globs import matches
from engram.rules.commands import hits_in, runs_only_after
from engram.rules.enforced import Rule, Violation
from engram.rules.shell_syntax import simple_commands
from engram.text import first_few

_MOST_NAMED = 3


class Requirement(NamedTuple):
    rule: Rule
    pattern: str
    """Of the command that must succeed. Empty when it is a change that is required."""

    @property
    def key(self) -> str:
        return f"{self.rule.memory.key} {self.pattern}"

    @property
    def before(self) -> list[str]:
        """With none, it is due at the end of the turn."""
        return self.rule.memory.items("before") if self.pattern else []

    def violation(self, paths: list[str]) -> Violation:
        memory = self.rule.memory
        step = f"change {' or '.join(memory.items('require_change'))} too"
        if self.pattern:
            step = f"run {self._what_to_run()}, and see it succeed"
        due = f"{first_few(paths, _MOST_NAMED)} changed, so {step}."
        return Violation(memory.id, self.rule.quotation, paths[0], due=due)

    def _what_to_run(self) -> str:
        for example in self.rule.memory.items("allows"):
            for hit in hits_in([self.pattern], example):
                return f"`{shlex.join(simple_commands(example)[hit.position].words)}`"
        plain = re.sub(r"^\^|\$$|\\b", "", self.pattern)
        if re.fullmatch(r"[\w :/=-]+", plain):
            return f"`{plain}`"
        return f"a command that matches `{self.pattern}`"


def requirements_of(rules: Sequence[Rule]) -> Iterator[Requirement]:
    for rule in rules:
        yield from (Requirement(rule, pattern) for pattern in rule.memory.items("require_command"))
        if "require_change" in rule.compiled:
            yield Requirement(rule, "")


def _lacking_a_companion(rule: Rule, changed: Collection[str], also: Collection[str] = ()) -> list[str]:
    """The covered files among those that changed, unless one that the rule requires is among them or in `also`."""
    if any(matches(rule.compiled["require_change"], path) for path in (*changed, *also)):
        return []
    return sorted(filter(rule.covers, changed))


def unaccompanied(rules: Sequence[Rule], changed: Collection[str]) -> list[Violation]:
    found = [(rule, _lacking_a_companion(rule, changed)) for rule in rules if "require_change" in rule.compiled]
    return [Requirement(rule, "").violation(paths) for rule, paths in found if paths]


class Reminder(NamedTuple):
    violations: list[Violation]
    overridden: list[Rule]
    """Those that have spoken, and that the agent goes on without."""


IsHere = Callable[[int], bool]
"""Whether the simple command at a position of the line works in this checkout."""


def _everywhere(position: int) -> bool:
    return True


class Ledger:
    """What one chat has changed in one checkout, and when each requirement was last met or spoke. Times only order."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._requirements = list(requirements_of(rules))
        self.changed: dict[str, int] = {}
        self.settled: dict[str, int] = {}
        self.spoken: dict[str, int] = {}

    def note_changes(self, times: dict[str, int]) -> None:
        for path, when in times.items():
            self.changed[path] = max(when, self.changed.get(path, 0))

    def note_success(self, line: str, now: int, is_here: IsHere = _everywhere) -> None:
        """A command counts only if the line's success shows its own, as it does not before a pipe or `|| true`."""
        for hit in hits_in([one.pattern for one in self._requirements if one.pattern], line):
            commands = simple_commands(line)
            if is_here(hit.position) and runs_only_after(commands, hit.position, len(commands)):
                self.settled |= {one.key: now for one in self._requirements if one.pattern == hit.pattern}

    def unmet_in(self, line: str, is_here: IsHere = _everywhere) -> list[Requirement]:
        """Those that are due before a command of the line, if anything has changed, and that it does not meet first."""
        unmet = []
        hits = hits_in([pattern for one in self._requirements for pattern in one.before], line)
        for one in self._requirements:
            moments = [hit.position for hit in hits if hit.pattern in one.before and is_here(hit.position)]
            if not moments:
                continue
            commands = simple_commands(line)
            runs = [hit.position for hit in hits_in([one.pattern], line) if hit.position <= moments[0]]
            if not any(at == moments[0] or runs_only_after(commands, at, moments[0]) for at in runs):
                unmet.append(one)
        return unmet

    def before_command(self, unmet: list[Requirement], now: int) -> Reminder:
        due = {one.key: (one, self._changes_for(one, 0)) for one in unmet}
        return self._speak([(one, paths) for one, paths in due.values() if paths], now, may_speak=True)

    def at_turn_end(self, since: int, now: int, may_speak: bool, uncommitted: Collection[str] = ()) -> Reminder:
        """A required change may have been made before the turn, as long as it is `uncommitted`."""
        due = []
        for one in self._requirements:
            paths = [] if one.before else self._changes_for(one, since)
            if paths and not one.pattern:
                in_turn = [path for path, when in self.changed.items() if when >= since]
                paths = _lacking_a_companion(one.rule, paths, [*in_turn, *uncommitted])
            if paths:
                due.append((one, paths))
        return self._speak(due, now, may_speak)

    def _changes_for(self, one: Requirement, since: int) -> list[str]:
        after = max(since - 1, self.settled.get(one.key, 0))
        return sorted(path for path, when in self.changed.items() if when > after and one.rule.covers(path))

    def _speak(self, due: list[tuple[Requirement, list[str]]], now: int, may_speak: bool) -> Reminder:
        unheard = []
        for one, paths in due:
            if self.spoken.get(one.key, 0) < max(map(self.changed.__getitem__, paths)):
                unheard.append((one, paths))
        if unheard and may_speak:
            self.spoken |= {one.key: now for one, _ in due}
            return Reminder([one.violation(paths) for one, paths in due], [])
        ignored = [one for one, _ in due if self.spoken.get(one.key, 0) > self.settled.get(one.key, 0)]
        self.settled |= {one.key: now for one in ignored}
        return Reminder([], [one.rule for one in ignored])
