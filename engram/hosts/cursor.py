"""Cursor."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.hosts import texts
from engram.hosts.events import AFTER_TOOL, BEFORE_TOOL, COMPACTED, PROMPT, START, TURN_END, Answer, Event, json_answer
from engram.hosts.host import Host, LiveFile
from engram.hosts.transcripts import record_of
from engram.hosts.values import list_at, text_at
from engram.memory.model import Memory

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan

_HOOKS = {
    "sessionStart": "",
    "beforeSubmitPrompt": "",
    "preCompact": "",
    "preToolUse": "Write|Shell",
    "postToolUse": "Read|Write|Shell",
    "postToolUseFailure": "Shell",
    "stop": "",
}
_LIVE_FILE = ".cursor/rules/engram-context.mdc"
_RULE_HEADER = {"description": "Engram memory", "alwaysApply": "true"}


class CursorEvent(Event):
    kinds: Mapping[str, str] = {
        "sessionStart": START,
        "beforeSubmitPrompt": PROMPT,
        "preToolUse": BEFORE_TOOL,
        "postToolUse": AFTER_TOOL,
        "postToolUseFailure": AFTER_TOOL,
        "preCompact": COMPACTED,
        "stop": TURN_END,
    }
    project_variable = "CURSOR_PROJECT_DIR"

    @property
    def project(self) -> str:
        """User-level hooks run in Cursor's own folder, and most events name no other."""
        roots = list_at(self.payload, "workspace_roots")
        if super().project or not roots:
            return super().project
        return str(roots[0])

    @property
    def chat(self) -> str:
        return self.text("conversation_id") or super().chat

    @property
    def reader(self) -> str:
        # Cursor does not promise to pass on a prompt hook's text, so that must not use up a memory's one delivery.
        if self.kind == PROMPT:
            return self.name
        return super().reader

    @property
    def was_handed_back(self) -> bool:
        """A turn that the person broke off, or that failed, is not made to go on either."""
        return bool(self.payload.get("loop_count")) or self.text("status") in ("aborted", "error")

    @property
    def error(self) -> str:
        result = record_of(self.text("tool_output"))
        if result.get("exitCode"):
            return "\n".join(text_at(result, stream) for stream in ("output", "stdout", "stderr"))
        return self.text("error_message")

    def with_context(self, text: str) -> Answer:
        if self.kind == BEFORE_TOOL:
            # Its replies must allow or deny. With no output it goes on as it would without the hook.
            return Answer("")
        reply: dict[str, object] = {}
        if self.kind == PROMPT:
            reply["continue"] = True
        if text:
            reply["additional_context"] = text
        return json_answer(reply)

    def going_on(self, reason: str) -> dict[str, object]:
        return {"followup_message": reason}

    def denial(self, reason: str) -> dict[str, object]:
        return {"permission": "deny", "user_message": reason, "agent_message": reason}


class Cursor(Host):
    name = "cursor"
    title = "Cursor"
    event_class = CursorEvent
    project_steps = ("Trust the workspace when Cursor asks.",)
    steps = ("Turn on the engram server in Cursor's MCP settings.",)
    other_programs = ("cursor-agent",)
    home_signs = (".cursor/extensions",)
    live_signs = (".cursor",)

    def instruction_files(self, root: Path) -> list[str]:
        return ["AGENTS.md", ".cursorrules", _LIVE_FILE]

    def attaches(self, file: str, memory: Memory) -> bool:
        """A rule file with only a description is read if the model asks for it, which cannot be counted on."""
        return ".cursor/rules/" in file and (memory.always or bool(memory.items("applies_to")))

    def hook_files(self, root: Path) -> list[Path]:
        return [root / ".cursor/hooks.json", Path.home() / ".cursor/hooks.json"]

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        _link_settings(plan, root / ".cursor")
        plan.own_file(root / ".cursor/rules/engram.mdc", texts.with_header(texts.BY_HAND, **_RULE_HEADER))
        plan.common_skill()

    def link_user(self, plan: "LinkPlan") -> None:
        _link_settings(plan, Path.home() / ".cursor")
        plan.common_skill()

    def live_file(self, root: Path) -> LiveFile:
        return root / _LIVE_FILE, _RULE_HEADER


HOST = Cursor()


def _link_settings(plan: "LinkPlan", folder: Path) -> None:
    entries: dict[str, dict[str, Any]] = {}
    for event, matcher in _HOOKS.items():
        # The bare command is enough, as no failure blocks but exit 2.
        entries[event] = {"command": plan.hook_command, "timeout": plan.hook_seconds}
        if matcher:
            entries[event]["matcher"] = matcher
    plan.format_version(folder / "hooks.json")
    plan.hooks(folder / "hooks.json", entries)
    plan.server(folder / "mcp.json")
