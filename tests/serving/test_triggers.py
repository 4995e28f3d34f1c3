"""Memories that come with a command or an error, and commands that are refused."""

import pytest

from engram.app.inject import Injector, ToolUse
from engram.app.refusals import command_refusal
from engram.memory.fields import PATTERN_FIELDS
from engram.memory.header import split_header
from engram.merge.files import merge_memory
from engram.stores.records import Chat
from engram.stores.session import open_session
from tests.support import memory_file

PUSH = "Ask the release manager first."
DATABASE = "Start the containers beforehand."
PNPM = "Install with pnpm."
FAILURE = "Error: connect \x1b[31mECONNREFUSED\x1b[0m 127.0.0.1:5432\r\n"


@pytest.fixture
def guarded(project):
    project.commit_memories(
        {
            "rules/one.md": memory_file("one", PUSH, fields="on_command: ^git push\n"),
            "knowledge/two.md": memory_file("two", DATABASE, "knowledge", "on_error: 'ECONNREFUSED .*:5432$'\n"),
            "rules/three.md": memory_file("three", PNPM, fields="forbid_command: ['(', '^npm (i|install)\\b']\n"),
            "rules/old.md": memory_file("old", "Gone.", fields="forbid_command: ^ls\nvalid_until: 2001-01-01\n"),
        }
    )
    return project


@pytest.fixture
def injector(guarded):
    return Injector(open_session(guarded.path), Chat.unrecorded())


def test_a_command_brings_its_memory_once(injector):
    assert PUSH in injector.for_action(ToolUse(command="cd api && git push"))
    assert injector.for_action(ToolUse(command="git push --tags")) == ""


def test_a_mention_of_a_command_brings_nothing(injector):
    assert injector.for_action(ToolUse(command="echo 'x; git push'")) == ""


@pytest.mark.parametrize(
    "output", [FAILURE, FAILURE + "ok\n" * 300_000, "ok\n" * 300_000 + FAILURE], ids=["alone", "first", "last"]
)
def test_an_error_brings_its_memory(injector, output):
    assert DATABASE in injector.for_action(ToolUse(command="make", error=output))


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_forbidden_command_is_refused_with_its_rule_in_any_read_mode(guarded, mode):
    guarded.engram("set-read", mode)
    assert f"`npm i`: {PNPM} [three]" in command_refusal(open_session(guarded.path), "cd api && X=1 npm i")


def test_an_expired_rule_refuses_nothing(guarded):
    assert command_refusal(open_session(guarded.path), "ls") == ""


def test_check_tries_a_command(guarded):
    found = guarded.data("check", "--command", "sudo npm install x", code=4)["violations"]
    assert found == [{"command": "npm install x", "id": "three", "rule": PNPM}]
    assert guarded.data("check", "--command", "pnpm install")["violations"] == []


@pytest.mark.parametrize("field", ["on_command", "on_error", "forbid_command"])
def test_a_bad_pattern_is_refused_by_the_name_of_its_field(project, field):
    assert f"{field} pattern" in project.engram("save", "-a", "rule", f"No. | {field.upper()}: (", code=4).stderr


def test_a_lifted_ban_can_become_a_reminder(project):
    project.save(
        r"Prefer pnpm. | TITLE: Tool | FORBID: lock | FORBID_COMMAND: ^npm (i|ci){1,2} | FORBID_COMMAND: ^yarn"
    )
    line = "TYPE: rule | TEXT: Prefer pnpm. | UPDATE: tool | LIFT: ^yarn | ON_COMMAND: ^yarn | NARROWS: true"
    project.engram("save-session", "-a", stdin=line)
    shown = project.engram("load", "--for-agents", "--id", "tool").stdout
    assert "forbid_command: [^npm (i|ci){1,2}]\n" in shown
    assert "on_command: [^yarn]\n" in shown


def test_an_update_asks_about_a_command_pattern_written_for_the_old_text(project):
    project.save("Never run yarn in this project. | TITLE: Tool | FORBID_COMMAND: ^yarn")
    line = "TYPE: rule | TEXT: Never run bun in this project. | REPLACE: tool"
    paused = project.engram("save-session", "-a", stdin=line, code=3)
    assert "tool forbids the command ^yarn" in paused.stdout + paused.stderr


@pytest.mark.parametrize("field", [field.name for field in PATTERN_FIELDS])
def test_patterns_that_two_branches_add_are_both_kept(field):
    base, ours, theirs = (memory_file("a", PNPM, fields=line) for line in ("", f"{field}: a,b\n", f"{field}: c\n"))
    assert split_header(merge_memory(base, ours, theirs).text()).fields[field] == ["a,b", "c"]


def test_a_copy_keeps_its_patterns(project):
    project.save(f"{PNPM} | TITLE: Tool | FORBID_COMMAND: ^npm | ON_COMMAND: ^yarn | ON_ERROR: ENOENT")
    project.engram("clone-memory", "workspace", "global", "--metacognize", "-a")
    shown = project.engram("load", "--for-agents", "--scope", "global", "--id", "tool").stdout
    assert "forbid_command: [^npm]\non_command: [^yarn]\non_error: [ENOENT]\n" in shown


@pytest.fixture
def approved_on_another_branch(project):
    project.git("checkout", "-b", "side")
    project.save(f"{PUSH} | ON_COMMAND: ^git push | FORBID: print")
    project.git("checkout", "main")
    return project


def test_a_rule_of_another_branch_comes_marked_with_it(approved_on_another_branch):
    injector = Injector(open_session(approved_on_another_branch.path), Chat.unrecorded())
    assert "from branch side" in injector.for_action(ToolUse(command="git push"))


def test_a_rule_of_another_branch_holds_for_work_but_not_for_a_range(approved_on_another_branch):
    project = approved_on_another_branch
    project.write({"a.py": "print(1)\n"})
    project.engram("check", code=4)
    project.commit({"a.py": "print(1)\n"})
    assert project.data("check", "--range", "HEAD~1..HEAD")["violations"] == []
