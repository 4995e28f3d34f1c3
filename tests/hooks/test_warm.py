"""Hooks that a real `engram-mcp` answers."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.agents import HOOK, Server
from engram.hooks import client
from engram.hooks.agent import answer
from engram.hooks.client import ask
from tests.hooks.calling import ALWAYS, ASK, BY_FILE, ROUTED, add_memories
from tests.support import ROOT, Project, memory_file

ARGUMENTS = HOOK[1:]
PROMPT = {"hook_event_name": "UserPromptSubmit", "prompt": ASK}
EVENTS = [
    {"hook_event_name": "SessionStart", "source": "startup"},
    PROMPT,
    {"hook_event_name": "UserPromptSubmit", "prompt": "No, that's wrong. I told you to use the logger."},
    PROMPT,
    {"hook_event_name": "UserPromptSubmit", "prompt": "When does the kiosk reboot? 배포 \ud800"},
    {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"file_path": "src/app.py"}},
    {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "a.py", "content": "print(1)"}},
    {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cat src/app.py"}},
    {"hook_event_name": "SubagentStart", "agent_id": "helper"},
    {"hook_event_name": "Stop"},
    {"hook_event_name": "SessionStart", "source": "compact"},
    PROMPT,
]
KIOSK = "The kiosk reboots at dawn."


@pytest.fixture
def project(repository, patient, monkeypatch):
    monkeypatch.chdir(repository.path)
    return add_memories(repository)


@pytest.fixture
def server(project):
    with Server(project.path) as started:
        yield started.warmed()


def payload(event, chat="one"):
    return json.dumps({"session_id": chat, **event}).encode()


def warm_text(chat):
    """All that a chat gets from the server. A twin gets the same, byte for byte, without it."""
    text = ""
    for event in EVENTS:
        warm = ask(ARGUMENTS, payload(event, chat))
        assert warm == answer(ARGUMENTS, payload(event, f"{chat}'s twin"))
        text += warm[0]
    return text


def test_warm_and_cold_agree_just_after_each_change(project, server, tmp_path):
    first = warm_text("first")
    assert all(text in first for text in (ALWAYS, ROUTED, BY_FILE, "Engram refused"))
    project.git("switch", "--quiet", "--create", "kiosk")
    project.commit_memories({"knowledge/kiosk.md": memory_file("kiosk", KIOSK, "knowledge")})
    assert KIOSK in warm_text("after a commit")
    project.git("switch", "--quiet", "main")
    project.git("gc", "--quiet")
    assert KIOSK not in warm_text("after a switch")
    other = Project.create(tmp_path / "other")
    other.commit({"knowledge/kiosk.md": memory_file("kiosk", KIOSK, "knowledge")})
    project.engram("profile", "create", "other", "--global-path", other.path)
    project.engram("profile", "use", "other")
    assert KIOSK in warm_text("after a change of profile")
    project.engram("set-read", "off")
    assert ROUTED not in warm_text("after a change of settings")


def test_a_worktree_with_a_long_path_and_a_new_inner_repository_get_their_own_answers(project, server, monkeypatch):
    worktree = Project(project.path.parent / ("long" * 50) / ("path" * 50))
    project.git("worktree", "add", "--quiet", worktree.path)
    worktree.commit_memories({"knowledge/kiosk.md": memory_file("kiosk", KIOSK, "knowledge")})
    monkeypatch.chdir(worktree.path / "src")
    assert KIOSK in warm_text("in the worktree")
    inner = PROMPT | {"cwd": str(project.path / "src")}
    assert ROUTED in ask(ARGUMENTS, payload(inner, "before"))[0]
    project.git("init", "--quiet", "src")
    assert ask(ARGUMENTS, payload(inner, "after")) == answer(ARGUMENTS, payload(inner, "twin"))


def test_a_server_answers_only_hooks_of_its_repository_settings_and_version(project, server, tmp_path, monkeypatch):
    for name in ("ENGRAM_PROFILE", "ENGRAM_GLOBAL_DIR", "GIT_DIR", "HOME", "XDG_CONFIG_HOME"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "other")
            assert ask(ARGUMENTS, payload(PROMPT)) is None, name
    with monkeypatch.context() as patch:
        patch.chdir(Project.create(tmp_path / "other").path)
        assert ask(ARGUMENTS, payload(PROMPT)) is None
    with monkeypatch.context() as patch:
        patch.setattr("engram.__version__", "99")
        assert ask(ARGUMENTS, payload(PROMPT)) is None
    monkeypatch.setenv("GIT_EDITOR", "true")
    monkeypatch.setenv("XDG_CONFIG_HOME", os.path.expanduser("~/.config"))
    assert ROUTED in ask(ARGUMENTS, payload(PROMPT))[0]


def test_a_host_variable_holds_for_its_hook_alone(project, server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("DEVIN_PROJECT_DIR", str(project.path.parent))
        assert ROUTED not in warm_text("elsewhere")
    assert ROUTED in warm_text("here")


def test_each_variable_that_a_host_reads_is_lent_to_the_server():
    source = "".join(file.read_text() for file in (ROOT / "engram/hosts").glob("*.py"))
    names = set(re.findall(r'(?:environ\.get\(|environ\[|moved_folder\(|folder_variable = )"(\w+)"', source)) - {
        "XDG_CONFIG_HOME"
    }
    assert "CODEX_HOME" in names
    assert [name for name in names if not name.startswith(client.HOST_VARIABLES)] == []


def test_hooks_side_by_side_give_a_memory_and_note_it(project, server):
    def run(env):
        return project.run(*HOOK, stdin=payload(PROMPT).decode(), env=env).stdout

    warm, cold = {}, {"ENGRAM_UNLIKE_THE_SERVER": "1"}
    before = server.hooks_answered()
    with ThreadPoolExecutor(9) as pool:
        replies = list(pool.map(run, [warm, cold, warm] * 3))
    assert any(ROUTED in reply for reply in replies)
    assert sum(ROUTED in reply for reply in replies[1::3]) <= 1
    assert ROUTED not in run(warm) + run(cold)
    assert server.hooks_answered() > before


def test_another_chats_server_stands_in_and_nothing_outlives_them(project, server, monkeypatch):
    monkeypatch.setattr(client, "_READY_SECONDS", 5)  # the stopped server is waited for this long
    with Server(project.path) as second:
        second.warmed()
        second.process.send_signal(signal.SIGSTOP)
        os.waitpid(second.process.pid, os.WUNTRACED)  # until the signal takes hold, it can still greet a hook
        try:
            reply = ask(ARGUMENTS, payload(PROMPT))
        finally:
            second.process.kill()
    assert ROUTED in reply[0]
    server.process.stdin.close()
    assert server.process.wait(60) == 0
    assert ask(ARGUMENTS, payload(PROMPT)) is None
