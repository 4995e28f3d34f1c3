"""Why a memory may be out of date: its source has changed, or a path or name that it cites has gone.

A source is read once for each state of it, and otherwise costs one `stat`. So does a path that is on disk, and a name
that is in its file costs one read of that file. Git is asked about a missing path or name once, and the answer is kept.
Either has gone only when that is committed.
"""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress, product
from pathlib import Path
from typing import Any, NamedTuple

from engram.cache import KeyValueCache, file_mark
from engram.errors import EngramError
from engram.git import history
from engram.git.changes import Span, destination, moves_in
from engram.git.repo import Repo
from engram.index.database import Entry
from engram.index.globs import named_paths
from engram.index.library import Library
from engram.index.queries import cited_paths
from engram.memory.markdown import scan_fences
from engram.memory.model import Memory
from engram.memory.points import split_sentences
from engram.stores.layers import Layer
from engram.stores.store import Store
from engram.text import decode_loosely, read_source

PLACE = "place-"
"""Starts the mark of a source outside the project and the home, of which only the bare name is recorded."""

_LARGEST_FILE = 2_000_000
_LONGEST_LINE = 2000
_SHORTEST_NAME = 3
_WORD = r"`[^`]+`|[^\s`]+"
_NAME = r"(?:[\w$]+(?:\.|::|#))*([A-Za-z_$][\w$]*)(?:\(.*\))?(?: ?= ?.+)?"
_LOOKS_LIKE_CODE = r"\w_\w|\b[a-z]+[A-Z]|\w\(\)"
_UNWANTED = ("never use", "not use", "don't use", "never call", "not call", "don't call", "avoid", "instead of")
"""When the name after one of these leaves a file, the memory has been obeyed."""

_MANY = 50
_SHORT_HISTORY = 500
_NEVER_THERE = "/never"
_GONE = "/gone"


class ChangedSource(NamedTuple):
    path: str

    def __str__(self) -> str:
        return f"{self.path} has changed since this was imported from it; `engram take-control` imports it again"


class StaleName(NamedTuple):
    name: str
    path: str

    def __str__(self) -> str:
        return f"{self.name} is no longer in {self.path}"


class StaleCitation(NamedTuple):
    path: str
    renamed_to: str | None

    def __str__(self) -> str:
        if self.renamed_to:
            return f"{self.path} is now {self.renamed_to}"
        return f"{self.path} was removed"


Staleness = StaleCitation | StaleName | ChangedSource


def stale_citations(library: Library, entries: Sequence[Entry]) -> dict[str, list[Staleness]]:
    """By each entry's name. Global memories belong to no one project, so their paths are not followed."""
    own = [entry for entry in entries if entry.store.scope != "global"]
    stale: dict[str, list[Staleness]] = {}
    for entry, reason in [*changed_sources(library, own), *_moved(library, own)]:
        stale.setdefault(entry.name, []).append(reason)
    return stale


def learn_citations(library: Library) -> None:
    """Asks git about all citations at once, so that later prompts need not ask about a few each."""
    entries = []
    for index in library.indexes:
        entries += index.with_facet("cites")
    stale_citations(library, entries)


def learn_new_citations(library: Library) -> None:
    """After many memories have been indexed, and where the history is short enough for that to be quick."""
    project = library.session.project
    is_due = library.is_of_head and any(index.newly_indexed > _MANY for index in library.indexes)
    if project and is_due and not project.resolve(f"HEAD~{_SHORT_HISTORY}"):
        learn_citations(library)


def place_mark(memory: Memory) -> str | None:
    for mark in memory.items("source_hashes"):
        if mark.startswith(PLACE):
            return mark
    return None


def is_copy(memory: Memory) -> bool:
    """Whether it is a word-for-word copy of a part of its source, and follows that. Text that was moved is not."""
    return any(mark.startswith("text-") for mark in memory.items("source_hashes"))


def sources_cache(store: Store) -> KeyValueCache:
    return KeyValueCache(store.cache_dir / "sources.sqlite")


def source_text_or_nothing(path: str) -> str:
    """Serving goes on without a source that cannot be read. `take-control` says why it cannot."""
    if not os.path.isfile(path):
        return ""
    try:
        return read_source(Path(path))
    except (EngramError, OSError):
        return ""


def answers_about(store: Store, path: str, keys: list[str], work_out: Callable[[str], list[Any]]) -> list[Any]:
    """One answer for each key, worked out from a source's text once for each state of it. No file gives no answers."""
    state = file_mark(path)
    if not state:
        return []
    cache = sources_cache(store)
    kept = cache.get(keys)
    if all(kept.get(key, "").startswith(f"{state} ") for key in keys):
        return [json.loads(kept[key].partition(" ")[2]) for key in keys]
    answers = work_out(source_text_or_nothing(path))
    cache.put({key: f"{state} {json.dumps(answer)}" for key, answer in zip(keys, answers, strict=True)})
    return answers


def changed_sources(library: Library, entries: Sequence[Entry]) -> list[tuple[Entry, ChangedSource]]:
    """A source that is gone has handed over to its memories."""
    by_file: dict[str, list[Entry]] = {}
    for entry in entries:
        if is_copy(entry.memory) and not place_mark(entry.memory):
            for file in entry.memory.items("source_files"):
                by_file.setdefault(file, []).append(entry)
    changed = []
    for file, imported in by_file.items():
        keys = [f"changed {entry.blob} {file}" for entry in imported]
        answers = answers_about(imported[0].store, f"{library.session.root}/{file}", keys, partial(_changed, imported))
        changed += [(entry, ChangedSource(file)) for entry in compress(imported, answers)]
    return changed


def _changed(entries: list[Entry], source: str) -> list[bool]:
    from engram.serving.source_marks import changed_in  # brings in hashlib

    return changed_in(source, [entry.memory for entry in entries])


class _Citation(NamedTuple):
    """A path that a memory cites, or a name in the file at that path."""

    entry: Entry
    path: str
    name: str = ""

    @property
    def key(self) -> str:
        """What its fate is kept under. A memory from another branch is dated anew once it is merged."""
        approval = self.entry.blob + self.entry.layer.ref_of(self.entry.memory.path)
        return f"{approval} {self.path} {self.name}"

    def staleness(self, renamed_to: str | None = None) -> tuple[Entry, Staleness]:
        if self.name:
            return self.entry, StaleName(self.name, self.path)
        return self.entry, StaleCitation(self.path, renamed_to)


def names_in_files(text: str, files: Collection[str]) -> list[tuple[str, str]]:
    """Each name with its file: the next one that its sentence names, or else the last."""
    found: list[tuple[str, str]] = []
    for line, fence_before, fence_after in scan_fences(text):
        if fence_before or fence_after or len(line) > _LONGEST_LINE or not any(file in line for file in files):
            continue
        for sentence in split_sentences(line):
            found += _names_in_sentence(sentence, files)
    return list(dict.fromkeys(found))


def _names_in_sentence(sentence: str, files: Collection[str]) -> Iterator[tuple[str, str]]:
    names: list[str] = []
    file = ""
    for word in re.finditer(_WORD, sentence):
        written = word[0]
        paths = named_paths(written)
        if paths and ("/" in paths[0] or paths[0] in files):
            file = paths[0]
            names += _name_in(f"`{written.strip('`').partition(file)[2].lstrip(':#')}`")  # as in `a.py::name`
            yield from [(name, file) for name in names if file in files]
            names = []
        elif not sentence[: word.start()].rstrip().lower().endswith(_UNWANTED):
            names += _name_in(written)
    yield from [(name, file) for name in names if file in files]


def _name_in(word: str) -> list[str]:
    """Of `Client.send()`, that is `send`. Outside backticks, only what cannot be prose is a name."""
    if not word.startswith("`") and not re.search(_LOOKS_LIKE_CODE, word):
        return []
    name = re.fullmatch(_NAME, word.strip("`,.;:"))
    if not name or len(name[1]) < _SHORTEST_NAME:
        return []
    return [name[1]]


def _holds(text: str, name: str) -> bool:
    """As a whole word. A pattern for each name would be slow to compile."""
    start = text.find(name)
    while start >= 0:
        end = start + len(name)
        beside = text[max(0, start - 1) : start] + text[end : end + 1]
        if not any(letter.isalnum() or letter == "_" for letter in beside):
            return True
        start = text.find(name, end)
    return False


def _cited_names(cited: Sequence[tuple[Entry, str]]) -> list[_Citation]:
    """`cited` pairs memories with the files that they cite."""
    entries = {entry.blob: entry for entry, _ in cited}
    files: dict[str, set[str]] = {}
    for entry, path in cited:
        files.setdefault(entry.blob, set()).add(path)
    citations = []
    for blob, entry in entries.items():
        citations += [_Citation(entry, path, name) for name, path in names_in_files(entry.memory.body, files[blob])]
    return citations


def leaving_with(
    project: Repo, span: Span, citing_gone: Sequence[tuple[Entry, str]], citing_changed: Sequence[tuple[Entry, str]]
) -> list[tuple[Entry, Staleness]]:
    """What a change makes stale, among the memories that cite a path which it removes or a file which it edits."""
    went = moves_in(project, span) if citing_gone else {}
    found = [_Citation(entry, path).staleness(destination(went, path)) for entry, path in citing_gone]
    names = _cited_names(citing_changed)
    before, after = span.parents[0], span.end or ""
    texts = history.texts_at(project, set(product([before, after], [one.path for one in names])))
    leaving = []
    for one in names:
        new_text = texts.get((after, one.path))
        was_there = _holds(texts.get((before, one.path), ""), one.name)
        if was_there and new_text is not None and not _holds(new_text, one.name):
            leaving.append(one)
    return found + [one.staleness() for one in _there_at_approval(project, leaving)]


def _moved(library: Library, entries: Sequence[Entry]) -> list[tuple[Entry, Staleness]]:
    project = library.session.project
    if not project:
        return []
    cited = []
    for index in library.indexes:
        if own := {entry.number: entry for entry in entries if entry.layer == index.layer}:
            cited += [(own[number], path) for number, path in cited_paths(index, own)]
    missing = _missing_on_disk(project.work_tree, cited)
    if not missing:
        return []
    fates = _fates(project, missing)
    moved = []
    for citation in missing:
        fate = fates.get(citation.key, _NEVER_THERE)
        if fate != _NEVER_THERE:
            moved.append(citation.staleness(None if fate == _GONE else fate))
    return moved


def _missing_on_disk(root: Path, cited: list[tuple[Entry, str]]) -> list[_Citation]:
    """The paths that are not there, and then the names that are not in their files."""
    missing = [_Citation(entry, path) for entry, path in cited if not os.path.lexists(f"{root}/{path}")]
    by_file: dict[str, list[_Citation]] = {}
    for citation in _cited_names([(entry, path) for entry, path in cited if os.path.isfile(root / path)]):
        by_file.setdefault(citation.path, []).append(citation)
    for path, names in by_file.items():
        with suppress(OSError):
            if (root / path).stat().st_size <= _LARGEST_FILE:  # a larger one is not written by hand
                text = decode_loosely((root / path).read_bytes())
                missing += [citation for citation in names if not _holds(text, citation.name)]
    return missing


def _fates(project: Repo, citations: list[_Citation]) -> dict[str, str]:
    """For each citation's key: that it was never there, a path's new name, or that it is gone or has left its file."""
    cache = KeyValueCache(project.git_dir / "engram" / "citations.sqlite")
    kept = cache.get(one.key for one in citations)
    fates = {one.key: kept[one.key] for one in citations if one.key in kept and _stands(project, one, kept[one.key])}
    if unknown := [one for one in citations if one.key not in fates]:
        learnt = _ask_git(project, unknown)
        cache.put(learnt)
        fates |= learnt
    return fates


def _left(project: Repo, citation: _Citation) -> str:
    """The fate of a name that has left its file, which holds until that file changes."""
    return f"left {file_mark(f'{project.work_tree}/{citation.path}')}"


def _stands(project: Repo, citation: _Citation, fate: str) -> bool:
    if citation.name:
        return fate in (_NEVER_THERE, _left(project, citation))
    return fate in (_NEVER_THERE, _GONE) or os.path.lexists(project.work_tree / fate)


def _ask_git(project: Repo, citations: list[_Citation]) -> dict[str, str]:
    """What is still at HEAD, and missing on disk only, has no fate."""
    were_there = _there_at_approval(project, citations)
    never_there = {one.key for one in citations} - {one.key for one in were_there}
    fates = dict.fromkeys(never_there, _NEVER_THERE)
    paths = {one.path for one in were_there if not one.name}
    paths_now = {path: history.follow(project, path) for path in paths}
    at_head = history.texts_at(project, {("HEAD", one.path) for one in were_there if one.name})
    for one in were_there:
        if one.name and not _holds(at_head.get(("HEAD", one.path), ""), one.name):
            fates[one.key] = _left(project, one)
        elif not one.name and paths_now[one.path] != one.path:
            fates[one.key] = paths_now[one.path] or _GONE
    return fates


def _there_at_approval(project: Repo, citations: list[_Citation]) -> list[_Citation]:
    """Those whose path or name the project had when their memory was last approved."""
    commits: dict[str, str | None] = {}
    for layer in {one.entry.layer for one in citations}:
        commits |= _commits_at_approval(project, layer, [one.entry for one in citations if one.entry.layer == layer])
    dated = []
    for one in citations:
        if commit := commits[one.entry.blob]:
            dated.append((one, (commit, one.path)))
    paths = history.existing(project, {place for one, place in dated if not one.name})
    texts = history.texts_at(project, {place for one, place in dated if one.name})
    there = []
    for one, place in dated:
        is_there = _holds(texts.get(place, ""), one.name) if one.name else place in paths
        if is_there:
            there.append(one)
    return there


def _commits_at_approval(project: Repo, layer: Layer, entries: list[Entry]) -> dict[str, str | None]:
    """The project's commit at that moment, by the blob of each memory."""
    store = layer.store
    head = store.head or "HEAD"
    blobs = {store.prefix + entry.memory.path: entry.blob for entry in entries}
    approvals = history.last_changes(store.repo, head, store.prefix, set(blobs))
    commits: dict[str, str | None] = {file: commit for file, (commit, _) in approvals.items()}
    if not store.prefix:  # a private store shares no history with the project, only a clock
        at_time = {when: history.commit_at(project, when) for _, when in set(approvals.values())}
        commits = {file: at_time[when] for file, (_, when) in approvals.items()}
    for origin in layer.origins:
        # Another branch's memory counts from the fork. What HEAD never had has not been removed from it.
        if theirs := blobs.keys() & {store.prefix + path for path in origin.paths}:
            commits |= dict.fromkeys(theirs, store.repo.merge_base(head, origin.ref))
    return {blob: commits.get(file) for file, blob in blobs.items()}
