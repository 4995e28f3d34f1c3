"""Judging uncommitted work, a commit or a range: the code against the rules, and the memory files.

Every commit waits for this, so each part is imported only once the change turns out to concern it.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from engram.errors import Problem
from engram.git.changes import ChangedFile, Span, changed_files, staged_span, uncommitted_changes
from engram.git.repo import Repo
from engram.index.database import Entry
from engram.index.library import Library
from engram.rules.enforced import Rule, Violation, enforced_rules, library_at, rule_library
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store


class Verdict(NamedTuple):
    blocking: list[str]
    remarks: list[str]


def check_lines(session: Session, span: Span | None) -> tuple[int, list[Violation]]:
    """How many rules are enforced, and what breaks them in the span or, with none, in all uncommitted work."""
    from engram.rules.checks import fields_reading, span_violations
    from engram.rules.lines import is_same_scope, violations

    project = session.require_project()
    fields = fields_reading("changes")
    if span and span.end:
        session = session.as_committed()  # a range must get the same answer here as in CI
        fields += fields_reading("changed paths")
    rules = enforced_rules(rule_library(session), *fields)
    if span:
        rules += _rules_at_either_end(session, span, fields)
    if not rules:
        return 0, []
    count = len({rule.memory.key for rule in rules})
    if span:
        return count, span_violations(project, span, rules)
    return count, violations(rules, uncommitted_changes(project, partial(is_same_scope, rules)))


def _rules_at_either_end(session: Session, span: Span, fields: list[str]) -> list[Rule]:
    """A range answers to the rules of both its ends, whichever of them is checked out."""
    store = session.tracked
    if not store:
        return []
    rules = []
    for commit in (span.target, span.end):
        if commit and commit != store.head:
            rules += enforced_rules(library_at(session, store, commit), *fields)
    return rules


def verify(session: Session, scope: str | None, span: Span | None, signed: bool) -> tuple[int, list[Problem]]:
    """How many memory files there are, and their problems: all in a scope, or only those that the span introduces.

    With `signed`, an unsigned approval is one.
    """
    from engram.quality.verify import introduced_problems, unsigned_approvals, verify_store

    stores = [store for store in session.workspaces if store.prefix] if span else session.stores_in(scope)
    problems = []
    for store in stores:
        problems += introduced_problems(session, store, span) if span else verify_store(session, store)
        if signed:
            problems += unsigned_approvals(store, f"{span.parents[0]}..{span.end}" if span else None)
    return sum(index.state.files for index in Library.of(session, stores).indexes), problems


def judge_staged(session: Session, hook: str) -> Verdict:
    """The pre-commit framework runs the two halves as hooks of their own, `verify` and `check`."""
    verdict = Verdict([], [])
    project, store = session.project, session.tracked
    if not project:
        return verdict
    span = staged_span(project, store.head if store else project.resolve("HEAD"))  # a store has looked it up already
    files = changed_files(project, span, span.parents[0])
    if hook != "check" and store and any(file.path.startswith(WORKSPACE_PREFIX) for file in files):
        verdict = _verify_staged(session, store, span)
    if hook != "verify" and files:
        library = rule_library(session)
        verdict.blocking.extend(_forbidden_lines(library, project, span, files))
        verdict.remarks.extend(_moved_citations(library, project, span, files))
    return verdict


def _verify_staged(session: Session, store: Store, span: Span) -> Verdict:
    from engram.app.arrivals import after_merge_lines
    from engram.quality.verify import introduced_problems, library_after
    from engram.unmerged import settle_safe

    remarks = [f"merged and staged {file.path}" for file in settle_safe(store)[0]]
    problems = [str(problem) for problem in introduced_problems(session, store, span)]
    # No post-merge hook follows a squash, or a merge that stopped at a conflict, so this is the moment to look.
    git_dir = store.repo.git_dir
    is_last_chance = (git_dir / "MERGE_HEAD").exists() or (git_dir / "SQUASH_MSG").exists()
    if not problems and is_last_chance and len(span.parents) == 2:
        remarks += after_merge_lines(library_after(session, store, span), *span.parents)
    return Verdict(problems, remarks)


def _forbidden_lines(library: Library, project: Repo, span: Span, files: list[ChangedFile]) -> list[str]:
    rules = enforced_rules(library, "forbid")
    if not any(rule.covers(file.path) for rule in rules for file in files):
        return []
    from engram.app.stats import count_refused
    from engram.rules.lines import violations_in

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
