"""Why a memory may be out of date: a path or name that it cites has moved, or its source has changed.

A path that is on disk costs one `stat`. Git is asked about a missing one once, and the answer is kept.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from engram.cache import KeyValueCache
from engram.git import moves
from engram.git.changes import Span, moves_in
from engram.git.repo import Repo
from engram.index.database import Entry
from engram.index.library import Library
from engram.index.queries import cited_paths
from engram.routing.approved_at import approval_key, commits_at_approval
from engram.routing.changed_sources import ChangedSource, changed_sources
from engram.routing.cited_names import StaleName, names_leaving, stale_names

_MANY = 50
_SHORT_HISTORY = 500
_NEVER_THERE = "/never"
_GONE = "/gone"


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
