"""Codex. Its hooks speak Claude Code's protocol, but it skips them in silence until the user trusts each one."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.errors import Finding
from engram.hosts.events import AFTER_TOOL, Event
from engram.hosts.host import Host, first_present, moved_folder
from engram.hosts.transcripts import (
    Compaction,
    Said,
    Step,
    ToolCall,
    Transcript,
    Workspace,
    in_files,
    last_lines,
    record_of,
    records_in,
    typed_text,
)
from engram.hosts.values import list_at, object_at, text_at, value_at

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan

# Codex reads files through the shell.
_HOOKS = {
    "SessionStart": "",
    "SubagentStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": "apply_patch|Bash",
    "PostToolUse": "apply_patch|Bash",
    "Stop": "",
}
_START_ROOM = 200_000
_TRUST_PROJECT = "Start Codex in the project and trust it when asked; until then Codex ignores .codex/."
_TRUST_HOOKS = "In Codex, open /hooks and trust each Engram hook; until then Codex skips them without a word."
_ROLES = {"UserMessage": "user", "AgentMessage": "agent"}


class CodexEvent(Event):
    takes_context_before_tool = True
    shows_messages = True
    project_variable = ""  # its folder stays that of the chat

    @property
    def error(self) -> str:
        """The event has no exit code, but the transcript has it by now."""
        if (
            self.kind == AFTER_TOOL
            and self.command
            and _exit_code(self.text("transcript_path"), self.text("tool_use_id"))
        ):
            return self.text("tool_response")
        return ""


def _exit_code(transcript: str, call: str) -> object:
    if not call:
        return None
    for line in reversed(last_lines(transcript, b'"exit_code"')):
        item = value_at(record_of(line), "payload", "item")
        if value_at(item, "id") == call:
            return value_at(item, "exit_code")
    return None


class Codex(Host):
    name = "codex"
    title = "Codex"
    has_transcripts = True
    event_class = CodexEvent
    instructions_limit = 32768
    reads_main_checkout = True
    project_steps = (_TRUST_PROJECT,)
    steps = (_TRUST_HOOKS,)

    def instruction_files(self, root: Path) -> list[str]:
        return first_present(root, "AGENTS.override.md", "AGENTS.md")

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        _link(plan, root / ".codex", root)

    def link_user(self, plan: "LinkPlan") -> None:
        _link(plan, _user_folder(), _user_folder())

    def trust_findings(self, plan: "LinkPlan", subject: str) -> list[Finding]:
        path = _user_folder() / "config.toml"
        try:
            config = plan.read_toml(path)
        except ValueError as error:
            fix = "Correct it; Codex cannot start either."
            return [Finding("error", subject, f"{path} is not valid TOML: {error}", fix)]
        findings = []
        if plan.root and value_at(config, "projects", str(plan.root), "trust_level") != "trusted":
            findings.append(Finding("warning", subject, "Codex does not trust this project yet.", _TRUST_PROJECT))
        if not _trusts_hooks(config, plan):
            message = "Codex has not been told to trust Engram's hooks."
            findings.append(Finding("warning", subject, message, _TRUST_HOOKS))
        return findings

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        paths = (_user_folder() / "sessions").rglob("rollout-*.jsonl")
        return in_files(self.name, paths, partial(_steps, workspace))


HOST = Codex()


def _user_folder() -> Path:
    return moved_folder("CODEX_HOME", Path.home() / ".codex")


def _link(plan: "LinkPlan", folder: Path, instructions_folder: Path) -> None:
    config = folder / "config.toml"
    # Each hook must be trusted by itself, so the start is one reply with a raised cap. Codex counts 4 bytes a token.
    at_start = plan.handler(f"--room {_START_ROOM}") | {"additionalContextLimit": _START_ROOM // 4}
    plan.grouped_hooks(folder / "hooks.json", _HOOKS, at_start=[at_start])
    plan.toml_server(config)
    # Codex otherwise gives a server one second.
    plan.toml_setting(config, "mcp_optional_startup_grace_ms", 10000, "wait for its tools before the first request")
    plan.agents_bootstrap(instructions_folder / "AGENTS.md")
    override = instructions_folder / "AGENTS.override.md"
    if override.is_file():
        plan.agents_bootstrap(override)
    plan.common_skill()


def _trusts_hooks(config: dict[str, Any], plan: "LinkPlan") -> bool:
    for path, event, position in plan.installed_hooks():
        snake_case = re.sub(r"\B(?=[A-Z])", "_", event).lower()
        if not value_at(config, "hooks", "state", f"{path}:{snake_case}:{position}:0", "trusted_hash"):
            return False
    return True


def _payloads(workspace: Workspace, path: Path) -> Iterator[dict[str, Any]]:
    records = records_in(path)
    head = next(records, {})
    if not workspace.holds(value_at(head, "payload", "cwd")):
        return
    if value_at(head, "payload", "source", "subagent"):  # its prompts were written by an agent
        return
    yield head["payload"]
    for record in records:
        yield object_at(record, "payload")


def _completed_item(payload: dict[str, Any]) -> dict[str, Any]:
    if payload.get("type") != "item_completed":
        return {}
    return object_at(payload, "item")


def _said_in(item: dict[str, Any]) -> Iterator[Said]:
    role = _ROLES.get(text_at(item, "type"))
    if role:
        yield Said(role, typed_text(item.get("content")))


def _steps(workspace: Workspace, path: Path) -> Iterator[Step]:
    folder = ""
    for payload in _payloads(workspace, path):
        folder = text_at(payload, "cwd") or folder
        item = _completed_item(payload)
        yield from _said_in(item)
        if payload.get("type") == "custom_tool_call" and payload.get("name") == "apply_patch":
            yield ToolCall({"command": payload.get("input")}, folder)
        elif item.get("type") == "CommandExecution" and list_at(item, "command"):
            yield _command_call(item, folder)
        elif item.get("type") == "ContextCompaction":
            yield Compaction()


def _command_call(item: dict[str, Any], folder: str) -> ToolCall:
    """It is recorded as the shell was called: `["/bin/bash", "-lc", "make test"]`."""
    call = ToolCall({"command": item["command"][-1]}, folder)
    if item.get("exit_code"):
        call.error = text_at(item, "aggregated_output")
    return call
