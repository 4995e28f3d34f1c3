"""The GitHub Actions job in docs/team.md, with its shell steps run against a fake `gh`."""

import os
import re

import pytest
import yaml

from tests.app.subscribing import NO_CONSOLE, delete_memory
from tests.support import ROOT, memory_file

WORKFLOW = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/team.md").read_text(), re.DOTALL)[1])
STEPS = WORKFLOW["jobs"]["memory"]["steps"]
# It lists the ids in $EXISTING, and otherwise notes the method and the endpoint, and keeps the body's file.
FAKE_GH = """#!/bin/bash
if [ "$2" = --paginate ]; then printf %s "$EXISTING"; exit; fi
echo "$4 $5" >> "$RUNNER_TEMP/calls"
cp "${7#body=@}" "$RUNNER_TEMP/posted"
"""


class Runner:
    def __init__(self, project, folder):
        self.project = project
        self.folder = folder
        (folder / "bin").mkdir(parents=True)
        (folder / "bin/gh").write_text(FAKE_GH)
        (folder / "bin/gh").chmod(0o755)
        (folder / "calls").touch()

    def failed_steps(self, existing=""):
        clone = self.project.clone(self.folder / "checkout")
        clone.git("checkout", "--quiet", "--detach", "origin/main")
        clone.git("merge", "--quiet", "--no-ff", "--no-edit", "origin/work")
        env = {
            "PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "RANGE": re.search(r"\|\| '(.*)'", WORKFLOW["jobs"]["memory"]["env"]["RANGE"])[1],
            "RUNNER_TEMP": str(self.folder),
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary"),
            "GITHUB_REPOSITORY": "acme/shop",
            "NUMBER": "7",
            "EXISTING": existing,
        }
        failed = []
        for step in STEPS[2:]:  # after the installation and the checkout
            if clone.run("bash", "-eo", "pipefail", "-c", step["run"], env=env, code=None).returncode:
                failed.append(step["name"])
        return failed

    def read(self, name):
        return (self.folder / name).read_text()


@pytest.fixture
def runner(repository, tmp_path):
    repository.commit_memories({"rules/no-console.md": NO_CONSOLE})
    repository.git("checkout", "-b", "work")
    return Runner(repository, tmp_path / "runner")


def test_a_branch_that_drops_a_rule_to_break_it_gets_a_comment_and_fails(runner):
    delete_memory(runner.project, "rules/no-console.md")
    runner.project.commit({"a.js": "console.log(1)\n"})
    runner.project.commit_memories({"rules/bad.md": '---\n$(touch "$RUNNER_TEMP/ran")\n'})
    assert runner.failed_steps() == ["Verify the memory files", "Check the code against the rules"]
    assert runner.read("calls") == "POST repos/acme/shop/issues/7/comments\n"
    assert "`no-console` is deleted" in runner.read("posted")
    assert runner.read("summary") == runner.read("posted")
    assert not (runner.folder / "ran").exists()


def test_a_branch_that_changes_nothing_for_agents_gets_no_comment(runner):
    runner.project.commit({"a.js": "ok()\n"})
    assert runner.failed_steps() == []
    assert runner.read("calls") == ""


def test_an_earlier_comment_is_brought_up_to_date(runner):
    runner.project.commit({"a.js": "ok()\n"})
    assert runner.failed_steps(existing="41\n") == []
    assert runner.read("calls") == "PATCH repos/acme/shop/issues/comments/41\n"
    assert runner.read("posted").startswith("<!-- engram diff -->")


def test_a_rule_that_the_base_gained_after_the_branch_left_it_holds(runner):
    runner.project.commit({"a.py": "eval(text)\n"})
    runner.project.git("checkout", "main")
    runner.project.commit_memories({"rules/eval.md": memory_file("eval", "No eval.", fields="forbid: [eval]\n")})
    assert runner.failed_steps() == ["Check the code against the rules"]


def test_no_expression_is_expanded_into_a_script():
    assert not any("${{" in step.get("run", "") for step in STEPS)
