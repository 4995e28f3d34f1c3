"""`init`: making a store and getting this clone ready to use it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from engram.adopt import adopt_user_settings, is_foreign_store
from engram.app.config import configure
from engram.app.first_steps import SET_UP
from engram.app.git_hooks import advice, install_hooks
from engram.app.reindex import prepare, prepare_model, wait_for_vectors
from engram.app.save import propose
from engram.app.upgrade import Upgraded, refresh_untracked, upgrade_store, workspace_for_setup
from engram.approval.commit import writing
from engram.approval.decision import Decider, Decision
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.queue import enqueue, queued
from engram.approval.requests import Action, Change, Request, Rewrite
from engram.errors import EngramError, UsageError
from engram.git.repo import Repo
from engram.index.library import Library
from engram.memory.model import FOLDERS, is_memory_path, original_path
from engram.memory.parse import memory_id_in
from engram.merge.files import merge_file
from engram.serving.meaning import start_embedding
from engram.stores.scaffold import scaffold_texts
from engram.stores.session import Session, private_root
from engram.stores.store import WORKSPACE_PREFIX, Store, own_store, project_store
from engram.text import did, in_style_of, normalised, read_exactly, write_whole

_MOST_EMBEDDED_AT_ONCE = 500
"""More memories than this get their vectors in the background."""

UNIGNORE = f"!{WORKSPACE_PREFIX}**"
_IGNORE_FILE = ".agents/.gitignore"
_FUTURE_IGNORE = b"/.engram/\n/.gitignore\n"
"""What that holds to keep a private store out of a repository that is made later."""


@dataclass(kw_only=True)
class Setup(Upgraded):
    store: Store
    memories: int = 0
    locked: int = 0
    """How many more memories are encrypted in this clone."""


def init(
    session: Session, *, private: bool = False, hooks: bool = True, model: bool = True, dry_run: bool = False
) -> Setup:
    """Sets up the workspace store, and adopts the global one if it is the TypeScript engram's."""
    store, notes = workspace_for_setup(session, private, dry_run)
    done = Setup(store=store, notes=notes + adopt_user_settings(dry_run))
    now = session.refreshed()
    done.add(upgrade_store(now, store, "init", dry_run))
    if now.global_store and is_foreign_store(now.global_store.root):
        done.add(upgrade_store(now, now.global_store, "init", dry_run))
    if hooks and session.project:
        done.notes += _install_hooks(session.project, dry_run)
    if not dry_run:
        _hide_from_future_repository(session)
        if store.prefix:
            write_whole(store.state_dir / SET_UP, "")
        _make_ready(session, done, model)
    return done


def init_global(session: Session, *, model: bool = True, dry_run: bool = False) -> Setup:
    done = Setup(store=session.store("global"), notes=adopt_user_settings(dry_run))
    done.add(upgrade_store(session.refreshed(), done.store, "init", dry_run))
    if not dry_run:
        _make_ready(session, done, model)
    return done


def with_settings(session: Session, settings: Mapping[str, str | None], dry_run: bool) -> Session:
    """Sets those that have a value, each in its own layer, and opens the session again."""
    for key, value in settings.items():
        if value:
            configure(session, {key: value}, dry_run=dry_run)
            session = session.refreshed()
    return session


def _install_hooks(project: Repo, dry_run: bool) -> list[str]:
    states = install_hooks(project, dry_run)
    installed = "a merge driver (it lets git merge edits to one memory)"
    if any(hook.runs or hook.is_installable for hook in states):
        installed = f"the git hooks (they check commits against your rules) and {installed}"
    return [f"{did('Installed', 'install', dry_run)} {installed}.", *advice(states)]


def ignoring_rule(session: Session) -> str | None:
    """The rule by which git ignores a store that the project does not have yet, if one more line would lift it."""
    project = session.project
    if not project or (session.tracked and session.tracked.tree) or project.sha256:
        return None
    rule = project.ignore_rule(f"{WORKSPACE_PREFIX}rules/any.md")
    # Git looks into no folder that is ignored as a whole.
    return rule if rule and not project.is_ignored(f"{WORKSPACE_PREFIX}.gitattributes") else None


def stop_ignoring(session: Session) -> None:
    path = session.root / ".gitignore"
    text = read_exactly(path) or ""
    lines = [*normalised(text).splitlines(), UNIGNORE]
    write_whole(path, in_style_of(text, "\n".join(lines) + "\n"))


def _hide_from_future_repository(session: Session) -> None:
    """A later `git init` in this folder must not pick up the private store."""
    ignore = session.root / _IGNORE_FILE
    if not session.project and not ignore.exists():
        ignore.write_bytes(_FUTURE_IGNORE)


def _make_ready(session: Session, done: Setup, model: bool) -> None:
    """Everything that git does not carry: empty folders, the model, the index and the vectors."""
    for folder in (*FOLDERS.values(), "archive", "inbox"):
        (done.store.root / folder).mkdir(parents=True, exist_ok=True)
    session = session.refreshed()
    refresh_untracked(session)
    if model:
        done.notes += prepare_model(session)
    done.notes += prepare(session)
    if Library(session).size < _MOST_EMBEDDED_AT_ONCE:
        wait_for_vectors(session)
    else:
        start_embedding(session)
    library = Library.of(session, [done.store.refreshed()])
    done.memories = library.size
    done.locked = sum(index.locked for index in library.indexes)


def share(session: Session, decide: Decider, dry_run: bool) -> list[Outcome]:
    """Proposes every file of the private store. Once all are committed, that store is put aside."""
    project = session.require_project()
    private = session.workspace
    if not private or not private.is_private or not private.exists:
        return []
    tracked = project_store(project.work_tree)
    assert tracked
    _refuse_obstacles(project, private)
    requests = _requests(private, tracked)

    def decide_and_make_room(plans: list[Plan]) -> Decision:
        decision = decide(plans)
        if decision.is_skip:
            return Decision("cancel")
        if decision.verdict == "wait":  # queued, it would be approved later with nobody to put the store aside
            return Decision("preview")
        if decision.verdict == "approve":
            _make_room(project, private)
        return decision

    # Planned as it will be afterwards, when the private store is no longer read.
    afterwards = session._replace(workspaces=(tracked,))
    outcomes = propose(afterwards, [tracked], requests, decide_and_make_room)
    outcome = outcomes[-1]
    if outcome.status == "saved" or (outcome.status == "unchanged" and not dry_run):
        _make_room(project, private)
        outcome.notices.append(_put_aside(project, tracked.refreshed()))
    return outcomes


def _refuse_obstacles(project: Repo, private: Store) -> None:
    if project.sha256:
        raise UsageError("memory cannot be shared here: this repository uses SHA-256, which Engram cannot read.")
    if (project.work_tree / ".agents").is_symlink() or (project.work_tree / WORKSPACE_PREFIX).is_symlink():
        raise UsageError(f"{WORKSPACE_PREFIX} is behind a symbolic link. Replace that with a folder first.")
    if _is_attached(project, private):
        raise UsageError(
            f"{WORKSPACE_PREFIX} is a submodule or a worktree, which moving would break. Share it by pushing it. Or "
            "copy its memory files, remove it with git, run `engram init`, and put the copies in the new store."
        )
    rule = project.ignore_rule(f"{WORKSPACE_PREFIX}rules/any.md")
    if rule and not (rule.startswith(f"{_IGNORE_FILE}:") and _has_own_ignore_file(project)):
        is_about_us = ".agents" in rule.rpartition(":")[2] or ".engram" in rule
        step = "Remove that line" if is_about_us else f"Add the line `{UNIGNORE}` to .gitignore"
        raise UsageError(f"git ignores {WORKSPACE_PREFIX} (rule {rule}). {step}, then run this again.")
    if private.edited_paths():
        raise EngramError("hand edits of private memory wait for approval. Run `engram review` first.")


def _is_attached(project: Repo, private: Store) -> bool:
    """Whether git has noted elsewhere where the store's repository lies."""
    folder = WORKSPACE_PREFIX.rstrip("/")
    return (private.root / ".git").is_file() or folder in project.tracked_files(folder)


def _has_own_ignore_file(project: Repo) -> bool:
    path = project.work_tree / _IGNORE_FILE
    return path.is_file() and path.read_bytes() == _FUTURE_IGNORE


def _requests(private: Store, tracked: Store) -> list[Request]:
    """One for each memory, archived or not, so that a person can pick; and one for the store's other files."""
    requests: list[Request] = []
    others = []
    for change in _changes(private, tracked):
        if is_memory_path(original_path(change.path)):
            why = "the team has this memory too, and both wordings are kept" if change.before else ""
            requests.append(Rewrite(Action.SHARE, memory_id_in(change.path, change.after or ""), [change], why))
        else:
            others.append(change)
    return [*requests, Rewrite(Action.SET_UP, "the memory store", others)]


def _changes(private: Store, tracked: Store) -> list[Change]:
    """What the tracked store lacks. Where it has the file too, the two are merged; its own scaffolding stays."""
    if not private.tree:
        return []
    objects = private.objects()
    changes = []
    for path, file in objects.files(private.tree):
        before = tracked.committed_text(path)
        if not file.is_regular or (before is not None and path in scaffold_texts({})):
            continue
        text = objects.text(file.blob, path)
        if before is not None and _has_all_lines(before, text):
            continue
        merged = merge_file(path, None, before, text)
        if merged and is_memory_path(original_path(path)):
            changes.append(Change(path, before, merged.text("both")))
        elif merged and not merged.conflicts and merged.text() != before:  # the team's settings win
            changes.append(Change(path, before, merged.text()))
    return changes


def _has_all_lines(text: str, other: str) -> bool:
    return set(other.splitlines()) <= set(text.splitlines())


def _make_room(project: Repo, private: Store) -> None:
    """A store that was made before the repository lies where the tracked one goes. It stays private where it moves."""
    if private.root == private_root(project) or not private.exists:
        return
    private_root(project).parent.mkdir(exist_ok=True)
    private.root.rename(private_root(project))
    if _has_own_ignore_file(project):
        (project.work_tree / _IGNORE_FILE).unlink()


def _put_aside(project: Repo, tracked: Store) -> str:
    """Returns what became of the private store. Its history is kept, and what waited in it moves over."""
    private = own_store("workspace", private_root(project))
    with writing(private) as now:
        left = [change for change in _changes(now, tracked) if change.before is None]
        if left:
            return "What you left out stays private, and so do new saves. `engram init --shared` offers the rest."
        for proposal in queued(now):
            if proposal.requests:
                enqueue(tracked, proposal.requests, proposal.cause)
        for note in (now.root / "inbox").glob("*.md"):
            (tracked.root / "inbox").mkdir(parents=True, exist_ok=True)
            if not (tracked.root / "inbox" / note.name).exists():
                note.rename(tracked.root / "inbox" / note.name)
    kept = private.root.rename(private.root.with_name(f"private-until-{time.strftime('%Y%m%d-%H%M%S')}"))
    return f"Memory is now shared. The private store and its history are kept in {kept}."
