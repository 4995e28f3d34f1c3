"""The flags of the TypeScript engram that still work, and those that do not."""

import click
import pytest

from engram.cli.catalog import COMMANDS, OLD_FLAGS
from engram.cli.root import load_command
from tests.support import ROOT


def test_the_page_lists_exactly_the_flags_of_the_table():
    page = (ROOT / "docs/moving.md").read_text(encoding="utf-8")
    section = page.partition("## Old flags that still work")[2].partition("\n## ")[0]
    listed = [line for line in section.splitlines() if line.startswith("| `")]
    expected = []
    for flag in OLD_FLAGS:
        names = ", ".join(f"`{name}`" for name in flag.names)
        expected.append(f"| `{flag.command}` | {names} | {flag.effect} |")
    assert listed == expected


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_hides_no_flag_but_those_of_the_table(name):
    options = [one for one in load_command(name).params if isinstance(one, click.Option)]
    hidden = [tuple(option.opts) for option in options if option.hidden]
    in_table = [flag.names for flag in OLD_FLAGS if flag.command == name]
    assert hidden == [*in_table, ("--no-auto-upgrade",)]


@pytest.mark.parametrize(("command", "flag"), [("load", "--full"), ("load", "-f"), ("search", "--semantic")])
def test_a_flag_for_what_happens_anyway_changes_nothing(project, command, flag):
    project.commit_memories({"rules/tags.md": "Sign tags.\n"})
    with_flag = project.engram(command, flag, "tags").stdout
    assert "Sign tags" in with_flag
    assert with_flag == project.engram(command, "tags").stdout


def test_the_old_flags_of_init_take_effect(repository):
    repository.engram("init", "--no-model", "--skillset", "claude", "--scope", "both", "--global-branch", "memory")
    settings = repository.data("config")["settings"]
    assert settings["scope"] == "both"
    assert settings["global_git.branch"] == "memory"
    assert "engram" in (repository.path / ".claude/settings.json").read_text()


@pytest.mark.parametrize(
    ("line", "advice"),
    [("init --no-global", "init --help"), ("upgrade --target x", "upgrade --help"), ("upgrade --self", "pipx upgrade")],
)
def test_a_flag_that_would_be_ignored_is_a_usage_error(repository, line, advice):
    assert advice in repository.engram(*line.split(), code=2).stderr
