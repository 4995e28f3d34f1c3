"""Signs that a passage is an order which its author cares about. Most are in its form, and so hold in any language."""

import re
from collections.abc import Iterator
from math import log

from engram.index.schema import Signs
from engram.memory.fields import is_enforced
from engram.memory.model import Memory
from engram.memory.passages import Outline
from engram.text import size_of

_SHOUT = r"\b[A-ZÀ-ÞА-Я]{4,}\b|[⚠❗‼🚨⛔🚫]|중요|주의|重要|注意"
_DEMAND = (
    r"(?i)\b(?:always|never|must|do not|don['’]t|required|forbidden|only|avoid|before|after"
    r"|immer|niemals|nie|muss|müssen|verboten|nur|toujours|jamais|doit|doivent|interdit"
    r"|siempre|nunca|debe|deben|prohibido|sempre|deve|devem|proibido|mai|vietato"
    r"|всегда|никогда|обязательно|нельзя|запрещено)\b"
    r"|반드시|항상|절대|금지|않는다|마세요|必须|禁止|不要|不得|务必|始终|必ず|必須|常に|ないで|しない"
)
_DEFINITION = r"[\s*+\d.-]*`\w+`\**(?: \*?\([^\n]*?\)\*?)?(?::| [-–—] )"
"""A point of a reference list, such as "`timeout`: seconds to wait". It is needed only when that name comes up."""
_OPENING_BYTES = 400
_LINE_BYTES = 80


def _prose(text: str) -> str:
    return re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)


def _is_emphatic(text: str) -> bool:
    return bool(re.search(_SHOUT, _prose(text)) or re.search(_DEMAND, _prose(text)))


def _signs(text: str, leads: str, is_first: bool, offset: int, is_example: bool) -> Signs:
    prose = _prose(text)
    return Signs(
        shouts=bool(re.search(_SHOUT, prose)),
        demands=bool(re.search(_DEMAND, prose)),
        quotes_code="`" in text and not re.match(_DEFINITION, text),
        has_emphatic_lead=_is_emphatic(leads),
        is_first=is_first,
        lateness=log(1 + offset / _OPENING_BYTES),
        bulk=log(max(1, size_of(text) / _LINE_BYTES)),
        is_example=is_example,
    )


def signs_of_whole(memory: Memory, content: str) -> Signs:
    signs = _signs(content, "", is_first=True, offset=0, is_example=False)
    if is_enforced(memory):  # someone took the trouble to enforce it
        return signs._replace(demands=True, has_emphatic_lead=True)
    return signs


def signs_of_passages(outline: Outline) -> Iterator[Signs]:
    offset = 0
    for passage in outline.passages:
        own = list(passage.own)
        # The first point of a list also speaks for its lead-in, which is never served alone.
        if passage.is_first and outline.blocks[passage.leads[-1]].kind != "heading":
            own.append(passage.leads[-1])
        yield _signs(outline.joined(own), outline.joined(passage.leads), passage.is_first, offset, passage.is_example)
        offset += size_of(outline.joined(passage.own))
