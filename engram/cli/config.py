"""config and the set-* commands."""

from collections.abc import Mapping

import click

from engram.app.config import configure, masked_values, shown_value
from engram.cli.base import EngramCommand, Reply, command, command_group
from engram.cli.dialogue import outcomes_reply
from engram.cli.options import comma_list, dry_run_option, flag, one_of, stacked
from engram.errors import UsageError
from engram.settings import SETTINGS, Value, find_setting
from engram.stores.session import Session
from engram.text import did

_layer_options = stacked(
    flag("--user", help="Set it for all of your projects."),
    flag("--shared", help="Commit it to the store, for the whole team."),
    dry_run_option,
)


def _view(session: Session, keys: list[str]) -> Reply:
    values = {}
    origins = {}
    lines = []
    for key in keys:
        values[key] = session.settings.values[key]
        origins[key] = session.settings.origins[key]
        origin = click.style(f"({origins[key]})", dim=True)
        lines.append(f"{key} = {shown_value(values[key])}  {origin}")
    return Reply({"settings": masked_values(values), "origins": origins}, "\n".join(lines))


def _change(session: Session, given: Mapping[str, object], user: bool, shared: bool, dry_run: bool) -> Reply:
    done = configure(session, given, one_of(user=user, shared=shared), dry_run)
    reply = outcomes_reply(done.waiting, "")
    lines = [f"{_change_text(key, value, dry_run)} ({done.layer})" for key, value in done.values.items()]
    return reply._replace(
        data=reply.data | {"layer": done.layer, "settings": masked_values(done.values)},
        text=reply.text or "\n".join(lines),
        notices=done.notices,
    )


def _change_text(key: str, value: Value | None, dry_run: bool) -> str:
    if value is None:
        return f"{did('Unset', 'unset', dry_run)} {key}"
    return f"{did('Set', 'set', dry_run)} {key} = {shown_value(value)}"


@command("view", "engram config view")
@click.argument("key", required=False)
def view_command(session: Session, key: str | None) -> Reply:
    """Show each setting, and the layer that set it."""
    if key:
        return _view(session, [find_setting(key).key])
    return _view(session, list(SETTINGS))


@command(
    "set", "engram config set load.limit 5", "engram config set --shared rule_variants.active strict", takes_text=True
)
@click.argument("key")
@click.argument("value")
@_layer_options
def set_value_command(session: Session, key: str, value: str, **options: bool) -> Reply:
    """Set a value: for this clone inside a workspace, else for you."""
    return _change(session, {key: value}, **options)


@command("unset", "engram config unset load.limit")
@click.argument("key")
@_layer_options
def unset_value_command(session: Session, key: str, **options: bool) -> Reply:
    """Remove a value, so that the layer below it counts."""
    return _change(session, {key: None}, **options)


config = command_group(
    "config", "View or change settings.", "view", view_command, set_value_command, unset_value_command
)


def _shortcut(name: str, key: str, example: str) -> EngramCommand:
    """A command that shows, sets or resets one setting."""
    setting = SETTINGS[key]

    def run(session: Session, value: str, **options: bool) -> Reply:
        if value.lower() == "status":
            return _view(session, [key])
        if value.lower() == "reset":
            return _change(session, {key: None}, **options)
        return _change(session, {key: value}, **options)

    run.__doc__ = f"{setting.help}\n\nVALUE is {setting.describe_range()}; or status, or reset."
    with_options = click.argument("value", default="status")(_layer_options(run))
    return command(name, f"engram {name} {example}", takes_text=True)(with_options)


set_save_target = _shortcut("set-save-target", "scope", "both")
set_load_limit = _shortcut("set-load-limit", "load.limit", "5")
set_read = _shortcut("set-read", "read", "startup")
set_proof = _shortcut("set-proof", "proof", "compact")


@command("set-rule-variant", "engram set-rule-variant strict")
@click.argument("value", default="status")
@_layer_options
def set_rule_variant_command(session: Session, value: str, **options: bool) -> Reply:
    """How firmly rules are worded.

    VALUE is light, balanced, strict or off; or status, or reset.
    """
    enabled = "rule_variants.enabled"
    active = "rule_variants.active"
    word = value.lower()
    if word == "status":
        return _view(session, [active, enabled])
    if word == "reset":
        return _change(session, {active: None, enabled: None}, **options)
    if word == "off":
        return _change(session, {enabled: False}, **options)
    if word in SETTINGS[active].choices:
        return _change(session, {active: word, enabled: True}, **options)
    raise UsageError(f"the variant is light, balanced, strict or off, not {value!r}.")


@command("set-role", "engram set-role backend,infra", "engram set-role")
@click.argument("roles", nargs=-1)
@_layer_options
def set_role_command(session: Session, roles: tuple[str, ...], **options: bool) -> Reply:
    """Your roles, which hide memories meant for others.

    With none named they are cleared; `status` shows them.
    """
    if roles == ("status",):
        return _view(session, ["roles"])
    return _change(session, {"roles": comma_list(roles)}, **options)
