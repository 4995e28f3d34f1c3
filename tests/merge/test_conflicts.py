"""Finishing what git left unmerged."""

import pytest

from engram.errors import CheckFailed
from engram.memory.model import archived_text
from engram.stores.store import project_store
from engram.unmerged import settle, unmerged_files
from tests.support import STORE, memory_file

PATH = "rules/names.md"


def names(length):
    return memory_file("names", f"Branch names have at most {length} letters.")


def stop_a_merge(project, path, base, ours, theirs):
    project.commit_memories({path: base})
    project.git("switch", "--quiet", "-c", "other")
    project.commit_memories({path: theirs})
    project.git("switch", "--quiet", "main")
    if ours is None:
        project.git("rm", "--quiet", f"{STORE}/{path}")
        project.git("commit", "--quiet", "-m", "Delete it")
    else:
        project.commit_memories({path: ours})
    project.git("merge", "other", code=1)


def the_conflict(project):
    (file,) = unmerged_files(project_store(project.path))
    return file


@pytest.mark.parametrize("length", [12, 13, 14])
def test_a_file_settled_in_an_editor_is_resolved_by_hand_whichever_line_was_kept(project, length):
    stop_a_merge(project, PATH, names(10), names(14), names(12))
    project.write({f"{STORE}/{PATH}": names(length)})
    file = the_conflict(project)
    assert file.is_resolved_by_hand
    assert file.text("ours") == names(length)


def test_our_side_as_git_left_it_is_not_taken_for_a_decision(project):
    project.write({".git/info/attributes": "*.md -merge\n"})
    stop_a_merge(project, PATH, names(10), names(14), names(12))
    assert the_conflict(project).conflicts


def test_keeping_both_is_known_to_contradict(project):
    stop_a_merge(project, PATH, names(10), names(14), names(12))
    (contradiction,) = the_conflict(project).contradictions
    assert "14 letters" in contradiction
    assert "12 letters" in contradiction


def test_an_older_archive_copy_is_not_merged_into_an_edit_against_a_deletion(project):
    older = archived_text(memory_file("names", "Branches need a ticket."), "Old.", "2020-01-01")
    project.commit_memories({f"archive/{PATH}": older})
    stop_a_merge(project, PATH, names(10), None, names(12))
    file = the_conflict(project)
    settle(file, file.text("theirs"))
    assert (project.store / PATH).read_text() == names(12)
    assert (project.store / "archive" / PATH).read_text() == older


def test_settings_are_never_settled_as_two_documents(project):
    stop_a_merge(project, "engram.config.json", *(f'{{"load": {{"limit": {limit}}}}}\n' for limit in (3, 4, 5)))
    file = the_conflict(project)
    with pytest.raises(CheckFailed, match="valid JSON"):
        settle(file, file.text("both"))
