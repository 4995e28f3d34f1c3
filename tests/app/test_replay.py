"""benchmark --chats."""

import json
from pathlib import Path

import pytest

from engram.app.replay import replay_chats
from engram.hooks.agent import answer
from engram.stores.session import open_session
from tests.app.sources.test_chats import HOSTS, chat
from tests.hosts.test_transcripts import command_records, install_capture
from tests.support import made_up, memory_file


@pytest.fixture
def stocked(project):
    project.commit_memories(
        {
            "rules/tags.md": memory_file("tags", "Sign tags.", fields="always: true\n"),
            "rules/python.md": memory_file("python", "Annotate functions.", fields='applies_to: ["src/**"]\n'),
            "rules/disk.md": memory_file("disk", "Prune the cache.", fields='on_error: ["ENOSPC"]\n'),
        }
    )
    return project


def arrivals(project):
    (replayed,) = replay_chats(open_session(project.path), 5).chats
    return replayed.arrivals


def records_of(project):
    """Engram's files in the git folder, but for those that are derived from the memories."""
    files = filter(Path.is_file, (project.path / ".git/engram").rglob("*"))
    return {path: path.read_bytes() for path in files if not path.name.startswith(("index", "citations"))}


@pytest.mark.parametrize("host", HOSTS)
def test_a_lesson_arrives_with_the_failure(stocked, home, host):
    chat(home, host, stocked.path, "Build", then=command_records(host, stocked.path, "make", "ENOSPC", 2))
    assert [arrival.kind for arrival in arrivals(stocked) if "disk" in arrival.memories] == ["failure"]


def test_the_start_comes_again_after_a_compaction(stocked, home):
    install_capture(home, "claude", stocked.path)
    assert [arrival.kind for arrival in arrivals(stocked) if "tags" in arrival.memories] == ["start", "compaction"]


def test_the_bytes_are_those_of_the_hook(stocked, home):
    prompt = "Tidy src/app.py"
    chat(home, "claude", stocked.path, prompt)
    sizes = []
    for name in ("SessionStart", "UserPromptSubmit"):
        event = {"hook_event_name": name, "session_id": "s", "cwd": str(stocked.path), "prompt": prompt}
        reply = json.loads(answer(["--host", "claude"], json.dumps(event).encode()).stdout)
        sizes.append(len(reply["hookSpecificOutput"]["additionalContext"].encode()))
    assert [arrival.bytes for arrival in arrivals(stocked)] == sizes


def test_a_replay_records_nothing(stocked, home):
    chat(home, "claude", stocked.path, "Remember: pin every image. Tidy src/app.py")
    stocked.engram("load")
    before = records_of(stocked)
    arrivals(stocked)
    assert records_of(stocked) == before


def test_the_report_masks_prompts_and_compares_with_pasting(stocked, home):
    secret = "ghp_" + made_up(36)
    chat(home, "codex", stocked.path, f"Log in with {secret}")
    assert "of pasting 3 memories" in stocked.engram("benchmark", "--chats", "1").stdout
    assert secret not in json.dumps(stocked.data("benchmark", "--chats", "1"))


def test_it_needs_either_chats_or_a_file(project):
    assert "--chats 5" in project.engram("benchmark", code=2).stderr
    assert "takes no FILE" in project.engram("benchmark", "cases.json", "--chats", "1", code=2).stderr
