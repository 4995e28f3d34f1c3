"""Sources that change after their import, and stores that an earlier release imported."""

from pathlib import Path

import pytest

from engram.app.after_git import queue_changed_sources
from engram.approval.queue import queued
from engram.index.library import Library
from engram.serving.staleness import stale_citations
from engram.stores.session import open_session
from tests.app.sources.importing import memories, read, take

EARLIER = Path(__file__).parent / "earlier_import"
"""Two sources, and the memories that release 42b0a4f made of them."""
GUIDE = "## Packages\n\nUse npm to install packages.\n\n## Logs\n\nJSON only.\n"
CHANGED = GUIDE.replace("Use npm to install packages.", "Use pnpm to install packages, never npm.")


def stale(project):
    library = Library(open_session(project.path))
    found = stale_citations(library, library.entries())
    return sorted(entry.memory.id for entry in library.entries() if entry.name in found)


def waiting(project):
    return queued(open_session(project.path).workspace)


@pytest.fixture
def imported(project):
    project.commit({"AGENTS.md": GUIDE})
    take(project)
    return project


@pytest.fixture
def imported_earlier(project):
    project.commit({"AGENTS.md": (EARLIER / "AGENTS.md.sample").read_bytes()})
    project.commit({".cursor/rules/refunds.mdc": (EARLIER / "refunds.mdc.sample").read_bytes()})
    project.commit_memories(
        {file.relative_to(EARLIER).as_posix(): file.read_bytes() for file in EARLIER.glob("*/*.md")}
    )
    return project


def test_a_changed_section_is_marked_until_it_is_imported_again(imported):
    imported.commit({"AGENTS.md": CHANGED})
    assert stale(imported) == ["packages"]
    served = imported.engram("load", "install packages").stdout
    assert "AGENTS.md has changed" in served
    assert "engram take-control" in served
    assert "engram take-control" in imported.engram("quality-check").stdout
    assert take(imported) == [("replace", "packages")]
    assert stale(imported) == []


def test_only_a_change_to_its_own_section_marks_a_memory(imported):
    block = "\n<!-- engram:start -->\n## Engram\n<!-- engram:end -->\n"
    for text, marked in [
        (GUIDE + block, []),
        ("\ufeff" + GUIDE.replace("\n", "\r\n"), []),
        (f"## New\n\nMore.\n\n{GUIDE}", []),
        (GUIDE + "Except in tests.\n", ["logs"]),
        (GUIDE + "### In tests\n\nPlain text.\n", ["logs"]),
        (block, []),
    ]:
        imported.write({"AGENTS.md": text})
        assert stale(imported) == marked, text


def test_a_deleted_source_hands_over(imported):
    imported.git("rm", "AGENTS.md")
    assert stale(imported) == []
    assert not queue_changed_sources(open_session(imported.path)).queued


def test_a_commit_queues_the_import_and_a_later_one_replaces_it(imported):
    imported.engram("install-hooks")
    imported.commit({"AGENTS.md": CHANGED})
    assert len(waiting(imported)) == 1
    imported.commit({"AGENTS.md": CHANGED.partition("## Logs")[0]})
    (proposal,) = waiting(imported)
    imported.engram("review", proposal.id, stdin="A\n")
    assert list(memories(imported)) == ["packages"]
    assert "pnpm" in memories(imported)["packages"]


def test_a_pull_queues_the_import(imported, tmp_path):
    other = imported.clone(tmp_path / "other")
    other.engram("install-hooks")
    imported.commit({"AGENTS.md": CHANGED})
    assert "engram review" in other.run("git", "pull", "--ff-only").stderr
    assert len(waiting(other)) == 1


def test_a_rejected_import_is_not_queued_again(imported):
    imported.commit({"AGENTS.md": CHANGED})
    assert queue_changed_sources(open_session(imported.path))
    imported.engram("review", waiting(imported)[0].id, stdin="reject\n")
    assert not queue_changed_sources(open_session(imported.path)).queued


def test_a_file_that_outgrows_one_memory_doubles_nothing(project):
    parts = [f"## Part {name}\n\n" + "".join(f"Point {name}{n} is this.\n" for n in range(500)) for name in "ABC"]
    project.commit({"rules/style.md": "\n".join(parts[:2])})
    assert take(project) == [("add", "style")]
    project.commit({"rules/style.md": "\n".join(parts)})
    take(project)
    assert "".join(memories(project).values()).count("Point A7 ") == 1
    assert "".join(memories(project).values()).count("Point B7 ") == 1


def test_earlier_fragments_are_replaced(imported_earlier):
    assert stale(imported_earlier) == []
    take(imported_earlier)
    stored = memories(imported_earlier)
    assert sorted(stored) == ["invoices", "packages", "refunds", "rules"]
    assert "type: rule" in stored["invoices"]
    assert "description: Use for refunds" in stored["refunds"]
    assert take(imported_earlier) == []


def test_earlier_fragments_that_a_person_edited_or_archived_stay_so(imported_earlier):
    name = "never-edit-an-applied-migration"
    edited = memories(imported_earlier)[name].replace("- Never edit an applied", "- Never edit or delete an applied")
    imported_earlier.commit_memories({f"rules/{name}.md": edited})
    imported_earlier.engram("archive", "-a", "--reason", "Wrong.", "never-log-a-request-body", "invoices")
    take(imported_earlier)
    stored = memories(imported_earlier)
    assert sorted(stored) == [name, "packages", "refunds", "rules"]
    assert stored[name] == edited
    assert stored["rules"].endswith("\n\n- Always run the linter before a commit.\n")
    assert "migration" not in stored["rules"]
    assert take(imported_earlier) == []


def test_an_earlier_fragment_follows_its_changed_source(imported_earlier):
    imported_earlier.commit({"AGENTS.md": read(imported_earlier, "AGENTS.md").replace("npm", "pnpm")})
    assert stale(imported_earlier) == ["packages"]
    take(imported_earlier)
    assert "Use npm" not in "".join(memories(imported_earlier).values())


def test_text_that_goes_to_another_file_keeps_its_memories(project):
    project.commit({"CLAUDE.md": GUIDE})
    take(project)
    project.commit({"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": GUIDE})
    queue_changed_sources(open_session(project.path))
    assert [request.action for request in waiting(project)[0].requests] == ["keep", "keep"]
    assert not project.engram("take-control", "-a").stderr
    assert all("source_files: [AGENTS.md]" in text for text in memories(project).values())
    assert stale(project) == []
    assert waiting(project) == []


def rename(project, old, new, text=None):
    before = read(project, old)
    project.git("rm", old)
    project.commit({new: text or before})


def test_earlier_fragments_of_renamed_files_are_replaced(imported_earlier):
    rename(imported_earlier, "AGENTS.md", "CLAUDE.md", read(imported_earlier, "AGENTS.md").replace("npm", "pnpm"))
    rename(imported_earlier, ".cursor/rules/refunds.mdc", ".cursor/rules/money.mdc")
    take(imported_earlier)
    assert sorted(memories(imported_earlier)) == ["invoices", "money", "rules", "shop-packages"]
    assert take(imported_earlier) == []


def test_earlier_fragments_follow_their_text_into_another_file(imported_earlier):
    kept, heading, moved = read(imported_earlier, "AGENTS.md").partition("## Rules")
    imported_earlier.commit({"AGENTS.md": kept, ".claude/rules/house.md": heading + moved})
    take(imported_earlier)
    assert "".join(memories(imported_earlier).values()).count("- Never log a request body.") == 1
    assert "never-log-a-request-body" not in memories(imported_earlier)


def test_an_edited_fragment_of_a_renamed_file_is_not_imported_again(imported_earlier):
    name = "never-edit-an-applied-migration"
    edited = memories(imported_earlier)[name].replace("- Never edit an applied", "- Never edit or delete an applied")
    imported_earlier.commit_memories({f"rules/{name}.md": edited})
    rename(imported_earlier, "AGENTS.md", "CLAUDE.md")
    take(imported_earlier)
    assert memories(imported_earlier)[name] == edited
    assert "migration" not in memories(imported_earlier)["rules"]
    assert take(imported_earlier) == []


def test_a_file_that_is_renamed_and_changed_keeps_the_memories_whose_text_is_the_same(imported):
    rename(imported, "AGENTS.md", "CLAUDE.md", CHANGED)
    assert sorted(action for action, _ in take(imported)) == ["add", "archive", "keep"]
    assert "logs" in memories(imported)
    assert take(imported) == []


def test_a_rename_is_queued_so_that_the_new_file_is_followed(imported):
    rename(imported, "AGENTS.md", "CLAUDE.md")
    queue_changed_sources(open_session(imported.path))
    imported.engram("review", waiting(imported)[0].id, stdin="A\n")
    imported.commit({"CLAUDE.md": CHANGED})
    assert stale(imported) == ["packages"]


def test_a_deleted_file_keeps_its_rule_when_another_folder_has_the_same_words(project):
    project.commit({"api/AGENTS.md": "Run the linter.\n"})
    take(project)
    rename(project, "api/AGENTS.md", "web/AGENTS.md", "Use React.\n\nUse Vite.\n\nRun the linter.\n")
    assert take(project) == [("add", "web-rules")]


def test_a_file_that_is_named_alone_keeps_the_scope_of_its_importer(project):
    project.commit({"web/CLAUDE.md": "@style.md\n", "web/style.md": "Never use inline styles.\n"})
    take(project)
    project.commit({"web/style.md": "Never use inline styles or ids.\n"})
    assert take(project, "--file", "web/style.md") == [("replace", "style")]
    assert "web/**" in memories(project)["style"]
