"""Each host's hook payloads and replies, to and from one form."""

import json
import os
import re
from typing import Any, NamedTuple

START, PROMPT, BEFORE_TOOL, AFTER_TOOL, COMPACTED = "start", "prompt", "before tool", "after tool", "compacted"
# Replies go by the event's name, since several hosts also run the hooks that they find in Claude Code's settings.
_KINDS = {
    **dict.fromkeys(("SessionStart", "sessionStart"), START),
    **dict.fromkeys(("UserPromptSubmit", "BeforeAgent", "beforeSubmitPrompt"), PROMPT),
    **dict.fromkeys(("PreToolUse", "BeforeTool", "preToolUse", "pre_write_code"), BEFORE_TOOL),
    **dict.fromkeys(("PostToolUse", "AfterTool", "postToolUse"), AFTER_TOOL),
    **dict.fromkeys(("PostCompact", "PostCompaction", "preCompact", "PreCompress"), COMPACTED),
}
_CURSOR_REPLIES: dict[str, dict[str, object]] = {
    "sessionStart": {},
    "beforeSubmitPrompt": {"continue": True},
    "preToolUse": {"permission": "allow"},  # it takes a reply with no verdict for a refusal
    "postToolUse": {},
}


class Event(NamedTuple):
    host: str
    name: str
    payload: dict[str, Any]

    def text(self, *names: str) -> str:
        return next((value for name in names if isinstance(value := self.payload.get(name), str) and value), "")

    @property
    def kind(self) -> str | None:
        # Gemini sends an automatic PreCompress before every request, whether or not it compresses.
        return None if self.name == "PreCompress" and self.text("trigger") != "manual" else _KINDS.get(self.name)

    @property
    def forgets(self) -> bool:
        return self.kind == COMPACTED or (self.kind == START and self.text("source") in ("compact", "clear"))

    @property
    def brings_start(self) -> bool:
        """These hosts get the start pack with a prompt: they have no usable start event, or none on compaction."""
        return self.kind == PROMPT and (self.name == "BeforeAgent" or self.host in ("opencode", "windsurf"))

    @property
    def folder(self) -> str:
        """Cursor runs user-level hooks in its own folder, and Devin gives none."""
        roots = self.payload.get("workspace_roots")
        first = roots[0] if isinstance(roots, list) and roots else ""
        given = os.environ.get("CURSOR_PROJECT_DIR" if roots else "DEVIN_PROJECT_DIR")
        return self.text("cwd") or given or first or os.getcwd()

    @property
    def chat(self) -> tuple[str, str]:
        """The chat, and which of its readers. A sub-agent has a context of its own."""
        # Cursor does not promise to pass on a prompt hook's text, so that must not use up a memory's one delivery.
        reader = self.name if self.name == "beforeSubmitPrompt" else self.text("agent_id")
        return self.text("conversation_id", "session_id", "trajectory_id"), reader

    @property
    def task(self) -> str:
        prompt = self.text("prompt")
        if prompt.startswith("<hook_context>"):  # headless Gemini puts start hooks' text here
            prompt = prompt.partition("</hook_context>")[2]
        if "engram" not in prompt[:80]:  # spares compiling the pattern
            return prompt.strip()
        return re.sub(r'\A\s*"?[/$]engram\b(?: +(?:load|search)\b)?', "", prompt).strip()

    @property
    def tool_input(self) -> dict[str, Any]:
        given = self.payload.get("tool_input", self.payload.get("tool_info"))
        return given if isinstance(given, dict) else {}


def read_event(host: str, data: bytes) -> Event:
    payload = json.loads(data.decode("utf-8-sig", "replace"))
    event = Event(host, "", payload if isinstance(payload, dict) else {})
    return event._replace(name=event.text("hook_event_name", "agent_action_name"))


def context_reply(event: Event, text: str = "") -> dict[str, object]:
    """Codex rejects a whole reply over one key that it does not know."""
    if event.name in _CURSOR_REPLIES:
        return _CURSOR_REPLIES[event.name] | ({"additional_context": text} if text else {})
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}} if text else {}


def refusal_reply(event: Event, reason: str) -> dict[str, object]:
    if event.name == "BeforeTool":
        return {"decision": "deny", "reason": reason}
    if event.name == "preToolUse":
        return {"permission": "deny", "user_message": reason, "agent_message": reason}
    verdict = {"hookEventName": event.name, "permissionDecision": "deny", "permissionDecisionReason": reason}
    older: dict[str, object] = {"decision": "block", "reason": reason} if event.host == "windsurf" else {}
    return older | {"hookSpecificOutput": verdict}
