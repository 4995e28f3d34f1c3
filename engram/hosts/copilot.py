"""GitHub Copilot: its CLI, and its agent in VS Code. Both read the same hook files, and Claude Code's too."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from engram.errors import Finding
from engram.hosts.edits import Tools
from engram.hosts.events import AFTER_TOOL, BEFORE_TOOL, COMPACTED, PROMPT, START, Event
from engram.hosts.host import Host, LinkPlan
from engram.hosts.transcripts import Compaction, Said, Step, Transcript, Workspace, last_lines, typed_text
from engram.text import list_at, object_at, text_at, value_at

_WATCHED_TOOLS = (
    *("Bash", "Read", "Edit", "Write"),
    *("run_in_terminal", "read_file", "create_file", "insert_edit_into_file", "apply_patch"),
    *("replace_string_in_file", "multi_replace_string_in_file"),
)
"""The CLI's, and then VS Code's."""
_CLI_TRANSCRIPT = "events.jsonl"
_UNCAPPED_ROOM = 100_000
_TRUST = "Trust the folder when Copilot asks; until then it skips the project's hooks and MCP servers without a word."
_ROLES = {"user.message": "user", "assistant.message": "agent"}
_TOOLS = Tools(
    shells=("Bash",),
    editors=("Edit", "Write"),
    readers=("Read",),
    renames={"path": "file_path", "old_str": "old_string", "new_str": "new_string", "file_text": "content"},
    exit_sign=r"(?m)(?:completed with exit code (?=-?\d+>\s*\Z)|^Command exited with code )(-?\d{1,10})",
)
"""The tools as the CLI's hooks name them. Its transcripts have other names."""


class CopilotEvent(Event):
    kinds: Mapping[str, str] = {**Event.kinds, "PreCompact": COMPACTED}
    renames: Mapping[str, str] = {"tool_result": "tool_response"}
    # SubagentStart is for VS Code. The CLI's has no name, and its sub-agents get a prompt event.
    hooks = (
        "SessionStart",
        "UserPromptSubmit",
        "SubagentStart",
        "PreCompact",
        "PreToolUse",
        "PostToolUse",
        "Stop",
        "SessionEnd",
    )
    tools = _TOOLS
    prompt_brings_start = True

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        self.shows_messages = not self.transcript_path.endswith(_CLI_TRANSCRIPT)
        transcript = HOST.user_folder() / "session-state" / self.chat / _CLI_TRANSCRIPT
        self.summary_sign = str(transcript), b'"type":"session.compaction_complete"'
        if self.source == "resume":  # the CLI drops the start hook's earlier text, but no other
            self.reader = f"resumed at {self.text('timestamp')}"
            # After a summary the start came with a prompt or a tool, and that text is still there.
            if last_lines(*self.summary_sign):
                self.kind = None
        # A command that fails comes as PostToolUse. This one takes text only from a hook that exits with 2.
        if self.name == "PostToolUseFailure":
            self.kind = None
        # VS Code ignores matchers.
        if self.kind in (BEFORE_TOOL, AFTER_TOOL) and self.text("tool_name") not in _WATCHED_TOOLS:
            self.kind = None
        # The CLI goes on working while it summarises, so its transcript tells when the text is gone.
        if self.kind == COMPACTED and self.transcript_path.endswith(_CLI_TRANSCRIPT):
            self.kind = None
        if self.kind in (START, PROMPT):  # only what follows a tool is capped
            self.room = _UNCAPPED_ROOM
        if "file_path" in self.tool_input:
            self.tool_input.pop("command", None)  # `str_replace_editor` names its action so

    def addition(self, text: str) -> dict[str, object]:
        return self._at_both_levels({"additionalContext": text})

    def going_on(self, reason: str) -> dict[str, object]:
        return self._at_both_levels(super().going_on(reason))

    def _at_both_levels(self, fields: dict[str, object]) -> dict[str, object]:
        """A reply with the fields at the top level, for the CLI, and nested, for VS Code."""
        return fields | self.specific(**fields)


class CopilotTranscript(Transcript):
    tools = _TOOLS._replace(shells=("bash", "powershell"), editors=("create", "edit", "apply_patch"), readers=("view",))

    def folder_in(self, head: dict[str, Any]) -> str:
        return text_at(head, "data", "context", "cwd")

    def steps_in(self, record: dict[str, Any]) -> Iterator[Step]:
        if "agentId" in record:  # a sub-agent's
            return
        kind = text_at(record, "type")
        data = object_at(record, "data")
        self.folder = self.folder_in(record) or self.folder
        if kind in _ROLES and text_at(data, "source") in ("", "user"):  # a message that nobody typed names its source
            yield Said(_ROLES[kind], typed_text(data.get("content")))
        elif kind == "tool.execution_start":
            self.begin_call(text_at(data, "toolCallId"), data.get("toolName"), data.get("arguments"))
        elif kind == "tool.execution_complete":
            response = {
                # Where hooks added to a result, its detailed form is without that.
                "output": value_at(data, "result", "detailedContent") or value_at(data, "result", "content"),
                "exitCode": value_at(data, "shellExecution", "exitCode"),
                "error": value_at(data, "error", "message"),
            }
            yield from self.end_call(text_at(data, "toolCallId"), response)
        elif kind == "session.compaction_complete" and data.get("success"):
            yield Compaction()


class Copilot(Host):
    name = "copilot"
    title = "GitHub Copilot"
    folder = ".copilot"
    folder_variable = "COPILOT_HOME"
    event_class = CopilotEvent
    transcript_class = CopilotTranscript
    transcript_glob = f"session-state/*/{_CLI_TRANSCRIPT}"
    borrows_context_of = "claude"
    project_steps = (_TRUST,)
    home_signs = (".copilot/config.json", ".vscode*/extensions/github.copilot*")
    # Those that both read. VS Code passes over GEMINI.md.
    instructions = (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md")
    rule_folders = (".github/instructions/", ".claude/rules/")

    def hook_files(self, root: Path) -> list[Path]:
        return [root / ".github/hooks/engram.json", self.user_folder() / "hooks/engram.json"]

    def link(self, plan: LinkPlan) -> None:
        if plan.root:
            plan.flat_hooks(plan.root / ".github/hooks/engram.json", plan.handler())
            _link_servers(plan, plan.root)
            # It reads Claude Code's rule file anyway, so a file of its own would say the same again.
            plan.block(plan.root / ".claude/rules/engram.md", shared=True)
        else:
            plan.flat_hooks(plan.folder / "hooks/engram.json", plan.handler())
            plan.server(plan.folder / "mcp-config.json")
            plan.block(plan.folder / "copilot-instructions.md")
        plan.skill()

    def trust_findings(self, plan: LinkPlan, subject: str) -> Iterator[Finding]:
        """The CLI's trust. Someone who has only VS Code has no such file, and its trust cannot be read."""
        config = self.user_folder() / "config.json"
        if plan.root and config.is_file():
            trusted = list_at(plan.settings_in(config), "trustedFolders")
            if not any(isinstance(folder, str) and plan.root.is_relative_to(folder) for folder in trusted):
                yield Finding("warning", subject, "Copilot CLI does not trust this folder yet.", _TRUST)

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        for transcript in super().transcripts(workspace):
            transcript.name = transcript.path.parent.name
            yield transcript


HOST = Copilot()


def _link_servers(plan: LinkPlan, root: Path) -> None:
    """Adds the MCP server. The CLI reads `.github/mcp.json` only without a `.mcp.json`, so a new one would hide it."""
    usual = root / ".mcp.json"
    other = root / ".github/mcp.json"
    if other.is_file():
        plan.server(other)
        plan.server(root / ".vscode/mcp.json", ("servers", "engram"))
    if usual.is_file() or not other.is_file():
        plan.common_server(usual)
