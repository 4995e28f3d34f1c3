"""The record of what a chat was given, as a server and a hook share it."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from engram.cache import postponing
from engram.stores.records import Chat

# The system ends this process when the file outgrows the limit, which is in the middle of the commit.
DIES_WHILE_WRITING = """
import pathlib, resource, signal, sys
from engram.stores.records import Chat

signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (16384, 16384))
with Chat(pathlib.Path(sys.argv[1]), "chat", "") as chat:
    for number in range(2000):
        chat.note(f"fact {number}", "")
"""


def test_a_server_reads_the_record_without_shutting_other_readers_out(tmp_path):
    with Chat(tmp_path, "chat", "") as chat:
        chat.note("rule", "Use pnpm.")
    # While this reader is at work, whoever asks for the exclusive lock fails.
    with closing(sqlite3.connect(tmp_path / "chats.sqlite", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM sent").fetchall()
        with postponing(), Chat(tmp_path, "chat", "") as chat:
            assert chat.has("rule", "Use pnpm.")
            assert chat.is_recorded


def test_a_server_starts_the_record_once_its_answer_is_taken(tmp_path):
    with postponing() as writes, Chat(tmp_path, "chat", "") as chat:
        assert chat.is_recorded
        chat.note("rule", "Use pnpm.")
    with Chat(tmp_path, "chat", "") as chat:
        assert not chat.has("rule", "Use pnpm.")
    for write in writes:
        write()
    with Chat(tmp_path, "chat", "") as chat:
        assert chat.has("rule", "Use pnpm.")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_process_that_dies_while_writing_leaves_the_record_as_it_was(tmp_path):
    with Chat(tmp_path, "chat", "") as chat:
        chat.note("rule", "Use pnpm.")
    writer = subprocess.run([sys.executable, "-B", "-c", DIES_WHILE_WRITING, tmp_path], check=False)
    assert writer.returncode == -signal.SIGXFSZ
    with Chat(tmp_path, "chat", "") as chat:
        assert chat.has("rule", "Use pnpm.")
        assert not chat.has("fact 0", "")
