"""Fetching the model, with the hub's client replaced, and doing without its libraries."""

import threading

import pytest

from engram.errors import EngramError
from engram.serving import model
from engram.settings import Settings


@pytest.fixture
def asked(tmp_path, monkeypatch):
    revisions = []
    (tmp_path / "file").write_text("weights")

    def download(name, file, revision):
        revisions.append(revision)
        return tmp_path / "file"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return revisions


def test_the_default_model_is_fetched_at_one_commit(asked):
    model.fetch_model(Settings({}), show_progress=False)
    assert [len(revision) for revision in asked] == [40, 40]
    assert model.installed_model(Settings({}))


def test_a_download_that_hangs_is_given_up(monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(model, "_download_first", lambda *_: over.wait())
    monkeypatch.setattr(model, "_FETCH_SECONDS", 0)
    with pytest.raises(EngramError, match="not done after"):
        model.fetch_model(Settings({}), show_progress=False)
    over.set()


@pytest.fixture
def remove_a_library(monkeypatch):
    def remove():
        monkeypatch.setattr(model, "_LIBRARIES", ("numpy", "no_such_runtime"))
        model.missing_libraries.cache_clear()

    yield remove
    model.missing_libraries.cache_clear()


def test_without_a_library_nothing_is_downloaded(asked, remove_a_library):
    remove_a_library()
    with pytest.raises(EngramError, match="without no_such_runtime"):
        model.fetch_model(Settings({}), show_progress=False)
    assert asked == []


def test_without_a_library_a_fetched_model_is_not_used(asked, remove_a_library):
    model.fetch_model(Settings({}), show_progress=False)
    remove_a_library()
    assert model.installed_model(Settings({})) is None
