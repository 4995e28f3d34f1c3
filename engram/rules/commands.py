"""Matching patterns against a shell line. A pattern sees what is run, and not what is only mentioned.

It is tried on every form of each simple command. `cd api && X=1 sudo /usr/bin/npm "install"` holds two commands, and
the last form of the second is `npm install`. It sees prose, a pipe or a redirect only if it spells the option or sign.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from engram.index.patterns import line_matcher, possible_patterns
from engram.rules.shell_syntax import Command, simple_commands

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_STANDARD_INPUT = "/dev/stdin"
_ASSIGNMENT = r"[A-Za-z_]\w*\+?="
_MOST_LAYERS = 8

_TAKE_CODE = ("psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongosh", "redis-cli", "ssh")
"""Programs that run their quoted argument, and their input."""
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
_SUBCOMMAND = r"[a-z][\w:-]*"
_MOST_OPTIONS = 20

_QUOTING = str.maketrans("", "", "\"'\\")
_HIDDEN = '"…"'
_COMMIT_MESSAGE = r"(?s)(-[a-z]*?m|--message=?)(.*)"
_PROSE_OPTION = r"-[a-z]*m|-[bt]|--(?:message|body|title|subject|description|notes|comment|grep)"
_SHORT_OPTIONS = {"message": "m", "title": "t", "body": "b"}
_FROM_INPUT = {"-F": "message", "--file": "message", "--body-file": "body"}
_SIGN = r"\\\||\[[^\]]*\||[<>;]|&&"
_OTHER_SPELLINGS = "-m --message -t --title -b --body docker-compose"
"""The words that a form of a line may have, though the line does not."""
_MOST_JOINED = 20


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


def _program_of(word: str) -> str:
    name = re.split(r"[/\\]", word)[-1].lower().removesuffix(".exe").removesuffix(".cmd")
    return name.rpartition("@")[0] or name  # as in `npx prisma@6`


def _forms_of(command: Command, words: list[str], layers: int = _MOST_LAYERS) -> Iterator[CommandForm]:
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
    elif program not in (*_SHELLS, *_SEARCHERS, *_TAKE_CODE):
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
    for at, word in enumerate(arguments):
        if program in _SCRIPT_OPTIONS and re.fullmatch(_SCRIPT_OPTIONS[program], word):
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


class Hit(NamedTuple):
    """A pattern that one simple command of a line matches."""

    pattern: str
    text: str
    position: int
    """Among the line's simple commands."""


def hits_in(patterns: Sequence[str], line: str) -> list[Hit]:
    """In the order of the line."""
    others = _OTHER_SPELLINGS if " -" in line or "compose" in line else ""
    possible = possible_patterns(patterns, f"{line} {line.translate(_QUOTING)} {others}")
    if not possible:
        return []
    hits: dict[tuple[str, int], Hit] = {}
    for position, command in enumerate(simple_commands(line)):
        forms = {(tuple(form.words), form.command): form for form in _forms_of(command, command.words)}
        for form in forms.values():
            for pattern, text in _matches(possible, form):
                hits.setdefault((pattern, position), Hit(pattern, text, position))
    return list(hits.values())


def matching_commands(patterns: Sequence[str], line: str) -> dict[str, str]:
    """Each of the patterns that matches, with the first command that does."""
    return {hit.pattern: hit.text for hit in reversed(hits_in(patterns, line))}


def _matches(patterns: list[str], form: CommandForm) -> Iterator[tuple[str, str]]:
    matching = line_matcher(patterns)
    plain = _plain_text(form)
    found = [(pattern, plain) for pattern in matching(plain)]
    # A pattern sees into quoted arguments if it names the program. One that they match by themselves is a mention.
    arguments = _open_arguments(form.words)
    opened = _hidden_if_several(form.words[0]) + arguments
    found += [(pattern, opened) for pattern in matching(opened) if pattern not in matching(arguments)]
    tries = [(pattern, _revealed(pattern, form, text)) for pattern, text in found]
    tries += [(pattern, text) for pattern in patterns for text in _spelt_out(pattern, form)]
    for pattern, text in tries:
        if line_matcher([pattern])(text):
            yield pattern, text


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
    if "-" not in pattern:
        return
    for name, letter in _SHORT_OPTIONS.items():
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
        words = [_plain_text(form)]
        command: Command | None = form.command
        while command and len(words) < 4 * _MOST_JOINED:
            words += [f"{sign}{'' if sign.endswith('&') else ' '}{target}" for sign, target in command.redirects]
            texts.add(" ".join(words))
            separator, command = command.separator.replace("\n", ";"), command.next
            if command:
                own = [one for one in _forms_of(command, command.words) if one.command is command]
                words += [separator or ";", _plain_text(own[-1 if is_bare else 0])]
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


def _plain_text(form: CommandForm) -> str:
    """For any pattern. An argument of several words is prose or data, and so is a commit message or a search term."""
    words = form.words
    if words[0] in _TAKE_CODE:
        return " ".join([words[0] + _open_arguments(words), *form.command.input.split()])
    return " ".join(map(_hidden_if_several, _without_search_terms(_without_commit_message(words))))


def _without_search_terms(words: list[str]) -> list[str]:
    if "git" in words[:2] and "log" in words:
        hidden = [_HIDDEN if before in ("--grep", "-S", "-G") else word for before, word in pairwise(["", *words])]
        return [re.sub(r"(?s)^(--grep=|-[SG]).+", rf"\1{_HIDDEN}", word) for word in hidden]
    start = next((at + 1 for at, word in enumerate(words[:4]) if word.rpartition("/")[2] in _SEARCHERS), 0)
    if not start:
        return words
    places = range(start, len(words))
    terms = [at for at in places if words[at - 1] in ("-e", "--regexp")]
    operands = [at for at in places if words[at - 1] == "--" or not (words[at].startswith("-") or words[at].isdigit())]
    return [_HIDDEN if at in (terms or operands[:1]) else word for at, word in enumerate(words)]


def _open_arguments(words: list[str]) -> str:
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
    return name[0] + _HIDDEN if name else _HIDDEN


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
