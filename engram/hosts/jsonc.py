"""Editing JSON with comments by splicing its text, so that every byte outside the edit stays as it was."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from engram.text import newline_of

Keys = tuple[str | int, ...]
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*(?s:.*?)\*/)|/\*(?s:.*)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int
    """Where its key begins, if it has one."""
    value: int
    end: int


def _blank(found: re.Match[str]) -> str:
    """Spaces in place of a match of the pattern's group, so that offsets and line numbers still hold."""
    if not found[1]:
        return found[0]
    return re.sub(r"[^\n]", " ", found[0])


@lru_cache(maxsize=2)  # one edit reads the same text many times, and Claude Code's settings run to megabytes
def _strict(text: str) -> str:
    return _TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text))


def parse(text: str) -> Any:
    return json.loads(_strict(text))


def _skip(strict: str, position: int) -> int:
    gap = _GAP.match(strict, position)
    assert gap
    return gap.end()


def _children(strict: str, opening: int) -> Iterator[_Member]:
    position = _skip(strict, opening + 1)
    number = 0
    while strict[position] not in "]}":
        key = number
        value = position
        if strict[opening] == "{":
            key, after = _DECODER.raw_decode(strict, position)
            value = _skip(strict, after)
        end = _DECODER.raw_decode(strict, value)[1]
        yield _Member(key, position, value, end)
        position = _skip(strict, end)
        number += 1


def _find(strict: str, keys: Keys) -> _Member:
    start = _skip(strict, 0)
    span = _Member("", start, start, len(strict.rstrip()))
    for key in keys:
        children = {child.key: child for child in _children(strict, span.value)}  # as in a parser, the last one wins
        span = children[key]
    return span


def source(text: str, keys: Keys) -> str:
    span = _find(_strict(text), keys)
    return text[span.value : span.end]


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _step(text: str) -> str:
    indented = re.search(r'(?m)^([ \t]+)"', text)
    return indented[1] if indented else "  "


def _indented(text: str, value: object, margin: str) -> str:
    """The value over several lines, in the style of the text."""
    written = json.dumps(value, ensure_ascii=False, indent=_step(text))
    return written.replace("\n", newline_of(text) + margin)


def replace(text: str, keys: Keys, value: object) -> str:
    span = _find(_strict(text), keys)
    return text[: span.value] + _indented(text, value, _margin(text, span.start)) + text[span.end :]


def append(text: str, keys: Keys, value: object, name: str | None = None) -> str:
    """Adds a last item to an array or, with a name, a last member to an object."""
    strict = _strict(text)
    container = _find(strict, keys)
    children = list(_children(strict, container.value))
    label = ""
    if name is not None:
        label = json.dumps(name, ensure_ascii=False) + ": "
    if not children:
        return _with_first(text, container, label, value)
    last = children[-1]
    closing = container.end - 1
    at = len(text[:closing].rstrip())
    is_spread = "\n" in text[container.value : children[0].start] or "\n" in text[last.end : closing]
    if is_spread:
        margin = _margin(text, last.start)
        item = newline_of(text) + margin + label + _indented(text, value, margin)
    else:
        item = " " + label + json.dumps(value, ensure_ascii=False)
    has_trailing_comma = "," in _COMMENT.sub(_blank, text[last.end : closing])
    if has_trailing_comma:
        return text[:at] + item + "," + text[at:]
    return text[: last.end] + "," + text[last.end : at] + item + text[at:]


def _with_first(text: str, container: _Member, label: str, value: object) -> str:
    closing = container.end - 1
    at = len(text[:closing].rstrip())
    outer = _margin(text, container.value)
    inner = outer + _step(text)
    item = newline_of(text) + inner + label + _indented(text, value, inner)
    if "\n" not in text[at:closing]:
        item += newline_of(text) + outer
    return text[:at] + item + text[at:]


def delete(text: str, keys: Keys, kept: Mapping[Keys, str]) -> str:
    """Removes a value and the containers that this empties, but for the root and `kept`: those, as first written."""
    text = _without(text, keys)
    parent = keys[:-1]
    span = _find(_strict(text), parent)
    left = "".join(text[span.value : span.end].split())
    if parent in kept and left == "".join(kept[parent].split()):
        return text[: span.value] + kept[parent] + text[span.end :]
    if parent and left in ("{}", "[]"):
        return delete(text, parent, kept)
    return text


def _without(text: str, keys: Keys) -> str:
    span = _find(_strict(text), keys)
    head = text[: span.start]
    tail = text[span.end :]
    with_commas = _COMMENT.sub(_blank, text)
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
