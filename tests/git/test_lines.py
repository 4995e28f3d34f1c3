"""The lines that uncommitted work changes."""

from engram.git.changes import untracked_paths, work_tree_changes
from engram.git.discovery import discover


def changed_under(repository, *folders):
    changes = work_tree_changes(discover(repository.path).repo, "HEAD", lambda old, new: True, folders)
    return [(change.old_path, change.path) for change in changes]


def test_only_the_named_folders_are_looked_at(repository):
    repository.commit({"src/a.py": "a\n", "src2/b.py": "b\n"})
    repository.write({"src/a.py": "A\n", "src2/b.py": "B\n", "src/new.py": "c\n", "src2/new.py": "d\n"})
    assert changed_under(repository, "src", "absent") == [("src/a.py", "src/a.py")]
    assert untracked_paths(discover(repository.path).repo, ["src", "absent"]) == ["src/new.py"]


def test_a_file_that_left_the_named_folders_is_not_taken_for_deleted(repository):
    repository.commit({"src/a.py": "a\n", "lib/b.py": "b\n"})
    repository.git("mv", "src/a.py", "lib/a.py")
    assert changed_under(repository, "src") == [("src/a.py", "lib/a.py")]
