"""Everything that a range of commits changes for agents."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from engram.app.snapshot import Snapshot, Version, snapshots
from engram.approval.preview import diff_lines
from engram.approval.requests import Change
from engram.errors import EngramError, UsageError
from engram.git.branches import default_branch
from engram.git.changes import Span, messages_in, range_span, span_changes
from engram.git.objects import Objects
from engram.git.repo import Repo
from engram.hosts.catalog import all_hosts
from engram.hosts.installer import plan_of
from engram.hosts.parts import Obsolete
from engram.memory.fields import Reason
from engram.memory.model import Memory, archive_reason, fold, local_path, original_path, subscription_of
from engram.memory.parse import is_edited, without_checksum_lines
from engram.memory.weakening import is_binding, weakenings
from engram.rules.lines import waived_ids, waiving_trailers
from engram.serving.source_marks import engram_lines, source_lines
from engram.serving.start import LEAST_AUTOMATIC, is_automatic
from engram.settings import READ_MODES, Settings, Value
from engram.stores.layers import Subscription
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import BOM, decode_loosely

_SHALLOW_ADVICE = "Run `git fetch --unshallow`, or in CI check out the full history (`fetch-depth: 0` on GitHub)."
# These two run from the value that gives agents least.
_WORDINGS = ("light", "balanced", "strict")
_AMOUNTS = ("load.limit", "vector.enabled", "graph.enabled", "live_sync.enabled")

_NO_HOOKS = "disableAllHooks"
"""Claude Code's switch."""
_IGNORED = Reason("ignored", "is hidden by `.engramignore`")
KINDS = ("added", "changed", "moved", "archived", "deleted")


class SettingChange(NamedTuple):
    key: str
    before: Value
    after: Value
    weakens: bool


class SubscriptionChange(NamedTuple):
    name: str
    before: Subscription | None
    after: Subscription | None


class Difference(NamedTuple):
    kind: str
    id: str
    type: str
    file: str
    diff: list[str]
    remarks: list[Reason]


class Weakened(NamedTuple):
    id: str
    file: str
    is_dropped: bool
    reasons: list[Reason]


class Waiver(NamedTuple):
    file: str
    """Or the commit whose trailer it is, which has no line."""
    line: int
    ids: list[str]
    text: str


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

    def by_kind(self) -> dict[str, list[Difference]]:
        """The memories under each kind of change that there is."""
        groups: dict[str, list[Difference]] = {}
        for change in self.memories:
            groups.setdefault(change.kind, []).append(change)
        return groups


def diff_report(session: Session, revisions: str) -> Report:
    """`A..B` and `A...B` are both what B has done since it left A, and `A` is `A..HEAD`."""
    project = session.require_project()
    if project.sha256:
        raise UsageError("this repository uses SHA-256, so its memory is private and no commit of it changes any.")
    span = _span_of(project, revisions)
    base, head = span.parents[0], span.end or ""
    before, after = snapshots(Store("workspace", project, WORKSPACE_PREFIX), base, head)
    comparison = Comparison(before, after)
    settings = _setting_changes(before.settings(), after.settings())
    subscriptions = _subscription_changes(before, after)
    weakened = _weakened_links(project, base, head) + comparison.weakened()
    return Report(base, head, weakened, _new_waivers(project, span), settings, subscriptions, comparison.changes())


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


def _weakened_links(project: Repo, base: str, head: str) -> list[Weakened]:
    """Without its link an agent gets no memory, and no command of its is refused."""
    objects = Objects(project)

    def entries(commit: str, path: str) -> set[str]:
        file = objects.file(commit, path)
        return _link_entries(decode_loosely(objects.read(file.blob, path))) if file else set()

    titles: dict[str, list[str]] = {}
    for host in all_hosts():
        for part in plan_of(host, project.work_tree).parts:
            if part.path.is_relative_to(project.work_tree) and not isinstance(part, Obsolete):
                titles.setdefault(part.path.relative_to(project.work_tree).as_posix(), []).append(host.title)
    weakened = []
    for path, hosts in titles.items():
        before, after = entries(base, path), entries(head, path)
        if before - after or (before and _NO_HOOKS in after - before):
            words = "changes Engram's link to" if after else "no longer links Engram to"
            weakened.append(Weakened(path, path, not after, [Reason("link", words, list(dict.fromkeys(hosts)))]))
    return weakened


def _link_entries(text: str) -> set[str]:
    """What a host's file says of Engram, so that a change to the rest of it is no change."""
    try:
        document = json.loads(text.removeprefix(BOM))
    except ValueError:
        lines = source_lines(text)
        blocks = engram_lines(lines)
        return {line.strip() for number, line in enumerate(lines) if number in blocks or "engram" in line.lower()}
    entries = set(_entries_under("", document))
    if isinstance(document, dict) and document.get(_NO_HOOKS):
        entries.add(_NO_HOOKS)
    return entries


def _entries_under(key: str, value: object) -> Iterator[str]:
    if isinstance(value, dict) and not key.endswith("/engram"):
        for name, inner in value.items():
            yield from _entries_under(f"{key}/{name}", inner)
        return
    for item in value if isinstance(value, list) else [value]:
        entry = f"{key} {json.dumps(item, sort_keys=True)}"
        if "engram" in entry:
            yield entry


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
        if is_automatic(after):  # it cuts no guidance, but may give other memories less room
            return not is_automatic(before) and before.count(key) > LEAST_AUTOMATIC
        return is_automatic(before) or after.count(key) < before.count(key)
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


def _new_waivers(project: Repo, span: Span) -> list[Waiver]:
    """A line that is only indented, or moved within its file or with it, is not new."""
    waivers = []
    for change in span_changes(project, span, span.parents[0], lambda old_path, path: True):
        if not change.path or change.path.startswith(WORKSPACE_PREFIX):
            continue
        removed = Counter(line.strip() for line in change.removed)
        for number, line in change.added:
            ids = waived_ids(line)
            if not ids:
                continue
            removed[line.strip()] -= 1
            if removed[line.strip()] < 0:
                waivers.append(Waiver(change.path, number, ids, line.strip()))
    for commit, message in messages_in(project, span).items():
        waivers += [Waiver(f"commit {commit[:8]}", 0, waived_ids(line), line) for line in waiving_trailers(message)]
    return waivers


def _body_of(version: Version) -> str:
    return version.memory.body if version.memory else version.file.blob


def _differ(old: Version, new: Version) -> bool:
    """Other line endings are no change."""
    if old.memory and new.memory:
        return old.memory != new.memory
    return old.file != new.file


class Comparison:
    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self._before = before
        self._after = after
        self._successors = {path: after.versions[path] for path in before.versions if path in after.versions}
        self._added = {path: version for path, version in after.versions.items() if path not in before.versions}
        self._follow_moves(lambda version: fold(version.id))
        self._follow_moves(_body_of)
        self._archived = {original_path(path): path for path in after.archive}

    def _follow_moves(self, mark_of: Callable[[Version], str]) -> None:
        arrivals = {mark_of(version): version for version in self._added.values()}
        for path, old in self._before.versions.items():
            if path not in self._successors and mark_of(old) in arrivals:
                new = arrivals.pop(mark_of(old))
                self._successors[path] = new
                del self._added[new.path]

    def changes(self) -> list[Difference]:
        found = [self._change("added", None, new) for new in self._added.values()]
        for path, old in self._before.versions.items():
            new = self._successors.get(path)
            if not new:
                found.append(self._change("archived" if path in self._archived else "deleted", old, None))
            elif new.path != path:
                found.append(self._change("moved", old, new))
            elif _differ(old, new):
                found.append(self._change("changed", old, new))
        return sorted(found, key=lambda change: (KINDS.index(change.kind), change.file))

    def _diff(self, old: Version | None, new: Version | None) -> list[str]:
        before = old and self._before.text(old.path)
        after = new and self._after.text(new.path)
        return without_checksum_lines(diff_lines(Change("", before, after)))

    def _change(self, kind: str, old: Version | None, new: Version | None) -> Difference:
        latest = new or old
        assert latest
        memory_type = latest.memory.type if latest.memory else "file"
        remarks = self._remarks_on(new) if new else []
        if kind == "moved" and old:
            remarks.append(Reason("moved", "was", [old.path]))
        if kind == "archived":
            remarks.append(self._archival(latest.path))
        return Difference(kind, latest.id, memory_type, latest.path, self._diff(old, new), remarks)

    def _remarks_on(self, new: Version) -> list[Reason]:
        if not new.memory:
            return [Reason("invalid", "cannot be read:", [new.fault])]
        remarks = []
        if new.memory.subscription and is_edited(new.memory):
            remarks.append(Reason("edited", "is a subscribed copy that was edited here"))
        if self._after.is_ignored(new.path):
            remarks.append(_IGNORED)
        return remarks

    def _archival(self, path: str) -> Reason:
        reason = archive_reason(self._after.text(self._archived[path]))
        if not reason:
            return Reason("archived", "is archived")
        return Reason("archived", "is archived, for the reason", [reason])

    def weakened(self) -> list[Weakened]:
        """Dropped rules come first."""
        found = []
        for old in self._before.versions.values():
            one = self._weakened(old)
            if one and one.reasons and not self._was_overridden(old):
                found.append(one)
        return sorted(found, key=lambda one: (not one.is_dropped, one.file))

    def _weakened(self, old: Version) -> Weakened | None:
        new = self._successors.get(old.path)
        if old.is_encrypted and new != old and local_path(old.path).startswith("rules/"):
            return Weakened(old.id, old.path, not new, [Reason("encrypted", "is encrypted, and has changed or gone")])
        if not old.memory or not self._was_binding(old.memory):
            return None
        if not new or not new.memory:
            new = self._heir(old) or new
        if not new:
            return Weakened(old.id, old.path, True, [self._removal(old.path)])
        if not new.memory:
            return Weakened(old.id, old.path, True, [Reason("invalid", "no longer loads:", [new.fault])])
        return self._compared(old.memory, new.memory)

    def _heir(self, old: Version) -> Version | None:
        """A memory that goes may leave its place to the one that it overrode, or that overrode it."""
        other = self._after.by_key.get(fold(old.id))
        if other and (self._before.overrides(old, other) or self._after.overrides(other, old)):
            return other
        return None

    def _was_binding(self, memory: Memory) -> bool:
        if not is_binding(memory) or memory.retired or memory.has_expired:
            return False
        return not self._before.is_ignored(memory.path) and not self._before.overrider(memory)

    def _was_overridden(self, old: Version) -> bool:
        """By a local memory that the comparison lacks. Where it has one with that id, there is no need to look."""
        if not old.memory or not old.memory.subscription or self._is_overridden_now(old.memory):
            return False
        local = self._before.locals.get(old.memory.key)
        return bool(local and self._before.overrides(local, old))

    def _is_overridden_now(self, copy: Memory) -> bool:
        winner = self._after.by_key.get(copy.key)
        return bool(winner and winner.memory and not winner.memory.subscription)

    def _removal(self, path: str) -> Reason:
        name = subscription_of(path)
        if path in self._archived:
            return self._archival(path)
        if name and name not in self._after.subscriptions:
            return Reason("unsubscribed", "goes with the subscription", [name])
        return Reason("deleted", "is deleted")

    def _compared(self, old: Memory, new: Memory) -> Weakened:
        reasons = []
        winner = self._after.overrider(new)
        if winner and winner.memory:
            new = winner.memory
        if old.subscription and not new.subscription:
            reasons.append(Reason("overridden", "is overridden by the local memory", [new.path]))
        is_ignored = self._after.is_ignored(new.path)
        if is_ignored:
            reasons.append(_IGNORED)
        if new != old:
            reasons += weakenings(old, new)
        return Weakened(old.id, old.path, is_ignored or new.retired or new.has_expired, reasons)
