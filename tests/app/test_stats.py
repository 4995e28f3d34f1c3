"""What is counted as a use of a memory."""

import pytest

from engram.app.inject import Injector, ToolUse
from engram.app.refusals import command_refusal, edit_refusal
from engram.app.stats import memory_stats
from engram.hosts.edits import Edit
from engram.index.library import Library
from engram.stores import records as usage
from engram.stores.records import Chat, Usage, add_usage, usage_of
from engram.stores.session import open_session
from tests.support import memory_file

FIELDS = "forbid: print\nforbid_command: ^npm\non_command: ^make\n"


@pytest.fixture
def guarded(project):
    project.commit_memories(
        {
            "rules/tools.md": memory_file("tools", "Use our own tools.", fields=FIELDS),
            "knowledge/idle.md": memory_file("idle", "Refunds take a week.", "knowledge"),
        }
    )
    return project


def stats(project):
    return {one.id: one for one in memory_stats(Library(open_session(project.path)))}


def test_what_a_hook_sends_counts_as_served_with_its_size(guarded):
    injector = Injector(open_session(guarded.path), Chat.unrecorded())
    reply = injector.for_action(ToolUse(command="make"))
    assert stats(guarded)["tools"].served == 0
    injector.count_served()
    assert stats(guarded)["tools"].served == 1
    assert stats(guarded)["tools"].bytes == len(reply.split("\n\n")[1])


def test_each_refusal_counts_once_however_many_lines_break_the_rule(guarded):
    command_refusal(open_session(guarded.path), "npm i; npm ci")
    edit_refusal(open_session(guarded.path), [Edit("a.py", content="print(1)\nprint(2)\n")])
    guarded.write({"a.py": "print(1)\nprint(2)\n"})
    guarded.git("add", "a.py")
    guarded.engram("git-hook", "pre-commit", code=4)
    assert stats(guarded)["tools"].refused == 3


def test_looking_counts_nothing(guarded):
    guarded.write({"a.py": "print(1)\n"})
    guarded.engram("check", code=4)
    guarded.engram("check", "--command", "npm i", code=4)
    guarded.engram("load", "--dry-run", "--id", "tools")
    assert stats(guarded)["tools"].last_used is None


def test_stats_shows_what_was_loaded_and_what_never_was(guarded):
    guarded.engram("load", "--id", "tools")
    data = guarded.data("stats")
    assert [(one["id"], one["served"], one["refused"]) for one in data["memories"]] == [("tools", 1, 0), ("idle", 0, 0)]
    assert guarded.engram("stats").stdout.endswith("tools\n\nNever used (1 memory):\n  idle\n")
    assert guarded.is_clean()


def test_the_counts_hold_nothing_that_was_typed(guarded):
    command_refusal(open_session(guarded.path), "npm install marmalade")
    assert b"marmalade" not in (guarded.path / ".git/engram/usage.sqlite").read_bytes()


def test_the_memories_unused_for_longest_make_room(guarded, monkeypatch):
    monkeypatch.setattr(usage, "_MOST_ROWS", 2)
    store = open_session(guarded.path).workspace
    for key in ("a", "b", "a", "c"):
        add_usage(store, {key: Usage(served=1)})
    assert {key: use.served for key, use in usage_of(store).items()} == {"a": 2, "c": 1}


def test_damaged_counts_stop_no_refusal(guarded):
    guarded.write({".git/engram/usage.sqlite": "no database" * 100})
    assert "Use our own tools." in command_refusal(open_session(guarded.path), "npm i")
