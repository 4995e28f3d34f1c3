"""YAML read as `name: value` lines. Every value stays text, and each field knows which lines it stands on."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import yaml

from engram.errors import InvalidMemory

_DEPTH_LIMIT = 16
# YAML would count these as line breaks, and the line numbers of fields would slip.
_OTHER_LINE_BREAKS = re.compile("[\x85\u2028\u2029\r]")
_CONTENT_EVENTS = (yaml.NodeEvent, yaml.CollectionEndEvent)


class FieldLines(NamedTuple):
    value: str | list[str] | None
    """None for nested structures, which we keep but do not read."""
    start: int
    end: int
    """The field is `lines[start:end]`."""


def read_fields(lines: list[str]) -> dict[str, FieldLines]:
    """Raises `yaml.YAMLError` for what is not YAML, and `InvalidMemory` for YAML that is not plain fields."""
    events = _events(lines)
    first = next(events, None)
    if first is None:
        return {}
    if not isinstance(first, yaml.MappingStartEvent) or first.flow_style:
        raise _invalid(first, "the frontmatter must be `name: value` lines")
    fields: dict[str, FieldLines] = {}
    for key in events:
        if isinstance(key, yaml.MappingEndEvent):
            continue
        if not isinstance(key, yaml.ScalarEvent):
            raise _invalid(key, "a field's name must be a plain word")
        name = key.value.lower().replace("-", "_")
        if name in fields:
            raise _invalid(key, f"the field {name} is given twice; keep one")
        start = _start_line(key)
        value, end = _read_value(events)
        fields[name] = FieldLines(value, start, max(end, start + 1))
    return fields


def _events(lines: list[str]) -> Iterator[yaml.Event]:
    source = _OTHER_LINE_BREAKS.sub(" ", "".join(lines))
    for event in yaml.parse(source, Loader=yaml.CBaseLoader):
        if isinstance(event, yaml.AliasEvent):
            # A glob such as `*a` reads as an alias. As a YAML error, it gets a second reading with quotes.
            raise yaml.MarkedYAMLError(problem="aliases are not allowed", problem_mark=event.start_mark)  # type: ignore[arg-type]
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            raise _invalid(event, "YAML anchors and aliases are not allowed; write the value out")
        if isinstance(event, _CONTENT_EVENTS):
            yield event


def _read_value(events: Iterator[yaml.Event]) -> tuple[str | list[str] | None, int]:
    """The next value, and the line after its last."""
    first = next(events)
    if isinstance(first, yaml.ScalarEvent):
        return first.value.strip("\n"), _line_after(first)
    assert isinstance(first, yaml.CollectionStartEvent)
    return _read_collection(first, events)


def _read_collection(opening: yaml.CollectionStartEvent, events: Iterator[yaml.Event]) -> tuple[list[str] | None, int]:
    items = []
    is_flat_list = isinstance(opening, yaml.SequenceStartEvent)
    unclosed = [opening]
    end = 0
    while unclosed:
        event = next(events)
        if isinstance(event, yaml.ScalarEvent):
            end = _line_after(event)
            if event.value:
                items.append(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            is_flat_list = False
            unclosed.append(event)
            if len(unclosed) > _DEPTH_LIMIT:
                raise _invalid(event, "the frontmatter is nested too deeply; flatten it")
        else:
            closed = unclosed.pop()
            if closed.flow_style:  # only a bracket takes up room; an indented list ends with its last item
                end = _line_after(event)
    if is_flat_list:
        return items, end
    return None, end


def _start_line(event: yaml.Event) -> int:
    assert event.start_mark
    return event.start_mark.line


def _line_after(event: yaml.Event) -> int:
    mark = event.end_mark
    assert mark
    if mark.column == 0:
        return mark.line
    return mark.line + 1


def _invalid(event: yaml.Event, cause: str) -> InvalidMemory:
    return InvalidMemory(_start_line(event) + 1, cause)
