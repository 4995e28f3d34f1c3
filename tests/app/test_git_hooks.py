"""Installing the hooks beside those that a repository has, against the system's git and a current one."""

import re

import pytest
import yaml

from engram.app.git_hooks import with_our_hooks
from tests.support import STORE

FILE = f"{STORE}/rules/retries.md"

pytestmark = pytest.mark.usefixtures("each_git")


def executable(project, path, text):
    project.write({path: text})
    (project.path / path).chmod(0o755)


def test_an_existing_hook_still_runs_as_it_did(repository):
    script = '#!/bin/sh\necho "$(basename "$0") $(cd "$(dirname "$0")" && pwd) $* $(cat)" >> .git/calls\n'
    script += "[ ! -e .git/refuse ]\n"
    python = "#!/usr/bin/env python3\nimport sys\nopen('.git/python-calls', 'a').write(sys.argv[3])\n"
    for name, text in {"pre-commit": script, "post-rewrite": script, "post-checkout": python}.items():
        executable(repository, f".git/hooks/{name}", text)
    for _ in range(2):
        repository.engram("init", "--no-model")
    old = repository.head()
    repository.git("commit", "--amend", "-m", "Amended")
    repository.git("checkout", "-b", "side")
    hooks = repository.path / ".git/hooks"
    calls = (repository.path / ".git/calls").read_text().splitlines()
    assert calls == [f"pre-commit {hooks}  ", f"post-rewrite {hooks} amend {old} {repository.head()}"]
    assert (repository.path / ".git/python-calls").read_text() == "1"
    repository.write({".git/refuse": ""})
    repository.git("commit", "--allow-empty", "-m", "Refused", code=1)
    repository.engram("uninstall-hooks")
    assert (hooks / "pre-commit").read_text() == script
    assert not (hooks / "post-merge").exists()
    assert "engram" not in repository.git("config", "--local", "--list")


def test_shared_hooks_are_left_alone_and_doctor_knows(repository):
    executable(repository, ".husky/_/pre-commit", '#!/bin/sh\nsh -e .husky/pre-commit "$@"\n')
    repository.git("config", "core.hooksPath", ".husky/_")
    said = repository.engram("init", "--no-model").stdout
    assert [path.name for path in (repository.path / ".husky").rglob("*")] == ["_", "pre-commit"]
    assert repository.git("config", "core.hooksPath") == ".husky/_"
    assert "pre-commit does not run Engram" in repository.engram("doctor").stdout
    repository.write({".husky/pre-commit": re.search(r"if .*git-hook pre-commit.*", said)[0], FILE: "---\nopen"})
    assert "pre-commit does not run Engram" not in repository.engram("doctor").stdout
    repository.git("add", FILE)
    repository.git("commit", "-m", "Broken", code=1)


@pytest.mark.parametrize(
    "config", ["", "repos: []\n", "# ours\nrepos:\n  - repo: local  # keep\n    hooks: []\n\nfail_fast: true\n"]
)
def test_our_entry_joins_a_pre_commit_config(config):
    joined = with_our_hooks(config)
    assert [hook["id"] for hook in yaml.safe_load(joined)["repos"][-1]["hooks"]] == [
        "engram-verify",
        "engram-check",
        "engram-post-merge",
    ]
    assert with_our_hooks(joined) == joined
    assert ("# keep" in joined) == ("# keep" in config)


@pytest.mark.parametrize(
    "script",
    [
        '#!/bin/bash -e\nfor part in "$0".d/*; do [ -x "$part" ] || continue; "$part"; done\n',
        '#!/bin/bash\n[ "$(basename "${BASH_SOURCE[0]}")" != pre-commit ]\n',
        "#!/usr/bin/env python3\nimport pathlib, sys\nsys.exit(pathlib.Path(__file__).name == 'pre-commit')\n",
    ],
)
def test_a_hook_that_goes_by_its_own_name_keeps_refusing(repository, script):
    executable(repository, ".git/hooks/pre-commit", script)
    executable(repository, ".git/hooks/pre-commit.d/part", "#!/bin/sh\nexit 1\n")
    repository.engram("init", "--no-model")
    repository.git("commit", "--allow-empty", "-m", "Refused", code=1)


def test_lines_added_to_our_hook_run_and_are_kept(repository):
    repository.engram("init", "--no-model")
    hook = repository.path / ".git/hooks/pre-commit"
    hook.write_text(hook.read_text() + "exit 1\n")
    for command in ("install-hooks", "uninstall-hooks"):
        repository.engram(command)
        repository.git("commit", "--allow-empty", "-m", "Refused", code=1)
