"""What `init` offers at a terminal."""

import os
import shutil

import pytest

from engram.hosts.host import all_hosts

GUIDE = "# Guide\n\n## Testing\n\nAlways run the tests before a push.\n"


@pytest.fixture
def no_agent_on_path(monkeypatch):
    programs = []
    for host in all_hosts():
        programs += [host.name, *host.other_programs]
    folders = os.environ["PATH"].split(os.pathsep)
    without = [folder for folder in folders if not any(shutil.which(name, path=folder) for name in programs)]
    monkeypatch.setenv("PATH", os.pathsep.join(without))


@pytest.fixture
def newcomer(repository, home, no_agent_on_path):
    """Has Cursor, and guidance that it reads."""
    (home / ".cursor/extensions").mkdir(parents=True)
    repository.commit({"AGENTS.md": GUIDE})
    return repository


def init(project, typed, *options):
    code, screen = project.at_terminal("init", "--no-model", *options, typed=typed)
    assert code == 0, screen
    return screen


def linked(project):
    return [(link["host"], link["scope"]) for link in project.data("link")["links"] if link["state"] == "linked"]


def test_it_offers_a_link_and_shows_what_it_can_do_and_keeping_ones_files_is_enough(newcomer):
    screen = init(newcomer, "Y\n")
    assert ".cursor/hooks.json" in screen.partition("Link Cursor?")[0]
    assert "1 order in AGENTS.md has no check" in screen
    assert "engram learn" in screen
    assert "Import?" not in screen
    assert linked(newcomer) == [("cursor", "workspace")]
    assert "Nothing needs you now." in newcomer.engram("status").stdout


def test_an_import_is_offered_for_what_a_linked_agent_does_not_read(newcomer):
    newcomer.commit({".claude/rules/tags.md": "Sign every tag.\n"})
    screen = init(newcomer, "y\ny\n")
    assert "Cursor does not read .claude/rules/tags.md" in screen.partition("Import?")[0]
    assert [entry["id"] for entry in newcomer.data("list")["entries"]] == ["tags"]


@pytest.mark.parametrize("answer", ["y", "n"])
def test_where_markdown_is_ignored_it_asks_and_offers_one_line(newcomer, answer):
    newcomer.commit({".gitignore": "*.md\n!AGENTS.md\n"})
    init(newcomer, f"{answer}\nn\n")
    assert newcomer.data("status")["stores"][0]["private"] == (answer == "n")
    if answer == "n":
        newcomer.engram("save", "-a", "rule", "Sign tags.")
        assert "`!.agents/.engram/**`" in newcomer.engram("init", "--shared", "-a", code=2).stderr
        assert "sign-tags" in init(newcomer, "y\ny\nn\n", "--shared")
    assert (newcomer.path / ".gitignore").read_text() == "*.md\n!AGENTS.md\n!.agents/.engram/**\n"
    assert not newcomer.data("status")["stores"][0]["private"]


def test_a_fresh_clone_is_told_to_run_init_and_doctor_can_do_the_rest(project, tmp_path):
    clone = project.clone(tmp_path / "clone")
    assert "Next: `engram init`" in clone.engram("status").stdout
    assert "engram doctor --fix" in clone.engram("doctor").stdout
    clone.engram("config", "set", "vector.enabled", "false")
    clone.engram("doctor", "--fix", "--dry-run")
    assert not (clone.path / ".git/hooks/pre-commit").exists()
    assert "doctor --fix" not in clone.engram("doctor", "--fix").stdout
    assert "engram init" not in clone.engram("status").stdout


def test_a_second_run_offers_only_what_is_not_done(newcomer):
    init(newcomer, "n\n")
    assert "Link Cursor?" in init(newcomer, "y\n")
    assert "[y/n" not in init(newcomer, "")


@pytest.mark.parametrize("typed", ["n\nn\n", "\x04\x04"])
def test_without_a_yes_nothing_is_imported_or_linked(newcomer, typed):
    init(newcomer, typed)
    assert newcomer.data("list")["entries"] == []
    assert newcomer.is_clean()


def test_private_memory_is_linked_outside_the_project(newcomer):
    init(newcomer, "y\ny\n", "--private")
    assert linked(newcomer) == [("cursor", "global")]
    assert newcomer.is_clean()


@pytest.mark.parametrize("option", ["--json", "--dry-run", "-a"])
def test_some_options_ask_nothing_even_at_a_terminal(newcomer, option):
    assert "[y/n" not in init(newcomer, "", option)


def test_with_no_terminal_it_only_names_the_next_step(newcomer):
    shown = newcomer.engram("init", "--no-model", stdin="y\ny\n").stdout
    assert "Next: `engram link cursor`" in shown
    assert newcomer.data("list")["entries"] == []


def test_without_a_git_identity_it_says_how_to_finish(newcomer):
    newcomer.git("config", "--global", "--unset", "user.email")
    code, screen = newcomer.at_terminal("init", "--no-model", typed="")
    assert code == 3
    assert "git config --global user.email" in screen
    assert screen.rstrip().endswith("run `engram init` again.")
