"""Copilot CLI, Qwen Code and Droid, fresh from npm, after nothing but `link` and their own trust step."""

import json
import os

import pytest

from engram.app.link import link_findings
from engram.hosts.host import find_host
from engram.hosts.transcripts import Compaction, ToolCall, Workspace
from engram.stores.session import open_session
from tests.clients.memories import ALWAYS, BY_FILE, LESSON, MEMORIES, NO_TOUCH, ROUTED, RULE, UNRELATED, many_always
from tests.clients.more_driving import CLIENTS, DroidExec

pytestmark = pytest.mark.clients
ASK = "When do refunds settle?"
BOOTSTRAP_LINE = "Relevant memories usually arrive by themselves"
SKILL_LINE = "Recall and save this project"


def only(*names):
    return pytest.mark.parametrize("unlinked", names, indirect=True)


@pytest.fixture(params=CLIENTS)
def unlinked(request, programs, project, home):
    project.commit({"src/app.py": "x = 1\n"})
    project.commit_memories(MEMORIES)
    return (CLIENTS | {"droid exec": DroidExec})[request.param](programs, project, home)


def assert_served(client, first):
    assert [first.count(text) for text in (ALWAYS, ROUTED, UNRELATED, BY_FILE)] == [1, 1, 0, 0]
    assert first.count(SKILL_LINE) == 1
    assert f"{client.tool_prefix}engram_load" in first


def transcript_of(client):
    (transcript,) = find_host(client.name).transcripts(Workspace([client.project.path]))
    return transcript


def typed(client):
    return [said.text for said in transcript_of(client).read() if said.role == "user" and said.text]


def test_the_first_request_holds_the_right_memory_and_our_tools_work(client, project):
    client.approve()
    requests = client.chat(ASK, client.mcp("engram_load", task="kiosk reboots"))
    assert_served(client, requests[0])
    assert requests[0].count(BOOTSTRAP_LINE) == 1
    assert UNRELATED in requests[1]
    assert {finding.severity for finding in link_findings(open_session(project.path))} == {"ok"}


@only("copilot", "qwen")
def test_a_resumed_chat_has_each_memory_once(client):
    client.chat(ASK, client.read("src/app.py"))
    last = client.chat("And do refunds settle on holidays?", client.read("src/app.py"), resume=True)[-1]
    assert [last.count(text) for text in (ALWAYS, ROUTED, BY_FILE)] == [1, 1, 1]


@only("copilot")
def test_the_start_does_not_depend_on_the_prompt_hook(client, project):
    file = project.path / ".github/hooks/engram.json"
    settings = json.loads(file.read_text())
    del settings["hooks"]["UserPromptSubmit"]
    file.write_text(json.dumps(settings))
    assert client.chat(ASK)[0].count(ALWAYS) == 1
    assert client.chat("Go on", resume=True)[0].count(ALWAYS) == 1


@pytest.mark.parametrize("levels", [["--global"], ["--global", ""]], ids=["global", "both"])
def test_a_global_link_serves_once(unlinked, project, levels):
    for level in levels:
        project.engram("link", unlinked.name, *filter(None, [level]))
    unlinked.trust()
    first = unlinked.chat(ASK)[0]
    assert_served(unlinked, first)
    assert BOOTSTRAP_LINE in first


@pytest.mark.parametrize(
    ("unlinked", "hosts"),
    [
        ("copilot", ["claude"]),
        ("copilot", ["claude", "copilot"]),
        ("qwen", ["claude", "qwen"]),
        ("droid", ["claude", "droid"]),
    ],
    indirect=["unlinked"],
    ids=str,
)
def test_a_link_of_claude_code_brings_nothing_twice(unlinked, project, hosts):
    project.engram("link", *hosts)
    unlinked.trust()
    unlinked.approve()
    calls = [unlinked.shell("cat src/app.py"), unlinked.create("src/new.py", "print(1)\n")]
    requests = unlinked.chat(ASK, *calls)
    assert_served(unlinked, requests[0])
    assert [requests[-1].count(text) for text in (BOOTSTRAP_LINE, ALWAYS, ROUTED, BY_FILE)] == [1, 1, 1, 1]
    assert requests[-1].count(f"src/new.py:1: {RULE}") == 1
    assert not (project.path / "src/new.py").exists()


def test_the_instructions_come_once_beside_a_link_of_codex(client, project):
    project.engram("link", "codex", "claude")
    assert client.chat(ASK)[0].count(BOOTSTRAP_LINE) == 1


def test_a_file_brings_its_memory_and_only_a_forbidden_edit_is_refused(client, project):
    client.approve()
    edits = [client.edit("src/app.py", "x = 1", new) for new in ("print(1)", "y = 1")]
    requests = client.chat("Go on", client.read("src/app.py"), *edits)
    assert [request.count(BY_FILE) for request in requests] == [0, 1, 1, 1]
    assert [f"src/app.py:1: {RULE}" in request for request in requests] == [False, False, True, True]
    assert (project.path / "src/app.py").read_text() == "y = 1\n"


@only("copilot")
def test_a_forbidden_patch_is_refused(client, project):
    client.env["COPILOT_MODEL"] = "gpt-5.5"  # it edits by patch
    client.approve()
    patches = [
        f"*** Begin Patch\n*** Update File: src/app.py\n@@\n-x = 1\n+{new}\n*** End Patch\n"
        for new in ("print(1)", "y = 1")
    ]
    requests = client.chat("Go on", *[("apply_patch", {"input": patch}) for patch in patches])
    assert f"src/app.py:1: {RULE}" in requests[1]
    assert (project.path / "src/app.py").read_text() == "y = 1\n"


@only("qwen", "droid")
def test_the_slash_command_brings_the_workflow(client):
    assert "`audit` means revise" in client.chat("/engram remember this")[0]


@only("copilot")
def test_the_skill_brings_the_workflow(client):
    """Headless, it leaves a slash command to the model."""
    assert "`audit` means revise" in client.chat("Go on", ("skill", {"skill": "engram"}))[-1]


def test_a_forbidden_command_is_not_run_and_a_failure_brings_its_lesson(client, project):
    client.approve()
    commands = ["cd src && touch made", "echo No such file", "ls nope", "mkdir allowed"]
    requests = client.chat("Go on", *map(client.shell, commands))
    assert not (project.path / "src/made").exists()
    assert (project.path / "allowed").exists()
    assert [NO_TOUCH in request for request in requests[:2]] == [False, True]
    at_once = int(client.name != "droid")  # it has no event for a failure
    assert [request.count(LESSON) for request in requests] == [0, 0, 0, at_once, 1]

    calls = [step for step in transcript_of(client).steps() if isinstance(step, ToolCall)]
    assert [call.arguments["command"] for call in calls if "cannot access" in call.error] == ["ls nope"]


@only(*CLIENTS, "droid exec")
def test_a_shell_edit_is_handed_back_once_at_the_end_of_the_turn(client, project):
    project.write({"mine.py": "print('the person wrote this')\n"})
    client.approve()
    requests = client.chat("Go on", client.shell("cp mine.py src/app.py"))
    assert [f"src/app.py:1: {RULE}" in request for request in requests] == [False, False, True]
    assert "mine.py:1" not in requests[-1]
    assert requests[-1].count(ALWAYS) == 1
    assert typed(client) == ["Go on"]


def test_no_crash_of_ours_blocks_a_prompt_or_an_edit(client, project, home):
    client.approve()
    client.write("bin/engram", "#!/bin/sh\necho Broken >&2; exit 2\n")
    (home / "bin/engram").chmod(0o755)
    client.env["PATH"] = f"{home / 'bin'}{os.pathsep}{client.path_without_engram}"
    client.chat("Go on", client.read("src/app.py"), client.edit("src/app.py", "x = 1", "print(1)"))
    assert (project.path / "src/app.py").read_text() == "print(1)\n"


def test_thirty_kilobytes_of_always_memories_arrive_whole_and_again_after_compaction(client, project):
    texts, files = many_always()
    project.commit_memories(files)
    requests = client.chat_past_a_summary(ASK)
    assert {requests[0].count(text) for text in texts} == {1}
    assert "A summary." in requests[-1]
    assert {requests[-1].count(text) for text in texts} == {1}
    assert any(isinstance(step, Compaction) for step in transcript_of(client).steps())


@only("copilot", "qwen")
def test_a_subagent_gets_every_always_memory_and_is_counted_apart(client, project):
    texts, files = many_always()
    project.commit_memories(files)
    client.approve()
    reading = client.read("src/app.py")
    requests = client.chat("Go on", *client.delegate(), reading, subagent=[reading])
    first, *_, last = client.subagent_requests
    if client.name == "copilot":  # Qwen Code lets nothing in before the sub-agent's first tool
        assert {first.count(text) for text in texts} == {1}
    assert {last.count(text) for text in (*texts, BY_FILE)} == {1}
    assert [request.count(BY_FILE) for request in requests[-2:]] == [0, 1]
    assert typed(client) == ["Go on"]
