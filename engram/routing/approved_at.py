"""How the project stood when a memory was last approved."""

from collections.abc import Sequence

from engram.git import moves
from engram.git.repo import Repo
from engram.index.database import Entry
from engram.stores.layers import Layer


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
