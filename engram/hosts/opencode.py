"""OpenCode. It has plugins in place of hooks; ours, opencode.js, calls the hook in Claude Code's protocol."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.hosts import texts
from engram.hosts.events import Event
from engram.hosts.host import Host, moved_folder
from engram.hosts.transcripts import (
    LONGEST_RECORD,
    Compaction,
    Said,
    Step,
    ToolCall,
    Transcript,
    Workspace,
    record_of,
    typed_text,
)
from engram.hosts.values import object_at, text_at, value_at

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan

_SESSIONS = "SELECT id, directory, coalesce(time_updated, 0) / 1000.0 FROM session WHERE parent_id IS NULL"
_PARTS = """
    SELECT json_extract(message.data, '$.role'), part.data
    FROM part JOIN message ON message.id = part.message_id
    WHERE part.session_id = ? AND length(part.data) < ? AND json_valid(part.data) AND json_valid(message.data)
    AND json_extract(part.data, '$.type') IN ('text', 'tool', 'compaction')
    AND json_type(message.data, '$.summary') IS NOT 'true'
    ORDER BY message.time_created, message.id, part.id
"""
_WATCHED_TOOLS = ("read", "bash", "edit", "write", "multiedit", "apply_patch", "patch")


class OpenCodeEvent(Event):
    prompt_brings_start = True
    shows_messages = True
    project_variable = ""  # its folder stays that of the chat
    room = 190_000

    @property
    def prompt(self) -> str:
        return _unquoted(super().prompt)


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    has_transcripts = True
    event_class = OpenCodeEvent

    def instruction_files(self, root: Path) -> list[str]:
        if (root / "AGENTS.md").is_file():
            return ["AGENTS.md"]
        return ["AGENTS.md", "CLAUDE.md"]  # a link may be about to create the first

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        _link(plan, root / ".opencode", root, ".opencode/engram.md")

    def link_user(self, plan: "LinkPlan") -> None:
        folder = moved_folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"
        _link(plan, folder, folder, (folder / "engram.md").as_posix())

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        for session_id, folder, updated in _rows(_SESSIONS):
            if workspace.holds(folder):
                yield Transcript(self.name, str(session_id), updated, partial(_steps, session_id, folder))


HOST = OpenCode()


def _link(plan: "LinkPlan", folder: Path, settings_folder: Path, bootstrap_name: str) -> None:
    plan.own_file(folder / "plugins/engram.js", Path(__file__).with_name("opencode.js").read_text("utf-8"))
    used, unused = _settings_files(settings_folder)
    for path in (used, unused):
        plan.server_entry(path, ("mcp", "engram"), {"type": "local", "command": ["engram-mcp"]})
        plan.items(path, ("instructions",), [bootstrap_name])
    plan.withdraw(unused)
    # A new AGENTS.md would hide the CLAUDE.md that OpenCode falls back on.
    plan.own_file(folder / "engram.md", texts.BOOTSTRAP)
    command = texts.with_header(texts.slash_prompt("$ARGUMENTS"), description=texts.SUMMARY)
    plan.own_file(folder / "commands/engram.md", command)
    plan.common_skill()


def _settings_files(folder: Path) -> tuple[Path, Path]:
    """The file to use, then the other."""
    plain = folder / "opencode.json"
    commented = folder / "opencode.jsonc"
    if commented.is_file() and not plain.is_file():
        return commented, plain
    return plain, commented


def _rows(sql: str, *parameters: object) -> Iterator[Any]:
    """The file also holds OpenCode's credentials; only its session, message and part tables are ever asked for."""
    path = moved_folder("XDG_DATA_HOME", Path.home() / ".local/share").absolute() / "opencode/opencode.db"
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        yield from database.execute(sql, parameters)


def _parts(session_id: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for role, data in _rows(_PARTS, session_id, LONGEST_RECORD):
        part = record_of(data)
        if not part.get("synthetic"):
            yield role, part


def _said_in(role: str, part: dict[str, Any]) -> Iterator[Said]:
    if role == "user":
        yield Said("user", _unquoted(typed_text(part)))
    elif role == "assistant":
        yield Said("agent", typed_text(part))


def _steps(session_id: str, folder: str) -> Iterator[Step]:
    for role, part in _parts(session_id):
        if part.get("type") == "text":
            yield from _said_in(role, part)
        elif part.get("type") == "compaction":
            yield Compaction()
        elif part.get("tool") in _WATCHED_TOOLS:
            yield _finished(object_at(part, "state"), folder)


def _finished(state: dict[str, Any], folder: str) -> ToolCall:
    call = ToolCall(object_at(state, "input"), folder)
    if value_at(state, "metadata", "exit"):
        call.error = text_at(state, "output")
    return call


def _unquoted(prompt: str) -> str:
    """`opencode run` puts quotes around its argument."""
    if prompt.startswith('"') and re.fullmatch(r'(?s)"(?:[^"\\]|\\.)*+"', prompt):
        return prompt[1:-1].replace('\\"', '"')
    return prompt
