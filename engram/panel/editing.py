"""The editor's fields, and the requests that they describe."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from markupsafe import Markup

from engram.app.save import read_one
from engram.approval.change import MemoryChange
from engram.approval.requests import Archival, Candidate, Request
from engram.errors import UsageError
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.fields import FIELDS, Field
from engram.memory.header import split_list
from engram.memory.model import FOLDERS
from engram.memory.points import points_of
from engram.memory.wording import content_of
from engram.panel.memories import found_by
from engram.panel.rendering import Form, render
from engram.related.compare import neighbours
from engram.text import in_style_of, normalised

_TARGET_FIELDS = ("update", "was", "add_to", "replace")
_ACTIONS = ("update", "add_to", "replace")
_MOST_CLOSEST = 3
_MOST_FOUND = 8
_MOST_LETTERS = 90
Choices = dict[str, str]
"""Labels, by value."""

_USUAL = ("text", "target", "title", "type", "tags", "triggers", "applies_to", "always")
_WIDE = ("title", "description")


def _target(*parts: str) -> str:
    return ":".join(quote(part, errors="replace") for part in parts if part)


def _target_of(candidate: Candidate) -> str:
    for action in _ACTIONS:
        name = getattr(candidate, action)
        if name:
            return _target(action, name, candidate.was)
    return ""


def _target_values(target: str) -> dict[str, str]:
    """The candidate's fields that a choice stands for."""
    action, _, rest = target.partition(":")
    name, _, was = rest.partition(":")
    values = dict.fromkeys(_TARGET_FIELDS, "")
    if action in _ACTIONS:
        values[action] = unquote(name)
        values["was"] = unquote(was)
    return values


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _changes_to(entry: Entry) -> Choices:
    name = entry.memory.id
    choices = {}
    for point in points_of(content_of(entry.memory)):
        shown = _one_line(point.full_text)[:_MOST_LETTERS]
        choices[_target("update", name, point.full_text)] = f"In place of “{shown}”"
    choices[_target("add_to", name)] = f"An addition to {name}"
    choices[_target("replace", name)] = f"A replacement of all of {name}"
    return choices


def target_list(library: Library, candidate: Candidate, form: Form, position: int, item: MemoryChange | None) -> Markup:
    """The choices of "Save as", by memory: the chosen one, then those that were sought, or else those most like it."""
    chosen = form.get(f"{position}.target", _target_of(candidate))
    sought = form[f"{position}.find"]
    if sought.strip():
        entries = library.fetch(found_by(library, "", sought)[:_MOST_FOUND])
    else:
        entries = [hint.entry for hint in item.hints] if item else []
        entries += neighbours(library, form.get(f"{position}.text", candidate.text))[:_MOST_CLOSEST]
    values = _target_values(chosen)
    name = values["update"] or values["add_to"] or values["replace"]
    current = library.find(name)
    if current:
        entries.insert(0, current)
    groups = {"": {"": "A new memory"}}
    for entry in entries:
        groups.setdefault(entry.memory.id, _changes_to(entry))
    if not any(chosen in choices for choices in groups.values()):
        groups[""][chosen] = f"A change to {name}, as the preview shows"
    return render("targets", name=f"{position}.target", groups=groups, chosen=chosen)


class Control(NamedTuple):
    name: str
    label: str
    value: str
    rows: int = 1
    choices: Mapping[str, str] = {}
    example: str = ""
    is_wide: bool = True
    is_folded: bool = False
    """It is seldom needed and empty, so it is shown on request."""


def _as_typed(text: str) -> str:
    """A text as a browser's field gives it back."""
    return normalised(text).replace("\r", "\n")


def _typed_value(candidate: Candidate, field: Field) -> str:
    values = candidate.items(field.name)
    if field.is_repeated:
        return "\n".join(values)
    if field.kind == "prose":
        return _as_typed("".join(values))
    return _one_line(", ".join(values))


def _read_value(name: str, typed: str) -> str | list[str]:
    if FIELDS[name].is_repeated:
        return [line.strip() for line in typed.split("\n") if line.strip()]
    if FIELDS[name].is_list:
        return split_list(typed)
    return typed.strip()


def _choices(field: Field, value: str) -> Choices:
    """A value that was spelt another way, such as `yes`, stays on offer."""
    if field.name == "type":
        choices = {"": "From the text"} | {kind: kind.capitalize() for kind in FOLDERS}
    elif field.kind == "switch":
        choices = {"": "Not set", "true": "Yes", "false": "No"}
    elif field.choices:
        choices = {"": "Not set"} | {choice: choice.capitalize() for choice in field.choices}
    else:
        return {}
    choices.setdefault(value, value)
    return choices


def _control(candidate: Candidate, name: str) -> Control:
    if name == "target":
        return Control(name, "Save as", _target_of(candidate))
    field = FIELDS[name]
    value = _typed_value(candidate, field)
    rows = 2 if field.kind == "prose" or field.is_repeated else 1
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
        settable = [field for field in FIELDS.values() if not field.is_engrams and field.name not in _TARGET_FIELDS]
        settable.sort(key=lambda field: not field.verb.do)
        return [_control(request, name) for name in dict.fromkeys([*_USUAL, *(field.name for field in settable)])]
    if isinstance(request, Archival):
        return [Control("reason", "Why does it no longer hold?", _as_typed(request.reason), rows=2)]
    if len(request.changes) != 1 or request.action == "undo":
        return []
    change = request.changes[0]
    if change.after is None:
        return []
    return [Control("file", change.path, _as_typed(change.after), rows=18)]


def holds_fields(text: str, memory_type: str) -> bool:
    """Whether `engram save` would read some of it as fields, as in `… | TAGS: ci`."""
    if not text.strip():
        return False
    try:
        return _read(text, memory_type) != Candidate(memory_type, text.strip())
    except UsageError:
        return True


def _read(text: str, memory_type: str) -> Candidate:
    read = read_one(text, memory_type)
    if len(read) != 1 or not isinstance(read[0], Candidate):
        raise UsageError("this is several memories. Write one here, or give them all to `engram save-session`.")
    return read[0]


def _with_fields_in_text(candidate: Candidate) -> Candidate:
    written = _read(candidate.text, candidate.type)
    values = written.values
    for name in values:
        if FIELDS[name].is_list:
            values[name] = list(dict.fromkeys(candidate.items(name) + written.items(name)))
    return candidate.with_values({"text": "", **values})


def _revised_candidate(candidate: Candidate, typed: dict[str, str]) -> Candidate:
    values: dict[str, Any] = {}
    for name, text in typed.items():
        if name == "target":
            values |= _target_values(text)
        else:
            values[name] = _read_value(name, text)
    if values.get("type", "") not in ("", *FOLDERS):
        raise UsageError(f"the type is one of {', '.join(FOLDERS)}.")
    changed = candidate.with_values(values)
    if "text" not in values:
        return changed
    # What looks like a field in the proposed text was escaped by its author, and stays text.
    if changed.text and not holds_fields(candidate.text, candidate.type):
        changed = _with_fields_in_text(changed)
    if changed.balanced and changed.balanced == candidate.text:  # or the old text would still be what is served
        return replace(changed, balanced=changed.text)
    return changed


def _changed_fields(request: Request, form: Form, prefix: str) -> dict[str, str]:
    """A field that was left alone changes nothing, whatever the browser did to its line endings."""
    changed = {}
    for field in fields_of(request):
        typed = form.get(prefix + field.name, field.value)
        if typed != field.value:
            changed[field.name] = typed
    return changed


def _revised(request: Request, typed: dict[str, str]) -> Request:
    if isinstance(request, Candidate):
        return _revised_candidate(request, typed)
    if isinstance(request, Archival):
        reason = typed.get("reason", request.reason).strip()
        if not reason:
            raise UsageError("say why the memory no longer holds. The reason is kept with it.")
        return replace(request, reason=reason)
    if "file" not in typed:
        return request
    change = request.changes[0]
    return replace(request, changes=[change._replace(after=in_style_of(change.after or "", typed["file"]))])


def left_out(requests: Sequence[Request], form: Form) -> list[Request]:
    return [request for position, request in enumerate(requests) if form[f"{position}.omit"]]


def revised(requests: Sequence[Request], form: Form) -> dict[int, Request]:
    """Those that are not left out, by their position in the editor."""
    kept = {}
    for position, request in enumerate(requests):
        if form[f"{position}.omit"]:
            continue
        try:
            kept[position] = _revised(request, _changed_fields(request, form, f"{position}."))
        except UsageError as error:
            error.position = position
            raise
    if not kept:
        raise UsageError("everything is left out. Keep something, or reject the whole.")
    return kept
