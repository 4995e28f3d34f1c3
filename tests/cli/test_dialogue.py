"""The answers to a preview, for a fresh save and in review."""

import os
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from engram.approval.queue import enqueue, queued, without_rejected
from engram.approval.requests import Candidate
from engram.stores.session import open_session

TAGS = Candidate("rule", "Sign every release tag.")
IMAGES = Candidate("rule", "Pin every image.")
OSLO = Candidate("knowledge", "Staging is in Oslo.")


@pytest.fixture
def store(project):
    return open_session(project.path).workspace


def waiting(store):
    return [proposal.requests for proposal in queued(store)]


def test_skipping_a_save_queues_it_and_is_no_failure(project, store):
    assert "Kept for later" in project.engram("save", "rule", TAGS.text, stdin="Skip\n").stdout
    assert waiting(store) == [[TAGS]]


def test_rejecting_a_save_keeps_agents_from_proposing_it(project, store):
    project.engram("save", "rule", TAGS.text, stdin="REJECT\n")
    assert without_rejected([store], [TAGS]) == []


@pytest.mark.parametrize("answer", ["n", "C", "skip"])
def test_declining_in_review_keeps_the_proposal(project, store, answer):
    name = enqueue(store, [TAGS], "asked")
    assert f"Kept for later as {name}" in project.engram("review", stdin=f"{answer}\n").stdout
    assert waiting(store) == [[TAGS]]


def test_rejecting_in_review_drops_only_that_proposal(project, store):
    name = enqueue(store, [TAGS], "asked")
    enqueue(store, [IMAGES], "asked")
    code, screen = project.at_terminal("review", name, typed="reject\n")
    assert code == 0
    assert f"Rejected {name}" in screen
    assert waiting(store) == [[IMAGES]]


def test_what_an_approval_leaves_out_goes_on_waiting(project, store):
    name = enqueue(store, [TAGS, IMAGES, OSLO], "asked")
    (result,) = project.data("review", stdin="y 1,3\n")["results"]
    assert [item["id"] for item in result["items"]] == ["sign-every-release-tag", "staging-is-in-oslo"]
    assert result["kept"] == name
    assert waiting(store) == [[IMAGES]]


def test_both_parts_wait_when_git_cannot_commit(project, store):
    enqueue(store, [TAGS, IMAGES], "asked")
    project.write({".git/MERGE_HEAD": project.head() + "\n"})
    project.engram("review", stdin="y 1\n", code=3)
    assert sorted(waiting(store), key=str) == [[IMAGES], [TAGS]]


def test_the_end_of_input_keeps_the_proposal(project, store):
    enqueue(store, [TAGS], "asked")
    code, screen = project.at_terminal("review", typed="\x04")
    assert code == 3
    assert "Decide with `engram review`" in screen
    assert waiting(store) == [[TAGS]]


def wait_until_it_reads(process):
    """Python misses a signal that comes in the instant before it starts to wait for input."""
    status = Path(f"/proc/{process.pid}/status")
    while process.poll() is None and status.exists() and "(sleeping)" not in status.read_text():
        time.sleep(0.01)


def test_an_interrupt_keeps_the_proposal(project, store):
    enqueue(store, [TAGS], "asked")
    leader, follower = pytest.importorskip("pty").openpty()
    # A test run that was started in the background ignores SIGINT, and a child would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(["engram", "review"], cwd=project.path, stdin=follower, stdout=subprocess.PIPE)
    signal.signal(signal.SIGINT, before)
    screen = b""
    while b"Approve?" not in screen and process.poll() is None and select.select([process.stdout], [], [], 60)[0]:
        screen += os.read(process.stdout.fileno(), 4096)
    wait_until_it_reads(process)
    process.send_signal(signal.SIGINT)
    rest, _ = process.communicate(timeout=60)
    os.close(leader)
    os.close(follower)
    assert process.returncode == 130
    assert b"still waits" in rest
    assert waiting(store) == [[TAGS]]


def test_help_and_the_whole_file_come_on_request(project):
    code, screen = project.at_terminal("save", "rule", TAGS.text, typed="?\nfull\ny\n")
    first, after_help, after_full, last = screen.split("Approve?")
    assert code == 0
    assert "created:" not in first
    assert "decide later" in after_help
    assert "created:" in after_full
    assert "Saved" in last


def test_a_dry_run_shows_the_whole_file_on_request(project):
    assert "+created:" in project.engram("save", "rule", TAGS.text, "--dry-run", "--full").stdout


def test_a_warning_that_the_preview_showed_is_not_repeated(project):
    shown = project.engram("save", "rule", "Name no project. | FORBID: project", stdin="y\n").stdout
    assert shown.count("1 existing line matches") == 1


def test_a_pattern_that_matches_nothing_yet_needs_no_warning(project):
    assert "!" not in project.engram("save", "rule", "No zebras. | FORBID: zebra", stdin="y\n").stdout
