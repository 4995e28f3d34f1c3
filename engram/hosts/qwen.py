"""Qwen Code. Its hooks speak Claude Code's protocol, and its tools and transcripts descend from Gemini CLI's."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.errors import Finding
from engram.hosts.events import PROMPT, START, Event
from engram.hosts.host import Host, moved_folder
from engram.hosts.transcripts import (
    Compaction,
    Said,
    Step,
    ToolCall,
    Transcript,
    Workspace,
    in_files,
    records_in,
    typed_text,
)
from engram.hosts.values import list_at, object_at, text_at
from engram.memory.model import Memory

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan

# No SessionStart: its text is dropped when a chat is resumed. No SubagentStart: its text reaches no built-in sub-agent.
_HOOKS = {
    "UserPromptSubmit": "",
    "PreToolUse": "^(edit|write_file|run_shell_command|monitor)$",
    "PostToolUse": "^(read_file|edit|write_file|run_shell_command)$",
    "PostToolUseFailure": "^run_shell_command$",
    "PostCompact": "",
    "Stop": "",
}
_WATCHED_TOOLS = ("read_file", "edit", "write_file", "run_shell_command")
_UNCAPPED_ROOM = 100_000
_HOOK_TEXT = "<qwen:user-prompt-submit-context>"
_APPROVE = "Run `qwen mcp approve engram` in the project."


class QwenEvent(Event):
    prompt_brings_start = True
    shows_messages = True
    project_variable = "QWEN_PROJECT_DIR"

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        # The result of another tool is put away in a file when it is long, and our text with it.
        if self.kind == PROMPT or self.text("tool_name") == "read_file":
            self.room = _UNCAPPED_ROOM

    @property
    def kind(self) -> str | None:
        kind = super().kind
        # An empty prompt follows each tool's result, and what is added to it does not outlive a resume.
        if kind == START or (kind == PROMPT and not self.prompt):
            return None
        return kind

    @property
    def prompt(self) -> str:
        """What was typed, before slash commands and `@` files were expanded, if Qwen still knows it."""
        return self.text("submitted_prompt") or super().prompt

    @property
    def tool_input(self) -> dict[str, Any]:
        return _arguments(super().tool_input)


class Qwen(Host):
    name = "qwen"
    title = "Qwen Code"
    has_transcripts = True
    follows_imports = True
    event_class = QwenEvent
    project_steps = (_APPROVE, "Start Qwen Code at the top of the project.")

    def instruction_files(self, root: Path) -> list[str]:
        return ["QWEN.md", "AGENTS.md"]

    def attaches(self, file: str, memory: Memory) -> bool:
        return file.startswith(".qwen/rules/")

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        _link(plan, root / ".qwen")

    def link_user(self, plan: "LinkPlan") -> None:
        _link(plan, _user_folder())

    def trust_findings(self, plan: "LinkPlan", subject: str) -> list[Finding]:
        findings = []
        settings = plan.settings_in(_user_folder() / "settings.json")
        if plan.root:
            settings |= plan.settings_in(plan.root / ".qwen/settings.json")
        if settings.get("disableAllHooks"):
            fix = "Take disableAllHooks out of its settings."
            findings.append(Finding("warning", subject, "Qwen Code's hooks are turned off.", fix))
        if plan.root and not _is_approved(plan, plan.root):
            findings.append(Finding("warning", subject, "Qwen Code has not approved the engram MCP server.", _APPROVE))
        return findings

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        paths = moved_folder("QWEN_RUNTIME_DIR", _user_folder()).glob("projects/*/chats/*.jsonl")
        return in_files(self.name, paths, partial(_steps, workspace))


HOST = Qwen()


def _user_folder() -> Path:
    return moved_folder("QWEN_HOME", Path.home() / ".qwen")


def _link(plan: "LinkPlan", folder: Path) -> None:
    # Older releases read the time-out as milliseconds, and newer ones do so from 1000 up.
    plan.grouped_hooks(folder / "settings.json", _HOOKS, timeout=plan.hook_seconds * 1000)
    plan.server(folder / "settings.json", alwaysLoadTools=True)
    plan.bootstrap(folder / "rules/engram.md")
    plan.common_skill()


def _is_approved(plan: "LinkPlan", root: Path) -> bool:
    approvals = plan.settings_in(moved_folder("QWEN_CODE_MCP_APPROVALS_PATH", _user_folder() / "mcpApprovals.json"))
    return text_at(approvals, os.path.normcase(root), "engram", "status") == "approved"


def _arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    if "directory" in arguments:
        return arguments | {"workdir": arguments["directory"]}
    return arguments


def _own_records(workspace: Workspace, path: Path) -> Iterator[dict[str, Any]]:
    records = records_in(path)
    head = next(records, {})
    if workspace.holds(head.get("cwd")):
        yield head
        yield from (record for record in records if not record.get("isSidechain"))


def _said_in(record: dict[str, Any]) -> Iterator[Said]:
    """Timers and notifications are also recorded as the user's, under other subtypes."""
    parts = list_at(record, "message", "parts")
    if record.get("type") == "assistant":
        yield Said("agent", typed_text(parts))
    elif record.get("type") == "user" and record.get("subtype") in (None, "mid_turn_user_message"):
        typed = [part for part in parts if not text_at(part, "text").startswith(_HOOK_TEXT)]
        yield Said("user", typed_text(text_at(record, "systemPayload", "displayText") or typed))


def _steps(workspace: Workspace, path: Path) -> Iterator[Step]:
    running: dict[str, ToolCall] = {}
    for record in _own_records(workspace, path):
        yield from _said_in(record)
        if record.get("subtype") == "chat_compression":
            yield Compaction()
        for part in list_at(record, "message", "parts"):
            call = object_at(part, "functionCall")
            answered = text_at(part, "functionResponse", "id")
            if call.get("name") in _WATCHED_TOOLS:
                running[text_at(call, "id")] = ToolCall(_arguments(object_at(call, "args")), text_at(record, "cwd"))
            elif answered in running:
                yield _finished(running.pop(answered), part)


def _finished(call: ToolCall, result: dict[str, Any]) -> ToolCall:
    if "command" in call.arguments:
        call.error = text_at(result, "functionResponse", "response", "error")
    return call
