"""Qwen Code. Its hooks speak Claude Code's protocol, and its tools and transcripts descend from Gemini CLI's."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from engram.errors import Finding
from engram.hosts.edits import Tools
from engram.hosts.events import HOOK_SECONDS, PROMPT, START, Event
from engram.hosts.host import Host, LinkPlan, moved_folder
from engram.hosts.transcripts import Compaction, Said, Step, Transcript, Workspace, typed_text
from engram.memory.model import Memory
from engram.text import list_at, object_at, text_at, value_at

_UNCAPPED_ROOM = 100_000
_HOOK_TEXT = "<qwen:user-prompt-submit-context>"
_APPROVE = "Run `qwen mcp approve engram` in the project."
_APPROVE_HOOKS = "Start Qwen Code at the top of the project, and approve its hooks when asked; until then none runs."
_TOOLS = Tools(
    shells=("run_shell_command", "monitor"),
    editors=("edit", "write_file"),
    readers=("read_file",),
    matcher="^({})$",
    renames={"directory": "workdir"},
    exit_sign=r"(?m)^Exit Code: (-?\d{1,10})$",
)


class QwenEvent(Event):
    # What was typed, before slash commands and `@` files were expanded, if Qwen still knows it.
    renames: Mapping[str, str] = {"submitted_prompt": "prompt"}
    # No SessionStart: its text is dropped on a resume. No SubagentStart: its text reaches no built-in sub-agent.
    hooks = ("UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "PostCompact", "Stop", "SessionEnd")
    hook_timeout = HOOK_SECONDS * 1000  # it reads a number from 1000 up as milliseconds
    tools = _TOOLS
    prompt_brings_start = True
    shows_messages = True
    project_variable = "QWEN_PROJECT_DIR"

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        # An empty prompt follows each tool's result, and what is added to it does not outlive a resume.
        if self.kind == START or (self.kind == PROMPT and not self.prompt):
            self.kind = None
        # The result of another tool is put away in a file when it is long, and our text with it.
        if self.kind == PROMPT or self.text("tool_name") == "read_file":
            self.room = _UNCAPPED_ROOM


class QwenTranscript(Transcript):
    tools = _TOOLS

    def steps_in(self, record: dict[str, Any]) -> Iterator[Step]:
        if record.get("isSidechain"):
            return
        self.folder = text_at(record, "cwd") or self.folder
        parts = list_at(record, "message", "parts")
        if record.get("type") == "assistant":
            yield Said("agent", typed_text(parts))
        # Timers and notifications are also recorded as the user's, under other subtypes.
        elif record.get("type") == "user" and record.get("subtype") in (None, "mid_turn_user_message"):
            typed = [part for part in parts if not text_at(part, "text").startswith(_HOOK_TEXT)]
            yield Said("user", typed_text(text_at(record, "systemPayload", "displayText") or typed))
        elif record.get("subtype") == "chat_compression":
            yield Compaction()
        for part in parts:
            if call := object_at(part, "functionCall"):
                self.begin_call(text_at(call, "id"), call.get("name"), call.get("args"))
            elif reply := object_at(part, "functionResponse"):
                yield from self.end_call(text_at(reply, "id"), reply.get("response"))


class Qwen(Host):
    name = "qwen"
    title = "Qwen Code"
    folder = ".qwen"
    folder_variable = "QWEN_HOME"
    event_class = QwenEvent
    transcript_class = QwenTranscript
    instructions = ("QWEN.md", "AGENTS.md")
    follows_imports = True
    project_steps = (_APPROVE, _APPROVE_HOOKS)

    def attaches(self, file: str, memory: Memory) -> bool:
        return file.startswith(".qwen/rules/")

    def link(self, plan: LinkPlan) -> None:
        plan.hooks(plan.folder / "settings.json")
        plan.server(plan.folder / "settings.json", alwaysLoadTools=True)
        plan.block(plan.folder / "rules/engram.md")
        plan.skill()

    def trust_findings(self, plan: LinkPlan, subject: str) -> Iterator[Finding]:
        home = self.user_folder()
        settings = plan.settings_in(home / "settings.json") | plan.settings_in(plan.folder / "settings.json")
        if settings.get("disableAllHooks"):
            fix = "Take disableAllHooks out of its settings."
            yield Finding("warning", subject, "Qwen Code's hooks are turned off.", fix)
        if not plan.root:
            return
        project = os.path.normcase(plan.root)
        servers = plan.settings_in(moved_folder("QWEN_CODE_MCP_APPROVALS_PATH", home / "mcpApprovals.json"))
        if text_at(servers, project, "engram", "status") != "approved":
            yield Finding("warning", subject, "Qwen Code has not approved the engram MCP server.", _APPROVE)
        hooks = plan.settings_in(moved_folder("QWEN_CODE_HOOK_APPROVALS_PATH", home / "hookApprovals.json"))
        # With this setting, trusting the folder stands in for the approval.
        trusts_folders = value_at(plan.settings_in(home / "settings.json"), "security", "folderTrust", "enabled")
        if text_at(hooks, project, "status") != "approved" and not trusts_folders:
            yield Finding("warning", subject, "Qwen Code has not approved the project's hooks.", _APPROVE_HOOKS)

    def transcript_files(self, workspace: Workspace) -> Iterable[Path]:
        return moved_folder("QWEN_RUNTIME_DIR", self.user_folder()).glob("projects/*/chats/*.jsonl")


HOST = Qwen()
