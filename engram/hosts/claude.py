"""Claude Code. Its hook protocol is the one that `Event` speaks."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.hosts.events import Event
from engram.hosts.host import Host, first_present, moved_folder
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

_EDITING = "Edit|Write|MultiEdit|NotebookEdit"
_HOOKS = {
    "SessionStart": "",
    "SubagentStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": f"Bash|{_EDITING}",
    "PostToolUse": f"Read|{_EDITING}",
    "PostToolUseFailure": "Bash",
    "Stop": "",
}
_READING_TOOLS = ("engram_load", "engram_search", "engram_status", "engram_verify")
_WATCHED_TOOLS = ("Bash", "Read", *_EDITING.split("|"))
_ROLES = {"user": "user", "assistant": "agent"}


class ClaudeEvent(Event):
    takes_context_before_tool = True
    shows_messages = True


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    has_transcripts = True
    event_class = ClaudeEvent
    follows_imports = True
    project_steps = ("Start Claude Code at the top of the project; accept its trust dialog and the engram MCP server.",)

    def instruction_files(self, root: Path) -> list[str]:
        if first_present(root, "CLAUDE.md", ".claude/CLAUDE.md"):
            return ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"]
        return ["AGENTS.md", "CLAUDE.local.md"]

    def attaches(self, file: str, memory: Memory) -> bool:
        return file.startswith(".claude/rules/") or file.endswith("/CLAUDE.md")

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        folder = root / ".claude"
        _link_settings(plan, folder / "settings.json")
        plan.common_server(root / ".mcp.json")
        # A new CLAUDE.md would hide the project's AGENTS.md; a rule file does not.
        plan.bootstrap(folder / "rules/engram.md", shared=True)
        plan.skill(folder)

    def link_user(self, plan: "LinkPlan") -> None:
        folder = _user_folder()
        _link_settings(plan, folder / "settings.json")
        plan.server(moved_folder("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json", alwaysLoad=True)
        plan.bootstrap(folder / "CLAUDE.md", shared=True)
        plan.skill(folder)

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        # Folder names only narrow the search: /a/b-c and /a/b/c share one. Each record's own folder decides.
        starts = tuple(_dashed(str(root)) for root in workspace.roots)
        everything = (_user_folder() / "projects").glob("*/*.jsonl")
        paths = [path for path in everything if _dashed(path.parent.name).startswith(starts)]
        return in_files(self.name, paths, partial(_steps, workspace))


HOST = Claude()


def _user_folder() -> Path:
    return moved_folder("CLAUDE_CONFIG_DIR", Path.home() / ".claude")


def _link_settings(plan: "LinkPlan", path: Path) -> None:
    plan.grouped_hooks(path, _HOOKS, at_start=plan.paged_handlers())
    plan.items(path, ("permissions", "allow"), [f"mcp__engram__{tool}" for tool in _READING_TOOLS], shared=True)


def _dashed(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name)[:100].rstrip("-")


def _is_aside(record: dict[str, Any]) -> bool:
    return bool(record.get("isMeta") or record.get("isCompactSummary") or record.get("isSidechain"))


def _own_records(workspace: Workspace, path: Path) -> Iterator[dict[str, Any]]:
    folder = None
    is_ours = False
    for record in records_in(path):
        if "cwd" not in record or _is_aside(record):
            continue
        if record["cwd"] != folder:
            folder = record["cwd"]
            is_ours = workspace.holds(folder)
        if is_ours:
            yield record


def _said_in(record: dict[str, Any]) -> Iterator[Said]:
    role = _ROLES.get(text_at(record, "type"))
    attachment = object_at(record, "attachment")
    if role:
        yield Said(role, typed_text(value_at(record, "message", "content")))
    elif attachment.get("type") == "queued_command" and attachment.get("commandMode") == "prompt":
        yield Said("user", typed_text(attachment.get("prompt")))  # typed in the middle of a turn


def _steps(workspace: Workspace, path: Path) -> Iterator[Step]:
    running: dict[str, ToolCall] = {}
    for record in _own_records(workspace, path):
        yield from _said_in(record)
        if record.get("subtype") == "compact_boundary":
            yield Compaction()
        for block in list_at(record, "message", "content"):
            answered = text_at(block, "tool_use_id")
            if text_at(block, "name") in _WATCHED_TOOLS:
                running[text_at(block, "id")] = ToolCall(object_at(block, "input"), record["cwd"])
            elif answered in running:
                yield _finished(running.pop(answered), block)


def _finished(call: ToolCall, result: dict[str, Any]) -> ToolCall:
    if result.get("is_error") and "command" in call.arguments:
        call.error = typed_text(result.get("content"))
    return call
