"""OpenCode. It has plugins in place of hooks; ours, opencode.js, calls the hook in Claude Code's protocol."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from engram.hosts import texts
from engram.hosts.edits import Tools
from engram.hosts.events import Event
from engram.hosts.host import Host, LinkPlan, moved_folder
from engram.hosts.transcripts import LONGEST_RECORD, Compaction, Said, Step, Transcript, Workspace, typed_text
from engram.text import object_at, record_of, value_at

_SESSIONS = "SELECT id, directory, coalesce(time_updated, 0) / 1000.0 FROM session WHERE parent_id IS NULL"
_PARTS = """
    SELECT json_extract(message.data, '$.role'), part.data
    FROM part JOIN message ON message.id = part.message_id
    WHERE part.session_id = ? AND length(part.data) < ? AND json_valid(part.data) AND json_valid(message.data)
    AND json_extract(part.data, '$.type') IN ('text', 'tool', 'compaction')
    AND json_type(message.data, '$.summary') IS NOT 'true'
    ORDER BY message.time_created, message.id, part.id
"""


class OpenCodeEvent(Event):
    prompt_brings_start = True
    shows_messages = True
    project_variable = ""  # its folder stays that of the chat
    room = 190_000

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        self.prompt = _unquoted(self.prompt)


class OpenCodeTranscript(Transcript):
    """A session in the database at `path`."""

    tools = Tools(shells=("bash",), editors=("edit", "write", "multiedit", "apply_patch", "patch"), readers=("read",))
    """Those that the plugin watches."""
    size = 500_000  # the usual, as the file holds every other session too

    def records(self) -> Iterator[dict[str, Any]]:
        """The session's folder, and then the parts of its messages."""
        for (folder,) in _rows(self.path, "SELECT directory FROM session WHERE id = ?", self.name):
            yield {"cwd": folder}
        for role, data in _rows(self.path, _PARTS, self.name, LONGEST_RECORD):
            part = record_of(data)
            if not part.get("synthetic"):
                yield part | {"role": role, "timestamp": value_at(part, "state", "time", "end")}

    def steps_in(self, record: dict[str, Any]) -> Iterator[Step]:
        kind = record.get("type")
        if kind == "text" and record["role"] == "user":
            yield Said("user", _unquoted(typed_text(record)))
        elif kind == "text" and record["role"] == "assistant":
            yield Said("agent", typed_text(record))
        elif kind == "compaction":
            yield Compaction()
        elif kind == "tool":
            state = object_at(record, "state")
            self.begin_call(kind, record.get("tool"), state.get("input"))
            yield from self.end_call(kind, state | {"exitCode": value_at(state, "metadata", "exit")})


class OpenCode(Host):
    name = "opencode"
    title = "OpenCode"
    folder = ".opencode"
    event_class = OpenCodeEvent
    transcript_class = OpenCodeTranscript

    def instruction_files(self, root: Path) -> list[str]:
        if (root / "AGENTS.md").is_file():
            return ["AGENTS.md"]
        return ["AGENTS.md", "CLAUDE.md"]  # a link may be about to create the first

    def user_folder(self) -> Path:
        return moved_folder("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"

    def link(self, plan: LinkPlan) -> None:
        plan.own_file(plan.folder / "plugins/engram.js", Path(__file__).with_name("opencode.js").read_text("utf-8"))
        top = plan.root or plan.folder
        used, unused = top / "opencode.json", top / "opencode.jsonc"
        if unused.is_file() and not used.is_file():
            used, unused = unused, used
        instructions = ".opencode/engram.md" if plan.root else (plan.folder / "engram.md").as_posix()
        for path in (used, unused):
            plan.server_entry(path, ("mcp", "engram"), {"type": "local", "command": ["engram-mcp"]})
            plan.items(path, ("instructions",), [instructions])
        plan.withdraw(unused)
        # A new AGENTS.md would hide the CLAUDE.md that OpenCode falls back on.
        plan.own_file(plan.folder / "engram.md", texts.BOOTSTRAP)
        command = texts.with_header(texts.slash_prompt("$ARGUMENTS"), description=texts.SUMMARY)
        plan.own_file(plan.folder / "commands/engram.md", command)
        plan.skill()

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        path = moved_folder("XDG_DATA_HOME", Path.home() / ".local/share").absolute() / "opencode/opencode.db"
        for session_id, folder, updated in _rows(path, _SESSIONS):
            if workspace.holds(folder):
                yield OpenCodeTranscript(self.name, workspace, path, str(session_id), updated)


HOST = OpenCode()


def _rows(path: Path, sql: str, *parameters: object) -> Iterator[Any]:
    """The rows of a query. The file also holds credentials; only sessions, messages and parts are ever asked for."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        yield from database.execute(sql, parameters)


def _unquoted(prompt: str) -> str:
    """The prompt without the quotes that `opencode run` puts around its argument."""
    if prompt.startswith('"') and re.fullmatch(r'(?s)"(?:[^"\\]|\\.)*+"', prompt):
        return prompt[1:-1].replace('\\"', '"')
    return prompt
