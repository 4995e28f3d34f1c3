"""Where conflicts wait, deciding them, and finishing the `sync` or `profile merge` that they stopped."""

from collections.abc import Callable
from typing import NamedTuple

from engram.app.profiles import list_profiles, profile_store
from engram.stores.session import Session
from engram.stores.store import Store
from engram.unmerged import Unmerged, settle_safe, stopped_merge, undecided, unmerged_files


class Resolution(NamedTuple):
    resolved: list[Unmerged]
    remaining: list[Unmerged]
    remarks: list[str]
    """What was finished, or what git still needs."""


def conflicted_stores(session: Session) -> list[Store]:
    """The stores to look in: this folder's, and any profile in which a `profile merge` has stopped."""
    stores = session.stores
    for profile in list_profiles(session):
        if profile["in_use"]:
            continue
        store = profile_store(session, profile["name"])
        resume = stopped_merge(store)
        if resume and resume[0] == "profile":
            stores.append(store)
    return stores


def preview_resolution(session: Session) -> Resolution:
    """What would merge safely, and what would need a person."""
    files = []
    for store in conflicted_stores(session):
        files += unmerged_files(store)
    return Resolution([file for file in files if file.is_safe], [file for file in files if not file.is_safe], [])


def resolve_conflicts(session: Session, ask: Callable[[Unmerged], bool]) -> Resolution:
    """Stages what merges safely. `ask` is given each other file, and says whether a person settled it."""
    done = Resolution([], [], [])
    for store in conflicted_stores(session):
        settled, disputed = settle_safe(store)
        for file in disputed:
            if ask(file):
                settled.append(file)
            else:
                done.remaining.append(file)
        done.resolved.extend(settled)
        if settled or stopped_merge(store):
            done.remarks.extend(finish_stopped_merge(session, store))
    return done


def finish_stopped_merge(session: Session, store: Store) -> list[str]:
    """What was done, or what git still needs."""
    resume = stopped_merge(store)
    if not resume:
        operation = store.repo.unfinished_operation()
        return [f"When nothing else is in conflict, finish with `git {operation} --continue`."] if operation else []
    if undecided(store):
        return []
    if resume[0] == "profile":
        return _finish_profile_merge(session, source=resume[1], target=resume[2])
    from engram.app.sync import UNATTENDED_SECONDS, sync  # `status` only looks

    done = sync(session, UNATTENDED_SECONDS)
    return [f"Merged, and in step with {done.remote}.", *done.remarks, *done.notices]


def _finish_profile_merge(session: Session, source: str, target: str) -> list[str]:
    from engram.app.copying import merge_profiles  # `status` only looks

    lines = []
    for outcome in merge_profiles(session, source, target, force=False, dry_run=False):
        if outcome.is_waiting:
            lines.append(f"Queued: {outcome.cause}.")
        else:
            lines.append(f"Merged {source} into {target}.")
    return lines
