"""Rules at the moment of the mistake, and saving, in the real clients."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.clients.driving import ISOLATED
from tests.clients.memories import BY_FILE, LESSON, NO_TOUCH, RULE

pytestmark = pytest.mark.clients


def waiting(project):
    return list((project.path / ".git/engram/queue").glob("*.json"))


def test_a_forbidden_command_is_not_run_and_a_failure_brings_its_lesson(client, project):
    client.approve()
    commands = ["cd src && touch made", "echo No such file", "ls nope", "mkdir allowed"]
    requests = client.chat("Go on", *map(client.shell, commands))
    assert not (project.path / "src/made").exists()
    assert (project.path / "allowed").exists()
    assert [NO_TOUCH in request for request in requests[:2]] == [False, True]
    assert [request.count(LESSON) for request in requests] == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("unlinked", ["claude"], indirect=True)
def test_a_hook_that_adds_context_grants_no_permission(client, project):
    requests = client.chat("Go on", client.shell("python3 -m compileall src/app.py"))
    assert BY_FILE in requests[-1]
    assert not (project.path / "src/__pycache__").exists()


def test_a_shell_edit_is_handed_back_once_at_the_end_of_the_turn(client, project):
    project.write({"mine.py": "print('the person wrote this')\n"})
    client.stay_open()
    client.approve()
    requests = client.chat("Go on", client.shell("sed -i 's/x = /print(/' src/app.py"))
    assert [request.count(f"src/app.py:1: {RULE}") > 0 for request in requests] == [False, False, True]
    assert "mine.py:1" not in requests[-1]


def test_a_standing_instruction_is_queued_and_the_model_is_not_sent_the_notice(client, project):
    client.stay_open()
    (request,) = client.chat("Remember: always indent with tabs.")
    assert len(waiting(project)) == 1
    assert "proposal waits" not in request
    assert (project.path / ".git/engram/told-proposals").exists()


def test_a_chat_saves_through_mcp(client, project):
    client.approve()
    client.chat("Go on", client.mcp("engram_save", text="Ship on Tuesdays.", type="rule"))
    assert len(waiting(project)) == 1


@pytest.mark.parametrize("unlinked", ["codex"], indirect=True)
def test_a_save_from_a_sandboxed_shell_names_the_tool_that_works(client, project):
    engram = shutil.which("engram")  # Codex's login shell has a PATH of its own
    client.chat("Go on", client.shell(f"{engram} save rule 'Ship on Tuesdays.' --accept-all"))
    assert "engram_save" in str(client.requests[-1]["input"][-1]["output"])
    assert waiting(project) == []


@pytest.mark.parametrize("unlinked", ["claude"], indirect=True)
def test_rules_hold_after_the_shell_has_left_the_project(client, project, tmp_path):
    (tmp_path / "added").mkdir()
    client.approve()
    client.options += ["--add-dir", str(tmp_path / "added")]
    editing = client.read("src/app.py"), client.edit("src/app.py", "x = 1", "print(1)")
    last = client.chat("Go on", client.shell("cd ../added"), *editing, client.shell("touch made"))[-1]
    assert last.count(BY_FILE) == 1
    assert (project.path / "src/app.py").read_text() == "x = 1\n"
    assert NO_TOUCH in last
    assert not (tmp_path / "added/made").exists()


@pytest.mark.parametrize("unlinked", ["claude"], indirect=True)
def test_rules_hold_in_a_worktree_that_the_chat_enters(client, project):
    file = ".claude/worktrees/side/src/app.py"
    client.approve()
    entering = "EnterWorktree", {"name": "side"}
    last = client.chat("Go on", entering, client.read(file), client.edit(file, "x = 1", "print(1)"))[-1]
    assert last.count(BY_FILE) == 1
    assert f"src/app.py:1: {RULE}" in last
    assert (project.path / file).read_text() == "x = 1\n"


@pytest.mark.parametrize("unlinked", ["claude"], indirect=True)
def test_a_forbidden_command_is_not_run_as_a_monitor(client, project):
    client.options = ["--allowedTools", "Bash,Monitor"]
    monitor = "Monitor", {"command": "touch made", "description": "Watch", "timeout_ms": 2000}
    assert NO_TOUCH in client.chat("Go on", monitor, client.shell("sleep 1"))[-1]
    assert not (project.path / "made").exists()


@pytest.mark.parametrize("unlinked", ["claude"], indirect=True)
def test_a_turn_is_handed_back_with_no_notice_of_a_fault(client, home):
    client.approve()
    assert RULE in client.chat("Go on", client.shell("sed -i 's/x = /print(/' src/app.py"))[-1]
    (transcript,) = home.glob(".claude/projects/*/*.jsonl")
    records = [json.loads(line) for line in transcript.read_text().splitlines()]
    summaries = [record for record in records if record.get("subtype") == "stop_hook_summary"]
    assert [summary["hookErrors"] for summary in summaries] == [[], []]


@pytest.mark.parametrize("unlinked", ["codex"], indirect=True)
def test_doctor_warns_when_codex_skips_a_hook_whose_hash_differs(client, project, home):
    def doctor():
        path = os.pathsep.join([str(Path(client.program).parent), os.environ["PATH"]])
        return project.run(*ISOLATED, "env", f"PATH={path}", "sh", "-c", "engram doctor || true").stdout

    assert "has changed since you trusted it" not in doctor()
    config = home / ".codex/config.toml"
    config.write_text(config.read_text().replace("sha256:", "sha256:0"))
    assert "has changed since you trusted it" in doctor()
    client.chat("Go on", client.shell("touch made"))
    assert (project.path / "made").exists()
