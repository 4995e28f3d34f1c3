"""Approvals under `commit.branch`."""

import pytest

from engram.app.history import log, why
from engram.app.review import inbox, offer_hand_edits
from engram.app.status import status
from engram.approval import commit as transaction
from engram.index.library import Library
from tests.app.publish.team import BRANCH, YES
from tests.support import STORE, memory_file


def test_head_index_and_files_do_not_move(one):
    one.write({"README.md": "Staged.\n"})
    one.git("add", "README.md")
    before = one.head(), one.git("status", "--porcelain")
    one.add("mailer")
    assert (one.head(), one.git("status", "--porcelain")) == before


def test_any_type_loads_at_once_in_every_worktree(one):
    other = one.worktree("feature")
    one.add("mailer", "knowledge")
    assert one.ids() == ["mailer"]
    assert other.ids() == ["mailer"]


def test_the_branch_starts_from_the_remotes_default_branch(one):
    one.commit({"secret-plan.txt": "Not pushed.\n"})
    one.add("mailer")
    assert one.git("rev-parse", f"{BRANCH}~") == one.git("rev-parse", "origin/main")


def test_an_update_loads_at_once(merged):
    merged.reword("mailer", "The mailer gets 5 attempts.")
    assert "5 attempts" in merged.body("mailer")


def test_an_archive_takes_effect_at_once_and_can_be_undone(merged):
    merged.archive("mailer")
    assert merged.ids() == []
    assert merged.is_clean()
    merged.undo()
    assert merged.ids() == ["mailer"]


def test_an_undo_of_a_new_memory_leaves_nothing_to_publish(one):
    one.add("mailer")
    one.undo()
    assert one.ids() == []
    assert not one.publish().pushed


def test_log_and_why_name_the_approval(one):
    commit = one.add("mailer").commit
    assert log(one.session)[0].commit == commit
    assert why(Library(one.session).require("mailer"))[0].approval.commit == commit


def test_log_lists_a_squashed_approval_once(merged):
    assert len(log(merged.session, "mailer")) == 1


def test_status_lists_what_is_not_published(one):
    one.add("mailer")
    assert status(one.session).stores[0].unpublished == ["mailer"]
    one.publish()
    assert status(one.session).stores[0].unpublished == []


def test_a_hand_edit_moves_to_the_branch_and_keeps_what_waits_there(merged):
    merged.extend("mailer", "Bounces are logged.")
    file = merged.store / "rules/mailer.md"
    file.write_text(file.read_text().replace("1 attempt", "2 attempts"))
    offer_hand_edits(merged.session, inbox(merged.session).edits, YES)
    assert merged.is_clean()
    assert "2 attempts" in merged.body("mailer")
    assert "Bounces" in merged.body("mailer")


def test_a_memory_that_only_the_current_branch_has_is_changed_there(one):
    one.commit_memories({"rules/local.md": memory_file("local", "Retry twice.")})
    assert one.extend("local", "Bounces are logged.").commit == one.head()


def test_a_change_from_an_old_branch_keeps_what_main_has_gained(host, merged):
    host.change("mailer", "1 attempt", "7 attempts")
    merged.git("fetch", "--quiet")
    merged.extend("mailer", "Bounces are logged.")
    assert "7 attempts" in merged.git("show", f"{BRANCH}:{STORE}/rules/mailer.md")


def test_a_worktree_that_has_the_branch_checked_out_moves_with_it(one):
    one.add("mailer")
    one.git("worktree", "add", "--quiet", one.path.with_name("memory"), BRANCH)
    one.add("queue")
    assert one.git("-C", one.path.with_name("memory"), "status", "--porcelain") == ""


def test_a_crash_after_the_branch_moved_leaves_nothing_queued(one, monkeypatch):
    one.add("mailer")
    with monkeypatch.context() as crashing:
        crashing.setattr(transaction, "finish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            one.add("queue")
    transaction.recover(one.session.workspace)
    assert one.ids() == ["mailer", "queue"]
    assert inbox(one.session).proposals == []


def test_a_name_that_git_refuses_queues_the_approval(one):
    one.write({".git/engram/settings.json": '{"commit": {"branch": "memory.lock"}}'})
    assert "no branch named 'memory.lock'" in one.add("mailer").cause


@pytest.fixture
def cited(host, one):
    """A memory waits on the memory branch, and cites a name in a file that main has."""
    host.web.commit({"net/client.py": "RETRY_LIMIT = 3\n"})
    host.push_main()
    one.pull()
    one.engram("save", "-a", "knowledge", "Retries stop at `RETRY_LIMIT` in `net/client.py`. | TITLE: retries")


def test_a_waiting_memory_is_stale_when_its_name_leaves(cited, one):
    one.commit({"net/client.py": "MOST_TRIES = 3\n"})
    assert "RETRY_LIMIT is no longer in net/client.py" in one.engram("load", "--id", "retries").stdout


def test_a_waiting_memory_is_not_stale_on_a_branch_older_than_its_file(cited, one):
    one.git("switch", "--quiet", "--create", "old", "HEAD~")
    assert "stale" not in one.engram("load", "--id", "retries").stdout
