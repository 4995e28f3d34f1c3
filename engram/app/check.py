"""Checking uncommitted work, a commit or a range against the rules. A git hook runs this on every commit."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from engram.app.stats import count_refused
from engram.git.changes import ChangedFile, Span, changed_files, messages_in, span_changes, uncommitted_changes
from engram.git.repo import Repo
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.model import fold
from engram.rules.checks import fields_reading, judge
from engram.rules.enforced import Rule, Violation, enforced_rules, library_at, rule_library
from engram.rules.lines import is_same_scope, violations, waived_by_trailers
from engram.stores.session import Session


class Verdict(NamedTuple):
    blocking: list[str]
    remarks: list[str]


def check_lines(session: Session, span: Span | None) -> tuple[int, list[Violation]]:
    """How many rules are enforced, and what breaks them in the span or, with none, in all uncommitted work."""
    project = session.require_project()
    if span and span.end:  # a range must get the same answer here as in CI
        session = session.as_committed()
    fields = fields_reading("changes", "changed paths" if span and span.end else "")
    rules = enforced_rules(rule_library(session), *fields)
    if span:
        rules += _rules_at_either_end(session, span, fields)
    if not rules:
        return 0, []
    count = len({rule.memory.key for rule in rules})
    if span:
        return count, _violations_in(project, span, rules) + _missing_changes(project, span, rules)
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


def _violations_in(project: Repo, span: Span, rules: list[Rule]) -> list[Violation]:
    """In a merge, only what is new to every parent."""
    rules = [rule for rule in rules if rule.memory.items("forbid")]
    if not rules:
        return []
    by_parent = []
    for parent in span.parents:
        by_parent.append(violations(rules, span_changes(project, span, parent, partial(is_same_scope, rules))))
    first, *others = by_parent
    new_to_all = set(first).intersection(*others)
    return [violation for violation in first if violation in new_to_all]


def _missing_changes(project: Repo, span: Span, rules: list[Rule]) -> list[Violation]:
    """A trailer in any commit of the range waives one."""
    found = judge(rules, "changed paths", lambda: [file.path for file in changed_files(project, span, span.parents[0])])
    waived = waived_by_trailers(messages_in(project, span).values()) if found else []
    advice = " To waive it, end a commit message with the trailer `Engram-Allow: {}`."
    return [
        one._replace(due=one.due + advice.format(one.id)) for one in dict.fromkeys(found) if fold(one.id) not in waived
    ]


def check_staged(session: Session, span: Span, files: list[ChangedFile]) -> Verdict:
    project = session.project
    if not project or not files:
        return Verdict([], [])
    library = rule_library(session)
    rules = enforced_rules(library, *fields_reading("changes"))
    found = _violations_in(project, span, rules)
    count_refused(rules, [violation.id for violation in found])
    return Verdict(list(map(str, found)), _moved_citations(library, project, span, files))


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
    folders = set()
    for path in removed:
        folder = path
        while "/" in folder:
            folder = folder.rpartition("/")[0]
            folders.add(folder)
    return removed | {folder for folder in folders if not (project.work_tree / folder).exists()}


def _citing(library: Library, paths: set[str], edited: set[str]) -> Iterator[tuple[Entry, str]]:
    """A memory that the same change edits is taken to be seen to."""
    if not paths:
        return
    for index in library.indexes:
        if index.store.scope != "workspace":
            continue
        prefix = index.store.prefix
        for entry, path in index.citing(paths):
            if not prefix or prefix + entry.memory.path not in edited:
                yield entry, path
