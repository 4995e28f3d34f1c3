"""The requests that an editor's fields describe."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from engram.app.save import read_one
from engram.approval.requests import Archival, Candidate, Request
from engram.errors import UsageError
from engram.memory.fields import FIELDS
from engram.memory.model import FOLDERS
from engram.panel.calls import Form
from engram.panel.fields import fields_of, read_value
from engram.panel.targets import target_values
from engram.text import in_style_of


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
            values |= target_values(text)
        else:
            values[name] = read_value(name, text)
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
