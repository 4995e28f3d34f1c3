"""Taking over from the TypeScript engram: its store, its settings, and what it wrote for agent hosts.

Its memory files are read as they are; only the bookkeeping goes.
"""

import hashlib
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from engram.approval.hand_edits import hand_edits
from engram.approval.requests import Action, Change, Rewrite
from engram.approval.soundness import text_faults
from engram.git.address import with_hidden_password
from engram.git.commits import changed_paths, hash_work_files
from engram.hosts.host import SERVER_KEYS
from engram.hosts.jsonc import Keys
from engram.hosts.parts import Generated, JsonPart, LinkPart, MarkedBlock, Notes, Obsolete, is_npx_server
from engram.memory.model import ARCHIVE, is_memory_path
from engram.settings import SETTINGS, Settings, Value, with_value
from engram.stores.profiles import user_settings_path
from engram.stores.scaffold import scaffold_texts
from engram.stores.store import CONFIG_FILE, Store
from engram.text import BOM, exact_bytes, exact_text, json_text, normalised, read_json, utf8_text, value_at, write_whole

_HASHES = "memory.hashes.json"
_INDEX = "memory.index.json"
_REBUILDABLE = (_HASHES, _INDEX, "memory.graph.json", "memory.vec.sqlite", "agent-hook-cache.json")
# Records that cannot be rebuilt. They leave git, and stay on disk.
_LOCAL_ONLY = ("changelog.md", "inbox/", "traces/", "review/", "policy-audit.jsonl")
_IGNORED = [*(f"/{name}" for name in _LOCAL_ONLY), "/README.md", "*.pre-v3.bak"]
# It wrote every key out, so only a value that differs from its default was someone's choice.
_ITS_DEFAULTS: dict[str, Value] = {key: setting.default for key, setting in SETTINGS.items()} | {
    "scope": "both",
    "rule_variants.enabled": False,
    "graph.max_related": 4,
    "graph.min_related_score": 0.22,
    "live_sync.enabled": False,
    "global_git.enabled": True,
}
# What it wrote into a project for a host that never read it, or no longer needs it.
_HOST_FILES = {
    "claude": ".claude/engram.md",
    "codex": ".agents/engram.md",
    "gemini": ".gemini/engram.md",
    "opencode": ".opencode/skills/engram/SKILL.md",
    "cursor": ".cursor/engram.md",
    "windsurf": ".windsurf/engram.md",
}


class _NpxServer(JsonPart):
    """Its MCP entry."""

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        if is_npx_server(value_at(data, *self.keys)):
            yield self.keys


class Adoption(NamedTuple):
    requests: list[Rewrite]
    notes: list[str]
    kept_on_disk: dict[str, bytes]


def is_foreign_store(root: Path) -> bool:
    return (root / _HASHES).is_file() or (root / _INDEX).is_file()


def left_behind(host_name: str, root: Path) -> list[LinkPart]:
    """Parts that clear away what it wrote into a project for this host."""
    parts: list[LinkPart] = []
    if host_name == "claude" and not _is_read_by_other_hosts(root / "CLAUDE.md"):
        parts.append(MarkedBlock(root / "CLAUDE.md", ""))
    if host_name in ("codex", "gemini"):
        parts.append(_NpxServer(root / ".mcp.json", SERVER_KEYS))
    if host_name in _HOST_FILES:
        parts.append(Generated(root / _HOST_FILES[host_name]))
    return [Obsolete(part) for part in parts]


def _is_read_by_other_hosts(path: Path) -> bool:
    """Through a symbolic link. The block in such a file is theirs."""
    return path.resolve() in (path.with_name("AGENTS.md").resolve(), path.with_name("GEMINI.md").resolve())


def _chosen_settings(document: dict[str, Any]) -> dict[str, Value]:
    values = Settings({"user": document}).values | {"default_profile": str(document.get("default_profile") or "")}
    chosen = {key: value for key, value in values.items() if value not in (_ITS_DEFAULTS[key], SETTINGS[key].default)}
    if "rule_variants.active" in chosen and not values["rule_variants.enabled"]:
        chosen["rule_variants.enabled"] = False
    if "global_git.remote_url" in chosen and values["global_git.enabled"]:
        chosen["global_git.enabled"] = True
    return chosen


def _document(values: dict[str, Value]) -> str:
    document: dict[str, Any] = {}
    for key, value in values.items():
        document = with_value(document, key, value)
    return json_text(document)


def adopt_user_settings(dry_run: bool) -> list[str]:
    path = user_settings_path()
    document = read_json(path)
    if "version" not in document or "global_git" not in document:
        return []
    backup = path.with_name(f"{path.name}.typescript")
    if dry_run:
        return [f"Your settings in {path} would keep your choices; the old file: {backup.name}."]
    shutil.copy(path, backup)  # with its permissions, since it may hold a password
    write_whole(path, _document(_chosen_settings(document)))
    return [f"Your settings in {path} keep your choices; the old file: {backup.name}."]


def _hash_is_wrong(file: Path, recorded: object) -> bool:
    """Git may have changed the line endings since the hash was recorded."""
    text = exact_text(file.read_bytes())
    forms = (text, normalised(text), BOM + normalised(text))
    return recorded not in [hashlib.sha256(exact_bytes(form)).hexdigest() for form in forms]


def _doubtful_paths(store: Store) -> set[str]:
    hashes = read_json(store.root / _HASHES)
    doubtful = set()
    for file in store.root.rglob("*.md"):
        path = file.relative_to(store.root).as_posix()
        if file.is_file() and is_memory_path(path) and _hash_is_wrong(file, hashes.get(path)):
            doubtful.add(path)
    return doubtful


def _adopted_memories(store: Store) -> tuple[list[Rewrite], list[str]]:
    """Requests and notes. Uncommitted memories come along when their recorded hash shows that they were approved."""
    doubtful = _doubtful_paths(store)
    edits, invalid = hand_edits(store)
    requests = []
    waiting = set()
    for edit in edits:
        path = edit.changes[0].path
        if path in doubtful:
            waiting.add(path)
        else:
            requests.append(Rewrite(Action.ADOPT, edit.subject, edit.changes))
    notes = []
    for path in sorted(doubtful):
        note = f"{store.label(path)} does not match its recorded hash, so it was changed without approval."
        if path in waiting:
            notes.append(f"{note} It waits in `engram review`.")
        else:
            notes.append(f"{note} It is committed, so it loads now: read it.")
    for file in invalid:
        notes.append(f"Not adopted: {store.label(str(file))}")
    return requests, notes


def _shared_settings(store: Store) -> tuple[dict[str, str], list[str]]:
    """The store's new settings file, by path, and notes on what that cannot hold."""
    document = read_json(store.root / CONFIG_FILE)
    if not document:
        return {}, []
    shared = {}
    notes = []
    for key, value in _chosen_settings(document).items():
        if "shared" in SETTINGS[key].layers:
            shared[key] = value
        else:
            command = f"engram config set {key} {shlex.quote(with_hidden_password(str(value)))}"
            notes.append(f"A store's file cannot set {key}. To keep it: {command}")
    return {CONFIG_FILE: _document(shared)}, notes


def _on_disk(store: Store, paths: Iterable[str]) -> dict[str, bytes]:
    contents = {}
    for path in paths:
        file = store.root / path
        if file.is_file() and not file.is_symlink():
            contents[path] = file.read_bytes()
    return contents


def _archive_texts(store: Store, dirty: set[str]) -> dict[str, str]:
    """The archived memories that are not committed yet, and are safe to commit."""
    archived = [path for path in dirty if path.startswith(ARCHIVE)]
    texts = {}
    for path, data in _on_disk(store, archived).items():
        text = normalised(exact_text(data))
        if not text_faults(text):
            texts[path] = text
    return texts


def _scaffold(store: Store) -> dict[str, str]:
    lists = _on_disk(store, (".gitignore", ".gitattributes"))
    return scaffold_texts({name: utf8_text(data, name) for name, data in lists.items()}, _IGNORED)


def _changes(store: Store, texts: dict[str, str | None], dirty: set[str]) -> list[Change]:
    """A change to a file that differs on disk names the blob that it replaces there, or "" for no file."""
    present = list(_on_disk(store, dirty.intersection(texts)))
    blobs = hash_work_files(store.repo, [store.prefix + path for path in present], write=True)
    on_disk = dict.fromkeys(dirty, "")
    on_disk.update(zip(present, blobs, strict=True))
    return [Change(path, store.committed_text(path), text, on_disk.get(path)) for path, text in texts.items()]


def plan_adoption(store: Store) -> Adoption:
    requests, memory_notes = _adopted_memories(store)
    changed = changed_paths(store.repo, [store.prefix or "."], ignored=True)
    dirty = {path.removeprefix(store.prefix) for path in changed}

    texts: dict[str, str | None] = {}
    for path, _ in store.objects().files(store.tree):
        if path.startswith(_REBUILDABLE + _LOCAL_ONLY):
            texts[path] = None
    kept = _on_disk(store, [path for path in texts if path.startswith(_LOCAL_ONLY)])
    texts.update(_archive_texts(store, dirty))
    texts.update(_scaffold(store))
    settings, settings_notes = _shared_settings(store)
    texts.update(settings)

    requests.append(Rewrite(Action.ADOPT, "the store of the TypeScript engram", _changes(store, texts, dirty)))
    return Adoption(requests, memory_notes + settings_notes, kept)


def finish_adoption(store: Store, adoption: Adoption) -> None:
    for name in _REBUILDABLE:
        (store.root / name).unlink(missing_ok=True)
    for path, data in adoption.kept_on_disk.items():
        (store.root / path).parent.mkdir(parents=True, exist_ok=True)
        (store.root / path).write_bytes(data)
