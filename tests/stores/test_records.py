"""The record of what a chat was given, as a server and a hook share it."""

import sqlite3
from contextlib import closing

from engram.cache import postponing
from engram.stores.records import Chat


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
