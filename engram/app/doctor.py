"""`doctor`: everything that could keep Engram from working here, each with its fix."""

from collections.abc import Iterator

from engram.app.git_hooks import HookState, has_driver, hook_states, install_hooks, line_to_add
from engram.app.link import link_findings
from engram.app.reindex import prepare_model, reindex
from engram.app.status import StoreStatus, status
from engram.app.sync import sync_state
from engram.app.upgrade import Upgraded, outdated_notes, scaffolding, upgrade
from engram.errors import LOCKED, EngramError, Finding, Problem
from engram.git.branches import main_remote
from engram.git.repo import Repo, author_identity, git_version
from engram.quality.verify import verify_store
from engram.serving.model import installed_model, missing_libraries
from engram.stores.profiles import known_workspaces
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import counted, did
from engram.unmerged import stopped_merge

FIX = "engram doctor --fix"
_MOST_PROBLEMS = 10
_OLDEST_GIT = (2, 31)


def diagnose(session: Session, scope: str | None = None, verify: bool = True) -> list[Finding]:
    """`verify` reads every memory, which takes seconds in a large store."""
    findings = list(_git(session))
    overall = status(session)
    for store, state in zip(session.stores, overall.stores, strict=True):
        if store in session.stores_in(scope):
            findings += _store(session, store, state, verify)
    if scope != "global":
        for file in overall.changed_sources:
            message = f"{file} has changed since it was imported"
            findings.append(Finding("warning", "import", message, "engram take-control"))
    for place in overall.damaged_records:
        findings.append(Finding("warning", "record", f"{place} is damaged", "delete that line"))
    if session.project:
        findings += _hooks(hook_states(session.project))
        findings += _merge_driver(session, session.project)
    findings += [Finding("warning", "settings", notice, "engram config view") for notice in session.notices]
    findings += [Finding("warning", "version", note, FIX) for note in outdated_notes(session)]
    findings.append(_routing(session, overall.routing))
    findings += _sync(session)
    findings += _database()
    findings += link_findings(session)
    return findings


def repair(session: Session, findings: list[Finding], dry_run: bool) -> Upgraded:
    """Makes the repairs that some findings call for, as far as they need no decision and lose nothing."""
    subjects = {finding.subject for finding in findings if finding.fix == FIX and finding.severity != "ok"}
    done = Upgraded()
    if subjects - {"hooks", "routing"}:
        done.add(upgrade(session, dry_run, latest=True))
    if session.project and subjects & {"hooks", "merge"}:
        install_hooks(session.project, dry_run)
        done.notes.append(f"{did('Installed', 'install', dry_run)} the git hooks and the merge driver.")
    if "routing" in subjects:
        done.notes += ["Would fetch the model."] if dry_run else prepare_model(session.refreshed())
    if not dry_run:
        done.notes += reindex(session, None).notices
    return done


def _git(session: Session) -> Iterator[Finding]:
    repo = session.project or Repo(session.folder, session.folder, session.folder)
    major, minor = git_version(repo)
    if (major, minor) < _OLDEST_GIT:
        yield Finding("error", "git", f"git {major}.{minor} is too old", "install git 2.31 or later")
    author = author_identity(repo)
    if author:
        yield Finding("ok", "git", f"{major}.{minor}; approvals are by {author}")
    else:
        fix = 'git config --global user.name "…" && git config --global user.email "…"'
        yield Finding("error", "git", "git does not know your name and email, so nothing can be saved yet", fix)


def _store(session: Session, store: Store, state: StoreStatus, verify: bool) -> Iterator[Finding]:
    problems = []
    if state.locked:
        message = f"{state.locked:,} encrypted in this clone, and not served"
        yield Finding("error", store.scope, message, "git-crypt unlock")
    if verify:
        problems = [problem for problem in verify_store(session, store) if problem.cause != LOCKED]
        yield from _problems(store, problems)
    elif state.invalid:
        yield Finding("error", store.scope, f"{len(state.invalid)} invalid, and not served", "engram doctor")
    if state.queued:
        yield Finding("warning", store.scope, f"{len(state.queued)} waiting for your approval", "engram review")
    if state.unheld_approvals:
        message = f"{len(state.unheld_approvals)} approved, but on no branch"
        yield Finding("warning", store.scope, message, "engram restore")
    if state.unpublished:
        message = f"{len(state.unpublished)} approved on {state.memory_branch}, but not published"
        yield Finding("warning", store.scope, message, "engram publish")
    if state.memory_branch and not main_remote(store.repo):
        message = f"approvals go to {state.memory_branch}, and there is no remote to publish it to"
        yield Finding("warning", store.scope, message, "git remote add origin <url>")
    if stopped_merge(store):
        yield Finding("warning", store.scope, "a merge has stopped at a conflict", "engram resolve-conflicts")
    if store == session.workspace and not store.tree:
        yield Finding("warning", store.scope, "this project has no memory store yet", "engram init")
    elif not problems and not state.locked:
        yield Finding("ok", store.scope, f"{counted(state.memories, 'memory')} in {state.path}")


def _problems(store: Store, problems: list[Problem]) -> Iterator[Finding]:
    for problem in problems[:_MOST_PROBLEMS]:
        if problem.kind == "edited":
            yield Finding("warning", store.scope, str(problem), "engram review")
        else:
            yield Finding("error", store.scope, str(problem), f"edit {problem.file}, then run engram review")
    if len(problems) > _MOST_PROBLEMS:
        yield Finding("error", store.scope, f"{len(problems) - _MOST_PROBLEMS} more problems", "engram verify")


def _hooks(states: list[HookState]) -> Iterator[Finding]:
    for hook in states:
        if hook.state in ("shared", "foreign") and not hook.is_installable:
            fix = f"add to {hook.path}: {line_to_add(hook.name)}"
            yield Finding("warning", "hooks", f"{hook.name} does not run Engram", fix)
        elif hook.state == "called" and not hook.runs:
            yield Finding("warning", "hooks", f"{hook.name} is not executable", f"chmod +x {hook.path}")
    if any(hook.state == "framework" for hook in states):
        fix = "engram install-hooks --pre-commit"
        yield Finding("warning", "hooks", "pre-commit owns a hook and does not run Engram", fix)
    missing = [hook.name for hook in states if hook.is_installable and not hook.runs]
    if missing:
        yield Finding("warning", "hooks", f"not running: {', '.join(missing)}", FIX)
    if all(hook.runs for hook in states):
        yield Finding("ok", "hooks", "all six git hooks run Engram")


def _merge_driver(session: Session, project: Repo) -> Iterator[Finding]:
    store = session.tracked
    if not store or not store.tree:
        return
    if not has_driver(project):
        yield Finding("warning", "merge", "git is not set up to merge memories in this clone", FIX)
    elif any(change.path == ".gitattributes" for change in scaffolding(store).changes):
        yield Finding("warning", "merge", "the store's .gitattributes is out of date", FIX)
    else:
        yield Finding("ok", "merge", "git merges edits to memories through Engram")


def _routing(session: Session, state: str) -> Finding:
    # Some platforms have no build of the libraries, so without them there may be nothing to fix.
    if not missing_libraries() and session.settings.flag("vector.enabled") and not installed_model(session.settings):
        message = "the model is not installed, so memories are matched by words only, and not by meaning"
        return Finding("warning", "routing", message, FIX)
    return Finding("ok", "routing", state)


def _sync(session: Session) -> Iterator[Finding]:
    state = sync_state(session)
    if state and state["unpushed"]:
        yield Finding("warning", "sync", f"{state['unpushed']} not pushed to {state['remote']}", "engram sync")
    elif not state and session.global_store and session.settings.flag("global_git.enabled"):
        fix = "engram config set global_git.remote_url <url>"
        yield Finding("warning", "sync", "sync is on, but has no remote", fix)


def _database() -> Iterator[Finding]:
    try:
        known_workspaces()
    except EngramError as error:
        yield Finding("warning", "database", str(error), "delete the file named above")
