"""Every command: its group in the help, the module that defines it, and its short names."""

from typing import NamedTuple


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
    "install-hooks": Listing("Install and repair", "init", ("ih",)),
    "uninstall-hooks": Listing("Install and repair", "init"),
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
