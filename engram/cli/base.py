"""What every command shares: common options, the session, and turning a reply into text or JSON."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import click

from engram.cli.catalog import full_name
from engram.errors import FAILED_CHECK, WAITING, CannotCommit, CheckFailed, EngramError, UsageError
from engram.stores.session import Session, is_new_version, open_session

_ERROR_CODES = {WAITING: CannotCommit.code, FAILED_CHECK: CheckFailed.code}
_NEVER_AUTO_UPGRADE = ("init", "upgrade", "mcp")

_APPROVING_FLAGS = ("-a", "-f", "--force", "--accept-all")
_QUERY_COMMANDS = ("load", "search")
_TEXT_MARK = "\0"  # no real argument can hold it

_SPOKEN_COMMANDS = {("resolve", "conflicts"): "resolve-conflicts", ("restructure",): "metacognize"}

# The pattern of a phrase, and the option that it stands for.
_ACCEPT_ALL = {r"accept all": "--accept-all"}
_METACOGNIZE = {r"and metacognize": "--metacognize"}
_PHRASES = {
    "save-session": _ACCEPT_ALL | {r"last (-?\d+) sessions?": r"--query-level=\1"},
    "metacognize": _ACCEPT_ALL | {r"(workspace|global|all) memory": r"--\1"},
    "resolve-conflicts": _ACCEPT_ALL | _METACOGNIZE,
}
_LONGEST_PHRASE = 3
_OPTIONS_WITH_A_VALUE = ("--profile", "--scope", "--file", "--role", "--query-level", "--page")


class Invocation:
    """The options that every command takes, and the notices of opening the session."""

    def __init__(self, json: bool = False) -> None:
        self.json = json
        self.profile: str | None = None
        self.no_auto_upgrade = False
        self.notices: list[str] = []


class Reply(NamedTuple):
    data: Any
    text: str
    exit_code: int = 0
    failure: str = ""
    """With a non-zero exit code: what JSON gives as the error's message."""
    notices: Sequence[str] = ()


class LongReply(NamedTuple):
    """One that is printed as it is made, and never held whole. Only one of its two forms is read."""

    data: Iterable[str]
    """The pieces of a JSON text."""
    text: Iterable[str]
    notices: Sequence[str] = ()


class EngramCommand(click.Command):
    """Its function takes the session and the parsed options, and returns a `Reply`."""

    takes_text = False
    needs_session = True
    examples: Sequence[str] = ()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if self.takes_text:
            args = mark_text(ctx, args)
        rest = super().parse_args(ctx, args)
        ctx.params = {name: unmarked(value) for name, value in ctx.params.items()}
        return rest

    def invoke(self, ctx: click.Context) -> int:
        assert self.callback
        if self.needs_session:
            reply = self.callback(_session_for(ctx), **ctx.params)
        else:
            reply = self.callback(**ctx.params)
        if isinstance(reply, LongReply):
            return _show_long(reply)
        return _show(reply)


def command(
    name: str, *examples: str, takes_text: bool = False, needs_session: bool = True
) -> Callable[[Callable[..., Reply | LongReply]], EngramCommand]:
    def decorate(function: Callable[..., Reply | LongReply]) -> EngramCommand:
        made = click.command(name, cls=EngramCommand, epilog=examples_epilog(examples))(function)
        made.params += old_options(name)
        made.params += common_options()
        made.takes_text = takes_text
        made.needs_session = needs_session
        made.examples = examples
        return made

    return decorate


def command_group(name: str, summary: str, default: str, *commands: EngramCommand) -> click.Group:
    """Commands such as `config view`. With none named, `default` runs."""

    @click.pass_context
    def run_default(ctx: click.Context) -> int | None:
        if ctx.invoked_subcommand:
            return None
        with group.commands[default].make_context(default, [], ctx) as inner:
            return int(inner.command.invoke(inner))

    group = click.Group(
        name,
        commands,
        invoke_without_command=True,
        callback=run_default,
        params=list(common_options()),
        help=summary,
        epilog=examples_epilog([one.examples[0] for one in commands]),
    )
    return group


def examples_epilog(examples: Sequence[str]) -> str:
    # \b keeps click from wrapping the lines into one paragraph.
    return "\n  ".join(["\b\nExample:", *examples])


def common_options() -> list[click.Option]:
    shared: dict[str, Any] = {"expose_value": False, "callback": _remember}
    return [
        click.Option(["--json"], is_flag=True, help="Answer in JSON.", **shared),
        click.Option(["--profile"], metavar="NAME", help="Use this profile's global memory.", **shared),
        click.Option(["--no-auto-upgrade"], is_flag=True, hidden=True, **shared),
    ]


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        setattr(ctx.ensure_object(Invocation), str(option.name), value)


def invocation() -> Invocation:
    return click.get_current_context().ensure_object(Invocation)


def _session_for(ctx: click.Context) -> Session:
    """Recovering and upgrading are rare and load the whole gate, so each is imported only when it is due."""
    session = open_session(Path.cwd(), invocation().profile)
    interrupted = [store for store in session.stores if store.journal.exists()]
    if interrupted:
        from engram.approval.commit import recover

        for store in interrupted:
            recover(store)
        session = session.refreshed()
    upgrade_notices = []
    if _may_auto_upgrade(ctx) and is_new_version(session):
        from engram.app.upgrade import auto_upgrade

        upgrade_notices = auto_upgrade(session)
        session = session.refreshed()
    invocation().notices = [*session.notices, *upgrade_notices]
    return session


def _may_auto_upgrade(ctx: click.Context) -> bool:
    if ctx.command.name in _NEVER_AUTO_UPGRADE or ctx.params.get("dry_run"):
        return False
    is_turned_off = os.environ.get("ENGRAM_NO_AUTO_UPGRADE", "").strip("0")
    return not is_turned_off and not invocation().no_auto_upgrade


def _print_notices(own: Sequence[str]) -> list[str]:
    """Returns them, after those of the session."""
    notices = list(dict.fromkeys([*invocation().notices, *own]))
    for notice in notices:
        click.echo(click.style(f"engram: {notice}", fg="yellow"), err=True)
    return notices


def _show_long(reply: LongReply) -> int:
    notices = _print_notices(reply.notices)
    pieces = reply.text
    if invocation().json:
        before, _, after = _envelope(None, notices, None).partition("null")
        on_one_line = (re.sub(r"\n *", "", piece) for piece in reply.data)
        pieces = chain([before], on_one_line, [after, "\n"])
    for piece in pieces:
        click.echo(piece, nl=False)
    return 0


def _show(reply: Reply) -> int:
    notices = _print_notices(reply.notices)
    if invocation().json:
        print_envelope(reply.data, notices, _error_of(reply))
    elif reply.text:
        click.echo(reply.text)
    return reply.exit_code


def _error_of(reply: Reply) -> tuple[str, str] | None:
    if not reply.exit_code:
        return None
    return _ERROR_CODES.get(reply.exit_code, EngramError.code), reply.failure or reply.text


def print_envelope(data: Any, notices: Sequence[str], error: tuple[str, str] | None = None) -> None:
    """`error` is a code and a message."""
    click.echo(_envelope(data, notices, error))


def _envelope(data: Any, notices: Sequence[str], error: tuple[str, str] | None) -> str:
    envelope = {
        "contract_version": "1",
        "ok": error is None,
        "data": data,
        "diagnostics": [{"severity": "warning", "message": notice} for notice in notices],
    }
    if error:
        code, message = error
        envelope["error"] = {"code": code, "message": message}
    return json.dumps(envelope, ensure_ascii=False, default=str)


def joined(*lines: str) -> str:
    """One text from the lines that are not empty."""
    return "\n".join(filter(None, lines))


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def mark_text(ctx: click.Context, arguments: list[str]) -> list[str]:
    """Marks each word of text that starts with a dash, so that click does not take it for an option."""
    end = len(arguments)
    if "--" in arguments:
        end = arguments.index("--")
    words = arguments[:end]
    options = _options_by_name(ctx)
    _refuse_approval_inside_text(words, options)

    unknown = [word for word in words if _is_unknown(word, options)]
    marked = []
    for word in words:
        if _is_unknown(word, options) and _is_dashed_text(word, ctx.command.name, len(unknown)):
            marked.append(_TEXT_MARK + word)
        else:
            marked.append(word)
    return marked + arguments[end:]


def unmarked(value: Any) -> Any:
    """A parsed value as it was typed."""
    if isinstance(value, tuple):
        return tuple(map(unmarked, value))
    if isinstance(value, str):
        return value.removeprefix(_TEXT_MARK)
    return value


def _options_by_name(ctx: click.Context) -> dict[str, click.Option]:
    options: dict[str, click.Option] = {}
    for parameter in ctx.command.get_params(ctx):
        if isinstance(parameter, click.Option):
            options |= dict.fromkeys(parameter.opts, parameter)
    return options


def _is_unknown(word: str, options: dict[str, click.Option]) -> bool:
    return word != "-" and word.partition("=")[0] not in options


def _is_dashed_text(word: str, command: str | None, unknown_words: int) -> bool:
    if not word.startswith("-"):
        return False
    looks_like_an_option = re.fullmatch(r"--?[A-Za-z][\w-]*(=\S*)?", word)
    if not looks_like_an_option:
        return True
    if command not in _QUERY_COMMANDS:
        return False
    # Beside other words, an unknown long option is more likely a slip than part of the query.
    return unknown_words == 1 or not word.startswith("--")


def _refuse_approval_inside_text(words: list[str], options: dict[str, click.Option]) -> None:
    """In `save rule never use --force here`, nobody meant to approve anything."""
    unquoted_words = 0
    approving_flag = None
    previous = ""
    for word in words:
        is_a_value = previous in options and not options[previous].is_flag
        if _is_unknown(word, options) and " " not in word and not is_a_value:
            if approving_flag:
                raise UsageError(
                    f"{approving_flag} stands in the middle of the text, and would approve it. Put the text in quotes."
                )
            unquoted_words += 1
        elif word in _APPROVING_FLAGS and word in options and unquoted_words > 1:
            approving_flag = approving_flag or word
        previous = word


def respell(arguments: list[str]) -> list[str]:
    """`arguments` start at the command's name. Phrases count only when nothing else is said, so text stays text."""
    words = _with_command_name(arguments)
    name, *rest = words
    phrases = _PHRASES.get(full_name(name) or name)
    if not phrases:
        return words
    respelled = [name]
    while rest:
        option, length = _leading_phrase(rest, phrases)
        if option:
            respelled.append(option)
        elif rest[0].startswith("-"):
            length = 2 if rest[0] in _OPTIONS_WITH_A_VALUE else 1
            respelled += rest[:length]
        else:
            return words
        rest = rest[length:]
    return respelled


def _with_command_name(words: list[str]) -> list[str]:
    for spoken, name in _SPOKEN_COMMANDS.items():
        opening = words[: len(spoken)]
        if tuple(map(str.lower, opening)) == spoken:
            return [name, *words[len(spoken) :]]
    return words


def _leading_phrase(words: list[str], phrases: dict[str, str]) -> tuple[str | None, int]:
    """The option that the first words stand for, and how many words they are."""
    for length in range(1, _LONGEST_PHRASE + 1):
        said = " ".join(words[:length]).lower()
        for pattern, option in phrases.items():
            found = re.fullmatch(pattern, said)
            if found:
                return found.expand(option), length
    return None, 0


class OldFlag(NamedTuple):
    """A flag that the help does not show, kept because Engram really does what it asks."""

    command: str
    names: tuple[str, ...]
    effect: str
    value: "click.ParamType[str] | None" = None
    """A flag with a value reaches the command's function. One without asks for what happens anyway."""


_SCOPE = click.Choice(("workspace", "global", "both"), case_sensitive=False)

OLD_FLAGS = (
    OldFlag("init", ("--skillset",), "Also links the hosts named, as `engram link` does", click.STRING),
    OldFlag("init", ("--no-skillset",), "Links no host, as without it"),
    OldFlag("init", ("--scope",), "Sets where saves go, as `engram set-save-target` does", _SCOPE),
    OldFlag("init", ("--global-branch",), "Sets `global_git.branch`, the branch that `engram sync` uses", click.STRING),
    OldFlag("upgrade", ("--no-migrate-memories",), "Changes no memory, as without it"),
    OldFlag("load", ("--full", "-f"), "Prints the full form, as without it"),
    OldFlag("search", ("--semantic",), "Ranks by meaning too when the model is installed, as without it"),
    OldFlag("save", ("--skip-task-type-prompt",), "Asks for no task type, as without it"),
    OldFlag("save-session", ("--skip-task-type-prompt",), "Asks for no task type, as without it"),
)

# What Engram does another way. Typing one of these is an error that says what to use.
REPLACED_COMMANDS = {
    ("policy", "autosave"): "nothing is saved without approval; agents queue proposals for `engram review`",
    ("author",): "the author is git's; use `git config user.name` and `git config user.email`",
    ("rehash", "rh"): "hand edits load once committed; use `engram review`",
    ("import", "im"): (
        "`engram take-control` imports AGENTS.md and the like. "
        "For memory files, copy them into the store, then use `engram review`"
    ),
    ("ignore", "ig"): "edit .engramignore, which works like .gitignore",
    ("audit", "a"): "use `engram log` and `engram quality-check`",
    ("health", "he", "capabilities"): "use `engram doctor`",
    ("deduplicate", "dd"): "use `engram quality-check`",
    ("route", "rt"): "use `engram load --dry-run`",
    ("update-global-folder", "ugf"): "move the folder, then use `engram config set global_path <folder>`",
}
REPLACED_OPTIONS = {
    ("--submodule", "--submodule-remote"): "use `engram init --private`; a store that is a submodule already is read",
    ("--parent", "--children"): "give the child `DEPENDS_ON: <parent>` with `engram save-session`",
    ("--baseline", "--fail-on"): "use --min-recall, --min-precision and --min-silence",
    ("--write-report",): "redirect the output of --json",
    ("--self",): "update the package with `pipx upgrade engram-git` or `uv tool upgrade engram-git`",
}


def old_options(command: str) -> list[click.Option]:
    return [_as_option(flag) for flag in OLD_FLAGS if flag.command == command]


def _as_option(flag: OldFlag) -> click.Option:
    if flag.value:
        return click.Option(flag.names, type=flag.value, hidden=True)
    return click.Option(flag.names, is_flag=True, hidden=True, expose_value=False)


def replacement_for(name: str) -> str | None:
    """What to use instead of a command or an option that is left out."""
    for names, instead in (REPLACED_COMMANDS | REPLACED_OPTIONS).items():
        if name in names:
            return instead
    return None
