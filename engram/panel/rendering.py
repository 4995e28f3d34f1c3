"""Templates, in which every value is escaped, and the helpers that they use."""

import re
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from engram.index.database import Entry
from engram.memory.markdown import bare
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.panel.diffs import compared
from engram.panel.markdown import markdown, plain
from engram.text import first_few

_EXCERPT = 280
_STARTS_WITH_A_WORD = re.compile(r"[a-z]+ ")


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
    text = plain(bare(content_of(memory)[: 2 * _EXCERPT]))
    if len(text) <= _EXCERPT:
        return text
    return f"{text[:_EXCERPT]}…"


def _from_home(path: str | Path) -> str:
    if not Path(path).is_relative_to(Path.home()):
        return str(path)
    return str("~" / Path(path).relative_to(Path.home()))


_TEMPLATES = Environment(
    loader=PackageLoader("engram.panel"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"place": place, "compared": compared}
_TEMPLATES.filters |= {
    "markdown": markdown,
    "plain": plain,
    "with_code": with_code,
    "sentence": sentence,
    "reference": reference,
    "first_few": first_few,
    "excerpt": _excerpt,
    "from_home": _from_home,
    "grouped": "{:,}".format,
}


def render(template: str, **values: object) -> Markup:
    return Markup(_TEMPLATES.get_template(f"{template}.html").render(values))
