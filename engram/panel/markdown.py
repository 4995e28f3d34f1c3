"""A memory's Markdown, highlighted. Agents get the text and not its rendering, so every character stays in view."""

import re

from markupsafe import Markup, escape

from engram.memory.markdown import scan_fences

_INLINE = re.compile(
    r"""
    (?<!`) (?P<code> (?P<ticks>`++) [^`\n]++ (?P=ticks) )
    | (?<![\w*/]) (?P<strong> \*\* [^\s*/] [^*\n]*+ \*\* )
    | (?<!!) \[ [^\[\]\n]*+ \] \( (?P<address> (?:https?://|mailto:) [^\s()]++ ) \)
    """,
    re.VERBOSE,
)
_HEADING = re.compile(r"#{1,6} ")


def _marked(found: re.Match[str]) -> Markup:
    if found["code"]:
        return Markup("<code>{}</code>").format(found[0])
    if found["strong"]:
        return Markup("**<strong>{}</strong>**").format(found[0][2:-2])
    return Markup('<a href="{}" target="_blank" rel="noreferrer">{}</a>').format(found["address"], found[0])


def _inline(line: str) -> Markup:
    pieces = []
    end = 0
    for found in _INLINE.finditer(line):
        pieces += [escape(line[end : found.start()]), _marked(found)]
        end = found.end()
    pieces.append(escape(line[end:]))
    return Markup().join(pieces)


def _line(line: str, is_code: bool) -> Markup:
    if is_code or line.startswith("|"):
        return Markup('<div class="fixed">{}</div>').format(line)
    if _HEADING.match(line):
        return Markup('<div class="title">{}</div>').format(line)
    return Markup("<div>{}</div>").format(_inline(line))


def markdown(text: str) -> Markup:
    lines = []
    for line, fence_before, fence_after in scan_fences(text.strip("\n")):
        lines.append(_line(line, is_code=bool(fence_before or fence_after)))
    return Markup().join(lines)


def plain(text: str) -> str:
    """On one line."""
    return " ".join(text.split())
