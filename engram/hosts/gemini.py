"""Gemini CLI."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from engram.errors import EngramError
from engram.hosts import events, texts
from engram.hosts.edits import Tools
from engram.hosts.events import Event, HookReply, json_answer
from engram.hosts.host import Host, LinkPlan
from engram.hosts.transcripts import Said, Step, Transcript, typed_text
from engram.text import list_at, object_at, read_json, text_at

_AROUND_SUBAGENT = {"BeforeTool": events.DELEGATING, "AfterTool": events.DELEGATED}
_ROLES = {"user": "user", "gemini": "agent"}


class GeminiTools(Tools):
    def exit_code(self, response: Any, output: str) -> int | None:
        """The exit code. Gemini leaves out a 0, but names the process group of each command that has ended."""
        code = super().exit_code(response, output)
        if code is None and "\nProcess Group PGID: " in output and not re.search(r"\nSignal: \w+\n", output):
            return 0
        return code


_TOOLS = GeminiTools(
    shells=("run_shell_command",),
    editors=("replace", "write_file"),
    readers=("read_file",),
    delegates=("invoke_agent",),
    matcher="^({})$",
    renames={"dir_path": "workdir"},
    exit_sign=r"(?m)^Exit Code: (-?\d{1,10})$",
)


class GeminiEvent(Event):
    kinds: Mapping[str, str] = {
        "BeforeAgent": events.PROMPT,
        "BeforeTool": events.BEFORE_TOOL,
        "AfterTool": events.AFTER_TOOL,
        "PreCompress": events.COMPACTED,
        "AfterAgent": events.TURN_END,
        "SessionEnd": events.CHAT_END,
    }
    # No SessionStart: headless, its text goes in front of the prompt and stops slash commands from expanding.
    hooks = ("BeforeAgent", "PreCompress", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd")
    matchers: Mapping[str, str] = {"PreCompress": "manual"}
    hook_timeout = events.HOOK_SECONDS * 1000  # milliseconds
    tools = _TOOLS
    prompt_brings_start = True
    names_subagents = False
    shows_messages = True
    project_variable = "GEMINI_PROJECT_DIR"
    room = 190_000

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        # An automatic PreCompress comes before every request, whether or not anything is compressed.
        if self.name == "PreCompress" and self.text("trigger") != "manual":
            self.kind = None
        if self.text("tool_name") in self.tools.delegates:
            self.kind = _AROUND_SUBAGENT.get(self.name)
        if self.kind in (events.PROMPT, events.AFTER_TOOL):
            self.summary_sign = self.transcript_path, b"<state_snapshot>"

    def addition(self, text: str) -> dict[str, object]:
        if self.kind != events.DELEGATING:
            return super().addition(text)
        # The only way in to a sub-agent is its task.
        task = text_at(self.tool_input, "prompt")
        return self.specific(tool_input=self.tool_input | {"prompt": f"{task}\n\n<hook_context>{text}</hook_context>"})

    def refused(self, reason: str) -> HookReply:
        return json_answer({"decision": "deny", "reason": reason})


class GeminiTranscript(Transcript):
    tools = _TOOLS

    def steps(self, with_calls: bool = True) -> Iterator[Step]:
        self._finished: set[str] = set()
        return super().steps(with_calls)

    def folder_in(self, head: dict[str, Any]) -> str:
        """The folder that has the chat's hash, or the short name that the chat is filed under."""
        if head.get("kind") == "subagent":
            return ""
        short_names = {}
        with suppress(EngramError, OSError):
            short_names = object_at(read_json(HOST.user_folder() / "projects.json"), "projects")
        for folder in (*map(str, self.workspace.roots), *short_names):
            if _project_hash(folder) == head.get("projectHash") or short_names.get(folder) == self.path.parts[-3]:
                return folder
        return ""

    def steps_in(self, record: dict[str, Any]) -> Iterator[Step]:
        """The steps in a record. A `$patch` has none: it trims what the model is sent, but the person still said it."""
        role = _ROLES.get(text_at(record, "type"))
        if isinstance(record.get("$rewindTo"), str):
            yield Said("rewind", "", record["$rewindTo"])
        elif role:
            # What was shown leaves out the files that an `@path` pulled into the prompt.
            text = typed_text(record.get("displayContent") or record.get("content"))
            yield Said(role, text, str(record.get("id", "")))
        # A message is written again, with all its calls, each time that one of them moves on.
        for call in list_at(record, "toolCalls"):
            key = text_at(call, "id")
            if key not in self._finished and list_at(call, "result"):
                self._finished.add(key)
                self.timestamp = call.get("timestamp")
                self.begin_call(key, call.get("name"), call.get("args"))
                yield from self.end_call(key, object_at(call["result"][0], "functionResponse", "response"))


def _project_hash(folder: str) -> str:
    import hashlib  # too heavy for a hook

    return hashlib.sha256(folder.encode("utf-8", "replace")).hexdigest()


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    folder = ".gemini"
    home_variable = "GEMINI_CLI_HOME"
    event_class = GeminiEvent
    transcript_class = GeminiTranscript
    transcript_glob = "tmp/*/chats/session-*.jsonl"
    instructions = ("GEMINI.md",)
    follows_imports = True
    project_steps = ("Start Gemini CLI at the top of the project and trust the folder when asked.",)
    steps = ("Headless, pass `--allowed-mcp-server-names engram` for the MCP tools.",)

    def link(self, plan: LinkPlan) -> None:
        plan.hooks(plan.folder / "settings.json")
        plan.server(plan.folder / "settings.json")
        plan.block((plan.root or plan.folder) / "GEMINI.md", shared=True)
        prompt = texts.slash_prompt("{{args}}")
        command = f"description = {json.dumps(texts.SUMMARY)}\nprompt = '''\n{prompt}\n'''"
        plan.own_file(plan.folder / "commands/engram.toml", command)
        plan.skill(plan.folder.parent / ".agents")


HOST = Gemini()
