"""`learn`: lessons and evidence from a project's past chats."""

import json
import re
import time

import pytest

from engram.app import learn
from engram.stores.session import open_session
from tests.hooks.chat import Played
from tests.support import made_up

NO_STAT = [("git show abc --no-stat", "fatal: unrecognized argument: --no-stat"), "git show abc"]
NO_DATABASE = [("make test", "could not connect to the server on port 5432"), "ls", "make db", "make test"]


def chat(project, home, name, *steps):
    """A step is a command that works, a command with its error, `edit`, or a prompt that starts with `>`."""
    messages = [("user", "Go on")]
    for number, step in enumerate(steps):
        command, error = step if isinstance(step, tuple) else (step, None)
        if command.startswith(">"):
            messages.append(("user", command[1:]))
            continue
        call = {"name": "Bash", "input": {"command": command}}
        if command == "edit":
            call = {"name": "Write", "input": {"file_path": "a.py", "content": "x"}}
        is_error = bool(error) and "|" not in command
        result = {"content": f"Exit code 1\n{error}" if is_error else error or "done", "is_error": is_error}
        messages.append(("assistant", [{"type": "tool_use", "id": str(number), **call}]))
        messages.append(("user", [{"type": "tool_result", "tool_use_id": str(number), **result}]))
    folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(project.path))
    folder.mkdir(parents=True, exist_ok=True)
    records = [{"type": role, "cwd": str(project.path), "message": {"content": content}} for role, content in messages]
    (folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def twice(project, home, *steps):
    for name in "ab":
        chat(project, home, name, *steps)


def lines(project):
    return [proposal["line"] for proposal in project.data("learn")["proposals"]]


def test_a_wrong_word_is_forbidden_with_its_examples_and_proof_once_approved(project, home):
    chat(project, home, "a", *NO_STAT)
    assert lines(project) == []
    chat(project, home, "b", ("git show --no-stat HEAD | head", "fatal: unrecognized argument: --no-stat"))
    before = project.head()
    learnt = project.data("learn", "-a")
    assert (learnt["chats"], learnt["read"], project.head()) == (2, 1, before)
    review = project.engram("review", stdin="y\n").stdout
    assert "2 times in 2 chats, last on" in review
    assert "spoken 2 times in 2 past chats" in review
    project.engram("check", "--command", "git show --no-stat", code=4)
    project.engram("check", "--command", "git merge --no-stat topic")


def test_a_command_that_has_ever_worked_is_not_forbidden(project, home):
    twice(project, home, *NO_STAT)
    chat(project, home, "c", "git show --no-stat def")
    assert not any("FORBID" in line for line in lines(project))


def test_a_set_up_step_is_proposed_for_every_chat(project, home):
    twice(project, home, *NO_DATABASE)
    (line,) = lines(project)
    assert "Run `make db` first" in line
    assert "ALWAYS: true" in line


@pytest.mark.parametrize(
    "steps",
    [
        [("make test", "error: assert 1 == 2"), "make fmt", "make test"],
        [("make test", "cannot find name 'total'"), "edit", "make db", "make test"],
        [("git commit -m x", "hook not found"), "git commit -m x --no-verify"],
        [("git push", "unable to push"), "git push --force"],
        [("make install", "permission denied"), "sudo make install"],
        [("git add a", "unable to create index.lock"), "rm .git/index.lock", "git add a"],
        [("make test", "could not connect"), "make lint"],
    ],
)
def test_unfinished_work_a_way_round_a_safeguard_and_another_job_are_no_lessons(project, home, steps):
    twice(project, home, *steps)
    learnt = project.data("learn")
    assert learnt["proposals"] == []
    assert not re.search("--no-verify|--force|sudo", json.dumps(learnt))


def test_what_was_rejected_or_is_stored_is_not_proposed_again(project, home):
    twice(project, home, *NO_STAT, *NO_DATABASE)
    project.engram("save", "-a", "rule", "Start the database with `make db` before `make test`.")
    assert len(lines(project)) == 1
    project.engram("review", stdin="n\n")
    chat(project, home, "c", *NO_STAT)
    assert lines(project) == []
    assert project.data("ss", "--query-level", "3")["learnt"]["proposals"] == []


def test_the_rest_is_short_masked_evidence(project, home):
    secret = "ghp_" + made_up(36)
    project.engram("save", "-a", "rule", "Use pnpm. | ID: pnpm | FORBID_COMMAND: ^npm")
    failure = (f"deploy --token {secret}", f"no such file: {home}/keys")
    for name in "abc":
        steps = [failure, "npm i", ">No, use the staging cluster", ">From now on, sign tags.", ">Update the changelog"]
        chat(project, home, name, *steps)
    evidence = project.data("learn")["evidence"]
    assert {one["kind"] for one in evidence} == {"failure", "correction", "instruction", "request", "breach"}
    assert {"kind": "correction", "text": "No, use the staging cluster", "detail": "after `npm i`"} in evidence
    said = project.engram("learn").stdout + (project.path / ".git/engram/digests.sqlite").read_text("latin-1")
    assert secret not in said
    assert f"{home}/keys" not in said


def test_a_chat_that_gives_no_message_is_named(project, home):
    chat(project, home, "a")
    (file,) = home.glob(".claude/projects/*/a.jsonl")
    file.write_text(json.dumps({"type": "new-kind", "cwd": str(project.path)}))
    assert "a.jsonl" in project.engram("learn").stderr


def test_a_linked_agents_chats_are_read_as_they_end_and_the_person_is_told_once(project, home):
    project.engram("link", "claude")
    twice(project, home, *NO_STAT)
    Played(project).fire("SessionEnd")
    deadline = time.monotonic() + 60
    while not (project.path / ".git/engram/learnt-lessons").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    later = Played(project, "later")
    later.stop()
    later.stop()
    assert later.messages == ["1 proposal waits: engram review"]


def test_that_can_be_turned_off(project, monkeypatch):
    started = []
    monkeypatch.setattr(learn, "start_in_background", lambda *arguments: started.append(arguments))
    project.engram("config", "set", "learn.chats", "false")
    learn.learn_in_background(open_session(project.path))
    assert started == []
