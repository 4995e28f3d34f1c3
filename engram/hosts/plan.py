"""The words in which a host's file describes its link. Each call adds one part, in the order of installing."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from engram.errors import EngramError
from engram.hosts import jsonc, texts
from engram.hosts.events import START, Event
from engram.hosts.json_parts import FormatVersion, Hooks, Items, Server, TomlServer, TomlSetting
from engram.hosts.jsonc import Keys
from engram.hosts.parts import Block, Generated, Part, obsolete
from engram.hosts.values import object_at
from engram.text import read_source

SERVER_KEYS = ("mcpServers", "engram")
Handler = dict[str, Any]
_SERVER: dict[str, Any] = {"command": "engram-mcp", "args": []}
_HOOK_SECONDS = 20
START_PAGES = 10
_AGENTS_FILE_LIMIT = 32768
"""How many bytes of an AGENTS.md Codex reads."""


class LinkPlan:
    """`root` is the project, or None for the user's home."""

    def __init__(self, host_name: str, root: Path | None) -> None:
        self.root = root
        self.parts: list[Part] = []
        self.hook_command = f"engram agent-hook --host {host_name}"
        self.hook_seconds = _HOOK_SECONDS

    def read_toml(self, path: Path) -> dict[str, Any]:
        """Empty for a missing file. Raises ValueError for one that does not parse."""
        if not path.is_file():
            return {}
        return tomllib.loads(read_source(path))

    def hooks(self, path: Path, entries: dict[str, dict[str, Any]], keys: Keys = ("hooks",)) -> None:
        """An entry for each event, exactly as given."""
        self.parts.append(Hooks(path, keys, entries))

    def handler(self, options: str = "", timeout: int = _HOOK_SECONDS) -> Handler:
        # A missing or failing program must not block anything. Windows PowerShell has no `||`, but shares this with sh.
        command = f"{self.hook_command} {options}".strip()
        return {"type": "command", "command": f"{command} ; exit 0", "timeout": timeout}

    def paged_handlers(self) -> list[Handler]:
        """For a host that caps each reply: several hooks, each of which gives one page of what a chat starts with."""
        return [self.handler(f"--page {page}/{START_PAGES}") for page in range(1, START_PAGES + 1)]

    def grouped_hooks(
        self,
        path: Path,
        matchers: Mapping[str, str],
        keys: Keys = ("hooks",),
        timeout: int = _HOOK_SECONDS,
        at_start: list[Handler] | None = None,
    ) -> None:
        """Hooks in Claude Code's shape. `matchers` gives each event's tools, or "" for no matcher.

        Changing what this writes makes every Codex user approve the hooks again.
        """
        entries: dict[str, dict[str, Any]] = {}
        for event, matcher in matchers.items():
            handlers = [self.handler(timeout=timeout)]
            if at_start and Event.kinds.get(event) == START:
                handlers = at_start
            if matcher:
                entries[event] = {"matcher": matcher, "hooks": handlers}
            else:
                entries[event] = {"hooks": handlers}
        self.hooks(path, entries, keys)

    def format_version(self, path: Path) -> None:
        self.parts.append(FormatVersion(path, ("version",), shared=True))

    def server(self, path: Path, **extra: object) -> None:
        """The MCP server, in the usual shape."""
        self.server_entry(path, SERVER_KEYS, {**_SERVER, **extra})

    def common_server(self, path: Path) -> None:
        """The same in a `.mcp.json`, which several hosts read. `alwaysLoad` is for Claude Code."""
        self.parts.append(Server(path, SERVER_KEYS, {**_SERVER, "alwaysLoad": True}, shared=True))

    def server_entry(self, path: Path, keys: Keys, entry: dict[str, Any]) -> None:
        self.parts.append(Server(path, keys, entry))

    def toml_server(self, path: Path) -> None:
        self.parts.append(TomlServer(path))

    def toml_setting(self, path: Path, key: str, value: int, reason: str) -> None:
        self.parts.append(TomlSetting(path, key, f"{key} = {value} # engram: {reason}"))

    def items(self, path: Path, keys: Keys, items: list[str], *, shared: bool = False) -> None:
        self.parts.append(Items(path, keys, tuple(items), shared=shared))

    def block(self, path: Path, body: str, marker: str = "engram") -> None:
        self.parts.append(Block(path, body, marker))

    def bootstrap(self, path: Path, *, shared: bool = False) -> None:
        """The few lines that tell an agent about Engram, in a file that may be the user's."""
        self.parts.append(Block(path, texts.BOOTSTRAP, shared=shared))

    def agents_bootstrap(self, path: Path) -> None:
        """The same in an AGENTS.md, which many hosts read."""
        self.parts.append(Block(path, texts.BOOTSTRAP, read_limit=_AGENTS_FILE_LIMIT, shared=True))

    def own_file(self, path: Path, body: str = "") -> None:
        self.parts.append(Generated(path, body))

    def skill(self, folder: Path) -> None:
        self.parts.append(Generated(folder / "skills/engram/SKILL.md", texts.SKILL, shared=True))

    def common_skill(self) -> None:
        self.skill((self.root or Path.home()) / ".agents")

    def withdraw(self, path: Path) -> None:
        """What is planned for this file must not be there instead, as the host reads another in its place."""
        for number, part in enumerate(self.parts):
            if part.path == path:
                self.parts[number] = obsolete(part)

    def settings_in(self, path: Path) -> dict[str, Any]:
        """What a host's JSON file holds. Like the host, this takes one that it cannot read as empty."""
        try:
            return object_at(jsonc.parse(read_source(path)))
        except (EngramError, OSError, ValueError, RecursionError):
            return {}

    def installed_hooks(self) -> Iterator[tuple[Path, str, str | int]]:
        """The file, the event and the place in that event's list of each planned hook that is on disk."""
        for part in self.parts:
            if isinstance(part, Hooks):
                for event, keys in part.places(read_source(part.path)).items():
                    yield part.path, event, keys[-1]
