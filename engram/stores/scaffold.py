"""The few generated files that a store tracks."""

from collections.abc import Mapping, Sequence

from engram.stores.store import CONFIG_FILE

_HELP = """\
# Engram memory

This folder is memory for coding agents. Each Markdown file in `rules/`, `skills/` and `knowledge/` is one memory, and
agents are served its committed text only. `archive/` holds retired memories. `inbox/` holds private notes and is not
tracked.

| To | Run |
|---|---|
| See what a task would be served | `engram load "<task>"` |
| Add a memory | `engram save rule "<text>"` |
| Change one | Edit the file, then `engram review` or `git commit` |
| Retire one | `engram archive --reason "<why>" <id>` |
| See who approved one | `engram why <id>` |
| Learn more | `engram --help` |

`engram upgrade` rewrites this file down to the next line, and keeps what you write below it.
<!-- engram:end -->
"""
_END = "<!-- engram:end -->"


def _help_text(old: str | None) -> str:
    if old is None:
        return _HELP
    if _END not in old:
        return old
    written_below = old.partition(_END)[2]
    return _HELP + written_below.lstrip("\r").removeprefix("\n")


def _with_lines(old: str | None, needed: list[str]) -> str:
    text = old or ""
    present = {line.strip() for line in text.split("\n")}
    for line in needed:
        if line in present:
            continue
        if text and not text.endswith("\n"):
            text += "\n"
        text += f"{line}\n"
    return text


def _attributes_text(old: str | None) -> str:
    return _with_lines(old, ["*.[mM][dD] merge=engram", f"{CONFIG_FILE} merge=engram"])


def scaffold_texts(old: Mapping[str, str | None], also_ignored: Sequence[str] = ()) -> dict[str, str]:
    """Hand-written text is kept."""
    return {
        "HELP.md": _help_text(old.get("HELP.md")),
        ".gitignore": _with_lines(old.get(".gitignore"), list(dict.fromkeys(["/inbox/", *also_ignored]))),
        ".gitattributes": _attributes_text(old.get(".gitattributes")),
    }
