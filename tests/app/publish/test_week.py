"""A week of a team of three behind a protected main. The third has no Engram."""

from engram.app.status import status
from tests.support import memory_file


def test_a_week_loses_nothing_and_doubles_nothing(host, one, two):
    plain = host.member("plain")

    # Monday: lessons are learnt in two worktrees, and both people publish into one pull request.
    search, billing = one.worktree("search"), one.worktree("billing")
    search.add("mailer")
    billing.add("ledger", "knowledge")
    assert search.ids() == billing.ids() == ["ledger", "mailer"]
    two.add("queue")
    search.commit({"search.py": "pass\n"})
    search.publish()
    two.publish()
    one.git("push", "origin", "search:main", code=1)

    # Tuesday: it is squashed while another approval waits, and a rule arrives with a feature, by plain git.
    billing.add("cache")
    host.merge(one.branch, delete=False)
    host.merge(two.branch, delete=False)
    plain.pull()
    plain.git("switch", "--quiet", "-c", "export")
    plain.commit_memories({"rules/export.md": memory_file("export", "Exports are streamed.")})
    plain.git("push", "--quiet", "origin", "export")
    host.merge("export")

    # Wednesday: both add to one rule, and one archives the other's.
    two.pull()
    two.extend("mailer", "Bounces are logged.")
    two.archive("queue")
    search.extend("mailer", "Senders are verified.")
    two.publish()
    billing.publish()
    assert len(host.proposed_commits()) == 2

    # Thursday: the memory and a feature are squashed, and their branches deleted.
    host.merge(one.branch)
    two.publish()  # the two additions meet here, and not on the host
    host.merge(two.branch)
    search.git("push", "--quiet", "origin", "search")
    host.merge("search")
    host.remove("cache")

    # Friday: an old worktree still learns, and is rebased.
    billing.add("invoice")
    billing.publish()
    assert host.proposed_commits() == ["docs(engram): add rule invoice"]
    host.merge(how="merge")
    billing.git("pull", "--quiet", "--rebase", "origin", "main")

    for member in (one, two):
        member.pull()
        assert not member.publish().pushed
    plain.git("switch", "--quiet", "main")
    plain.pull()
    for member in (one, two, billing, plain):
        assert member.ids() == ["export", "invoice", "ledger", "mailer"]
        assert [member.body("mailer").count(word) for word in ("1 attempt", "Bounces", "Senders")] == [1, 1, 1]
        assert member.is_clean()
        state = status(member.session).stores[0]
        assert state.queued == []
        assert state.unpublished == []
        assert state.unheld_approvals == []
