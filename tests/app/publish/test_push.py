"""`publish`."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from engram.app.memory_branch import unpublished
from engram.app.review import waiting_proposals
from engram.errors import CheckFailed, EngramError
from engram.git.network import Remote, pull_request_page
from engram.stores.session import open_session
from tests.app.publish.team import BRANCH
from tests.support import memory_file


def test_only_memory_is_pushed(host, one):
    one.commit({"secret-plan.txt": "Not pushed.\n"})
    one.add("mailer")
    assert one.data("publish")["memories"] == ["mailer"]
    assert host.proposed_files() == ["rules/mailer.md"]


def test_a_dry_run_moves_no_branch(host, one):
    commit = one.add("mailer").commit
    assert "Would push" in one.engram("publish", "--dry-run").stdout
    assert host.remote.git("branch", "--list", one.branch) == ""
    assert one.git("rev-parse", BRANCH) == commit


def test_other_work_on_the_branch_stops_it(one):
    one.add("mailer")
    one.git("switch", "--quiet", BRANCH)
    one.commit({"code.py": "pass\n"})
    with pytest.raises(CheckFailed, match="not about memory alone"):
        one.publish()


def test_two_people_publish_at_once(host, one, two):
    one.add("mailer")
    two.add("queue")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda member: member.engram("publish"), (one, two)))
    assert host.proposed_files(one.branch) == ["rules/mailer.md"]
    assert host.proposed_files(two.branch) == ["rules/queue.md"]


def test_what_a_teammate_published_does_not_load_before_it_is_merged(one, two):
    one.add("mailer")
    one.publish()
    two.add("queue")
    two.publish()
    assert two.ids() == ["queue"]


def test_a_teammates_change_to_our_rule_does_not_hold_before_it_is_merged(host, one, two):
    one.add("mailer")
    one.publish()
    host.merge()
    two.pull()
    two.archive("mailer")
    two.publish()
    for _ in range(2):
        one.publish()
        assert one.ids() == ["mailer"]
    host.merge(two.branch, delete=False)
    one.pull()
    assert one.ids() == []


@pytest.mark.parametrize("delete", [True, False])
@pytest.mark.parametrize("how", ["squash", "merge", "rebase"])
def test_nothing_is_sent_again_or_comes_back_after_the_merge(host, one, how, delete):
    one.add("mailer")
    one.add("cache")
    one.extend("mailer", "Bounces are logged.")
    one.publish()
    host.merge(how=how, delete=delete)
    host.remove("cache")
    one.add("queue")
    one.publish()
    assert host.proposed_commits() == ["docs(engram): add rule queue"]
    assert one.ids() == ["mailer", "queue"]


def test_a_removal_on_main_wins_before_the_next_publish(host, one):
    one.add("mailer")
    one.publish()
    host.merge()
    host.remove("mailer")
    one.pull()
    assert one.ids() == []


def test_a_host_that_forbids_rewriting_gets_a_merge(host, one):
    host.remote.git("config", "receive.denyNonFastForwards", "true")
    one.add("mailer")
    one.publish()
    host.merge(delete=False)
    one.add("queue")
    one.publish()
    assert host.proposed_files() == ["rules/queue.md"]
    assert not one.publish().pushed


@pytest.mark.parametrize("delete", [True, False])
def test_a_reviewers_wording_stays(host, one, delete):
    one.add("mailer")
    one.publish()
    host.change("mailer", "1 attempt", "3 attempts", one.branch)
    host.merge(delete=delete)
    assert not one.publish().pushed
    assert waiting_proposals(one.session) == []
    assert "3 attempts" in one.body("mailer")


def test_an_undo_takes_a_memory_out_of_the_open_pull_request(host, one):
    one.add("mailer")
    one.publish()
    one.undo()
    one.publish()
    assert host.proposed_files() == []


def test_without_the_setting_it_says_how_to_set_it(project):
    assert "engram config set commit.branch" in project.engram("publish", code=2).stderr


@pytest.mark.parametrize(
    "url", ["git@github.com:org/app.git", "https://me:word@github.com/org/app", "ssh://git@github.com:22/org/app.git"]
)
def test_the_page_for_the_pull_request_comes_from_the_remotes_address(project, url):
    project.git("remote", "add", "origin", url)
    page = pull_request_page(open_session(project.path).project, Remote("origin", "origin", BRANCH, 1), "main")
    assert page == "https://github.com/org/app/compare/main...engram/memory?quick_pull=1"


@pytest.fixture
def both_extended(host, one, two):
    """`two` has published a change to a rule on top of `one`'s, and neither is merged."""
    one.add("mailer")
    one.publish()
    host.merge()
    for member, text in ((one, "Bounces are logged."), (two, "Subjects are short.")):
        member.pull()
        member.extend("mailer", text)
        member.publish()


def statements(member):
    return [line.removeprefix("- ") for line in member.body("mailer").splitlines() if line.startswith("- ")][1:]


def test_a_teammates_unmerged_text_does_not_load_with_ours(both_extended, one, two):
    one.publish()
    assert statements(one) == ["Bounces are logged."]
    assert statements(two) == ["Subjects are short."]


def test_a_further_approval_neither_loads_nor_drops_a_teammates_text(both_extended, host, one, two):
    two.extend("mailer", "Links are absolute.")
    assert statements(two) == ["Subjects are short.", "Links are absolute."]
    two.publish()
    assert statements(two) == ["Subjects are short.", "Links are absolute."]
    host.merge(one.branch)
    two.pull()
    two.publish()
    assert sorted(statements(two)) == ["Bounces are logged.", "Links are absolute.", "Subjects are short."]


def test_an_undo_takes_back_our_text_alone(both_extended, host, one, two):
    two.undo()
    assert statements(two) == []
    two.publish()
    host.merge(one.branch)
    two.publish()
    two.pull()
    assert statements(two) == ["Bounces are logged."]


def test_a_teammates_text_stays_out_when_main_changes_the_same_memory(both_extended, host, two):
    host.change("mailer", "1 attempt", "2 attempts")
    two.pull()
    two.add("queue")
    assert statements(two) == ["Subjects are short."]


def test_a_closed_pull_request_strands_no_approval(both_extended, host, two):
    two.extend("mailer", "Links are absolute.")
    host.remote.git("branch", "-D", two.branch)
    two.publish()
    assert len(waiting_proposals(two.session)) == 1
    assert "Links are absolute." in two.body("mailer") + str(waiting_proposals(two.session))


def test_a_waiting_approval_still_loads_after_a_pull_changes_its_memory(host, one):
    one.add("mailer")
    one.publish()
    host.merge()
    one.pull()
    one.engram("install-hooks")
    one.extend("mailer", "Bounces are logged.")
    host.change("mailer", "1 attempt", "2 attempts")
    one.pull()
    assert statements(one) == ["Bounces are logged."]


def test_a_statement_that_a_reviewer_reworded_is_not_sent_again(host, one):
    one.add("mailer")
    one.publish()
    host.merge()
    one.extend("mailer", "Bounces are loged at once.")
    one.publish()
    host.change("mailer", "loged", "logged", one.branch)
    host.merge()
    assert not one.publish().pushed


def test_a_branch_that_started_with_no_default_known_sends_only_approvals(host, one):
    one.git("remote", "remove", "origin")
    one.git("branch", "--move", "feature")
    one.commit({"secret-plan.txt": "Not pushed.\n"})
    one.commit_memories({"rules/draft.md": memory_file("draft", "Retry twice.")})
    one.add("mailer")
    one.git("remote", "add", "origin", host.remote.path)
    one.publish()
    assert host.proposed_files() == ["rules/mailer.md"]


def test_a_statement_that_may_have_been_merged_in_other_words_goes_to_a_person(host, one):
    one.add("mailer")
    one.publish()
    host.merge()
    one.extend("mailer", "Log lines are JSON objects with a level field.")
    one.publish()
    host.change(
        "mailer", "Log lines are JSON objects with a level", "Each line is JSON with a level and time", one.branch
    )
    host.merge()
    done = one.publish()
    assert not done.pushed
    assert "engram review" in done.notices[0]


def test_approvals_follow_a_change_of_the_setting(host, one):
    one.add("mailer", "knowledge")
    one.engram("config", "set", "commit.branch", "lessons")
    assert unpublished(
        one.session.workspace,
    ) == ["mailer"]
    assert one.publish().memories == ["mailer"]
    assert one.ids() == ["mailer"]
    one.undo("mailer")
    assert one.ids() == []


def test_a_local_branch_in_the_way_is_named(one):
    one.git("branch", "engram")
    assert "rename engram" in one.engram("save", "-a", "rule", "Retry twice.", code=3).stdout


def test_a_name_that_the_host_refuses_is_not_taken_for_a_race(host, one):
    host.remote.git("branch", "engram", "main")
    one.add("mailer")
    with pytest.raises(EngramError, match=r"set `commit\.branch` to another"):
        one.publish()


@pytest.mark.parametrize(
    ("url", "page"),
    [
        ("git@github.com-work:org/app.git", "https://github.com/org/app/compare/"),
        ("github-work:org/app.git", "https://github.com/org/app/compare/"),
        ("ssh://git@ssh.github.com:443/org/app.git", "https://github.com/org/app/compare/"),
        ("git@github.example.com:org/app.git", "https://github.example.com/org/app/compare/"),
        ("ssh://git@altssh.gitlab.com:443/org/team/app.git", "https://gitlab.com/org/team/app/-/merge_requests/new?"),
        ("http://gitlab.example.com:8443/org/app.git", "http://gitlab.example.com:8443/org/app/-/merge_requests/"),
        ("git@acme.ghe.com:org/app.git", "https://acme.ghe.com/org/app/compare/"),
        ("git@bitbucket.org:org/app.git", "https://bitbucket.org/org/app/pull-requests/new?"),
    ],
)
def test_the_page_is_on_the_web_host_whatever_name_ssh_uses(project, url, page):
    remote = Remote("origin", url, BRANCH, 1)
    assert pull_request_page(open_session(project.path).project, remote, "main").startswith(page)


def test_a_hook_that_stops_the_push_is_named(one):
    one.add("mailer")
    one.write({".git/hooks/pre-push": "#!/bin/sh\necho Tests failed.\nexit 1\n"})
    (one.path / ".git/hooks/pre-push").chmod(0o755)
    with pytest.raises(EngramError, match="pre-push hook"):
        one.publish()


def test_text_that_was_withdrawn_before_its_first_push_never_leaves_the_clone(host, one):
    for name in ("layoffs", "staffing", "merger"):
        one.add(name, "knowledge")
    one.undo("layoffs")
    one.engram("save", "-a", "Ask the office. | REPLACE: staffing | TITLE: Office")
    one.archive("merger")
    one.add("mailer")
    assert one.publish().memories == ["mailer", "staffing"]
    pushed = host.remote.all_objects()
    assert not [word for word in ("layoffs", "staffing gets", "merger") if word in pushed]
    assert not one.publish().pushed
    one.engram("restore", "-a", "merger")  # the archive kept it here
    assert one.publish().memories == ["mailer", "merger", "staffing"]


def test_an_archive_holds_no_wording_that_was_never_published(merged, host, one):
    one.extend("mailer", "Layoffs are in March.")
    one.archive("mailer")
    one.publish()
    assert "archive/rules/mailer.md" in host.proposed_files()
    assert "Layoffs" not in host.remote.all_objects()


def test_a_commit_that_a_reviewer_dropped_stays_out(host, one):
    one.add("mailer")
    one.add("queue")
    one.publish()
    host.remote.git("update-ref", f"refs/heads/{one.branch}", f"{one.branch}~")
    one.add("cache")
    one.publish()
    assert host.proposed_files() == ["rules/cache.md", "rules/mailer.md"]
    assert one.ids() == ["cache", "mailer"]


def test_a_closed_pull_request_waits_in_its_own_authors_review(host, one, two):
    for member, name in ((one, "mailer"), (two, "queue")):
        member.add(name)
        member.publish()
        host.remote.git("branch", "-D", member.branch)
    assert not two.publish().pushed
    assert not two.publish().pushed
    assert [proposal.requests[0].subject for proposal in waiting_proposals(two.session)] == ["queue"]
    two.engram("review", "-a")
    assert two.publish().memories == ["queue"]


def test_a_second_clones_approvals_survive_and_status_names_them(host, one):
    one.add("mailer")
    one.publish()
    laptop = host.member("laptop")
    laptop.git("config", "user.email", one.git("config", "user.email"))
    assert "published, and not merged yet: mailer" in laptop.engram("status").stdout
    laptop.add("queue")
    laptop.publish()
    one.add("cache")
    assert one.publish().memories == ["cache", "mailer", "queue"]


def test_addresses_that_look_alike_get_different_branches(one):
    names = set()
    for address in ("ann.lee@a.example", "ann-lee@a.example", "ann.lee@b.example", "ANN.LEE@b.example"):
        one.git("config", "user.email", address)
        names.add(one.branch)
    assert len(names) == 3
    assert all(name.startswith("engram/memory-ann-lee-") for name in names)


@pytest.mark.parametrize(("answer", "counts"), [("ours", ["2"]), ("theirs", ["3"]), ("both", ["2", "3"])])
def test_a_clash_with_main_is_a_conflict_in_review(merged, host, one, answer, counts):
    one.reword("mailer", "The mailer gets 2 attempts.")
    host.change("mailer", "1 attempt", "3 attempts")
    assert not one.publish().pushed
    assert "Ours says" in one.engram("review", "-a", code=3).stdout
    one.engram("review", stdin=f"{answer}\n")
    one.pull()
    assert re.findall(r"gets (\d) attempts", one.body("mailer")) == counts
    assert waiting_proposals(one.session) == []
    assert one.publish().pushed == (answer != "theirs")


def test_the_default_branch_cannot_be_the_memory_branch(one):
    assert "default branch" in one.engram("config", "set", "commit.branch", "main", code=2).stderr


def test_a_new_clone_names_what_waits_on_the_remote(host, one):
    one.add("upload")
    one.publish()
    again = host.member("again")
    again.git("config", "user.email", "one@example.com")
    assert "upload" in again.engram("status").stdout


def test_a_new_memory_does_not_take_the_name_of_a_colleagues_that_is_not_pulled_yet(host, one, two):
    two.add("upload")
    two.publish()
    host.merge()
    one.add("export")
    one.publish()
    assert one.save("Scan each file. | TITLE: upload").startswith("upload-")
