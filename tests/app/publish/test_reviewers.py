"""What becomes of a published change that a reviewer, or the default branch, does not take as it is."""

import pytest

from engram.app.memory_branch import unpublished
from engram.app.review import waiting_proposals
from engram.stores.memory_branch import branch_note, write_branch_note
from tests.app.publish.team import BRANCH
from tests.support import STORE, memory_file

OURS = "Bounces are logged."
REWRITTEN = "Keep a record of each undeliverable message."


@pytest.fixture
def published(merged, one):
    """A statement for it waits in a pull request."""
    one.extend("mailer", OURS)
    one.publish()


def proposed_text(host):
    return host.remote.git("show", f"{host.branch}:{STORE}/rules/mailer.md")


def test_a_rewrite_that_the_remote_branch_shows_needs_no_question(published, host, one):
    host.change("mailer", OURS, REWRITTEN, one.branch)
    host.merge(delete=False)
    assert not one.publish().pushed
    assert waiting_proposals(one.session) == []


def test_a_rewrite_on_a_deleted_branch_is_asked_about_and_not_sent_again(published, host, one):
    host.change("mailer", OURS, REWRITTEN, one.branch)
    host.merge()
    assert not one.publish().pushed
    assert len(waiting_proposals(one.session)) == 1
    assert OURS not in one.body("mailer")


@pytest.mark.parametrize("delete", [True, False])
def test_a_pull_does_not_double_a_rewritten_statement(published, host, one, delete):
    one.engram("install-hooks")
    host.change("mailer", OURS, REWRITTEN, one.branch)
    host.merge(delete=delete)
    one.git("pull", "--quiet")
    assert delete or OURS not in one.body("mailer")  # of a deleted branch, only `publish` learns
    assert not one.publish().pushed
    assert OURS not in one.body("mailer")


def test_a_statement_that_was_folded_into_another_is_not_sent_again_after_a_rebase(published, host, one):
    host.change("mailer", f"1 attempt.\n- {OURS}", "1 attempt, and failures are kept.", one.branch)
    host.merge()
    one.pull()
    one.add("queue")
    one.publish()
    assert host.proposed_files() == ["rules/queue.md"]


@pytest.mark.parametrize("delete", [True, False])
def test_what_a_reviewer_took_out_is_not_sent_again(published, host, one, delete):
    one.add("queue")
    one.publish()
    host.change("mailer", f"- {OURS}\n", "", one.branch)
    host.merge(delete=delete)
    assert not one.publish().pushed


def test_a_new_memory_of_a_closed_pull_request_comes_back_whole_on_approval(merged, host, one):
    one.add("queue")
    one.publish()
    one.extend("queue", "Jobs are idempotent.")
    host.remote.git("branch", "-D", one.branch)
    host.change("mailer", "1 attempt", "2 attempts")
    one.publish()
    one.engram("review", stdin="ours\n")
    assert one.publish().memories == ["queue"]
    assert "idempotent" in one.body("queue")


def test_a_change_that_was_published_and_undone_is_no_question(published, host, one):
    one.undo()
    one.publish()
    host.remote.git("branch", "-D", one.branch)
    host.change("mailer", "1 attempt", "2 attempts")
    assert not one.publish().pushed
    assert waiting_proposals(one.session) == []


def test_an_undo_that_gives_a_published_text_again_is_unpublished(published, one):
    one.undo()
    assert unpublished(one.session.workspace) == ["mailer"]


def test_a_clash_with_main_is_settled_by_one_answer(merged, host, one):
    one.reword("mailer", "The mailer gets 2 attempts.")
    one.add("queue")
    one.publish()
    host.change("mailer", "1 attempt", "3 attempts")
    one.pull()
    one.add("cache")
    one.engram("review", stdin="ours\n")
    one.publish()
    assert waiting_proposals(one.session) == []
    assert "2 attempts" in proposed_text(host)


def test_another_memory_of_the_same_name_does_not_replace_one_that_waits(host, one):
    one.add("mailer")
    one.publish()
    host.web.commit_memories({"rules/mailer.md": memory_file("mailer", "Subjects are short.")})
    host.push_main()
    one.publish()
    assert len(waiting_proposals(one.session)) == 1


def test_what_a_reviewer_left_out_of_the_squash_is_not_sent_again(published, host, one):
    one.add("queue")
    one.publish()
    host.web.git("pull", "--quiet")
    host.web.git("checkout", f"origin/{one.branch}", "--", f"{STORE}/rules/queue.md")
    host.web.git("commit", "--quiet", "-m", "Take one of the two")
    host.push_main()
    one.add("cache")
    one.publish()
    assert host.proposed_files() == ["rules/cache.md"]
    assert len(waiting_proposals(one.session)) == 1


def test_a_memory_that_a_teammate_archives_stays_so_after_an_archiving_that_was_undone(merged, host, one, two):
    one.archive("mailer")
    one.undo()
    two.pull()
    two.archive("mailer", "Mail is sent by another service")
    two.publish()
    host.merge()
    one.pull()
    assert one.ids() == []
    assert not one.publish().pushed


def test_an_archiving_that_was_published_and_undone_is_offered_as_a_restore(merged, host, one):
    one.archive("mailer")
    one.publish()
    one.undo()
    host.merge()
    one.pull()
    assert one.ids() == ["mailer"]
    assert one.publish().memories == ["mailer"]


def test_a_teammates_revert_to_a_wording_that_this_clone_once_had_is_not_undone(merged, host, one):
    for old, new in (("1 attempt", "2 attempts"), ("2 attempts", "3 attempts"), ("3 attempts", "2 attempts")):
        one.add(f"part-{len(one.ids())}")  # unpublished, so the memory branch keeps its history
        host.change("mailer", old, new)
        one.pull()
    assert "2 attempts" in one.body("mailer")
    assert "mailer" not in one.publish().memories


def test_an_archiving_that_clashes_is_asked_about_whole(merged, host, one):
    one.extend("mailer", OURS)  # never published, so the archive that is pushed differs from this clone's
    one.archive("mailer")
    one.publish()
    host.change("mailer", "1 attempt", "3 attempts")
    one.publish()
    one.engram("review", stdin="ours\n")
    one.publish()
    host.merge()
    one.pull()
    assert one.ids() == []


def test_an_unpublished_statement_outlives_two_changes_of_its_memory_while_a_pull_request_is_open(merged, host, one):
    one.add("queue")
    one.publish()
    one.extend("mailer", OURS)
    for old, new in (("1 attempt", "2 attempts"), ("2 attempts", "3 attempts")):
        host.change("mailer", old, new)
        one.pull()
    one.publish()
    assert OURS in proposed_text(host)
    assert "3 attempts" in proposed_text(host)


def test_a_clash_in_what_went_to_a_shared_branch_is_told_of_and_a_preview_queues_nothing(host, merged):
    merged.reword("mailer", "The mailer gets 5 attempts.")
    repo = merged.session.project
    sent = frozenset([merged.git("rev-parse", BRANCH)])
    write_branch_note(repo, BRANCH, branch_note(repo, BRANCH)._replace(sent=sent))
    host.change("mailer", "1 attempt", "2 attempts")
    preview = merged.publish(dry_run=True)
    assert waiting_proposals(merged.session) == []
    assert "mailer would be left to you" in " ".join(preview.notices)
    assert "mailer waits" in " ".join(merged.publish().notices)
    assert len(waiting_proposals(merged.session)) == 1
