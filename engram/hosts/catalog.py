"""Each agent host: the files that it reads, in a project and in the user's home, and what the user must do next."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from engram.errors import UsageError
from engram.hosts import texts
from engram.hosts.json_parts import Hooks, Items, NpxServer, Server, Version
from engram.hosts.parts import Block, Generated, Part, obsolete
from engram.hosts.toml_parts import CodexServer, CodexWait

_SECONDS = 20
_SERVER_KEYS = ("mcpServers", "engram")
_READING_TOOLS = ("engram_load", "engram_search", "engram_status", "engram_verify")


class Host(NamedTuple):
    name: str
    title: str
    parts: Callable[[Path | None], list[Part]]
    """Given a project's root, or None for the user's home."""
    project_steps: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    """For a link at either level."""
    live_file: Callable[[Path], tuple[Path, dict[str, str]]] | None = None
    """Where hooks cannot be counted on: the untracked context file in a project, and its frontmatter."""


def _command(host: str) -> str:
    """Enough for Cursor and Cascade, where no failure blocks but exit 2."""
    return f"engram agent-hook --host {host}"


def _grouped(host: str, timeout: int = _SECONDS, **matchers: str) -> dict[str, dict[str, Any]]:
    """Changing what this returns makes every Codex user approve the hooks again."""
    # A missing or failing program must not block anything. Windows PowerShell has no `||`, but shares this with sh.
    handler = {"type": "command", "command": f"{_command(host)} ; exit 0", "timeout": timeout}
    return {event: ({"matcher": tools} if tools else {}) | {"hooks": [handler]} for event, tools in matchers.items()}


def _moved(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser()


def _server(path: Path, **extra: object) -> Server:
    return Server(path, _SERVER_KEYS, {"command": "engram-mcp", "args": [], **extra})


def _skill(folder: Path, shared: bool = False) -> Generated:
    return Generated(folder / "skills/engram/SKILL.md", texts.SKILL, shared=shared)


def _common_skill(root: Path | None) -> Generated:
    return _skill((root or Path.home()) / ".agents", shared=True)


def _agents_block(path: Path) -> Block:
    return Block(path, texts.BOOTSTRAP, early=True, shared=True)


def _left_behind(root: Path | None, *names: str, npx_server: bool = False) -> list[Part]:
    """What the TypeScript engram wrote into a project for a host that never read it, or no longer needs it."""
    if not root:
        return []
    server = [NpxServer(root / ".mcp.json", _SERVER_KEYS)] if npx_server else []
    return [obsolete(part) for part in (*server, *(Generated(root / name) for name in names))]


def _claude(root: Path | None) -> list[Part]:
    folder = root / ".claude" if root else _moved("CLAUDE_CONFIG_DIR", Path.home() / ".claude")
    servers = root / ".mcp.json" if root else _moved("CLAUDE_CONFIG_DIR", Path.home()) / ".claude.json"
    editing = "Edit|Write|MultiEdit|NotebookEdit"
    hooks = _grouped("claude", SessionStart="", UserPromptSubmit="", PreToolUse=editing, PostToolUse=f"Read|{editing}")
    allowed = tuple(f"mcp__engram__{tool}" for tool in _READING_TOOLS)
    # A new CLAUDE.md would hide the project's AGENTS.md; a rule file does not.
    bootstrap = Block(folder / ("rules/engram.md" if root else "CLAUDE.md"), texts.BOOTSTRAP, shared=not root)
    is_own_file = root and (root / "CLAUDE.md").resolve() not in (
        (root / n).resolve() for n in ("AGENTS.md", "GEMINI.md")
    )
    return [
        Hooks(folder / "settings.json", ("hooks",), hooks),
        Items(folder / "settings.json", ("permissions", "allow"), allowed, shared=True),
        _server(servers, alwaysLoad=True),
        bootstrap,
        _skill(folder, shared=True),
        *([obsolete(Block(root / "CLAUDE.md", ""))] if root and is_own_file else []),
        *_left_behind(root, ".claude/engram.md"),
    ]


def _codex(root: Path | None) -> list[Part]:
    folder = root / ".codex" if root else _moved("CODEX_HOME", Path.home() / ".codex")
    # Codex reads files through the shell.
    tools = {"PreToolUse": "apply_patch", "PostToolUse": "apply_patch|Bash"}
    override = (root or folder) / "AGENTS.override.md"
    return [
        Hooks(
            folder / "hooks.json",
            ("hooks",),
            _grouped("codex", _SECONDS, SessionStart="", UserPromptSubmit="", **tools),
        ),
        CodexServer(folder / "config.toml"),
        CodexWait(folder / "config.toml"),
        _agents_block((root or folder) / "AGENTS.md"),
        *([_agents_block(override)] if override.is_file() else []),
        _common_skill(root),
        *_left_behind(root, ".agents/engram.md", npx_server=True),
    ]


def _gemini(root: Path | None) -> list[Part]:
    home = root or _moved("GEMINI_CLI_HOME", Path.home())
    folder = home / ".gemini"
    # No SessionStart: headless, its text goes in front of the prompt and stops slash commands from expanding.
    tools = {"BeforeTool": "^(replace|write_file)$", "AfterTool": "^(read_file|replace|write_file)$"}
    hooks = _grouped("gemini", _SECONDS * 1000, BeforeAgent="", PreCompress="manual", **tools)
    slash = f"description = {json.dumps(texts.SUMMARY)}\nprompt = '''\n{texts.slash_prompt('{{args}}')}\n'''"
    return [
        Hooks(folder / "settings.json", ("hooks",), hooks),
        _server(folder / "settings.json"),
        Block((root or folder) / "GEMINI.md", texts.BOOTSTRAP, shared=True),
        Generated(folder / "commands/engram.toml", slash),
        _common_skill(home),
        *_left_behind(root, ".gemini/engram.md", npx_server=True),
    ]


def _opencode(root: Path | None) -> list[Part]:
    folder = root / ".opencode" if root else _moved("XDG_CONFIG_HOME", Path.home() / ".config") / "opencode"
    plain, commented = ((root or folder) / name for name in ("opencode.json", "opencode.jsonc"))
    used, unused = (commented, plain) if commented.is_file() and not plain.is_file() else (plain, commented)
    # A new AGENTS.md would hide the CLAUDE.md that OpenCode falls back on.
    bootstrap = folder / "engram.md"
    named = (bootstrap.relative_to(root) if root else bootstrap).as_posix()

    def settings(path: Path) -> list[Part]:
        server = Server(path, ("mcp", "engram"), {"type": "local", "command": ["engram-mcp"]})
        return [server, Items(path, ("instructions",), (named,))]

    slash = texts.with_header(texts.slash_prompt("$ARGUMENTS"), description=texts.SUMMARY)
    return [
        Generated(folder / "plugins/engram.js", Path(__file__).with_name("opencode.js").read_text("utf-8")),
        *settings(used),
        *map(obsolete, settings(unused)),
        Generated(bootstrap, texts.BOOTSTRAP),
        Generated(folder / "commands/engram.md", slash),
        _common_skill(root),
        *_left_behind(root, ".opencode/skills/engram/SKILL.md"),
    ]


_BY_HAND = f"{texts.BOOTSTRAP}\n\n{texts.MANUAL}"
_CURSOR_HEADER = {"description": "Engram memory", "alwaysApply": "true"}
_WINDSURF_HEADER = {"trigger": "always_on"}


def _cursor(root: Path | None) -> list[Part]:
    folder = (root or Path.home()) / ".cursor"
    matchers = {"sessionStart": "", "beforeSubmitPrompt": "", "preCompact": "", "preToolUse": "Write"}
    hooks = {
        event: {"command": _command("cursor"), "timeout": _SECONDS} | ({"matcher": tools} if tools else {})
        for event, tools in (matchers | {"postToolUse": "Read|Write"}).items()
    }
    return [
        Version(folder / "hooks.json", ("version",), shared=True),
        Hooks(folder / "hooks.json", ("hooks",), hooks),
        _server(folder / "mcp.json"),
        *([Generated(folder / "rules/engram.mdc", texts.with_header(_BY_HAND, **_CURSOR_HEADER))] if root else []),
        _common_skill(root),
        *_left_behind(root, ".cursor/engram.md"),
    ]


def _windsurf_rules(root: Path) -> list[Path]:
    """The folder that is read, then the other."""
    folders = [root / ".devin/rules", root / ".windsurf/rules"]
    return folders if folders[0].is_dir() else folders[::-1]


def _windsurf(root: Path | None) -> list[Part]:
    """Two agents: Cascade, whose hooks can only refuse, and Devin Local."""
    cascade = root / ".windsurf" if root else Path.home() / ".codeium/windsurf"
    devin = root / ".devin" if root else Path.home() / ".config/devin"
    tools = {"PreToolUse": "^(edit|write)$", "PostToolUse": "^(read|edit|write)$"}
    hooks = _grouped("windsurf", _SECONDS, SessionStart="", UserPromptSubmit="", PostCompaction="", **tools)
    refusing = {"pre_write_code": {"command": _command("windsurf")}}
    both = [
        Hooks(cascade / "hooks.json", ("hooks",), refusing),
        _server(devin / "mcp_config.json"),
        _common_skill(root),
    ]
    if not root:
        rules = Block(cascade / "memories/global_rules.md", _BY_HAND)
        return [*both, Hooks(devin / "config.json", ("hooks",), hooks), _server(cascade / "mcp_config.json"), rules]
    used, unused = (folder / "engram.md" for folder in _windsurf_rules(root))
    return [
        *both,
        Hooks(devin / "hooks.v1.json", (), hooks),
        Generated(used, texts.with_header(_BY_HAND, **_WINDSURF_HEADER)),
        obsolete(Generated(unused)),
        Generated(cascade / "workflows/engram.md", texts.with_header(texts.GUIDE, description=texts.SUMMARY)),
        *_left_behind(root, ".windsurf/engram.md"),
    ]


_CONTEXT_FILE = ".agents/engram-context.md"


def _agents_md(root: Path | None) -> list[Part]:
    path = root / "AGENTS.md" if root else Path.home() / ".agents/AGENTS.md"
    manual = f"{texts.MANUAL}\n\nIf you cannot run commands, read `{_CONTEXT_FILE}`."
    return [_agents_block(path), Block(path, manual, "manual-engram"), _common_skill(root)]


HOSTS = {
    host.name: host
    for host in (
        Host(
            "claude",
            "Claude Code",
            _claude,
            ("Start Claude Code at the top of the project; accept its trust dialog and the engram MCP server.",),
        ),
        Host(
            "codex",
            "Codex",
            _codex,
            ("Start Codex in the project and trust it when asked; until then Codex ignores .codex/.",),
            ("In Codex, open /hooks and trust each Engram hook; until then Codex skips them without a word.",),
        ),
        Host(
            "gemini",
            "Gemini CLI",
            _gemini,
            ("Start Gemini CLI at the top of the project and trust the folder when asked.",),
            ("Headless, pass `--allowed-mcp-server-names engram` for the MCP tools.",),
        ),
        Host("opencode", "OpenCode", _opencode),
        Host(
            "cursor",
            "Cursor",
            _cursor,
            ("Trust the workspace when Cursor asks.",),
            ("Turn on the engram server in Cursor's MCP settings.",),
            lambda root: (root / ".cursor/rules/engram-context.mdc", _CURSOR_HEADER),
        ),
        Host(
            "windsurf",
            "Windsurf",
            _windsurf,
            ("Cascade reads MCP servers from your home only: `engram link windsurf --global` adds it there.",),
            live_file=lambda root: (_windsurf_rules(root)[0] / "engram-context.md", _WINDSURF_HEADER),
        ),
        Host(
            "agents-md", "Any agent that reads AGENTS.md", _agents_md, live_file=lambda root: (root / _CONTEXT_FILE, {})
        ),
    )
}


def find_host(name: str) -> Host:
    if name.lower() not in HOSTS:
        raise UsageError(f"there is no host {name!r}. Choose from {', '.join(HOSTS)}; agents-md suits any other agent.")
    return HOSTS[name.lower()]
