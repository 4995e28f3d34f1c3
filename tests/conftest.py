"""Every test runs in a sealed room: its own home, no system git config, a known identity and an editor that fails."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import Project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

GIT_CONFIG = """\
[user]
name = Test User
email = test@example.com
useConfigOnly = true
[init]
defaultBranch = main
[gc]
auto = 0
[maintenance]
auto = false
[protocol "file"]
allow = always
"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text(GIT_CONFIG)
    for name in list(os.environ):
        if name.startswith(("GIT_", "ENGRAM_", "XDG_", "CODEX_", "CLAUDE_", "GEMINI_", "HF_HOME", "PYTHONDONTWRITE")):
            monkeypatch.delenv(name)
    sealed = {
        "HOME": folder,
        "USERPROFILE": folder,
        "GIT_CONFIG_NOSYSTEM": 1,
        "GIT_CEILING_DIRECTORIES": tmp_path,
        "GIT_EDITOR": "false",
        "VISUAL": "false",
        "HF_HUB_OFFLINE": 1,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for name, value in sealed.items():
        monkeypatch.setenv(name, str(value))
    return folder


@pytest.fixture
def repository(tmp_path):
    """A git repository with one commit, and no Engram yet."""
    return Project.create(tmp_path / "project")


@pytest.fixture
def project(repository):
    """A repository with a store, and without git hooks."""
    repository.engram("init", "--no-model", "--no-hooks")
    return repository


@pytest.fixture
def current_git(home, monkeypatch):
    """Puts a git that is new enough for reftable on PATH: the one in $CURRENT_GIT_BIN, else the system's."""
    monkeypatch.setenv("PATH", os.pathsep.join(filter(None, [os.environ.get("CURRENT_GIT_BIN"), os.environ["PATH"]])))
    version = Project(home).git("version").split()[2]
    if tuple(map(int, version.split(".")[:2])) < (2, 45):
        pytest.skip(f"git {version} is too old; set CURRENT_GIT_BIN to a folder with a current one")
