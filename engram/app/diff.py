"""Everything that a range of commits changes for agents. It is read from git's objects alone."""

import json
import posixpath
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from engram.approval.preview import diff_lines
from engram.approval.requests import Change
from engram.errors import EngramError, InvalidMemory, UsageError
from engram.git.branches import default_branch
from engram.git.changes import Span, messages_in, range_span, span_changes
from engram.git.objects import File, Objects
from engram.git.repo import Repo
from engram.hosts.host import all_hosts
from engram.hosts.installer import plan_of
from engram.hosts.parts import Obsolete
from engram.index.globs import ignore_matcher
from engram.index.indexing import read_memory
from engram.index.library import IGNORE_FILE
from engram.memory.fields import Reason
from engram.memory.model import (
    ARCHIVE,
    SIZE_LIMIT,
    SUBSCRIBED,
    Memory,
    archive_reason,
    fold,
    is_memory_path,
    local_path,
    original_path,
    reference_key,
    subscription_of,
)
from engram.memory.parse import is_edited, without_checksum_lines
from engram.memory.weakening import is_binding, weakenings
from engram.rules.lines import waived_ids, waiving_trailers
from engram.secrets.masking import mask_credentials
from engram.serving.source_marks import engram_lines, source_lines
from engram.serving.start import LEAST_AUTOMATIC, is_automatic
from engram.settings import READ_MODES, Settings, Value
from engram.stores.layers import Copy, Layer, Subscription, overrides, subscriptions
from engram.stores.session import Session
from engram.stores.store import CONFIG_FILE, WORKSPACE_PREFIX, Store
from engram.text import BOM, decode_loosely, normalised, parse_json_object

_SHALLOW_ADVICE = "Run `git fetch --unshallow`, or in CI check out the full history (`fetch-depth: 0` on GitHub)."
# These two run from the value that gives agents least.
_WORDINGS = ("light", "balanced", "strict")
_AMOUNTS = ("load.limit", "vector.enabled", "graph.enabled", "live_sync.enabled")
_MOST_LINKS = 40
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

    def of_kind(self, kind: str) -> list[Difference]:
        return [change for change in self.memories if change.kind == kind]


class Version(NamedTuple):
    """One memory file."""

    path: str
    file: File
    memory: Memory | None
    fault: str = ""
    """Why there is no memory."""
    is_encrypted: bool = False

    @property
    def id(self) -> str:
        return self.memory.id if self.memory else reference_key(self.path)


class Snapshot:
    """A project's store at one commit. It reads only the files that it is asked about."""

    def __init__(self, store: Store, commit: str) -> None:
        self.store = store.at(commit)
        self.versions: dict[str, Version] = {}
        """The memory files that are compared, by path."""
        self.by_key: dict[str, Version] = {}
        """The same by id, with a local memory before a subscribed one."""
        self.archive: dict[str, File] = {}
        self.subscriptions = subscriptions(self.store)
        self._objects = store.objects()
        self.ignore_text = self._project_text(IGNORE_FILE)
        self.is_ignored = ignore_matcher(self.ignore_text)

    def not_taken(self, folder: str) -> dict[str, File]:
        files = self._objects.files_under(self.store.tree, folder)
        return {path: file for path, file in files.items() if is_memory_path(path) and path not in self.versions}

    def take(self, files: dict[str, File]) -> None:
        """Makes some files part of the comparison."""
        self.archive |= {path: file for path, file in files.items() if path.startswith(ARCHIVE)}
        for version in self.read(files):
            self.versions[version.path] = version
            memory = version.memory
            if memory and (memory.key not in self.by_key or not memory.subscription):
                self.by_key[memory.key] = version

    def read(self, files: dict[str, File]) -> list[Version]:
        """Those of some files that are in a memory's place."""
        files = {path: file for path, file in files.items() if is_memory_path(path)}
        blobs = {path: file.blob for path, file in files.items() if file.is_regular}
        self._objects.prefetch(self.store.tree, list(blobs.values()))
        self._objects.read_ahead(blobs)
        return [self._read(path, file) for path, file in files.items()]

    def keys(self) -> set[tuple[str, bool]]:
        """Each id in the comparison, and whether it is a subscribed memory's."""
        memories = [version.memory for version in self.versions.values() if version.memory]
        return {(memory.key, bool(memory.subscription)) for memory in memories}

    @cached_property
    def locals(self) -> dict[str, Version]:
        """By id, in the whole store. It is slow in a large one, since any file can have any id."""
        everything = self._objects.files_under(self.store.tree, "")
        files = {path: file for path, file in everything.items() if not subscription_of(path)}
        return {version.memory.key: version for version in self.read(files) if version.memory}

    def _read(self, path: str, file: File) -> Version:
        if self._is_encrypted(path, file):
            return Version(path, file, None, "it is encrypted", is_encrypted=True)
        try:
            return Version(path, file, read_memory(self._objects, path, file))
        except InvalidMemory as error:
            return Version(path, file, None, error.cause)

    def _is_encrypted(self, path: str, file: File) -> bool:
        """Even where this clone could read it, its text must not reach a comment."""
        if not file.is_regular or not self._objects.may_filter(path):
            return False
        return "crypt" in (self._objects.filter_of(path) or "")

    def _project_text(self, path: str) -> str:
        """A session reads the file through symbolic links, so those that stay in the commit are followed."""
        for _ in range(_MOST_LINKS):
            file = self._objects.file(self.store.head, path)
            if not file or (not file.is_regular and not self._objects.has(file.blob)):  # the latter is a submodule
                return ""
            text = decode_loosely(self._objects.read(file.blob))
            if file.is_regular:
                return text
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), text))
        return ""

    def text(self, path: str) -> str:
        """As it may be shown to others: with credentials masked, and empty for what is encrypted."""
        file = self.archive.get(path) or self.versions[path].file
        if not file.is_regular or self._is_encrypted(path, file):
            return ""
        return mask_credentials(decode_loosely(self._objects.read(file.blob, path)[:SIZE_LIMIT]))

    def overrider(self, memory: Memory) -> Version | None:
        winner = self.by_key[memory.key]
        return winner if self.overrides(winner, self.versions[memory.path]) else None

    def overrides(self, local: Version, subscribed: Version) -> bool:
        if not local.memory or not subscribed.memory:
            return False
        layer = Layer.of(self.store)
        return overrides(
            Copy(layer, local.file.blob, local.memory), Copy(layer, subscribed.file.blob, subscribed.memory)
        )

    def settings(self) -> Settings:
        """A file that cannot be read sets nothing, as in a session."""
        try:
            text = normalised(self.store.committed_text(CONFIG_FILE) or "")
            return Settings({"shared": parse_json_object(text, CONFIG_FILE)})
        except EngramError:
            return Settings({})


def diff_report(session: Session, revisions: str) -> Report:
    """`A..B` and `A...B` are both what B has done since it left A, and `A` is `A..HEAD`."""
    project = session.require_project()
    if project.sha256:
        raise UsageError("this repository uses SHA-256, so its memory is private and no commit of it changes any.")
    span = _span_of(project, revisions)
    base, head = span.parents[0], span.end or ""
    store = Store("workspace", project, WORKSPACE_PREFIX)
    before, after = Snapshot(store, base), Snapshot(store, head)
    _take_what_differs(before, after)
    comparison = Comparison(before, after)
    settings = _setting_changes(before.settings(), after.settings())
    subscribed = _subscription_changes(before.subscriptions, after.subscriptions)
    weakened = _weakened_links(project, base, head) + comparison.weakened()
    return Report(base, head, weakened, _new_waivers(project, span), settings, subscribed, comparison.changes())


def _take_what_differs(before: Snapshot, after: Snapshot) -> None:
    """The files that have changed, and those that have not but may have stopped loading."""
    deltas = before.store.objects().diff(before.store.tree, after.store.tree)
    before.take({path: old for path, old, _ in deltas if old})
    after.take({path: new for path, _, new in deltas if new})
    affected: dict[str, File] = {}
    # An id that comes or goes can override a subscribed memory, or leave one in its place.
    keys = {key for key, _ in before.keys() ^ after.keys()}
    if keys:
        copies = before.read(before.not_taken(SUBSCRIBED))
        affected |= {copy.path: copy.file for copy in copies if copy.memory and copy.memory.key in keys}
    if before.ignore_text != after.ignore_text:
        for path, file in before.not_taken("").items():
            if after.is_ignored(path) and not before.is_ignored(path):
                affected[path] = file
    before.take(affected)
    after.take(affected)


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


def _subscription_changes(old: dict[str, Subscription], new: dict[str, Subscription]) -> list[SubscriptionChange]:
    changes = [SubscriptionChange(name, old.get(name), new.get(name)) for name in sorted(old | new)]
    return [change for change in changes if change.before != change.after]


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
            if not new and path in self._archived:
                found.append(self._change("archived", old, None, self._archival(path)))
            elif not new:
                found.append(self._change("deleted", old, None))
            elif new.path != path:
                found.append(self._change("moved", old, new, Reason("moved", "was", [path])))
            elif _differ(old, new):
                found.append(self._change("changed", old, new))
        return sorted(found, key=lambda change: (KINDS.index(change.kind), change.file))

    def _change(self, kind: str, old: Version | None, new: Version | None, *reasons: Reason) -> Difference:
        latest = new or old
        assert latest
        memory_type = latest.memory.type if latest.memory else "file"
        texts = Change("", old and self._before.text(old.path), new and self._after.text(new.path))
        diff = without_checksum_lines(diff_lines(texts))
        remarks = self._remarks_on(new) if new else []
        return Difference(kind, latest.id, memory_type, latest.path, diff, [*remarks, *reasons])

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
        if not old.memory or not old.memory.subscription:
            return False
        winner = self._after.by_key.get(old.memory.key)
        if winner and winner.memory and not winner.memory.subscription:
            return False
        local = self._before.locals.get(old.memory.key)
        return bool(local and self._before.overrides(local, old))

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
