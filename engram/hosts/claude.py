"""Claude Code. Its hook protocol is the one that `Event` speaks."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from engram.hosts.edits import ToolResult, Tools
from engram.hosts.events import Event
from engram.hosts.host import Host, LinkPlan, LiveFile, mentions, moved_folder
from engram.hosts.transcripts import Compaction, Said, Step, Transcript, Workspace, last_lines, typed_text
from engram.memory.model import Memory
from engram.text import object_at, record_of, text_at, value_at

_READING_TOOLS = ("engram_load", "engram_search", "engram_status", "engram_verify")
_OWN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_NOT_EXIT_ZERO = ("backgroundTaskId", "taskId", "interrupted", "returnCodeInterpretation")
"""Fields that mark a command which still runs, was broken off, or has a code that is excused, as grep's 1 is."""


class ClaudeTools(Tools):
    def result(self, response: Any, is_error: bool = False) -> ToolResult:
        """The result in a response. Only an error names its exit code."""
        output = response if isinstance(response, str) else super().result(response).output
        if is_error:
            code = re.match(r"Exit code (-?\d{1,10})\b", output)
            return ToolResult(output, int(code[1]) if code else None, is_error)
        if isinstance(response, dict) and any(map(response.get, _NOT_EXIT_ZERO)):
            return ToolResult(output, is_unfinished=True)
        return ToolResult(output, 0)


_TOOLS = ClaudeTools(
    shells=("Bash", "PowerShell", "Monitor"),
    editors=("Edit", "Write", "MultiEdit", "NotebookEdit"),
    readers=("Read",),
)


class ClaudeEvent(Event):
    hooks = (
        *("SessionStart", "SubagentStart", "UserPromptSubmit"),
        *("PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SubagentStop", "SessionEnd"),
    )
    tools = _TOOLS
    takes_context_before_tool = True
    bare_agents = ("Explore", "Plan")
    shows_messages = True
    # sh reads this as /dev/null, and PowerShell as an unset variable, which means the same.
    silencer = "2>${null:-/dev/null}"

    def abandoned_prompts(self) -> set[str]:
        """A rewind keeps the chat's id and its records, and goes on from an earlier one."""
        records = [record_of(line) for line in last_lines(self.transcript_path, b'"parentUuid"')]
        records = [record for record in records if text_at(record, "uuid") and not record.get("isSidechain")]
        by_id = {record["uuid"]: record for record in records}
        kept = {self.prompt_id, ""}
        record = records[-1] if records else None
        while record:
            kept.add(text_at(record, "promptId"))
            record = by_id.pop(text_at(record, "parentUuid"), None)
        return {text_at(record, "promptId") for record in records} - kept

    def going_on(self, reason: str) -> dict[str, object]:
        """The reason as added context. A `block` would be shown to the person as a fault of the hook."""
        return self.addition(reason)


class ClaudeTranscript(Transcript):
    tools = _TOOLS

    def records(self) -> Iterator[dict[str, Any]]:
        """The chat's own records that were written in the workspace. Each names its folder."""
        folder = None
        is_ours = False
        for record in super().records():
            if "cwd" not in record or record.get("isMeta") or record.get("isCompactSummary"):
                continue
            if record["cwd"] != folder:
                folder = record["cwd"]
                is_ours = self.workspace.holds(folder)
            if is_ours and not record.get("isSidechain"):
                yield record

    def steps_in(self, record: dict[str, Any]) -> Iterator[Step]:
        self.folder = record["cwd"]
        self.branch = text_at(record, "gitBranch")
        kind = record.get("type")
        if kind in ("user", "assistant"):
            yield from self.steps_in_message("user" if kind == "user" else "agent", record)
        elif record.get("subtype") == "compact_boundary":
            yield Compaction()
        elif text_at(record, "attachment", "commandMode") == "prompt":  # typed in the middle of a turn
            yield Said("user", typed_text(value_at(record, "attachment", "prompt")))

    def response_in(self, record: dict[str, Any], block: dict[str, Any]) -> Any:
        """What the model was given, with the marks that the record has of an unfinished command."""
        output = super().response_in(record, block)
        details = object_at(record, "toolUseResult")
        marks = {name: details[name] for name in _NOT_EXIT_ZERO if details.get(name)}
        return marks | {"output": output} if marks else output


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    folder = ".claude"
    folder_variable = "CLAUDE_CONFIG_DIR"
    event_class = ClaudeEvent
    transcript_class = ClaudeTranscript
    transcript_glob = "projects/*/*.jsonl"
    follows_imports = True
    project_steps = ("Start Claude Code at the top of the project; accept its trust dialog and the engram MCP server.",)

    def instruction_files(self, root: Path) -> list[str]:
        """It reads AGENTS.md only where no folder from here up has a file of its own. The user's does not count."""
        users_file = self.user_folder() / "CLAUDE.md"
        for folder in (root, *root.parents):
            if any(os.path.isfile(folder / name) and folder / name != users_file for name in _OWN_FILES):
                return list(_OWN_FILES)
        return ["AGENTS.md"]

    def live_file(self, root: Path) -> LiveFile:
        return root / ".claude/rules/engram-context.md", {}

    def is_linked_for_context(self, root: Path) -> bool:
        settings = (root / ".claude/settings.json", self.user_folder() / "settings.json")
        return root != Path.home() and any(mentions(path, "agent-hook --host claude") for path in settings)

    def attaches(self, file: str, memory: Memory) -> bool:
        return file.startswith(".claude/rules/") or (file.endswith("/CLAUDE.md") and bool(memory.items("applies_to")))

    def link(self, plan: LinkPlan) -> None:
        settings = plan.folder / "settings.json"
        plan.hooks(settings)
        plan.items(settings, ("permissions", "allow"), [f"mcp__engram__{tool}" for tool in _READING_TOOLS], shared=True)
        if plan.root:
            plan.common_server(plan.root / ".mcp.json")
            # A new CLAUDE.md would hide the project's AGENTS.md; a rule file does not.
            plan.block(plan.folder / "rules/engram.md", shared=True)
        else:
            plan.server(moved_folder(self.folder_variable, Path.home()) / ".claude.json", alwaysLoad=True)
            plan.block(plan.folder / "CLAUDE.md", shared=True)
        plan.skill(plan.folder)

    def transcript_files(self, workspace: Workspace) -> Iterable[Path]:
        # Folder names only narrow the search: /a/b-c and /a/b/c share one. Each record's own folder decides.
        starts = tuple(_dashed(str(root)) for root in workspace.roots)
        return [path for path in super().transcript_files(workspace) if _dashed(path.parent.name).startswith(starts)]


HOST = Claude()


def _dashed(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name)[:100].rstrip("-")
