"""The words in which a host's file describes its link. Each call adds one part, in the order of installing."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from engram.errors import EngramError
from engram.hosts import jsonc, texts
from engram.hosts.events import AFTER_TOOL, BEFORE_TOOL, START, Event
from engram.hosts.jsonc import Keys
from engram.hosts.parts import Generated, LinkPart, MarkedBlock, obsolete
from engram.hosts.structured_parts import SERVER, FormatVersion, Hooks, Items, Server, TomlServer, TomlSetting
from engram.hosts.values import object_at
from engram.text import read_source

SERVER_KEYS = ("mcpServers", "engram")
_AGENTS_FILE_LIMIT = 32768
"""How many bytes of an AGENTS.md Codex reads."""


class LinkPlan:
    """The parts of one host's link. `root` is the project, or None for the user's home."""

    def __init__(self, host_name: str, events: type[Event], root: Path | None, folder: Path) -> None:
        self.root = root
        self.folder = folder
        """The host's settings folder at that level."""
        self.parts: list[LinkPart] = []
        self.hook_command = f"engram agent-hook --host {host_name}"
        self._events = events

    def handler(self, options: str = "") -> dict[str, Any]:
        # A missing or failing program must not block anything. Windows PowerShell has no `||`, but shares this with sh.
        command = " ".join(filter(None, [self.hook_command, options, self._events.silencer]))
        return {"type": "command", "command": f"{command} ; exit 0", "timeout": self._events.hook_timeout}

    def hooks(
        self,
        path: Path,
        keys: Keys = ("hooks",),
        at_start: dict[str, Any] | None = None,
        events: Sequence[str] | None = None,
    ) -> None:
        """The host's hooks, or only these events, in Claude Code's shape. With no event, ours must not be there.

        Changing what this writes makes every Codex user approve the hooks again.
        """
        entries = {}
        for event in self._events.hooks if events is None else events:
            handler = at_start if at_start and self._events.kinds[event] == START else self.handler()
            entries[event] = self._matcher(event) | {"hooks": [handler]}
        part = Hooks(path, keys, entries)
        self.parts.append(part if entries else obsolete(part))

    def flat_hooks(self, path: Path, handler: dict[str, Any]) -> None:
        """The host's hooks, in the shape that has a format version and no group around a handler."""
        self.parts.append(FormatVersion(path, ("version",), shared=True))
        self.exact_hooks(path, {event: handler | self._matcher(event) for event in self._events.hooks})

    def exact_hooks(self, path: Path, entries: dict[str, dict[str, Any]]) -> None:
        self.parts.append(Hooks(path, ("hooks",), entries))

    def _matcher(self, event: str) -> dict[str, Any]:
        """The matcher of an event's entry, if it has one."""
        if self._events.kinds[event] in (BEFORE_TOOL, AFTER_TOOL):
            return {"matcher": self._events.tools.matcher.format("|".join(self._watched_tools(event)))}
        if event in self._events.matchers:
            return {"matcher": self._events.matchers[event]}
        return {}

    def _watched_tools(self, event: str) -> tuple[str, ...]:
        tools = self._events.tools
        if event.endswith("Failure"):
            return tools.shells
        acting = (*tools.editors, *tools.shells, *tools.delegates)
        # Two replies to a read hold twice as much of a folder's guidance.
        if self._events.kinds[event] == AFTER_TOOL or self._events.takes_context_before_tool:
            return (*tools.readers, *acting)
        return acting

    def server(self, path: Path, keys: Keys = SERVER_KEYS, **extra: object) -> None:
        """The MCP server, in the usual shape."""
        self.server_entry(path, keys, SERVER | extra)

    def common_server(self, path: Path) -> None:
        """The same in a `.mcp.json`, which several hosts read. `alwaysLoad` is for Claude Code."""
        self.parts.append(Server(path, SERVER_KEYS, SERVER | {"alwaysLoad": True}, shared=True))

    def server_entry(self, path: Path, keys: Keys, entry: dict[str, Any]) -> None:
        self.parts.append(Server(path, keys, entry))

    def toml_server(self, path: Path) -> None:
        self.parts.append(TomlServer(path))

    def toml_setting(self, path: Path, key: str, value: int, reason: str) -> None:
        self.parts.append(TomlSetting(path, key, f"{key} = {value} # engram: {reason}"))

    def items(self, path: Path, keys: Keys, items: list[str], *, shared: bool = False) -> None:
        self.parts.append(Items(path, keys, tuple(items), shared=shared))

    def block(self, path: Path, body: str = texts.BOOTSTRAP, marker: str = "engram", *, shared: bool = False) -> None:
        """Lines in a file that may be the user's: as a rule, the few that tell an agent about Engram."""
        self.parts.append(MarkedBlock(path, body, marker, shared=shared))

    def agents_bootstrap(self, path: Path) -> None:
        """The same in an AGENTS.md, which many hosts read."""
        self.parts.append(MarkedBlock(path, texts.BOOTSTRAP, read_limit=_AGENTS_FILE_LIMIT, shared=True))

    def own_file(self, path: Path, body: str = "") -> None:
        self.parts.append(Generated(path, body))

    def skill(self, folder: Path) -> None:
        self.parts.append(Generated(folder / "skills/engram/SKILL.md", texts.SKILL, shared=True))

    def common_skill(self) -> None:
        self.skill((self.root or Path.home()) / ".agents")

    def withdraw(self, path: Path) -> None:
        """Takes what is planned for this file out of it instead, as the host reads another in its place."""
        for number, part in enumerate(self.parts):
            if part.path == path:
                self.parts[number] = obsolete(part)

    def settings_in(self, path: Path) -> dict[str, Any]:
        """What a host's JSON file holds. Like the host, this takes one that it cannot read as empty."""
        try:
            return object_at(jsonc.parse(read_source(path)))
        except (EngramError, OSError, ValueError, RecursionError):
            return {}

    def read_toml(self, path: Path) -> dict[str, Any]:
        """What a host's TOML file holds; empty for a missing one. Raises ValueError for one that does not parse."""
        return tomllib.loads(read_source(path)) if path.is_file() else {}

    def installed_hooks(self) -> Iterator[tuple[Path, str, str | int]]:
        """The file, the event and the place in that event's list of each planned hook that is on disk."""
        for part in self.parts:
            if isinstance(part, Hooks):
                for event, keys in part.places(read_source(part.path)).items():
                    yield part.path, event, keys[-1]
