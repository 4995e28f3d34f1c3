"""Everything that a range of commits changes for agents."""

from typing import NamedTuple

from engram.app.diff.memories import Comparison, Difference, Weakened
from engram.app.diff.snapshot import Snapshot, snapshots
from engram.app.diff.waivers import Waiver, new_waivers
from engram.errors import EngramError, UsageError
from engram.git.branches import default_branch
from engram.git.changes import Span, range_span
from engram.git.repo import Repo
from engram.routing.budget import budget_range
from engram.settings.layers import READ_MODES, Settings
from engram.settings.schema import Value
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.stores.subscriptions import Subscription

_SHALLOW_ADVICE = "Run `git fetch --unshallow`, or in CI check out the full history (`fetch-depth: 0` on GitHub)."
# These two run from the value that gives agents least.
_WORDINGS = ("light", "balanced", "strict")
_AMOUNTS = ("load.limit", "vector.enabled", "graph.enabled", "live_sync.enabled")


class SettingChange(NamedTuple):
    key: str
    before: Value
    after: Value
    weakens: bool


class SubscriptionChange(NamedTuple):
    name: str
    before: Subscription | None
    after: Subscription | None


class Report(NamedTuple):
    base: str
    head: str
    weakened: list[Weakened]
    waivers: list[Waiver]
    settings: list[SettingChange]
    subscriptions: list[SubscriptionChange]
    memories: list[Difference]

    @property
    def is_empty(self) -> bool:
        return not (self.weakened or self.waivers or self.settings or self.subscriptions or self.memories)


def diff_report(session: Session, revisions: str) -> Report:
    """`A..B` and `A...B` are both what B has done since it left A, and `A` is `A..HEAD`."""
    project = session.require_project()
    if project.sha256:
        raise UsageError("this repository uses SHA-256, so its memory is private and no commit of it changes any.")
    span = _span_of(project, revisions)
    base, head = span.parents[0], span.end or ""
    waivers = new_waivers(project, span)
    before, after = snapshots(Store("workspace", project, WORKSPACE_PREFIX), base, head)
    comparison = Comparison(before, after)
    settings = _setting_changes(before.settings(), after.settings())
    subscriptions = _subscription_changes(before, after)
    return Report(base, head, comparison.weakened(), waivers, settings, subscriptions, comparison.changes())


def _span_of(project: Repo, revisions: str) -> Span:
    revisions = revisions or default_branch(project) or ""
    if not revisions:
        raise UsageError("the default branch is not known here. Give the range, as in `engram diff develop..HEAD`.")
    if ".." not in revisions:
        revisions += ".."
    is_shallow = (project.common_dir / "shallow").exists()
    try:
        span = range_span(project, revisions)
    except EngramError as error:
        if is_shallow:
            raise EngramError(f"{error} This clone is shallow, and may lack it. {_SHALLOW_ADVICE}") from None
        raise
    if project.merge_base(span.target or "", span.end or ""):
        return span
    if is_shallow:
        raise EngramError(f"this clone is shallow, and lacks the commit where the two parted. {_SHALLOW_ADVICE}")
    raise EngramError(f"the two ends of {revisions} share no history. Compare a branch with the one that it left.")


def _setting_changes(before: Settings, after: Settings) -> list[SettingChange]:
    changes = []
    for key, value in after.values.items():
        if value != before.values[key]:
            changes.append(SettingChange(key, before.values[key], value, _gives_less(key, before, after)))
    return changes


def _gives_less(key: str, before: Settings, after: Settings) -> bool:
    if key == "read":
        return READ_MODES.index(after.text(key)) < READ_MODES.index(before.text(key))
    if key.startswith("rule_variants."):
        return _WORDINGS.index(after.variant) < _WORDINGS.index(before.variant)
    if key == "start.budget":
        (least, most), (least_before, most_before) = budget_range(after), budget_range(before)
        return least < least_before or most < most_before
    if key == "roles":  # with no roles, the memories of all of them load
        had, has = set(before.items(key)), set(after.items(key))
        return bool(has) and not (had and had <= has)
    return key in _AMOUNTS and after.number(key) < before.number(key)


def _subscription_changes(before: Snapshot, after: Snapshot) -> list[SubscriptionChange]:
    changes = []
    for name in sorted({*before.subscriptions, *after.subscriptions}):
        change = SubscriptionChange(name, before.subscriptions.get(name), after.subscriptions.get(name))
        if change.before != change.after:
            changes.append(change)
    return changes
