"""The steps of a transcript: what the agent did between the prompts."""

import hashlib
import json
import time
import tracemalloc

import pytest

from engram.hosts.edits import ToolResult, edited_paths
from engram.hosts.host import all_hosts, find_host
from engram.hosts.transcripts import KEPT_AT_EACH_END, Compaction, ToolCall, Workspace
from tests.app.sources.test_chats import HOSTS, chat, install, prompts
from tests.support import shared


def steps_in(folder):
    steps = []
    for host in all_hosts():
        for transcript in host.transcripts(Workspace([folder])):
            steps += transcript.steps()
    return steps


def calls_in(folder):
    return [step for step in steps_in(folder) if isinstance(step, ToolCall)]


def install_capture(home, host, folder):
    name = "db-rows" if host == "opencode" else "transcript"
    text = shared(f"hosts/{host}/{name}.jsonl").read_text(encoding="utf-8")
    text = text.replace(hashlib.sha256(b"/home/user/project").hexdigest(), "ours")
    install(home, host, folder, text.replace("/home/user/project", str(folder)).splitlines())
    if host == "gemini":
        (home / ".gemini/projects.json").write_text(json.dumps({"projects": {str(folder): folder.name}}))


def command_records(host, folder, command, output, code):
    """What each host writes for one shell command."""
    arguments = {"command": command}
    if host == "claude":
        use = {"type": "tool_use", "id": "c", "name": "Bash", "input": arguments}
        content = f"Exit code {code}\n" * bool(code) + output
        result = {"type": "tool_result", "tool_use_id": "c", "content": content, "is_error": bool(code)}
        return [
            {"type": "assistant", "cwd": str(folder), "message": {"content": [use]}},
            {"type": "user", "cwd": str(folder), "message": {"content": [result]}},
        ]
    if host == "codex":
        item = {"type": "CommandExecution", "command": ["/bin/bash", "-lc", command]}
        return [
            {"payload": {"type": "item_completed", "item": item | {"aggregated_output": output, "exit_code": code}}}
        ]
    if host == "gemini":
        ending = f"\nExit Code: {code}" * bool(code) + "\nProcess Group PGID: 7"
        result = {"functionResponse": {"response": {"output": f"{output}{ending}"}}}
        call = {"id": "c", "name": "run_shell_command", "args": arguments, "result": [result]}
        return [{"id": "2", "type": "gemini", "toolCalls": [call]}] * 2
    part = {"type": "tool", "tool": "bash", "state": {"input": arguments, "output": output, "metadata": {"exit": code}}}
    row = {"id": "z", "message_id": folder.name, "session_id": folder.name, "data": json.dumps(part)}
    return [{"table": "part", "row": row}]


@pytest.mark.parametrize("host", HOSTS)
def test_a_real_transcript_gives_its_one_edit(repository, home, host):
    install_capture(home, host, repository.path)
    (call,) = [call for call in calls_in(repository.path) if call.edits]
    (edit,) = call.edits
    assert (edit.path, edit.written[0]) == (str(repository.path / "src/app.py"), "y")
    assert not call.result.failed
    assert time.strftime("%Y-%m-%d", time.gmtime(call.time)) == "2027-01-01"


@pytest.mark.parametrize("host", ["claude", "codex", "opencode"])
def test_a_real_transcript_gives_its_compaction(repository, home, host):
    install_capture(home, host, repository.path)
    assert [type(step) for step in steps_in(repository.path)].count(Compaction) == 1


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("code", [0, 2])
def test_a_command_has_its_folder_its_output_and_its_exit_code(repository, home, host, code):
    chat(home, host, repository.path, "Build", then=command_records(host, repository.path, "make", "no rule", code))
    (call,) = calls_in(repository.path)
    assert (call.command, call.folder, call.edits) == ("make", str(repository.path), [])
    assert "no rule" in call.result.output
    assert (call.result.exit_code, call.result.failed) == (code, bool(code))
    assert ("no rule" in call.error) == bool(code)


@pytest.mark.parametrize("host", HOSTS)
def test_a_long_output_keeps_whole_lines_of_its_head_and_tail(repository, home, host):
    lines = [f"line {number} of the build" for number in range(9000)]
    chat(home, host, repository.path, "Go", then=command_records(host, repository.path, "make", "\n".join(lines), 0))
    (call,) = calls_in(repository.path)
    assert KEPT_AT_EACH_END < len(call.result.output) < 2 * KEPT_AT_EACH_END + 10
    kept = set(call.result.output.splitlines()) - {"…", "Process Group PGID: 7"}
    assert {lines[0], lines[-1]} < kept < set(lines)


@pytest.mark.parametrize("added", ["\n\nEngram: approved memory.", "<hook_context>Engram: memory.</hook_context>"])
def test_what_a_hook_added_is_no_part_of_an_output(repository, home, added):
    records = command_records("opencode", repository.path, "make", f"no rule{added}", 2)
    chat(home, "opencode", repository.path, "Build", then=records)
    assert [call.error for call in calls_in(repository.path)] == ["no rule"]


@pytest.mark.parametrize(
    ("result", "details", "has_failed"),
    [
        ({"content": "Running."}, {"backgroundTaskId": "b1"}, False),
        ({"content": "Monitor started."}, {"taskId": "b1"}, False),
        ({"content": ""}, {"returnCodeInterpretation": "No matches found"}, False),
        ({"content": "The user said no.", "is_error": True}, "Error", True),
    ],
    ids=["background", "monitor", "excused", "refused"],
)
def test_a_command_that_did_not_run_to_a_known_end_has_no_exit_code(repository, home, result, details, has_failed):
    use, answer = command_records("claude", repository.path, "make", "", 0)
    use["message"]["content"][0]["name"] = "PowerShell"
    answer["message"]["content"][0] |= result
    chat(home, "claude", repository.path, "Build", then=[use, answer | {"toolUseResult": details}])
    (call,) = calls_in(repository.path)
    assert (call.result.exit_code, call.result.failed) == (None, has_failed)


@pytest.mark.parametrize(
    ("timestamp", "seconds"),
    [("1970-01-01T00:01:00.000Z", 60), ("soon", 0), ([], 0), (10**999, 0)],
    ids=lambda value: str(value)[:9],
)
def test_a_call_has_its_time_if_that_can_be_read(repository, home, timestamp, seconds):
    records = [record | {"timestamp": timestamp} for record in command_records("claude", repository.path, "ls", "", 0)]
    chat(home, "claude", repository.path, "Look", then=records)
    assert [call.time for call in calls_in(repository.path)] == [seconds]


def test_a_chat_is_read_without_being_held_in_memory(repository, home):
    records = command_records("claude", repository.path, "make", "word " * 2000, 0) * 1000
    size = chat(home, "claude", repository.path, "Build", then=records).stat().st_size
    (transcript,) = find_host("claude").transcripts(Workspace([repository.path]))
    tracemalloc.start()
    calls = sum(isinstance(step, ToolCall) for step in transcript.steps())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert calls == 1000
    assert peak < size / 10


def test_a_chat_with_no_message_can_be_told_from_another_workspaces(repository, home):
    for name, folder in (("ours", repository.path), ("theirs", home)):
        install(home, "codex", folder, [json.dumps({"type": "session_meta", "payload": {"cwd": str(folder)}})], name)
    transcripts = find_host("codex").transcripts(Workspace([repository.path]))
    found = {one.name: (one.is_ours(), list(one.steps())) for one in transcripts}
    assert found == {"rollout-ours": (True, []), "rollout-theirs": (False, [])}


def test_mining_reads_what_was_typed_in_the_middle_of_a_turn(repository, home):
    queued = []
    for mode, text in (("prompt", "Use pnpm"), ("task-notification", "The build has ended")):
        attachment = {"type": "queued_command", "prompt": text, "commandMode": mode}
        queued.append({"type": "attachment", "cwd": str(repository.path), "attachment": attachment})
    chat(home, "claude", repository.path, "Install it", then=queued)
    assert prompts(repository) == ["Install it", "Use pnpm"]


def test_both_paths_of_a_move_start_in_the_folder_of_the_call(tmp_path):
    patch = "*** Begin Patch\n*** Update File: old.py\n*** Move to: new.py\n@@\n-a\n+b\n*** End Patch"
    call = ToolCall({"command": patch}, str(tmp_path / "src"), ToolResult(), 0)
    assert edited_paths(call.edits, tmp_path) == ["src/old.py", "src/new.py"]


def test_mining_passes_over_results_but_not_what_is_said_beside_or_about_them(repository, home):
    use, answer = command_records("claude", repository.path, "make", "no rule", 0)
    answer["message"]["content"].append({"type": "text", "text": "Use just"})
    about = {"type": "user", "cwd": str(repository.path), "message": {"content": 'Parse "type":"tool_result"'}}
    chat(home, "claude", repository.path, "Build", then=[use, answer, about])
    assert prompts(repository) == ["Build", "Use just", 'Parse "type":"tool_result"']
