"""What each real client tells its hooks about a finished tool, and what it leaves in its transcript."""

import json
import os
import shutil
import time

import pytest

from engram.hosts.edits import edits_of
from engram.hosts.events import AFTER_TOOL, TURN_END
from engram.hosts.host import find_host, read_event
from engram.hosts.transcripts import ToolCall, Workspace
from tests.clients import driving, more_driving
from tests.clients.memories import LESSON, MEMORIES

pytestmark = pytest.mark.clients
CLIENTS = driving.CLIENTS | more_driving.CLIENTS
LOGGING_PROGRAM = """\
#!/bin/sh
[ "$1" = agent-hook ] || exec {engram} "$@"
event=$(mktemp {folder}/$(date +%s%N).XXXX)
tee "$event" | {engram} "$@"
"""


@pytest.fixture(params=CLIENTS)
def unlinked(request, programs, project, home):
    """Each event that its hooks are given is kept in a file."""
    project.commit({"src/app.py": "x = 1\n"})
    project.commit_memories(MEMORIES)
    client = CLIENTS[request.param](programs, project, home)
    (home / "events").mkdir()
    client.write("bin/engram", LOGGING_PROGRAM.format(engram=shutil.which("engram"), folder=home / "events"))
    (home / "bin/engram").chmod(0o755)
    client.env["PATH"] = f"{home / 'bin'}{os.pathsep}{client.env['PATH']}"
    client.approve()
    return client


def events_of(client, kind):
    files = sorted((client.home / "events").iterdir())
    events = [read_event(client.name, json.loads(file.read_text()))[1] for file in files if file.stat().st_size]
    return [event for event in events if event.kind == kind]


def calls_of(client):
    (transcript,) = find_host(client.name).transcripts(Workspace([client.project.path]))
    return [step for step in transcript.steps() if isinstance(step, ToolCall)]


def test_a_success_a_failure_and_an_edit_are_told_and_recorded(client, project):
    began = time.time()
    editing = client.read("src/app.py"), client.edit("src/app.py", "x = 1", "y = 1")
    client.chat("Go on", client.shell("echo fine"), client.shell("ls nope"), *editing)

    events = events_of(client, AFTER_TOOL)
    told = {event.command: event.result for event in events}
    calls = calls_of(client)
    recorded = {call.command: call.result for call in calls}
    for results in (told, recorded):
        assert results["echo fine"].exit_code == 0
        assert "fine" in results["echo fine"].output
    for results in (recorded,) if client.name == "droid" else (told, recorded):  # it has no event for a failure
        assert (results["ls nope"].failed, results["ls nope"].exit_code) == (True, 2)
        assert "cannot access" in results["ls nope"].output
        assert LESSON not in results["ls nope"].output

    assert [edit.written for edit in edits_of(events[-1].tool_input)] == ["y = 1"]
    edits = [edit for call in calls if not call.result.failed for edit in call.edits]
    assert [(edit.path, edit.written) for edit in edits] == [(client.file("src/app.py"), "y = 1")]
    assert {call.folder for call in calls} == {str(project.path)}
    assert all(began < call.time < time.time() for call in calls)


@pytest.mark.parametrize("unlinked", ["codex", "gemini", "opencode", "qwen"], indirect=True)
def test_a_commands_own_folder_is_recorded(client):
    client.chat("Go on", client.shell_in("src", "ls"))
    assert [call.folder for call in calls_of(client)] == [client.file("src")]


@pytest.mark.parametrize("unlinked", ["claude", "codex"], indirect=True)
def test_a_subagents_turn_has_an_end_of_its_own(client):
    client.chat("Go on", *client.delegate())
    inner, outer = events_of(client, TURN_END)
    assert (inner.is_from_subagent, outer.is_from_subagent) == (True, False)
    assert all((inner.agent_type, inner.reader, outer.prompt_id, outer.transcript_path))
