"""Every command: its group in the help, the module that defines it, and the other ways in which people type it."""

import re
from typing import NamedTuple

import click


class Listing(NamedTuple):
    group: str
    module: str
    aliases: tuple[str, ...] = ()


COMMANDS = {
    "init": Listing("Start here", "init", ("inject", "i")),
    "enforce": Listing("Start here", "enforce"),
    "learn": Listing("Start here", "learn"),
    "link": Listing("Start here", "link", ("l",)),
    "save": Listing("Start here", "save", ("s",)),
    "review": Listing("Start here", "review"),
    "status": Listing("Start here", "doctor"),
    "entry": Listing("Start here", "servers", ("e",)),
    "load": Listing("Read memory", "load", ("ld",)),
    "search": Listing("Read memory", "load", ("f",)),
    "list": Listing("Read memory", "browse"),
    "show": Listing("Read memory", "browse"),
    "graph": Listing("Read memory", "browse", ("g",)),
    "export": Listing("Read memory", "browse", ("x",)),
    "take-control": Listing("Add and change memory", "take_control", ("tc",)),
    "save-session": Listing("Add and change memory", "save", ("ss",)),
    "archive": Listing("Add and change memory", "history", ("ar",)),
    "restore": Listing("Add and change memory", "history"),
    "undo": Listing("Add and change memory", "history"),
    "observe": Listing("Add and change memory", "save", ("o",)),
    "clone-memory": Listing("Add and change memory", "profiles", ("cm",)),
    "publish": Listing("Work as a team", "profiles"),
    "subscribe": Listing("Work as a team", "subscribe"),
    "diff": Listing("Work as a team", "diff"),
    "check": Listing("Work as a team", "check"),
    "verify": Listing("Work as a team", "check", ("vf",)),
    "resolve-conflicts": Listing("Work as a team", "conflicts", ("rc",)),
    "log": Listing("Work as a team", "history"),
    "why": Listing("Work as a team", "history"),
    "stats": Listing("Keep memory useful", "doctor", ("st",)),
    "quality-check": Listing("Keep memory useful", "quality", ("qc",)),
    "metacognize": Listing("Keep memory useful", "quality", ("mc",)),
    "benchmark": Listing("Keep memory useful", "benchmark", ("bm",)),
    "profile": Listing("Your memory across projects", "profiles", ("pf",)),
    "sync": Listing("Your memory across projects", "profiles", ("sy",)),
    "workspace": Listing("Your memory across projects", "profiles", ("ws",)),
    "config": Listing("Settings", "config", ("cfg",)),
    "set-rule-variant": Listing("Settings", "config", ("rv",)),
    "set-save-target": Listing("Settings", "config"),
    "set-load-limit": Listing("Settings", "config", ("ll",)),
    "set-read": Listing("Settings", "config", ("rd",)),
    "set-proof": Listing("Settings", "config", ("sp",)),
    "set-role": Listing("Settings", "config", ("sr",)),
    "doctor": Listing("Install and repair", "doctor"),
    "repair": Listing("Install and repair", "quality", ("rp",)),
    "rebuild-index": Listing("Install and repair", "quality", ("ri",)),
    "upgrade": Listing("Install and repair", "init", ("up",)),
    "install-hooks": Listing("Install and repair", "link", ("ih",)),
    "uninstall-hooks": Listing("Install and repair", "link"),
    "unlink": Listing("Install and repair", "link"),
    "uninstall": Listing("Install and repair", "init"),
    "completion": Listing("Install and repair", "init", ("c",)),
    "llm": Listing("For agents", "link"),
    "mcp": Listing("For agents", "servers"),
}
WEEKLY = {
    "init": "Set up this project, and link your agents.",
    "save": "Add a rule or a fact, with a check if one fits.",
    "review": "Approve or reject what waits.",
    "enforce": "List the project's orders that have no check yet.",
    "learn": "Draw lessons from this project's past chats.",
    "check": "Try your changes, or a command, against the rules.",
    "status": "Show what holds, what waits, and the next step.",
    "list": "List the memories.",
    "load": "Print what an agent is given.",
    "undo": "Reverse an approval.",
    "entry": "Open the panel in your browser.",
    "doctor": "Find what is amiss; --fix repairs it.",
}
"""The commands of an ordinary week. `--help` lists only these, and so need not load any."""
GROUPS = tuple(dict.fromkeys(listing.group for listing in COMMANDS.values()))


def full_name(typed: str) -> str | None:
    """The command that a name or a short name stands for."""
    for name, listing in COMMANDS.items():
        if typed == name or typed in listing.aliases:
            return name
    return None


def commands_in(group: str) -> list[str]:
    return [name for name, listing in COMMANDS.items() if listing.group == group]


_SPOKEN_COMMANDS = {("resolve", "conflicts"): "resolve-conflicts", ("restructure",): "metacognize"}

# The pattern of a phrase, and the option that it stands for.
_ACCEPT_ALL = {r"accept all": "--accept-all"}
_METACOGNIZE = {r"and metacognize": "--metacognize"}
_PHRASES = {
    "save-session": _ACCEPT_ALL | {r"last (-?\d+) sessions?": r"--query-level=\1"},
    "metacognize": _ACCEPT_ALL | {r"(workspace|global|all) memory": r"--\1"},
    "resolve-conflicts": _ACCEPT_ALL | _METACOGNIZE,
}
_LONGEST_PHRASE = 3
_OPTIONS_WITH_A_VALUE = ("--profile", "--scope", "--file", "--role", "--query-level", "--page")


def respell(arguments: list[str]) -> list[str]:
    """`arguments` start at the command's name. Phrases count only when nothing else is said, so text stays text."""
    words = _with_command_name(arguments)
    name, *rest = words
    phrases = _PHRASES.get(full_name(name) or name)
    if not phrases:
        return words
    respelled = [name]
    while rest:
        option, length = _leading_phrase(rest, phrases)
        if option:
            respelled.append(option)
        elif rest[0].startswith("-"):
            length = 2 if rest[0] in _OPTIONS_WITH_A_VALUE else 1
            respelled += rest[:length]
        else:
            return words
        rest = rest[length:]
    return respelled


def _with_command_name(words: list[str]) -> list[str]:
    for spoken, name in _SPOKEN_COMMANDS.items():
        opening = words[: len(spoken)]
        if tuple(map(str.lower, opening)) == spoken:
            return [name, *words[len(spoken) :]]
    return words


def _leading_phrase(words: list[str], phrases: dict[str, str]) -> tuple[str | None, int]:
    """The option that the first words stand for, and how many words they are."""
    for length in range(1, _LONGEST_PHRASE + 1):
        said = " ".join(words[:length]).lower()
        for pattern, option in phrases.items():
            found = re.fullmatch(pattern, said)
            if found:
                return found.expand(option), length
    return None, 0


class OldFlag(NamedTuple):
    """A flag that the help does not show, kept because Engram really does what it asks."""

    command: str
    names: tuple[str, ...]
    effect: str
    value: "click.ParamType[str] | None" = None
    """A flag with a value reaches the command's function. One without asks for what happens anyway."""


_SCOPE = click.Choice(("workspace", "global", "both"), case_sensitive=False)

OLD_FLAGS = (
    OldFlag("init", ("--skillset",), "Also links the hosts named, as `engram link` does", click.STRING),
    OldFlag("init", ("--no-skillset",), "Links no host, as without it"),
    OldFlag("init", ("--scope",), "Sets where saves go, as `engram set-save-target` does", _SCOPE),
    OldFlag("init", ("--global-branch",), "Sets `global_git.branch`, the branch that `engram sync` uses", click.STRING),
    OldFlag("upgrade", ("--no-migrate-memories",), "Changes no memory, as without it"),
    OldFlag("load", ("--full", "-f"), "Prints the full form, as without it"),
    OldFlag("search", ("--semantic",), "Ranks by meaning too when the model is installed, as without it"),
    OldFlag("save", ("--skip-task-type-prompt",), "Asks for no task type, as without it"),
    OldFlag("save-session", ("--skip-task-type-prompt",), "Asks for no task type, as without it"),
)

# What Engram does another way. Typing one of these is an error that says what to use.
REPLACED_COMMANDS = {
    ("policy", "autosave"): "nothing is saved without approval; agents queue proposals for `engram review`",
    ("author",): "the author is git's; use `git config user.name` and `git config user.email`",
    ("rehash", "rh"): "hand edits load once committed; use `engram review`",
    ("import", "im"): (
        "`engram take-control` imports AGENTS.md and the like. "
        "For memory files, copy them into the store, then use `engram review`"
    ),
    ("ignore", "ig"): "edit .engramignore, which works like .gitignore",
    ("audit", "a"): "use `engram log` and `engram quality-check`",
    ("health", "he", "capabilities"): "use `engram doctor`",
    ("deduplicate", "dd"): "use `engram quality-check`",
    ("route", "rt"): "use `engram load --dry-run`",
    ("update-global-folder", "ugf"): "move the folder, then use `engram config set global_path <folder>`",
}
REPLACED_OPTIONS = {
    ("--submodule", "--submodule-remote"): "use `engram init --private`; a store that is a submodule already is read",
    ("--parent", "--children"): "give the child `DEPENDS_ON: <parent>` with `engram save-session`",
    ("--baseline", "--fail-on"): "use --min-recall, --min-precision and --min-silence",
    ("--write-report",): "redirect the output of --json",
    ("--self",): "update the package with `pipx upgrade engram-git` or `uv tool upgrade engram-git`",
}


def old_options(command: str) -> list[click.Option]:
    return [_as_option(flag) for flag in OLD_FLAGS if flag.command == command]


def _as_option(flag: OldFlag) -> click.Option:
    if flag.value:
        return click.Option(flag.names, type=flag.value, hidden=True)
    return click.Option(flag.names, is_flag=True, hidden=True, expose_value=False)


def replacement_for(name: str) -> str | None:
    """What to use instead of a command or an option that is left out."""
    for names, instead in (REPLACED_COMMANDS | REPLACED_OPTIONS).items():
        if name in names:
            return instead
    return None
