"""A name is not an identity, and a rule can be ended from wherever it holds."""

import pytest

from tests.support import STORE

EVAL = r"Never call eval. | TITLE: Security | FORBID: eval\("
PAGE = "Report incidents by pager. | TITLE: Security"


@pytest.fixture
def company(project_template, tmp_path):
    origin = project_template.copy(tmp_path / "company")
    origin.save(EVAL)
    return origin.path


def assert_both_hold(project):
    served = project.engram("load").stdout
    assert "Never call eval." in served
    assert "Report incidents by pager." in served
    project.write({"app.py": "eval(1)\n"})
    project.engram("check", code=4)


def test_across_branches(project):
    project.git("switch", "--quiet", "-c", "f")
    project.save(EVAL)
    project.git("switch", "--quiet", "main")
    project.save(PAGE)
    assert_both_hold(project)


def test_after_a_clean_merge_with_a_subscription(project, company):
    project.git("branch", "f")
    project.engram("subscribe", "-a", company)
    project.git("switch", "--quiet", "f")
    project.commit_memories({"rules/security.md": f"---\nid: security\ntype: rule\n---\n\n{PAGE.split(' |')[0]}\n"})
    project.git("switch", "--quiet", "main")
    project.git("merge", "--quiet", "--no-edit", "f")
    assert_both_hold(project)


def test_between_an_import_and_a_subscription(project, company):
    project.commit({"AGENTS.md": "## Security\n\nReport incidents by pager.\n"})
    project.engram("take-control", "-a")
    project.engram("subscribe", "-a", company)
    assert_both_hold(project)


def test_between_a_project_and_global_memory(project, home):
    project.save(PAGE)
    project.engram("save", "rule", "-a", EVAL, cwd=home)
    assert_both_hold(project)


def test_a_copy_loads_once(project):
    project.save("Be brief.", "--scope", "both")
    assert project.engram("load").stdout.count("Be brief.") == 1


def test_a_rejected_branch_keeps_no_rule_alive(project, tmp_path):
    clone = project.clone(tmp_path / "clone")
    clone.git("switch", "--quiet", "-c", "f")
    clone.save(EVAL)
    clone.git("push", "--quiet", "origin", "f")
    clone.git("switch", "--quiet", "main")
    clone.git("branch", "-D", "f")
    project.git("branch", "-D", "f")
    clone.write({"app.py": "eval(1)\n"})
    clone.engram("check")


def test_ending_a_rule_of_main_from_another_branch_is_asked_about(project):
    project.git("branch", "release-1")
    project.save(EVAL)
    main = project.head()
    project.git("switch", "--quiet", "release-1")
    project.engram("archive", "-a", "security", "--reason", "Not on this branch", code=3)
    assert project.git("rev-parse", "main") == main


@pytest.mark.parametrize("line", ["[1]", "{}", "not json"])
def test_a_bad_line_in_the_record_of_approvals_lifts_no_rule(project, line):
    project.git("branch", "old")
    project.save("Use pnpm. | FORBID_COMMAND: ^npm")
    project.git("switch", "--quiet", "old")
    with (project.path / ".git/engram/approvals.jsonl").open("a") as record:
        record.write(f"{line}\n")
    project.engram("check", "--command", "npm install", code=4)
    assert "approvals.jsonl" in project.engram("status").stdout + project.engram("status").stderr
    assert not (project.path / STORE / "rules/use-pnpm.md").exists()
