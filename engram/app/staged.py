"""Judging what is being committed: the memory files, and the code against the rules.

Every commit waits for this, so each part is imported only once the commit turns out to concern it.
"""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from engram.git.changes import ChangedFile, Span, changed_files, staged_span
from engram.git.repo import Repo
from engram.index.database import Entry
from engram.index.library import Library
from engram.rules.enforced import enforced_rules, rule_library
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX


class Verdict(NamedTuple):
    blocking: list[str]
    remarks: list[str]


def judge_staged(session: Session, hook: str) -> Verdict:
    """The pre-commit framework runs the two halves as hooks of their own, `verify` and `check`."""
    verdict = Verdict([], [])
    project, store = session.project, session.tracked
    if not project:
        return verdict
    span = staged_span(project, store.head if store else project.resolve("HEAD"))  # a store has looked it up already
    files = changed_files(project, span, span.parents[0])
    if hook != "check" and store and any(file.path.startswith(WORKSPACE_PREFIX) for file in files):
        from engram.app.verify import verify_staged

        verdict = Verdict(*verify_staged(session, store, span))
    if hook != "verify" and files:
        library = rule_library(session)
        verdict.blocking.extend(_forbidden_lines(library, project, span, files))
        verdict.remarks.extend(_moved_citations(library, project, span, files))
    return verdict


def _forbidden_lines(library: Library, project: Repo, span: Span, files: list[ChangedFile]) -> list[str]:
    rules = enforced_rules(library, "forbid")
    if not any(rule.covers(file.path) for rule in rules for file in files):
        return []
    from engram.app.check import violations_in
    from engram.app.stats import count_refused

    found = violations_in(project, span, rules)
    count_refused(rules, [violation.id for violation in found])
    return list(map(str, found))


def _moved_citations(library: Library, project: Repo, span: Span, files: list[ChangedFile]) -> list[str]:
    """Remarks on the memories that cite a path or a name which this change takes away."""
    edited = {file.path for file in files}
    citing_gone = list(_citing(library, _gone_paths(project, files), edited))
    citing_changed = list(_citing(library, {file.path for file in files if file.status == "M"}, edited))
    if not citing_gone and not citing_changed:
        return []
    from engram.serving.staleness import leaving_with

    remarks = []
    for entry, reason in leaving_with(project, span, citing_gone, citing_changed):
        remarks.append(f"memory {entry.memory.id} may be stale: {reason}")
    if remarks:
        remarks.append("`engram quality-check` offers the fixes after this commit.")
    return remarks


def _gone_paths(project: Repo, files: list[ChangedFile]) -> set[str]:
    """The removed files, and the folders that went with them."""
    removed = {file.path for file in files if file.status == "D"}
    folders = {str(folder) for path in removed for folder in PurePosixPath(path).parents}
    return removed | {folder for folder in folders if not (project.work_tree / folder).exists()}


def _citing(library: Library, paths: set[str], edited: set[str]) -> Iterator[tuple[Entry, str]]:
    """A memory that the same change edits is taken to be seen to."""
    for index in library.indexes:
        if not paths or index.store.scope != "workspace":
            continue
        prefix = index.store.prefix
        for entry, path in index.citing(paths):
            if not prefix or prefix + entry.memory.path not in edited:
                yield entry, path
