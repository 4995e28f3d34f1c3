"""Frontmatter. Every value is read as text, and edits replace only the lines of the field that changes."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from engram.errors import InvalidMemory
from engram.memory.body import lines_of
from engram.memory.model import Fields

_BOUNDARY = YAMLHandler()
_DEPTH_LIMIT = 16
_LOOSE_LINE = re.compile(r"([\w-]+:\s+)(\[.*\]|[*@`].*?)\s*$")
_PLAIN = re.compile(r"\w[\w ./@+-]*(?<! )")
_YAML_WORDS = frozenset(("yes", "no", "on", "off", "null", "y", "n"))
_COMMA_LISTS = frozenset(
    (
        "tags",
        "triggers",
        "task_types",
        "depends_on",
        "distinct_from",
        "role",
        "applies_to",
        "globs",
        "source_files",
        "source_hashes",
    )
)


class Field(NamedTuple):
    value: str | list[str] | None
    """None for nested structures, which we keep but do not read."""
    start: int
    end: int


class Header(NamedTuple):
    lines: list[str]
    spans: dict[str, Field]
    body: str

    @property
    def fields(self) -> Fields:
        return {
            name: split_list(field.value) if name in _COMMA_LISTS and isinstance(field.value, str) else field.value
            for name, field in self.spans.items()
            if field.value and not (name in _COMMA_LISTS and field.value in ("null", "~"))
        }


def without_brackets(text: str) -> str:
    """`[a, b]` loses its brackets; `[ab]*.c, *.[ch]` does not."""
    return text[1:-1] if re.fullmatch(r"\[(?:[^][]++|\[[^][]*+\])*+\]", text) else text


def split_list(text: str) -> list[str]:
    """Comma-separated items, brackets optional. The comma in `*.{ts,tsx}` separates nothing."""
    inner = without_brackets(text.strip())
    items = (item.strip() for item in re.findall(r"(?:\{[^{}]*\}|[^,])+", inner))
    return [item[1:-1] if len(item) > 1 and item[0] == item[-1] in "\"'" else item for item in items if item]


def split_header(text: str) -> Header:
    lines = lines_of(text.lstrip("\n"))
    if not lines or not _BOUNDARY.detect(lines[0]):
        return Header([], {}, text)
    first_line = len(text) - len(text.lstrip("\n")) + 1
    end = next((number for number in range(1, len(lines)) if _BOUNDARY.detect(lines[number])), None)
    if end is None:
        raise InvalidMemory(first_line, "the frontmatter is not closed; end it with a line of ---")
    try:
        spans = _read_fields(lines[1:end])
    except InvalidMemory as error:
        raise InvalidMemory(error.line + first_line, error.cause) from None
    return Header(lines[1:end], spans, "".join(lines[end + 1 :]))


def _read_fields(lines: list[str]) -> dict[str, Field]:
    try:
        return _read_yaml(lines)
    except yaml.YAMLError:
        pass
    try:
        return _read_yaml([_quote_loose(line) for line in lines])
    except yaml.YAMLError as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it holds a control character"
        line = min(mark.line + 1, len(lines)) if mark else 1
        raise InvalidMemory(line, f"the frontmatter is not valid YAML ({problem}); check quotes and brackets") from None


def _quote_loose(line: str) -> str:
    """Cursor rules and the TypeScript engram leave globs and lists unquoted, which is not YAML."""
    loose = _LOOSE_LINE.match(line)
    if not loose or '"' in loose[2]:
        return line
    value = split_list(loose[2]) if loose[2].startswith("[") else loose[2]
    return f"{loose[1]}{json.dumps(value, ensure_ascii=False)}\n"


def _line(event: yaml.Event) -> int:
    return event.start_mark.line if event.start_mark else 0


def _events(lines: list[str]) -> Iterator[yaml.Event]:
    # YAML would count these as line breaks, and our spans would slip.
    source = re.sub("[\x85\u2028\u2029\r]", " ", "".join(lines))
    for event in yaml.parse(source, Loader=yaml.CBaseLoader):
        if isinstance(event, yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="aliases are not allowed", problem_mark=event.start_mark)  # type: ignore[arg-type]
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            raise InvalidMemory(_line(event) + 1, "YAML anchors and aliases are not allowed; write the value out")
        if isinstance(event, yaml.NodeEvent | yaml.CollectionEndEvent):
            yield event


def _read_yaml(lines: list[str]) -> dict[str, Field]:
    events = _events(lines)
    first = next(events, None)
    if first is None:
        return {}
    if not isinstance(first, yaml.MappingStartEvent) or first.flow_style:
        raise InvalidMemory(_line(first) + 1, "the frontmatter must be `name: value` lines")
    fields: dict[str, Field] = {}
    for key in events:
        if isinstance(key, yaml.MappingEndEvent):
            continue
        if not isinstance(key, yaml.ScalarEvent):
            raise InvalidMemory(_line(key) + 1, "a field's name must be a plain word")
        name = key.value.lower().replace("-", "_")
        if name in fields:
            raise InvalidMemory(_line(key) + 1, f"the field {name} is given twice; keep one")
        value, end = _read_value(events)
        fields[name] = Field(value, _line(key), max(end, _line(key) + 1))
    return fields


def _read_value(events: Iterator[yaml.Event]) -> tuple[str | list[str] | None, int]:
    """The next value, and the line after its last."""
    items: list[str] = []
    open_flows: list[bool] = []
    nested = False
    end = 0
    for event in events:
        is_written = isinstance(event, yaml.ScalarEvent)
        if isinstance(event, yaml.CollectionStartEvent):
            nested = nested or bool(open_flows) or isinstance(event, yaml.MappingStartEvent)
            open_flows.append(bool(event.flow_style))
            if len(open_flows) > _DEPTH_LIMIT:
                raise InvalidMemory(_line(event) + 1, "the frontmatter is nested too deeply; flatten it")
        elif isinstance(event, yaml.CollectionEndEvent):
            is_written = open_flows.pop()
        if is_written and event.end_mark:
            end = event.end_mark.line + (event.end_mark.column > 0)
        if isinstance(event, yaml.ScalarEvent):
            if not open_flows:
                return event.value.strip("\n"), end
            items.append(event.value)
        if not open_flows:
            break
    return None if nested else [item for item in items if item], end


def _scalar(text: str) -> str:
    is_plain = _PLAIN.fullmatch(text) and text.lower() not in _YAML_WORDS and not text.replace(".", "").isdigit()
    quoted = json.dumps(text, ensure_ascii=False)
    return text if is_plain else re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda m: f"\\u{ord(m[0]):04x}", quoted)


def field_line(name: str, value: str | list[str]) -> str:
    written = _scalar(value) if isinstance(value, str) else f"[{', '.join(map(_scalar, value))}]"
    return f"{name}: {written}\n"


def join_header(lines: list[str], body: str) -> str:
    return f"---\n{''.join(lines)}---\n{body}" if lines else body


def set_fields(text: str, changes: Mapping[str, str | list[str]]) -> str:
    """The file with fields set, or removed for an empty value. Comments, order and other fields stay."""
    header = split_header(text)
    lines = list(header.lines)
    for name, value in changes.items():
        new = field_line(name, value) if value else ""
        if name not in header.spans:
            lines.append(new)
        elif header.fields.get(name) != value:
            _, start, end = header.spans[name]
            comment = re.search(r"\s+#[^\"'\]\n]*$", lines[start].rstrip("\n"))
            kept = f"{new[:-1]}{comment[0]}\n" if comment and new else new
            inner_comments = [line for line in lines[start + 1 : end] if line.lstrip().startswith("#")]
            lines[start:end] = ["".join([*inner_comments, kept]), *[""] * (end - start - 1)]
    lines = [line for line in lines if line]
    return join_header(lines, header.body if header.lines or not lines else f"\n{header.body}")
