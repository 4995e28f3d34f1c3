"""Commands, the end of a turn, learning and sub-agents, as each host tells of them."""

import json

import pytest

from engram.hosts.events import HookReply
from tests.hooks.calling import (
    ALWAYS,
    ASK,
    BY_FILE,
    ROUTED,
    RULE,
    add_memories,
    context,
    hook,
    whole_answer,
    write_by_shell,
)
from tests.hooks.chat import Played
from tests.support import memory_file

NO_NPM = "Install with pnpm."
LESSON = "Start the database first."
TURNS = {
    "claude": ("UserPromptSubmit", "Stop"),
    "codex": ("UserPromptSubmit", "Stop"),
    "gemini": ("BeforeAgent", "AfterAgent"),
    "opencode": ("UserPromptSubmit", "Stop"),
    "cursor": ("beforeSubmitPrompt", "stop"),
    "windsurf": ("UserPromptSubmit", "Stop"),
}
BEFORE_TOOL = dict.fromkeys(TURNS, "PreToolUse") | {"gemini": "BeforeTool", "cursor": "preToolUse"}


@pytest.fixture
def project(repository):
    add_memories(repository)
    repository.commit_memories(
        {
            "rules/pnpm.md": memory_file("pnpm", NO_NPM, fields="forbid_command: ['^npm install']\n"),
            "knowledge/database.md": memory_file("database", LESSON, "knowledge", "on_error: ['ECONNREFUSED']\n"),
        }
    )
    return repository


def waiting(project):
    return list((project.path / ".git/engram/queue").glob("*.json"))


@pytest.mark.parametrize("host", BEFORE_TOOL)
def test_a_forbidden_command_is_refused(project, host):
    reply = whole_answer(project, BEFORE_TOOL[host], host, tool_input={"command": "cd api && npm install"}).stdout
    assert '"deny"' in reply
    assert NO_NPM in reply


@pytest.mark.parametrize("tool_input", [{"command": "cat src/app.py"}, {"file_path": "a.py", "content": "x"}, "?"])
@pytest.mark.parametrize("host", BEFORE_TOOL)
def test_what_is_not_forbidden_gets_no_verdict(project, host, tool_input):
    reply = whole_answer(project, BEFORE_TOOL[host], host, tool_input=tool_input)
    assert "permission" not in reply.stdout
    assert "decision" not in reply.stdout
    assert reply.exit_code == 0


def test_cascade_is_refused_a_command_by_the_exit_code(project):
    fields = {"agent_action_name": "pre_run_command", "tool_info": {"command_line": "npm install"}}
    reply = whole_answer(project, "", "windsurf", **fields)
    assert reply.exit_code == 2
    assert NO_NPM in reply.stderr


@pytest.mark.parametrize(
    "tool_input",
    ["*** Begin Patch\n*** Add File: a.py\n+print(1)\n*** End Patch", '{"file_path": "a.py", "content": "print(1)"}'],
    ids=["patch", "json"],
)
def test_a_tools_input_may_be_a_string(project, tool_input):
    assert f"a.py:1: {RULE}" in whole_answer(project, "PreToolUse", tool_input=tool_input).stdout


@pytest.mark.parametrize(
    ("host", "event", "fields"),
    [
        ("claude", "PostToolUseFailure", {"error": "Exit code 1\nECONNREFUSED"}),
        ("gemini", "AfterTool", {"tool_response": {"llmContent": "ECONNREFUSED\nExit Code: 1"}}),
        ("cursor", "postToolUse", {"tool_output": '{"exitCode": 1, "stderr": "ECONNREFUSED"}'}),
        ("cursor", "postToolUseFailure", {"error_message": "ECONNREFUSED"}),
        ("windsurf", "PostToolUse", {"tool_response": {"success": False, "output": "ECONNREFUSED", "error": None}}),
    ],
)
def test_a_failure_brings_its_lesson(project, host, event, fields):
    assert LESSON in whole_answer(project, event, host, tool_input={"command": "make"}, **fields).stdout


@pytest.mark.parametrize("host", TURNS)
def test_a_turn_is_handed_back_once_and_the_reason_is_no_prompt(project, host):
    prompt, stop = TURNS[host]
    hook(project, prompt, host, prompt="Go on")
    write_by_shell(project, {"b.py": "print(2)\n"}, host, BEFORE_TOOL[host])
    reply = hook(project, stop, host)
    reason = reply.get("followup_message") or reply.get("reason") or reply["hookSpecificOutput"]["additionalContext"]
    assert f"b.py:1: {RULE}" in reason
    assert ROUTED not in json.dumps(hook(project, prompt, host, prompt=f"{reason}\nRemember: use tabs. {ASK}"))
    assert waiting(project) == []
    assert hook(project, stop, host) == {}


@pytest.mark.parametrize(
    ("host", "fields"),
    [("claude", {"stop_hook_active": True}), ("cursor", {"loop_count": 1}), ("cursor", {"status": "aborted"})],
)
def test_a_turn_that_was_handed_back_or_broken_off_may_end(project, host, fields):
    prompt, stop = TURNS[host]
    hook(project, prompt, host, prompt="Go on")
    write_by_shell(project, {"b.py": "print(2)\n"}, host, BEFORE_TOOL[host])
    assert hook(project, stop, host, **fields) == {}


def test_a_subagent_neither_starts_nor_ends_its_parents_turn(project):
    hook(project, "UserPromptSubmit", prompt="Go on")
    write_by_shell(project, {"b.py": "print(2)\n"})
    hook(project, "UserPromptSubmit", prompt="Remember: always indent with tabs.", agent_id="a")
    assert waiting(project) == []
    assert hook(project, "Stop", agent_id="a") == {}
    assert RULE in hook(project, "Stop")["hookSpecificOutput"]["additionalContext"]


def test_the_person_is_told_of_a_proposal_once_and_only_where_they_can_see_it(project):
    assert "queued" in context(project, prompt="Remember: always indent with tabs.")
    assert hook(project, "stop", "cursor") == {}
    assert hook(project, "Stop") == {"systemMessage": "1 proposal waits: engram review"}
    assert hook(project, "Stop") == {}


def test_a_subagent_gets_the_start_once_and_is_counted_apart(project):
    read = {"tool_input": {"file_path": "src/app.py"}}
    assert ALWAYS in context(project, "SessionStart")
    assert ALWAYS in context(project, "SubagentStart", agent_id="a")
    after_reading = context(project, "PostToolUse", agent_id="a", **read)
    assert BY_FILE in after_reading
    assert ALWAYS not in after_reading
    assert BY_FILE in context(project, "PostToolUse", **read)


def test_a_subagent_whose_start_had_no_hook_gets_it_with_its_first_tool(project):
    assert ALWAYS in context(project, "PostToolUse", agent_id="a", tool_input={"file_path": "README.md"})


def test_geminis_subagent_gets_the_start_in_its_task_and_is_counted_apart(project):
    invoking = {"tool_name": "invoke_agent", "tool_input": {"agent_name": "generalist", "prompt": "Look."}}
    read = {"host": "gemini", "tool_input": {"file_path": "src/app.py"}}
    hook(project, "BeforeAgent", "gemini", prompt="Go on")
    for _ in range(2):
        arguments = hook(project, "BeforeTool", "gemini", **invoking)["hookSpecificOutput"]["tool_input"]
        assert arguments["agent_name"] == "generalist"
        assert arguments["prompt"].startswith("Look.")
        assert ALWAYS in arguments["prompt"]
        assert BY_FILE in context(project, "AfterTool", **read)
        assert hook(project, "AfterTool", "gemini", **invoking) == {}
    assert BY_FILE in context(project, "AfterTool", **read)


def test_cursor_is_answered_by_claude_codes_hook_only_while_it_has_none_of_its_own(project):
    forbidden = {"tool_input": {"command": "npm install"}, "conversation_id": "one"}
    assert hook(project, "preToolUse", "claude", **forbidden)["permission"] == "deny"
    project.engram("link", "cursor")
    assert whole_answer(project, "preToolUse", "claude", **forbidden) == HookReply("")
    assert hook(project, "preToolUse", "cursor", **forbidden)["permission"] == "deny"


def test_devin_gets_nothing_twice_from_claude_codes_hook(project, monkeypatch):
    monkeypatch.setenv("DEVIN_PROJECT_DIR", str(project.path))
    project.engram("link", "windsurf")
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "one", "source": "compact"})
    assert project.engram("agent-hook", "--host", "claude", stdin=payload).stdout == "{}\n"
    (context_file,) = project.path.glob(".*/rules/engram-context.md")
    context_file.unlink()
    assert ALWAYS in project.engram("agent-hook", "--host", "windsurf", stdin=payload).stdout


def test_hooks_that_fall_out_of_date_are_reported_at_each_later_start(project):
    project.engram("link", "claude")
    assert Played(project, "one").start().messages == []
    assert Played(project, "two").start().messages == []
    file = project.path / ".claude/settings.json"
    settings = json.loads(file.read_text(encoding="utf-8"))
    del settings["hooks"]["PreToolUse"]
    file.write_text(json.dumps(settings), encoding="utf-8")
    for name in ("three", "four"):
        (message,) = Played(project, name).start().messages
        assert "engram doctor --fix" in message
