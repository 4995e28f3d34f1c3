"""A host's past chats, each read as a stream of steps.

The formats are the hosts' own and change without notice, so a record of any unexpected shape is skipped.
Host files import this in hooks, so it compiles no pattern as it loads.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from engram.hosts.edits import Edit, ToolResult, Tools, changing_edits, command_of
from engram.text import list_at, record_of, text_at, value_at

LONGEST_RECORD = 4 * 1024 * 1024
HANDED_BACK = "[End-of-turn check]"
"""How our complaint at the end of a turn starts. Some hosts record it as the user's message."""
KEPT_AT_EACH_END = 4000
"""How many letters are kept of a long output's head, and of its tail."""
_OUR_ADDITION = "\n\nEngram: "
_TAIL_SIZE = 1024 * 1024
_BUFFER_SIZE = 256 * 1024
_HOST_TAGS = (
    r"system[-_]reminder|hook_context|session_context|environment_context|ide_\w{1,20}|task-notification"
    r"|subagent_notification|teammate-message|cross-session-message|(?:local-)?command-(?:std\w{3}|caveat|message)"
    r"|bash-(?:input|stdout|stderr)"
)
_INJECTED = rf"<({_HOST_TAGS})(?:\s[^<>]{{0,500}})?>(?s:.*?)(?:</\1>|\Z)"
_CLIENT_TEXT = ("<command-", "<local-command-", "[Request interrupted", HANDED_BACK)
_AFTER_IDE_CONTEXT = "My request for Codex:"


class Said(NamedTuple):
    """A message. A later one with the same key replaces it."""

    role: str
    """user or agent; or rewind, which takes back the message with this key and all after it."""
    text: str
    key: str = ""


class ToolCall(NamedTuple):
    """A command, read or edit that the agent asked for, with its arguments under their usual names."""

    arguments: dict[str, Any]
    folder: str
    """Where a command ran, and where relative paths start."""
    result: ToolResult
    """Its output is the head and tail, without what hooks added. Only a command or a failure has any."""
    time: float
    """When it ended, in seconds since 1970; 0 if that is not recorded."""
    branch: str = ""
    """The one that was checked out, if that is recorded."""

    @property
    def command(self) -> str:
        return command_of(self.arguments)

    @property
    def error(self) -> str:
        """The output of a command that failed."""
        return self.result.output if self.result.failed and self.command else ""

    @property
    def edits(self) -> list[Edit]:
        """The changes to files, with whole paths. If the call failed, they were only tried."""
        return changing_edits(self.arguments, self.folder)


class Compaction:
    """The chat was summarised, and lost what it had been given."""


Step = Said | ToolCall | Compaction


class Workspace:
    """The folders whose chats are wanted: a project and its worktrees."""

    def __init__(self, roots: list[Path], has_subfolders: bool = True) -> None:
        self.roots = roots
        self.has_subfolders = has_subfolders

    def holds(self, folder: object) -> bool:
        if not isinstance(folder, str) or "\0" in folder or not os.path.isabs(folder):
            return False
        path = Path(os.path.realpath(folder.encode("utf-8", "replace").decode()))
        if not self.has_subfolders:
            return path in self.roots
        for place in (path, *path.parents):
            if place in self.roots:
                return True
            if os.path.exists(place / ".git"):  # a repository inside this one is another workspace
                return False
        return False


class Transcript:
    """One chat. This is the walk over its records; a host's subclass says what each record means."""

    tools: Tools
    branch = ""
    with_calls = True

    def __init__(self, host: str, workspace: Workspace, path: Path, name: str, updated: float) -> None:
        self.host = host
        self.workspace = workspace
        self.path = path
        self.name = name
        self.updated = updated

    @property
    def size(self) -> int:
        """About how many bytes reading it takes."""
        with suppress(OSError):
            return self.path.stat().st_size
        return 0

    def is_ours(self) -> bool:
        """Whether a person held it in the workspace. Any other chat reads as empty."""
        return self.workspace.holds(self.folder_in(next(self.records(), {})))

    def steps(self, with_calls: bool = True) -> Iterator[Step]:
        """What was said and done, in order. One walk must end before the next begins."""
        self.with_calls = with_calls
        records = self.records()
        head = next(records, {})
        self.folder = self.folder_in(head)
        if not self.workspace.holds(self.folder):
            return
        self._running: dict[str, tuple[dict[str, Any], str]] = {}
        for record in chain([head], records):
            self.timestamp = record.get("timestamp")
            yield from self.steps_in(record)

    def read(self) -> Iterator[Said]:
        """Only what was said. Most of a long chat is the output of tools, which this need not work through."""
        return (step for step in self.steps(with_calls=False) if isinstance(step, Said))

    def records(self) -> Iterator[dict[str, Any]]:
        return records_in(self.path, self.with_calls)

    def folder_in(self, head: dict[str, Any]) -> str:
        """Where the chat began, by its first record. Empty for a sub-agent's, whose prompts nobody typed."""
        return text_at(head, "cwd")

    def steps_in(self, record: dict[str, Any]) -> Iterable[Step]:
        raise NotImplementedError

    def begin_call(self, key: str, tool: object, given: Any) -> None:
        """Notes a call of a watched tool, until its result comes."""
        if self.with_calls and tool in (*self.tools.shells, *self.tools.editors, *self.tools.readers):
            arguments = self.tools.arguments(given)
            workdir = text_at(arguments, "workdir")
            arguments.pop("workdir", None)
            folder = os.path.join(self.folder, workdir) if workdir else self.folder
            self._running[key] = arguments, folder

    def end_call(self, key: str, response: Any, is_error: bool = False) -> Iterator[ToolCall]:
        """The call that this response ends, if it was noted."""
        if key in self._running:
            arguments, folder = self._running.pop(key)
            result = self.tools.result(response, is_error)
            if command_of(arguments):
                result = result._replace(output=_head_and_tail(result.output))
            else:
                result = ToolResult(_head_and_tail(result.output) if result.is_error else "", None, result.is_error)
            yield ToolCall(arguments, folder, result, _seconds(self.timestamp), self.branch)

    def steps_in_message(self, role: str, record: dict[str, Any]) -> Iterator[Step]:
        """The steps in a record that holds a message of Anthropic's shape, as several hosts' do."""
        if text := typed_text(value_at(record, "message", "content")):
            yield Said(role, text)
        for block in list_at(record, "message", "content"):
            kind = value_at(block, "type")
            if kind == "tool_use":
                self.begin_call(text_at(block, "id"), block.get("name"), block.get("input"))
            elif kind == "tool_result":
                response = self.response_in(record, block)
                yield from self.end_call(text_at(block, "tool_use_id"), response, bool(block.get("is_error")))

    def response_in(self, record: dict[str, Any], block: dict[str, Any]) -> Any:
        """The tool's response in a result of such a message."""
        content = block.get("content")
        return content if isinstance(content, str) else typed_text(content)


def _head_and_tail(output: str) -> str:
    """An output as `ToolCall` keeps it. Cuts fall between lines, so that a credential can still be told and masked."""
    output = _without_injected(output).partition(_OUR_ADDITION)[0]
    if len(output) <= 2 * KEPT_AT_EACH_END:
        return output
    head = output[:KEPT_AT_EACH_END]
    tail = output[-KEPT_AT_EACH_END:]
    return "\n…\n".join([head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail])


def _seconds(timestamp: Any) -> float:
    """A time in ISO 8601, or in milliseconds, as seconds since 1970."""
    import datetime  # no hook needs it

    try:
        if isinstance(timestamp, str):
            return datetime.datetime.fromisoformat(timestamp).timestamp()
        return float(timestamp) / 1000
    except (ValueError, TypeError, OverflowError, OSError):
        return 0


def records_in(path: Path, with_results: bool = True) -> Iterator[dict[str, Any]]:
    """The JSON object on each line. A line too long to be anything but an output or an image is passed over."""
    with suppress(OSError), path.open("rb", buffering=_BUFFER_SIZE) as file:
        starts_line = True
        while piece := file.readline(LONGEST_RECORD):
            if starts_line and (with_results or not _is_only_results(piece)):
                record = record_of(piece)
                if record:
                    yield record
            starts_line = piece.endswith(b"\n")


def _is_only_results(line: bytes) -> bool:
    """Whether it is a message of Anthropic's shape with results and no text. A quote inside a string is escaped."""
    return bool(re.search(rb'"type": ?"tool_result"', line[:1000])) and b'"text"' not in line


def last_lines(path: str, sign: bytes) -> list[bytes]:
    """The lines near the end of a transcript that hold the sign."""
    if not os.path.isfile(path):
        return []
    with open(path, "rb") as file:
        file.seek(max(0, os.path.getsize(path) - _TAIL_SIZE))
        return [line for line in file if sign in line]


def typed_text(content: Any) -> str:
    """The text of a message, without what a hook or the client put into it."""
    blocks = content if isinstance(content, list) else [content]
    typed = []
    for block in blocks:
        if value_at(block, "thought"):
            continue
        text = block if isinstance(block, str) else text_at(block, "text")
        if "Context from my IDE setup" in text[:100]:
            text = text.rpartition(_AFTER_IDE_CONTEXT)[2]
        text = _without_injected(text).strip()
        if text and not text.startswith(_CLIENT_TEXT):
            typed.append(text)
    return "\n".join(typed)


def _without_injected(text: str) -> str:
    if "<" not in text:  # spares compiling the pattern
        return text
    return re.sub(_INJECTED, "", text)
