"""A guidance file: what it is to its host, what it says of itself, and when it applies."""

import re
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from engram.errors import InvalidMemory
from engram.memory.guidance import (
    is_host_rule_file,
    is_host_skill,
    is_instruction_file,
    is_outside,
    is_readme,
    ruled_folder,
)
from engram.memory.header import split_header, split_list
from engram.memory.markdown import lines_of
from engram.memory.model import Fields
from engram.serving.source_marks import file_hash, own_text

Kind = Literal["instructions", "rules", "skill", "document", "note"]
"""`instructions` is a project's main file, such as AGENTS.md. `rules` is a file on one subject or for one folder."""


_LOOSE_HEADER = re.compile(r"\n*---[ \t]*\n((?:[\w-]+:.*\n|[ \t-].*\n|\n){1,100}?)---[ \t]*(?:\n|\Z)")
_LOOSE_FIELD = re.compile(r"(?m)^([\w-]+):(.*(?:\n[ \t]+\S.*|\n- .*)*)")
_STATUS_WORD = "(?:status|statut|estado|stato|статус|状态|狀態|状態|ステータス|상태)"
_STATUS = re.compile(
    rf"(?im)^(?:#+ +{_STATUS_WORD}:?[ \t]*\n+|(?:[-*>#]+ +)?[*_]*{_STATUS_WORD}[*_]* ?[:\uff1a][*_]*[ \t]*)(\S.*)"
)
_STATUS_ROW = re.compile(rf"(?im)^\| *[*_]*{_STATUS_WORD}[:*_]* *\| *([^|\s][^|\n]*)\|[ \t]*$(?!\n[|: ]*-)")
_STATUS_WITHIN = 1500
_STRUCK_OUT = re.compile(r"~~[^~]*~~")
_OUT_OF_FORCE = re.compile(
    r"(?i)\W*(?:(?:super[sc]eded|deprecated|rejected|obsolete|withdrawn|replaced|archived|abandoned|retired"
    r"|abgelehnt|ersetzt|veraltet|verworfen|rejetée?|remplacée?|obsolète|dépréciée?"
    r"|(?:rechazad|reemplazad|sustituid|rejeitad|substituíd|obsolet)[ao])\b"
    r"|отклон|замен|устарел|已?(?:废弃|弃用|拒绝|被取代)|廃止|却下|非推奨|폐기|거부|대체됨)"
)

_GLOB_FIELDS = ("globs", "applyto", "paths", "filematchpattern", "applies_to")
"""Cursor and Windsurf say `globs`, Copilot `applyTo`, Claude `paths` and Kiro `fileMatchPattern`."""
_MODE_FIELDS = ("trigger", "inclusion", "type")
"""Windsurf's, Kiro's and Augment's."""
_ALWAYS_MODES = frozenset(("always_on", "always", "always_apply"))
_NOT_BY_FILE = frozenset(("model_decision", "auto"))


def kind_of(file: str) -> Kind:
    path = PurePosixPath(file.lower())
    if path.name == "skill.md" or is_host_skill(file):
        return "skill"
    if is_instruction_file(file):
        return "rules" if ruled_folder(file) else "instructions"
    if is_readme(file):
        return "document"
    if is_host_rule_file(file) or path.suffix == ".mdc" or path.parts[0] == "rules":
        return "rules"
    if {"skills", "workflows"}.intersection(path.parts[:-1]):
        return "skill"
    return "document"


class Front(NamedTuple):
    fields: Fields
    length: int
    """In lines."""

    def text(self, name: str) -> str:
        value = self.fields.get(name, "")
        if isinstance(value, list):
            value = ", ".join(value)
        if value in ("null", "~"):
            return ""
        return " ".join(value.split())


def read_front(text: str) -> Front:
    try:
        header = split_header(text)
    except InvalidMemory:
        return _read_loosely(text)
    if not header.spans and any(line.strip() for line in header.lines):  # headings between two rules
        return Front({}, 0)
    return Front(header.fields, len(lines_of(text.removesuffix(header.body))))


def _read_loosely(text: str) -> Front:
    """Hosts read frontmatter more loosely than YAML does; and a document may just open with a rule."""
    block = _LOOSE_HEADER.match(text)
    if not block:
        return Front({}, 0)
    fields: Fields = {}
    for name, written in _LOOSE_FIELD.findall(block[1]):
        fields[name.lower()] = re.sub(r"\n[ \t]*- ", ",", written).strip(", ")
    if not fields:
        return Front({}, 0)
    return Front(fields, len(lines_of(block[0])))


def declared_status(front: Front) -> str:
    if successor := front.text("superseded_by"):
        return f"superseded by {successor}"
    return front.text("status") or front.text("lifecycle")


def written_status(body: str) -> str:
    """A decision record gives its status near its top, on a line, under a heading or in a table."""
    top = body[:_STATUS_WITHIN]
    found = _STATUS.search(top) or _STATUS_ROW.search(top)
    if not found or found[1].startswith("#"):
        return ""
    return found[1].strip()


def is_out_of_force(status: str) -> bool:
    return bool(_OUT_OF_FORCE.match(_STRUCK_OUT.sub("", status)))


class Reach(NamedTuple):
    globs: tuple[str, ...] = ()
    always: bool = False
    is_manual: bool = False
    """Its host gives it to the agent only when a person names it."""


def _is_manual_in_cursor(front: Front, file: str) -> bool:
    """Cursor has no word for it: a rule that is not always on, and has no globs or description, waits to be named."""
    return ".cursor/rules/" in file and file.endswith(".mdc") and bool(front.fields) and not front.text("description")


def reach_of(front: Front, file: str) -> Reach:
    """As in the hosts, a file that always applies pays no heed to its globs, and none reaches outside its folder."""
    reach = _declared_reach(front)
    if reach == Reach() and _is_manual_in_cursor(front, file):
        return Reach(is_manual=True)
    folder = ruled_folder(file)
    if reach.is_manual or not folder:
        return reach
    return Reach(tuple(_inside(folder, glob) for glob in reach.globs or ["**"]))


def joined(first: Reach, second: Reach) -> Reach:
    """The reach of a file that two others import."""
    if first.is_manual:
        return second
    if second.is_manual:
        return first
    if first.globs and second.globs:
        return Reach(tuple(dict.fromkeys(first.globs + second.globs)))
    return Reach((), first.always or second.always)


def _declared_reach(front: Front) -> Reach:
    modes = {front.text(name).lower() for name in _MODE_FIELDS}
    if modes & _ALWAYS_MODES or "true" in (front.text("alwaysapply").lower(), front.text("always").lower()):
        return Reach(always=True)
    if front.text("root").lower() == "true":  # Rulesync's overview
        return Reach()
    if "manual" in modes:
        return Reach(is_manual=True)
    if modes & _NOT_BY_FILE:
        return Reach()
    for name in _GLOB_FIELDS:
        if globs := split_list(front.text(name)):
            return Reach(tuple(globs))
    return Reach()


def _inside(folder: str, glob: str) -> str:
    if glob.startswith("!"):
        return "!" + _inside(folder, glob[1:])
    if glob.startswith(f"{folder}/"):  # written from the top of the project
        return glob
    escaped = re.sub(r"[][*?!#]", r"\\\g<0>", folder)
    if glob != "**" and "/" not in glob.rstrip("/"):  # a bare name matches at any depth
        return f"{escaped}/**/{glob}"
    return f"{escaped}/{glob.removeprefix('./').removeprefix('/')}"


class Source(NamedTuple):
    file: str
    """From the top of the project, or in full for a file outside it."""
    kind: Kind = "document"
    text: str = ""
    skipped: str = ""
    """Why it is not read."""
    target: str = ""
    """The file that holds the text, which is another one behind a symbolic link."""
    is_named: bool = False
    imports: frozenset[str] = frozenset()
    """The names after `@` in it that are followed."""
    referrer: str = ""
    """The file that imports it or links to it."""
    inherited: Reach | None = None
    """What it has from the files that import it or link to it."""
    is_pulled_in: bool = False
    """A host loads it because another file names it, as `@path` does. A link is not enough."""
    is_personal: bool = False
    """It was written for one person, who must see it before it is stored."""
    has_uncommitted_edit: bool = False

    @property
    def hash(self) -> str:
        return file_hash(own_text(self.text))

    @property
    def reach(self) -> Reach:
        own = reach_of(read_front(self.text), self.file)
        if own.globs or own.always or self.inherited is None:
            return own
        return self.inherited

    @property
    def can_move(self) -> bool:
        """What is also there for people, or for a host to call, leaves its file only when that file is named."""
        if self.is_personal or is_outside(self.target):
            return False
        return self.is_named or self.kind in ("instructions", "rules")
