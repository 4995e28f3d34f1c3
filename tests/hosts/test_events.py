"""Each host's payloads and replies."""

import json
import shutil
import subprocess

import pytest

from engram.hosts.events import CHAT_END, TURN_END
from engram.hosts.host import HOSTS, find_host, read_event
from tests.hooks.calling import (
    ALWAYS,
    ASK,
    BY_FILE,
    ROUTED,
    RULE,
    add_memories,
    context,
    hook,
    write_by_shell,
)
from tests.support import shared


@pytest.fixture
def project(repository):
    return add_memories(repository)


def test_gemini_gets_the_start_pack_with_a_prompt_and_again_after_a_summary(project, tmp_path):
    transcript = tmp_path / "chat.jsonl"
    transcript.write_text("{}\n")

    def ask(prompt):
        reply = context(project, "BeforeAgent", host="gemini", prompt=prompt, transcript_path=str(transcript))
        return ALWAYS in reply, ROUTED in reply

    assert ask(f"<hook_context>{ASK}</hook_context>\n\nhello") == (True, False)
    hook(project, "PreCompress", trigger="auto")
    assert ask(f"/engram load {ASK}") == (False, True)
    transcript.write_text('{}\n{"text": "<state_snapshot>So far"}\n')
    assert [ask(ASK), ask(ASK)] == [(True, True), (False, False)]
    hook(project, "PreCompress", trigger="manual")
    assert ask(ASK) == (True, True)


def test_each_host_is_answered_in_its_own_way(project):
    bad = {"file_path": str(project.path / "a.py"), "content": "print(1)"}
    assert hook(project, "BeforeTool", "gemini", tool_input=bad)["decision"] == "deny"
    assert hook(project, "PreToolUse", "windsurf", tool_input=bad)["decision"] == "block"
    cursor = {"cwd": None, "workspace_roots": [str(project.path)], "conversation_id": "c"}
    assert RULE in hook(project, "preToolUse", "cursor", tool_input=bad, **cursor)["agent_message"]
    assert ALWAYS in hook(project, "sessionStart", "claude", **cursor)["additional_context"]
    edits = [{"old_string": "", "new_string": "print(1)"}]
    cascade = json.dumps({"agent_action_name": "pre_write_code", "tool_info": {"file_path": "a.py", "edits": edits}})
    assert f"a.py:1: {RULE}" in project.engram("agent-hook", "--host=windsurf", stdin=cascade, code=2).stderr


def captured(project, file):
    text = file.read_text().replace("Rename x to y in src/app.py", ASK)
    return text.replace("/home/user/project", project.path.as_posix())


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_each_captured_payload_gets_a_valid_reply(project, host):
    for number, file in enumerate(sorted(shared(f"hosts/{host}/hooks").iterdir())):
        payload = json.loads(captured(project, file)) | {"session_id": str(number)}
        event = payload.pop("hook_event_name")
        if "tool_name" in payload:  # or the tool's event would have to bring the chat's start
            hook(project, "SubagentStart", host, session_id=str(number), agent_id=payload.get("agent_id", ""))
            hook(project, "SessionStart", host, session_id=str(number))
            hook(project, "BeforeAgent", host, session_id=str(number))
        reply = hook(project, event, host, **payload)
        touches = event in ("PreToolUse", "PostToolUse", "AfterTool") and "engram" not in payload["tool_name"]
        by_event = {"SessionStart": ALWAYS, "UserPromptSubmit": ROUTED, "BeforeAgent": ROUTED}
        expected = BY_FILE if touches else by_event.get(event)
        text = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
        assert reply == (
            {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if expected else {}
        )
        assert (expected or "") in text, file.name


PLUGIN_CALL = """
const [plugin, handler, payload] = process.argv.slice(1)
const hooks = await (await import(plugin)).Engram({ directory: process.cwd() })
const { input, output, event } = JSON.parse(payload)
await (event ? hooks.event({ event }) : hooks[handler]?.(input, output))
const system = []
await hooks["experimental.chat.system.transform"]({ sessionID: event?.properties.sessionID }, { system })
console.log(JSON.stringify([output, system]))
"""


@pytest.mark.skipif(not shutil.which("node"), reason="needs node")
def test_the_opencode_plugin_handles_each_captured_payload(project, tmp_path):
    files = sorted(shared("hosts/opencode/hooks").iterdir())
    project.engram("link", "opencode")
    plugin = shutil.copy(project.path / ".opencode/plugins/engram.js", tmp_path / "plugin.mjs")
    served = []
    for number, file in enumerate(files):
        payload = captured(project, file).replace("ses_", f"ses_{number}")
        command = ["node", "--input-type=module", "-e", PLUGIN_CALL, plugin.as_uri(), file.stem.split("-")[0], payload]
        printed = subprocess.run(command, cwd=project.path, capture_output=True, text=True, check=True).stdout
        served += [(file.stem, text) for text in (ALWAYS, ROUTED, BY_FILE) if text in printed]
    assert served == [
        ("chat.message", ALWAYS),
        ("chat.message", ROUTED),
        ("session.compacted", ALWAYS),
        ("tool.execute.after-edit", BY_FILE),
        ("tool.execute.after-read", BY_FILE),
    ]


@pytest.mark.parametrize("name", HOSTS)
def test_the_table_leads_to_the_host_of_that_name(name):
    assert find_host(name).name == name


def test_cursors_prompt_hook_does_not_use_up_a_memory(project):
    reply = hook(project, "beforeSubmitPrompt", "cursor", prompt=ASK)
    assert reply["continue"] is True
    assert ROUTED in reply["additional_context"]
    assert ROUTED in context(project, prompt=ASK)


def test_an_event_that_no_host_knows_gets_an_empty_reply(project):
    assert hook(project, "SomethingNew", prompt=ASK) == {}


@pytest.mark.parametrize("host", ["claude", "codex", "gemini", "copilot", "qwen", "droid", "windsurf", "cursor"])
def test_the_end_of_a_chat_is_known(host):
    name = "sessionEnd" if host == "cursor" else "SessionEnd"
    sender, event = read_event(host, {"hook_event_name": name, "transcript_path": "/chat.jsonl"})
    assert (sender.name, event.kind, event.transcript_path) == (host, CHAT_END, "/chat.jsonl")


@pytest.mark.parametrize("fields", [{"agent_id": "a"}, {}])
def test_a_subagents_stop_ends_its_own_turn_and_not_its_parents(project, fields):
    _, event = read_event("claude", {"hook_event_name": "SubagentStop", "agent_type": "Explore", **fields})
    assert (event.kind, event.is_from_subagent, event.agent_type) == (TURN_END, True, "Explore")
    hook(project, "UserPromptSubmit", prompt="Go on")
    write_by_shell(project, {"b.py": "print(2)\n"})
    assert hook(project, "SubagentStop", **fields) == {}
    assert RULE in json.dumps(hook(project, "Stop"))


@pytest.mark.parametrize(
    ("host", "payload"),
    [
        ("claude", {"hook_event_name": "Stop", "prompt_id": "p"}),
        ("codex", {"hook_event_name": "Stop", "turn_id": "p"}),
        ("cursor", {"hook_event_name": "stop", "generation_id": "p"}),
        ("windsurf", {"agent_action_name": "pre_run_command", "execution_id": "p"}),
    ],
)
def test_an_event_names_its_prompt(host, payload):
    assert read_event(host, payload)[1].prompt_id == "p"


def test_a_start_names_its_source_and_what_is_not_sent_is_empty():
    _, event = read_event("claude", {"hook_event_name": "SessionStart", "source": "fork", "transcript_path": None})
    assert (event.source, event.transcript_path, event.agent_type, event.prompt_id) == ("fork", "", "", "")


def test_claude_codes_turn_is_handed_back_as_context_and_not_as_a_block(project):
    hook(project, "UserPromptSubmit", prompt="Go on")
    write_by_shell(project, {"b.py": "print(2)\n"})
    reply = hook(project, "Stop")
    assert list(reply) == ["hookSpecificOutput"]
    assert reply["hookSpecificOutput"]["hookEventName"] == "Stop"
    assert f"b.py:1: {RULE}" in reply["hookSpecificOutput"]["additionalContext"]


SUCCEEDED, FAILED, UNKNOWN = (True, False), (False, True), (False, False)
RESULTS = [
    ("claude", "PostToolUse", {"tool_response": {"stdout": "", "stderr": "OUT", "interrupted": False}}, SUCCEEDED),
    ("claude", "PostToolUse", {"tool_response": {"stdout": "OUT", "interrupted": True}}, UNKNOWN),
    ("claude", "PostToolUse", {"tool_response": {"stdout": "OUT", "backgroundTaskId": "b1"}}, UNKNOWN),
    ("claude", "PostToolUseFailure", {"error": "Exit code 2\nOUT"}, FAILED),
    ("codex", "PostToolUse", {"tool_response": "OUT", "tool_use_id": "c", "transcript_path": None}, UNKNOWN),
    ("gemini", "AfterTool", {"tool_response": {"llmContent": "Output: OUT\nProcess Group PGID: 7"}}, SUCCEEDED),
    ("gemini", "AfterTool", {"tool_response": {"llmContent": "OUT\nExit Code: 1\nProcess Group PGID: 7"}}, FAILED),
    ("gemini", "AfterTool", {"tool_response": {"llmContent": "OUT\nSignal: 9\nProcess Group PGID: 7"}}, UNKNOWN),
    ("gemini", "AfterTool", {"tool_response": {"llmContent": "Command moved to background. OUT"}}, UNKNOWN),
    ("opencode", "PostToolUse", {"tool_response": {"output": "OUT", "exitCode": 0}}, SUCCEEDED),
    ("opencode", "PostToolUse", {"tool_response": {"output": "OUT", "exitCode": 2}}, FAILED),
    ("opencode", "PostToolUseFailure", {"error": "OUT"}, FAILED),  # from the plugin of an older link
    ("copilot", "PostToolUse", {"tool_response": "OUT\n<shellId: 0 completed with exit code 0>"}, SUCCEEDED),
    ("copilot", "PostToolUse", {"tool_response": "OUT <0 completed with exit code 0>\n<still running>"}, UNKNOWN),
    ("qwen", "PostToolUse", {"tool_response": {"llmContent": "OUT\nExit Code: 1\nExit Code: 0\nSignal:"}}, SUCCEEDED),
    ("qwen", "PostToolUseFailure", {"error": "Output: OUT\nExit Code: 2"}, FAILED),
    ("droid", "PostToolUse", {"tool_response": "OUT\n\n[Process exited with code 0]"}, SUCCEEDED),
    ("droid", "PostToolUse", {"tool_response": "Background process started. OUT"}, UNKNOWN),
    ("cursor", "postToolUse", {"tool_output": '{"exitCode": 0, "stdout": "OUT"}'}, SUCCEEDED),
    ("cursor", "postToolUseFailure", {"error_message": "OUT"}, FAILED),
    ("windsurf", "PostToolUse", {"tool_response": {"success": True, "output": "OUT", "error": None}}, SUCCEEDED),
    ("windsurf", "PostToolUse", {"tool_response": {"success": False, "output": "", "error": "OUT"}}, FAILED),
]


@pytest.mark.parametrize(("host", "name", "fields", "outcome"), RESULTS)
def test_a_finished_command_has_its_output_however_it_ended(host, name, fields, outcome):
    payload = {"hook_event_name": name, "tool_name": "Bash", "tool_input": {"command": "make"}, **fields}
    _, event = read_event(host, payload)
    assert "OUT" in event.result.output
    assert (event.result.exit_code == 0, event.result.failed) == outcome
    assert ("OUT" in event.error) == (outcome == FAILED)


def test_a_command_that_has_not_run_has_no_exit_code():
    _, event = read_event("claude", {"hook_event_name": "PreToolUse", "tool_input": {"command": "make"}})
    assert event.result.exit_code is None
