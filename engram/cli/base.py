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

from engram.cli.catalog import old_options
from engram.cli.options import mark_text, unmarked
from engram.errors import FAILED_CHECK, WAITING, CannotCommit, CheckFailed, EngramError
from engram.stores.session import Session, is_new_version, open_session

_ERROR_CODES = {WAITING: CannotCommit.code, FAILED_CHECK: CheckFailed.code}
_NEVER_AUTO_UPGRADE = ("init", "upgrade", "mcp")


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
