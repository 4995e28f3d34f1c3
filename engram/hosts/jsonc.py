"""Editing JSON with comments by splicing its text, so that every byte outside the edit stays as it was."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

Keys = tuple[str | int, ...]
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*(?s:.*?)\*/)|/\*(?s:.*)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Span(NamedTuple):
    key: str | int
    start: int
    """Where its key begins, if it has one."""
    value: int
    end: int


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Spaces take the place of the pattern's group, so that offsets and line numbers still hold."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def _strict(text: str) -> str:
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def parse(text: str) -> Any:
    return json.loads(_strict(text))


def _skip(strict: str, position: int) -> int:
    gap = _GAP.match(strict, position)
    assert gap
    return gap.end()


def _children(strict: str, opening: int) -> Iterator[_Span]:
    position, number = _skip(strict, opening + 1), 0
    while strict[position] not in "]}":
        key, value = number, position
        if strict[opening] == "{":
            key, after = _DECODER.raw_decode(strict, position)
            value = _skip(strict, after)
        end = _DECODER.raw_decode(strict, value)[1]
        yield _Span(key, position, value, end)
        position, number = _skip(strict, end), number + 1


def _find(strict: str, keys: Keys) -> _Span:
    start = _skip(strict, 0)
    span = _Span("", start, start, len(strict.rstrip()))
    for key in keys:
        span = {child.key: child for child in _children(strict, span.value)}[key]  # as in a parser, the last one wins
    return span


def source(text: str, keys: Keys) -> str:
    span = _find(_strict(text), keys)
    return text[span.value : span.end]


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _step(text: str) -> str:
    indented = re.search(r'(?m)^([ \t]+)"', text)
    return indented[1] if indented else "  "


def _written(text: str, value: object, margin: str | None) -> str:
    """In the style of the text; on one line when there is no margin."""
    if margin is None:
        return json.dumps(value, ensure_ascii=False)
    return json.dumps(value, ensure_ascii=False, indent=_step(text)).replace("\n", newline_of(text) + margin)


def replace(text: str, keys: Keys, value: object) -> str:
    span = _find(_strict(text), keys)
    return text[: span.value] + _written(text, value, _margin(text, span.start)) + text[span.end :]


def append(text: str, keys: Keys, value: object, name: str | None = None) -> str:
    """Adds a last item to an array or, with a name, a last member to an object."""
    strict = _strict(text)
    container = _find(strict, keys)
    children = list(_children(strict, container.value))
    label = "" if name is None else f"{json.dumps(name, ensure_ascii=False)}: "
    closing, newline = container.end - 1, newline_of(text)
    at = len(text[:closing].rstrip())
    if not children:
        outer = _margin(text, container.value)
        inner = outer + _step(text)
        tail = "" if "\n" in text[at:closing] else newline + outer
        return text[:at] + newline + inner + label + _written(text, value, inner) + tail + text[at:]
    last = children[-1]
    is_spread = "\n" in text[container.value : children[0].start] + text[last.end : closing]
    margin = _margin(text, last.start) if is_spread else None
    item = (" " if margin is None else newline + margin) + label + _written(text, value, margin)
    if "," in _blanked(_COMMENT, text[last.end : closing]):
        return f"{text[:at]}{item},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{item}{text[at:]}"


def _without(text: str, keys: Keys) -> str:
    strict, with_commas = _strict(text), _blanked(_COMMENT, text)
    span = _find(strict, keys)
    head, tail = text[: span.start], text[span.end :]
    following = len(with_commas) - len(with_commas[span.end :].lstrip())
    preceding = len(with_commas[: span.start].rstrip()) - 1
    if with_commas[following] == ",":
        tail = text[span.end : following] + text[following + 1 :]
    elif with_commas[preceding] == ",":
        head = head[:preceding] + head[preceding + 1 :]
    with suppress(ValueError):  # the line break before it may be what ends a comment
        if parse(head.rstrip() + tail) == parse(head + tail):
            return head.rstrip() + tail
    return head + tail


def delete(text: str, keys: Keys, kept: Mapping[Keys, str]) -> str:
    """Containers that this empties go too, but for the root and `kept`, which gives how those were written."""
    text, parent = _without(text, keys), keys[:-1]
    span = _find(_strict(text), parent)
    left = "".join(text[span.value : span.end].split())
    if parent in kept and left == "".join(kept[parent].split()):
        return text[: span.value] + kept[parent] + text[span.end :]
    return delete(text, parent, kept) if parent and left in ("{}", "[]") else text
