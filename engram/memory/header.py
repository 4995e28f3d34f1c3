"""Frontmatter. Every value is read as text, and edits replace only the lines of the field that changes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from engram.errors import InvalidMemory
from engram.lazy import OnFirstUse
from engram.memory.fields import HEADER_FIELDS
from engram.memory.markdown import lines_of, without_blank_opening
from engram.memory.model import NULLS, Fields
from engram.text import in_style_of, normalised

if TYPE_CHECKING:
    import yaml
else:
    yaml = OnFirstUse("yaml")

# The library's own boundary also takes the blank lines after it, and an edit must leave those as they are.
_BOUNDARY = re.compile(r"^-{3,}[^\S\n]*(?:\n|\Z)", re.MULTILINE)
_LOOSE_LINE = re.compile(r"([\w-]+:\s+)(\[.*\]|[*@`].*?)\s*$")
_PLAIN = re.compile(r"\w[\w ./@+-]*(?<! )")
_UNPRINTABLE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_TRAILING_COMMENT = re.compile(r"\s+#[^\"'\]\n]*$")
_YAML_WORDS = frozenset(("yes", "no", "on", "off", "null", "y", "n"))
# The last two are other tools' fields, which an import and the TypeScript engram's stores have.
_LIST_NAMES = {field.name for field in HEADER_FIELDS if field.kind == "list"} | {"globs", "task_types"}

_DEPTH_LIMIT = 16
# YAML would count these as line breaks, and the line numbers of fields would slip.
_OTHER_LINE_BREAKS = re.compile("[\x85\u2028\u2029\r]")


class FieldLines(NamedTuple):
    value: str | list[str] | None
    """None for nested structures, which we keep but do not read."""
    start: int
    end: int
    """The field is `lines[start:end]`."""


class Header(NamedTuple):
    lines: list[str]
    """The lines between the two rows of dashes."""
    spans: dict[str, FieldLines]
    body: str

    @property
    def fields(self) -> Fields:
        """The fields that have a value."""
        fields: Fields = {}
        for name, (value, _, _) in self.spans.items():
            if not value:
                continue
            if name not in _LIST_NAMES or isinstance(value, list):
                fields[name] = value
            elif value not in NULLS:
                fields[name] = split_list(value)
        return fields


def without_brackets(text: str) -> str:
    """`[a, b]` loses its brackets; `[ab]*.c, *.[ch]` does not."""
    if re.fullmatch(r"\[(?:[^][]++|\[[^][]*+\])*+\]", text):
        return text[1:-1]
    return text


def split_list(text: str) -> list[str]:
    """Comma-separated items, brackets optional. The comma in `*.{ts,tsx}` separates nothing."""
    inner = without_brackets(text.strip())
    items = map(str.strip, re.findall(r"(?:\{[^{}]*\}|[^,])+", inner))
    return [_without_quotes(item) for item in items if item]


def _without_quotes(item: str) -> str:
    if len(item) > 1 and item[0] in "\"'" and item[-1] == item[0]:
        return item[1:-1]
    return item


def split_header(text: str) -> Header:
    trimmed = without_blank_opening(text)
    if not _BOUNDARY.match(trimmed):
        return Header([], {}, text)
    opening_line = text.count("\n", 0, len(text) - len(trimmed)) + 1
    from frontmatter.default_handlers import YAMLHandler  # brings in YAML, which reading an index does not need

    try:
        frontmatter, body = YAMLHandler(fm_boundary=_BOUNDARY).split(trimmed)
    except ValueError:
        raise InvalidMemory(opening_line, "the frontmatter is not closed; end it with a line of ---") from None
    lines = lines_of(frontmatter)
    try:
        spans = _read_leniently(lines)
    except InvalidMemory as error:
        raise InvalidMemory(opening_line + error.line, error.cause) from None
    return Header(lines, spans, body)


def _read_leniently(lines: list[str]) -> dict[str, FieldLines]:
    """Cursor rules and the TypeScript engram leave globs and lists unquoted, which is not YAML."""
    try:
        return read_fields(lines)
    except yaml.YAMLError:
        quoted = [_quote_loose(line) for line in lines]
    try:
        return read_fields(quoted)
    except yaml.YAMLError as error:
        raise _not_yaml(error, len(lines)) from None


def _quote_loose(line: str) -> str:
    loose = _LOOSE_LINE.match(line)
    if not loose:
        return line
    label, value = loose.groups()
    if '"' in value:
        return line
    if value.startswith("["):
        value = split_list(value)
    return f"{label}{json.dumps(value, ensure_ascii=False)}\n"


def _not_yaml(error: yaml.YAMLError, last_line: int) -> InvalidMemory:
    mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
    problem = getattr(error, "problem", None) or "it holds a control character"
    line = 1
    if mark:
        line = min(mark.line + 1, last_line)
    return InvalidMemory(line, f"the frontmatter is not valid YAML ({problem}); check quotes and brackets")


def join_header(lines: list[str], body: str) -> str:
    if not lines:
        return body
    return f"---\n{''.join(lines)}---\n{body}"


def field_line(name: str, value: str | list[str]) -> str:
    if isinstance(value, str):
        return f"{name}: {_scalar(value)}\n"
    items = ", ".join(map(_scalar, value))
    return f"{name}: [{items}]\n"


def _scalar(text: str) -> str:
    """Quoted unless every YAML reader would take it for this same text."""
    is_number = text.replace(".", "").isdigit()
    if _PLAIN.fullmatch(text) and text.lower() not in _YAML_WORDS and not is_number:
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return _UNPRINTABLE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def set_fields_as_saved(saved: str, changes: Mapping[str, str | list[str]]) -> str:
    """`set_fields` for a file as it was saved. It keeps its byte order mark and line endings."""
    return in_style_of(saved, set_fields(normalised(saved), changes))


def set_fields(text: str, changes: Mapping[str, str | list[str]]) -> str:
    """The file with fields set, or removed for an empty value. Comments, order and other fields stay."""
    header = split_header(text)
    lines = list(header.lines)
    for name, value in changes.items():
        if name not in header.spans:
            if value:
                lines.append(field_line(name, value))
        elif header.fields.get(name) != value:
            _, start, end = header.spans[name]
            # Empty strings hold the places of the old lines, so that the other spans stay true.
            padding = [""] * (end - start - 1)
            lines[start:end] = [_rewritten_field(lines[start:end], name, value), *padding]
    lines = [line for line in lines if line]
    if lines and not header.lines:
        return join_header(lines, f"\n{header.body}")
    return join_header(lines, header.body)


def _rewritten_field(old_lines: list[str], name: str, value: str | list[str]) -> str:
    first_line, *later_lines = old_lines
    comment_lines = "".join(line for line in later_lines if line.lstrip().startswith("#"))
    if not value:
        return comment_lines
    line = field_line(name, value)
    comment = _TRAILING_COMMENT.search(first_line.rstrip("\n"))
    if comment:
        line = line.removesuffix("\n") + comment[0] + "\n"
    return comment_lines + line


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
        if isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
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
