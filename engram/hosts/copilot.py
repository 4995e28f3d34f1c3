"""GitHub Copilot: its CLI, and its agent in VS Code. Both read the same hook files, and Claude Code's too."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.errors import Finding
from engram.hosts.edits import with_usual_names
from engram.hosts.events import AFTER_TOOL, BEFORE_TOOL, COMPACTED, PROMPT, START, TURN_END, Answer, Event, json_answer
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
from engram.hosts.values import list_at, object_at, text_at, value_at
from engram.memory.model import Memory

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan

# No SessionStart: the CLI drops its text when a chat is resumed, and keeps that of a prompt.
_HOOKS = {
    "UserPromptSubmit": "",
    "SubagentStart": "",
    "PreCompact": "",
    "PreToolUse": "Bash|Edit|Write",
    "PostToolUse": "Bash|Read|Edit|Write",
    "Stop": "",
}
_SHELLS = ("Bash", "run_in_terminal")
_FILE_TOOLS = (
    *("Read", "Edit", "Write"),
    *("read_file", "create_file", "replace_string_in_file", "multi_replace_string_in_file", "insert_edit_into_file"),
    "apply_patch",
)
_RECORDED_TOOLS = ("bash", "powershell", "view", "create", "edit", "apply_patch")
_FAILED = r"(?m)completed with exit code -?[1-9]\d*>\s*\Z|^Command exited with code -?[1-9]"
_CLI_TRANSCRIPT = "events.jsonl"
_PROMPT_ROOM = 100_000
_RULE_FOLDERS = (".github/instructions/", ".claude/rules/")
_TRUST = "Trust the folder when Copilot asks; until then it skips the project's hooks and MCP servers without a word."
_ROLES = {"user.message": "user", "assistant.message": "agent"}


class CopilotEvent(Event):
    kinds: Mapping[str, str] = {
        "UserPromptSubmit": PROMPT,
        "SubagentStart": START,  # from VS Code. The CLI's has no name, and its sub-agents get a prompt event.
        "PreToolUse": BEFORE_TOOL,
        "PostToolUse": AFTER_TOOL,
        "PreCompact": COMPACTED,
        "Stop": TURN_END,
    }
    prompt_brings_start = True

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        if self.kind == PROMPT:  # only what follows a tool is capped
            self.room = _PROMPT_ROOM
        # Claude Code's hooks hear of a command only before it runs. Copilot's own wait, as that text outlives a resume.
        self.takes_context_before_tool = self.text("tool_name") in _SHELLS and "COPILOT_HOOK_DIR" not in os.environ
        self.shows_messages = not self._names_cli_transcript

    @property
    def _names_cli_transcript(self) -> bool:
        """The CLI's events for a summary and for the end of a turn do."""
        return self.text("transcript_path").endswith(_CLI_TRANSCRIPT)

    @property
    def kind(self) -> str | None:
        kind = super().kind
        # VS Code ignores matchers.
        if kind in (BEFORE_TOOL, AFTER_TOOL) and self.text("tool_name") not in (*_SHELLS, *_FILE_TOOLS):
            return None
        # The CLI goes on working while it summarises, so its transcript tells when the text is gone.
        if kind == COMPACTED and self._names_cli_transcript:
            return None
        return kind

    @property
    def summary_sign(self) -> tuple[str, bytes] | None:
        return str(_chats_folder() / self.chat / _CLI_TRANSCRIPT), b'"type":"session.compaction_complete"'

    @property
    def tool_input(self) -> dict[str, Any]:
        arguments = with_usual_names(super().tool_input)
        if "file_path" in arguments:
            arguments.pop("command", None)  # `str_replace_editor` names its action so
        return arguments

    @property
    def error(self) -> str:
        output = text_at(self.payload, "tool_result", "text_result_for_llm") or self.text("tool_response")
        if self.command and re.search(_FAILED, output):
            return output
        return ""

    def with_context(self, text: str) -> Answer:
        if not text or self.kind == BEFORE_TOOL:
            return super().with_context(text)
        return json_answer(self._at_both_levels({"additionalContext": text}))

    def going_on(self, reason: str) -> dict[str, object]:
        return self._at_both_levels(super().going_on(reason))

    def _at_both_levels(self, fields: dict[str, object]) -> dict[str, object]:
        """The CLI reads the top level, and VS Code the nested one."""
        return {**fields, "hookSpecificOutput": {"hookEventName": self.name, **fields}}


class Copilot(Host):
    name = "copilot"
    title = "GitHub Copilot"
    has_transcripts = True
    event_class = CopilotEvent
    project_steps = (_TRUST,)
    home_signs = (".copilot/config.json", ".vscode*/extensions/github.copilot*")

    def instruction_files(self, root: Path) -> list[str]:
        """Those that both read. VS Code passes over GEMINI.md."""
        return [".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md"]

    def attaches(self, file: str, memory: Memory) -> bool:
        return file.startswith(_RULE_FOLDERS) and (memory.always or bool(memory.items("applies_to")))

    def hook_files(self, root: Path) -> list[Path]:
        return [root / ".github/hooks/engram.json", _user_folder() / "hooks/engram.json"]

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        _link_hooks(plan, root / ".github")
        _link_servers(plan, root)
        # It reads Claude Code's rule file anyway, so a file of its own would say the same again.
        plan.bootstrap(root / ".claude/rules/engram.md", shared=True)
        plan.common_skill()

    def link_user(self, plan: "LinkPlan") -> None:
        folder = _user_folder()
        _link_hooks(plan, folder)
        plan.server(folder / "mcp-config.json")
        plan.bootstrap(folder / "copilot-instructions.md")
        plan.common_skill()

    def trust_findings(self, plan: "LinkPlan", subject: str) -> list[Finding]:
        """Someone who has only VS Code has no such file, and its trust is kept where it cannot be read."""
        config = _user_folder() / "config.json"
        if not plan.root or not config.is_file():
            return []
        for folder in list_at(plan.settings_in(config), "trustedFolders"):
            if isinstance(folder, str) and plan.root.is_relative_to(folder):
                return []
        return [Finding("warning", subject, "Copilot CLI does not trust this folder yet.", _TRUST)]

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        for path in _chats_folder().glob(f"*/{_CLI_TRANSCRIPT}"):
            for transcript in in_files(self.name, [path], partial(_steps, workspace)):
                transcript.name = path.parent.name
                yield transcript


HOST = Copilot()


def _user_folder() -> Path:
    return moved_folder("COPILOT_HOME", Path.home() / ".copilot")


def _chats_folder() -> Path:
    return _user_folder() / "session-state"


def _link_hooks(plan: "LinkPlan", folder: Path) -> None:
    entries = {}
    for event, matcher in _HOOKS.items():
        entries[event] = plan.handler()
        if matcher:
            entries[event]["matcher"] = matcher
    plan.format_version(folder / "hooks/engram.json")
    plan.hooks(folder / "hooks/engram.json", entries)


def _link_servers(plan: "LinkPlan", root: Path) -> None:
    """The CLI reads `.github/mcp.json` only while there is no `.mcp.json`, so creating that would hide it."""
    usual = root / ".mcp.json"
    other = root / ".github/mcp.json"
    if other.is_file():
        plan.server(other)
        plan.server_entry(root / ".vscode/mcp.json", ("servers", "engram"), {"command": "engram-mcp", "args": []})
    if usual.is_file() or not other.is_file():
        plan.common_server(usual)


def _own_records(workspace: Workspace, path: Path) -> Iterator[dict[str, Any]]:
    records = records_in(path)
    head = next(records, {})
    if workspace.holds(value_at(head, "data", "context", "cwd")):
        yield head
        yield from (record for record in records if "agentId" not in record)  # the others are a sub-agent's


def _said_in(record: dict[str, Any]) -> Iterator[Said]:
    """A message that nobody typed names its source."""
    role = _ROLES.get(text_at(record, "type"))
    if role and text_at(record, "data", "source") in ("", "user"):
        yield Said(role, typed_text(value_at(record, "data", "content")))


def _steps(workspace: Workspace, path: Path) -> Iterator[Step]:
    folder = ""
    running: dict[str, ToolCall] = {}
    for record in _own_records(workspace, path):
        yield from _said_in(record)
        data = object_at(record, "data")
        folder = text_at(data, "context", "cwd") or folder
        call = text_at(data, "toolCallId")
        if record.get("type") == "tool.execution_start" and data.get("toolName") in _RECORDED_TOOLS:
            running[call] = ToolCall(CopilotEvent({"tool_input": data.get("arguments")}).tool_input, folder)
        elif record.get("type") == "tool.execution_complete" and call in running:
            yield _finished(running.pop(call), data)
        elif record.get("type") == "session.compaction_complete" and data.get("success"):
            yield Compaction()


def _finished(call: ToolCall, outcome: dict[str, Any]) -> ToolCall:
    """The detailed form of the result is without what hooks added."""
    if value_at(outcome, "shellExecution", "exitCode"):
        call.error = text_at(outcome, "result", "detailedContent")
    return call
