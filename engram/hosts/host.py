"""What every agent host provides, the words in which it describes its link, and the table of hosts.

A host's file subclasses `Host`, and overrides what applies to it. It is imported only when that host is asked for.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.errors import EngramError, Finding, UsageError
from engram.hosts.events import AFTER_TOOL, BEFORE_TOOL, START, Event
from engram.hosts.transcripts import Transcript, Workspace
from engram.lazy import OnFirstUse
from engram.memory.model import Memory
from engram.text import object_at, read_source, text_at

# Host files run in every hook, and few of those plan a link.
if TYPE_CHECKING:
    from engram.hosts import jsonc, parts, texts
else:
    jsonc = OnFirstUse("engram.hosts.jsonc")
    parts = OnFirstUse("engram.hosts.parts")
    texts = OnFirstUse("engram.hosts.texts")

HOSTS = ("claude", "codex", "gemini", "opencode", "copilot", "qwen", "droid", "cursor", "windsurf", "agents-md")
"""Each has the file of its name. agents-md stays last, as the choice for any other agent."""
SERVER_KEYS = ("mcpServers", "engram")
_AGENTS_FILE_LIMIT = 32768
"""How many bytes of an AGENTS.md Codex reads."""

LiveFile = tuple[Path, dict[str, str]]
"""A path, and the front matter that the host wants there."""


class Host:
    """A program that runs a coding agent."""

    name: str
    title: str
    folder = ".agents"
    """Its settings folder, in a project and in the user's home."""
    folder_variable = ""
    """The environment variable that moves the one in the home."""
    home_variable = ""
    """The one that moves the home itself, for this host alone."""
    event_class = Event
    transcript_class: type[Transcript] | None = None
    transcript_glob = ""
    """Where its chats are, in the user's folder."""
    project_steps: tuple[str, ...] = ()
    """What is left for the user to do after linking a project."""
    steps: tuple[str, ...] = ()
    """What is left for the user to do after a link at either level."""
    reads_main_checkout = False
    """Whether, in a linked worktree, it takes its hooks and its trust from the repository's main checkout."""
    other_programs: tuple[str, ...] = ()
    """What starts it, besides a program of its own name."""
    home_signs: tuple[str, ...] = ()
    """Globs in the user's home that show it to be installed when no program does. `link` creates none of them."""
    link_sign = ("", "")
    """For a host with a context file: a file of a project, and a text that it holds once the host is linked."""

    borrows_context_of = ""
    """The host whose context file it reads too."""
    instructions: tuple[str, ...] = ()
    """Its `instruction_files`, if they are the same in every project."""
    rule_folders: tuple[str, ...] = ()
    """Where it finds rule files, from the top of the project."""
    follows_imports = False
    """Whether a line `@path` in its instruction files pulls that file in."""
    instructions_limit: int | None = None
    """How many bytes of an instruction file it reads."""

    def instruction_files(self, root: Path) -> list[str]:
        """The files that it reads by itself as a chat starts, from the top of the project."""
        return list(self.instructions)

    def attaches(self, file: str, memory: Memory) -> bool:
        """Whether it gives the model one more file by itself, at the moment when a memory taken from it applies."""
        # A rule file comes if it is always on, or has globs. With only a description, the model may not ask for it.
        return self.is_rule_file(file) and (memory.always or bool(memory.items("applies_to")))

    def is_rule_file(self, file: str) -> bool:
        return file.startswith(self.rule_folders)

    def hook_files(self, root: Path) -> list[Path]:
        """For a host that also runs the hooks in Claude Code's settings: where its own are, at both levels."""
        return []

    def user_folder(self) -> Path:
        home = moved_folder(self.home_variable, Path.home())
        return moved_folder(self.folder_variable, home / self.folder)

    def link(self, plan: "LinkPlan") -> None:
        """Adds the parts of its link to the plan, which is for a project or for the user's home."""
        raise NotImplementedError

    def trust_findings(self, plan: "LinkPlan", subject: str) -> Iterable[Finding]:
        """The steps not yet taken, for a host that would otherwise ignore the link in silence."""
        return ()

    def live_file(self, root: Path) -> LiveFile | None:
        """The context file in a project, for a host that caps its hooks' replies or has no hooks."""
        return None

    def is_linked_for_context(self, root: Path) -> bool:
        """Whether it is to have a context file. Every approval asks this, so it takes no more than a look."""
        file, text = self.link_sign
        return bool(file) and mentions(root / file, text)

    @property
    def has_transcripts(self) -> bool:
        return self.transcript_class is not None

    def transcript_files(self, workspace: Workspace) -> Iterable[Path]:
        return self.user_folder().glob(self.transcript_glob)

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        """The chats that may be the workspace's. None of them is opened yet."""
        if self.transcript_class:
            for path in self.transcript_files(workspace):
                with suppress(OSError):
                    yield self.transcript_class(self.name, workspace, path, path.stem, path.stat().st_mtime)


class LinkPlan:
    """The parts of one host's link. Each call adds one, in the order of installing."""

    def __init__(self, host: Host, root: Path | None) -> None:
        self.root = root
        """The project, or None for the user's home."""
        self.folder = root / host.folder if root else host.user_folder()
        """The host's settings folder at that level."""
        self.parts: list[parts.LinkPart] = []
        self.hook_command = f"engram agent-hook --host {host.name}"
        self._events = host.event_class

    def _add(self, part: "parts.LinkPart", shared: bool = False) -> None:
        part.shared = shared
        self.parts.append(part)

    def handler(self, options: str = "") -> dict[str, Any]:
        # A missing or failing program must not block anything. Windows PowerShell has no `||`, but shares this with sh.
        command = " ".join(filter(None, [self.hook_command, options, self._events.silencer]))
        return {"type": "command", "command": f"{command} ; exit 0", "timeout": self._events.hook_timeout}

    def hooks(
        self,
        path: Path,
        keys: tuple[str, ...] = ("hooks",),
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
        part = parts.Hooks(path, keys, entries)
        self.parts.append(part if entries else parts.Obsolete(part))

    def flat_hooks(self, path: Path, handler: dict[str, Any]) -> None:
        """The host's hooks, in the shape that has a format version and no group around a handler."""
        self._add(parts.FormatVersion(path, ("version",)), shared=True)
        self.exact_hooks(path, {event: handler | self._matcher(event) for event in self._events.hooks})

    def exact_hooks(self, path: Path, entries: dict[str, dict[str, Any]]) -> None:
        self._add(parts.Hooks(path, ("hooks",), entries))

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

    def server(self, path: Path, keys: tuple[str, ...] = SERVER_KEYS, **extra: object) -> None:
        """The MCP server, in the usual shape."""
        self.server_entry(path, keys, parts.SERVER | extra)

    def common_server(self, path: Path) -> None:
        """The same in a `.mcp.json`, which several hosts read. `alwaysLoad` is for Claude Code."""
        self._add(parts.Server(path, SERVER_KEYS, parts.SERVER | {"alwaysLoad": True}), shared=True)

    def server_entry(self, path: Path, keys: tuple[str, ...], entry: dict[str, Any]) -> None:
        self._add(parts.Server(path, keys, entry))

    def toml_server(self, path: Path) -> None:
        self._add(parts.TomlServer(path))

    def toml_setting(self, path: Path, key: str, value: int, reason: str) -> None:
        self._add(parts.TomlSetting(path, key, value, reason))

    def items(self, path: Path, keys: tuple[str, ...], items: list[str], *, shared: bool = False) -> None:
        self._add(parts.Items(path, keys, items), shared)

    def block(self, path: Path, body: str = "", marker: str = "engram", *, shared: bool = False) -> None:
        """Lines in a file that may be the user's. With no body, they are the few that tell an agent about Engram."""
        self._add(parts.MarkedBlock(path, body or texts.BOOTSTRAP, marker), shared)

    def agents_bootstrap(self, path: Path) -> None:
        """The same in an AGENTS.md, which many hosts read."""
        self._add(parts.MarkedBlock(path, texts.BOOTSTRAP, read_limit=_AGENTS_FILE_LIMIT), shared=True)

    def own_file(self, path: Path, body: str = "") -> None:
        self._add(parts.Generated(path, body))

    def skill(self, folder: Path | None = None) -> None:
        """The skill, in this folder or else in the one that many hosts read."""
        folder = folder or (self.root or Path.home()) / ".agents"
        self._add(parts.Generated(folder / "skills/engram/SKILL.md", texts.SKILL), shared=True)

    def withdraw(self, path: Path) -> None:
        """Takes what is planned for this file out of it instead, as the host reads another in its place."""
        for number, part in enumerate(self.parts):
            if part.path == path:
                self.parts[number] = parts.Obsolete(part)

    def settings_in(self, path: Path) -> dict[str, Any]:
        """What a host's JSON file holds. Like the host, this takes one that it cannot read as empty."""
        try:
            return object_at(jsonc.parse(read_source(path)))
        except (EngramError, OSError, ValueError, RecursionError):
            return {}

    def installed_hooks(self) -> Iterator[tuple[Path, str, str | int]]:
        """The file, the event and the place in that event's list of each planned hook that is on disk."""
        for part in self.parts:
            if isinstance(part, parts.Hooks):
                for event, keys in part.places(read_source(part.path)).items():
                    yield part.path, event, keys[-1]


def find_host(name: str) -> Host:
    if name.lower() not in HOSTS:
        raise UsageError(f"there is no agent {name!r}. Choose from {', '.join(HOSTS)}; agents-md suits any other.")
    module = name.lower().replace("-", "_")
    host: Host = import_module(f"engram.hosts.{module}").HOST
    return host


def all_hosts() -> Iterator[Host]:
    return map(find_host, HOSTS)


def read_event(host_name: str, payload: dict[str, Any]) -> tuple[Host, Event]:
    """The event, as read by the host that sent it. That is the named one, unless the event shows otherwise."""
    guest = _guest_behind(payload)
    if host_name == "claude" and guest:
        host = find_host(guest)
        return host, host.event_class(payload)
    names = list(HOSTS)
    if host_name in HOSTS:
        names.insert(0, host_name)
    for host in map(find_host, names):
        event = host.event_class(payload)
        if event.name in event.kinds:
            return host, event
    return Host(), Event({})


def _guest_behind(payload: dict[str, Any]) -> str:
    """Which other host sent this through the hooks in Claude Code's settings, if any did.

    The environment alone proves nothing, as either host may have started the other.
    """
    is_named_as_by_claude = text_at(payload, "hook_event_name") in Event.kinds
    if "conversation_id" in payload and not is_named_as_by_claude:
        return "cursor"
    if "cwd" not in payload and os.environ.get("DEVIN_PROJECT_DIR"):
        return "windsurf"
    if "timestamp" in payload and is_named_as_by_claude:
        return "copilot"
    return ""


def moved_folder(variable: str, usual: Path) -> Path:
    """A host's folder, which an environment variable may have moved."""
    return Path(os.environ.get(variable) or usual).expanduser()


def first_present(root: Path, *files: str) -> list[str]:
    return [file for file in files if (root / file).is_file()][:1]


def mentions(path: Path, text: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and text.encode() in path.read_bytes()
