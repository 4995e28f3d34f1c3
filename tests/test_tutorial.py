"""The sessions in the tutorial and the README are run at a terminal, and must show what the pages say."""

import os
import re

import pytest

from tests.app.test_lessons import chat
from tests.support import ROOT, Project

QUESTION = re.compile(r"(.*\? \[[^]]+\]) (\w+)")
END_OF_INPUT = "\x04"


def steps_of(page):
    """Each command, with the lines that follow it."""
    steps = []
    for block in re.findall(r"(?s)```console\n(.*?)```", (ROOT / page).read_text(encoding="utf-8")):
        for line in block.splitlines():
            if line.startswith("$ "):
                steps.append((line[2:], []))
            elif line.strip():
                steps[-1][1].append(line)
    return steps


def check_shown(screen, lines):
    """In order, and each from the start of a line. `…` stands for anything."""
    position = 0
    for line in lines:
        pattern = "^" + ".*".join(map(re.escape, line.split("…")))
        found = re.compile(pattern, re.MULTILINE).search(screen, position)
        assert found, f"{line!r} is not in:\n{screen}"
        position = found.end()


def play(project, command, lines):
    typed, shown = "", []
    for line in lines:
        if question := QUESTION.fullmatch(line):
            typed += f"{question[2]}\n"
            shown.append(question[1])
        elif line != "…":
            shown.append(line)
    # Whatever else is asked, such as about another agent on this machine, gets no answer.
    exit_code, screen = project.run_at_terminal("sh", "-c", command, typed=typed + END_OF_INPUT * 10)
    plain = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", screen)
    check_shown(re.sub(r"(\? \[[^]]+\]) ", r"\1\n", plain), shown)
    is_refusal = "commit stopped" in plain or command.startswith("engram check")
    assert bool(exit_code) == is_refusal, f"{command} exited {exit_code}:\n{plain}"


def play_page(project, page):
    steps = steps_of(page)
    assert steps
    for command, lines in steps:
        if command.startswith("cd "):
            project = Project((project.path / command[3:]).resolve())
        else:
            play(project, command, lines)


@pytest.fixture(autouse=True)
def claude_is_installed(home, monkeypatch):
    (home / "claude").touch(mode=0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{home}")


def test_the_tutorial_shows_what_happens(tmp_path):
    play_page(Project(tmp_path), "docs/tutorial.md")


def test_the_session_in_the_readme_shows_what_happens(project, home):
    for number in ("88", "104"):
        failure = f"gh pr diff {number} --stat", "unknown flag: --stat"
        chat(project, home, number, failure, f"gh pr diff {number} --name-only")
    play_page(project, "README.md")
