"""`list`, `show`, `graph` and `export`."""

import json
import re
import tracemalloc

import pytest

from engram.app.export import exported_library, json_pieces
from engram.stores.session import open_session
from engram.text import BOM
from tests.support import memory_file


@pytest.fixture
def stocked(project):
    project.commit_memories(
        {
            "rules/pnpm.md": memory_file("pnpm", "Use pnpm.", fields="tags: [Node]\n"),
            "skills/lock.md": memory_file("lock", "Commit the lockfile.", "skill", "depends_on: [pnpm]\n"),
        }
    )
    return project


@pytest.mark.parametrize(("option", "value", "found"), [("--type", "workflow", "lock"), ("--tag", "NODE", "pnpm")])
def test_list_keeps_the_memories_that_match(stocked, option, value, found):
    assert [entry["id"] for entry in stocked.data("list", option, value)["entries"]] == [found]


def test_show_prints_the_approved_text_and_not_a_hand_edit(stocked):
    (stocked.store / "rules/pnpm.md").write_text(memory_file("pnpm", "Use yarn."))
    shown = stocked.engram("show", "pnpm")
    assert "Use pnpm." in shown.stdout
    assert "edit waits" in shown.stderr


def test_graph_puts_a_memory_above_what_it_builds_on(stocked):
    assert "Layer 0\n  pnpm\nLayer 1\n  lock -> pnpm" in stocked.engram("graph").stdout
    drawn = stocked.engram("graph", "--format", "mermaid").stdout
    assert drawn == 'graph BT\n  m0["pnpm"]\n  m1["lock"]\n  m1 --> m0\n'


def test_a_markdown_export_keeps_the_files_own_text_and_style(stocked):
    own = f"{BOM}# Ours\r\n"
    stocked.write({"NOTES.md": own})
    stocked.engram("export", "--out", "NOTES.md")
    written = (stocked.path / "NOTES.md").read_bytes().decode()
    assert written.startswith(own)
    assert "### pnpm\r\n\r\n- Use pnpm.\r\n" in written


def commit_many(project, count):
    text = "Keep this in mind. " * 100
    project.commit_memories({f"rules/r{number}.md": memory_file(f"r{number}", text) for number in range(count)})


def test_an_export_has_each_served_memory_once_across_batches(stocked):
    commit_many(stocked, 450)
    stocked.commit_memories({"rules/old.md": memory_file("old", "Use npm.", fields="valid_until: 2001-01-01\n")})
    expected = [*sorted(["pnpm", *(f"r{number}" for number in range(450))]), "lock"]
    assert stocked.data("export", "--out", "all.json")["count"] == len(expected)
    written = json.loads((stocked.path / "all.json").read_text())
    assert [memory["entry"]["id"] for memory in written["memories"]] == expected
    assert json.loads(stocked.engram("export").stdout)["memories"] == written["memories"]
    assert stocked.data("export")["memories"] == written["memories"]
    assert re.findall("### (.*)", stocked.data("export", "--format", "agents-md")["text"]) == expected


def test_an_export_holds_less_than_it_writes(project):
    commit_many(project, 1500)
    library = exported_library(open_session(project.path), None)
    tracemalloc.start()
    try:
        written = sum(map(len, json_pieces(library)))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < written / 2


def test_an_export_of_nothing_is_json(project):
    assert json.loads(project.engram("export").stdout)["memories"] == []


def test_json_replaces_only_an_earlier_export(stocked):
    stocked.engram("export", "--out", "README.md", "--format", "json", code=1)
    assert (stocked.path / "README.md").read_text() == "A project.\n"
    stocked.engram("export", "--out", "all.json")
    stocked.engram("export", "--out", "all.json")
