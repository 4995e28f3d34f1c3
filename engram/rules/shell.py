"""The simple commands that a shell line would run, each in every form that a pattern is tried on.

`cd api && X=1 sudo /usr/bin/npm "install"` holds two. The second has several forms, and the last is `npm install`.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from engram.index.patterns import first_matches, line_matcher, possible_patterns
from engram.rules.shell_syntax import Command, simple_commands

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_STANDARD_INPUT = "/dev/stdin"
_ASSIGNMENT = r"[A-Za-z_]\w*\+?="
_MOST_LAYERS = 8
_QUOTING = str.maketrans("", "", "\"'\\")

_HIDDEN = '"…"'
_COMMIT_MESSAGE = r"(?s)(-[a-z]*?m|--message=?)(.*)"
_PROSE_OPTION = r"-[a-z]*m|-[bt]|--(?:message|body|title|subject|description|notes|comment|grep)"
_TAKE_CODE = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongosh", "redis-cli", "ssh")
"""Programs that run their quoted argument."""


class _Wrapper(NamedTuple):
    """A program that runs the rest of its arguments."""

    valued: str = ""
    """Its options whose value is the next word."""
    operands: int = 0
    """How many words stand between its options and the command."""
    idle: str = ""
    """Its options with which nothing is run."""


_WRAPPERS = {
    "sudo": _Wrapper("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir", idle="-l --list -e"),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper("-u -C --unset --chdir"),
    "time": _Wrapper("-f -o --format --output"),
    "timeout": _Wrapper("-k -s --kill-after --signal", operands=1),
    "nice": _Wrapper("-n --adjustment"),
    "stdbuf": _Wrapper("-i -o -e"),
    "xargs": _Wrapper("-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars"),
    "command": _Wrapper(idle="-v -V"),
    "exec": _Wrapper("-a"),
    "builtin": _Wrapper(),
    "nohup": _Wrapper(),
    "setsid": _Wrapper(),
}
_SHELL = _Wrapper("-o -O --rcfile --init-file")
_GIT = _Wrapper("-C -c --git-dir --work-tree --namespace")


def command_forms(line: str, layers: int = _MOST_LAYERS) -> Iterator[list[str]]:
    """The words of each form. `layers` is how deep scripts and wrappers are followed."""
    for command in simple_commands(line):
        yield from _forms_of(command, command.words, layers)


def _forms_of(command: Command, words: list[str], layers: int) -> Iterator[list[str]]:
    """As it is written, and then without each thing that stands before the real program."""
    if not words or not layers:
        return
    yield words
    words = list(dropwhile(partial(re.match, _ASSIGNMENT), words))
    if not words:
        return
    yield words
    program = words[0].rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")
    arguments = words[1:]
    yield [program, *arguments]
    if program == "git":
        yield [program, *_after_options(_GIT, arguments)]
    elif program in _WRAPPERS:
        yield from _forms_of(command, _after_options(_WRAPPERS[program], arguments), layers - 1)
    elif program == "find":
        for action in _run_by_find(arguments):
            yield from _forms_of(Command(piped_from=None), action, layers - 1)
    elif program == "eval":
        yield from command_forms(" ".join(arguments), layers - 1)
    elif program in _SHELLS:
        yield from command_forms(_script_of(command, arguments), layers - 1)
    elif program in ("source", ".") and arguments[:1] == [_STANDARD_INPUT]:
        yield from command_forms(command.input, layers - 1)


def _after_options(wrapper: _Wrapper, arguments: list[str]) -> list[str]:
    at = 0
    while at < len(arguments) and arguments[at].startswith("-"):
        option = arguments[at]
        if option in wrapper.idle.split():
            return []
        at += 1
        if _takes_next_word(wrapper, option):
            at += 1
    return arguments[at + wrapper.operands :]


def _takes_next_word(wrapper: _Wrapper, option: str) -> bool:
    valued = wrapper.valued.split()
    if option.startswith("--"):
        return option in valued
    # In a group such as `-Eu`, the first letter that takes a value takes the rest of the word, if there is any.
    for position, letter in enumerate(option[1:], 2):
        if f"-{letter}" in valued:
            return position == len(option)
    return False


def _script_of(shell: Command, arguments: list[str]) -> str:
    """What a shell is given with `-c`, or else on its standard input. A script in a file is not read."""
    operands = _after_options(_SHELL, arguments)
    options = arguments[: len(arguments) - len(operands)]
    letters = "".join(option for option in options if re.fullmatch(r"-[A-Za-z]+", option))
    if "n" in letters:  # it only checks the syntax
        return ""
    if operands and "c" in letters:
        return operands[0]
    if not operands or operands[0] == _STANDARD_INPUT or "s" in letters:
        return shell.input
    return ""


def _run_by_find(arguments: list[str]) -> Iterator[list[str]]:
    words = iter(arguments)
    for word in words:
        if word in ("-exec", "-execdir"):
            yield list(takewhile(lambda inner: inner not in (";", "+"), words))


def matching_commands(patterns: Sequence[str], line: str) -> dict[str, str]:
    possible = possible_patterns(patterns, f"{line} {line.translate(_QUOTING)}")
    if not possible:
        return {}
    forms = list(command_forms(line))
    return _matches_in_quotes(possible, forms) | first_matches(possible, list(map(plain_text, forms)))


def _matches_in_quotes(patterns: Sequence[str], forms: list[list[str]]) -> dict[str, str]:
    """A pattern sees into quoted arguments if it names the program. One that they match by themselves is a mention."""
    matching = line_matcher(patterns)
    found: dict[str, str] = {}
    for words in forms:
        arguments = open_arguments(words)
        text = plain_text(words[:1]) + arguments
        for pattern in matching(text):
            if pattern not in matching(arguments):
                found.setdefault(pattern, text)
    return found


def plain_text(words: list[str]) -> str:
    """For any pattern. An argument of several words is prose or data, and so is a commit message of one."""
    if words[0] in _TAKE_CODE:
        return words[0] + open_arguments(words)
    return " ".join(map(_hidden_if_several, _without_commit_message(words)))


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
