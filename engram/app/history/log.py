"""Who approved what, when and how."""

from typing import NamedTuple

from engram.app.history.commits import changes_of, memories_changed_by, recent_commits
from engram.approval.record import digest
from engram.git.history import Commit, blame, commits_by_id, is_shallow_edge, signature_states, store_log
from engram.git.objects import Objects
from engram.index.database import Entry
from engram.memory.header import split_header
from engram.memory.markdown import bare, is_heading, split_statements
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import decode, decode_loosely

SHALLOW = "shallow"
"""The method of whatever was approved in or before the oldest commit of a shallow clone."""


class Approval(NamedTuple):
    scope: str
    commit: str
    author: str
    email: str
    date: str
    subject: str
    memories: list[str]
    method: str
    """`unknown` for a plain git commit, and after a squash or an amend."""
    signature: str


class Provenance(NamedTuple):
    statement: str
    approval: Approval


def log(session: Session, reference: str | None = None, scope: str | None = None, limit: int = 20) -> list[Approval]:
    found = recent_commits(session, reference, scope, limit)
    by_store: dict[Store, list[Commit]] = {}
    for store, commit in found:
        by_store.setdefault(store, []).append(commit)
    approvals = {store: _approvals(store, commits) for store, commits in by_store.items()}
    return [approvals[store][commit.id] for store, commit in found]


def why(entry: Entry) -> list[Provenance]:
    """Each statement, with the newest commit among those that wrote its lines."""
    store = entry.store
    text = decode(store.objects().read(entry.blob, entry.memory.path))
    body = split_header(text).body
    writers = _writers(entry, text)
    approvals = _approvals(store, list(commits_by_id(store.repo, set(writers)).values()))
    age = {commit: position for position, commit in enumerate(approvals)}
    line = text.count("\n") - body.count("\n")
    found = []
    for statement in split_statements(body):
        length = statement.rstrip("\n").count("\n") + 1
        if bare(statement) and not is_heading(statement):
            newest = min(writers[line : line + length], key=lambda commit: age[commit])
            found.append(Provenance(bare(statement), approvals[newest]))
        line += statement.count("\n")
    return found


def _writers(entry: Entry, text: str) -> list[str]:
    """The commit that wrote each line. Git can tell only where the lines that it stores are those of the text."""
    store, path = entry.store, entry.memory.path
    objects = store.objects()
    head = store.repo.commit_of(entry.layer.ref_of(path) or store.head or "HEAD")
    is_as_stored = not objects.may_filter(path) and objects.text(entry.blob).count("\n") == text.count("\n")
    if is_as_stored and store.at(head).blob(path) == entry.blob:
        return blame(store.repo, head, store.prefix + path)
    commits = store_log(store.repo, head, [store.prefix + path])
    writers: dict[str, str] = {}
    for commit in reversed(commits):
        added = _lines_at(store, objects, commit.id, path)
        for parent in commit.parents.split():
            added -= _lines_at(store, objects, parent, path)
        writers |= dict.fromkeys(added, commit.id)
    return [writers.get(line.strip(), commits[0].id) for line in text.split("\n")]


def _lines_at(store: Store, objects: Objects, commit: str, path: str) -> set[str]:
    file = objects.file(commit, store.prefix + path)
    if not file:
        return set()
    return {line.strip() for line in decode_loosely(objects.read(file.blob, path)).split("\n")}


def _approvals(store: Store, commits: list[Commit]) -> dict[str, Approval]:
    """By commit id, in the order given."""
    objects = store.objects()
    approvals = {}
    for commit, signature in zip(commits, signature_states(store.repo, commits), strict=True):
        if is_shallow_edge(objects, commit):
            approvals[commit.id] = _out_of_sight(store, commit)
            continue
        memories, method = _memories_and_method(store, objects, commit)
        approvals[commit.id] = Approval(
            scope=store.scope,
            commit=commit.id,
            author=commit.author,
            email=commit.email,
            date=commit.date,
            subject=commit.subject,
            memories=memories,
            method=method,
            signature=signature,
        )
    return approvals


def _out_of_sight(store: Store, commit: Commit) -> Approval:
    """The commit's author may have had nothing to do with it."""
    return Approval(
        scope=store.scope,
        commit=commit.id,
        author="unknown",
        email="",
        date=commit.date,
        subject="Everything up to the oldest commit of this clone",
        memories=[],
        method=SHALLOW,
        signature="unsigned",
    )


def _memories_and_method(store: Store, objects: Objects, commit: Commit) -> tuple[list[str], str]:
    """A commit's trailers are believed only while their digest still fits what it changes."""
    changed = list(dict.fromkeys(memories_changed_by(store, objects, commit)))
    methods = commit.trailer("Engram-Approval")
    if len(methods) != 1:
        return changed, "unknown"
    if changed and commit.trailer("Engram-Digest") != [digest(changes_of(store, objects, commit))]:
        return changed, "unknown"
    if commit.trailer("Engram-Subscription"):
        return changed, methods[0]
    return commit.trailer("Engram-Memory"), methods[0]
