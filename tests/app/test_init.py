"""Upgrades, and moving in from the TypeScript engram."""

import hashlib
import json
import shutil

import pytest

from engram.index.library import Library
from engram.serving.loading import LoadOptions, load_for_task
from engram.stores.session import open_session
from tests.support import STORE, Project, memory_file, shared

ITS_SETTINGS = {
    "version": "0.0.25",
    "scope": "both",
    "load": {"limit": 6},
    "graph": {"max_related": 4},
    "rule_variants": {"enabled": False, "active": "balanced"},
    "global_git": {"enabled": True, "remote_url": ""},
}


def foreign_store(prefix):
    approved = {"rules/tags.md": memory_file("tags", "Sign tags.", fields="depends_on: [never-checked]\n")}
    hashes = {path: hashlib.sha256(text.encode()).hexdigest() for path, text in approved.items()} | {
        "rules/edited.md": "0"
    }
    files = approved | {
        "rules/edited.md": memory_file("edited", "Changed behind its back."),
        "memory.hashes.json": json.dumps(hashes),
        "memory.index.json": "{}",
        "changelog.md": "# Changelog\n",
        "inbox/note.md": "A private note.\n",
        "HELP.md": "Generated.\n",
        "engram.config.json": json.dumps(ITS_SETTINGS),
    }
    return {prefix + path: text for path, text in files.items()}


@pytest.mark.parametrize("state", ["committed", "untracked", "ignored"])
def test_a_foreign_store_is_adopted_in_one_commit(repository, state):
    files = foreign_store(f"{STORE}/")
    if state == "ignored":
        repository.commit({".gitignore": ".agents/\n"})
    if state == "committed":
        repository.commit(files)
    else:
        repository.write(files)
    repository.write({f"{STORE}/memory.index.json": '{"changed": "since"}'})
    before = repository.head()
    said = repository.engram("init", "--no-model").stdout
    assert "edited.md does not match its recorded hash" in said
    assert repository.loaded("tags") == ["tags"]
    assert repository.loaded("behind its back") == ["edited"] * (state == "committed")
    assert {key for key, layer in repository.data("config")["origins"].items() if layer != "default"} == {"load.limit"}
    assert (repository.store / "inbox/note.md").read_text() == "A private note.\n"
    if state != "ignored":
        assert repository.git("rev-list", "--count", f"{before}..") == "1"
        tracked = set(repository.git("ls-tree", "--name-only", f"HEAD:{STORE}").split())
        assert tracked == {".gitattributes", ".gitignore", "HELP.md", "engram.config.json", "rules"}
        assert repository.git("status", "--porcelain") == (
            "" if state == "committed" else f"?? {STORE}/rules/edited.md"
        )
    assert "up to date" in repository.engram("upgrade").stdout


@pytest.mark.parametrize(("version", "active"), [("0.0.25", 16), ("0.0.28", 18)])
def test_every_memory_of_the_real_stores_is_found_by_its_own_words(repository, version, active):
    shutil.copytree(shared(f"stores/reference-{version}"), repository.store, copy_function=shutil.copyfile)
    assert "recorded hash" not in repository.engram("upgrade").stdout
    assert repository.is_clean()
    library = Library(open_session(repository.path))
    entries = library.only_servable(library.entries())
    assert len(entries) == active
    for entry in entries:
        assert entry in [one.entry for one in load_for_task(library, entry.memory.title, LoadOptions()).served]
    assert len(repository.loaded("payment gateway")) == 4
    assert "세금 계산은" in repository.engram("load", "세금").stdout
    repository.engram("verify")


def test_its_user_settings_and_profiles_are_adopted(project, home, tmp_path):
    old = Project.create(tmp_path / "personal", commit=False)
    old.commit(foreign_store(""))
    profiles = {
        "active_profile": "personal",
        "profiles": {"personal": {"global_path": str(old.path), "global_git": {"enabled": True}}},
    }
    (home / ".engram/profiles.json").write_text(json.dumps(profiles))
    (home / ".engram/engram.config.json").write_text(json.dumps(ITS_SETTINGS))
    before = old.head()
    project.engram("upgrade", "--plan")
    assert old.head() == before
    project.engram("upgrade")
    assert project.loaded("tags") == ["tags"]
    assert old.is_clean()
    assert not (old.path / "memory.index.json").exists()
    assert json.loads((home / ".engram/engram.config.json").read_text()) == {"load": {"limit": 6}}


def test_once_per_version_names_tracked_files_and_touches_none(repository):
    repository.engram("init", "--no-model")
    repository.commit({f"{STORE}/HELP.md": "Old help.\n<!-- engram:end -->\nOur own notes.\n"})
    hook, marker = repository.path / ".git/hooks/pre-commit", repository.path / ".git/engram/version"
    hook.write_text("#!/bin/sh\n# engram-managed-hook of an older version\n")
    marker.write_text("0.0.1")
    repository.engram("list", "--no-auto-upgrade")
    repository.engram("list", env={"ENGRAM_NO_AUTO_UPGRADE": "1"})
    assert "older version" in hook.read_text()
    assert "HELP.md is out of date" in repository.engram("list").stderr
    assert "older version" not in hook.read_text()
    assert repository.is_clean()
    assert repository.engram("list").stderr == ""
    repository.engram("upgrade")
    text = (repository.store / "HELP.md").read_text()
    assert "Old help" not in text
    assert text.endswith("-->\nOur own notes.\n")


def test_a_dry_run_names_the_hooks_that_it_would_install(repository):
    assert "Would install the git hooks" in repository.engram("init", "--dry-run").stdout
