import json

import pytest

from engram.app.link import host_links, link, link_findings, unlink
from engram.hosts.host import find_host
from engram.hosts.transcripts import Compaction, ToolCall, Workspace
from engram.stores.session import open_session
from tests.hooks.calling import ALWAYS, ASK, BY_FILE, ROUTED, RULE, add_memories, hook
from tests.support import memory_file

LESSON = "Start the database first."
PATCH = "*** Begin Patch\n*** Update File: src/app.py\n@@\n-x = 1\n+print(1)\n*** End Patch\n"
CHANGE = {"filePath": "src/app.py", "oldString": "x = 1", "newString": "print(1)"}


@pytest.fixture
def project(repository):
    return add_memories(repository)


def send(project, event, host="copilot", **fields):
    return hook(project, event, host, timestamp="2027-01-02T07:19:59.263Z", **fields)


def record(home, *records):
    path = home / ".copilot/session-state/one/events.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(one, separators=(",", ":")) + "\n" for one in records)
    return str(path)


def linked_hosts(session):
    return {one.host: one.state for one in host_links(session) if one.state != "not linked"}


def test_a_prompt_is_answered_for_the_cli_and_for_vs_code(project):
    reply = send(project, "UserPromptSubmit", prompt=ASK)
    assert ALWAYS in reply["additionalContext"]
    assert ROUTED in reply["additionalContext"]
    assert reply["hookSpecificOutput"]["additionalContext"] == reply["additionalContext"]


def test_what_it_reads_in_claude_codes_context_file_is_not_sent_again(project):
    link(open_session(project.path), ["claude", "copilot"])
    assert ALWAYS in (project.path / ".claude/rules/engram-context.md").read_text()
    sent = json.dumps([send(project, "SessionStart", source="new"), send(project, "UserPromptSubmit", prompt=ASK)])
    assert ALWAYS not in sent
    assert "out of date" not in sent


def test_the_start_comes_with_its_own_event_and_not_again_with_the_prompt(project):
    link(open_session(project.path), ["copilot"])
    assert "SessionStart" in json.loads((project.path / ".github/hooks/engram.json").read_text())["hooks"]
    assert ALWAYS in send(project, "SessionStart", source="new")["additionalContext"]
    assert ALWAYS not in send(project, "UserPromptSubmit", prompt=ASK)["additionalContext"]


def test_a_resumed_chat_gets_again_only_what_the_cli_drops(project, home):
    def resume(time):
        return hook(project, "SessionStart", "copilot", source="resume", timestamp=time).get("additionalContext", "")

    send(project, "SessionStart", source="new")
    send(project, "UserPromptSubmit", prompt=ASK)
    assert [ALWAYS in resume(time) for time in ("2027-01-03", "2027-01-04")] == [True, True]
    assert send(project, "UserPromptSubmit", prompt=ASK) == {}
    record(home, {"type": "session.compaction_complete"})
    assert resume("2027-01-05") == ""


def test_the_end_of_a_turn_is_handed_back_for_the_cli_and_for_vs_code(project):
    send(project, "UserPromptSubmit", prompt="Go on")
    send(project, "PreToolUse", tool_name="Bash", tool_input={"command": "./generate"})
    project.write({"new.py": "print(1)\n"})
    reply = send(project, "Stop")
    assert reply["decision"] == "block"
    assert reply["hookSpecificOutput"]["decision"] == "block"
    assert RULE in reply["hookSpecificOutput"]["reason"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("Edit", {"path": "src/app.py", "old_str": "x = 1", "new_str": "print(1)"}),
        ("Edit", {"command": "create", "path": "src/app.py", "file_text": "print(1)\n"}),
        ("Edit", PATCH),
        ("Write", {"path": "src/app.py", "file_text": "print(1)\n"}),
        ("apply_patch", {"input": PATCH, "explanation": "Show it."}),
        ("create_file", {"filePath": "src/app.py", "content": "print(1)\n"}),
        ("replace_string_in_file", CHANGE),
        ("multi_replace_string_in_file", {"replacements": [CHANGE | {"filePath": "notes.txt"}, 7, CHANGE]}),
    ],
)
def test_each_editing_tool_is_refused_a_forbidden_line(project, tool, arguments):
    reply = send(project, "PreToolUse", tool_name=tool, tool_input=arguments)
    assert RULE in reply["hookSpecificOutput"]["permissionDecisionReason"]


def test_another_tool_with_the_same_arguments_is_left_alone(project):
    arguments = {"path": "src/app.py", "content": "print(1)\n"}
    assert send(project, "PreToolUse", tool_name="mcp_github_create_or_update_file", tool_input=arguments) == {}


@pytest.mark.parametrize(
    ("tool", "result", "has_failed"),
    [
        ("Bash", {"tool_result": {"text_result_for_llm": "REFUSED\n<shellId: 0 completed with exit code 2>"}}, True),
        ("Bash", {"tool_result": {"text_result_for_llm": "REFUSED\n<shellId: 0 completed with exit code 0>"}}, False),
        ("run_in_terminal", {"tool_response": "REFUSED\n\nCommand exited with code 1"}, True),
        ("run_in_terminal", {"tool_response": "REFUSED"}, False),
    ],
)
def test_only_a_failed_command_brings_its_lesson(project, tool, result, has_failed):
    project.commit_memories({"knowledge/db.md": memory_file("db", LESSON, "knowledge", "on_error: ['REFUSED']\n")})
    reply = send(project, "PostToolUse", tool_name=tool, tool_input={"command": "make"}, **result)
    assert (LESSON in reply.get("additionalContext", "")) == has_failed


def read_a_file(project):
    return send(project, "PostToolUse", tool_name="Read", tool_input={"path": "src/app.py"}).get(
        "additionalContext", ""
    )


def test_the_cli_gets_the_start_again_once_its_summary_is_complete(project, home):
    transcript = record(home, {"type": "session.start"})
    send(project, "UserPromptSubmit", prompt=ASK)
    send(project, "PreCompact", transcript_path=transcript)
    assert ALWAYS not in read_a_file(project)
    record(home, {"type": "session.compaction_complete"})
    again = read_a_file(project)
    assert ALWAYS in again
    assert BY_FILE in again


def test_vs_code_gets_the_start_again_after_its_summary(project):
    send(project, "UserPromptSubmit", prompt=ASK)
    send(project, "PreCompact", transcript_path="transcripts/one.jsonl")
    assert ALWAYS in read_a_file(project)


def test_a_subagent_in_vs_code_gets_the_start(project):
    send(project, "UserPromptSubmit", prompt=ASK)
    assert ALWAYS in send(project, "SubagentStart", agent_id="sub")["hookSpecificOutput"]["additionalContext"]


def test_claude_codes_hooks_serve_it_until_it_has_its_own(project):
    assert ALWAYS in send(project, "SessionStart", "claude", source="new")["additionalContext"]
    assert ROUTED in send(project, "UserPromptSubmit", "claude", prompt=ASK)["additionalContext"]
    assert (
        send(project, "PostToolUseFailure", "claude", tool_name="Bash", tool_input={"command": "cat src/app.py"}) == {}
    )
    link(open_session(project.path), ["copilot"])
    assert send(project, "UserPromptSubmit", "claude", prompt=ASK, session_id="two") == {}


def test_claude_code_started_from_its_shell_is_still_claude_code(project, monkeypatch):
    monkeypatch.setenv("COPILOT_CLI", "1")
    link(open_session(project.path), ["copilot"])
    assert ALWAYS in hook(project, "SessionStart", source="startup")["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("order", [["claude", "copilot"], ["copilot", "claude"]], ids=str)
def test_what_it_shares_with_claude_code_stays_until_both_are_unlinked(repository, order):
    repository.commit({".mcp.json": '{"mcpServers": {}}\n'})
    session = open_session(repository.path)
    link(session, order)
    unlink(session, order[:1])
    assert linked_hosts(session) == {order[1]: "linked"}
    unlink(session, order[1:])
    assert repository.is_clean()


def test_the_users_servers_in_the_github_folder_are_not_hidden(repository):
    repository.commit({".github/mcp.json": '{"mcpServers": {"mine": {"command": "mine"}}}\n'})
    session = open_session(repository.path)
    link(session, ["copilot"])
    assert not (repository.path / ".mcp.json").exists()
    assert list(json.loads((repository.path / ".github/mcp.json").read_text())["mcpServers"]) == ["mine", "engram"]
    assert "engram" in json.loads((repository.path / ".vscode/mcp.json").read_text())["servers"]
    unlink(session, ["copilot"])
    assert repository.is_clean()


def test_doctor_warns_until_the_folder_or_one_above_it_is_trusted(repository, home):
    session = open_session(repository.path)
    link(session, ["copilot"])
    config = home / ".copilot/config.json"
    config.parent.mkdir()
    config.write_text('// managed\n{"trustedFolders": [7, "/elsewhere"]}')
    assert "does not trust" in link_findings(session)[-1].message
    config.write_text("// managed\n" + json.dumps({"trustedFolders": [str(repository.path.parent)]}))
    assert link_findings(session)[-1].severity == "ok"


def test_a_transcript_gives_what_was_typed_and_done_in_this_project(repository, home):
    failure = {"toolCallId": "1", "shellExecution": {"exitCode": 2}, "result": {"detailedContent": "No rule"}}
    record(
        home,
        {"type": "session.start", "data": {"context": {"cwd": str(repository.path)}}},
        {"type": "user.message", "data": {"content": "Use tabs.", "transformedContent": "Use tabs. A memory."}},
        {"type": "user.message", "data": {"content": "A task."}, "agentId": "sub"},
        {"type": "user.message", "data": {"content": "A notice.", "source": "system"}},
        {"type": "user.message", "data": {"content": "[End-of-turn check] Engram: a rule is broken."}},
        {
            "type": "tool.execution_start",
            "data": {"toolCallId": "1", "toolName": "bash", "arguments": {"command": "x"}},
        },
        {"type": "tool.execution_complete", "data": failure},
        {"type": "session.compaction_complete", "data": {"success": True}},
        {"type": "assistant.message", "data": {"content": "Done."}},
    )
    (transcript,) = find_host("copilot").transcripts(Workspace([repository.path]))
    assert transcript.name == "one"
    assert [said.text for said in transcript.read() if said.text] == ["Use tabs.", "Done."]
    assert [step.error for step in transcript.steps() if isinstance(step, ToolCall)] == ["No rule"]
    assert Compaction in map(type, transcript.steps())
    (foreign,) = find_host("copilot").transcripts(Workspace([home]))
    assert list(foreign.read()) == []
