"""A hook event and the reply to it, in the protocol that Claude Code set and most hosts follow.

A host that departs from it subclasses `Event` in its own file.
"""

import json
import os
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

from engram.hosts.edits import ToolResult, Tools, command_of
from engram.hosts.transcripts import HANDED_BACK, typed_text
from engram.text import text_at

START = "start"
PROMPT = "prompt"
BEFORE_TOOL = "before tool"
AFTER_TOOL = "after tool"
COMPACTED = "compacted"
TURN_END = "turn end"
"""Of the chat's turn or, when the event is from a sub-agent, of that agent's."""
CHAT_END = "chat end"
"""No reply to it reaches the model."""
DELEGATING = "delegating"
"""A sub-agent is about to start, on a host that has no start event for it."""
DELEGATED = "delegated"

HOOK_SECONDS = 20


class HookReply(NamedTuple):
    """All that the hook's process gives back."""

    stdout: str
    stderr: str = ""
    exit_code: int = 0


def json_answer(reply: Mapping[str, object]) -> HookReply:
    return HookReply(json.dumps(reply) + "\n")


class Event:
    """What a host tells a hook. A field that the host does not send is empty.

    A subclass corrects in its `__init__` whatever its host tells otherwise.
    """

    kinds: Mapping[str, str] = {
        "SessionStart": START,
        "SubagentStart": START,
        "UserPromptSubmit": PROMPT,
        "PreToolUse": BEFORE_TOOL,
        "PostToolUse": AFTER_TOOL,
        "PostToolUseFailure": AFTER_TOOL,
        "PostCompact": COMPACTED,
        "Stop": TURN_END,
        "SubagentStop": TURN_END,
        "SessionEnd": CHAT_END,
    }
    """What each of the host's event names means."""
    hooks: tuple[str, ...] = ()
    """The events that a link installs a hook for. Those around a tool match the `tools`."""
    matchers: Mapping[str, str] = {}
    """The matchers of the other events."""
    hook_timeout = HOOK_SECONDS
    silencer = ""
    """What keeps the host's shell from saying that Engram is not installed."""
    renames: Mapping[str, str] = {}
    """The usual name of each field that the host calls otherwise."""
    tools = Tools()
    prompt_brings_start = False
    """For a host with no usable start event, or none after compaction."""
    takes_context_before_tool = False
    """Whether text that is added before a tool runs reaches the model. It comes with the tool's result."""
    names_subagents = True
    """Whether a sub-agent's events say that they are its."""
    bare_agents: tuple[str, ...] = ()
    """The sorts of sub-agent that the host starts without the project's instruction files."""
    shows_messages = False
    """Whether a `systemMessage` at the end of a turn is shown to the person."""
    project_variable = "CLAUDE_PROJECT_DIR"
    """The environment variable that names the folder in which the chat was started, if there is one."""
    room = 10_000
    """The most UTF-8 bytes that the host takes from one reply."""

    def __init__(self, payload: dict[str, Any]) -> None:
        self.payload = payload | {usual: payload[own] for own, usual in self.renames.items() if payload.get(own)}
        self.name = self.text("hook_event_name")
        self.kind = self.kinds.get(self.name)
        """None for an event that Engram has nothing to say to."""
        self.project = os.environ.get(self.project_variable, "")
        """The folder in which the chat was started, if the host tells."""
        self.chat = self.text("session_id")
        self.transcript_path = self.text("transcript_path")
        self.summary_sign: tuple[str, bytes] | None = None
        """For a host that compacts with no event: its transcript's path, and what a summary writes there."""
        self.source = self.text("source")
        """Why a chat starts: startup, resume, clear, compact or fork."""
        self.prompt = self.text("prompt")
        self.prompt_id = self.text("prompt_id")
        """The same for all events that follow from one prompt."""
        self.was_handed_back = bool(self.payload.get("stop_hook_active"))
        """Whether the turn that ends has already been made to go on, by any hook."""
        self.reader = self.text("agent_id")
        """Who in the chat gets the text. A sub-agent has a context of its own."""
        self.agent_type = self.text("agent_type")
        """The sort of agent that the event is from, such as Explore."""
        self.skips_instruction_files = self.agent_type in self.bare_agents
        self.tool_input = self.tools.arguments(self.payload.get("tool_input"))
        """The tool's arguments, under their usual names."""

    def text(self, field: str) -> str:
        return text_at(self.payload, field)

    @property
    def folder(self) -> str:
        """Where the agent stands, and so where its relative paths start. Its shell may have left the project."""
        return self.text("cwd") or self.project or os.getcwd()

    @property
    def workdir(self) -> str:
        """Where a command starts."""
        return os.path.join(self.folder, text_at(self.tool_input, "workdir"))

    @property
    def is_from_subagent(self) -> bool:
        return bool(self.text("agent_id")) or self.name == "SubagentStop"

    @property
    def forgets(self) -> bool:
        """Whether the chat has lost what it was given."""
        if self.kind == START:
            return self.source in ("compact", "clear")
        return self.kind == COMPACTED

    def abandoned_prompts(self) -> set[str]:
        """The ids of the prompts that the person has taken back."""
        return set()

    @property
    def is_our_reason(self) -> bool:
        """Whether the prompt is what `handed_back` said. Some hosts pass that through the prompt hook."""
        return HANDED_BACK in self.prompt[:200]

    @property
    def starts_turn(self) -> bool:
        if self.kind != PROMPT or self.is_from_subagent:
            return False
        return bool(self.prompt) and not self.is_our_reason

    @property
    def task(self) -> str:
        """The prompt, without what the host wrote into it, or the slash command that sent it."""
        if self.is_our_reason:
            return ""
        prompt = typed_text(self.prompt)
        if "engram" not in prompt[:80]:  # spares compiling the pattern
            return prompt.strip()
        return re.sub(r'\A\s*"?[/$]engram\b(?: +(?:load|search)\b)?', "", prompt).strip()

    @property
    def command(self) -> str:
        """The shell command that the tool runs."""
        return command_of(self.tool_input)

    @property
    def is_in_background(self) -> bool:
        """Whether the call only starts its command."""
        return any(value is True and re.search("ackground|AndForget", name) for name, value in self.tool_input.items())

    @cached_property
    def result(self) -> ToolResult:
        """How the tool ended: its output, and whether it failed or is known to have succeeded."""
        if self.kind != AFTER_TOOL:
            return ToolResult()
        result = self.read_result()
        return result if self.command else result._replace(exit_code=None)

    def read_result(self) -> ToolResult:
        if self.name.endswith("Failure"):
            return self.tools.result(self.text("error"), is_error=True)
        return self.tools.result(self.payload.get("tool_response"))

    @property
    def error(self) -> str:
        """The output of a command that failed, or whose failure a pipe or a later command would have hidden."""
        if self.command and (self.result.failed or any(sign in self.command for sign in "|;\n")):
            return self.result.output
        return self.text("error")

    def with_context(self, text: str) -> HookReply:
        """Adds text to the chat. It gives no verdict, so the host still asks for any permission that it would."""
        return json_answer(self.addition(text) if text else {})

    def with_message(self, message: str, context: str = "") -> HookReply:
        """Shows a message to the person. The model sees only the context."""
        reply = self.addition(context) if context else {}
        return json_answer(reply | {"systemMessage": message})

    def refused(self, reason: str) -> HookReply:
        return json_answer(self.specific(permissionDecision="deny", permissionDecisionReason=reason))

    def handed_back(self, reason: str) -> HookReply:
        """Makes the agent go on when it would end its turn."""
        return json_answer(self.going_on(f"{HANDED_BACK} {reason}"))

    def addition(self, text: str) -> dict[str, object]:
        return self.specific(additionalContext=text)

    def going_on(self, reason: str) -> dict[str, object]:
        return {"decision": "block", "reason": reason}

    def specific(self, **fields: object) -> dict[str, object]:
        """A reply with fields that belong to this event. Codex rejects all of it over a key that it does not know."""
        return {"hookSpecificOutput": {"hookEventName": self.name, **fields}}
