"""A memory as a value, and the names of things in a store and in its archive."""

import re
import time
import unicodedata
from typing import NamedTuple

from engram.text import BOM

FOLDERS = {"rule": "rules", "skill": "skills", "knowledge": "knowledge"}
TYPE_WORDS = {
    "rule": "rule",
    "rules": "rule",
    "skill": "skill",
    "skills": "skill",
    "workflow": "skill",
    "workflows": "skill",
    "knowledge": "knowledge",
}
SUBSCRIBED = "subscribed/"
CHECKSUM = "checksum"
SIZE_LIMIT = 256 * 1024
NULLS = ("null", "Null", "NULL", "~")
"""How YAML spells "no value"."""
_LEVELS = {"intermediate": 1, "mid": 1, "advanced": 2, "deep": 2}
ALWAYS_TAGS = frozenset(("always-load", "session-start", "start-session"))

Fields = dict[str, str | list[str]]

ARCHIVE = "archive/"
_COMMENTS = re.compile(rf"{BOM}?(?:<!-- (?:Archived by Engram|Original:|Reason:).*-->\r?\n)+(?:\r?\n)?")


def subscription_of(path: str) -> str:
    """The name of the subscription that a path inside a store belongs to; empty for the store's own files."""
    if not path.startswith(SUBSCRIBED):
        return ""
    name, slash, _ = path.removeprefix(SUBSCRIBED).partition("/")
    return name if slash else ""


def local_path(path: str) -> str:
    """Where a subscribed file would be, were it the store's own."""
    return path.removeprefix(f"{SUBSCRIBED}{subscription_of(path)}/")


def is_memory_path(path: str) -> bool:
    """Whether a path inside a store is that of an active memory."""
    folder, _, rest = local_path(path).partition("/")
    return folder in TYPE_WORDS and rest.lower().endswith(".md") and "/." not in path


def today() -> str:
    return time.strftime("%Y-%m-%d")


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def reference_key(reference: str) -> str:
    """What an id, a file name, a path or `scope:id` comes down to."""
    name = fold(reference.strip()).removeprefix("workspace:").removeprefix("global:")
    file_name = name.replace("\\", "/").rpartition("/")[2]
    return file_name.removesuffix(".md")


def retires(field: str, value: str) -> bool:
    """Whether a memory that has this value does not load."""
    if field == "superseded_by":
        return value.lower() not in ("", "none", "false", *NULLS)
    return field == "lifecycle" and value.lower() in ("superseded", "archived")


class Memory(NamedTuple):
    path: str
    id: str
    type: str
    title: str
    fields: Fields
    body: str

    @property
    def key(self) -> str:
        return fold(self.id)

    @property
    def is_imported(self) -> bool:
        return bool(self.items("source_files"))

    @property
    def subscription(self) -> str:
        return subscription_of(self.path)

    def text(self, field: str) -> str:
        value = self.fields.get(field, "")
        if isinstance(value, str):
            return value
        return ", ".join(value)

    def items(self, field: str) -> list[str]:
        value = self.fields.get(field, [])
        if isinstance(value, str):
            return [value]
        return value

    @property
    def tags(self) -> list[str]:
        return self.items("tags")

    @property
    def depends_on(self) -> list[str]:
        return self.items("depends_on")

    @property
    def always(self) -> bool:
        is_tagged = not ALWAYS_TAGS.isdisjoint(map(str.lower, self.tags))
        return is_tagged or self.text("always").lower() in ("true", "yes", "on")

    @property
    def retired(self) -> bool:
        return any(retires(name, self.text(name)) for name in ("superseded_by", "lifecycle"))

    @property
    def last_day(self) -> str:
        return self.text("valid_until")

    @property
    def has_expired(self) -> bool:
        return "" < self.last_day < today()

    @property
    def level(self) -> int:
        level = (self.text("level") or self.text("dependency_depth") or self.text("depth")).lower()
        if level.isdecimal():
            return int(level[:6])
        return _LEVELS.get(level, 0)


def archived_text(text: str, reason: str, day: str) -> str:
    one_line = " ".join(reason.split()).replace("-->", "--&gt;")
    return f"<!-- Archived by Engram on {day} -->\n<!-- Reason: {one_line} -->\n\n{text}"


def split_archived(text: str) -> tuple[str, str]:
    """The comments, and the file as it was."""
    comments = _COMMENTS.match(text)
    if not comments:
        return "", text
    return comments[0], text[comments.end() :]


def archive_reason(text: str) -> str:
    comments, _ = split_archived(text)
    reasons = re.findall(r"<!-- Reason: (.*) -->", comments)
    return "; ".join(reasons).replace("--&gt;", "-->")


def original_path(path: str) -> str:
    """Where an archived file came from. A dated folder tells two archives of one path apart."""
    return re.sub(r"^archive/(?:\d[\w-]*/)?", "", path)
