"""What a move leaves behind, and the way back from it."""

import pytest

from tests.app.sources.importing import read, take

FILES = {
    "AGENTS.md": "# Shop\r\n\r\nRead [api/AGENTS.md](api/AGENTS.md) first.\r\n\r\n## Tests\r\n\r\n- Run make test.\r\n",
    "api/AGENTS.md": "## Errors\n\n<!-- rule:1 -->\n- Log each error.\n<!-- rule:2 -->\n- Retry 3 times.\n",
    "web/AGENTS.md": "## Errors\n\n- Show a toast.\n",
    ".cursor/rules/sql.mdc": "---\nglobs: *.sql\nalwaysApply: false\n---\nQualify columns.\n",
}


@pytest.fixture
def moved(project):
    project.commit(FILES | {".claude/skills/api/SKILL.md": "Follow ../../../api/AGENTS.md.\n"})
    take(project, "--move")
    return project


def test_a_note_names_the_memories_that_its_own_text_went_to(moved):
    note = read(moved, "api/AGENTS.md")
    assert note.count(".agents/.engram/rules/") == 1
    assert "rule:1" not in note
    assert "<!-- rule:2 -->\n- Retry 3 times." in read(moved, note.split("- `")[1].split("`")[0])
    assert "rules/sql.md" in read(moved, "AGENTS.md")


def test_what_still_points_at_an_emptied_file_is_named(project):
    project.commit(FILES | {".claude/skills/api/SKILL.md": "Follow ../../../api/AGENTS.md.\n"})
    preview = project.engram("take-control", "--move", "--dry-run").stdout
    assert "api/AGENTS.md, which this empties: .claude/skills/api/SKILL.md, the memory shop" in preview
    take(project, "--move")
    report = project.engram("quality-check").stdout
    assert "it points at api/AGENTS.md" in report
    assert ".claude/skills/api/SKILL.md" in report


def test_each_file_comes_back_as_it_was(moved):
    assert "export --sources" in moved.engram("uninstall", "--dry-run").stdout
    assert sorted(moved.data("export", "--sources", "--dry-run")["files"]) == sorted(FILES)
    assert moved.is_clean()
    moved.engram("export", "--sources")
    assert {file: read(moved, file) for file in FILES} == FILES
    assert moved.data("export", "--sources")["files"] == []


def test_a_memory_goes_back_as_it_now_stands(moved):
    moved.engram("save", "-a", "rule", "Retry 5 times. | UPDATE: api-rules | WAS: Retry 3 times.")
    moved.engram("save", "-a", "rule", "Never swallow an error. | ADD_TO: api-rules")
    moved.engram("archive", "-a", "tests", "--reason", "Gone")
    moved.commit({"web/AGENTS.md": read(moved, "web/AGENTS.md") + "\nUse tabs.\n"})
    moved.engram("export", "--sources")
    assert read(moved, "api/AGENTS.md").startswith(FILES["api/AGENTS.md"].replace("3", "5"))
    assert read(moved, "api/AGENTS.md").endswith("Never swallow an error.\n")
    assert "make test" not in read(moved, "AGENTS.md")
    assert read(moved, "web/AGENTS.md") == FILES["web/AGENTS.md"] + "\nUse tabs.\n"


def test_a_memory_cannot_name_a_place_outside_the_project(project):
    project.commit_memories({"rules/a.md": "---\nsource_files: [../AGENTS.md]\n---\n# A\n\nBe brief.\n"})
    assert project.data("export", "--sources")["files"] == []
