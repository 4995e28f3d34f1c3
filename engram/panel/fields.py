"""The fields in which a request is edited. A candidate's follow from the field table."""

from collections.abc import Sequence
from typing import NamedTuple

from engram.approval.requests import Archival, Candidate, Request
from engram.memory.fields import FIELDS, Field
from engram.memory.header import split_list
from engram.memory.model import FOLDERS
from engram.panel.targets import TARGET_FIELDS, target_of
from engram.text import normalised

_USUAL = ("text", "target", "title", "type", "tags", "triggers", "applies_to", "always")
_WIDE = ("title", "description")


class Control(NamedTuple):
    name: str
    label: str
    value: str
    rows: int = 1
    choices: Sequence[tuple[str, str]] = ()
    example: str = ""
    is_wide: bool = True
    is_folded: bool = False
    """It is seldom needed and empty, so it is shown on request."""


def _as_typed(text: str) -> str:
    """A text as a browser's field gives it back."""
    return normalised(text).replace("\r", "\n")


def _typed_value(candidate: Candidate, field: Field) -> str:
    values = candidate.items(field.name)
    if field.kind == "patterns":
        return "\n".join(values)
    if field.kind == "prose":
        return _as_typed("".join(values))
    return " ".join(", ".join(values).split())


def read_value(name: str, typed: str) -> str | list[str]:
    if FIELDS[name].kind == "patterns":
        return [line.strip() for line in typed.split("\n") if line.strip()]
    if FIELDS[name].is_list:
        return split_list(typed)
    return typed.strip()


def _choices(field: Field, value: str) -> list[tuple[str, str]]:
    """A value that was spelt another way, such as `yes`, stays on offer."""
    if field.name == "type":
        choices = {"": "From the text"} | {kind: kind.capitalize() for kind in FOLDERS}
    elif field.kind == "switch":
        choices = {"": "Not set", "true": "Yes", "false": "No"}
    elif field.choices:
        choices = {"": "Not set"} | {choice: choice.capitalize() for choice in field.choices}
    else:
        return []
    choices.setdefault(value, value)
    return list(choices.items())


def _control(candidate: Candidate, name: str) -> Control:
    if name == "target":
        return Control(name, "Save as", target_of(candidate))
    field = FIELDS[name]
    value = _typed_value(candidate, field)
    rows = 2 if field.kind in ("prose", "patterns") else 1
    return Control(
        name,
        name.replace("_", " ").capitalize(),
        value,
        5 if name == "text" else rows,
        _choices(field, value),
        field.help,
        is_wide=rows > 1 or name in _WIDE,
        is_folded=name not in _USUAL and not value,
    )


def fields_of(request: Request) -> list[Control]:
    """The first is the main one."""
    if isinstance(request, Candidate):
        settable = [field for field in FIELDS.values() if not field.is_engrams and field.name not in TARGET_FIELDS]
        settable.sort(key=lambda field: field.kind != "patterns")
        return [_control(request, name) for name in dict.fromkeys([*_USUAL, *(field.name for field in settable)])]
    if isinstance(request, Archival):
        return [Control("reason", "Why does it no longer hold?", _as_typed(request.reason), rows=2)]
    if len(request.changes) != 1 or request.action == "undo":
        return []
    change = request.changes[0]
    if change.after is None:
        return []
    return [Control("file", change.path, _as_typed(change.after), rows=18)]
