"""Which tools each link's hooks are called for."""

import json
import re

import pytest

from engram.app.link import link
from engram.stores.session import open_session

HOOKS = {
    "claude": (".claude/settings.json", "PreToolUse", "PostToolUse"),
    "codex": (".codex/hooks.json", "PreToolUse", "PostToolUse"),
    "gemini": (".gemini/settings.json", "BeforeTool", "AfterTool"),
    "copilot": (".github/hooks/engram.json", "PreToolUse", "PostToolUse"),
    "qwen": (".qwen/settings.json", "PreToolUse", "PostToolUse"),
    "droid": (".factory/hooks.json", "PreToolUse", "PostToolUse"),
    "cursor": (".cursor/hooks.json", "preToolUse", "postToolUse"),
    "windsurf": (".devin/hooks.v1.json", "PreToolUse", "PostToolUse"),
}
ACTING_TOOLS = {
    "claude": "Bash PowerShell Monitor Edit Write MultiEdit NotebookEdit",
    "codex": "Bash apply_patch",
    "gemini": "run_shell_command replace write_file",
    "copilot": "Bash Edit Write",
    "qwen": "run_shell_command monitor edit write_file",
    "droid": "Execute Edit Create ApplyPatch",
    "cursor": "Shell Write",
    "windsurf": "exec edit write apply_patch notebook_edit",
}


def linked_hooks(repository, host):
    link(open_session(repository.path), [host])
    settings = json.loads((repository.path / HOOKS[host][0]).read_text())
    return settings.get("hooks", settings)


def matched(entries, tools):
    (entry,) = entries
    return [tool for tool in tools if re.fullmatch(entry["matcher"], tool)]


@pytest.mark.parametrize("host", HOOKS)
def test_the_hook_is_called_before_and_after_every_command_and_edit(repository, host):
    hooks = linked_hooks(repository, host)
    tools = ACTING_TOOLS[host].split()
    for event in HOOKS[host][1:]:
        assert matched(hooks[event], [*tools, "WebFetch"]) == tools


def test_claude_code_calls_it_after_a_failure_in_each_shell(repository):
    shells = ["Bash", "PowerShell", "Monitor"]
    assert matched(linked_hooks(repository, "claude")["PostToolUseFailure"], [*shells, "Edit"]) == shells


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_it_is_called_when_a_subagent_stops(repository, host):
    hooks = linked_hooks(repository, host)
    assert hooks["SubagentStop"] == hooks["Stop"]


def test_codexs_entries_keep_the_text_that_people_have_trusted(repository):
    hooks = linked_hooks(repository, "codex")
    handler = {"type": "command", "command": "engram agent-hook --host codex ; exit 0", "timeout": 20}
    assert hooks["PreToolUse"] == hooks["PostToolUse"] == [{"matcher": "apply_patch|Bash", "hooks": [handler]}]
    assert hooks["UserPromptSubmit"] == hooks["Stop"] == [{"hooks": [handler]}]
