"""Codex. Its hooks speak Claude Code's protocol, but it skips them in silence until the user trusts each one."""

import json
import re
import subprocess
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from engram import __version__
from engram.errors import Finding
from engram.hosts.edits import PATCH_START, ToolResult, Tools
from engram.hosts.events import Event
from engram.hosts.host import Host, LinkPlan, first_present
from engram.hosts.transcripts import Compaction, Said, Step, Transcript, last_lines, typed_text
from engram.text import list_at, object_at, read_source, record_of, text_at, value_at

_START_ROOM = 200_000
ANSWER_SECONDS = 10
_TRUST_PROJECT = "Start Codex in the project and trust it when asked; until then Codex ignores .codex/."
_TRUST_HOOKS = "In Codex, open /hooks and trust each Engram hook; until then Codex skips them without a word."
_ROLES = {"UserMessage": "user", "AgentMessage": "agent", "user_message": "user", "agent_message": "agent"}
_RECORDED_TOOLS = Tools(
    shells=("exec_command", "shell_command"),
    editors=("apply_patch",),
    renames={"cmd": "command"},
    exit_sign=r"\A(?:.*\n){0,2}?(?:Process exited with code|Exit code:) (-?\d{1,10})\n",
)
"""The tools as transcripts name them. Hooks have other names."""


class CodexEvent(Event):
    renames: Mapping[str, str] = {"turn_id": "prompt_id"}
    hooks = (
        "SessionStart",
        "SubagentStart",
        "UserPromptSubmit",
        "PreToolUse",
        "PostToolUse",
        "Stop",
        "SubagentStop",
        "SessionEnd",
    )
    tools = Tools(shells=("Bash",), editors=("apply_patch",))  # files are read through the shell
    takes_context_before_tool = True
    shows_messages = True
    project_variable = ""  # it sets none

    def read_result(self) -> ToolResult:
        """The event's output, with the exit code from the transcript, which has it by now."""
        result = super().read_result()
        if self.command and self.text("tool_use_id"):
            for line in reversed(last_lines(self.transcript_path, b'"exit_code"')):
                item = object_at(record_of(line), "payload", "item")
                if item.get("id") == self.text("tool_use_id"):
                    return self.tools.result({"output": result.output, "exitCode": item.get("exit_code")})
        return result


class CodexTranscript(Transcript):
    """A chat in either shape: as completed items, or as the events and calls that Codex wrote before 0.148."""

    tools = _RECORDED_TOOLS
    _has_items = True
    """The shape of the current turn. The newer also has the calls, which must not count again."""

    def folder_in(self, head: dict[str, Any]) -> str:
        return "" if value_at(head, "payload", "source", "subagent") else text_at(head, "payload", "cwd")

    def steps_in(self, record: dict[str, Any]) -> Iterator[Step]:
        item = object_at(record, "payload")
        if record.get("type") == "turn_context":
            self.folder = text_at(item, "cwd") or self.folder
        if item.get("type") == "item_completed":
            item = object_at(item, "item")
        kind = text_at(item, "type")
        if kind in ("UserMessage", "user_message"):
            self._has_items = kind == "UserMessage"
        # What agents say to each other has the older name of a reply, but is no event.
        if kind in _ROLES and record.get("type") != "response_item":
            yield Said(_ROLES[kind], typed_text(item.get("content") or item.get("message")))
        elif kind in ("ContextCompaction", "context_compacted"):
            yield Compaction()
        elif kind in ("FileChange", "patch_apply_end"):
            self.begin_call(kind, "apply_patch", _as_patch(object_at(item, "changes")))
            yield from self.end_call(kind, item, item.get("status") in ("failed", "declined"))
        elif kind == "CommandExecution" and list_at(item, "command"):  # as in ["/bin/bash", "-lc", "make test"]
            self.begin_call(kind, "exec_command", {"cmd": item["command"][-1], "workdir": _path(text_at(item, "cwd"))})
            response = {"output": item.get("aggregated_output"), "exitCode": item.get("exit_code")}
            yield from self.end_call(kind, response, item.get("status") in ("failed", "declined"))
        elif kind == "function_call" and not self._has_items:
            self.begin_call(text_at(item, "call_id"), item.get("name"), item.get("arguments"))
        elif kind == "function_call_output":
            head, mark, output = text_at(item, "output").partition("\nOutput:\n")
            response = {"output": output if mark else head, "exitCode": self.tools.exit_code(None, f"{head}\n")}
            yield from self.end_call(text_at(item, "call_id"), response, is_error=not mark)


def _path(folder: str) -> str:
    """A folder that is recorded as a path or as a `file:` URL, as a path."""
    from urllib.request import url2pathname  # too heavy for a hook

    return url2pathname(folder.removeprefix("file://")) if folder.startswith("file://") else folder


def _as_patch(changes: dict[str, Any]) -> str:
    """The recorded changes to files, in the format of `apply_patch`."""
    lines = [PATCH_START]
    for path, change in changes.items():
        lines.append(f"*** {text_at(change, 'type').capitalize()} File: {path}")
        if destination := text_at(change, "move_path"):
            lines.append(f"*** Move to: {destination}")
        lines += text_at(change, "unified_diff").splitlines()
        lines += [f"+{line}" for line in text_at(change, "content").splitlines()]
    return "\n".join([*lines, "*** End Patch"])


class Codex(Host):
    name = "codex"
    title = "Codex"
    folder = ".codex"
    folder_variable = "CODEX_HOME"
    event_class = CodexEvent
    transcript_class = CodexTranscript
    transcript_glob = "sessions/**/rollout-*.jsonl"
    instructions_limit = 32768
    reads_main_checkout = True
    project_steps = (_TRUST_PROJECT,)
    steps = (_TRUST_HOOKS,)

    def instruction_files(self, root: Path) -> list[str]:
        return first_present(root, "AGENTS.override.md", "AGENTS.md")

    def link(self, plan: LinkPlan) -> None:
        config = plan.folder / "config.toml"
        # Each hook must be trusted by itself, so the start is one reply with a raised cap. A token is 4 bytes there.
        at_start = plan.handler(f"--room {_START_ROOM}") | {"additionalContextLimit": _START_ROOM // 4}
        plan.hooks(plan.folder / "hooks.json", at_start=at_start)
        plan.toml_server(config)
        # Codex otherwise gives a server one second.
        plan.toml_setting(config, "mcp_optional_startup_grace_ms", 10000, "wait for its tools before the first request")
        top = plan.root or plan.folder
        for name in ["AGENTS.md", *first_present(top, "AGENTS.override.md")]:
            plan.agents_bootstrap(top / name)
        plan.skill()

    def trust_findings(self, plan: LinkPlan, subject: str) -> Iterator[Finding]:
        import tomllib  # no hook needs it

        path = self.user_folder() / "config.toml"
        try:
            config = tomllib.loads(read_source(path)) if path.is_file() else {}
        except ValueError as error:
            fix = "Correct it; Codex cannot start either."
            yield Finding("error", subject, f"{path} is not valid TOML: {error}", fix)
            return
        if plan.root and value_at(config, "projects", str(plan.root), "trust_level") != "trusted":
            yield Finding("warning", subject, "Codex does not trust this project yet.", _TRUST_PROJECT)
        keys = [f"{file}:{_snake_case(event)}:{position}:0" for file, event, position in plan.installed_hooks()]
        if not all(value_at(config, "hooks", "state", key, "trusted_hash") for key in keys):
            yield Finding("warning", subject, "Codex has not been told to trust Engram's hooks.", _TRUST_HOOKS)
        elif any(_is_skipped(hook) for hook in _listed_hooks(plan.root or Path.home()) if text_at(hook, "key") in keys):
            message = "Codex skips a hook of Engram's that has changed since you trusted it, or is turned off."
            yield Finding("warning", subject, message, _TRUST_HOOKS)


HOST = Codex()


def _snake_case(name: str) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", name).lower()


def _is_skipped(hook: dict[str, Any]) -> bool:
    return hook.get("trustStatus") in ("untrusted", "modified") or hook.get("enabled") is False


def _listed_hooks(folder: Path) -> list[Any]:
    """The hooks as Codex lists them; none if it cannot be asked. Only it knows whether a stored hash still fits."""
    import shutil  # no hook needs it

    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "engram", "version": __version__}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(folder)]}},
    ]
    command = [shutil.which("codex") or "codex", "app-server", "-c", "features.plugins=false"]
    with (
        suppress(OSError),
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server,
    ):
        assert server.stdin and server.stdout
        # It ends, without answering, as soon as its input does.
        server.stdin.write("".join(f"{json.dumps(request)}\n" for request in requests).encode())
        server.stdin.flush()
        deadline = threading.Timer(ANSWER_SECONDS, server.terminate)
        deadline.start()
        reply = next((reply for reply in map(record_of, server.stdout) if reply.get("id") == 2), {})
        deadline.cancel()
        server.terminate()
        return [hook for listed in list_at(reply, "result", "data") for hook in list_at(listed, "hooks")]
    return []
