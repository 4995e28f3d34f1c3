"""Leaving: what goes, what is put back, and what is kept."""

import json
import sys
from pathlib import Path

import pytest

from engram.app.git_hooks import CONFIG, with_our_hooks, without_our_hooks
from engram.errors import EngramError
from engram.stores.profiles import known_workspaces
from engram.text import in_style_of, normalised
from tests.support import STORE, Project
from tests.test_releases import RELEASES, unpack_release

THEIR_FILES = {
    "AGENTS.md": "\ufeff# Ours\r\n\r\nBe brief.",
    ".claude/settings.json": '{\n\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}\n}',
    ".codex/config.toml": '# mine\nmodel = "m"\n',
    ".mcp.json": '{"mcpServers": {"db": {"command": "db"}}}\n',
}
THEIR_HOOK = "#!/bin/sh\n# mine\necho checked\n"
THEIR_CONFIG = "# ours\nrepos:\n  - repo: meta # why\n    hooks:\n      - id: identity\n# below\nfail_fast: true\n"


def files_in(folder):
    """Of a git folder, only what Engram could have put there."""
    files = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder).as_posix()
        is_gits_own = name.startswith(".git/") and not name.startswith((".git/hooks", ".git/info", ".git/config"))
        if path.is_file() and not is_gits_own and not name.startswith(STORE):
            files[name] = (path.read_bytes(), path.stat().st_mode)
    return files


def local_files(project):
    """All that is left in Engram's folders under .git."""
    found = [*project.path.glob(".git/engram/**/*"), *project.path.glob(".git/worktrees/*/engram/**/*")]
    return {path.relative_to(project.path / ".git").as_posix() for path in found if path.is_file()}


def status(project):
    return project.git("status", "--porcelain", "--ignored")


def chat(project):
    events = [
        {"hook_event_name": "SessionStart", "source": "startup"},
        {"hook_event_name": "UserPromptSubmit", "prompt": "How do we log refunds in src/pay.py?"},
        {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "ls"}},
        {"hook_event_name": "Stop"},
    ]
    for event in events:
        payload = json.dumps(event | {"session_id": "one", "cwd": str(project.path)})
        project.engram("agent-hook", "--host", "claude", stdin=payload)


def with_their_files(project):
    project.commit(THEIR_FILES)
    project.write({".git/hooks/pre-commit": THEIR_HOOK, ".git/info/exclude": "# mine\r\n*.bak\r\n"})
    (project.path / ".git/hooks/pre-commit").chmod(0o755)
    project.git("config", "merge.theirs.driver", "true")


def test_after_a_life_in_two_worktrees_only_memories_and_records_are_left(repository, tmp_path):
    with_their_files(repository)
    repository.git("worktree", "add", "--quiet", "-b", "side", tmp_path / "side")
    side = Project(tmp_path / "side")
    before, side_before = files_in(repository.path), files_in(side.path)
    repository.engram("init", "--no-model")
    repository.engram("config", "set", "live_sync.enabled", "true")
    repository.save(r"Log refunds with the logger in `src/pay.py`. | FORBID: \bprint\(")
    repository.engram("save", "knowledge", "Deploys are on Tuesdays.", code=3)
    repository.engram("graph", "--rebuild")
    for checkout in (repository, side):
        checkout.engram("link", "all")
        chat(checkout)
    assert "engram-context" in status(repository)
    head, linked, local = repository.head(), files_in(repository.path), local_files(repository)

    planned = side.data("uninstall", "--dry-run")
    assert files_in(repository.path) == linked
    assert local_files(repository) == local

    done = side.data("uninstall")
    assert done == planned | {"dry_run": False}
    assert files_in(repository.path) == before
    assert files_in(side.path) == side_before
    assert status(repository) == ""
    assert status(side) == ""
    assert repository.head() == head
    assert "engram" not in repository.git("config", "--local", "--list")
    (proposal,) = (repository.path / ".git/engram/queue").iterdir()
    assert local_files(repository) <= {
        f"engram/queue/{proposal.name}",
        "engram/approvals.jsonl",
        "engram/settings.json",
    }
    assert {"what": "proposals that wait for review", "path": str(proposal.parent)} in done["kept"]
    assert known_workspaces() == []


def test_a_private_store_is_kept_named_and_usable_again(repository):
    repository.engram("init", "--no-model", "--private")
    rule = repository.save("Never log a card number.")
    said = repository.engram("uninstall").stdout
    assert "Kept the private store: .git/engram/private\n" in said
    assert not list(repository.path.glob(".git/**/*.sqlite"))
    assert status(repository) == ""
    assert "Nothing of Engram's is installed here." in repository.engram("uninstall").stdout
    assert repository.loaded("log a card number") == [rule]


def test_a_file_that_is_not_a_known_cache_is_kept_and_named(project):
    project.write({".git/engram/later.jsonl": "{}\n"})
    assert "Kept a local record: .git/engram/later.jsonl" in project.engram("uninstall").stdout
    assert (project.path / ".git/engram/later.jsonl").exists()


def test_a_file_that_cannot_be_edited_stops_it_before_anything_changes(project):
    project.engram("install-hooks")
    project.engram("link", "claude", "gemini")
    project.write({".gemini/settings.json": '{"engram": '})
    before = files_in(project.path)
    assert "settings.json:1" in project.engram("uninstall", code=1).stderr
    assert files_in(project.path) == before


def test_what_is_left_to_the_user_is_named(project):
    project.engram("link", "claude")
    project.engram("link", "codex", "--global")
    project.write({".husky/pre-commit": 'npm test\nengram git-hook pre-commit "$@"\n'})
    project.git("add", ".")
    project.git("commit", "-m", "Link")
    project.git("config", "core.hooksPath", ".husky/_")
    tracked, hook, user_level = project.data("uninstall")["steps"]
    assert "Git tracks some of these files" in tracked
    assert ".husky/pre-commit is your own" in hook
    assert "engram unlink all --global" in user_level
    assert ".husky" not in status(project)


@pytest.mark.parametrize("theirs", [{}, {CONFIG: THEIR_CONFIG}], ids=["no configuration", "their configuration"])
def test_the_pre_commit_framework_is_left_as_it_was_found(project, theirs):
    with_their_files(project)
    if theirs:
        project.commit(theirs)
        project.run("pre-commit", "install")
    before = files_in(project.path)
    project.engram("install-hooks", "--pre-commit")
    project.engram("uninstall")
    assert files_in(project.path) == before


@pytest.mark.parametrize(
    "text",
    [
        THEIR_CONFIG,
        "\ufeff" + THEIR_CONFIG.replace("\n", "\r\n"),
        "repos:\n- repo: meta\n  hooks: [{id: identity}]\n",
        "fail_fast: true\nrepos: []\n",
    ],
)
def test_our_entry_leaves_a_configuration_byte_for_byte(text):
    joined = in_style_of(text, with_our_hooks(normalised(text)))
    assert without_our_hooks(joined, Path(CONFIG)) == text


def test_a_hook_that_the_user_put_in_our_entry_stays():
    theirs = "  # mine\n  - {id: lint, name: lint, entry: lint, language: system}\n"
    assert without_our_hooks(with_our_hooks("") + theirs, Path(CONFIG)) == f"repos:\n- repo: local\n  hooks:\n{theirs}"


@pytest.mark.parametrize("text", ["repos: [{hooks: [{id: engram-check, entry: engram git-hook check}]}]", "repos: ["])
def test_a_configuration_that_cannot_be_cut_by_lines_is_refused(text):
    with pytest.raises(EngramError, match=CONFIG):
        without_our_hooks(text, Path(CONFIG))


def test_outside_git_the_store_and_what_hides_it_are_kept(tmp_path):
    folder = Project(tmp_path / "plain")
    folder.path.mkdir()
    folder.engram("init", "--no-model")
    folder.engram("link", "claude")
    assert f"Kept the private store: {STORE}" in folder.engram("uninstall").stdout
    assert set(files_in(folder.path)) == {".agents/.gitignore"}


def test_the_home_folder_is_no_project(home):
    assert "engram unlink all --global" in Project(home).engram("uninstall", code=2).stderr


def test_what_the_first_release_installed_goes_too(repository, tmp_path):
    release = unpack_release(tmp_path, RELEASES["format 1"])
    with_their_files(repository)
    before = files_in(repository.path)
    for command in (
        "init --no-model",
        "config set live_sync.enabled true",
        "link all",
        "save rule -a Log.",
        "load log",
    ):
        repository.run(sys.executable, "-m", "engram", *command.split(), env=release)
    assert (repository.path / ".cursor/rules/engram-context.mdc").exists()
    repository.engram("uninstall")
    assert files_in(repository.path) == before
    assert status(repository) == ""
    assert local_files(repository) <= {"engram/approvals.jsonl", "engram/settings.json"}


def test_a_dry_run_makes_no_cache_of_its_own(project):
    project.save("Bake the bread first.")
    project.engram("uninstall")
    left = local_files(project)
    assert project.data("uninstall", "--dry-run")["caches"] == []
    assert local_files(project) == left
