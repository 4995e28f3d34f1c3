"""take-control --move, and its undo."""

import pytest

from engram.index.library import IGNORE_FILE
from tests.app.sources.importing import memories, read, take
from tests.support import made_up, memory_file

GUIDE = "# Shop\n\n<!-- owner: payments -->\n\n## Testing\n\nRun the suite.\n\n## Logs\n\nJSON only.\n"
RULE = ".cursor/rules/money.mdc"
MONEY = "---\nalwaysApply: true\n---\nStore whole cents.\n"


def test_a_move_is_one_commit_that_undo_takes_back(project):
    windows = "\ufeff" + GUIDE.replace("\n", "\r\n")
    project.commit({"AGENTS.md": windows, "CLAUDE.md": GUIDE, RULE: MONEY})
    start = project.head()
    shown = project.engram("take-control", "--move", stdin="A\n").stdout
    assert f"delete  {RULE}" in shown
    assert project.git("rev-parse", "HEAD^") == start
    assert project.is_clean()
    assert sorted(memories(project)) == ["logs", "money", "testing"]
    for file in ("AGENTS.md", "CLAUDE.md"):
        assert "Run the suite" not in read(project, file)
        assert "owner: payments" in read(project, file)
        assert ".agents/.engram/rules/" in read(project, file)
    assert "\n" not in read(project, "AGENTS.md").replace("\r\n", "")
    assert "stale" not in project.engram("load", "--id", "testing").stdout
    again = project.engram("take-control", "-a", "--move")
    assert "Nothing new" in again.stdout
    assert not again.stderr
    project.engram("undo", stdin="A\n")
    assert project.git("diff", start, "--name-only", "--", ".", ":!*.gitkeep") == ""
    assert project.is_clean()


def test_a_source_that_is_executable_stays_so(project):
    project.write({"AGENTS.md": GUIDE})
    (project.path / "AGENTS.md").chmod(0o755)
    project.git("add", "AGENTS.md")
    project.git("commit", "-m", "Add the guide")
    take(project, "--move")
    assert project.git("ls-tree", "HEAD", "AGENTS.md").startswith("100755")
    assert project.is_clean()


def test_declined_text_stays_under_its_title_and_can_move_later(project):
    project.commit({"AGENTS.md": GUIDE})
    project.engram("take-control", "--move", stdin="A 1\n")
    assert list(memories(project)) == ["testing"]
    assert read(project, "AGENTS.md").startswith("# Shop\n\n<!-- owner: payments -->\n\n## Logs\n\nJSON only.\n\n<!--")
    take(project, "--move")
    assert "JSON only" not in read(project, "AGENTS.md")
    assert read(project, "AGENTS.md").count(":start -->") == 1


def test_what_was_imported_before_moves_and_keeps_its_edits(project):
    project.commit({"AGENTS.md": GUIDE})
    take(project)
    project.commit_memories({"rules/logs.md": memories(project)["logs"] + "- And in UTC.\n"})
    take(project, "--move")
    assert "JSON only" not in read(project, "AGENTS.md")
    assert "And in UTC" in memories(project)["logs"]


def test_the_pointer_goes_to_a_main_file_when_only_rule_files_move(project):
    project.commit({RULE: MONEY})
    take(project, "--move", "--all")
    assert not (project.path / RULE).exists()
    assert ".agents/.engram/rules/" in read(project, "AGENTS.md")
    assert read(project, "README.md") == "A project.\n"
    project.engram("undo", "-a")
    assert not (project.path / "AGENTS.md").exists()


def test_a_linked_file_stays_a_link(project):
    project.write({"AGENTS.md": GUIDE})
    (project.path / "CLAUDE.md").symlink_to("AGENTS.md")
    project.git("add", ".")
    project.git("commit", "-m", "Add guidance")
    take(project, "--move")
    assert (project.path / "CLAUDE.md").is_symlink()
    assert "JSON only" not in read(project, "CLAUDE.md")


def test_text_that_was_masked_stays_in_its_file(project):
    secret = "ghp_" + made_up(36)
    project.commit({"AGENTS.md": f"{GUIDE}\n## Deploy\n\nLog in with {secret}.\n"})
    take(project, "--move")
    assert secret in read(project, "AGENTS.md")
    assert "JSON only" not in read(project, "AGENTS.md")


def test_a_source_with_uncommitted_text_is_refused(project):
    project.commit({"AGENTS.md": GUIDE})
    project.write({"AGENTS.md": GUIDE + "And in UTC.\n"})
    assert "AGENTS.md has uncommitted" in project.engram("take-control", "-a", "--move", code=1).stderr
    assert memories(project) == {}


def test_text_cannot_move_where_the_team_would_lose_it(project):
    project.commit({"AGENTS.md": GUIDE})
    assert "--move" in project.engram("take-control", "-a", "--move", "--scope", "global", code=2).stderr
    assert read(project, "AGENTS.md") == GUIDE


@pytest.mark.parametrize(("answer", "stays"), [("A", False), ("A 1,3", True)])
def test_a_queued_move_happens_only_with_all_its_memories(project, answer, stays):
    project.commit({"AGENTS.md": GUIDE})
    (queued,) = project.data("take-control", "--move", code=3)["results"]
    project.engram("review", queued["proposal"], stdin=f"{answer}\n")
    assert "testing" in memories(project)
    assert ("JSON only" in read(project, "AGENTS.md")) == stays


def test_undo_takes_back_a_move_of_text_that_was_stored_already(project):
    project.save("Never push to main.")
    project.commit({"AGENTS.md": "Never push to main.\n"})
    take(project, "--move")
    assert "Never push" not in read(project, "AGENTS.md")
    project.engram("undo", "-a")
    assert read(project, "AGENTS.md") == "Never push to main.\n"
    assert len(memories(project)) == 1


def test_a_move_lists_what_was_imported_before_as_kept(project):
    project.commit({"AGENTS.md": GUIDE})
    take(project)
    shown = project.engram("take-control", "--move", stdin="A\n").stdout
    assert "[1]  keep  rule  testing" in shown
    assert "Kept rule testing" in shown


def test_text_does_not_move_into_an_earlier_memory_that_is_ignored(project):
    project.commit_memories({"rules/logs.md": memory_file("logs", "Rotate the files weekly.")})
    project.commit({"AGENTS.md": GUIDE})
    assert ("add", "shop-logs") in take(project)
    project.commit({IGNORE_FILE: "rules/shop-logs.md\n"})
    assert "would reach no agent" in project.engram("take-control", "-a", "--move", code=1).stderr
    assert read(project, "AGENTS.md") == GUIDE
