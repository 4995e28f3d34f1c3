"""Factory's Droid. Its hooks speak Claude Code's protocol, but none fires for a failure or an automatic summary."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engram.errors import Finding
from engram.hosts.edits import Tools
from engram.hosts.events import START, Event, HookReply
from engram.hosts.host import Host, LinkPlan, first_present
from engram.hosts.transcripts import Compaction, Step, Transcript, last_lines, records_in
from engram.text import list_at, object_at, record_of, text_at, value_at

_FAILED = "Error: Command failed"
_ROLES = {"user": "user", "assistant": "agent"}
_TOOLS = Tools(
    shells=("Execute",),
    editors=("Edit", "Create", "ApplyPatch"),
    readers=("Read",),
    renames={"old_str": "old_string", "new_str": "new_string", "change_all": "replace_all"},
    exit_sign=r"(?m)^\[Process exited with code (-?\d{1,10})\]$",
)


class DroidEvent(Event):
    hooks = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd")
    tools = _TOOLS
    project_variable = "FACTORY_PROJECT_DIR"
    room = 100_000

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        self.summary_sign = self.transcript_path, b'"type":"compaction_state"'

    @property
    def is_from_subagent(self) -> bool:
        """Whether the transcript names a caller at its top. A sub-agent is a chat of its own."""
        return "callingSessionId" in next(records_in(Path(self.transcript_path)), {})

    @property
    def starts_turn(self) -> bool:
        """Whether a turn starts. A chat's start counts too, as `droid exec` has no prompt event."""
        if self.kind == START:
            return self.source != "compact" and not self.is_from_subagent
        return super().starts_turn

    @property
    def error(self) -> str:
        """The output of the commands that failed since a tool last succeeded. No event follows a failure."""
        failures: list[str] = []
        for line in reversed(last_lines(self.transcript_path, b'"type":"tool_result"')):
            results = list_at(record_of(line), "message", "content")
            errors = [text_at(result, "content") for result in results if value_at(result, "is_error")]
            failures += [error for error in errors if error.startswith(_FAILED)]
            if len(errors) < len(results):
                break
        return "\n".join(failures)

    def with_context(self, text: str) -> HookReply:
        """Adds text, or prints nothing. Droid would give the model an empty object in place of a later hook's text."""
        return super().with_context(text) if text else HookReply("")


class DroidTranscript(Transcript):
    tools = _TOOLS

    def folder_in(self, head: dict[str, Any]) -> str:
        return "" if "callingSessionId" in head else text_at(head, "cwd")

    def steps_in(self, record: dict[str, Any]) -> Iterator[Step]:
        self.folder = text_at(record, "cwd") or self.folder
        role = _ROLES.get(text_at(record, "message", "role"))
        # What hooks and Droid add is for the model or the screen alone.
        if role and text_at(record, "message", "visibility") not in ("llm_only", "user_only"):
            yield from self.steps_in_message(role, record)
        elif record.get("type") == "compaction_state":
            yield Compaction()


class Droid(Host):
    name = "droid"
    title = "Droid"
    folder = ".factory"
    home_variable = "FACTORY_HOME_OVERRIDE"
    event_class = DroidEvent
    transcript_class = DroidTranscript
    transcript_glob = "sessions/*/*.jsonl"
    project_steps = ("Trust the folder when Droid asks.",)
    instructions = ("AGENTS.md", "CLAUDE.md", ".factory/AGENTS.md")

    def link(self, plan: LinkPlan) -> None:
        # The older place is read only while there is no file in the newer.
        (name,) = first_present(plan.folder, "hooks.json", "hooks/hooks.json") or ["hooks.json"]
        settings = plan.folder / "settings.json"
        # An event in the hooks file hides the same event in the settings, so ours join the user's where those are.
        in_force = object_at(plan.settings_in(settings), "hooks").keys() - plan.settings_in(plan.folder / name).keys()
        plan.hooks(plan.folder / name, keys=(), events=[event for event in DroidEvent.hooks if event not in in_force])
        plan.hooks(settings, events=[event for event in DroidEvent.hooks if event in in_force])
        plan.server(plan.folder / "mcp.json")
        plan.block(plan.folder / "AGENTS.md")
        plan.skill()

    def trust_findings(self, plan: LinkPlan, subject: str) -> Iterator[Finding]:
        for path, event, position in plan.installed_hooks():
            if event == "UserPromptSubmit" and position:
                message = "Droid keeps only the first text that a prompt hook adds, and another runs before Engram's."
                yield Finding("warning", subject, message, f"Move Engram's entry to the top of {event} in {path}.")


HOST = Droid()
