"""Matching patterns against a shell line. A pattern sees what is run, and not what is only mentioned.

It sees prose, a pipe or a redirect only if it spells the option or the sign.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from engram.index.patterns import line_matcher, possible_patterns
from engram.rules.shell import SEARCHERS, TAKE_CODE, CommandForm, forms_of
from engram.rules.shell_syntax import Command, simple_commands

_QUOTING = str.maketrans("", "", "\"'\\")


_HIDDEN = '"…"'


_COMMIT_MESSAGE = r"(?s)(-[a-z]*?m|--message=?)(.*)"


_PROSE_OPTION = r"-[a-z]*m|-[bt]|--(?:message|body|title|subject|description|notes|comment|grep)"


_SHORT_OPTIONS = {"message": "m", "title": "t", "body": "b"}
_FROM_INPUT = {"-F": "message", "--file": "message", "--body-file": "body"}
_SIGN = r"\\\||\[[^\]]*\||[<>;]|&&"
_MOST_JOINED = 20


class Hit(NamedTuple):
    """A pattern that one simple command of a line matches."""

    pattern: str
    text: str
    position: int
    """Among the line's simple commands."""


def hits_in(patterns: Sequence[str], line: str) -> list[Hit]:
    """In the order of the line."""
    possible = possible_patterns(patterns, f"{line} {line.translate(_QUOTING)} {_other_spellings(line)}")
    if not possible:
        return []
    hits: dict[tuple[str, int], Hit] = {}
    for position, command in enumerate(simple_commands(line)):
        forms = {(tuple(form.words), form.command): form for form in forms_of(command)}
        for form in forms.values():
            for pattern, text in _matches(possible, form):
                hits.setdefault((pattern, position), Hit(pattern, text, position))
    return list(hits.values())


def matching_commands(patterns: Sequence[str], line: str) -> dict[str, str]:
    """Each of the patterns that matches, with the first command that does."""
    return {hit.pattern: hit.text for hit in reversed(hits_in(patterns, line))}


def _other_spellings(line: str) -> str:
    """The words that a form of the line may have, though the line does not."""
    return " -m --message -t --title -b --body docker-compose" if " -" in line or "compose" in line else ""


def _matches(patterns: list[str], form: CommandForm) -> Iterator[tuple[str, str]]:
    matching = _matcher(tuple(patterns))
    plain = plain_text(form)
    found = [(pattern, plain) for pattern in matching(plain)]
    # A pattern sees into quoted arguments if it names the program. One that they match by themselves is a mention.
    arguments = open_arguments(form.words)
    opened = _hidden_if_several(form.words[0]) + arguments
    found += [(pattern, opened) for pattern in matching(opened) if pattern not in matching(arguments)]
    tries = [(pattern, _revealed(pattern, form, text)) for pattern, text in found]
    tries += [(pattern, text) for pattern in patterns for text in _spelt_out(pattern, form)]
    for pattern, text in tries:
        if _matcher((pattern,))(text):
            yield pattern, text


@lru_cache(maxsize=256)
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], list[str]]:
    return line_matcher(patterns)


def _spelt_out(pattern: str, form: CommandForm) -> Iterator[str]:
    """The further texts that this pattern is tried on."""
    if re.search(_SIGN, pattern):
        yield from _with_what_follows(form)
    for name, spelling in _options_spelt_by(pattern):
        text, values = _with_values(form, name, spelling)
        if values:
            yield text


def _options_spelt_by(pattern: str) -> Iterator[tuple[str, str]]:
    """Each option's name, and how the pattern spells it."""
    for name, letter in _SHORT_OPTIONS.items() if "-" in pattern else ():
        if re.search(rf"(?<![\w-])-(?:\S*[?*\])|(])?{letter}\b", pattern):
            yield name, f"-{letter}"
        if re.search(rf"--(?:\S*\W)?{name}\b", pattern):
            yield name, f"--{name}"


def _revealed(pattern: str, form: CommandForm, text: str) -> str:
    """A pattern about a message, such as one with no colon, must not judge the mark that stands in for it."""
    for name, spelling in _options_spelt_by(pattern):
        hidden = rf"(?: -[a-z]*{_SHORT_OPTIONS[name]}| --{name})[ =]?({_HIDDEN})"
        for value in _with_values(form, name, spelling)[1]:
            if mark := re.search(hidden, text):
                text = text[: mark.start(1)] + value + text[mark.end(1) :]
    return text


def _with_what_follows(form: CommandForm) -> set[str]:
    """With its redirects and the rest of its line: as that is written, and with only the real programs."""
    texts = set()
    for is_bare in (False, True):
        words = [plain_text(form)]
        command: Command | None = form.command
        while command and len(words) < 4 * _MOST_JOINED:
            words += [f"{sign}{'' if sign.endswith('&') else ' '}{target}" for sign, target in command.redirects]
            texts.add(" ".join(words))
            separator, command = command.separator.replace("\n", ";"), command.next
            if command:
                own = [one for one in forms_of(command) if one.command is command]
                words += [separator or ";", plain_text(own[-1 if is_bare else 0])]
    return texts


def _with_values(form: CommandForm, name: str, spelling: str) -> tuple[str, list[str]]:
    """The command with one option spelt as the pattern has it and its values shown, on one line; and those values."""
    option = rf"(?s)--{name}(?:=(?P<long>.*))?|(?P<group>-[a-z]*?){_SHORT_OPTIONS[name]}(?P<short>.*)"
    shown = []
    values = []
    words = iter(form.words)
    for word in words:
        found = re.fullmatch(option, word)
        if found:
            value = found["long"] or found["short"] or next(words, "")
            shown += [found["group"]] if found["group"] not in (None, "-") else []
        elif _FROM_INPUT.get(word) == name and form.command.input:
            value = form.command.input
            next(words, "")
        else:
            shown.append(_hidden_if_several(word))
            continue
        shown += [spelling, *value.split()]
        values.append(" ".join(value.split()))
    return " ".join(shown), values


def plain_text(form: CommandForm) -> str:
    """For any pattern. An argument of several words is prose or data, and so is a commit message or a search term."""
    words = form.words
    if words[0] in TAKE_CODE:
        return " ".join([words[0] + open_arguments(words), *form.command.input.split()])
    return " ".join(map(_hidden_if_several, _without_search_terms(_without_commit_message(words))))


def _without_search_terms(words: list[str]) -> list[str]:
    if "git" in words[:2] and "log" in words:
        hidden = [_HIDDEN if before in ("--grep", "-S", "-G") else word for before, word in pairwise(["", *words])]
        return [re.sub(r"(?s)^(--grep=|-[SG]).+", rf"\1{_HIDDEN}", word) for word in hidden]
    start = next((at + 1 for at, word in enumerate(words[:4]) if word.rpartition("/")[2] in SEARCHERS), 0)
    if not start:
        return words
    terms = [at for at in range(start, len(words)) if words[at - 1] in ("-e", "--regexp")]
    for at in range(start, len(words)) if not terms else ():
        if words[at - 1] == "--" or not (words[at].startswith("-") or words[at].isdigit()):
            terms = [at]
            break
    return [_HIDDEN if at in terms else word for at, word in enumerate(words)]


def open_arguments(words: list[str]) -> str:
    """All that follows the program, with a space before each word. Only messages are hidden."""
    words = _without_commit_message(words)
    shown = []
    for before, word in pairwise(words):
        if re.fullmatch(_PROSE_OPTION, before) or re.match(_PROSE_OPTION, word):
            shown.append(_hidden_if_several(word))
        else:
            shown += word.split()
    return "".join(f" {word}" for word in shown)


def _without_commit_message(words: list[str]) -> list[str]:
    if "git" not in words or "commit" not in words:
        return words
    shown = []
    is_message = False
    for word in words:
        option = re.fullmatch(_COMMIT_MESSAGE, word)
        if is_message:
            shown.append(_HIDDEN)
        elif option and option[2]:
            shown.append(option[1] + _HIDDEN)
        else:
            shown.append(word)
        is_message = bool(option and shown[-1] == word)
    return shown


def _hidden_if_several(word: str) -> str:
    """The name in `--body=two words` or `FLAGS=two words` stays."""
    if not re.search(r"\s", word):
        return word
    name = re.match(r"[\w-]+=", word)
    if name:
        return name[0] + _HIDDEN
    return _HIDDEN


def runs_only_after(commands: list[Command], earlier: int, later: int) -> bool:
    """Whether one command of a line runs only if another has succeeded. `later` may be the line's end."""
    has_pipefail = any(command.words[0] == "set" and "pipefail" in command.words for command in commands[:earlier])
    joins = {"&&", "|"} if has_pipefail else {"&&"}
    if earlier and commands[earlier - 1].separator == "||":
        return False
    separators = [command.separator for command in commands[earlier:later]]
    if later == len(commands) and separators[-1] in ("", ";", "\n"):
        separators.pop()
    # Once `&&` has passed it, a pipeline that follows is skipped whole. A substitution has no separator.
    return all(one in joins or ("&&" in separators[:at] and one in ("|", "")) for at, one in enumerate(separators))
