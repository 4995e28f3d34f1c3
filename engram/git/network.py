"""Talking to remotes: fetching, pushing, and reading another repository's commit."""

import gc
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from engram.errors import EngramError, UsageError
from engram.git.address import Address, without_login
from engram.git.branches import default_branch, local_namesake, short_name
from engram.git.commits import run_locking, wait_for_ref
from engram.git.repo import GitError, Repo, create, one_a_line
from engram.text import read_exactly, write_whole

_ATTEMPTS = 8
_UNSEEN_PROMPTS_OFF = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
_LOST_RACE = (
    r"non-fast-forward|fetch first|cannot lock ref|failed to update ref|incorrect old value|reference already exists"
)
_REFUSED_LOGIN = (
    r"Permission denied \(|Authentication failed|could not read (?:Username|Password)|returned error: 40[13]"
)
_NAME_TAKEN = "exists; cannot create"
_NOT_PUSHED = "failed to push some refs"
_EXPLAINED = r"(?m)^(?:fatal:|remote:|To )"
"""Git gives a cause for every failed push but one that a hook here has refused."""
_HOSTED = (
    r"(?:(?P<scheme>\w+)://)?(?:[\w.-]+@)?(?P<host>[\w.-]+)(?:(?P<port>:\d+)/|[:/])(?P<project>[\w./-]+?)(?:\.git)?/?"
)
_PUBLIC_HOSTS = ("github.com", "gitlab.com", "bitbucket.org")
_PULL_REQUEST_PAGES = {
    "github": "compare/{base}...{branch}?quick_pull=1",
    ".ghe.com": "compare/{base}...{branch}?quick_pull=1",
    "gitlab": "-/merge_requests/new?merge_request%5Bsource_branch%5D={branch}",
    "bitbucket.org": "pull-requests/new?source={branch}",
}

_FETCHED = "refs/upstream"
_NO_SUCH_REF = "couldn't find remote ref"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head")
_ONE_COMMIT = ("--depth=1", "--no-recurse-submodules", "--no-auto-gc")


class Remote(NamedTuple):
    name: str
    address: str
    """A URL, or the name of a configured remote."""
    branch: str
    timeout: float | None
    """None when a person is watching, who can answer a prompt or press Ctrl-C."""
    command: str = "sync"
    """The one to run again after a failure."""

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{self.name}/{self.branch}"

    @property
    def shown(self) -> str:
        return f"{without_login(self.address)} ({self.branch})"


class Unreachable(EngramError):
    def __init__(self, remote: Remote, error: GitError) -> None:
        cause = without_login(" ".join(error.detail.split())).rstrip(".")
        super().__init__(f"cannot sync with {remote.shown}: {cause}. {_advice(remote, error)}")


def _advice(remote: Remote, error: GitError) -> str:
    command = f"`engram {remote.command}`"
    if _credentials_advice(error):
        return f"{_credentials_advice(error)} Your commits are safe; then run {command}."
    if "[remote rejected]" in error.detail:
        advice = f"Your commits are safe; put right what the host objects to, and run {command} again."
        if remote.command == "publish":
            advice += " If it is the branch's name, set `commit.branch` to another."
        return advice
    if _NOT_PUSHED in error.detail and not re.search(_EXPLAINED, error.detail):
        return (
            "Your pre-push hook seems to have stopped it; `git push --dry-run` shows what the hook says. "
            f"Your commits are safe; put that right, and run {command} again."
        )
    return f"Your commits are safe; run {command} later."


def _credentials_advice(error: GitError) -> str:
    """What to do about a failure that waiting will not mend. Empty for any other."""
    if "Host key verification failed" in error.detail:
        return "ssh does not trust this host's key. Connect to it once in a terminal, and check the key."
    if re.search(_REFUSED_LOGIN, error.detail):
        return "Check git's credentials for it: a key that ssh-agent holds, or a password in a credential helper."
    return ""


def attempts(remote: Remote) -> Iterator[None]:
    """The rounds of fetch, merge, check and push. A caller leaves the loop unless someone else pushed first."""
    for attempt in range(_ATTEMPTS):
        yield
        import random  # most exchanges take one round

        time.sleep(random.uniform(0, 0.1 * 2**attempt))
    raise EngramError(
        f"{remote.shown} kept changing while we pushed. Your commits are safe; run `engram {remote.command}` again."
    )


def _talk(repo: Repo, timeout: float | None, *arguments: str) -> str:
    """With a timeout git has no terminal, so ssh cannot ask for a passphrase either."""
    env = None if timeout is None else _UNSEEN_PROMPTS_OFF
    return repo.run(*arguments, env=env, timeout=timeout)


def fetch(repo: Repo, remote: Remote) -> str | None:
    """The remote branch's commit; None when it has no such branch yet."""
    refspec = f"+refs/heads/{remote.branch}:{remote.tracking_ref}"
    try:
        _talk(repo, remote.timeout, *_FETCH, "--", remote.address, refspec)
    except GitError as error:
        if _NO_SUCH_REF in error.detail:
            write_whole(_source_file(repo, remote), "")
            if remote.command == "publish" and repo.resolve(remote.tracking_ref):  # or it would seem to be there still
                run_locking(repo, "update-ref", "-d", remote.tracking_ref)
            return None
        if not re.search(_LOST_RACE, error.detail):  # another sync here has just fetched it
            raise Unreachable(remote, error) from None
        wait_for_ref(repo, remote.tracking_ref)  # unless its lock is one that a crash left
    _note_source(repo, remote)
    return repo.resolve(remote.tracking_ref)


def push(repo: Repo, remote: Remote, commit: str, lease: str | None = None) -> bool:
    """False when someone else pushed first.

    With a lease the branch may be started again, if it is still at that commit; an empty one means no branch. A host
    that forbids that gives False too.
    """
    ref = f"refs/heads/{remote.branch}"
    options = [] if lease is None else [f"--force-with-lease={ref}:{lease}"]
    try:
        _talk(repo, remote.timeout, "push", "--no-follow-tags", *options, "--", remote.address, f"{commit}:{ref}")
    except GitError as error:
        is_refused_rewrite = lease and "rejected]" in error.detail and not repo.is_ancestor(lease, commit)
        is_lost_race = re.search(_LOST_RACE, error.detail) or "stale info" in error.detail
        if is_refused_rewrite or (is_lost_race and _NAME_TAKEN not in error.detail):
            return False
        raise Unreachable(remote, error) from None
    run_locking(repo, "update-ref", remote.tracking_ref, commit)
    _note_source(repo, remote)
    return True


def remote_default_branch(repo: Repo, remote: Remote) -> str:
    """Asks the remote. The answer is noted where a clone keeps it, for use with no network."""
    try:
        answer = _talk(repo, remote.timeout, "ls-remote", "--symref", "--", remote.address, "HEAD")
    except GitError as error:
        raise Unreachable(remote, error) from None
    named = re.match(r"ref: refs/heads/(\S+)\tHEAD", answer)
    if not named:
        return short_name(local_namesake(default_branch(repo) or "refs/heads/main"))
    run_locking(repo, "symbolic-ref", f"refs/remotes/{remote.name}/HEAD", f"refs/remotes/{remote.name}/{named[1]}")
    return named[1]


def pull_request_page(repo: Repo, remote: Remote, base: str) -> str | None:
    """Where the remote branch is offered for merging into another. None for a host that is not known."""
    address = re.fullmatch(_HOSTED, _url_of(repo, remote.address))
    if not address:
        return None
    host = _web_host(address["host"])
    site = f"https://{host}"
    if address["scheme"] in ("http", "https"):  # SSH's port is not the site's
        site = f"{address['scheme']}://{host}{address['port'] or ''}"
    for name, page in _PULL_REQUEST_PAGES.items():
        if name in host:
            query = page.format(base=quote(base), branch=quote(remote.branch))
            return f"{site}/{address['project']}/{query}"
    return None


def _web_host(host: str) -> str:
    """ssh may reach a public host by another name: `ssh.github.com`, or an alias such as `github.com-work`."""
    for public in _PUBLIC_HOSTS:
        is_alias = "." not in host and public.partition(".")[0] in host
        if is_alias or host.startswith(f"{public}-") or host.endswith(f".{public}"):
            return public
    return host


def _source_file(repo: Repo, remote: Remote) -> Path:
    """It says which address the tracking ref came from, since a remote can be given another."""
    return repo.common_dir / "engram" / "synced" / quote(remote.tracking_ref, safe="")


def _url_of(repo: Repo, address: str) -> str:
    return without_login(repo.run("ls-remote", "--get-url", "--", address))


def _note_source(repo: Repo, remote: Remote) -> None:
    write_whole(_source_file(repo, remote), _url_of(repo, remote.address))


def last_seen(repo: Repo, remote: Remote) -> str | None:
    """The remote branch's commit as of the last exchange with this address. It does not touch the network."""
    source = read_exactly(_source_file(repo, remote))
    if source is not None and source != _url_of(repo, remote.address):
        return None
    return repo.resolve(remote.tracking_ref)


@contextmanager
def fetched(address: Address, branch: str, timeout: float | None) -> Iterator[tuple[Repo, str]]:
    """A temporary repository, and the commit of a branch or tag. With no `timeout`, git may ask for a password."""
    from tempfile import TemporaryDirectory  # slow to import, and `sync` has no use for it

    if not re.fullmatch(r"(?:\w[\w./+@-]*)?", branch):
        raise UsageError(f"{branch!r} is not the name of a branch or a tag.")
    # On Windows a failure can leave a pack open, and it is that failure which must be reported.
    with TemporaryDirectory(prefix="engram-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        create(folder)
        repo = Repo(folder, folder / ".git", folder / ".git")
        _fetch_first(repo, address, branch, timeout)
        yield repo, repo.commit_of(_FETCHED)
        gc.collect()  # a pygit2 repository refers to itself, and keeps its packs open until it is collected


def _fetch_first(repo: Repo, address: Address, branch: str, timeout: float | None) -> None:
    # `sync` pushes to main, and the HEAD of a bare repository may name a branch that was never made.
    names = [branch] if branch else ["HEAD", "main"]
    for name in names:
        try:
            _talk(repo, timeout, *_FETCH, *_ONE_COMMIT, "--", address.for_git, f"{name}:{_FETCHED}")
            return
        except GitError as error:
            if _NO_SUCH_REF not in error.detail:
                raise _unreachable(address, error) from None
    missing = f"no branch or tag {branch!r}" if branch else "no default branch"
    raise EngramError(f"{address.shown} has {missing}. Name one that it has with `--branch`.")


def _unreachable(address: Address, error: GitError) -> EngramError:
    first_paragraph = address.scrubbed(error.detail).partition("\n\n")[0]
    lines = [line.removeprefix("fatal: ").strip(". \r") for line in first_paragraph.split("\n")]
    said = "".join(filter(str.isprintable, "; ".join(lines)))[:500]
    advice = _credentials_advice(error) or "Check that `git ls-remote` can read that address."
    return EngramError(f"cannot fetch {address.shown}: {said}. {advice}")


def blob_sizes(repo: Repo, blobs: Sequence[str]) -> dict[str, int]:
    """Without reading them."""
    sizes = repo.run("cat-file", "--batch-check=%(objectsize)", stdin=one_a_line(blobs)).split()
    return dict(zip(blobs, map(int, sizes), strict=True))
