"""Commands as people say them: `ss -a last 50 sessions`, `restructure workspace memory accept all`."""

import re

_SCOPE = "(workspace|global)"
_COMMANDS = {
    r"take control": "take-control",
    r"resolve conflicts": "resolve-conflicts",
    r"save session": "save-session",
    r"restructure|reorgani[sz]e|organi[sz]e|metacognition|meta cognize": "metacognize",
    rf"(?:copy|clone) {_SCOPE}(?: memory)? to {_SCOPE}": r"clone-memory \1 \2",
    r"(?:refresh|recompute|recalculate) hashes": "rehash",
    r"move global folder|set global path": "update-global-folder",
    r"settings show": "config view",
    r"settings change": "config set",
    r"(?:ws|workspaces?|repos|projects) info": "status",
    r"repos|projects|workspaces": "workspace",
}
_ACCEPT_ALL = {r"(?:and )?accept[ -]all|force": "--accept-all"}
_METACOGNIZE = {r"(?:and )?metacognize": "--metacognize"}
_SESSIONS = {r"(?:(?:last|latest|past|previous|recent) )?(-?\d+) (?:session|chat|conversation)s?": r"--query-level=\1"}
_PHRASES = {
    ("save-session", "ss"): _SESSIONS | _ACCEPT_ALL,
    ("metacognize", "mc"): _ACCEPT_ALL | {r"(workspace|global|all)(?: memor(?:y|ies))?": r"--\1"},
    ("take-control", "tc"): _ACCEPT_ALL | _METACOGNIZE | {r"all|plan": r"--\g<0>"},
    ("resolve-conflicts", "rc", "clone-memory", "cm"): _ACCEPT_ALL | _METACOGNIZE,
}
_WITH_VALUE = (
    "--profile",
    "--scope",
    "--file",
    "--dir",
    "--include",
    "--exclude",
    "--role",
    "--query-level",
    "--max-sources",
    "--max-chars",
    "--page",
)


def _leading(words: list[str], phrases: dict[str, str]) -> tuple[list[str], int]:
    """What the longest phrase at the start of the words stands for, and how many words it took."""
    for count in range(min(5, len(words)), 0, -1):
        for pattern, meaning in phrases.items():
            if found := re.fullmatch(pattern, " ".join(words[:count]).lower()):
                return found.expand(meaning).split(), count
    return [], 0


def respell(arguments: list[str]) -> list[str]:
    """`arguments` start at the command's name. Phrases count only when nothing else is said, so text stays text."""
    meaning, taken = _leading(arguments, _COMMANDS)
    name, *rest = words = meaning + arguments[taken:]
    phrases = next((phrases for names, phrases in _PHRASES.items() if name in names), None)
    if not phrases:
        return words
    said = [name]
    while rest:
        meaning, taken = _leading(rest, phrases)
        if not taken:
            is_scope = name in ("clone-memory", "cm") and rest[0] in ("workspace", "global")
            if not rest[0].startswith("-") and not is_scope:
                return words
            taken = 2 if rest[0] in _WITH_VALUE else 1
            meaning = rest[:taken]
        said, rest = said + meaning, rest[taken:]
    return said
