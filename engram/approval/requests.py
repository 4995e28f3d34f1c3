"""What can be proposed. Requests are what the queue keeps; a plan is made from them afresh each time."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

from engram.memory.fields import CHECK_FIELDS, FIELDS, HEADER_FIELDS, LIFTED_FIELDS
from engram.memory.markdown import bare, section_text, split_sections, split_statements
from engram.memory.model import Fields, Memory, is_memory_path
from engram.memory.wording import content_and_variants, content_of

NO_LONGER_IN = "No longer in "
"""Opens the reason for archiving a memory whose section has left its source."""


@dataclass(frozen=True)
class Candidate:
    """A proposed memory, or a change to a stored one. `memory/fields.py` says what each part means."""

    type: str
    """Empty when it is to be taken from the memory being changed, or guessed."""
    text: str
    title: str = ""
    id: str = ""
    context: str = ""
    note: str = ""
    update: str = ""
    was: str = ""
    add_to: str = ""
    replace: str = ""
    narrows: str = ""
    light: str = ""
    balanced: str = ""
    strict: str = ""
    lift: list[str] = field(default_factory=list)
    fields: Fields = field(default_factory=dict)
    """Those for the file's header. None of them is empty."""

    def value(self, name: str) -> str | list[str]:
        """Of any field in the table."""
        row = FIELDS[name]
        if row.in_header:
            return self.fields.get(name, [] if row.is_list else "")
        given: str | list[str] = getattr(self, name)
        return given

    def items(self, name: str) -> list[str]:
        value = self.value(name)
        if isinstance(value, list):
            return value
        return [value] if value else []

    @property
    def values(self) -> Fields:
        """All that it gives, in the table's order."""
        return {name: self.value(name) for name in FIELDS if self.value(name)}

    def with_values(self, values: Mapping[str, str | list[str]]) -> "Candidate":
        """An empty value takes a field away."""
        header = {}
        others: dict[str, Any] = {}
        for name, value in (self.fields | dict(values)).items():
            if not FIELDS[name].in_header:
                others[name] = value
            elif value:
                header[name] = value
        return replace(self, fields=header, **others)

    @property
    def target(self) -> str:
        """The memory that it edits. Empty for a new one."""
        return self.update or self.add_to or self.replace

    @property
    def summary(self) -> str:
        if self.target:
            return f"change {self.target}: {self.text}"
        return f"{self.type or 'memory'}: {self.text}"

    @property
    def patterns(self) -> list[str]:
        return [pattern for row in LIFTED_FIELDS for pattern in self.items(row.name)]

    @property
    def is_enforced(self) -> bool:
        return any(self.items(row.name) for row in CHECK_FIELDS)

    @property
    def is_imported(self) -> bool:
        return bool(self.items("source_files"))

    @property
    def variants(self) -> dict[str, str]:
        given = {"light": self.light, "balanced": self.balanced, "strict": self.strict}
        if self.balanced == self.text:
            del given["balanced"]
        return {name: text for name, text in given.items() if text}


def as_candidate(memory: Memory) -> Candidate:
    """All of a memory that a candidate can hold, so that a copy loses no field."""
    sections = split_sections(memory.body)
    content = content_of(memory)
    if len(split_statements(content)) == 1:
        content = bare(content)
    _, wordings = content_and_variants(sections)
    values: Fields = {"title": memory.title, "id": memory.id, **wordings}
    values["context"] = (section_text(sections, "origin") or "").strip()
    values["note"] = (section_text(sections, "human note") or "").strip()
    for row in HEADER_FIELDS:
        if not row.is_engrams:
            values[row.name] = memory.items(row.name) if row.is_list else memory.text(row.name)
    values["always"] = "true" if memory.always else ""
    return Candidate(memory.type, content).with_values(values)


@dataclass(frozen=True)
class Archival:
    reference: str
    reason: str

    @property
    def target(self) -> str:
        return self.reference

    @property
    def summary(self) -> str:
        return f"archive {self.reference}: {self.reason}"


class Change(NamedTuple):
    path: str
    """Inside the store."""
    before: str | None
    """The committed text that this replaces; None when there is no such file."""
    after: str | None
    by_hand: str | None = None
    """For a hand edit, the blob id of the working file that it was read from; empty when that was deleted."""


class Action(StrEnum):
    """What happens to a memory. The value is the verb in a commit's subject and in JSON."""

    ADD = "add"
    UPDATE = "update"
    REPLACE = "replace"
    ARCHIVE = "archive"
    SKIP = "skip"
    EDIT = "edit"
    REMOVE = "remove"
    RENAME = "rename"
    REPAIR = "repair"
    RESTORE = "restore"
    UNDO = "undo"
    RECONCILE = "reconcile"
    COPY = "copy"
    MERGE = "merge"
    ADOPT = "adopt"
    SHARE = "share"
    MOVE = "move"
    KEEP = "keep"
    """Its text stays as it is, while what it records of its source changes."""
    SUBSCRIBE = "subscribe"
    UNSUBSCRIBE = "unsubscribe"
    SET = "set"
    SET_UP = "set up"
    REFRESH = "refresh"

    @property
    def done(self) -> str:
        """As a report says it."""
        return _IRREGULAR.get(self) or f"{self.capitalize().removesuffix('e')}ed"


_IRREGULAR = {
    Action.ADD: "Saved",
    Action.KEEP: "Kept",
    Action.SKIP: "Already stored:",
    Action.SET_UP: "Set up",
    Action.SET: "Set",
    Action.UNDO: "Undid",
    Action.COPY: "Copied",
}


@dataclass(frozen=True)
class Rewrite:
    """Whole files, for writes that start from existing text: hand edits, restore, undo, clone, merge, scaffolding."""

    action: Action
    subject: str
    """A memory's id, or a few words when the files are not memories."""
    changes: list[Change]
    why: str = ""

    @property
    def target(self) -> str:
        """The stored file that it starts from. A file that is written anew, by hand or as a copy, has none."""
        first = self.changes[0] if self.changes else None
        return first.path if first and first.before is not None and is_memory_path(first.path) else ""

    @property
    def summary(self) -> str:
        return f"{self.action} {self.subject}"


Request = Candidate | Archival | Rewrite


def request_to_json(request: Request) -> dict[str, Any]:
    data: dict[str, Any] = {"kind": type(request).__name__.lower()}
    if isinstance(request, Candidate):
        return data | request.values
    data |= {name: value for name, value in asdict(request).items() if value}
    if isinstance(request, Rewrite):
        data["action"] = request.action.value  # ids and rejections are hashes of how this prints
    return data


def request_from_json(data: dict[str, Any]) -> Request:
    values = dict(data)
    kind = values.pop("kind")
    if kind == "rewrite":
        changes = [Change(*parts) for parts in data["changes"]]
        return Rewrite(Action(data["action"]), data["subject"], changes, data.get("why", ""))
    if kind == "archival":
        return Archival(**values)
    return Candidate("", "").with_values(values)


def has_action(request: Request, *actions: Action) -> bool:
    """Whether it rewrites whole files, to one of these ends."""
    return isinstance(request, Rewrite) and request.action in actions


def is_move(request: Request) -> bool:
    """Whether it takes imported text out of the project's own files."""
    return has_action(request, Action.MOVE)
