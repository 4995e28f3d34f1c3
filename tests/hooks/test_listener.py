"""The exchange between a hook and a listener, with either end failing at each step."""

import json
import os
import socket
import tempfile
import threading
from pathlib import Path

import pytest

import engram
from engram.app.warm import Warmth
from engram.hooks import agent, client, listener
from engram.hooks.client import receive, send
from engram.hooks.listener import Listener
from tests.hooks.calling import ASK, ROUTED, add_memories

ARGUMENTS = ["agent-hook", "--host", "claude"]
PAYLOAD = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "one", "prompt": ASK}).encode()


@pytest.fixture(autouse=True)
def project(repository, patient, monkeypatch):
    monkeypatch.chdir(repository.path)
    return add_memories(repository)


@pytest.fixture
def server(project):
    return Listener(Warmth(project.path, None))


def exchange(server, hook=lambda: client.ask(ARGUMENTS, PAYLOAD)):
    """Lets the server attend to one hook, to the end."""

    def attend():
        server._greet(listening.accept()[0])
        server._answer_next()

    with socket.socket(socket.AF_UNIX) as listening:
        assert server._listen(listening)
        listening.settimeout(60)
        thread = threading.Thread(target=attend)
        thread.start()
        reply = hook()
        thread.join()
    return reply


def cold():
    return agent.answer(ARGUMENTS, PAYLOAD).stdout


def fail(_):
    raise MemoryError


def test_an_answer_that_was_taken_is_noted(server):
    assert ROUTED in exchange(server)[0]
    assert ROUTED not in cold()


def test_an_answer_that_was_not_taken_is_not_noted(server):
    def hang_up():
        connection = client._ready_server(client.addresses(client.identity())[0])
        send(connection, (client.identity(), os.getcwd(), {}, ARGUMENTS, PAYLOAD), 60)
        reply, _changes = receive(connection, 60)
        connection.close()
        return reply

    assert ROUTED in exchange(server, hang_up)[0]
    assert ROUTED in cold()


def test_a_server_that_is_busy_with_a_tool_declines(project, monkeypatch):
    monkeypatch.setattr(listener, "_TURN_SECONDS", 0.05)
    warmth = Warmth(project.path, None)
    with warmth.turn:
        assert exchange(Listener(warmth)) is None
    assert ROUTED in cold()


def test_a_hook_is_turned_away_while_an_answer_drags_on(server):
    server._overdue_at = 0
    hook, connection = socket.socketpair()
    with hook:
        server._greet(connection)
        assert hook.recv(1) == b""


def test_a_chat_whose_record_cannot_be_written_is_still_answered(project, server):
    (project.path / ".git/engram/chats.sqlite").mkdir(parents=True)
    assert exchange(server)[0] == cold()
    assert ROUTED in cold()


def test_neither_end_talks_to_another_user(monkeypatch):
    one, other = socket.socketpair()
    with one, other:
        assert client.is_own(one)
        someone_else = os.getuid() + 1
        monkeypatch.setattr(os, "getuid", lambda: someone_else)
        assert not client.is_own(one)


def test_an_upgrade_in_place_is_another_program(tmp_path, monkeypatch):
    file = tmp_path / "__init__.py"
    file.touch()
    monkeypatch.setattr(engram, "__file__", str(file))
    before, written = client.identity(), file.stat().st_mtime_ns
    while file.stat().st_mtime_ns == written:
        file.write_text("# the same version, built again")
    assert client.identity() != before


def test_without_sockets_no_server_listens_and_no_hook_asks(project, monkeypatch):
    monkeypatch.setattr(client, "HAS_SOCKETS", False)
    monkeypatch.delattr(os, "getuid")
    Listener(Warmth(project.path, None)).serve()
    assert client.ask(ARGUMENTS, PAYLOAD) is None


@pytest.fixture
def shared_folder(monkeypatch):
    """As on macOS."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        monkeypatch.setattr(client, "SOCKETS_ARE_FILES", True)
        monkeypatch.setattr(client, "SHARED_FOLDER", folder)
        yield Path(folder)


def test_a_socket_file_replaces_a_dead_one_and_goes_with_its_server(server, shared_folder):
    os.mkdir(client.own_folder(), 0o700)
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(client.addresses(client.identity())[0])
    assert ROUTED in exchange(server)[0]
    server._sweeper.communicate()  # closes the pipe, as the end of the process would
    assert list(shared_folder.iterdir()) == []


def test_no_socket_file_is_made_in_a_folder_that_others_can_enter(server, shared_folder):
    os.mkdir(client.own_folder())
    os.chmod(client.own_folder(), 0o755)
    with socket.socket(socket.AF_UNIX) as listening:
        assert not server._listen(listening)


def test_a_server_that_dies_as_it_notes_an_answer_loses_nothing(server, monkeypatch):
    def receive_only_the_request(connection, seconds):
        monkeypatch.setattr(listener, "receive", lambda *_: fail(None))
        return receive(connection, seconds)

    monkeypatch.setattr(listener, "receive", receive_only_the_request)
    assert ROUTED in exchange(server)[0]
    assert ROUTED in cold()
