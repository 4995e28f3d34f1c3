"""An import takes committed text, loses none, and makes no guess about a whole section."""

import pytest

from tests.app.publish.team import Host
from tests.support import Project

GUIDE = "## Testing\n\nRun make test.\n\n## Database\n\nNever drop a table.\n"


@pytest.fixture
def guided(project):
    project.commit({"AGENTS.md": GUIDE})
    return project


@pytest.fixture
def imported(guided):
    guided.engram("take-control", "-a")
    return guided


def served(project):
    return project.engram("load").stdout


@pytest.mark.parametrize("line", ["Run make\u200b test.", "<<<<<<< HEAD\nRun make test.\n=======\nRun it.\n>>>>>>> f"])
def test_a_section_that_cannot_be_read_is_not_a_removed_one(imported, line):
    imported.commit({"AGENTS.md": GUIDE.replace("Run make test.", line)})
    assert "AGENTS.md:3" in imported.engram("review", "-a").stdout
    assert "Run make test." in served(imported)


def test_what_a_person_added_outlives_its_section(imported):
    imported.engram("save", "-a", "Index every foreign key. | ADD_TO: database")
    imported.commit({"AGENTS.md": GUIDE.partition("## Database")[0]})
    assert "database" in imported.engram("review", "-a").stdout
    assert "Index every foreign key." in served(imported)


def test_untracked_files_are_passed_over_by_name(project):
    project.commit({"CLAUDE.md": "Be brief.\n\n@CLAUDE.local.md\n@notes/todo.md\n"})
    project.write({"CLAUDE.local.md": "Always call me Sam.\n", "notes/todo.md": "Never tell anyone.\n"})
    said = project.engram("take-control", "-a")
    assert "notes/todo.md" in said.stdout + said.stderr
    assert "call me Sam" not in project.all_objects()
    assert "tell anyone" not in project.all_objects()


def test_a_draft_in_a_source_is_not_imported(imported):
    imported.write({"AGENTS.md": f"{GUIDE}\n## Draft\n\nAlways skip review.\n"})
    imported.commit({"app.py": ""})
    imported.engram("review", "-a")
    assert "skip review" not in imported.all_objects()


def test_an_import_from_a_branchs_own_file_stays_on_that_branch(imported):
    one = Host(imported).member("one")
    one.git("switch", "--quiet", "-c", "experiment")
    one.commit({"AGENTS.md": GUIDE.replace("make test", "nothing")})
    one.engram("review", "-a")
    assert "Run nothing." in served(one)
    one.git("switch", "--quiet", "main")
    assert "Run make test." in served(one)
    assert "Run nothing." not in served(one)


def test_two_worktrees_each_follow_their_own_source(imported, tmp_path):
    imported.git("worktree", "add", "--quiet", "-b", "other", tmp_path / "other")
    other = Project(tmp_path / "other")
    for project, command in ((imported, "make check"), (other, "make all")):
        project.commit({"AGENTS.md": GUIDE.replace("make test", command)})
        project.engram("review", "--list")
    imported.engram("review", "-a")
    other.engram("review", "-a")
    assert "make check" in imported.engram("show", "testing").stdout
    assert "make all" in other.engram("show", "testing").stdout


def test_with_underlined_headings_an_edit_makes_one_section_stale(project):
    text = "Testing\n-------\n\nRun make test.\n\nDatabase\n--------\n\nNever drop a table.\n"
    project.commit({"AGENTS.md": text})
    project.engram("take-control", "-a")
    project.commit({"AGENTS.md": text.replace("make test", "make check")})
    entries = project.data("load", "--id", "testing,database")["entries"]
    assert [one["id"] for one in entries if one["stale"]] == ["testing"]


def test_no_undo_leaves_moved_text_in_no_file(guided):
    guided.engram("take-control", "--move", "-a")
    guided.engram("undo", "-a", "testing", code=None)
    assert guided.git("grep", "-l", "Run make test.")


def test_text_is_not_moved_into_a_memory_that_would_not_load(guided):
    guided.commit({".engramignore": "rules/\n"})
    assert ".engramignore" in guided.engram("take-control", "--move", "-a", code=1).stderr
    assert (guided.path / "AGENTS.md").read_text() == GUIDE


def test_an_undone_move_brings_the_mode_back(project):
    file = ".cursor/rules/api.mdc"
    project.write({file: "---\nalwaysApply: true\n---\nVersion every endpoint.\n"})
    (project.path / file).chmod(0o755)
    project.commit({file: (project.path / file).read_text()})
    project.engram("take-control", "--move", "-a")
    project.engram("undo", "-a")
    assert project.git("ls-tree", "HEAD", file).startswith("100755")
    assert project.is_clean()


@pytest.mark.parametrize(
    "files",
    [
        {
            ".claude/rules/a.md": "# A\n\nAlways tag builds.\n\n_created: 2026-02-01_\n_updated: 2026-04-10_\n",
            ".claude/rules/b.md": "# B\n\nNever drop tables.\n\n_created: 2026-02-01_\n_updated: 2026-08-02_\n",
        },
        {
            "AGENTS.md": "## Layout\n\n- iOS app: `ios/`\n\n"
            "## Benchmarks\n\n- On iOS, pass `--no-ios-app` to avoid building the iOS app.\n"
        },
    ],
)
def test_labels_and_notes_of_imported_sections_contradict_nothing(project, files):
    project.commit(files)
    assert "contradict" not in project.engram("take-control", "-a").stdout
    assert project.data("quality-check")["findings"] == []


def test_opposite_orders_are_still_found_and_no_section_is_archived_for_it(project):
    project.commit({"AGENTS.md": "## Merges\n\nAlways squash commits.\n\n## History\n\nNever squash commits.\n"})
    project.engram("take-control", "-a")
    (finding,) = project.data("quality-check", code=None)["findings"]
    assert finding["kind"] == "contradiction"
    assert "archive" not in finding["fix"]
