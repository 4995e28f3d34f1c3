import json

import click
import pytest

from docs.generate import PAGE, reference
from engram.cli.catalog import COMMANDS, WEEKLY
from engram.cli.root import root


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_json_a_profile_and_an_example(name):
    command = root.get_command(click.Context(root), name)
    shown = command.get_help(click.Context(command, info_name=name))
    assert [word for word in ("--json", "--profile", "Example:", f"engram {name}") if word not in shown] == []


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("lod", 2, "engram load"),
        ("rehash", 2, "engram review"),
        ("list --nope", 2, "--nope"),
        ("show nothing", 1, "no memory"),
        ("ss --file nothing", 1, "No such file"),
        ("--profile nobody list", 1, "no profile"),
    ],
)
def test_failures_are_one_line_or_one_envelope(project, line, code, cause):
    plain = project.engram(*line.split(), code=code)
    assert plain.stdout == ""
    assert plain.stderr.count("\n") == 1
    assert cause in plain.stderr
    answer = json.loads(project.engram(*line.split(), "--json", code=code).stdout)
    assert answer["contract_version"] == "1"
    assert not answer["ok"]
    assert cause in answer["error"]["message"]


def test_long_work_shows_progress_at_a_terminal(project):
    project.commit_memories({f"rules/r{number}.md": f"Rule {number}\n" for number in range(400)})
    assert "400/400" in project.at_terminal("rebuild-index", typed="")[1]
    assert project.engram("rebuild-index", "--no-model").stderr == ""


def test_the_reference_page_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run `make docs`"


def test_help_fits_a_screen_and_help_all_lists_every_command(project):
    assert len(project.engram("--help").stdout.splitlines()) <= 36
    assert set(WEEKLY) <= set(COMMANDS)
    listed = [line.split()[0] for line in project.engram("help", "all").stdout.splitlines() if line.startswith("  ")]
    assert sorted(listed) == sorted(COMMANDS)


def test_help_cuts_no_summary_short(project):
    lines = project.engram("--help").stdout.splitlines()
    assert [line for line in lines if line.endswith("...") and not line.startswith("Usage:")] == []


def test_an_earlier_commit_needs_a_repository(project, home):
    assert "Run it in your project" in project.engram("load", "--at", "HEAD", cwd=home, code=2).stderr
