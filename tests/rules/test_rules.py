"""`forbid` judges what a change introduces, and gives the same answer at every door."""

import json

import pytest

from engram.app.check import check_lines, judge_staged
from engram.app.refusals import check_edits
from engram.git.changes import range_span
from engram.hosts.edits import Edit, edits_of
from engram.stores.session import open_session
from tests.support import STORE, Project, memory_file

LOG = "console.log(1)\n"
FILLER = "".join(f"line({number})\n" for number in range(20))
NO_LOG = memory_file("nolog", "Never call console.log.", fields="forbid: 'console\\.log'\n")
NO_LOG_IN_SRC = NO_LOG.replace("forbid", "applies_to: src/**\nforbid")


@pytest.fixture
def guarded(project):
    project.commit({f"{STORE}/rules/nolog.md": NO_LOG_IN_SRC, "src/old.js": LOG + FILLER, "lib/x.js": FILLER + LOG})
    return project


def places(violations):
    return [f"{violation.path}:{violation.line}" for violation in violations]


def in_range(project, written):
    session = open_session(project.path)
    return places(check_lines(session, range_span(session.project, written))[1])


def blocking_commit(project):
    return judge_staged(open_session(project.path), "check").blocking


def by_git_doors(project):
    """What `check`, the commit hook and `check --range` each find in the work tree's changes, which it commits."""
    found = [places(check_lines(open_session(project.path), None)[1])]
    project.git("add", "--all")
    found.append([line.partition(": ")[0] for line in blocking_commit(project)])
    project.git("commit", "--no-verify", "-m", "Change")
    return [*found, in_range(project, "HEAD~1..HEAD")]


def by_every_door(project, path, text):
    before_edit = places(check_edits(open_session(project.path), edits_of({"file_path": path, "content": text}))[1])
    project.write({path: text})
    return [before_edit, *by_git_doors(project)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"    {LOG}{FILLER}", []),
        (FILLER + LOG, []),
        ("\ufeff" + (LOG + FILLER).replace("\n", "\r\n"), []),
        (f"  {LOG}{FILLER}{LOG}", ["src/old.js:22"]),
        (f"console.log(2)\n{FILLER}", ["src/old.js:1"]),
    ],
    ids=["indented", "moved", "resaved", "copied", "changed"],
)
def test_a_line_that_broke_the_rule_already_is_not_new(guarded, text, expected):
    assert by_every_door(guarded, "src/old.js", text) == [expected] * 4


def test_indenting_can_break_a_rule_about_indentation(project):
    project.commit({f"{STORE}/rules/tabs.md": memory_file("tabs", "No tabs.", fields="forbid: '^\\t'\n"), "a": " x\n"})
    assert by_every_door(project, "a", "\tx\n") == [["a:1"]] * 4


def test_a_byte_order_mark_does_not_hide_the_start_of_a_line(project):
    project.commit_memories({"rules/var.md": memory_file("var", "Use let.", fields="forbid: '^var'\n")})
    assert by_every_door(project, "a b.js", "\ufeffvar x\r\n") == [["a b.js:1"]] * 4


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("lib/x.js", "src/é x.js", ["src/é x.js:21"]), ("src/old.js", "src/new.js", []), ("src/old.js", "lib/y.js", [])],
)
@pytest.mark.parametrize("mover", [["git", "mv"], ["mv"]])
def test_a_moved_file_is_checked_only_if_it_comes_under_the_rule(guarded, mover, old, new, expected):
    assert places(check_edits(open_session(guarded.path), [Edit(new, moved_from=old)])[1]) == expected
    guarded.run(*mover, old, new)
    assert by_git_doors(guarded) == [expected] * 3


@pytest.mark.parametrize(("old", "expected"), [("lib/a.py", ["src/b.py:2"]), ("src/a.py", [])])
def test_a_pattern_that_spans_lines_judges_a_moved_file_in_the_same_way(project, old, expected):
    rule = memory_file("silent", "Handle errors.", fields="applies_to: [src/**]\nforbid: ['except:\\n\\s*pass']\n")
    project.commit({f"{STORE}/rules/silent.md": rule, old: "try: x()\nexcept:\n    pass\n", "src/other.py": FILLER})
    assert places(check_edits(open_session(project.path), [Edit("src/b.py", moved_from=old)])[1]) == expected
    project.git("mv", old, "src/b.py")
    assert by_git_doors(project) == [expected] * 3


@pytest.mark.parametrize("attribute", ["-diff", "binary", "diff"])
@pytest.mark.parametrize(("text", "expected"), [(LOG, ["src/[a].js:1"]), (f"\0\n{LOG}", [])], ids=["text", "binary"])
def test_content_decides_what_is_text_and_attributes_do_not(guarded, attribute, text, expected):
    guarded.commit({".gitattributes": f"*.js {attribute}\n"})
    assert by_every_door(guarded, "src/[a].js", text) == [expected] * 4


def test_a_range_answers_to_the_rules_of_both_ends_from_any_checkout(project):
    project.git("branch", "old")
    project.commit_memories({"rules/nolog.md": NO_LOG})
    project.git("checkout", "old")
    project.commit({"a.js": LOG, ".engramignore": "rules/\n"})
    assert in_range(project, "main..HEAD") == ["a.js:1"]
    project.git("checkout", "--detach", "old~1")
    assert in_range(project, "main..old") == ["a.js:1"]


@pytest.mark.parametrize("ignore", [b"rules/nolog.md\n", "rules/".encode("utf-16")], ids=["utf-8", "utf-16"])
def test_an_uncommitted_ignore_file_lifts_no_team_rule(guarded, ignore):
    guarded.write({".engramignore": ignore, ".git/info/exclude": ".engramignore\n"})
    assert by_every_door(guarded, "src/a.js", LOG) == [["src/a.js:1"]] * 4


def test_a_committed_ignore_file_lifts_a_team_rule(guarded):
    guarded.commit({".engramignore": "rules/nolog.md\n"})
    assert by_every_door(guarded, "src/a.js", LOG) == [[]] * 4


def test_nothing_committed_lifts_a_global_rule(project):
    project.save(r"Never call console.log. | ID: nolog | FORBID: console\.log", "--scope", "global")
    project.commit(
        {".engramignore": "rules/\n", f"{STORE}/knowledge/nolog.md": memory_file("nolog", "Hi.", "knowledge")}
    )
    assert by_every_door(project, "a.js", LOG) == [["a.js:1"]] * 4


def test_a_private_namesake_lifts_no_team_rule(guarded):
    guarded.engram("init", "--private", "--no-model", "--no-hooks")
    private = Project(guarded.path / ".git/engram/private")
    private.commit({"rules/nolog.md": memory_file("nolog", "Log freely.")})
    assert by_every_door(guarded, "src/a.js", LOG) == [["src/a.js:1"]] * 4


def test_exported_text_raises_nothing(project):
    project.commit_memories({"rules/nolog.md": NO_LOG, "knowledge/why.md": memory_file("why", LOG, "knowledge")})
    project.engram("export", "--out", "AGENTS.md")
    project.engram("export", "--format", "json", "--out", "memory.json")
    assert by_git_doors(project) == [[]] * 3


def test_only_exported_text_is_excused(project):
    project.commit_memories({"rules/nolog.md": NO_LOG})
    block = f"<!-- exported-engram:start -->\n{LOG}<!-- exported-engram:end -->\n"
    project.write({"a.js": block, "b.md": f"{block}{LOG}- Never call console.log.\n", "c.json": json.dumps([LOG])})
    assert by_git_doors(project) == [["a.js:2", "b.md:4", "c.json:1"]] * 3
