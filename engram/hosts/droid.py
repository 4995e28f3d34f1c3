"""Factory's Droid. Its hooks speak Claude Code's protocol, but none fires for a failure or an automatic summary."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.errors import Finding
from engram.hosts.edits import with_usual_names
from engram.hosts.events import START, Answer, Event
from engram.hosts.host import Host, moved_folder
from engram.hosts.transcripts import (
    Compaction,
    Said,
    Step,
    ToolCall,
    Transcript,
    Workspace,
    in_files,
    last_lines,
    record_of,
    records_in,
    typed_text,
)
from engram.hosts.values import list_at, object_at, text_at, value_at

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan

_CHANGING = "Execute|Edit|Create|ApplyPatch"
_HOOKS = {
    "SessionStart": "",
    "UserPromptSubmit": "",
    "PreToolUse": _CHANGING,
    "PostToolUse": f"Read|{_CHANGING}",
    "Stop": "",
}
_WATCHED_TOOLS = ("Read", *_CHANGING.split("|"))
_FAILED = "Error: Command failed"
_ROLES = {"user": "user", "assistant": "agent"}


class DroidEvent(Event):
    project_variable = "FACTORY_PROJECT_DIR"
    room = 100_000

    @property
    def is_from_subagent(self) -> bool:
        """A sub-agent is a chat of its own, which names its caller at the top of its transcript."""
        return "callingSessionId" in next(records_in(Path(self.text("transcript_path"))), {})

    @property
    def starts_turn(self) -> bool:
        """`droid exec` has no prompt event."""
        if self.kind == START:
            return self.text("source") != "compact" and not self.is_from_subagent
        return super().starts_turn

    @property
    def summary_sign(self) -> tuple[str, bytes] | None:
        return self.text("transcript_path"), b'"type":"compaction_state"'

    @property
    def tool_input(self) -> dict[str, Any]:
        return with_usual_names(super().tool_input)

    @property
    def error(self) -> str:
        """No event follows a failure, so it is read from the transcript when a tool next succeeds."""
        failures: list[str] = []
        for line in reversed(last_lines(self.text("transcript_path"), b'"type":"tool_result"')):
            results = list_at(record_of(line), "message", "content")
            failures += filter(None, map(_failure, results))
            if not all(value_at(result, "is_error") for result in results):
                break
        return "\n".join(failures)

    def with_context(self, text: str) -> Answer:
        """It would give the model an empty object as text, in place of what a later hook adds."""
        if not text:
            return Answer("")
        return super().with_context(text)


class Droid(Host):
    name = "droid"
    title = "Droid"
    has_transcripts = True
    event_class = DroidEvent
    project_steps = ("Trust the folder when Droid asks.",)

    def instruction_files(self, root: Path) -> list[str]:
        return ["AGENTS.md", "CLAUDE.md", ".factory/AGENTS.md"]

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        _link(plan, root / ".factory")

    def link_user(self, plan: "LinkPlan") -> None:
        _link(plan, _user_folder())

    def trust_findings(self, plan: "LinkPlan", subject: str) -> list[Finding]:
        for path, event, position in plan.installed_hooks():
            if event == "UserPromptSubmit" and position:
                message = "Droid keeps only the first text that a prompt hook adds, and another runs before Engram's."
                return [Finding("warning", subject, message, f"Move Engram's entry to the top of {event} in {path}.")]
        return []

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        paths = (_user_folder() / "sessions").glob("*/*.jsonl")
        return in_files(self.name, paths, partial(_steps, workspace))


HOST = Droid()


def _user_folder() -> Path:
    return moved_folder("FACTORY_HOME_OVERRIDE", Path.home()) / ".factory"


def _link(plan: "LinkPlan", folder: Path) -> None:
    _link_hooks(plan, folder)
    plan.server(folder / "mcp.json")
    plan.bootstrap(folder / "AGENTS.md")
    plan.common_skill()


def _link_hooks(plan: "LinkPlan", folder: Path) -> None:
    """An event in the hooks file hides the same event in the settings, so ours join the user's where those are."""
    hooks_file = _hooks_file(folder)
    settings = folder / "settings.json"
    in_force = object_at(plan.settings_in(settings), "hooks").keys() - plan.settings_in(hooks_file).keys()
    for_settings = {event: matcher for event, matcher in _HOOKS.items() if event in in_force}
    for_hooks_file = {event: matcher for event, matcher in _HOOKS.items() if event not in in_force}
    plan.grouped_hooks(hooks_file, for_hooks_file, keys=())
    plan.grouped_hooks(settings, for_settings)
    if not for_hooks_file:
        plan.withdraw(hooks_file)
    if not for_settings:
        plan.withdraw(settings)


def _hooks_file(folder: Path) -> Path:
    """The older place is read only while there is no file in the newer."""
    newer = folder / "hooks.json"
    older = folder / "hooks/hooks.json"
    if older.is_file() and not newer.is_file():
        return older
    return newer


def _failure(block: Any) -> str:
    output = text_at(block, "content")
    if value_at(block, "is_error") and output.startswith(_FAILED):
        return output
    return ""


def _own_records(workspace: Workspace, path: Path) -> Iterator[dict[str, Any]]:
    records = records_in(path)
    head = next(records, {})
    if workspace.holds(head.get("cwd")) and "callingSessionId" not in head:
        yield head
        yield from records


def _said_in(message: dict[str, Any]) -> Iterator[Said]:
    """What hooks and Droid add is for the model or the screen alone."""
    role = _ROLES.get(text_at(message, "role"))
    if role and message.get("visibility") not in ("llm_only", "user_only"):
        yield Said(role, typed_text(message.get("content")))


def _steps(workspace: Workspace, path: Path) -> Iterator[Step]:
    folder = ""
    running: dict[str, ToolCall] = {}
    for record in _own_records(workspace, path):
        folder = text_at(record, "cwd") or folder
        yield from _said_in(object_at(record, "message"))
        if record.get("type") == "compaction_state":
            yield Compaction()
        for block in list_at(record, "message", "content"):
            answered = text_at(block, "tool_use_id")
            if text_at(block, "name") in _WATCHED_TOOLS:
                running[text_at(block, "id")] = ToolCall(with_usual_names(object_at(block, "input")), folder)
            elif answered in running:
                call = running.pop(answered)
                call.error = _failure(block)
                yield call
