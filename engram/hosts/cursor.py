"""Cursor."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engram.hosts import events, texts
from engram.hosts.edits import ToolResult, Tools
from engram.hosts.events import Event, HookReply, json_answer
from engram.hosts.host import Host, LinkPlan, LiveFile
from engram.text import list_at, record_of

_RULE_HEADER = {"description": "Engram memory", "alwaysApply": "true"}
_EXPERIMENTAL = (
    "This link is experimental. If Cursor blocks every edit and command because a hook returned invalid JSON, "
    "delete the preToolUse entry from .cursor/hooks.json."
)


class CursorTools(Tools):
    def result(self, response: Any, is_error: bool = False) -> ToolResult:
        """The result in a response, which comes as JSON text."""
        return super().result(record_of(response) or response, is_error)


class CursorEvent(Event):
    kinds: Mapping[str, str] = {
        "sessionStart": events.START,
        "beforeSubmitPrompt": events.PROMPT,
        "preToolUse": events.BEFORE_TOOL,
        "postToolUse": events.AFTER_TOOL,
        "postToolUseFailure": events.AFTER_TOOL,
        "preCompact": events.COMPACTED,
        "stop": events.TURN_END,
        "sessionEnd": events.CHAT_END,
    }
    renames: Mapping[str, str] = {
        "conversation_id": "session_id",
        "generation_id": "prompt_id",
        "tool_output": "tool_response",
        "error_message": "error",
    }
    hooks = (
        *("sessionStart", "beforeSubmitPrompt", "preCompact"),
        *("preToolUse", "postToolUse", "postToolUseFailure", "stop"),
    )
    tools = CursorTools(
        shells=("Shell",), editors=("Write",), readers=("Read",), renames={"working_directory": "workdir"}
    )
    project_variable = "CURSOR_PROJECT_DIR"

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        # User-level hooks run in Cursor's own folder, and most events name none.
        roots = list_at(payload, "workspace_roots")
        if roots and not self.project:
            self.project = str(roots[0])
        # Cursor does not promise to pass on a prompt hook's text, so that must not use up a memory's one delivery.
        if self.kind == events.PROMPT:
            self.reader = self.name
        # A turn that was broken off, or failed, must be left to end too.
        self.was_handed_back = bool(payload.get("loop_count")) or self.text("status") in ("aborted", "error")

    def with_context(self, text: str) -> HookReply:
        if self.kind == events.BEFORE_TOOL:
            # A reply must allow or deny, and to allow might grant what Cursor would have asked about.
            return HookReply("")
        reply: dict[str, object] = {}
        if self.kind == events.PROMPT:
            reply["continue"] = True
        if text:
            reply["additional_context"] = text
        return json_answer(reply)

    def going_on(self, reason: str) -> dict[str, object]:
        return {"followup_message": reason}

    def refused(self, reason: str) -> HookReply:
        return json_answer({"permission": "deny", "user_message": reason, "agent_message": reason})


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    folder = ".cursor"
    event_class = CursorEvent
    project_steps = ("Trust the workspace when Cursor asks.",)
    steps = ("Turn on the engram server in Cursor's MCP settings.", _EXPERIMENTAL)
    other_programs = ("cursor-agent",)
    home_signs = (".cursor/extensions",)
    link_sign = (".cursor/hooks.json", "agent-hook")
    instructions = ("AGENTS.md", ".cursorrules")

    def is_rule_file(self, file: str) -> bool:
        """Whether it is in the rules folder at the top, or in that of any subfolder."""
        return ".cursor/rules/" in file

    def hook_files(self, root: Path) -> list[Path]:
        return [root / ".cursor/hooks.json", Path.home() / ".cursor/hooks.json"]

    def link(self, plan: LinkPlan) -> None:
        # The bare command is enough, as no failure blocks but exit 2.
        plan.flat_hooks(plan.folder / "hooks.json", {"command": plan.hook_command, "timeout": CursorEvent.hook_timeout})
        plan.server(plan.folder / "mcp.json")
        if plan.root:
            plan.own_file(plan.folder / "rules/engram.mdc", texts.with_header(texts.BY_HAND, **_RULE_HEADER))
        plan.skill()

    def live_file(self, root: Path) -> LiveFile:
        return root / ".cursor/rules/engram-context.mdc", _RULE_HEADER


HOST = Cursor()
