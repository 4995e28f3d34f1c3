"""A memory is stale when a name that it cites leaves its file."""

import pytest

from engram.index.library import Library
from engram.quality.flaws import find_flaws
from engram.serving.staleness import names_in_files, stale_citations
from engram.stores.session import open_session
from tests.support import memory_file

FILE = "net/client.py"
RENAMED = {FILE: "MAX_RETRY_LIMIT = 3\n"}
MARK = "RETRY_LIMIT is no longer in net/client.py"


@pytest.fixture
def citing(project):
    project.commit({FILE: "RETRY_LIMIT = 3\n"})
    text = "Retries stop at `RETRY_LIMIT` in `net/client.py`, which has no `backoff` yet."
    project.commit_memories({"knowledge/retries.md": memory_file("retries", text, "knowledge")})
    return project


def marks(project):
    library = Library(open_session(project.path))
    stale = stale_citations(library, library.entries())
    return [str(mark) for mark in stale.get(library.require("retries").name, [])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See `LIMIT` in `a.py`, and `Client.send()` in lib/b.py.", [("LIMIT", "a.py"), ("send", "lib/b.py")]),
        ("In a.py, RETRY_LIMIT bounds the retries on GitHub.", [("RETRY_LIMIT", "a.py")]),
        ("Call `lib/b.py::connect` first.", [("connect", "lib/b.py")]),
        ("Raise `LIMIT` slowly. The client is `a.py`.", []),
        ("Never use `eval` in `a.py`.", []),
        ("`LIMIT` in `gone/c.py` is read by `a.py`.", []),
    ],
)
def test_a_name_goes_with_a_file_of_its_sentence(text, expected):
    assert names_in_files(text, {"a.py", "lib/b.py"}) == expected


def test_a_name_that_was_never_there_raises_nothing(citing):
    assert marks(citing) == []


def test_a_name_has_left_only_once_that_is_committed(citing):
    citing.write(RENAMED)
    assert marks(citing) == []
    citing.commit(RENAMED)
    assert marks(citing) == [MARK]


def test_the_mark_goes_when_the_name_returns(citing):
    citing.commit(RENAMED)
    assert marks(citing) == [MARK]
    citing.commit({FILE: "RETRY_LIMIT = 4\n"})
    assert marks(citing) == []


def test_the_memory_is_still_served_with_the_mark(citing):
    citing.commit(RENAMED)
    (entry,) = citing.data("load", "retries")["entries"]
    assert f"May be stale: {MARK}" in entry["text"]
    assert entry["stale"] == [{"name": "RETRY_LIMIT", "path": FILE}]


def test_quality_check_names_it(citing):
    citing.commit(RENAMED)
    (flaw,) = find_flaws(Library(open_session(citing.path)))
    assert "RETRY_LIMIT, which is no longer in net/client.py" in flaw.message


def test_the_commit_that_takes_the_name_away_remarks_on_it(citing):
    citing.engram("init", "--no-model")
    citing.write(RENAMED)
    assert f"memory retries may be stale: {MARK}" in citing.run("git", "commit", "-m", "Rename", FILE).stderr
