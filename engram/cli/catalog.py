"""Every command: its group in the help, the module that defines it, and its short names."""

from typing import NamedTuple


class Listing(NamedTuple):
    group: str
    module: str
    aliases: tuple[str, ...] = ()


COMMANDS = {
    "init": Listing("Set up", "setup", ("inject", "i")),
    "status": Listing("Set up", "setup"),
    "doctor": Listing("Set up", "upkeep"),
    "upgrade": Listing("Set up", "upkeep", ("up",)),
    "install-hooks": Listing("Set up", "git_hooks", ("ih",)),
    "uninstall-hooks": Listing("Set up", "git_hooks"),
    "link": Listing("Set up", "linking", ("l",)),
    "unlink": Listing("Set up", "linking"),
    "llm": Listing("Set up", "agents"),
    "mcp": Listing("Set up", "agents"),
    "entry": Listing("Set up", "entry", ("e",)),
    "completion": Listing("Set up", "setup", ("c",)),
    "load": Listing("Read", "reading", ("ld",)),
    "search": Listing("Read", "reading", ("f",)),
    "list": Listing("Read", "browsing"),
    "show": Listing("Read", "browsing"),
    "graph": Listing("Read", "browsing", ("g",)),
    "export": Listing("Read", "agents", ("x",)),
    "benchmark": Listing("Read", "benchmark", ("bm",)),
    "save": Listing("Write", "saving", ("s",)),
    "save-session": Listing("Write", "saving", ("ss",)),
    "review": Listing("Write", "reviewing"),
    "archive": Listing("Write", "retiring", ("ar",)),
    "restore": Listing("Write", "retiring"),
    "undo": Listing("Write", "history"),
    "observe": Listing("Take in", "observing", ("o",)),
    "take-control": Listing("Take in", "importing", ("tc",)),
    "metacognize": Listing("Take in", "tidying", ("mc",)),
    "clone-memory": Listing("Take in", "transferring", ("cm",)),
    "log": Listing("Git", "history"),
    "why": Listing("Git", "history"),
    "verify": Listing("Git", "verifying", ("vf",)),
    "check": Listing("Git", "verifying"),
    "resolve-conflicts": Listing("Git", "conflicts", ("rc",)),
    "sync": Listing("Git", "transferring", ("sy",)),
    "repair": Listing("Care", "care", ("rp",)),
    "rebuild-index": Listing("Care", "care", ("ri",)),
    "quality-check": Listing("Care", "tidying", ("qc",)),
    "config": Listing("Settings", "settings", ("cfg",)),
    "profile": Listing("Settings", "profiles", ("pf",)),
    "workspace": Listing("Settings", "profiles", ("ws",)),
    "set-rule-variant": Listing("Settings", "settings", ("rv",)),
    "set-save-target": Listing("Settings", "settings"),
    "set-load-limit": Listing("Settings", "settings", ("ll",)),
    "set-read": Listing("Settings", "settings", ("rd",)),
    "set-proof": Listing("Settings", "settings", ("sp",)),
    "set-role": Listing("Settings", "settings", ("sr",)),
}
GROUPS = ("Set up", "Read", "Write", "Take in", "Git", "Care", "Settings")

# Commands of the TypeScript engram that Engram does another way.
REPLACED = {
    ("policy", "autosave"): "nothing is saved without approval; agents queue proposals for `engram review`",
    ("author",): "the author is git's; use `git config user.name` and `git config user.email`",
    ("rehash", "rh"): "hand edits load once committed; use `engram review`",
    ("import", "im"): "copy the Markdown files into the store, then use `engram review`",
    ("ignore", "ig"): "edit .engramignore, which works like .gitignore",
    ("audit", "a"): "use `engram log` and `engram quality-check`",
    ("health", "he", "capabilities"): "use `engram doctor`",
    ("stats", "st"): "use `engram status`",
    ("deduplicate", "dd"): "use `engram quality-check`",
    ("route", "rt"): "use `engram load --dry-run`",
    ("update-global-folder", "ugf"): "move the folder, then use `engram config set global_path <folder>`",
}
REPLACED_OPTIONS = {
    ("--submodule", "--submodule-remote"): "use `engram init --private`; a store that is a submodule already is read",
    ("--parent", "--children"): "give the child `DEPENDS_ON: <parent>` with `engram save-session`",
    ("--baseline", "--fail-on"): "use --min-recall, --min-precision and --min-silence",
    ("--write-report",): "redirect the output of --json",
}
