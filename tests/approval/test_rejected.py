"""What a person has rejected is not proposed again unasked."""

import pytest

from engram.approval.queue import enqueue, note_rejected, queued, without_rejected
from engram.approval.requests import Action, Candidate, Change, Rewrite
from engram.mcp import proposals
from engram.stores.session import open_session
from tests.app.sources.test_chats import chat

TAGS = Candidate("rule", "Sign every release tag.")
IMAGES = Candidate("rule", "Pin every image.")


@pytest.fixture
def store(project):
    return open_session(project.path).workspace


def test_case_spacing_and_type_do_not_make_a_text_new(store):
    note_rejected(store, [TAGS])
    assert without_rejected([store], [Candidate("knowledge", "sign  every\nRELEASE tag"), IMAGES]) == [IMAGES]


def test_the_same_text_as_an_edit_is_another_proposal(store):
    note_rejected(store, [TAGS])
    edit = Candidate("rule", TAGS.text, add_to="releases")
    assert without_rejected([store], [edit]) == [edit]


def test_a_whole_file_is_the_same_proposal_after_it_has_waited(project, store):
    change = Rewrite(Action.REPLACE, "tags", [Change("rules/tags.md", "Sign tags.\n", "Sign every tag.\n")])
    proposal = enqueue(store, [change], "AGENTS.md changed")
    assert repr(queued(store)[0].requests) == repr([change])
    project.engram("review", "--reject", proposal)
    assert without_rejected([store], [change]) == []


def test_no_text_is_kept(store):
    note_rejected(store, [TAGS])
    assert "release" not in (store.state_dir / "rejected-proposals").read_text()


def test_the_oldest_rejection_is_the_first_to_be_forgotten(store):
    note_rejected(store, [TAGS, IMAGES])
    note_rejected(store, [Candidate("rule", f"Rule {number}") for number in range(1999)])
    assert without_rejected([store], [TAGS, IMAGES]) == [TAGS]


def test_review_notes_a_rejection_by_id(project, store):
    project.engram("review", "--reject", enqueue(store, [TAGS], "asked"))
    assert without_rejected([store], [TAGS]) == []


@pytest.mark.parametrize(("answer", "left"), [("reject", []), ("C", [TAGS, IMAGES]), ("A 2", [TAGS, IMAGES])])
def test_review_notes_only_an_explicit_rejection(project, store, answer, left):
    enqueue(store, [TAGS, IMAGES], "asked")
    project.engram("review", stdin=f"{answer}\n", code=None)
    assert without_rejected([store], [TAGS, IMAGES]) == left


def test_an_agent_is_told_that_it_was_rejected(project, store):
    note_rejected(store, [TAGS])
    proposed = proposals.queue(open_session(project.path), "engram_save", TAGS.text, "rule", None, "")
    assert "rejected" in proposed.report
    assert queued(store) == []


def test_mining_does_not_offer_again_what_was_declined(project, home):
    chat(home, "claude", project.path, f"Remember: {TAGS.text}")
    project.engram("ss", "--query-level", "1", stdin="C\n", code=None)
    assert "Rejected earlier" in project.engram("ss", "--query-level", "1").stdout


def test_the_person_can_still_save_it(project, store):
    note_rejected(store, [TAGS])
    project.save(TAGS.text)
    assert project.loaded("release tag") == ["sign-every-release-tag"]
