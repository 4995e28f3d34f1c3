"""Names that a memory places in a file, as in "`RETRY_LIMIT` in `net/client.py`", and whether they have left it.

A name that is in its file on disk costs one read of that file. Git is asked about a missing one once, and the answer
is kept. As with a path, a name has left only when that is committed.
"""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from engram.cache import KeyValueCache, file_mark
from engram.git import moves
from engram.git.repo import Repo
from engram.index.database import Entry
from engram.index.paths import named_paths
from engram.memory.markdown import scan_fences
from engram.memory.points import split_sentences
from engram.routing.approved_at import approval_key, commits_at_approval
from engram.text import decode_loosely

_LARGEST_FILE = 2_000_000
_LONGEST_LINE = 2000
_SHORTEST_NAME = 3
_WORD = r"`[^`]+`|[^\s`]+"
_NAME = r"(?:[\w$]+(?:\.|::|#))*([A-Za-z_$][\w$]*)(?:\(.*\))?(?: ?= ?.+)?"
_LOOKS_LIKE_CODE = r"\w_\w|\b[a-z]+[A-Z]|\w\(\)"
_UNWANTED = ("never use", "not use", "don't use", "never call", "not call", "don't call", "avoid", "instead of")
"""When the name after one of these leaves a file, the memory has been obeyed."""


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
