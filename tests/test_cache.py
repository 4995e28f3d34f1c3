"""Rehearsing changes to a cache file, and making them later."""

from pathlib import Path

import pytest

from engram.cache import CacheFile


@pytest.fixture
def add(tmp_path):
    """Adds a number, and returns those that were there before."""

    def add_number(number):
        schema = "CREATE TABLE IF NOT EXISTS numbers (number)"
        with CacheFile(tmp_path / "50% #1?.sqlite", schema, "BEGIN IMMEDIATE") as file:
            before = [row[0] for row in file.run("SELECT number FROM numbers")]
            file.run("INSERT INTO numbers VALUES (?)", number)
        return before

    return add_number


@pytest.mark.parametrize("stored", [[], [0]])
def test_a_rehearsal_sees_its_own_changes_and_a_replay_makes_them_once(add, stored):
    for number in stored:
        add(number)
    with rehearsal() as changes:
        add(1)
        assert add(2) == [*stored, 1]
    assert replay(changes)
    assert not replay(changes)
    assert add(3) == [*stored, 1, 2]


def test_a_replay_locks_files_in_the_order_that_a_cold_hook_does(tmp_path):
    """In any other order, each would hold a lock that the other waits for."""
    schema = "CREATE TABLE IF NOT EXISTS numbers (number)"
    with rehearsal() as changes, CacheFile(tmp_path / "outer", schema, "BEGIN IMMEDIATE") as outer:
        with CacheFile(tmp_path / "inner", schema, "BEGIN IMMEDIATE") as inner:
            inner.run("INSERT INTO numbers VALUES (1)")
        with CacheFile(tmp_path / "only read", schema, "BEGIN IMMEDIATE") as only_read:
            only_read.run("SELECT number FROM numbers")
        outer.run("INSERT INTO numbers VALUES (1)")
    assert [Path(path).name for path, _schema in changes] == ["outer", "inner"]


def test_a_rehearsal_changes_nothing_and_goes_stale_when_another_writer_does(add):
    with rehearsal() as changes:
        add(1)
    assert add(2) == []
    assert not replay(changes)
    assert add(3) == [2]
