"""A store that cannot be read here is never taken for an empty one."""

import pytest

from benchmarks.panel import running_panel
from tests.support import memory_file

UNLOCK = "git-crypt unlock"


@pytest.fixture
def locked(project):
    project.commit({"AGENTS.md": "Never deploy on a Friday.\n"})
    project.commit_memories({f"rules/rule-{number}.md": b"\0GITCRYPT\0ciphertext" for number in range(12)})
    return project


@pytest.mark.parametrize("command", ["list", "list --type rule", "search friday", "stats", "status"])
def test_the_answer_ends_by_naming_the_lock(locked, command):
    assert UNLOCK in locked.engram(*command.split()).stdout.splitlines()[-1]


def test_the_one_notice_of_a_load_names_the_lock(locked):
    (notice,) = locked.engram("load", "friday").stderr.splitlines()
    assert UNLOCK in notice


def test_doctor_has_one_finding_whose_fix_is_to_unlock(locked):
    findings = locked.data("doctor", code=4)["findings"]
    assert [finding["fix"] for finding in findings if finding["subject"] == "workspace"] == [UNLOCK]


@pytest.mark.parametrize("options", [[], ["--staged"], ["--command", "make"]])
def test_a_check_does_not_pass_for_want_of_rules(locked, options):
    assert UNLOCK in locked.engram("check", *options, code=1).stderr


def test_a_commit_is_not_held_up(locked):
    locked.engram("install-hooks")
    locked.write({"app.py": "x = 1\n"})
    locked.git("add", "app.py")
    locked.git("commit", "--quiet", "-m", "Add the app")
    assert locked.is_clean()


def test_an_earlier_export_is_not_emptied(locked):
    earlier = "<!-- exported-engram:start -->\nNever deploy on a Friday.\n<!-- exported-engram:end -->\n"
    locked.write({"RULES.md": earlier})
    assert UNLOCK in locked.engram("export", "--out", "RULES.md", code=1).stderr
    assert (locked.path / "RULES.md").read_text() == earlier


def test_the_panel_names_the_lock_and_offers_no_first_steps(locked):
    with running_panel(locked.path) as panel:
        assert UNLOCK in panel.view("status")
        assert UNLOCK in panel.view("memories")
        assert "No memories yet" not in panel.view("memories")
        assert 'data-load="steps"' not in panel.view("review")


def test_a_store_of_invalid_files_points_to_doctor(project):
    project.commit_memories({"rules/broken.md": "---\nid: [\n---\n"})
    assert "engram doctor" in project.engram("list").stdout
    assert project.data("status")["next"]["command"] == "engram doctor"


def test_an_empty_scope_is_not_an_empty_store(project):
    project.commit_memories({"rules/brief.md": memory_file("brief", "Be brief.")})
    assert "in this scope" in project.engram("list", "--scope", "global").stdout


def test_init_counts_what_is_locked_and_says_to_unlock(locked):
    *_, state, step = locked.engram("init", "--no-model", "--no-hooks").stdout.splitlines()
    assert "12 encrypted memories" in state
    assert UNLOCK in step
