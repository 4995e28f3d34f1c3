"""Every test runs in a sealed room: its own home, no system git config, a known identity and an editor that fails."""

import os
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from engram.stores.profiles import remember_workspace
from tests import patience
from tests.support import Project

pytest_plugins = ["tests.skips"]
sys.dont_write_bytecode = False  # or pytest compiles every test file again on each run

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
OUTSIDE_SETTINGS = ("GIT_", "ENGRAM_", "XDG_", "CODEX_", "CLAUDE_", "GEMINI_", "HF_HOME", "PYTHONDONTWRITE")


def seal(room, monkeypatch):
    """Makes a home in `room`, and points the environment at it."""
    folder = room / "home"
    folder.mkdir()
    (folder / ".gitconfig").write_text(GIT_CONFIG)
    for name in list(os.environ):
        if name.startswith(OUTSIDE_SETTINGS):
            monkeypatch.delenv(name)
    sealed = {
        "HOME": folder,
        "USERPROFILE": folder,
        "GIT_CONFIG_NOSYSTEM": 1,
        "GIT_CEILING_DIRECTORIES": room,
        "GIT_EDITOR": "false",
        "VISUAL": "false",
        "HF_HUB_OFFLINE": 1,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    for name, value in sealed.items():
        monkeypatch.setenv(name, str(value))
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    return seal(tmp_path, monkeypatch)


@pytest.fixture(scope="session")
def repository_template(tmp_path_factory):
    room = tmp_path_factory.mktemp("repository-template")
    with pytest.MonkeyPatch.context() as monkeypatch:
        seal(room, monkeypatch)
        template = Project.create(room / "project")
    for sample in template.path.glob(".git/hooks/*.sample"):
        sample.unlink()  # git never runs these, and they are half of the files to copy
    return template


@pytest.fixture(scope="session")
def project_template(tmp_path_factory, repository_template):
    room = tmp_path_factory.mktemp("project-template")
    with pytest.MonkeyPatch.context() as monkeypatch:
        seal(room, monkeypatch)
        template = repository_template.copy(room / "project")
        template.engram("init", "--no-model", "--no-hooks")
    return template


@pytest.fixture
def repository(tmp_path, repository_template):
    """A git repository with one commit, and no Engram yet."""
    return repository_template.copy(tmp_path / "project")


@pytest.fixture
def project(tmp_path, project_template):
    """Such a repository after `engram init`, without git hooks."""
    copied = project_template.copy(tmp_path / "project")
    remember_workspace(copied.path)  # all that `init` leaves in the home
    return copied


@pytest.fixture
def patient(home, tmp_path, monkeypatch):
    """Hooks and servers wait long for each other and for locks: here, and in each process that the test starts."""
    patience.lengthen_waits(monkeypatch.setattr)
    programs = tmp_path / "patient"
    programs.mkdir()
    script = shlex.join([sys.executable, "-P", patience.__file__])
    for name, command in {"engram": script, "engram-mcp": f"{script} mcp"}.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)


@pytest.fixture
def current_git(home, monkeypatch):
    """Puts a git that is new enough for reftable on PATH: the one in $CURRENT_GIT_BIN, else the system's."""
    monkeypatch.setenv("PATH", os.pathsep.join(filter(None, [os.environ.get("CURRENT_GIT_BIN"), os.environ["PATH"]])))
    version = Project(home).git("version").split()[2]
    if tuple(map(int, version.split(".")[:2])) < (2, 45):
        pytest.skip(f"git {version} is too old; set CURRENT_GIT_BIN to a folder with a current one")


@pytest.fixture(params=["system", "current"])
def each_git(request):
    if request.param == "current":
        request.getfixturevalue("current_git")
