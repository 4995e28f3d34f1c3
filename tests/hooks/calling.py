"""A project with a memory of each sort, and calling the agent hook in it."""

import json

from engram.hooks.agent import answer
from tests.support import memory_file

ALWAYS = "Answer in plain prose."
ROUTED = "Refunds settle after nine days."
BY_FILE = "Amounts here are whole cents."
RULE = "Log with the logger."
ASK = "When do refunds settle?"
OLD_FILE = "print('old')\nx = 1\nshow(2)\n"


def add_memories(repository):
    repository.commit({"src/app.py": OLD_FILE})
    repository.commit_memories(
        {
            "engram.config.json": '{"start": {"budget": 0}}',  # as in a store too large to be sent whole
            "rules/prose.md": memory_file("prose", ALWAYS, fields="always: true\n"),
            "rules/logging.md": memory_file("logging", RULE, fields="applies_to: ['*.py']\nforbid: ['print\\(']\n"),
            "knowledge/refunds.md": memory_file("refunds", ROUTED, "knowledge"),
            "knowledge/cents.md": memory_file("cents", BY_FILE, "knowledge", "applies_to: ['src/*.py']\n"),
        }
    )
    return repository


def _payload(project, event, fields):
    return json.dumps({"session_id": "one", "cwd": str(project.path), "hook_event_name": event, **fields})


def whole_answer(project, event, host="claude", **fields):
    return answer(["--host", host], _payload(project, event, fields).encode())


def hook(project, event, host="claude", **fields):
    reply = whole_answer(project, event, host, **fields)
    assert reply.stderr == ""
    assert reply.exit_code == 0
    return json.loads(reply.stdout)


def context(project, event="UserPromptSubmit", **fields):
    return hook(project, event, **fields).get("hookSpecificOutput", {}).get("additionalContext", "")


def context_from_process(project, **fields):
    stdin = _payload(project, "UserPromptSubmit", fields)
    done = project.engram("agent-hook", "--host", "claude", stdin=stdin, cwd=project.path.parent)
    assert done.stderr == ""
    return json.loads(done.stdout).get("hookSpecificOutput", {}).get("additionalContext", "")


def refusal(project, **tool_input):
    reply = hook(project, "PreToolUse", tool_input=tool_input)
    return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason", "")


def write_by_shell(project, files, host="claude", event="PreToolUse"):
    """The files change after a command has been let through."""
    whole_answer(project, event, host, tool_name="Bash", tool_input={"command": "./generate"})
    project.write(files)
