"""What is worth keeping of one past chat: its failures with what the agent did next, and what the person asked for.

All text in a digest is masked and short, and holds no home path.
"""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from engram.hosts.past import Referee
from engram.hosts.transcripts import Said, ToolCall, Transcript
from engram.index.terms import terms_of
from engram.rules.enforced import Rule, Violation
from engram.rules.shell_syntax import simple_commands
from engram.secrets.masking import mask
from engram.sources.prompts import PASTED_PLAN, correction_in, may_be_standing, remembered
from engram.text import cut

_LOOKS_ONLY = {
    *("awk", "cat", "cd", "diff", "echo", "file", "find", "grep", "head", "jq", "ls", "printf", "pwd", "rg", "sed"),
    *("sleep", "sort", "stat", "tail", "test", "tree", "true", "type", "wc", "which"),
}
"""The shell's own means of looking around. They are no step of a project's, and their output is not about them."""
_NOT_THERE = (
    *("not found", "no such", "cannot find", "could not", "unable to", "missing", "unknown", "unrecognized", "invalid"),
    *("unexpected", "denied", "refused", "undefined", "no match", "no module", "not a ", "none of", "not exist"),
)
"""How programs say that what was asked for is not there or not understood, and not that the work has a fault."""
_TROUBLE = (*_NOT_THERE, "error", "fatal")
_LONGEST_ERROR = 400
_NO_TROUBLE = r"(?i)\b(?:0|no|without) (?:errors?|missing)|^\s*(?:[-+✓✔]|\d+ ?[|:]|at |ok\b|pass)"
_STEPS_FOLLOWED = 6
_MOST_OPEN = 10
_MOST_KEPT = 100
_LONGEST_COMMAND = 160
_LONGEST_LINE = 1000
_LONGEST_TEXT = 240
_LONGEST_TYPED = 300
_LONGEST_REQUEST = 80
_ENDS_OF_AN_OUTPUT = 500
_MASKING_MARGIN = 2000


class Failure(NamedTuple):
    command: str
    error: str
    """The line of its output that names the trouble."""
    time: float
    retry: str = ""
    """The same command or a like one, which then worked with no edit in between."""
    step: str = ""
    """What else was run just before the same command worked."""
    is_only_step: bool = False
    was_edited_away: bool = False
    """Whether the agent went on to edit a file, as it does when a test fails on unfinished work."""
    chat: str = ""


class Digest(NamedTuple):
    steps: int
    prompts: int
    failures: list[Failure]
    corrections: list[tuple[str, str]]
    """What the person said, and the step that drew it."""
    instructions: list[str]
    requests: list[str]
    """The short clauses of prompts, in small letters."""
    breaches: list[tuple[str, str]]
    """The id of each rule that was broken, and how."""

    @classmethod
    def from_json(cls, data: list[Any]) -> "Digest":
        return cls(*data)._replace(failures=[Failure(*one) for one in data[2]])


def working_commands(line: str) -> list[list[str]]:
    """The words of each command of a line that does something, and does not only filter the output of another."""
    commands = [one for one in simple_commands(line[:_LONGEST_LINE]) if not one.piped_from]
    return [one.words for one in commands if one.words[0] not in _LOOKS_ONLY] or [one.words for one in commands[:1]]


def is_about_the_call(error: str) -> bool:
    return any(word in error.lower() for word in _NOT_THERE)


def _trouble_in(text: str) -> str:
    """The first line that says what is not there, or else the first that speaks of an error."""
    lowered = text.lower()
    if not any(word in lowered for word in _TROUBLE):
        return ""
    lines = [line.strip() for line in text.split("\n") if any(word in line.lower() for word in _TROUBLE)]
    lines = [line for line in lines if " " in line and len(line) < _LONGEST_ERROR and not re.search(_NO_TROUBLE, line)]
    return next(filter(is_about_the_call, lines), "".join(lines[:1]))


def _error_of(call: ToolCall) -> str:
    """The line that names a command's trouble; empty when it worked. A pipe may have hidden its exit code."""
    output = call.result.output
    if call.result.failed:
        lines = [line.strip() for line in output.split("\n") if line.strip() and not line.startswith("Exit code")]
        return _trouble_in("\n".join(lines)) or "".join(lines[:1]) or "no output"
    if "|" not in call.command and ";" not in call.command:
        return ""
    is_long = len(output) > 2 * _ENDS_OF_AN_OUTPUT
    trouble = _trouble_in(output[-_ENDS_OF_AN_OUTPUT:].partition("\n")[2] if is_long else output)
    programs = [words[0] for words in working_commands(call.command)] if trouble else []
    return "" if _LOOKS_ONLY.issuperset(programs) else trouble


def _likeness(failed: list[str], later: list[str]) -> float:
    """The share of words that two commands have in common, if one's program is in the other."""
    if failed[0] not in later:
        return 0
    ours, theirs = ({part for word in words for part in word.split("=")} for words in (failed, later))
    return len(ours & theirs) / max(len(ours), len(theirs))


class _Open:
    """A failure whose outcome is not known yet."""

    def __init__(self, call: ToolCall, error: str) -> None:
        self.commands = working_commands(call.command)
        self.failure = Failure(call.command, error, call.time)
        self.steps_left = _STEPS_FOLLOWED
        self._between: list[list[str]] = []

    def follow(self, commands: list[list[str]], has_worked: bool) -> None:
        self.steps_left -= any(words[0] not in _LOOKS_ONLY for words in commands)
        if not has_worked or not self.commands:
            return
        for words in commands:
            failed = max(self.commands, key=lambda own: _likeness(own, words))
            if failed == words and all(own in commands for own in self.commands):
                self._settle(failed)
                return
            # The fix must differ in how it is called. A run on other files says nothing about the first.
            is_called_otherwise = [one for one in set(failed) ^ set(words) if not re.search(r"[/.]", one)]
            if _likeness(failed, words) >= 0.5 and is_called_otherwise and not self.failure.retry:
                self.failure = self.failure._replace(command=shlex.join(failed), retry=shlex.join(words))
            if words[0] not in _LOOKS_ONLY and words not in self.commands:
                self._between.append(words)

    def _settle(self, command: list[str]) -> None:
        step = shlex.join(self._between[-1]) if self._between else ""
        line = shlex.join(command)
        self.failure = self.failure._replace(command=line, retry=line, step=step, is_only_step=len(self._between) == 1)
        self.steps_left = 0


class _ChatReader:
    def __init__(self, transcript: Transcript) -> None:
        self._roots = sorted(map(str, transcript.workspace.roots), key=len, reverse=True)
        self._prompts = 0
        self._last_step = ""
        self._failed: list[_Open] = []
        self._open: list[_Open] = []
        self._corrections: list[tuple[str, str]] = []
        self._instructions: list[str] = []
        self._requests: list[str] = []
        self.worked: list[str] = []

    def _shown(self, text: str, most: int = _LONGEST_TEXT) -> str:
        text = mask(text[: most + _MASKING_MARGIN].encode("utf-8", "replace").decode())
        for root in self._roots:
            text = text.replace(f"{root}/", "").replace(root, ".")
        text = re.sub(r"(?:/home|/Users|[A-Z]:\\Users)[/\\][^/\\\s]+", "~", text.replace(f"{Path.home()}/", "~/"))
        return "".join(filter(str.isprintable, cut(re.sub(r"\x1b\[[0-9;]*m", "", text), most)))

    def hear(self, prompt: str) -> None:
        self._prompts += 1
        if remembered(prompt) or may_be_standing(prompt):
            self._instructions.append(self._shown(prompt))
        elif self._last_step and correction_in(prompt) == "plain":
            self._corrections.append((self._shown(prompt), self._shown(self._last_step, _LONGEST_COMMAND)))
        if len(prompt) > _LONGEST_TYPED or prompt.startswith(("/", PASTED_PLAN)):
            return
        for clause in re.split(r"[.,;!\n]\s|\band\b|\bthen\b", f"{prompt.casefold()} "):
            if len(clause) < _LONGEST_REQUEST and len(terms_of(clause)) > 1 and "?" not in clause:
                self._requests.append(self._shown(clause).strip(" ."))

    def watch(self, call: ToolCall) -> None:
        if call.command:
            self._last_step = call.command
            self._after_command(call)
        elif call.edits:
            self._last_step = f"edited {call.edits[0].path}"
            for one in self._open:
                one.failure = one.failure._replace(was_edited_away=not one.failure.retry)
            self._open = []

    def _after_command(self, call: ToolCall) -> None:
        error = _error_of(call)
        has_worked = not error and not call.result.is_unfinished
        if has_worked:
            self.worked.append(call.command[:_LONGEST_LINE])
        commands = working_commands(call.command) if self._open else []
        for one in self._open:
            one.follow(commands, has_worked)
        self._open = [one for one in self._open[-_MOST_OPEN:] if one.steps_left]
        was_run = call.result.exit_code is not None or not call.result.is_error  # or a person or a hook refused it
        if error and was_run and len(self._failed) < _MOST_KEPT:
            self._failed.append(_Open(call, error))
            self._open.append(self._failed[-1])

    def _masked(self, failure: Failure) -> Failure:
        return failure._replace(
            command=self._shown(failure.command, _LONGEST_COMMAND),
            error=self._shown(failure.error),
            retry=self._shown(failure.retry, _LONGEST_COMMAND),
            step=self._shown(failure.step, _LONGEST_COMMAND),
        )

    def digest(self, steps: int, broken: list[Violation]) -> Digest:
        failures = [self._masked(one.failure) for one in self._failed]
        requests = list(dict.fromkeys(self._requests))[:_MOST_KEPT]
        breaches = [(one.id, self._shown(one.due or one.command or one.path)) for one in broken[:_MOST_KEPT]]
        return Digest(steps, self._prompts, failures, self._corrections, self._instructions, requests, breaches)


def read_chat(transcript: Transcript, rules: Sequence[Rule]) -> tuple[Digest, list[str]]:
    """Its digest, and the commands that worked in it. Those are not masked, and must not be kept."""
    reader = _ChatReader(transcript)
    referee = Referee(rules, transcript.workspace)
    steps = 0
    for step in transcript.steps():
        steps += 1
        if rules:
            referee.play(step)
        if isinstance(step, ToolCall):
            reader.watch(step)
        elif isinstance(step, Said) and step.role == "user" and step.text:
            reader.hear(step.text)
    referee.end_turn()
    return reader.digest(steps, [violation for _, violation in referee.objections]), reader.worked
