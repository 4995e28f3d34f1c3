"""Gemini CLI."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.errors import EngramError
from engram.hosts import texts
from engram.hosts.events import (
    AFTER_TOOL,
    BEFORE_TOOL,
    COMPACTED,
    DELEGATED,
    DELEGATING,
    PROMPT,
    TURN_END,
    Answer,
    Event,
    json_answer,
)
from engram.hosts.host import Host, moved_folder
from engram.hosts.transcripts import Said, Step, ToolCall, Transcript, Workspace, in_files, records_in, typed_text
from engram.hosts.values import list_at, object_at, text_at
from engram.text import read_json

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan

# No SessionStart: headless, its text goes in front of the prompt and stops slash commands from expanding.
_HOOKS = {
    "BeforeAgent": "",
    "PreCompress": "manual",
    "BeforeTool": "^(replace|write_file|run_shell_command|invoke_agent)$",
    "AfterTool": "^(read_file|replace|write_file|run_shell_command|invoke_agent)$",
    "AfterAgent": "",
}
_WATCHED_TOOLS = ("read_file", "replace", "write_file", "run_shell_command")
_FAILED = r"(?m)^Exit Code: -?[1-9]\d*$"
_Reader = Callable[[Path], Iterator[dict[str, Any]]]
_AROUND_SUBAGENT = {"BeforeTool": DELEGATING, "AfterTool": DELEGATED}
_ROLES = {"user": "user", "gemini": "agent"}


class GeminiEvent(Event):
    kinds: Mapping[str, str] = {
        "BeforeAgent": PROMPT,
        "BeforeTool": BEFORE_TOOL,
        "AfterTool": AFTER_TOOL,
        "PreCompress": COMPACTED,
        "AfterAgent": TURN_END,
    }
    prompt_brings_start = True
    names_subagents = False
    shows_messages = True
    project_variable = "GEMINI_PROJECT_DIR"
    room = 190_000

    @property
    def kind(self) -> str | None:
        # An automatic PreCompress comes before every request, whether or not anything is compressed.
        if self.name == "PreCompress" and self.text("trigger") != "manual":
            return None
        if self.text("tool_name") == "invoke_agent":
            return _AROUND_SUBAGENT.get(self.name)
        return super().kind

    @property
    def summary_sign(self) -> tuple[str, bytes] | None:
        if self.kind in (PROMPT, AFTER_TOOL):
            return self.text("transcript_path"), b"<state_snapshot>"
        return None

    @property
    def error(self) -> str:
        output = text_at(self.payload, "tool_response", "llmContent")
        if self.command and re.search(_FAILED, output):
            return output
        return ""

    def with_context(self, text: str) -> Answer:
        if self.kind != DELEGATING or not text:
            return super().with_context(text)
        # The only way in to a sub-agent is its task.
        task = text_at(self.tool_input, "prompt")
        arguments = self.tool_input | {"prompt": f"{task}\n\n<hook_context>{text}</hook_context>"}
        return json_answer({"hookSpecificOutput": {"hookEventName": self.name, "tool_input": arguments}})

    def denial(self, reason: str) -> dict[str, object]:
        return {"decision": "deny", "reason": reason}


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    has_transcripts = True
    follows_imports = True
    event_class = GeminiEvent
    project_steps = ("Start Gemini CLI at the top of the project and trust the folder when asked.",)
    steps = ("Headless, pass `--allowed-mcp-server-names engram` for the MCP tools.",)

    def instruction_files(self, root: Path) -> list[str]:
        return ["GEMINI.md"]

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        _link(plan, root, root / "GEMINI.md")

    def link_user(self, plan: "LinkPlan") -> None:
        _link(plan, _home(), _home() / ".gemini/GEMINI.md")

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        slugs = _project_slugs(workspace)
        hashes = [_project_hash(str(folder)) for folder in (*workspace.roots, *slugs)]
        paths = (_home() / ".gemini/tmp").glob("*/chats/session-*.jsonl")
        records = partial(_own_records, hashes, list(slugs.values()))
        return in_files(self.name, paths, partial(_steps, records))


HOST = Gemini()


def _home() -> Path:
    return moved_folder("GEMINI_CLI_HOME", Path.home())


def _link(plan: "LinkPlan", top: Path, instructions: Path) -> None:
    settings = top / ".gemini/settings.json"
    plan.grouped_hooks(settings, _HOOKS, timeout=plan.hook_seconds * 1000)
    plan.server(settings)
    plan.bootstrap(instructions, shared=True)
    prompt = texts.slash_prompt("{{args}}")
    command = f"description = {json.dumps(texts.SUMMARY)}\nprompt = '''\n{prompt}\n'''"
    plan.own_file(top / ".gemini/commands/engram.toml", command)
    plan.skill(top / ".agents")


def _project_slugs(workspace: Workspace) -> dict[str, object]:
    """The short name that Gemini has given to each folder of this workspace."""
    try:
        known = object_at(read_json(_home() / ".gemini/projects.json"), "projects")
    except (EngramError, OSError):
        return {}
    return {folder: slug for folder, slug in known.items() if workspace.holds(folder)}


def _project_hash(folder: str) -> str:
    import hashlib  # too heavy for a hook

    return hashlib.sha256(folder.encode("utf-8", "replace")).hexdigest()


def _own_records(hashes: list[str], slugs: list[object], path: Path) -> Iterator[dict[str, Any]]:
    records = records_in(path)
    head = next(records, {})
    is_ours = head.get("projectHash") in hashes or path.parts[-3] in slugs
    if is_ours and head.get("kind") != "subagent":
        yield from records


def _said_in(record: dict[str, Any]) -> Iterator[Said]:
    """`$patch` records are passed over: they trim what the model is sent, but the person still said it."""
    role = _ROLES.get(text_at(record, "type"))
    if isinstance(record.get("$rewindTo"), str):
        yield Said("rewind", "", record["$rewindTo"])
    elif role:
        # What was shown leaves out the files that an `@path` pulled into the prompt.
        text = typed_text(record.get("displayContent") or record.get("content"))
        yield Said(role, text, str(record.get("id", "")))


def _steps(records: _Reader, path: Path) -> Iterator[Step]:
    """A message is written again, with all its calls, each time that one of them moves on."""
    finished = set()
    for record in records(path):
        yield from _said_in(record)
        for call in list_at(record, "toolCalls"):
            is_new = text_at(call, "id") not in finished
            if is_new and text_at(call, "name") in _WATCHED_TOOLS and list_at(call, "result"):
                finished.add(text_at(call, "id"))
                yield _finished(call)


def _finished(call: dict[str, Any]) -> ToolCall:
    output = text_at(call["result"][0], "functionResponse", "response", "output")
    if call["name"] == "run_shell_command" and re.search(_FAILED, output):
        return ToolCall(object_at(call, "args"), error=typed_text(output))
    return ToolCall(object_at(call, "args"))
