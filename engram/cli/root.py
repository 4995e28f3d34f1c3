"""The `engram` command: it finds sub-commands lazily, and is the one place where a failure becomes a message."""

import os
import sys
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from importlib import import_module
from itertools import takewhile
from typing import Any

import click

from engram import __version__, progress
from engram.cli.base import Invocation, common_options, examples_epilog, print_envelope
from engram.cli.catalog import COMMANDS, GROUPS, WEEKLY, commands_in, full_name, replacement_for, respell
from engram.errors import EngramError, UsageError, explain
from engram.git.address import with_hidden_password

_INTERRUPTED = 130
_WORDS_FOR_SAVE = ("add", "new", "remember")
_EXAMPLES = (
    "engram init",
    "engram save rule 'Use pnpm. | FORBID_COMMAND: ^npm install'",
    "engram check --command 'npm install'",
)


def load_command(name: str) -> click.Command:
    """Imports only the module that defines this command."""
    module = import_module(f"engram.cli.{COMMANDS[name].module}")
    for value in vars(module).values():
        if isinstance(value, click.Command) and value.name == name:
            return value
    raise LookupError(f"{module.__name__} does not define {name}")


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = full_name(cmd_name)
        if not name:
            return None
        return load_command(name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in ("help", "h"):
            if len(args) == 1 or args[1].startswith("-"):
                click.echo(ctx.get_help())
                ctx.exit()
            if args[1] == "all":
                click.echo(_all_commands(ctx))
                ctx.exit()
            args = [*args[1:], "--help"]
        typed, *rest = respell(args)
        command = self.get_command(ctx, typed)
        if command:
            return command.name, command, rest
        if ctx.resilient_parsing:  # the shell is completing a word
            return None, None, rest
        raise _no_such_command(typed)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Commands come first: a newcomer is looking for one."""
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(WEEKLY.items()))
        formatter.write_paragraph()
        formatter.write_text("`engram help all` lists the rest, and `engram help COMMAND` explains one.")


def _all_commands(ctx: click.Context) -> str:
    formatter = ctx.make_formatter()
    for group in GROUPS:
        rows = [(f"{name:17}", load_command(name).get_short_help_str(60)) for name in commands_in(group)]
        with formatter.section(group):
            formatter.write_dl(rows)
    return formatter.getvalue().strip("\n")


def _no_such_command(typed: str) -> UsageError:
    instead = replacement_for(typed)
    if instead:
        return UsageError(f"there is no `{typed}`: {instead}.")
    if typed in _WORDS_FOR_SAVE:
        return UsageError(f"there is no command {typed!r}. Try `engram save`.")
    suggestions = get_close_matches(typed, COMMANDS, 1) or ["--help"]
    return UsageError(f"there is no command {typed!r}. Try `engram {suggestions[0]}`.")


@click.group(
    cls=Root,
    name="engram",
    invoke_without_command=True,
    params=list(common_options()),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples_epilog(_EXAMPLES),
)
@click.version_option(__version__, "--version", "-v", message="engram %(version)s")
@click.pass_context
def root(ctx: click.Context) -> None:
    """Memory for AI coding agents that people own: agents propose, you approve, git keeps the record."""
    if not ctx.invoked_subcommand:
        click.echo(ctx.get_help())


def run(arguments: list[str]) -> int:
    # Known before parsing, so that a usage error is JSON too.
    options = takewhile(lambda word: word != "--", arguments)
    invocation = Invocation(json="--json" in options)
    if sys.stderr.isatty():
        progress.show_with(_progress_bar)
    try:
        exit_code = root.main(arguments, "engram", standalone_mode=False, obj=invocation, windows_expand_args=False)
    except click.Abort:
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("ENGRAM_DEBUG"):
            raise
        return _fail(invocation, _as_engram_error(error))
    return int(exit_code or 0)


def _progress_bar(items: Sequence[Any], label: str) -> Iterator[Any]:
    step = max(1, len(items) // 200)
    with click.progressbar(items, label=label, file=sys.stderr, show_pos=True, update_min_steps=step) as bar:
        yield from bar


def _as_engram_error(error: Exception) -> EngramError:
    if isinstance(error, EngramError):
        return error
    if isinstance(error, click.NoSuchOption):
        instead = replacement_for(error.option_name)
        if instead:
            return UsageError(f"there is no {error.option_name}: {instead}.")
    if isinstance(error, click.UsageError):
        path = error.ctx.command_path if error.ctx else "engram"
        return UsageError(f"{error.format_message()} See `{path} --help`.")
    if isinstance(error, click.ClickException):
        return EngramError(error.format_message())
    return EngramError(explain(error))


def _fail(invocation: Invocation, error: EngramError) -> int:
    message = with_hidden_password(str(error))
    if invocation.json:
        print_envelope(None, invocation.notices, (error.code, message))
    else:
        click.echo(f"{click.style('engram:', fg='red', bold=True)} {message}", err=True)
    return error.exit_code
