"""Every command: its group in the help, the module that defines it, and its short names."""

from typing import NamedTuple


class Listing(NamedTuple):
    group: str
    module: str
    aliases: tuple[str, ...] = ()


COMMANDS = {
    "init": Listing("Set up", "setup", ("inject", "i")),
    "status": Listing("Set up", "setup"),
    "completion": Listing("Set up", "setup", ("c",)),
    "load": Listing("Read", "reading", ("ld",)),
    "search": Listing("Read", "reading", ("f",)),
    "list": Listing("Read", "browsing"),
    "show": Listing("Read", "browsing"),
    "graph": Listing("Read", "browsing", ("g",)),
    "save": Listing("Write", "saving", ("s",)),
    "save-session": Listing("Write", "saving", ("ss",)),
    "review": Listing("Write", "reviewing"),
    "archive": Listing("Write", "retiring", ("ar",)),
    "restore": Listing("Write", "retiring"),
    "verify": Listing("Git", "verifying", ("vf",)),
    "repair": Listing("Care", "care", ("rp",)),
    "rebuild-index": Listing("Care", "care", ("ri",)),
    "config": Listing("Settings", "settings", ("cfg",)),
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
