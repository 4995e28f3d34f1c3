"""From the failures of many chats to lessons. Junk costs more than a miss, so a lesson needs two chats to agree."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from engram.approval.requests import Candidate
from engram.memory.model import Fields
from engram.rules.commands import hits_in
from engram.secrets.values import MASK
from engram.sources.digest import Failure, is_about_the_call, working_commands
from engram.text import counted, cut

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
    found = working_commands(command)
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
