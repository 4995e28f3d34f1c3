"""Claude Code, Codex, Gemini CLI and OpenCode, fresh from npm, after nothing but `link` and their own trust step."""

import os
import re

import pytest

from engram.app.link import link_findings
from engram.stores.session import open_session
from tests.clients.memories import ALWAYS, BY_FILE, ROUTED, RULE, UNRELATED, many_always

pytestmark = pytest.mark.clients
BOOTSTRAP_LINE = "Relevant memories usually arrive by themselves"


def assert_served(client, first):
    assert [first.count(text) for text in (ALWAYS, ROUTED, UNRELATED, BY_FILE)] == [1, 1, 0, 0]
    assert BOOTSTRAP_LINE in first
    # Codex sends its own models only the name of a server until they search it.
    assert ("mcp__engram: Engram" if client.name == "codex" else f'"{client.tool_prefix}engram_load"') in first


def test_the_first_request_holds_the_right_memory_and_our_tools_work(client, project):
    requests = client.chat("When do refunds settle?", client.mcp("engram_load", task="kiosk reboots"))
    assert_served(client, requests[0])
    assert UNRELATED in requests[1]
    assert {finding.severity for finding in link_findings(open_session(project.path))} == {"ok"}

    (resumed,) = client.chat("And do refunds settle on holidays?", resume=True)
    assert [resumed.count(text) for text in (ALWAYS, ROUTED)] == [1, 1]


def test_the_host_waits_for_a_slow_server(client, home):
    client.write("bin/engram-mcp", "#!/bin/sh\nsleep 3\nexec engram mcp\n")
    (home / "bin/engram-mcp").chmod(0o755)
    client.env["PATH"] = f"{home / 'bin'}{os.pathsep}{client.env['PATH']}"
    assert_served(client, client.chat("When do refunds settle?")[0])


def test_the_slash_command_brings_the_workflow(client):
    prompt = "$engram remember this" if client.name == "codex" else "/engram remember this"
    assert "`audit` means revise" in client.chat(prompt)[0]


@pytest.mark.parametrize("levels", [["--global"], ["--global", ""]], ids=["global", "both"])
def test_a_global_link_serves_once(unlinked, project, levels):
    for level in levels:
        project.engram("link", unlinked.name, *filter(None, [level]))
    unlinked.trust()
    assert ALWAYS in unlinked.chat("Go on")[0]  # this chat finds no context file, and may have the start twice
    assert_served(unlinked, unlinked.chat("When do refunds settle?")[0])


@pytest.mark.parametrize("unlinked", ["claude", "opencode"], indirect=True)
def test_the_instructions_come_once_beside_a_link_of_codex(client, project):
    project.engram("link", "codex")
    assert client.chat("Go on")[0].count(BOOTSTRAP_LINE) == 1


def test_a_file_brings_its_memory_and_a_forbidden_edit_is_refused(client, project):
    file = project.path / "src/app.py"
    client.approve()
    requests = client.chat("Go on", client.read("src/app.py"), client.edit("src/app.py", "x = 1", "print(1)"))
    assert [request.count(BY_FILE) for request in requests] == [0, 1, 1]
    assert [f"src/app.py:1: {RULE}" in request for request in requests] == [False, False, True]
    assert file.read_text() == "x = 1\n"

    requests = client.chat("Go on", client.read("src/app.py"), client.edit("src/app.py", "x = 1", "y = 1"), resume=True)
    assert file.read_text() == "y = 1\n"
    assert requests[-1].count(BY_FILE) == 1


@pytest.mark.parametrize("stand_in", [None, "echo Broken >&2; exit 2", "exec sleep 8"], ids=["absent", "crash", "hang"])
def test_no_failure_of_ours_blocks_a_prompt_or_an_edit(unlinked, project, home, stand_in):
    project.engram("link", unlinked.name)
    for name in (".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json", ".opencode/plugins/engram.js"):
        if (file := project.path / name).exists():  # a shorter time-out, to keep the test quick
            file.write_text(file.read_text().replace(": 20", ": 1"))
    unlinked.trust()
    unlinked.approve()
    if stand_in:
        unlinked.write("bin/engram", f"#!/bin/sh\n{stand_in}\n")
        (home / "bin/engram").chmod(0o755)
    unlinked.env["PATH"] = f"{home / 'bin'}{os.pathsep}{unlinked.path_without_engram}"
    requests = unlinked.chat("Go on", unlinked.read("src/app.py"), unlinked.edit("src/app.py", "x = 1", "print(1)"))
    assert (project.path / "src/app.py").read_text() == "print(1)\n"
    assert BY_FILE not in requests[-1]


def test_memory_comes_again_after_compaction(client):
    client.chat("When do refunds settle?")
    going_on = client.compact()
    if client.name != "claude":
        assert "A summary." in going_on
        assert ROUTED not in going_on
        assert ALWAYS in going_on or client.name == "gemini"  # it has no event, so the next prompt must do
    last = client.chat("Do refunds settle on holidays?", resume=True)[-1]
    assert ("continued from a previous" if client.name == "claude" else "A summary.") in last
    assert [last.count(text) for text in (ALWAYS, ROUTED)] == [1, 1]


def test_thirty_kilobytes_of_always_memories_arrive_whole_and_again_after_compaction(client, project):
    texts, files = many_always()
    project.engram("install-hooks")
    project.commit_memories(files)
    first = client.chat("When do refunds settle?")[0]
    assert {first.count(text) for text in texts} == {1}
    client.compact()
    last = client.chat("Go on", resume=True)[-1]
    assert ROUTED not in last
    assert {last.count(text) for text in texts} == {1}


def test_a_subagent_gets_every_always_memory_and_is_counted_apart(client, project):
    texts, files = many_always()
    project.engram("install-hooks")
    project.commit_memories(files)
    client.approve()
    reading = client.read("src/app.py")
    requests = client.chat("Go on", *client.delegate(), reading, subagent=[reading])
    first, *_, last = client.subagent_requests
    assert {first.count(text) for text in texts} == {1}
    assert {last.count(text) for text in (*texts, BY_FILE)} == {1}
    assert [request.count(BY_FILE) for request in requests[-2:]] == [0, 1]


def test_the_running_mcp_server_answers_hooks(client):
    client.approve()
    status = client.mcp("engram_status")
    last = client.chat("Go on", client.shell("sleep 5"), client.read("src/app.py"), status)[-1]
    assert last.count(BY_FILE) == 1
    assert re.search("Hooks answered by this server: [1-9]", last)
