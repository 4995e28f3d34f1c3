"""From past chats to lessons.

Each chat is read into a digest: its failures with what the agent did next, and what the person asked for. All text in
a digest is masked and short, and holds no home path. Junk costs more than a miss, so a lesson needs two chats to agree.
"""

import re
import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from engram.approval.requests import Candidate
from engram.hosts.past import Referee
from engram.hosts.transcripts import Said, ToolCall, Transcript
from engram.index.terms import terms_of
from engram.memory.model import Fields
from engram.rules.commands import hits_in
from engram.rules.enforced import Rule, Violation
from engram.rules.shell_syntax import simple_commands
from engram.secrets.masking import masked_line
from engram.secrets.values import MASK
from engram.sources.prompts import PASTED_PLAN, correction_in, may_be_standing, remembered
from engram.text import counted, cut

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

_ROUND_A_SAFEGUARD = (
    r"(?i)(?:^|\s)(?:sudo|doas|su|rm|chmod|chown|p?kill\w*|-[a-z]?[fnk][a-z]?|--no-(?:verify|check|gpg|hook|sandbox|strict)\S*"
    r"|\S*(?:force|skip|ignore|insecure|unsafe|allow|disable|bypass|break|danger|legacy|admin|hookspath)\S*"
    r"|\w+=(?:0|false|off)?)(?=\s|$)"
)
_SETS_UP_WITH_GIT = ("git submodule", "git lfs", "git fetch")
"""Any other git command acts on the work at hand."""
_PLAIN_WORD = r"[A-Za-z][\w:-]*"
_SHOWN_ERROR = 90
_SHORTEST_PATTERN = 30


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


def _working_commands(line: str) -> list[list[str]]:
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
    programs = [words[0] for words in _working_commands(call.command)] if trouble else []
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
        self.commands = _working_commands(call.command)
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
        self._requests: dict[str, None] = {}
        self.worked: list[str] = []

    def _shown(self, text: str, most: int = _LONGEST_TEXT) -> str:
        text = re.sub(r"\x1b\[[0-9;]*m", "", text)
        for root in self._roots:
            text = text.replace(f"{root}/", "").replace(root, ".")
        text = re.sub(r"(?:/home|/Users|[A-Z]:\\Users)[/\\][^/\\\s]+", "~", text.replace(f"{Path.home()}/", "~/"))
        return masked_line(text, most)

    def hear(self, prompt: str) -> None:
        self._prompts += 1
        if remembered(prompt) or may_be_standing(prompt):
            self._instructions.append(self._shown(prompt))
        elif self._last_step and correction_in(prompt) == "plain":
            self._corrections.append((self._shown(prompt), self._shown(self._last_step, _LONGEST_COMMAND)))
        is_typed = len(prompt) <= _LONGEST_TYPED and not prompt.startswith(("/", PASTED_PLAN))
        if not is_typed or len(self._requests) >= _MOST_KEPT:
            return
        for clause in re.split(r"[.,;!\n]\s|\band\b|\bthen\b", f"{prompt.casefold()} "):
            if len(clause) < _LONGEST_REQUEST and len(terms_of(clause)) > 1 and "?" not in clause:
                self._requests[self._shown(clause).strip(" .")] = None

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
        commands = _working_commands(call.command) if self._open else []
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
        requests = list(self._requests)[:_MOST_KEPT]
        breaches = [(one.id, self._shown(one.subject)) for one in broken[:_MOST_KEPT]]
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


class Lesson(NamedTuple):
    key: str
    """The same whichever chats it is drawn from."""
    candidate: Candidate
    met: list[Failure]
    """The failures that it would spare."""
    fix: str
    """The command that worked."""


HasWorked = Callable[[str, int], bool]
"""Whether commands that match a pattern have succeeded at least so many times, in any chat."""


def chat_count(met: Sequence[Failure]) -> int:
    return len({one.chat for one in met})


def how_often(met: Sequence[Failure]) -> str:
    last = time.strftime("%Y-%m-%d", time.localtime(max(one.time for one in met)))
    return f"{counted(len(met), 'time')} in {counted(chat_count(met), 'chat')}, last on {last}"


@lru_cache(maxsize=10_000)
def _words(command: str) -> list[str]:
    found = _working_commands(command)
    return found[0] if found else [""]


def _head(command: str) -> str:
    """Its program and sub-commands."""
    program, *arguments = _words(command)
    return " ".join([program, *(word for word in arguments if re.fullmatch(_PLAIN_WORD, word))][:3])


def _error_key(failure: Failure) -> tuple[str, str]:
    """Its program, and its error without the numbers and paths that differ from one time to the next."""
    words = ["_" if re.search(r"[/\\\d]", word) else word for word in failure.error.lower().split()]
    return _words(failure.command)[0], " ".join(words)


def by_error(met: Sequence[Failure]) -> list[list[Failure]]:
    """The failures of one program with one error, where several chats have met them. The commonest come first."""
    groups = defaultdict(list)
    for one in met:
        groups[_error_key(one)].append(one)
    return sorted((group for group in groups.values() if chat_count(group) > 1), key=chat_count, reverse=True)


def is_way_round(failure: Failure) -> bool:
    """Whether what worked may have switched a safeguard off."""
    added = [word for word in failure.retry.split() if word not in failure.command.split()]
    return bool(re.search(_ROUND_A_SAFEGUARD, " ".join([*added, failure.step])))


def lessons_from(met: Sequence[Failure], has_worked: HasWorked) -> list[Lesson]:
    """Each failure goes into one lesson at most."""
    usable = list(map(_without_a_bad_fix, met))
    lessons: list[Lesson] = []
    for find in (_set_up_steps, _wrong_words, _better_forms):
        taught = {one for lesson in lessons for one in lesson.met}
        lessons += find([one for one in usable if one not in taught], has_worked)
    return lessons


def _without_a_bad_fix(failure: Failure) -> Failure:
    """A fix counts if the error was about the call, and if it is whole and goes round no safeguard."""
    is_whole = not re.search(rf"…|{re.escape(MASK)}", failure.command + failure.retry + failure.step)
    if is_whole and is_about_the_call(failure.error) and not is_way_round(failure):
        return failure
    return failure._replace(retry="", step="")


def _commonest(texts: Iterator[str]) -> str:
    """Of those that are as common, the shortest."""
    counts = Counter(texts)
    return min(counts, key=lambda text: (-counts[text], len(text), text))


def _lesson(key: str, text: str, met: list[Failure], fix: str, fields: Fields) -> Lesson:
    name = "-".join(re.findall(r"[a-z0-9]+", key.lower()))[:50]
    candidate = Candidate("rule", text, id=name, context=f"Met {how_often(met)}.")
    return Lesson(key, candidate.with_values(fields | {"source": "learn"}), met, fix)


def _gist(error: str) -> str:
    """Without the file and line that it opens with."""
    return cut(re.sub(r"^\S*/\S*: ", "", error).replace("`", "'"), _SHOWN_ERROR)


def _patterns_for(error: str) -> list[str]:
    """The longest stretch of an error that holds no number or path, if it is long enough to tell this error."""
    stretch = max(re.split(r"\S*[/\\\d…]\S*", error), key=len).strip()[:_SHOWN_ERROR]
    return [_escaped(stretch)] if len(stretch) > _SHORTEST_PATTERN or stretch == error else []


def _set_up_steps(met: Sequence[Failure], has_worked: HasWorked) -> Iterator[Lesson]:
    """A command failed, and worked as it was once another had run."""
    by_step = defaultdict(list)
    for one in met:
        head = _head(one.step)
        if one.step and (not head.startswith("git") or head.startswith(_SETS_UP_WITH_GIT)):
            by_step[head].append(one)
    for head, mended in by_step.items():
        errors = {_error_key(one) for one in mended}
        alike = [one for one in met if _error_key(one) in errors]
        # Seen once, it counts only where nothing else was run and the failure is common.
        is_plain = any(one.is_only_step for one in mended) and chat_count(alike) > 2
        if chat_count(mended) < 2 and not is_plain:
            continue
        step = _commonest(one.step for one in mended)
        commonest = Counter(_error_key(one) for one in alike).most_common(1)[0][0]
        example = min((one for one in mended if _error_key(one) == commonest), key=_length)
        otherwise = f'`{example.command}` fails with "{_gist(example.error)}"'
        text = f"Run `{step}` first, where that has not been done, or {otherwise}."
        yield _lesson(f"first {head}", text, alike, step, {"always": "true", "on_error": _patterns_for(example.error)})


def _length(failure: Failure) -> int:
    return len(failure.command + failure.retry)


def _blamed_word(failure: Failure) -> str:
    """The word of the command that its error names, and that the retry did without."""
    named = set(re.findall(r"[\w:=-]*\w", failure.error))
    for argument in _words(failure.command)[:0:-1]:
        word = argument.partition("=")[0]
        is_dropped = failure.retry and word not in re.split(r"[ =]", failure.retry)
        if is_dropped and re.fullmatch(rf"-{{0,2}}{_PLAIN_WORD}", word) and named & {word, word.lstrip("-")}:
            return word
    return ""


def _wrong_words(met: Sequence[Failure], has_worked: HasWorked) -> Iterator[Lesson]:
    """The error names an option or a sub-command that the program does not have."""
    blamed = defaultdict(list)
    for one in met:
        if word := _blamed_word(one):
            blamed[_words(one.command)[0], word].append(one)
    for (program, word), named in blamed.items():
        failing = [one for one in met if _words(one.command)[0] == program]
        failing = [one for one in failing if word in re.split(r"[ =]", one.command)]
        if chat_count(failing) < 2:
            continue
        example = min(named, key=_length)
        commands = [_words(one.command) for one in failing]
        wide = _shape(commands, word, 1)
        # A second word that differs from one time to the next is an operand, and no sub-command.
        pattern = _shape(commands, word, 2) if len({tuple(words[1:3]) for words in commands}) == 1 else wide
        text = f"Leave out `{word}`, which fails here: run `{example.retry}`, not `{example.command}`."
        fields: Fields = {"forbid_command": [pattern], "refuses": [example.command], "allows": [example.retry]}
        if not hits_in([pattern], example.command) or hits_in([pattern], example.retry) or has_worked(wide, 1):
            continue
        yield _lesson(f"{program} without {word}", text, failing, example.retry, fields)


def _shape(commands: list[list[str]], word: str, most: int) -> str:
    """A pattern for the word after the sub-commands that it failed with, `most` at most. Others may well have it."""
    starts = set()
    for words in commands:
        before = list(takewhile(lambda one: one.partition("=")[0] != word, words[1:]))
        if word.startswith("-"):
            before = list(takewhile(partial(re.fullmatch, _PLAIN_WORD), before))[:most]
        starts.add("".join(f" {_escaped(one)}" for one in before))
    start = min(starts) if len(starts) == 1 else f"({'|'.join(sorted(starts))})"
    gap = "( .*)?" if word.startswith("-") else ""
    return f"^{_escaped(commands[0][0])}{start}{gap} {word}( |=|$)"


def _escaped(text: str) -> str:
    return re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", text)


def _parts(command: str) -> set[str]:
    return {part for word in _words(command) for part in word.split("=") if not re.search(r"[/.\s]", part)}


def _has_the_same_aim(failure: Failure) -> bool:
    """Whether the retry works on the same paths or, with none, has the same sub-commands. Else it is another job."""
    words = _words(failure.command)
    paths = [word for word in words[1:] if re.search(r"[/.]", word)]
    return set(paths or [word for word in words if not word.startswith("-")]) <= set(_words(failure.retry))


def _better_forms(met: Sequence[Failure], has_worked: HasWorked) -> Iterator[Lesson]:
    """A way of calling a program that keeps failing with one error, where several chats mended it in the same way."""
    for group in by_error(met):
        by_change = defaultdict(list)
        for one in group:
            if one.retry and not one.step and _has_the_same_aim(one):
                for word in _parts(one.command) ^ _parts(one.retry):
                    by_change[word, word in _parts(one.retry)].append(one)
        mended = max(by_change.values(), key=chat_count, default=[])
        if chat_count(mended) < 2:
            continue
        example = min(mended, key=_length)
        shared = set.intersection(*(_parts(one.command) for one in mended))
        words = [part for word in _words(example.command) for part in word.split("=") if part in shared]
        added = _parts(example.retry) - _parts(example.command)
        has_only_added = added and shared <= _parts(example.retry)
        ending = "$" if has_only_added else r"\b"
        shape = "^" + r"\b.*".join(map(_escaped, words)) + ending
        if not words or has_worked(shape, len(group)):  # then it fails because of the work at hand
            continue
        text = f'Run `{example.retry}`, not `{example.command}`, which fails here with "{_gist(example.error)}".'
        yield _lesson(f"{' '.join(words[:4])} fails", text, group, example.retry, {})
