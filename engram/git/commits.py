"""Making a commit object as the user's git configuration says."""

from collections.abc import Sequence

from engram.errors import CannotCommit
from engram.git.repo import GitError, Repo


def create_commit(repo: Repo, tree: str, parents: Sequence[str], message: str, author_of: Repo | None = None) -> str:
    """`author_of` lends its identity and signing set-up, so that a private store commits as its project does."""
    source = author_of or repo
    options: list[str] = []
    if author_of:
        entries = author_of.ask("config", "-z", "--get-regexp", r"^(user|author|committer|gpg)\.") or ""
        options = [word for entry in entries.split("\0") if entry for word in ("-c", entry.replace("\n", "=", 1))]
    # commit-tree, being plumbing, does not read commit.gpgSign.
    signs = source.ask("config", "--type=bool", "--get", "commit.gpgSign") == "true"
    arguments = [word for parent in parents for word in ("-p", parent)] + (["-S"] if signs else [])
    try:
        return repo.run(
            *options, "-c", "i18n.commitEncoding=UTF-8", "commit-tree", *arguments, tree, stdin=message.encode()
        )
    except GitError as error:
        if "tell me who you are" in error.detail or "empty ident" in error.detail:
            raise CannotCommit("git has no identity; set user.name and user.email with `git config`") from None
        cause = "signing failed" if signs else "git could not write the commit"
        raise CannotCommit(f"{cause}: {' '.join(error.detail.split())}") from None
