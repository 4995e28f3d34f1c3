import json
import shutil

import pytest

from engram.app.subscribe import list_subscriptions
from engram.errors import EngramError, UsageError
from engram.quality.verify import verify_store
from engram.stores.session import open_session
from tests.app.subscribing import (
    NO_CONSOLE,
    REVIEWS,
    delete_memory,
    memories,
    subscribe,
    tracked_copies,
    update,
)
from tests.support import STORE, Project, memory_file

COPY = "subscribed/acme/rules/no-console.md"


@pytest.fixture
def origin(tmp_path, repository_template):
    made = repository_template.copy(tmp_path / "acme")
    made.commit_memories({"rules/no-console.md": NO_CONSOLE, "rules/reviews.md": REVIEWS})
    return made


@pytest.fixture
def subscribed(project, origin):
    subscribe(project, origin)
    return project


def problems(project):
    session = open_session(project.path)
    return [problem.kind for problem in verify_store(session, session.workspace)]


def test_copies_load_and_are_enforced_in_a_clone_that_cannot_reach_the_origin(project, origin, tmp_path):
    shown = project.engram("subscribe", "../acme", stdin="A\n").stdout
    shutil.rmtree(origin.path)
    clone = project.clone(tmp_path / "clone")
    clone.commit({"a.js": "console.log(1)\n"})
    assert "+- Two people review each payment change." in shown
    assert clone.loaded("who reviews a payment change") == ["reviews"]
    assert "no-console" in clone.engram("check", "--range", "HEAD~..HEAD", code=4).stdout


def test_a_subscription_is_one_commit_pinned_to_the_origins(project, origin):
    before = project.head()
    subscribe(project, "../acme")
    record = json.loads((project.store / "subscribed/acme/subscription.json").read_text())
    assert record == {"address": "../acme", "branch": "", "commit": origin.head(), "format": 3}
    assert project.git("rev-parse", "HEAD~") == before
    assert project.is_clean()


@pytest.mark.parametrize(("options", "answer", "code"), [(["--dry-run"], "", 0), ([], "C\n", 0), ([], "B a note\n", 2)])
def test_nothing_is_written_without_an_approval(project, origin, options, answer, code):
    project.engram("subscribe", origin.path, *options, stdin=answer, code=code)
    assert tracked_copies(project) == []


def test_an_unanswered_subscription_waits_for_review(project, origin):
    project.engram("subscribe", origin.path, code=3)
    assert memories(project) == {}
    project.engram("review", stdin="A\n")
    assert sorted(memories(project)) == ["no-console", "reviews"]


def test_an_update_shows_additions_changes_and_removals(subscribed, origin):
    weaker = memory_file("no-console", "Use the logger, never console.log.")
    origin.commit_memories({"rules/no-console.md": weaker, "skills/ship.md": "Tag, then publish.\n"})
    delete_memory(origin, "rules/reviews.md")
    assert "reviews" in memories(subscribed)
    shown = subscribed.engram("subscribe", "--update", stdin="A\n").stdout
    assert "(1 added, 1 changed, 1 removed)" in shown
    assert "removed rule reviews" in shown
    assert "it no longer forbids console\\.log" in shown
    assert sorted(memories(subscribed)) == ["no-console", "ship"]


def test_an_origins_commit_that_changes_no_memory_makes_none_here(subscribed, origin):
    origin.commit({"README.md": "New.\n"})
    before = subscribed.head()
    assert subscribed.engram("subscribe", "--update", "acme").stdout == "acme is up to date.\n"
    assert subscribed.head() == before


def test_an_update_follows_a_force_push(subscribed, origin):
    origin.git("reset", "--hard", "HEAD~")
    origin.commit_memories({"rules/reviews.md": REVIEWS.replace("Two", "Three")})
    update(subscribed)
    assert list(memories(subscribed)) == ["reviews"]
    assert "Three people" in memories(subscribed)["reviews"].body


def test_a_tag_can_be_followed(project, origin):
    origin.git("tag", "-a", "v1", "-m", "First")
    delete_memory(origin, "rules/reviews.md")
    subscribe(project, origin, branch="v1")
    update(project)
    assert "reviews" in memories(project)


def test_a_bare_store_whose_head_names_no_branch_is_read_from_main(project, repository_template, tmp_path):
    store = repository_template.copy(tmp_path / "profile")
    store.commit({"rules/reviews.md": REVIEWS})
    bare = Project.create(tmp_path / "team.git", "--bare", "--initial-branch=master", commit=False)
    store.git("push", bare.path, "main")
    subscribe(project, bare.path.as_uri())
    assert memories(project)["reviews"].subscription == "team"


def test_a_local_memory_with_the_same_id_wins_until_it_goes(subscribed):
    subscribed.commit_memories(
        {"rules/mine.md": memory_file("no-console", "Log as you like.", fields="overrides: acme\n")}
    )
    subscribed.write({"a.js": "console.log(1)\n"})
    assert memories(subscribed)["no-console"].path == "rules/mine.md"
    assert problems(subscribed) == []
    subscribed.engram("check")
    delete_memory(subscribed, "rules/mine.md")
    subscribed.engram("check", code=4)


def test_a_local_memory_that_only_shares_an_id_lifts_no_rule(project, origin):
    project.commit_memories({"rules/no-console.md": memory_file("no-console", "Report incidents by pager.")})
    assert subscribe(project, origin).remarks == []
    project.write({"a.js": "console.log(1)\n"})
    project.engram("check", code=4)
    assert project.loaded("--id", "no-console") == ["no-console", "no-console"]
    assert project.loaded().count("no-console") >= 1
    assert problems(project) == []


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_a_merge_that_brings_a_namesake_lifts_no_rule(project, origin, how):
    project.git("branch", "feature")
    subscribe(project, origin)
    colleague = project.clone(project.path.with_name("colleague"), "--branch", "feature")
    colleague.save("Report incidents by pager. | ID: no-console")
    project.git("pull", "--quiet", "--no-rebase", "--no-commit", how, colleague.path, "feature")
    project.git("commit", "--quiet", "-m", "Merge")
    project.write({"a.js": "console.log(1)\n"})
    project.engram("check", code=4)
    assert project.data("diff", "HEAD~..HEAD")["weakened"] == []


def test_an_overridden_copy_that_changes_comes_back_as_it_now_is(subscribed, origin):
    subscribed.commit_memories({"rules/reviews.md": memory_file("reviews", "One review will do.")})
    origin.commit_memories({"rules/reviews.md": REVIEWS.replace("Two", "Three")})
    update(subscribed)
    delete_memory(subscribed, "rules/reviews.md")
    assert "Three people" in memories(subscribed)["reviews"].body
    assert problems(subscribed) == []


def test_an_update_line_makes_a_local_memory_and_leaves_the_copy(subscribed):
    subscribed.engram("save", "Refunds need a third. | ADD_TO: reviews", "-a")
    update(subscribed)
    (listed,) = list_subscriptions(open_session(subscribed.path), "workspace")
    assert "Refunds need a third." in (subscribed.store / "rules/reviews.md").read_text()
    assert listed.overridden == ["reviews"]
    assert listed.edited == []


def test_an_edit_in_place_is_kept_when_an_update_would_overwrite_it(subscribed, origin):
    edited = (subscribed.store / COPY).read_text().replace("the logger", "pino")
    subscribed.commit_memories({COPY: edited})
    assert update(subscribed).changes == []
    origin.commit_memories({"rules/no-console.md": NO_CONSOLE.replace("the logger", "winston")})
    update(subscribed)
    assert "pino" in memories(subscribed)["no-console"].body
    assert "winston" in (subscribed.store / COPY).read_text()


def test_a_copy_that_already_says_what_the_origin_does_makes_no_local_memory(subscribed, origin):
    subscribed.commit_memories({COPY: (subscribed.store / COPY).read_text().replace("the logger", "pino")})
    origin.commit_memories({"rules/no-console.md": NO_CONSOLE.replace("the logger", "pino")})
    update(subscribed)
    assert memories(subscribed)["no-console"].path == COPY


def test_an_agents_edit_is_held_to_a_subscribed_rule(subscribed):
    edit = {"file_path": str(subscribed.path / "a.js"), "content": "console.log(1)\n"}
    event = {"hook_event_name": "PreToolUse", "cwd": str(subscribed.path), "tool_name": "Write", "tool_input": edit}
    answer = subscribed.engram("agent-hook", "--host", "claude", stdin=json.dumps(event)).stdout
    assert json.loads(answer)["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_under_a_memory_branch_a_subscription_leaves_head_alone(project, origin):
    project.engram("config", "set", "commit.branch", "engram/memory")
    before = project.head()
    subscribe(project, origin)
    delete_memory(origin, "rules/reviews.md")
    update(project)
    assert list(memories(project)) == ["no-console"]
    assert project.head() == before


def test_other_line_endings_are_no_edit(subscribed):
    subscribed.commit_memories({COPY: "\ufeff" + (subscribed.store / COPY).read_text().replace("\n", "\r\n")})
    (listed,) = list_subscriptions(open_session(subscribed.path), "workspace")
    assert listed.edited == []


def test_an_archived_copy_stays_archived_until_it_is_restored(subscribed, origin):
    subscribed.engram("archive", "--reason", "Not here.", "reviews", "-a")
    origin.commit_memories({"rules/reviews.md": REVIEWS.replace("Two", "Three")})
    update(subscribed)
    assert "reviews" not in memories(subscribed)
    subscribed.engram("restore", "reviews", stdin="A\n")
    update(subscribed)
    assert "Three people" in memories(subscribed)["reviews"].body


def test_the_list_names_the_origin_and_the_commit(subscribed, origin):
    (row,) = subscribed.data("subscribe")["subscriptions"]
    assert row["name"] == "acme"
    assert row["commit"] == origin.head()
    assert row["memories"] == 2


def test_removing_leaves_nothing_and_names_the_local_memories_that_depend_on_it(subscribed):
    subscribed.commit_memories({"rules/mine.md": memory_file("mine", "Ask first.", fields="depends_on: reviews\n")})
    subscribed.engram("archive", "--reason", "Not here.", "no-console", "-a")
    shown = subscribed.engram("subscribe", "--remove", "acme", "-a").stdout
    assert "these depend on it: mine" in shown
    assert "subscribed" not in subscribed.git("ls-files")


def test_undo_takes_a_subscription_back_whole(subscribed):
    subscribed.engram("undo", stdin="A\n")
    assert subscribed.git("diff", "HEAD~2", "--stat") == ""


def test_two_origins_with_one_name_and_one_id_both_hold(subscribed, repository_template, tmp_path):
    other = repository_template.copy(tmp_path / "other" / "acme")
    needs = memory_file("needs", "Say why.", fields="depends_on: no-console\n")
    other.commit_memories({"rules/no-console.md": memory_file("no-console", "Log freely."), "rules/needs.md": needs})
    subscribe(subscribed, other)
    found = memories(subscribed)
    assert found["no-console"].subscription == "acme"
    assert found["other-acme-no-console"].subscription == "other-acme"
    assert found["needs"].depends_on == ["other-acme-no-console"]
    assert update(subscribed).changes == []


def test_branches_that_each_subscribed_merge_and_an_update_settles_a_shared_id(project, origin, tmp_path):
    other = origin.copy(tmp_path / "other")
    project.git("checkout", "-b", "side")
    subscribe(project, origin)
    project.git("checkout", "main")
    subscribe(project, other)
    project.git("merge", "--no-edit", "side")
    assert "duplicate-id" in problems(project)
    update(project)
    assert problems(project) == []
    assert len(memories(project)) == 4


def test_branches_that_subscribed_to_the_same_commit_merge_cleanly(project, origin):
    project.git("checkout", "-b", "side")
    project.commit({"a.txt": "a\n"})
    subscribe(project, origin)
    project.git("checkout", "main")
    subscribe(project, origin)
    project.git("merge", "--no-edit", "side")
    assert sorted(memories(project)) == ["no-console", "reviews"]


def test_a_damaged_record_is_mended_by_giving_the_address_again(subscribed, origin):
    subscribed.commit_memories({"subscribed/acme/subscription.json": "[1"})
    with pytest.raises(EngramError, match="--name acme"):
        update(subscribed)
    subscribe(subscribed, origin, name="acme")
    assert update(subscribed).changes == []


def test_a_store_cannot_subscribe_to_itself(project):
    with pytest.raises(UsageError, match="own repository"):
        subscribe(project, STORE)


def test_a_repository_with_no_store_is_refused(project, repository_template, tmp_path):
    with pytest.raises(EngramError, match="has no store"):
        subscribe(project, repository_template.copy(tmp_path / "plain"))


def test_the_global_store_can_subscribe(project, origin):
    project.engram("subscribe", origin.path, "--scope", "global", "-a")
    assert tracked_copies(project) == []
    assert "reviews" in memories(project)
