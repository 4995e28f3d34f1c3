"""A large store is indexed by workers, and hooks do not wait for it."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from engram import workers
from engram.git import objects
from engram.index import background, indexing
from engram.index import background as interim
from engram.index.library import Library
from engram.index.schema import build_marker, discard_index, index_path, interim_path
from engram.quality.verify import verify_store
from engram.stores.session import open_session
from tests.hooks.calling import ALWAYS, context, refusal
from tests.support import memory_file

BASE = "Prose means whole sentences."
LATER = "Refunds settle after nine days."
RULE = "Pin every image."


@pytest.fixture
def large(repository, monkeypatch):
    monkeypatch.setattr(indexing, "_MOST_AT_ONCE", 3)
    repository.commit_memories(
        {
            "rules/pin.md": memory_file("pin", RULE),
            "knowledge/prose.md": memory_file("prose", ALWAYS, "knowledge", "always: true\ndepends_on: [base]\n"),
            "knowledge/other-name.md": memory_file("base", BASE, "knowledge"),
            "knowledge/force.md": memory_file("force", "Keep history.", "knowledge", "forbid_command: ['git push']\n"),
            "knowledge/refunds.md": memory_file("refunds", LATER, "knowledge"),
            "knowledge/broken.md": "---\nid: [\n---\nText.\n",
            "knowledge/hidden.md": "It has a \u200b in it.\n",
        }
    )
    return repository


@pytest.fixture
def builds(monkeypatch):
    """The markers of the builds that were started. None of them runs."""
    markers = []
    monkeypatch.setattr(background, "start_in_background", lambda _, marker: markers.append(Path(marker)))
    return markers


def store_of(project):
    return open_session(project.path).stores[0]


def start(project):
    return context(project, "SessionStart", source="startup")


def tables_from_nothing(project):
    discard_index(store_of(project))
    Library(open_session(project.path))
    with closing(sqlite3.connect(index_path(store_of(project)))) as database:
        return list(database.iterdump())


def share_out_every_job(monkeypatch):
    monkeypatch.setattr(workers, "usable_cores", lambda: 2)
    monkeypatch.setattr(workers, "_BATCH", 2)
    monkeypatch.setattr(workers, "_ITEMS_A_WORKER", 1)
    monkeypatch.setattr(objects, "_MANY_BLOBS", 1)


def test_workers_build_the_same_index(large, monkeypatch):
    alone = tables_from_nothing(large)
    share_out_every_job(monkeypatch)
    assert tables_from_nothing(large) == alone


def test_workers_find_the_same_faults(large, monkeypatch):
    alone = verify_store(open_session(large.path), store_of(large))
    share_out_every_job(monkeypatch)
    monkeypatch.setattr("engram.quality.verify._QUICKER_THAN_INDEXING", 1)
    assert {problem.kind for problem in alone} == {"invalid", "invisible"}
    assert verify_store(open_session(large.path), store_of(large)) == alone


def test_the_first_hook_serves_what_is_binding_and_the_rules(large, builds):
    text = start(large)
    assert text.index(BASE) < text.index(ALWAYS) < text.index(RULE)
    assert LATER not in text
    assert "still indexing" in text


def test_memories_marked_always_come_however_few_others_do(large, builds, monkeypatch):
    monkeypatch.setattr(interim, "_MOST_OTHERS", 0)
    assert ALWAYS in start(large)


def test_rules_are_enforced_meanwhile(large, builds):
    assert "Keep history." in refusal(large, command="git push")
    assert len(builds) == 1


def test_later_hooks_start_no_second_build(large, builds, monkeypatch):
    start(large)
    context(large, prompt="go on")
    monkeypatch.setattr(background, "_RETRY_SECONDS", 0)
    with background._build_lock(store_of(large), 0):
        context(large, prompt="go on")
    assert len(builds) == 1


def test_a_build_that_died_is_started_again(large, builds, monkeypatch):
    start(large)
    monkeypatch.setattr(background, "_RETRY_SECONDS", 0)
    context(large, prompt="go on")
    assert len(builds) > 1


def test_the_chat_gets_the_rest_of_its_start_once(large, builds):
    start(large)
    assert context(large, prompt="go on") == ""
    large.run(sys.executable, "-m", "engram.index.background", str(builds[0]))
    rest = context(large, prompt="go on")
    assert LATER in rest
    assert ALWAYS not in rest
    assert context(large, prompt="go on") == ""
    assert not interim_path(store_of(large)).exists()
    assert not build_marker(store_of(large)).exists()


def test_a_command_gets_the_whole_store_meanwhile(large, builds):
    start(large)
    assert large.loaded("when do refunds settle") == ["refunds"]


def test_a_small_store_starts_no_build(large, builds, monkeypatch):
    monkeypatch.setattr(indexing, "_MOST_AT_ONCE", 100)
    assert LATER in start(large)
    assert builds == []
