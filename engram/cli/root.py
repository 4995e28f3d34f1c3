"""The `engram` command: it finds sub-commands lazily, and is the one place where a failure becomes a message."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from typing import Any

import click

from engram import __version__, progress
from engram.cli.base import Invocation, common_options, print_envelope
from engram.cli.catalog import COMMANDS, GROUPS, REPLACED, REPLACED_OPTIONS
from engram.cli.spellings import respell
from engram.errors import EngramError, UsageError, explain


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = next((name for name, listing in COMMANDS.items() if cmd_name in (name, *listing.aliases)), None)
        if not name:
            return None
        module = import_module(f"engram.cli.{COMMANDS[name].module}")
        return next(one for one in vars(module).values() if isinstance(one, click.Command) and one.name == name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in ("help", "h"):
            if len(args) == 1 or args[1].startswith("-"):
                click.echo(ctx.get_help())
                ctx.exit()
            args = [*args[1:], "--help"]
        if args[0] not in ("load", "search"):  # these are run too often to pay for phrases that they do not have
            args = respell(args)
        if command := self.get_command(ctx, args[0]):
            return command.name, command, args[1:]
        if ctx.resilient_parsing:
            return None, None, args[1:]
        if instead := next((text for names, text in REPLACED.items() if args[0] in names), None):
            raise UsageError(f"there is no `{args[0]}`: {instead}.")
        from difflib import get_close_matches

        close = get_close_matches(args[0], COMMANDS, 1)
        raise UsageError(f"there is no command {args[0]!r}. Try `engram {close[0] if close else '--help'}`.")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for group in GROUPS:
            commands = [self.get_command(ctx, name) for name, listing in COMMANDS.items() if listing.group == group]
            if commands:
                with formatter.section(group):
                    formatter.write_dl([(f"{one.name:17}", one.get_short_help_str(60)) for one in commands if one])


@click.group(
    cls=Root,
    name="engram",
    invoke_without_command=True,
    params=list(common_options()),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="\b\nExample:\n  engram init\n"
    '  engram save rule "Never edit an applied migration."\n  engram load "add a migration"',
)
@click.version_option(__version__, "--version", "-v", message="engram %(version)s")
@click.pass_context
def root(ctx: click.Context) -> None:
    """Memory for AI coding agents that people own: agents propose, you approve, git keeps the record."""
    if not ctx.invoked_subcommand:
        click.echo(ctx.get_help())


def _progress_bar(items: Sequence[Any], label: str) -> Iterable[Any]:
    def advance() -> Iterator[Any]:
        with click.progressbar(
            items, label=label, file=sys.stderr, show_pos=True, update_min_steps=len(items) // 200 or 1
        ) as bar:
            yield from bar

    return advance()


def run(arguments: list[str]) -> int:
    # Known before parsing, so that a usage error is JSON too.
    invocation = Invocation(json="--json" in arguments[: arguments.index("--") if "--" in arguments else None])
    if sys.stderr.isatty():
        progress.show_with(_progress_bar)
    try:
        return int(
            root.main(arguments, "engram", standalone_mode=False, obj=invocation, windows_expand_args=False) or 0
        )
    except click.Abort:
        return 130
    except Exception as error:
        if os.environ.get("ENGRAM_DEBUG"):
            raise
        return _fail(invocation, error)


def _fail(invocation: Invocation, error: Exception) -> int:
    option = error.option_name if isinstance(error, click.NoSuchOption) else None
    if instead := next((text for names, text in REPLACED_OPTIONS.items() if option in names), None):
        error = UsageError(f"there is no {option}: {instead}.")
    elif isinstance(error, click.UsageError):
        error = UsageError(
            f"{error.format_message()} See `{error.ctx.command_path if error.ctx else 'engram'} --help`."
        )
    elif isinstance(error, click.ClickException):
        error = EngramError(error.format_message())
    kind = error if isinstance(error, EngramError) else EngramError()
    if invocation.json:
        print_envelope(None, invocation.notices, (kind.code, explain(error)))
    else:
        click.echo(f"{click.style('engram:', fg='red', bold=True)} {explain(error)}", err=True)
    return kind.exit_code
