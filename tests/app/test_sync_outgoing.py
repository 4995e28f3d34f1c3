"""What `sync` sends, and what it counts as not sent."""

import pytest

from engram.app.config import configure
from engram.app.sync import sync, sync_state
from engram.errors import CheckFailed
from engram.stores.session import open_session
from tests.support import Project, memory_file


@pytest.fixture
def remote(tmp_path):
    return Project.create(tmp_path / "remote.git", "--bare", commit=False)


@pytest.fixture
def notes(tmp_path, home, remote):
    """A person's own repository, used as the global store."""
    notes = Project.create(tmp_path / "notes")
    notes.git("remote", "add", "origin", remote.path)
    notes.git("push", "origin", "main")
    notes.commit({"rules/a.md": memory_file("a", "Sign tags."), "archive/rules/b.md": memory_file("b", "Old.")})
    configure(open_session(home), {"global_path": str(notes.path)})
    return notes


@pytest.mark.parametrize("path", ["diary.txt", "knowledge/diary.txt", "archive/diary.md", "README.md"])
@pytest.mark.parametrize("dry_run", [False, True])
def test_a_commit_that_is_not_memory_is_never_pushed(notes, home, remote, path, dry_run):
    notes.commit({path: "Dear diary\n"})
    notes.git("revert", "--no-edit", "HEAD")
    with pytest.raises(CheckFailed, match=path):
        sync(open_session(home), 30, dry_run)
    assert "Dear diary" not in remote.all_objects()


def test_a_file_that_a_merge_slips_in_is_not_pushed(notes, home):
    notes.git("checkout", "-b", "side", "HEAD~1")
    notes.commit({"rules/c.md": memory_file("c", "Pin images.")})
    notes.git("merge", "--no-commit", "main")
    notes.commit({"diary.txt": "Dear diary\n"})
    with pytest.raises(CheckFailed, match="diary"):
        sync(open_session(home), 30)


def test_commits_of_the_typescript_engram_are_memory(notes, home):
    notes.commit({"memory.index.json": "{}", "changelog.md": "# Log\n", "README.md": "Memory.\n"})
    assert sync(open_session(home), 30).pushed


@pytest.mark.parametrize("by", ["setting", "git"])
def test_nothing_counts_as_pushed_to_a_new_address(notes, home, tmp_path, by):
    sync(open_session(home), 30)
    assert sync_state(open_session(home))["unpushed"] == 0
    empty = Project.create(tmp_path / "empty.git", "--bare", commit=False)
    if by == "git":
        notes.git("remote", "set-url", "origin", empty.path)
    else:
        configure(open_session(home), {"global_git.remote_url": str(empty.path)})
    assert sync_state(open_session(home))["unpushed"] == 2
