"""The Construct tab: settings, profiles, publishing and sync."""

from collections import Counter
from typing import NamedTuple

from engram.app.config import (
    Values,
    available_layers,
    configure,
    masked_values,
    shown_value,
    usual_layer,
    values_by_layer,
)
from engram.app.memory_branch import unpublished
from engram.app.profiles import create_profile, list_profiles, make_default_profile, pin_profile
from engram.app.publish import publish
from engram.app.sync import UNATTENDED_SECONDS, sync, sync_lines, sync_state
from engram.git.branches import LOCAL
from engram.index.library import Library
from engram.panel.rendering import Form, PanelReply, digest, place, render, waiting_notice
from engram.settings import SETTINGS, Setting
from engram.stores.session import Session

_ORDER = ("user", "profile", "shared", "clone")
_MOST_LISTED = 50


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


def tab(session: Session, form: Form) -> str:
    layers = available_layers(session)
    layer = form["layer"]
    if layer not in layers:
        layer = usual_layer(session)
    by_layer = values_by_layer(session)
    return render(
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


def set_value(session: Session, form: Form) -> PanelReply:
    """`reset` names the layer to take the value out of."""
    if form["reset"]:
        verb = "Unset"
        done = configure(session, {form["key"]: None}, form["reset"])
    else:
        verb = "Set"
        done = configure(session, {form["key"]: form["value"]}, form["layer"] or None)
    if done.waiting:
        return PanelReply(notices=[waiting_notice(done.waiting[0].cause)])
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


class MemoryBranch(NamedTuple):
    name: str
    tip: str | None
    unpublished: list[str]


def memory_branch(session: Session) -> MemoryBranch | None:
    """None where approvals go to the current branch. It does not touch the network."""
    name = session.settings.text("commit.branch")
    store = session.tracked
    if not name or not store:
        return None
    return MemoryBranch(name, store.repo.resolve(LOCAL + name), unpublished(store))


def publish_preview(session: Session, form: Form) -> str:
    planned = publish(session, UNATTENDED_SECONDS, dry_run=True)
    branch = memory_branch(session)  # as the fetch has left it
    own = branch.unpublished if branch else []
    library = Library(session, session.layers("workspace"))
    return render(
        "publish",
        planned=planned,
        own=[(name, library.find(name)) for name in own[:_MOST_LISTED]],
        unlisted=len(own[_MOST_LISTED:]),
        others=sorted(set(planned.memories).difference(own)),
        seen=digest(branch),
    )


def publish_shown(session: Session, form: Form) -> PanelReply:
    if form["seen"] != digest(memory_branch(session)):
        notice = "Not published: the branch changed after it was shown. Read it again."
        return PanelReply(publish_preview(session, form), notices=[notice])
    done = publish(session, UNATTENDED_SECONDS)
    if done.clashes and not done.pushed:
        return PanelReply(messages=["The clash waits in Review."], go=place("review"))
    return PanelReply(render("published", done=done), go=place("review") if done.clashes else "")
