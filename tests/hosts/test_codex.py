"""Codex's two shapes of transcript."""

import json

import pytest

from engram.hosts.host import find_host, read_event
from engram.hosts.transcripts import Compaction, Said, ToolCall, Workspace

CHANGES = {
    "/p/a.py": {"type": "update", "unified_diff": "@@ -1,2 +1,2 @@\n kept\n-old\n+new\n", "move_path": "/p/b.py"},
    "/p/c.py": {"type": "add", "content": "one\ntwo\n"},
    "/p/d.py": {"type": "delete", "content": "gone\n"},
}


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def item(kind, **fields):
    return event("item_completed", item={"type": kind, **fields})


def response(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, "call_id": "c", **fields}}


def call_and_output(tool, arguments, output):
    call = response("function_call", name=tool, arguments=json.dumps(arguments))
    return [call, response("function_call_output", output=output)]


def write_chat(repository, home, records):
    path = home / ".codex/sessions/2027/01/01/rollout-a.jsonl"
    path.parent.mkdir(parents=True)
    head = {"type": "session_meta", "payload": {"cwd": str(repository.path)}}
    path.write_text("".join(f"{json.dumps(record)}\n" for record in [head, *records]))
    return path


def steps_of(repository, home, records):
    write_chat(repository, home, records)
    (transcript,) = find_host("codex").transcripts(Workspace([repository.path]))
    return list(transcript.steps())


def turn_in(shape, folder):
    """A prompt, a command that fails in a folder of its own, a patch, a summary and a reply."""
    output = (
        "Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 2\nOriginal token count: 2\nOutput:\nno rule"
    )
    command = call_and_output("exec_command", {"cmd": "make", "workdir": folder.name}, output)
    if shape == "events":
        return [
            event("user_message", message="Build it"),
            *command,
            response("custom_tool_call", name="apply_patch", input="*** Begin Patch"),
            event("patch_apply_end", changes=CHANGES, success=True),
            event("context_compacted"),
            response("agent_message", content=[{"text": "From another agent."}]),
            event("agent_message", message="Done."),
        ]
    run = {"command": ["/bin/bash", "-lc", "make"], "cwd": folder.as_uri(), "aggregated_output": "no rule"}
    return [
        item("UserMessage", content=[{"text": "Build it"}]),
        *(command if shape == "items and calls" else [response("custom_tool_call", name="exec", input="script")]),
        item("CommandExecution", exit_code=2, **run),
        item("FileChange", changes=CHANGES, status="completed"),
        item("ContextCompaction"),
        item("AgentMessage", content=[{"text": "Done."}]),
    ]


@pytest.mark.parametrize("shape", ["events", "items and calls", "items"])
def test_each_shape_gives_the_same_steps(repository, home, shape):
    folder = repository.path / "배포 tools"
    prompt, command, patch, summary, reply = steps_of(repository, home, turn_in(shape, folder))
    assert [prompt, reply] == [Said("user", "Build it"), Said("agent", "Done.")]
    assert (command.command, command.folder, command.error) == ("make", str(folder), "no rule")
    assert command.result.exit_code == 2
    assert [(edit.path, edit.written, edit.deletes) for edit in patch.edits] == [
        ("/p/b.py", "new", False),
        ("/p/c.py", "one\ntwo", False),
        ("/p/d.py", "", True),
    ]
    assert (patch.command, patch.result.failed) == ("", False)
    assert isinstance(summary, Compaction)


def test_an_older_chat_that_a_newer_codex_went_on_with_has_each_call_once(repository, home):
    records = turn_in("events", repository.path) + turn_in("items and calls", repository.path)
    calls = [step for step in steps_of(repository, home, records) if isinstance(step, ToolCall)]
    assert [call.command for call in calls] == ["make", "", "make", ""]


@pytest.mark.parametrize(
    ("tool", "output", "exit_code", "has_failed"),
    [
        ("shell_command", "Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1\n", 0, False),
        ("exec_command", "Chunk ID: 1\nWall time: 9\nProcess running with session ID 7\nOutput:\n", None, False),
        ("exec_command", "Command blocked by PreToolUse hook", None, True),
    ],
    ids=["ended", "running", "refused"],
)
def test_an_older_call_has_the_exit_code_that_stands_above_its_output(
    repository, home, tool, output, exit_code, has_failed
):
    records = [event("user_message", message="Go"), *call_and_output(tool, {"command": "make"}, output)]
    _, call = steps_of(repository, home, records)
    assert (call.result.exit_code, call.result.failed) == (exit_code, has_failed)


def test_mining_finds_an_older_chat(repository, home):
    write_chat(repository, home, turn_in("events", repository.path))
    shown = repository.engram("save-session", "--query-level", "3").stdout
    assert "Found 1 session" in shown
    assert "Build it" in shown


@pytest.mark.parametrize("code", [0, 2])
def test_an_event_takes_its_exit_code_from_the_transcript(repository, home, code):
    records = [item("CommandExecution", id="c", exit_code=code), item("CommandExecution", id="later", exit_code=9)]
    fields = {"tool_input": {"command": "make"}, "tool_response": "Built", "tool_use_id": "c"}
    path = write_chat(repository, home, records)
    _, finished = read_event("codex", {"hook_event_name": "PostToolUse", "transcript_path": str(path), **fields})
    assert (finished.result.output, finished.result.exit_code) == ("Built", code)
