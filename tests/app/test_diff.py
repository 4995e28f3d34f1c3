import json
import re

import pytest
from markdown_it import MarkdownIt

from engram.app import diff
from engram.app.diff import diff_report
from engram.cli.diff import comment_text
from engram.errors import EngramError
from engram.index.indexing import read_memory
from engram.memory.model import archived_text
from engram.stores.session import open_session
from tests.app.subscribing import NO_CONSOLE, REVIEWS, delete_memory, subscribe
from tests.support import STORE, made_up, memory_file

RULE = "rules/no-console.md"


@pytest.fixture
def branch(repository):
    """On a branch off a main that has two rules."""
    repository.commit_memories({RULE: NO_CONSOLE, "rules/reviews.md": REVIEWS})
    repository.git("checkout", "-b", "work")
    return repository


def report(project, revisions="main..HEAD"):
    return diff_report(open_session(project.path), revisions)


def weakened(project, revisions="main..HEAD"):
    return {one.id: [reason.kind for reason in one.reasons] for one in report(project, revisions).weakened}


def changes(project, revisions="main..HEAD"):
    return [(change.kind, change.id) for change in report(project, revisions).memories]


def test_weakened_rules_and_waivers_come_before_the_memories(branch):
    branch.commit_memories({RULE: NO_CONSOLE.replace("type:", "applies_to: api\ntype:"), "skills/ship.md": "Tag it.\n"})
    branch.commit({"a.js": "ok()\nconsole.log(1) // engram: allow no-console\n"})
    text = branch.engram("diff", "main").stdout
    assert re.findall("^### (.*)", text, re.MULTILINE) == [
        "Dropped or weakened rules",
        "New waivers",
        "Added",
        "Changed",
    ]
    assert "- `no-console` now applies only to `api`" in text
    assert "- `a.js`, line 2, waives `no-console`" in text


def test_json_sorts_each_memory_by_what_became_of_it(branch):
    branch.commit_memories({"knowledge/a.md": "Invoices retry.\n", "knowledge/b.md": "Uploads are small.\n"})
    branch.git("tag", "start")
    branch.git("mv", f"{STORE}/{RULE}", f"{STORE}/rules/logging.md")
    delete_memory(branch, "rules/reviews.md")
    delete_memory(branch, "knowledge/a.md")
    archived = archived_text(REVIEWS, "Too slow.", "2027-01-01")
    branch.commit_memories({"archive/rules/reviews.md": archived, "knowledge/b.md": "Big.\n", "skills/c.md": "Do.\n"})
    data = branch.data("diff", "start..HEAD")
    found = {kind: [row["id"] for row in data[kind]] for kind in ("added", "changed", "moved", "archived", "deleted")}
    assert found == {
        "added": ["c"],
        "changed": ["b"],
        "moved": ["no-console"],
        "archived": ["reviews"],
        "deleted": ["a"],
    }
    assert [one["reasons"][0]["values"] for one in data["weakened"]] == [["Too slow."]]


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ({f"{STORE}/{RULE}": "---\nunclosed"}, "invalid"),
        ({".engramignore": "no-*.md\n"}, "ignored"),
        ({f"{STORE}/{RULE}": NO_CONSOLE.replace("type:", "valid_until: 2001-01-01\ntype:")}, "expiry"),
    ],
)
def test_a_rule_that_stops_loading_is_dropped(branch, files, kind):
    branch.commit(files)
    (dropped,) = report(branch).weakened
    assert dropped.is_dropped
    assert dropped.reasons[0].kind == kind


def test_an_ignore_file_is_read_through_a_link(branch):
    (branch.path / ".engramignore").symlink_to("./notes.txt")
    branch.git("add", ".")
    branch.commit({"notes.txt": "# Nothing yet\n"})
    branch.commit({"notes.txt": "no-console.md\n"})
    assert weakened(branch, "HEAD~") == {"no-console": ["ignored"]}


def test_a_rule_that_is_moved_out_of_sight_is_dropped(branch):
    branch.git("mv", f"{STORE}/{RULE}", f"{STORE}/rules/.hidden.md")
    branch.git("commit", "-m", "Hide")
    assert weakened(branch) == {"no-console": ["deleted"]}


def test_a_rule_that_is_weakened_as_it_moves_is_reported(branch):
    delete_memory(branch, RULE)
    branch.commit_memories({"knowledge/other.md": NO_CONSOLE.replace("type: rule\n", "")})
    assert weakened(branch) == {"no-console": ["type"]}


@pytest.mark.parametrize(
    ("settings", "weakens"),
    [
        ({"read": "off"}, True),
        ({"roles": ["qa"]}, True),
        ({"load": {"limit": 1}}, True),
        ({"rule_variants.active": "light"}, True),
        ({"vector.enabled": False}, True),
        ({"start.budget": 30000}, True),
        ({"start.budget": 60000}, True),
        ({"read": "always"}, False),
        ({"commit.prefix": "memory"}, False),
    ],
)
def test_a_setting_that_gives_agents_less_is_marked(branch, settings, weakens):
    branch.commit_memories({"engram.config.json": json.dumps(settings)})
    assert [change.weakens for change in report(branch).settings] == [weakens]


def test_overriding_a_subscribed_rule_and_ending_its_subscription_are_reported(branch, repository_template, tmp_path):
    project = repository_template.copy(tmp_path / "subscriber")
    subscribe(project, branch, name="acme")
    project.commit_memories({"rules/mine.md": memory_file("no-console", "Use the logger, never console.log.")})
    assert weakened(project, "HEAD~") == {"no-console": ["overridden", "forbid"]}
    project.git("rm", "-r", f"{STORE}/subscribed")
    project.git("commit", "-m", "Unsubscribe")
    assert weakened(project, "HEAD~") == {"reviews": ["unsubscribed"]}


def test_a_waiver_that_only_moves_is_not_new(branch):
    branch.commit({"a.js": "console.log(1) // engram: allow no-console\n"})
    branch.commit({"a.js": "if (x) {\n  console.log(1) // engram: allow no-console\n}\n"})
    assert report(branch, "HEAD~").is_empty


def test_other_line_endings_and_uncommitted_edits_are_no_change(branch):
    branch.commit_memories({RULE: "\ufeff" + NO_CONSOLE.replace("\n", "\r\n")})
    branch.write({".engramignore": "*\n", f"{STORE}/rules/reviews.md": "Edited.\n"})
    assert report(branch).is_empty


@pytest.mark.parametrize("revisions", ["main..work", "main...work", "main"])
def test_what_main_gained_meanwhile_is_not_the_branchs_doing(branch, revisions):
    branch.commit_memories({"rules/ours.md": "Ours.\n"})
    branch.git("checkout", "main")
    branch.commit_memories({"rules/theirs.md": "Theirs.\n"})
    branch.git("checkout", "work")
    assert changes(branch, revisions) == [("added", "ours")]


def test_a_clone_with_no_checkout_is_read_without_making_an_index(branch, tmp_path):
    delete_memory(branch, RULE)
    clone = branch.clone(tmp_path / "ci", "--no-checkout")
    assert weakened(clone, "origin/main..HEAD") == {"no-console": ["deleted"]}
    assert list(clone.path.glob(".git/engram/*.sqlite")) == []


@pytest.mark.parametrize("options", [[], ["--no-single-branch"]])
def test_a_shallow_clone_is_told_to_fetch_more(branch, tmp_path, options):
    delete_memory(branch, RULE)
    clone = branch.clone(tmp_path / "ci", "--depth=1", *options)
    with pytest.raises(EngramError, match="git fetch --unshallow"):
        report(clone, "origin/main..HEAD")


@pytest.mark.parametrize("revisions", ["nowhere..HEAD", "--output=x..HEAD", "main..HEAD:README.md"])
def test_a_bad_revision_is_named(branch, revisions):
    with pytest.raises(EngramError, match="is not a commit here"):
        report(branch, revisions)


def live_parts(comment):
    """What a renderer does not treat as code."""
    parts = []
    for token in MarkdownIt("commonmark").parse(comment.partition("\n")[2]):
        for part in token.children or [token]:
            if part.type not in ("code_inline", "fence"):
                parts.append(f"{part.type} {part.content}")
    return "\n".join(parts)


@pytest.mark.parametrize("escape", ["`", "``", "```", "`" * 300, "~~~", "\r", "\u2028", "-->", "\\"])
def test_text_from_the_branch_stays_text(branch, escape):
    bait = f"{escape} @bait <img src=bait> [bait](bait) {escape}"
    name = bait.replace("`" * 300, "`")
    old = memory_file("x", f"Old {bait}.\n\n{escape}\n\n{bait}", fields=f"forbid: [{json.dumps(bait)}]\n")
    branch.commit_memories({"rules/x.md": old})
    branch.git("tag", "start")
    branch.commit_memories(
        {
            "rules/x.md": memory_file("x", f"New.\n\n{escape}\n\n{bait} unless"),
            f"rules/{name}\n\n@bait.md": "Named oddly.\n",
            "engram.config.json": json.dumps({"commit.prefix": bait}),
            f"subscribed/{name}/subscription.json": json.dumps({"address": bait}),
        }
    )
    branch.commit({name: f"{bait} engram: allow x\n"})
    comment = comment_text(report(branch, "start"))
    assert "@bait" in comment
    assert not re.search("bait|html|link|image", live_parts(comment))
    assert "`" * 80 not in comment


def test_a_credential_is_not_repeated(branch):
    token = "ghp_" + made_up(36)
    branch.commit_memories({RULE: memory_file("no-console", f"Use {token} unless told.")})
    branch.commit({"a.js": f"log('{token}') // engram: allow no-console\n"})
    assert token not in branch.engram("diff", "main").stdout
    assert token not in branch.engram("diff", "main", "--json").stdout


def test_the_text_of_an_encrypted_memory_is_not_shown(branch):
    branch.commit({".gitattributes": "*.md filter=git-crypt\n"})
    branch.commit_memories({RULE: memory_file("no-console", "The merger is in May.")})
    comment = comment_text(report(branch))
    assert "`no-console` is encrypted" in comment
    assert "merger" not in comment


def test_a_huge_change_fits_a_comment_and_every_section_has_its_say(branch):
    branch.commit_memories({f"rules/r{number}.md": f"- {number} {'규칙 ' * 300}\n" for number in range(300)})
    branch.git("tag", "start")
    branch.commit_memories({f"rules/r{number}.md": "Other.\n" for number in range(300)})
    branch.commit({"a.js": "".join(f"x({number}) // engram: allow r1\n" for number in range(2000))})
    comment = comment_text(report(branch, "start"))
    assert len(comment.encode()) < 65_536
    assert "**300 rules weakened or reworded**, **2,000 waivers added**, 300 memories changed." in comment
    assert "`a.js`, line 1," in comment
    assert "- rule `r0` in" in comment
    assert "more, which `engram diff --json` lists" in comment


def test_only_the_files_that_changed_are_read(branch, monkeypatch):
    read = []
    monkeypatch.setattr(diff, "read_memory", lambda *where: read.append(where[1]) or read_memory(*where))
    delete_memory(branch, RULE)
    assert weakened(branch) == {"no-console": ["deleted"]}
    assert read == [RULE]


def test_removing_an_override_is_compared_with_the_subscribed_rule(branch, repository_template, tmp_path):
    project = repository_template.copy(tmp_path / "subscriber")
    subscribe(project, branch, name="acme")
    project.commit_memories({"rules/mine.md": NO_CONSOLE})
    delete_memory(project, "rules/mine.md")
    assert weakened(project, "HEAD~") == {}


def test_with_no_range_the_default_branch_is_found_though_the_repository_was_never_cloned(branch):
    branch.git("remote", "add", "origin", "../origin.git")
    branch.git("update-ref", "refs/remotes/origin/main", "main~1")
    assert report(branch, "").base == branch.git("rev-parse", "main~1")


def test_with_no_range_and_no_remote_the_base_is_the_local_default_branch(branch):
    branch.commit({"a.js": "x\n"})
    assert report(branch, "").base == branch.git("rev-parse", "main")


def test_with_no_default_branch_a_range_is_asked_for(branch):
    branch.git("branch", "--move", "main", "trunk")
    with pytest.raises(EngramError, match="Give the range"):
        report(branch, "")


def test_the_change_that_brings_the_store_adds_its_memories(branch):
    assert [change.kind for change in report(branch, "main~1..main").memories] == ["added", "added"]


def test_a_change_that_deletes_the_store_drops_its_rules(branch):
    branch.git("rm", "-r", "--quiet", STORE)
    branch.git("commit", "--quiet", "-m", "Leave")
    assert set(weakened(branch)) == {"no-console", "reviews"}
