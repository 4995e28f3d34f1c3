"""What a call to the panel takes and gives, and templates, Markdown and diffs as HTML."""

import hashlib
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from engram.errors import UsageError
from engram.index.database import Entry
from engram.memory.markdown import bare, scan_fences
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.text import cut, first_few

PAGE = 40
Row = TypeVar("Row")
_EXCERPT = 280
_STARTS_WITH_A_WORD = re.compile(r"[a-z]+ ")

_INLINE = re.compile(
    r"""
    (?<!`) (?P<code> (?P<ticks>`++) [^`\n]++ (?P=ticks) )
    | (?<![\w*/]) (?P<strong> \*\* [^\s*/] [^*\n]*+ \*\* )
    | (?<!!) \[ [^\[\]\n]*+ \] \( (?P<address> (?:https?://|mailto:) [^\s()]++ ) \)
    """,
    re.VERBOSE,
)
_HEADING = re.compile(r"#{1,6} ")

_KINDS = {"+": "added", "-": "removed", " ": "same"}
_MOST_WORDS = 600  # matching them takes quadratic time
Spans = list[tuple[str, bool]]
"""Pieces of a text, and whether each differs."""


def with_code(text: str) -> Markup:
    """Plain text in which backticks mark code."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(text))))


def sentence(message: str) -> Markup:
    """The core's messages start in lower case, to follow `engram:`. A path or an id is left as it is."""
    if _STARTS_WITH_A_WORD.match(message):
        message = message[0].upper() + message[1:]
    return with_code(message)


def place(tab: str, **fields: str) -> str:
    if not fields:
        return f"#{tab}"
    query = urlencode(fields, errors="replace")
    return f"#{tab}?{query}"


def reference(entry: Entry) -> str:
    """An id is not enough, since a workspace memory may hide a global one."""
    return f"{entry.store.scope}:{entry.memory.path}"


def _excerpt(memory: Memory) -> str:
    return cut(bare(content_of(memory)[: 2 * _EXCERPT]), _EXCERPT)


def _from_home(path: str | Path) -> str:
    if not Path(path).is_relative_to(Path.home()):
        return str(path)
    return str("~" / Path(path).relative_to(Path.home()))


def _marked(found: re.Match[str]) -> str:
    """Takes text that is escaped already."""
    if found["code"]:
        return f"<code>{found[0]}</code>"
    if found["strong"]:
        return f"**<strong>{found[0][2:-2]}</strong>**"
    return f'<a href="{found["address"]}" target="_blank" rel="noreferrer">{found[0]}</a>'


def markdown(text: str) -> Markup:
    """Line by line, with its marks left in."""
    lines = []
    for line, fence_before, fence_after in scan_fences(text.strip("\n")):
        escaped = str(escape(line))
        if fence_before or fence_after or line.startswith("|"):
            lines.append(f'<div class="fixed">{escaped}</div>')
        elif _HEADING.match(line):
            lines.append(f'<div class="title">{escaped}</div>')
        else:
            lines.append(f"<div>{_INLINE.sub(_marked, escaped)}</div>")
    return Markup("".join(lines))


class MarkedLine(NamedTuple):
    kind: str
    spans: Spans


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\W", text)


def compared(old: str, new: str) -> tuple[Spans, Spans]:
    """Texts that are long, or mostly different, have nothing picked out."""
    before = _words(old)
    after = _words(new)
    matcher = SequenceMatcher(str.isspace, before, after, autojunk=False)
    if len(before) + len(after) > _MOST_WORDS or matcher.ratio() < 0.5:
        return [(old, False)], [(new, False)]

    old_spans: Spans = []
    new_spans: Spans = []
    for step, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        differs = step != "equal"
        if old_start < old_end:
            old_spans.append(("".join(before[old_start:old_end]), differs))
        if new_start < new_end:
            new_spans.append(("".join(after[new_start:new_end]), differs))
    return old_spans, new_spans


def _unmarked_line(text: str) -> MarkedLine:
    """A line with no sign, such as a file's name, is a label."""
    sign = text[:1]
    if sign not in _KINDS:
        return MarkedLine("label", [(text, False)])
    return MarkedLine(_KINDS[sign], [(text[1:], False)])


def marked_lines(diff: list[str]) -> list[MarkedLine]:
    """Where added lines follow removed ones, they are compared in pairs."""
    lines = [_unmarked_line(text) for text in diff]
    signs = "".join(text[:1] or " " for text in diff)
    for replaced in re.finditer(r"(?<!-)(-++)(\++)", signs):
        for old, new in zip(range(*replaced.span(1)), range(*replaced.span(2)), strict=False):
            old_spans, new_spans = compared(diff[old][1:], diff[new][1:])
            lines[old] = MarkedLine("removed", old_spans)
            lines[new] = MarkedLine("added", new_spans)
    return lines


class Form(dict[str, str]):
    """A field that was not sent is empty."""

    def __missing__(self, name: str) -> str:
        return ""

    def number(self, name: str) -> int:
        if not self[name].isdecimal():
            return 0
        return int(self[name][:6])

    def one_of(self, name: str, *allowed: str) -> str:
        if self[name] not in allowed:
            raise UsageError(f"{name} is one of {', '.join(allowed)}, not {self[name][:40]!r}. Reload the page.")
        return self[name]


class Page:
    """A part of a long list. A page past the end is the last page."""

    def __init__(self, number: int, total: int, is_capped: bool = False) -> None:
        self.number = min(number, max(0, total - 1) // PAGE)
        self.start = self.number * PAGE
        self.end = min(self.start + PAGE, total)
        self.total = total
        self.is_capped = is_capped

    def of(self, rows: list[Row]) -> list[Row]:
        return rows[self.start : self.end]


class PanelReply(NamedTuple):
    html: str = ""
    """From a view, what it shows. From an action, a dialog to open."""
    messages: Sequence[str] = ()
    go: str = ""
    """The place in the panel to show next."""
    stale: bool = False
    """Nothing was done, since the page showed something that has changed."""
    notices: Sequence[str] = ()


def waiting_notice(cause: str) -> str:
    return f"Not committed, and waiting in Review: {cause}."


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


TEMPLATES = Environment(
    loader=PackageLoader("engram.panel"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {"place": place, "compared": compared}
TEMPLATES.filters |= {
    "markdown": markdown,
    "with_code": with_code,
    "sentence": sentence,
    "reference": reference,
    "first_few": first_few,
    "excerpt": _excerpt,
    "from_home": _from_home,
    "grouped": "{:,}".format,
    "digest": digest,
}
TEMPLATES.globals["parts"] = TEMPLATES.get_template("parts.html").module


def render(template: str, **values: object) -> Markup:
    return Markup(TEMPLATES.get_template(f"{template}.html").render(values))
