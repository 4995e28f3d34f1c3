"""Joining a project's pre-commit configuration, without disturbing its comments or layout."""

import subprocess
import sys
import textwrap
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import yaml

from engram.app.git_hooks.install import HOOKS, install_driver, uninstall
from engram.app.git_hooks.shipped import shipped_text
from engram.errors import EngramError
from engram.git.repo import Repo
from engram.text import decode_loosely, did, in_style_of, normalised, read_exactly, write_whole

CONFIG = ".pre-commit-config.yaml"


def _entry() -> dict[str, object]:
    """The exported hooks as local ones, so that they run the Engram that each person has installed, if any."""
    hooks = yaml.safe_load(shipped_text(".pre-commit-hooks.yaml"))
    for hook in hooks:
        del hook["description"]
        hook |= {"language": "system", "entry": f"sh -c '! command -v engram >/dev/null || {hook['entry']}'"}
    return {"repo": "local", "hooks": hooks}


def with_our_hooks(text: str) -> str:
    block = yaml.safe_dump([_entry()], sort_keys=False, default_flow_style=None, width=120)
    # Text that is not YAML, or YAML of another shape, fails in one of these ways.
    with suppress(yaml.YAMLError, TypeError, AttributeError, ValueError):
        before = yaml.safe_load(text) or {}
        if "engram-verify" in str(before):
            return text
        joined = _with_block(text, block)
        their_repos = before.get("repos") or []
        if yaml.safe_load(joined) == before | {"repos": [*their_repos, _entry()]}:
            return joined
    raise EngramError(f"{CONFIG} is not laid out in a way that Engram can extend. Add this under `repos:`\n{block}")


def _with_block(text: str, block: str) -> str:
    """The text, with the block as the last item of `repos`."""
    repos = _repos_node(text)
    if repos is None:
        return f"{text.rstrip()}\nrepos:\n{block}".lstrip()
    start = repos.start_mark.index
    end = repos.end_mark.index
    if not repos.value:  # the block takes the place of `[]`
        return f"{text[:start].rstrip(' ')}\n{block}{text[end:].lstrip()}"
    indented = textwrap.indent(block, " " * repos.start_mark.column)
    return f"{text[:end].rstrip()}\n{indented}{text[end:]}"


def _repos_node(text: str) -> Any:
    root = yaml.compose(text)
    if root is None:
        return None
    for key, value in root.value:
        if key.value == "repos":
            return value
    return None


def join_framework(repo: Repo, dry_run: bool = False) -> list[str]:
    """Notes on what was done."""
    path = repo.work_tree / CONFIG
    original = read_exactly(path) or ""
    joined = with_our_hooks(normalised(original))
    notes = []
    if joined != normalised(original):
        notes.append(f"{did('Added', 'add', dry_run)} Engram's hooks to {CONFIG}; commit it.")
        if not dry_run:
            write_whole(path, in_style_of(original, joined))
    if not dry_run:
        notes.append(_hand_over(repo))
    return notes


def _hand_over(repo: Repo) -> str:
    """Lets the framework run the hooks. The merge driver stays ours to install."""
    if repo.config("core.hooksPath"):
        install_driver(repo)
        return "core.hooksPath is set, so pre-commit cannot install itself; have your hooks run it."
    uninstall(repo)  # or the framework would run the plain hooks as well
    install_driver(repo)
    run_framework(repo, "install", HOOKS)
    return "pre-commit now runs Engram's hooks."


def run_framework(repo: Repo, action: str, hooks: Iterable[str]) -> None:
    command = [sys.executable, "-P", "-X", "utf8", "-m", "pre_commit", action]
    command += [f"--hook-type={name}" for name in hooks]
    done = subprocess.run(command, cwd=repo.work_tree, capture_output=True, check=False)
    if done.returncode:
        raise EngramError(f"`pre-commit {action}` failed: {decode_loosely(done.stdout + done.stderr).strip()}")
