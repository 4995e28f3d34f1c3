"""The simple commands that a shell line would run, each in every form that a pattern is tried on.

`cd api && X=1 sudo /usr/bin/npm "install"` holds two. The second has several forms, and the last is `npm install`.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, takewhile
from typing import NamedTuple

from engram.rules.shell_syntax import Command, simple_commands

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_STANDARD_INPUT = "/dev/stdin"
_ASSIGNMENT = r"[A-Za-z_]\w*\+?="
_MOST_LAYERS = 8

TAKE_CODE = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongosh", "redis-cli", "ssh")
"""Programs that run their quoted argument, and their input."""
SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
_SUBCOMMAND = r"[a-z][\w:-]*"
_MOST_OPTIONS = 20


class _Wrapper(NamedTuple):
    """A program that runs the rest of its arguments."""

    valued: str = ""
    """Its options whose value is the next word."""
    operands: int = 0
    """How many words stand between its options and the command."""
    idle: str = ""
    """Its options with which nothing is run."""


_PACKAGE_RUNNER = _Wrapper("-p -w --package --workspace")
_UV = _Wrapper("-p --python --with --from --extra --group --package --project --directory --env-file")
_CONTAINER = _Wrapper(
    "-e -u -w -v -p --env --env-file --user --workdir --volume --publish --name --network --entrypoint --index",
    operands=1,
)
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
    "npx": _PACKAGE_RUNNER,
    "npm exec": _PACKAGE_RUNNER,
    "pnpx": _PACKAGE_RUNNER,
    "pnpm exec": _PACKAGE_RUNNER,
    "pnpm dlx": _PACKAGE_RUNNER,
    "yarn exec": _PACKAGE_RUNNER,
    "yarn dlx": _PACKAGE_RUNNER,
    "bunx": _PACKAGE_RUNNER,
    "bun x": _PACKAGE_RUNNER,
    "uvx": _UV,
    "uv run": _UV,
    "pipx run": _Wrapper("--spec --python"),
    "poetry run": _Wrapper(),
    "pipenv run": _Wrapper(),
    "pdm run": _Wrapper(),
    "hatch run": _Wrapper(),
    "conda run": _Wrapper("-n -p --name --prefix --cwd"),
    "bundle exec": _Wrapper(),
    "docker exec": _CONTAINER,
    "docker run": _CONTAINER,
    "podman exec": _CONTAINER,
    "podman run": _CONTAINER,
    "docker-compose exec": _CONTAINER,
    "docker-compose run": _CONTAINER,
}
_AFTER_TWO_DASHES = ("kubectl exec", "kubectl run", "oc exec", "mise exec", "mise x")
_SCRIPT_OPTIONS = {
    "su": r"-c|--command",
    "env": r"-S|--split-string",
    "pwsh": r"(?i)-c(?:ommand)?",
    "powershell": r"(?i)-c(?:ommand)?",
    "cmd": r"(?i)/[ck]",
}
"""After such an option, the rest is a line for a shell."""
_SSH = _Wrapper("-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w", operands=1)
_SHELL = _Wrapper("-o -O --rcfile --init-file")
_GIT = _Wrapper("-C -c --git-dir --work-tree --namespace")


class CommandForm(NamedTuple):
    words: list[str]
    command: Command
    """The one that it is a form of, which may stand in a script that another was given."""


def command_forms(line: str, layers: int = _MOST_LAYERS) -> Iterator[CommandForm]:
    """`layers` is how deep scripts and wrappers are followed."""
    for command in simple_commands(line):
        yield from _forms_of(command, command.words, layers)


def forms_of(command: Command) -> list[CommandForm]:
    return list(_forms_of(command, command.words, _MOST_LAYERS))


def _program_of(word: str) -> str:
    name = re.split(r"[/\\]", word)[-1].lower().removesuffix(".exe").removesuffix(".cmd")
    return name.rpartition("@")[0] or name  # as in `npx prisma@6`


def _forms_of(command: Command, words: list[str], layers: int) -> Iterator[CommandForm]:
    """As it is written, and then without each thing that stands before the real program or its sub-command."""
    if not words or not layers:
        return
    yield CommandForm(words, command)
    if words[0].startswith("$") and words[1:2] == ["="]:  # PowerShell's assignment
        words = words[2:]
    words = list(dropwhile(partial(re.match, _ASSIGNMENT), words))
    if not words:
        return
    yield CommandForm(words, command)
    program, arguments = _program_of(words[0]), words[1:]
    yield CommandForm([program, *arguments], command)
    if script := _script_given(command, program, arguments):
        yield from command_forms(script, layers - 1)
    if program in _WRAPPERS:
        yield from _forms_of(command, _after_options(_WRAPPERS[program], arguments), layers - 1)
    elif program == "find":
        for action in _run_by_find(arguments):
            yield from _forms_of(Command(piped_from=None), action, layers - 1)
    elif re.fullmatch(r"py(?:thon[\d.]*)?", program):
        if "-m" in takewhile(lambda word: word.startswith("-"), arguments):
            yield from _forms_of(command, arguments[arguments.index("-m") + 1 :], layers - 1)
    elif program not in (*_SHELLS, *SEARCHERS, *TAKE_CODE):
        for rest in _from_subcommand(program, arguments):
            yield CommandForm([program, *rest], command)
            yield from _forms_of(command, _run_by(program, rest), layers - 1)


def _from_subcommand(program: str, arguments: list[str]) -> list[list[str]]:
    """The arguments from the sub-command on. An option before it may or may not take a value, so both are tried."""
    if program == "git":
        return [_after_options(_GIT, arguments)]
    starts = [0]
    for at in starts:
        if at < min(len(arguments), _MOST_OPTIONS) and arguments[at].startswith("-"):
            may_take_a_value = "=" not in arguments[at] and arguments[at + 1 : at + 2] not in (["run"], ["help"])
            starts += [later for later in (at + 1, at + 2)[: 1 + may_take_a_value] if later not in starts]
    return [arguments[at:] for at in starts if at < len(arguments) and re.fullmatch(_SUBCOMMAND, arguments[at])]


def _run_by(program: str, arguments: list[str]) -> list[str]:
    """The command that a sub-command such as `uv run` runs, if any."""
    name = " ".join([program, *arguments[:1]])
    if name == "docker compose":
        return ["docker-compose", *arguments[1:]]
    if name in _AFTER_TWO_DASHES and "--" in arguments:
        return arguments[arguments.index("--") + 1 :]
    if name in _WRAPPERS:
        return _after_options(_WRAPPERS[name], arguments[1:])
    return []


def _script_given(command: Command, program: str, arguments: list[str]) -> str:
    """The line that a program hands to a shell, if any."""
    if program in _SHELLS:
        return _script_of(command, arguments)
    if program == "eval":
        return " ".join(arguments)
    if program == "ssh":
        return " ".join(_after_options(_SSH, arguments)) or command.input
    if program in ("source", ".") and arguments[:1] == [_STANDARD_INPUT]:
        return command.input
    for at, word in enumerate(arguments if program in _SCRIPT_OPTIONS else ()):
        if re.fullmatch(_SCRIPT_OPTIONS[program], word):
            return " ".join(arguments[at + 1 :])
    return ""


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
