"""`sync`: fetch, merge, verify and push the active profile's one branch."""

from engram.app.sync.synced import Synced
from engram.errors import EngramError
from engram.git import network
from engram.git.branches import count_commits
from engram.git.network import Remote
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import did

UNATTENDED_SECONDS = 60


def remote_of(session: Session, timeout: float | None = None) -> Remote | None:
    store = session.store("global")
    name = session.settings.text("global_git.remote")
    url = session.settings.text("global_git.remote_url")
    configured = _configured_url(store, name)
    if not url and not configured:
        return None
    if url and configured and url != configured:
        name = f"engram-{name}"  # that remote is somewhere else, and its tracking branches are not ours to move
    branch = session.settings.text("global_git.branch")
    if session.profile and session.profile.branch:
        branch = session.profile.branch
    return Remote(name, url or name, branch, timeout)


def _configured_url(store: Store, name: str) -> str | None:
    if not store.exists:
        return None
    return store.repo.config(f"remote.{name}.url")


def sync_state(session: Session) -> dict[str, object] | None:
    """As of the last sync; it does not touch the network."""
    store = session.global_store
    if not store:
        return None
    remote = remote_of(session)
    if not remote:
        return None
    unpushed = 0
    if store.head:
        unpushed = count_commits(store.repo, store.head, network.last_seen(store.repo, remote))
    return {"remote": remote.shown, "unpushed": unpushed, "automatic": session.settings.flag("global_git.enabled")}


def sync(session: Session, timeout: float | None, dry_run: bool = False) -> Synced:
    """A timeout also means that nobody is there to answer a prompt."""
    remote = remote_of(session, timeout)
    if not remote:
        raise EngramError("this profile has no remote. Set one with `engram config set global_git.remote_url <url>`.")
    store = session.store("global").created()
    theirs = network.fetch(store.repo, remote)
    store = store.refreshed()  # an approval may have been made while we waited for the remote
    if theirs == store.head:
        return Synced(remote.shown)
    from engram.app.sync.exchange import exchange, preview  # most syncs have nothing to do, and need no pygit2

    if dry_run:
        return preview(session, store, remote, theirs)
    return exchange(session, store, remote, theirs)


def sync_lines(done: Synced, dry_run: bool = False) -> list[str]:
    lines = []
    if done.pulled:
        lines.append(f"{did('Pulled', 'pull', dry_run)} from {done.remote}.")
    if done.pushed:
        lines.append(f"{did('Pushed', 'push', dry_run)} to {done.remote}.")
    if not lines:
        lines.append(f"Already in step with {done.remote}.")
    return lines + done.remarks
