"""The Construct tab: settings, profiles, publishing and sync."""

from collections import Counter

from engram.app.config import (
    Values,
    available_layers,
    configure,
    masked_values,
    shown_value,
    usual_layer,
    values_by_layer,
)
from engram.app.profiles import create_profile, list_profiles, make_default_profile, pin_profile
from engram.app.sync import UNATTENDED_SECONDS, sync, sync_lines, sync_state
from engram.panel.publishing import memory_branch
from engram.panel.rendering import Form, PanelReply, render
from engram.settings import SETTINGS, Setting
from engram.stores.session import Session

_ORDER = ("user", "profile", "shared", "clone")


def _groups() -> dict[str, list[Setting]]:
    """By what comes before the dot. A prefix that only one setting has is no group."""
    sizes = Counter(key.partition(".")[0] for key in SETTINGS)
    groups: dict[str, list[Setting]] = {}
    for key, setting in SETTINGS.items():
        group = key.partition(".")[0]
        if sizes[group] == 1:
            group = "general"
        groups.setdefault(group, []).append(setting)
    return groups


def _values_up_to(layer: str, by_layer: dict[str, Values]) -> Values:
    """What a layer holds or, where it says nothing, takes from those before it."""
    values: Values = {key: setting.default for key, setting in SETTINGS.items()}
    for name, own in by_layer.items():
        for key, value in own.items():
            is_later = _ORDER.index(name) > _ORDER.index(layer)
            if not is_later or layer not in SETTINGS[key].layers:
                values[key] = value
    return values


def tab(session: Session, form: Form) -> PanelReply:
    layers = available_layers(session)
    layer = form["layer"]
    if layer not in layers:
        layer = usual_layer(session)
    by_layer = values_by_layer(session)
    page = render(
        "construct",
        session=session,
        groups=_groups(),
        layers=[(name, name.capitalize()) for name in layers],
        layer=layer,
        values=masked_values(_values_up_to(layer, by_layer)),
        by_layer=by_layer,
        shown_value=shown_value,
        profiles=list_profiles(session),
        sync=sync_state(session),
        memory_branch=memory_branch(session),
    )
    return PanelReply(page)


def set_value(session: Session, form: Form) -> PanelReply:
    """`reset` names the layer to take the value out of."""
    if form["reset"]:
        verb = "Unset"
        done = configure(session, {form["key"]: None}, form["reset"])
    else:
        verb = "Set"
        done = configure(session, {form["key"]: form["value"]}, form["layer"] or None)
    if done.waiting:
        return PanelReply(notices=[f"Not committed, and waiting in Review: {done.waiting[0].cause}."])
    (key,) = done.values
    return PanelReply(messages=[f"{verb} `{key}` in the {done.layer} layer."], notices=done.notices)


def create_named_profile(session: Session, form: Form) -> PanelReply:
    profile = create_profile(session, form["name"].strip(), form["folder"].strip() or None)
    return PanelReply(messages=[f"Created the profile {profile.name}."])


def switch_profile(session: Session, form: Form) -> PanelReply:
    name = form["name"]
    if form["pin"]:
        pin_profile(session, name)
        return PanelReply(messages=[f"This clone is now pinned to {name}."])
    notices = make_default_profile(session, name)
    return PanelReply(messages=[f"Your default is now {name}."], notices=notices)


def sync_now(session: Session, form: Form) -> PanelReply:
    done = sync(session, UNATTENDED_SECONDS)
    return PanelReply(messages=sync_lines(done), notices=done.notices)
