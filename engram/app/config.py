"""Changing a setting in one of its layers."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, cast

from engram.app.live_context import refresh_live_context
from engram.app.save import propose
from engram.approval.decision import approved_as, preview_only
from engram.approval.gate import Outcome
from engram.approval.requests import Action, Change, Rewrite
from engram.errors import EngramError, UsageError
from engram.git.address import with_hidden_password
from engram.git.branches import LOCAL, branch_name_fault, default_branch, local_namesake
from engram.settings import Setting, Settings, Value, find_setting, with_value
from engram.stores.profiles import DEFAULT, Profiles, typed_folder, user_settings_path
from engram.stores.session import Session, check_folder, clone_settings_path, save_targets
from engram.stores.store import CONFIG_FILE
from engram.text import json_text, normalised, parse_json_object, read_json, write_whole

Values = dict[str, Value | None]
"""By key. None unsets the key."""

_MAY_NAME_A_FOLDER = ("vector.model", "global_git.remote_url")
_TARGET = "memory.rule_line_target"
_HARD_LIMIT = "memory.rule_line_hard_limit"


class Configured(NamedTuple):
    layer: str
    values: Values
    waiting: list[Outcome]
    """The commit to the shared layer, if it had to be queued."""
    notices: list[str]


def configure(
    session: Session, given: Mapping[str, object], layer: str | None = None, dry_run: bool = False
) -> Configured:
    """Sets each key, or unsets it for None. With no layer: this clone's inside a workspace, else the user's."""
    values = _validated(session, given)
    first_key, *_ = values
    chosen = _layer_for(session, find_setting(first_key), layer)
    _check_rule_lines(session, values)
    _check_branch(session, values)
    if values.get("global_path"):
        check_folder(session, DEFAULT, Path(str(values["global_path"])))
    notices = []
    if chosen == "shared":
        outcomes = _commit_shared(session, values, dry_run)
        waiting = [outcome for outcome in outcomes if outcome.is_waiting]
        if waiting:
            return Configured(chosen, values, waiting, [])
    elif not dry_run:
        _write(session, chosen, values)
        notices += refresh_live_context(session.refreshed())
    if not dry_run:
        notices += _overridden(session.refreshed(), values)
    return Configured(chosen, values, [], notices)


def usual_layer(session: Session) -> str:
    if session.workspace:
        return "clone"
    return "user"


def available_layers(session: Session) -> list[str]:
    """From the weakest to the strongest."""
    layers = ["user"]
    if session.profile:
        layers.append("profile")
    if session.stores:
        layers.append("shared")
    if session.workspace:
        layers.append("clone")
    return layers


def values_by_layer(session: Session) -> dict[str, Values]:
    """What each layer holds, the weakest first, even where a stronger one hides it."""
    documents = {"user": read_json(user_settings_path())}
    if session.profile:
        documents["profile"] = session.profile.entry
    for store in session.workspaces or session.stores:
        if store.config_blob:
            with suppress(EngramError):  # the session has a notice of it
                documents.setdefault("shared", store.shared_settings())
    clone = clone_settings_path(session.project, session.workspace)
    if clone and session.workspace:
        documents["clone"] = read_json(clone)
    return {layer: _values_in(layer, document) for layer, document in documents.items()}


def _values_in(layer: str, document: Mapping[str, object]) -> Values:
    alone = Settings({layer: document})
    return {key: value for key, value in alone.values.items() if alone.origins[key] == layer}


def masked_values(values: Mapping[str, Value | None]) -> Values:
    """As a door may show them: a remote's address may hold a password."""
    shown = dict(values)
    for key, value in values.items():
        if isinstance(value, str):
            shown[key] = with_hidden_password(value)
    return shown


def shown_value(value: Value | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return ", ".join(value) or "(none)"
    return with_hidden_password(str(value)) or "(none)"


def _validated(session: Session, given: Mapping[str, object]) -> Values:
    values: Values = {}
    for key, value in given.items():
        setting = find_setting(key)
        if value is None:
            values[setting.key] = None
        else:
            typed = _unmasked(session, setting.key, setting.validate(value))
            values[setting.key] = _absolute_if_folder(setting.key, typed)
    return values


def _unmasked(session: Session, key: str, value: Value) -> Value:
    """An address that comes back as it was shown keeps its password. A changed one may lead to another host."""
    if not isinstance(value, str) or "://" not in value or "***" not in value:
        return value
    in_force = session.settings.text(key)
    if value != with_hidden_password(in_force):
        raise UsageError(f"`***` stands for a hidden password. Give {key} whole, with its password or with none.")
    return in_force


def _check_branch(session: Session, values: Values) -> None:
    branch = values.get("commit.branch")
    if not branch or not session.project:
        return
    fault = branch_name_fault(session.project, str(branch))
    if LOCAL + str(branch) == local_namesake(default_branch(session.project) or LOCAL):
        fault = f"{branch} is the default branch, and approvals reach that by `git push` or a pull request"
    if fault:
        raise UsageError(f"{fault}. Choose another name, such as engram-memory.")


def _check_rule_lines(session: Session, values: Values) -> None:
    """A target above the hard limit would never warn. The default target does not hold the limit up."""
    if not values.get(_TARGET) and not values.get(_HARD_LIMIT):
        return
    if not values.get(_TARGET) and session.settings.origins[_TARGET] == "default":
        return
    target = cast(int, values.get(_TARGET) or session.settings.count(_TARGET))
    limit = cast(int, values.get(_HARD_LIMIT) or session.settings.count(_HARD_LIMIT))
    if target > limit:
        raise UsageError(f"{_TARGET} ({target}) cannot be above {_HARD_LIMIT} ({limit}). Change the other one first.")


def _absolute_if_folder(key: str, value: Value) -> Value:
    if not value or key not in ("global_path", *_MAY_NAME_A_FOLDER):
        return value
    folder = typed_folder(str(value))
    if key in _MAY_NAME_A_FOLDER and not os.path.isdir(folder):
        return value
    return str(folder)


def _layer_for(session: Session, setting: Setting, asked: str | None) -> str:
    if setting.layers == ("profile",) and asked in (None, "user", "profile"):
        if session.profile:
            return "profile"
        session.store("global")  # fails when the profile in use is missing, whose remote is not the default's
        return "user"  # the default profile keeps its settings with the user's
    if asked:
        layer = asked
    elif "clone" in setting.layers:
        layer = usual_layer(session)
    else:
        layer = "user"
    if layer in setting.layers:
        return layer
    if layer == "shared":
        raise UsageError(f"{setting.key} cannot be committed: it is each person's own choice. Leave out --shared.")
    raise UsageError(f"{setting.key} is not a {layer} setting; it is set per {' or '.join(setting.layers)}.")


def _with_values(document: dict[str, object], values: Values) -> dict[str, object]:
    for key, value in values.items():
        document = with_value(document, key, value)
    return document


def _commit_shared(session: Session, values: Values, dry_run: bool) -> list[Outcome]:
    scope = "workspace" if session.workspace else "global"
    store = save_targets(session, scope)[0]
    before = store.committed_text(CONFIG_FILE)
    document = parse_json_object(normalised(before or ""), store.label(CONFIG_FILE))
    after = json_text(_with_values(document, values))
    request = Rewrite(Action.SET, ", ".join(values), [Change(CONFIG_FILE, before, after)])
    if dry_run:
        return propose(session, [store], [request], preview_only)
    return propose(session, [store], [request], approved_as("config"))


def _write(session: Session, layer: str, values: Values) -> None:
    if layer == "profile":
        _write_profile(session, values)
    elif layer == "user":
        _write_file(user_settings_path(), values)
    else:
        path = clone_settings_path(session.project, session.workspace)
        if not path:
            raise UsageError("this folder is in no workspace. Use --user, or run `engram init`.")
        _write_file(path, values)


def _write_file(path: Path, values: Values) -> None:
    write_whole(path, json_text(_with_values(read_json(path), values)))


def _write_profile(session: Session, values: Values) -> None:
    if not session.profile:
        raise UsageError("no named profile is in use here. Use --user, or choose one with `engram profile use`.")
    profiles = Profiles()
    name = profiles.require(session.profile.name).name
    profiles.entries[name] = _with_values(profiles.entries[name], values)
    profiles.save()


def _overridden(session: Session, values: Values) -> list[str]:
    """A notice for each value that was written, but that a stronger layer hides."""
    notices: list[str] = []
    for key, value in values.items():
        in_force = session.settings.values[key]
        if key == "default_profile" and session.settings.origins[key] == "default":
            notices += session.notices  # a committed one is a suggestion, and these say how to take it
        elif value is not None and value != in_force:
            winner = session.settings.origins[key]
            notices.append(f"Here {key} is still {shown_value(in_force)}: the {winner} setting wins.")
    return notices
