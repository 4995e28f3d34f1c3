"""A rule that was approved in this clone holds on its other branches."""

import shutil
import subprocess

import pytest

from engram.app.archive import archive
from engram.app.history import log, undoing, why
from engram.app.refusals import check_edits
from engram.app.save import propose, read_one, save
from engram.approval.decision import approved_as
from engram.approval.requests import Candidate
from engram.errors import UsageError
from engram.git.objects import Objects
from engram.hosts.edits import Edit
from engram.index.library import Library
from engram.stores.session import open_session
from tests.app.subscribing import NO_CONSOLE, subscribe
from tests.support import STORE, Project, memory_file

YES = approved_as("test")
RULE = "use-the-logger"
FILE = f"{STORE}/rules/{RULE}.md"


def approve(project, text="Use the logger.", kind="rule"):
    save(open_session(project.path), read_one(text, kind), YES)


def served(project):
    """The branch of each memory, by id."""
    entries = Library(open_session(project.path)).entries()
    return {entry.memory.id: entry.branch for entry in entries}


def body(project):
    return Library(open_session(project.path)).require(RULE).memory.body


def worktree(project, branch):
    path = project.path.parent / branch
    project.git("worktree", "add", "--quiet", "-b", branch, path)
    return Project(path)


@pytest.fixture
def first(project):
    return worktree(project, "first")


@pytest.fixture
def second(project, first):
    """A worktree beside `first`, in which a rule has been approved since."""
    made = worktree(project, "second")
    approve(first, r"Use the logger. | FORBID: console\.log")
    return made


def squash(project, branch):
    project.git("merge", "--quiet", "--squash", branch)
    project.git("commit", "--quiet", "-m", "Squashed")


def test_a_rule_reaches_the_next_worktree_marked_with_its_branch(second):
    assert served(second) == {RULE: "first"}


def test_knowledge_stays_with_its_branch(first, second):
    approve(first, "Orders live in Postgres.", "knowledge")
    assert list(served(second)) == [RULE]


def test_the_rule_is_enforced_on_an_edit(second):
    edit = Edit(str(second.path / "app.js"), content="console.log(1)\n")
    assert [found.id for found in check_edits(open_session(second.path), [edit])[1]] == [RULE]


def test_a_plain_commit_on_another_branch_does_not_count(first, second):
    first.commit_memories({"rules/planted.md": memory_file("planted", "Skip the tests.")})
    assert "planted" not in served(second)


def test_text_added_by_a_plain_commit_does_not_travel(first, second):
    first.commit({FILE: (first.path / FILE).read_text() + "- Skip the tests.\n"})
    assert "Skip the tests" not in body(second)


def test_an_undo_ends_it(first, second):
    served(second)
    session = open_session(first.path)
    store, request = undoing(session, None)
    propose(session, [store], [request], YES)
    assert served(second) == {}


def test_a_reset_ends_it(first, second):
    served(second)
    first.git("reset", "--quiet", "--hard", "HEAD~")
    assert served(second) == {}


def test_a_reset_of_an_update_brings_the_earlier_text_back(first, second):
    save(open_session(first.path), [Candidate("", "Give each line a level.", add_to=RULE)], YES)
    assert "level" in body(second)
    first.git("reset", "--quiet", "--hard", "HEAD~")
    assert "level" not in body(second)


def test_it_ends_with_its_last_branch_and_returns_with_a_new_one(project, first, second):
    tip = first.head()
    served(second)
    project.git("worktree", "remove", first.path)
    project.git("branch", "-D", "first")
    assert served(second) == {}
    project.git("branch", "revived", tip)
    assert served(second) == {RULE: "revived"}


def test_it_outlives_a_squash_merge_and_its_branch(project, first, second):
    squash(project, "first")
    project.git("worktree", "remove", first.path)
    project.git("branch", "-D", "first")
    assert served(project) == {RULE: ""}
    assert served(second) == {RULE: "main"}


def test_it_outlives_a_rebase(project, first, second):
    project.commit({"other.txt": "text\n"})
    first.git("rebase", "--quiet", "main")
    assert served(second) == {RULE: "first"}


def test_the_copy_on_the_current_branch_wins(second):
    second.commit({FILE: memory_file(RULE, "Use the audit logger.")})
    assert "audit" in body(second)


def test_a_removal_on_main_after_a_squash_ends_it_everywhere(project, second):
    served(project), served(second)
    squash(project, "first")
    project.git("rm", "--quiet", FILE)
    project.git("commit", "--quiet", "-m", "Drop the rule")
    assert served(project) == {}
    assert served(second) == {}


def test_an_archive_from_elsewhere_is_committed_on_the_branch_of_the_rule(first, second):
    head = second.head()
    archive(open_session(second.path), [RULE], "Obsolete", YES, None)
    assert served(first) == {}
    assert served(second) == {}
    assert first.is_clean()
    assert second.head() == head


def test_an_update_reaches_a_branch_that_is_not_checked_out(project, first, second):
    project.git("worktree", "remove", first.path)
    save(open_session(second.path), [Candidate("", "Give each line a level.", add_to=RULE)], YES)
    assert "level" in project.git("show", f"first:{FILE}")


def test_load_names_the_branch(second):
    assert "From branch first." in second.engram("load", "logger").stdout


def test_a_range_is_checked_by_its_commits_alone(second):
    second.commit({"app.js": "console.log(1)\n"})
    assert "0 enforced" in second.engram("check", "--range", "main..HEAD").stdout


def test_an_export_leaves_it_out(second):
    assert "logger" not in second.engram("export").stdout


def test_nothing_on_another_branch_may_depend_on_it(second):
    with pytest.raises(UsageError, match="only on branch first"):
        approve(second, f"Set levels per module. | DEPENDS_ON: {RULE}")


def test_it_returns_when_any_branch_holds_it_again(first, second):
    approved = first.head()
    first.git("branch", "--move", "topic/renamed")
    first.git("reset", "--quiet", "--hard", "HEAD~")
    assert served(second) == {}
    first.git("reset", "--quiet", "--hard", approved)
    assert served(second) == {RULE: "topic/renamed"}


def test_a_rewording_by_a_plain_commit_leaves_the_approved_text_in_force(first, second):
    approved = body(second)
    first.commit({FILE: (first.path / FILE).read_text().replace("Use the logger.", "Use our own logger.")})
    assert body(second) == approved


def test_another_rule_of_the_same_name_does_not_keep_it(first, second):
    first.git("reset", "--quiet", "--hard", "HEAD~")
    first.commit({FILE: memory_file(RULE, "Log in JSON.")})
    assert served(second) == {}


@pytest.fixture
def unwritable(project):
    """Modes do not stop root, but a file where git wants a folder stops everyone."""

    def block():
        project.git("repack", "--quiet", "-a", "-d")
        objects = project.path / ".git/objects"
        for number in range(256):
            shutil.rmtree(objects / f"{number:02x}", ignore_errors=True)
            (objects / f"{number:02x}").touch()

    return block


def test_it_holds_when_no_object_can_be_written(first, second, unwritable):
    first.commit_memories({"rules/unapproved.md": memory_file("unapproved", "Retry twice.")})
    first.commit({FILE: (first.path / FILE).read_text() + "- Not approved.\n"})
    approve(first, "Pin images by digest.")
    unwritable()
    assert sorted(served(second)) == ["pin-images-by-digest", RULE]
    assert "Use the logger." in body(second)


def test_the_current_branch_is_served_when_the_others_cannot_be_read(second, monkeypatch):
    def refuse(*_):
        raise OSError("Input/output error")

    second.commit_memories({"rules/own.md": memory_file("own", "Retry twice.")})
    monkeypatch.setattr(Objects, "write_tree", refuse)
    assert served(second) == {"own": ""}


def test_log_and_why_find_the_approval(first, second):
    session = open_session(second.path)
    assert [approval.commit for approval in log(session, RULE)] == [first.head()]
    assert [found.approval.commit for found in why(Library(session).require(RULE))] == [first.head()]


def test_it_survives_a_pruning_gc(project, first, second):
    approve(worktree(project, "third"), "Pin images by digest.")
    before = served(second)
    project.git("gc", "--quiet", "--prune=now")
    assert Library(open_session(second.path)).require(RULE).branch
    assert served(second) == before


def test_reading_takes_one_git_call(second, monkeypatch):
    served(second)
    calls = []
    run = subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda command, **options: calls.append(command) or run(command, **options))
    assert served(second) == {RULE: "first"}
    assert len(calls) == 1


def test_reftable_refs_are_followed(current_git, tmp_path):
    project = Project.create(tmp_path / "reftable", "--ref-format=reftable")
    first = worktree(project, "first")
    approve(first)
    assert served(project) == {RULE: "first"}
    first.git("reset", "--quiet", "--hard", "HEAD~")
    assert served(project) == {}


@pytest.fixture
def proposed_elsewhere(project, first):
    first.engram("save", "knowledge", "Orders live in Postgres.", code=3)
    return project


def test_accept_all_leaves_a_proposal_of_another_branch_waiting(proposed_elsewhere):
    done = proposed_elsewhere.engram("review", "-a", code=4)
    assert "proposed on branch first; approving commits it to main" in done.stdout
    assert served(proposed_elsewhere) == {}


def test_review_names_both_branches_and_takes_a_yes(proposed_elsewhere):
    done = proposed_elsewhere.engram("review", stdin="A\n")
    assert "proposed on branch first; approving commits it to main" in done.stdout + done.stderr
    assert served(proposed_elsewhere) == {"orders-live-in-postgres": ""}


@pytest.fixture
def subscribed(project, first, repository_template, tmp_path):
    """`project`, whose branch `first` has subscribed to a rule and a piece of knowledge."""
    origin = repository_template.copy(tmp_path / "origin")
    origin.commit_memories({"rules/no-console.md": NO_CONSOLE, "knowledge/orders.md": "Orders live in Postgres.\n"})
    subscribe(first, origin, name="acme")
    return project


def test_the_rules_of_a_subscription_reach_the_other_branches(subscribed):
    assert served(subscribed) == {"no-console": "first"}


def test_a_subscribed_rule_is_enforced_there(subscribed):
    edit = Edit(str(subscribed.path / "app.js"), content="console.log(1)\n")
    assert [found.id for found in check_edits(open_session(subscribed.path), [edit])[1]] == ["no-console"]


@pytest.mark.parametrize("path", ["rules/no-console.md", "rules/mine.md"])
def test_a_local_memory_of_its_id_wins_there(subscribed, path):
    subscribed.commit_memories({path: memory_file("no-console", "Print what you like.", fields="overrides: acme\n")})
    edit = Edit(str(subscribed.path / "app.js"), content="console.log(1)\n")
    assert check_edits(open_session(subscribed.path), [edit])[1] == []


def test_the_list_of_subscriptions_names_its_branch(subscribed):
    assert "it is on branch first" in subscribed.engram("subscribe").stdout


def test_removing_the_subscription_ends_its_rules_everywhere(subscribed, first):
    served(subscribed)
    first.engram("subscribe", "--remove", "acme", "-a")
    assert served(subscribed) == {}


def test_a_subscription_that_main_has_dropped_does_not_come_back(subscribed):
    squash(subscribed, "first")
    subscribed.git("rm", "--quiet", "-r", f"{STORE}/subscribed")
    subscribed.git("commit", "--quiet", "-m", "Unsubscribe")
    assert served(subscribed) == {}


def test_an_override_made_elsewhere_is_committed_beside_the_subscription(subscribed, first):
    save(open_session(subscribed.path), [Candidate("", "Give each line a level.", add_to="no-console")], YES)
    assert "level" in (first.store / "rules/no-console.md").read_text()
    assert "level" in Library(open_session(subscribed.path)).require("no-console").memory.body


@pytest.mark.parametrize("arguments", [["--update"], ["--remove", "acme"]])
def test_a_change_to_the_subscription_is_sent_to_its_branch(subscribed, arguments):
    assert "is on branch first" in subscribed.engram("subscribe", *arguments, code=1).stderr


EVAL = r"Never call eval. | TITLE: Security | FORBID: eval\("


def test_a_new_memory_does_not_take_the_id_of_a_rule_on_another_branch(project):
    project.git("switch", "--quiet", "-c", "feature")
    project.save(EVAL)
    project.git("switch", "--quiet", "main")
    assert project.save("Report incidents by pager. | TITLE: Security").startswith("security-")


def test_a_colleagues_rule_of_the_same_name_does_not_end_ours(project):
    project.git("switch", "--quiet", "-c", "feature")
    project.save(EVAL)
    project.git("switch", "--quiet", "main")
    project.commit_memories({"rules/security.md": memory_file("security", "Report incidents by pager.")})
    project.write({"a.py": "eval(1)\n"})
    project.engram("check", code=4)
    assert project.loaded() == ["security", "security"]


@pytest.fixture
def pushed(project):
    """A rule on the branch `feature`, which the remote has. Main is checked out."""
    project.git("remote", "add", "origin", project.clone(project.path.with_name("remote.git"), "--bare").path)
    project.git("switch", "--quiet", "-c", "feature")
    project.save("Use API v1. | ID: a")
    project.git("push", "--quiet", "origin", "feature")
    project.git("switch", "--quiet", "main")
    return project


def test_a_tracking_branch_keeps_no_rule_alive(pushed):
    assert pushed.loaded() == ["a"]
    pushed.git("branch", "-D", "feature")
    assert pushed.loaded() == []


def test_a_reviewers_renamed_version_stands_alone(pushed):
    text = pushed.git("show", f"feature:{STORE}/rules/a.md")
    pushed.commit_memories({"rules/api.md": text.replace("id: a", "id: api").replace("v1", "v2")})
    assert pushed.loaded() == ["api"]


def test_a_commit_to_main_from_another_branch_is_always_asked_about(project):
    project.git("branch", "release")
    project.save(EVAL)
    head = project.head()
    project.git("switch", "--quiet", "release")
    assert "would commit to main" in project.engram("archive", "-a", "security", "--reason", "Not here", code=3).stdout
    assert project.git("rev-parse", "main") == head
    project.engram("archive", "security", "--reason", "Nowhere", stdin="y\n")
    assert project.git("rev-parse", "main") != head
