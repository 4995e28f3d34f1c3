import json

import pytest

from engram.hosts.events import AFTER_TOOL
from engram.hosts.host import read_event
from tests.hooks.calling import BY_FILE, RULE, add_memories, context, hook

PATCH = "*** Begin Patch\n*** Update File: src/app.py\n@@\n-x = 1\n+print(1)\n*** End Patch\n"


@pytest.fixture
def project(repository):
    return add_memories(repository)


@pytest.mark.parametrize("arguments", [PATCH, {"patch": PATCH}, {"input": PATCH}], ids=["bare", "patch", "input"])
def test_devin_local_is_refused_a_forbidden_patch_under_any_name(project, arguments):
    reply = hook(project, "PreToolUse", "windsurf", tool_name="apply_patch", tool_input=arguments)
    assert f"src/app.py:2: {RULE}" in reply["reason"]


@pytest.mark.parametrize(
    ("name", "info"),
    [("post_write_code", {"file_path": "src/app.py"}), ("post_run_command", {"command_line": "cat src/app.py"})],
)
def test_cascade_tells_of_a_finished_action_and_uses_up_no_memory(project, name, info):
    project.engram("link", "windsurf")
    assert name in json.loads((project.path / ".windsurf/hooks.json").read_text())["hooks"]
    fields = {"agent_action_name": name, "tool_info": info}
    assert read_event("windsurf", fields)[1].kind == AFTER_TOOL
    assert hook(project, "", "windsurf", **fields) == {}
    assert BY_FILE in context(project, "PostToolUse", host="windsurf", tool_input={"file_path": "src/app.py"})
