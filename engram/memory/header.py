"""Frontmatter. Every value is read as text, and edits replace only the lines of the field that changes."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

import yaml
from frontmatter.default_handlers import YAMLHandler

from engram.errors import InvalidMemory
from engram.memory.fields import HEADER_FIELDS
from engram.memory.markdown import lines_of, without_blank_opening
from engram.memory.model import NULLS, Fields
from engram.memory.yaml_fields import FieldLines, read_fields

# The library's own boundary also takes the blank lines after it, and an edit must leave those as they are.
_FRONTMATTER = YAMLHandler(fm_boundary=re.compile(r"^-{3,}[^\S\n]*(?:\n|\Z)", re.MULTILINE))
_LOOSE_LINE = re.compile(r"([\w-]+:\s+)(\[.*\]|[*@`].*?)\s*$")
_PLAIN = re.compile(r"\w[\w ./@+-]*(?<! )")
_UNPRINTABLE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_TRAILING_COMMENT = re.compile(r"\s+#[^\"'\]\n]*$")
_YAML_WORDS = frozenset(("yes", "no", "on", "off", "null", "y", "n"))
# The last two are other tools' fields, which an import and the TypeScript engram's stores have.
_LIST_NAMES = {field.name for field in HEADER_FIELDS if field.kind == "list"} | {"globs", "task_types"}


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
    if not _FRONTMATTER.detect(trimmed):
        return Header([], {}, text)
    opening_line = text.count("\n", 0, len(text) - len(trimmed)) + 1
    try:
        frontmatter, body = _FRONTMATTER.split(trimmed)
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
