"""Hooks and the merge driver, against the system's git and a current one."""

import re
import shutil
import string

import pytest

from tests.support import STORE, Project, made_up, memory_file

RETRIES = memory_file("retries", "Invoices get 3 attempts.", fields="tags: [billing]\n")
FILE = f"{STORE}/rules/retries.md"

pytestmark = pytest.mark.usefixtures("each_git")


@pytest.fixture
def ours(repository):
    repository.engram("init", "--no-model")
    repository.commit({FILE: RETRIES})
    return repository


@pytest.fixture
def theirs(ours, tmp_path):
    clone = ours.clone(tmp_path / "theirs")
    ours.git("remote", "add", "origin", clone.path)
    return clone


def pull(project, *options, code=0):
    done = project.run("git", "pull", *(options or ["--no-rebase", "--no-edit"]), "origin", "main", code=code)
    return done.stdout + done.stderr


def test_a_short_path_finds_engram_and_its_absence_only_warns(ours):
    short = {"PATH": "/usr/bin:/bin"}
    ours.write({FILE: "---\nopen"})
    assert "not closed" in ours.run("git", "commit", "-am", "Broken", env=short, code=1).stderr
    ours.git("checkout", FILE)
    for hook in (ours.path / ".git/hooks").iterdir():
        hook.write_text(re.sub(r"(?m)^engram=.*", "engram=/nowhere/engram", hook.read_text()))
    ours.write({"README.md": "Changed.\n"})
    assert ours.run("git", "commit", "-am", "Source", env=short).stderr.count("engram: not installed") == 1


def test_commit_all_in_a_worktree_harms_no_index(ours, tmp_path, home):
    ours.save("Sign tags.", "--scope", "global")
    ours.git("worktree", "add", "-b", "side", tmp_path / "side")
    side, global_store = Project(tmp_path / "side"), Project(home / ".engram/global")
    index = (global_store.path / ".git/index").read_bytes()
    side.write({FILE: RETRIES.replace("tags:", "depends_on: [sign-tags]\ntags:")})
    assert "global or private" in side.run("git", "commit", "-qam", "Both", code=1).stderr
    side.write({"README.md": "Changed.\n", FILE: RETRIES.replace("tags:", "level: advanced\ntags:")})
    assert side.run("git", "commit", "-qam", "Both").stderr == ""
    assert (global_store.path / ".git/index").read_bytes() == index
    assert all(place.is_clean() for place in (ours, side, global_store))


def test_pre_commit_judges_the_staged_text(ours):
    ours.write({FILE: f"{RETRIES}- Key AKIA{made_up(16, string.ascii_uppercase)}\n"})
    ours.git("add", FILE)
    ours.write({FILE: RETRIES})
    assert "retries.md:12: it holds a credential" in ours.run("git", "commit", "-m", "Leak", code=1).stderr
    ours.engram("verify", "--staged", code=4)
    ours.git("commit", "--no-verify", "-m", "Leak")
    ours.engram("verify", "--range", "HEAD~1..HEAD", code=4)
    ours.engram("verify", "--range", "HEAD~2..HEAD~1")


@pytest.mark.parametrize("how", [[], ["--rebase"]])
def test_separate_changes_merge_with_no_conflict(ours, theirs, how):
    ours.engram("ss", "-a", "rule: Log each failure. | UPDATE: retries | TAGS: logs\nrule: Sign tags.")
    theirs.engram("ss", "-a", "rule: Page the owner at the end. | UPDATE: retries | TAGS: paging\nrule: Pin images.")
    assert "1 new (pin-images); 1 updated (retries)" in pull(ours, *how)
    shown = ours.data("show", "retries")
    assert set(shown["fields"]["tags"]) == {"billing", "logs", "paging"}
    assert all(text in shown["text"] for text in ("3 attempts", "Log each failure", "Page the owner"))
    assert {one["method"] for one in ours.data("why", "retries")["statements"][1:]} == {"accept-all"}


@pytest.mark.parametrize(("answer", "kept"), [("theirs", ["7"]), ("b", ["5", "7"])])
def test_two_changes_to_one_statement_go_to_a_person(ours, theirs, answer, kept):
    ours.commit({FILE: RETRIES.replace("3", "5")})
    theirs.commit({FILE: RETRIES.replace("3", "7")})
    pull(ours, code=1)
    assert "5 attempts" in ours.engram("load", "invoices").stdout
    assert re.search("5 attempts. +│ - Invoices get 7", ours.engram("resolve-conflicts", code=4).stdout)
    ours.git("add", FILE)
    assert "conflict markers" in ours.run("git", "commit", "--no-edit", code=1).stderr
    assert ours.at_terminal("resolve-conflicts", typed=f"what\n{answer}\n")[0] == 0
    ours.git("commit", "--no-edit")
    assert re.findall(r"(\d) attempts", ours.engram("load", "invoices").stdout) == kept


def test_an_id_added_on_both_sides_can_keep_both_texts(ours, theirs):
    ours.save("Use tabs. | TITLE: Style")
    theirs.save("Wrap at 100. | TITLE: Style")
    pull(ours, code=1)
    ours.engram("resolve-conflicts", "--dry-run", code=4)
    ours.engram("resolve-conflicts", stdin="both\n")
    assert "- Use tabs.\n- Wrap at 100.\n" in (ours.store / "rules/style.md").read_text()


@pytest.mark.parametrize("how", [[], ["--rebase"], ["--no-rebase", "-Xno-renames"]])
def test_an_edit_against_an_archive_goes_to_a_person(ours, theirs, how):
    name = ours.save(
        "Deploys wait for a green build on main, and go out one region at a time, starting with the smallest."
    )
    theirs.git("pull")
    ours.engram("ss", "-a", f"rule: Announce it first. | UPDATE: {name}")
    theirs.engram("archive", "-a", "--reason", "Old.", name)
    if "-Xno-renames" in how:
        ours.git("fetch")
        ours.git("merge", "-s", "resolve", "origin/main", code=1)
        ours.engram("resolve-conflicts", stdin="ours\n")
        ours.git("commit", "--no-edit")
    else:
        assert "edited on one side and archived on the other" in pull(ours, *how)
        ours.engram("review", stdin="A\n")
    assert "Announce it first." in ours.engram("load", "deploys").stdout
    assert ours.data("list", "--archived")["count"] == 0
    assert ours.is_clean()


@pytest.mark.parametrize("driver", ["never configured", "program gone"])
@pytest.mark.parametrize("finish", ["resolve-conflicts", "pre-commit"])
def test_without_the_driver_there_are_ordinary_markers(ours, theirs, driver, finish):
    ours.commit({FILE: f"{RETRIES}- Log it.\n", "README.md": "ours\n"})
    theirs.commit({FILE: f"{RETRIES}- Page someone.\n", "README.md": "theirs\n"})
    command = ours.git("config", "merge.engram.driver")
    ours.git("config", "--remove-section", "merge.engram")
    if driver == "program gone":
        ours.git(
            "config",
            "merge.engram.driver",
            command.replace(shutil.which("engram"), "/gone").replace("engram=engram", "engram=/gone"),
        )
    pull(ours, code=1)
    assert "<<<<<<<" in (ours.path / FILE).read_text()
    if finish == "resolve-conflicts":
        ours.engram("resolve-conflicts")
        assert ours.git("diff", "--name-only", "--diff-filter=U") == "README.md"
        assert "<<<<<<<" in (ours.path / "README.md").read_text()
    ours.write({"README.md": "both\n"})
    ours.git("commit", "-a", "--no-edit")
    assert ours.git("show", f"HEAD:{FILE}") == f"{RETRIES}- Log it.\n- Page someone."
    assert ours.is_clean()


def test_a_half_finished_resolution_is_not_overwritten(ours, theirs):
    ours.engram("uninstall-hooks")
    ours.commit({FILE: f"{RETRIES}- Log it.\n"})
    theirs.commit({FILE: f"{RETRIES}- Page someone.\n"})
    pull(ours, code=1)
    mine = (ours.path / FILE).read_text() + "- Typed while resolving.\n"
    ours.write({FILE: mine})
    ours.engram("resolve-conflicts", code=4)
    assert (ours.path / FILE).read_text() == mine


def test_a_teammates_faults_block_nobody(ours, theirs):
    ours.save(r"No debugger statements. | FORBID: \bdebugger\b")
    theirs.commit({f"{STORE}/rules/bad.md": "---\nopen", "app.js": "debugger\n"})
    assert "bad.md:1: the frontmatter is not closed" in pull(ours)
    ours.write({"app.js": "debugger\nfine()\n", FILE: f"{RETRIES}- Log it.\n"})
    ours.git("commit", "-am", "Unrelated")


def test_a_removed_worktree_loses_nothing(ours, tmp_path):
    ours.git("worktree", "add", "-b", "side", tmp_path / "side")
    side = Project(tmp_path / "side")
    side.save("Sign tags.")
    side.engram("save", "rule", "Pin images.", code=3)
    ours.git("worktree", "remove", side.path)
    ours.engram("review", stdin="A\n")
    assert ours.loaded("images") == ["pin-images"]
    assert ours.loaded("tags") == ["sign-tags"]
    assert ours.loaded("tags", "--at", "side") == ["sign-tags"]


def test_conflicts_of_meaning_are_found_after_a_clean_merge(ours, theirs):
    ours.engram(
        "ss",
        "-a",
        "rule: Always deploy on Friday.\nrule: Run the linter before every push.\n"
        "rule: Refund at once. | DEPENDS_ON: retries",
    )
    theirs.engram("ss", "-a", "rule: Never deploy on Friday.\nrule: Before every push, run the linter.")
    theirs.engram("archive", "-a", "--reason", "Old.", "retries")
    said = pull(ours)
    assert [text for text in ("may contradict", "may duplicate", "depends on retries") if text not in said] == []
    assert len(ours.git("log", "-1", "--format=%P").split()) == 2
    ours.engram("review", "-a")
    assert len(ours.loaded("linter")) == 1
    ours.engram("verify")


def test_the_pre_commit_framework_runs_our_hooks(repository, tmp_path):
    repository.commit({".pre-commit-config.yaml": "repos: []\n"})
    repository.run("pre-commit", "install")
    assert "--pre-commit" in repository.engram("init", "--no-model").stdout
    repository.engram("install-hooks", "--pre-commit")
    repository.git("commit", "-am", "Hooks")
    assert "all six git hooks run" in repository.engram("doctor").stdout
    clone = repository.clone(tmp_path / "clone")
    clone.save("Sign tags.")
    repository.git("remote", "add", "origin", clone.path)
    assert "1 new (sign-tags)" in pull(repository)
    repository.write({FILE: "---\nopen"})
    repository.git("add", FILE)
    assert "not closed" in repository.run("git", "commit", "-m", "Broken", code=1).stderr


def test_an_edit_carried_into_the_archive_by_a_cherry_pick_or_a_squash_is_pointed_out(ours):
    name = ours.save("Deploys wait for a green build on main, and go out one region at a time, smallest first.")
    ours.git("checkout", "-b", "side")
    ours.engram("ss", "-a", f"rule: Announce it first. | UPDATE: {name}")
    ours.git("checkout", "main")
    ours.engram("archive", "-a", "--reason", "Old.", name)
    assert f"engram restore {name}" in ours.git("cherry-pick", "side")
    ours.git("reset", "--hard", "HEAD~1")
    ours.git("merge", "--squash", "side")
    assert "a fix waits" in ours.run("git", "commit", "-m", "Squash").stderr


def test_a_new_memory_that_git_takes_for_an_archived_one_is_left_as_it_was(ours, theirs):
    old = ours.save("Use A.")
    theirs.git("pull")
    ours.engram("ss", "-a", f"rule: Log it. | UPDATE: {old}")
    theirs.engram("archive", "-a", "--reason", "It no longer holds, for a number of reasons. " * 4, old)
    new = theirs.save("Pin B.")
    pull(ours, code=1)
    assert f"rules/{old}.md" in ours.engram("resolve-conflicts", stdin="ours\n").stdout
    ours.git("commit", "--no-edit")
    assert ours.data("show", new)["text"] == theirs.data("show", new)["text"]
    assert ours.is_clean()
    assert ours.data("show", old)["text"].endswith("- Use A.\n- Log it.\n")


def test_a_merge_that_is_finished_by_hand_refreshes_the_context_file(ours, theirs):
    ours.engram("link", "claude")
    ours.commit({"README.md": "Ours.\n"})
    theirs.commit({"README.md": "Theirs.\n"})
    theirs.commit_memories({"rules/tabs.md": "---\nalways: true\n---\n\nIndent with tabs.\n"})
    pull(ours, code=1)
    ours.commit({"README.md": "Both.\n"})
    assert len(ours.git("log", "-1", "--format=%P").split()) == 2
    assert "Indent with tabs." in (ours.path / ".claude/rules/engram-context.md").read_text()
