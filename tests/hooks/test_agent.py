"""The agent hook as a door: its process, and bad input."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from engram.hooks.agent import answer
from tests.hooks.calling import (
    ALWAYS,
    ASK,
    ROUTED,
    add_memories,
    context_from_process,
)


@pytest.fixture
def project(repository):
    return add_memories(repository)


@pytest.mark.parametrize(
    "payload",
    [
        "",
        "{oops",
        "[]",
        '{"hook_event_name": "UserPromptSubmit", "prompt": 5}',
        '{"hook_event_name": "UserPromptSubmit", "prompt": "refunds", "cwd": "no/such/folder"}',
        '{"hook_event_name": "PreToolUse", "tool_input": {"file_path": "a.txt", "edits": [7]}}',
    ],
)
def test_bad_input_gets_an_empty_reply(project, payload):
    assert project.engram("agent-hook", "--what", "--host", stdin=payload).stdout == "{}\n"


def test_of_an_older_links_ten_start_hooks_only_the_first_answers(project):
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(project.path)}).encode()
    assert answer(["--host", "claude", "--page", "2/10"], payload).stdout == "{}\n"
    assert ALWAYS in answer(["--host", "claude", "--page", "1/10"], payload).stdout


def test_a_huge_prompt_and_locked_or_damaged_caches_still_get_the_answer(project):
    assert ROUTED in context_from_process(project, prompt=f"{ASK} \ud800" + " the" * 1_300_000)
    caches = list((project.path / ".git/engram").glob("*.sqlite"))
    locks = [sqlite3.connect(path, isolation_level=None) for path in caches]
    for lock in locks:
        lock.execute("BEGIN EXCLUSIVE")
    assert ROUTED in context_from_process(project, prompt=ASK)
    for lock, path in zip(locks, caches, strict=True):
        lock.close()
        path.write_bytes(b"damaged" * 999)
    assert [ROUTED in context_from_process(project, prompt=ASK) for _ in range(3)] == [True, False, False]


def test_a_record_that_a_frozen_server_holds_is_still_read(project):
    assert ROUTED in context_from_process(project, prompt=ASK)
    with closing(sqlite3.connect(project.path / ".git/engram/chats.sqlite", isolation_level=None)) as server:
        server.execute("BEGIN IMMEDIATE")
        assert ROUTED not in context_from_process(project, prompt=ASK)


def test_the_linked_command_exits_0_without_engram(project):
    project.engram("link", "gemini")
    settings = json.loads((project.path / ".gemini/settings.json").read_text())
    command = settings["hooks"]["BeforeAgent"][0]["hooks"][0]["command"]
    assert project.run(shutil.which("sh"), "-c", command, env={"PATH": str(project.path)}).stdout == ""
    stdin = "\ufeff" + json.dumps({"hook_event_name": "BeforeAgent", "prompt": ASK})
    assert ROUTED in project.run("sh", "-c", command, stdin=stdin, env={"LC_ALL": "C"}).stdout


@pytest.mark.parametrize(
    ("host", "payload"),
    [
        ("claude", {"hook_event_name": "UserPromptSubmit", "prompt": ASK}),
        (
            "windsurf",
            {"agent_action_name": "pre_write_code", "tool_info": {"file_path": "a.py", "content": "print(1)"}},
        ),
        ("cursor", {"hook_event_name": "sessionStart", "cwd": "no/such/folder"}),
    ],
    ids=["context", "refusal", "missing-folder"],
)
def test_the_process_gives_what_the_function_answers(project, capsys, host, payload):
    stdin = json.dumps({"cwd": str(project.path)} | payload)
    reply = answer(["--host", host], stdin.encode())
    printed = capsys.readouterr()
    assert printed.out + printed.err == ""
    done = project.engram("agent-hook", "--host", host, stdin=stdin, code=reply.exit_code)
    assert done.stdout == reply.stdout
    assert done.stderr == reply.stderr
