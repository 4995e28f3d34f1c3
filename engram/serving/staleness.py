"""Why a memory may be out of date: its source has changed, or a path or name that it cites has gone.

A source is read once for each state of it, and otherwise costs one `stat`.

A name that is in its file on disk costs one read of that file. Git is asked about a missing one once, and the answer
is kept. As with a path, a name has left only when that is committed.

A path that is on disk costs one `stat`. Git is asked about a missing one once, and the answer is kept.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from engram.cache import KeyValueCache, file_mark
from engram.errors import EngramError
from engram.git import moves
from engram.git.changes import Span, moves_in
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


def place_mark(memory: Memory) -> str | None:
    for mark in memory.items("source_hashes"):
        if mark.startswith(PLACE):
            return mark
    return None


def followed_files(memory: Memory) -> list[str]:
    """The project's files that a memory is a word-for-word copy of a part of. Text that was moved has none."""
    is_copy = any(mark.startswith("text-") for mark in memory.items("source_hashes"))
    if not is_copy or place_mark(memory):
        return []
    return memory.items("source_files")


def sources_cache(store: Store) -> KeyValueCache:
    return KeyValueCache(store.cache_dir / "sources.sqlite")


def changed_sources(library: Library, entries: Sequence[Entry]) -> list[tuple[Entry, ChangedSource]]:
    """A source that is gone has handed over to its memories."""
    by_file: dict[str, list[Entry]] = {}
    for entry in entries:
        for file in followed_files(entry.memory):
            by_file.setdefault(file, []).append(entry)
    changed: list[tuple[Entry, ChangedSource]] = []
    for file, imported in by_file.items():
        if state := file_mark(f"{library.session.root}/{file}"):
            changed += [(entry, ChangedSource(file)) for entry in _changed_in(library, file, state, imported)]
    return changed


def _changed_in(library: Library, file: str, state: str, entries: list[Entry]) -> list[Entry]:
    cache = sources_cache(entries[0].store)
    keys = [f"{entry.blob} {file}" for entry in entries]
    verdicts = cache.get(keys)
    if not all(verdicts.get(key, "").startswith(f"{state} ") for key in keys):
        answers = _compare_with_source(library, file, entries)
        verdicts = {key: f"{state} {is_changed}" for key, is_changed in zip(keys, answers, strict=True)}
        cache.put(verdicts)
    return [entry for entry, key in zip(entries, keys, strict=True) if verdicts[key] == f"{state} True"]


def _compare_with_source(library: Library, file: str, entries: list[Entry]) -> list[bool]:
    from engram.serving.source_marks import changed_in  # brings in hashlib

    text = source_text_or_nothing(f"{library.session.root}/{file}")
    return changed_in(text, [entry.memory for entry in entries])


def source_text_or_nothing(path: str) -> str:
    """Serving goes on without a source that cannot be read. `take-control` says why it cannot."""
    if not os.path.isfile(path):
        return ""
    try:
        return read_source(Path(path))
    except (EngramError, OSError):
        return ""


def approval_key(entry: Entry) -> str:
    """What an answer may be kept under. A memory from another branch is dated anew once it is merged."""
    return entry.blob + entry.layer.ref_of(entry.memory.path)


def commits_at_approval(project: Repo, entries: Sequence[Entry]) -> dict[str, str]:
    """The project's commit at that moment, by the blob of each memory that has one."""
    found = {}
    for layer in {entry.layer for entry in entries}:
        blobs = {layer.store.prefix + entry.memory.path: entry.blob for entry in entries if entry.layer == layer}
        commits = _commits_by_file(project, layer, set(blobs))
        for file, blob in blobs.items():
            commit = commits.get(file)
            if commit:
                found[blob] = commit
    return found


def _commits_by_file(project: Repo, layer: Layer, files: set[str]) -> dict[str, str | None]:
    store = layer.store
    approvals = moves.last_changes(store.repo, store.head or "HEAD", store.prefix, files)
    if store.prefix:
        return {file: commit for file, (commit, _) in approvals.items()} | _commits_of_other_branches(layer, files)
    # A private store shares no history with the project, only a clock.
    at_time = {when: moves.commit_at(project, when) for _, when in set(approvals.values())}
    return {file: at_time[when] for file, (_, when) in approvals.items()}


def _commits_of_other_branches(layer: Layer, files: set[str]) -> dict[str, str | None]:
    """The last commit that HEAD shares with the branch. What HEAD never had has not been removed from it."""
    found: dict[str, str | None] = {}
    store = layer.store
    for origin in layer.origins:
        theirs = files.intersection(store.prefix + path for path in origin.paths)
        if not theirs:
            continue
        fork = store.repo.merge_base(store.head or "HEAD", origin.ref)
        found |= dict.fromkeys(theirs, fork)
    return found


class StaleName(NamedTuple):
    name: str
    path: str

    def __str__(self) -> str:
        return f"{self.name} is no longer in {self.path}"


class _CitedName(NamedTuple):
    entry: Entry
    name: str
    path: str

    @property
    def key(self) -> str:
        return f"{approval_key(self.entry)} {self.path} {self.name}"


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


def _cited_names(cited: Sequence[tuple[Entry, str]]) -> list[_CitedName]:
    files_by_blob: dict[str, set[str]] = {}
    entries = {}
    for entry, path in cited:
        files_by_blob.setdefault(entry.blob, set()).add(path)
        entries[entry.blob] = entry
    citations = []
    for blob, entry in entries.items():
        citations += [_CitedName(entry, *pair) for pair in names_in_files(entry.memory.body, files_by_blob[blob])]
    return citations


def stale_names(project: Repo, cited: Sequence[tuple[Entry, str]]) -> list[tuple[Entry, StaleName]]:
    """`cited` pairs memories with the paths that they cite."""
    files = [(entry, path) for entry, path in cited if os.path.isfile(project.work_tree / path)]
    missing = _missing_on_disk(project.work_tree, _cited_names(files))
    if not missing:
        return []
    cache = KeyValueCache(project.git_dir / "engram" / "citations.sqlite")
    left = {one.key: f"left {file_mark(f'{project.work_tree}/{one.path}')}" for one in missing}
    verdicts = cache.get(left)
    unknown = [one for one in missing if verdicts.get(one.key) not in (_NEVER_THERE, left[one.key])]
    if unknown:
        learnt = _ask_git_about_names(project, unknown, left)
        cache.put(learnt)
        verdicts |= learnt
    return [(one.entry, StaleName(one.name, one.path)) for one in missing if verdicts.get(one.key) == left[one.key]]


def _missing_on_disk(root: Path, citations: list[_CitedName]) -> list[_CitedName]:
    by_path: dict[str, list[_CitedName]] = {}
    for citation in citations:
        by_path.setdefault(citation.path, []).append(citation)
    missing = []
    for path, in_file in by_path.items():
        text = _source_text(root / path)
        if text is not None:
            missing += [citation for citation in in_file if not _holds(text, citation.name)]
    return missing


def _source_text(path: Path) -> str | None:
    """None for a file that cannot be read, or is too large to be written by hand."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            return None
        return decode_loosely(path.read_bytes())
    except OSError:
        return None


def _ask_git_about_names(project: Repo, citations: list[_CitedName], left: Mapping[str, str]) -> dict[str, str]:
    """The verdicts worth keeping. A name that is still at HEAD has none."""
    were_there = _there_at_approval(project, citations)
    verdicts = {citation.key: _NEVER_THERE for citation in citations}
    at_head = moves.texts_at(project, {("HEAD", citation.path) for citation in were_there})
    for citation in were_there:
        verdicts[citation.key] = left[citation.key]
        if _holds(at_head.get(("HEAD", citation.path), ""), citation.name):
            del verdicts[citation.key]
    return verdicts


def _there_at_approval(project: Repo, citations: list[_CitedName]) -> list[_CitedName]:
    commits = commits_at_approval(project, [citation.entry for citation in citations])
    dated = [citation for citation in citations if citation.entry.blob in commits]
    places = {citation.key: (commits[citation.entry.blob], citation.path) for citation in dated}
    texts = moves.texts_at(project, set(places.values()))
    return [citation for citation in dated if _holds(texts.get(places[citation.key], ""), citation.name)]


def names_leaving(
    project: Repo, cited: Sequence[tuple[Entry, str]], before: str, after: str
) -> list[tuple[Entry, StaleName]]:
    """Those that a change takes out of their files. `after` is a commit, or empty for what is staged."""
    citations = _cited_names(cited)
    paths = {citation.path for citation in citations}
    texts = moves.texts_at(project, [(before, path) for path in paths] + [(after, path) for path in paths])
    leaving = []
    for citation in citations:
        new_text = texts.get((after, citation.path))
        was_there = _holds(texts.get((before, citation.path), ""), citation.name)
        if was_there and new_text is not None and not _holds(new_text, citation.name):
            leaving.append(citation)
    return [(one.entry, StaleName(one.name, one.path)) for one in _there_at_approval(project, leaving)]


class StaleCitation(NamedTuple):
    path: str
    renamed_to: str | None

    def __str__(self) -> str:
        if self.renamed_to:
            return f"{self.path} is now {self.renamed_to}"
        return f"{self.path} was removed"


Staleness = StaleCitation | StaleName | ChangedSource


class _Citation(NamedTuple):
    entry: Entry
    path: str

    @property
    def key(self) -> str:
        return f"{approval_key(self.entry)} {self.path}"


def stale_citations(library: Library, entries: Sequence[Entry]) -> dict[str, list[Staleness]]:
    """By each entry's name. Global memories belong to no one project, so their paths are not followed."""
    own = [entry for entry in entries if entry.store.scope != "global"]
    stale: dict[str, list[Staleness]] = {}
    for entry, reason in [*changed_sources(library, own), *_moved(library, own)]:
        stale.setdefault(entry.name, []).append(reason)
    return stale


def leaving_with(
    project: Repo, span: Span, citing_gone: Sequence[tuple[Entry, str]], citing_changed: Sequence[tuple[Entry, str]]
) -> list[tuple[Entry, Staleness]]:
    """What a change makes stale, among the memories that cite a path which it removes or a file which it edits."""
    found: list[tuple[Entry, Staleness]] = []
    if citing_gone:
        went = moves_in(project, span)
        found += [(entry, StaleCitation(path, moves.destination(went, path))) for entry, path in citing_gone]
    found += names_leaving(project, citing_changed, span.parents[0], span.end or "")
    return found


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


def _moved(library: Library, entries: Sequence[Entry]) -> list[tuple[Entry, Staleness]]:
    project = library.session.project
    if not project:
        return []
    citations = _citations(library, entries)
    return [*_moved_paths(project, citations), *stale_names(project, citations)]


def _moved_paths(project: Repo, citations: list[_Citation]) -> list[tuple[Entry, Staleness]]:
    missing = [citation for citation in citations if not os.path.lexists(f"{project.work_tree}/{citation.path}")]
    if not missing:
        return []
    fates = _fates(project, missing)
    moved: list[tuple[Entry, Staleness]] = []
    for citation in missing:
        fate = fates.get(citation.key, _NEVER_THERE)
        if fate == _GONE:
            moved.append((citation.entry, StaleCitation(citation.path, None)))
        elif fate != _NEVER_THERE:
            moved.append((citation.entry, StaleCitation(citation.path, fate)))
    return moved


def _citations(library: Library, entries: Sequence[Entry]) -> list[_Citation]:
    citations = []
    for index in library.indexes:
        own = {entry.number: entry for entry in entries if entry.layer == index.layer}
        if own:
            citations += [_Citation(own[number], path) for number, path in cited_paths(index, own)]
    return citations


def _fates(project: Repo, citations: list[_Citation]) -> dict[str, str]:
    """For each citation's key: the path's new name, or that it is gone or was never there."""
    cache = KeyValueCache(project.git_dir / "engram" / "citations.sqlite")
    fates = {}
    for key, fate in cache.get(citation.key for citation in citations).items():
        if fate in (_NEVER_THERE, _GONE) or os.path.lexists(project.work_tree / fate):
            fates[key] = fate
    if unknown := [citation for citation in citations if citation.key not in fates]:
        learnt = _ask_git(project, unknown)
        cache.put(learnt)
        fates |= learnt
    return fates


def _ask_git(project: Repo, citations: list[_Citation]) -> dict[str, str]:
    places = _places_at_approval(project, citations)
    were_there = moves.existing(project, set(places.values()))
    paths = {path for _, path in were_there}
    names_now = {path: moves.follow(project, path) for path in paths}
    fates = {}
    for citation in citations:
        if places.get(citation.key) not in were_there:
            fates[citation.key] = _NEVER_THERE
        elif names_now[citation.path] != citation.path:  # else it is still at HEAD, and missing on disk only
            fates[citation.key] = names_now[citation.path] or _GONE
    return fates


def _places_at_approval(project: Repo, citations: list[_Citation]) -> dict[str, tuple[str, str]]:
    """For each citation's key: the project's commit when its memory was last approved, and the path."""
    commits = commits_at_approval(project, [citation.entry for citation in citations])
    return {one.key: (commits[one.entry.blob], one.path) for one in citations if one.entry.blob in commits}
