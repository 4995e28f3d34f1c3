"""Every field of a memory and of a candidate line, declared once.

The header, the line parser, previews, the panel's form, the index, help and the judge of weakening all read this table.
"""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from engram.memory.model import Memory

ONLY_WHEN_ASKED = "Only when asked for"
"""Opens the description of a memory that no chat starts with, such as one imported from a host's manual rule."""
_EVERY_FILE = {"*", "**", "**/*", "/**", "**/*.*", "*.*"}
FORBIDDING_WORDS = (
    r"(?i)\b(?:never|don.?ts?|do not|avoid|forbidden|banned|prohibi\w+|proibid\w+|anti.?patterns?|mistakes|pitfalls"
    r"|verboten|interdit\w*|запрещ\w+)\b|禁止|금지"
)


class Reason(NamedTuple):
    """One remark on what has happened to a memory."""

    kind: str
    words: str
    """Our own, which follow the memory's name."""
    values: Sequence[str] = ()
    """Other people's text, which follows the words."""

    def __str__(self) -> str:
        return f"{self.words} {', '.join(self.values)}".rstrip()


class Verb(NamedTuple):
    """What a memory does with the values of a field, in the three forms that messages need."""

    do: str
    does: str
    doing: str


class Field(NamedTuple):
    name: str
    kind: Literal["text", "prose", "date", "switch", "list", "patterns", "examples"]
    """Prose may have several lines. Commas part the items of a list, and belong to a pattern or an example."""
    label: str
    help: str
    spellings: str = ""
    """Other names that a candidate line may use."""
    choices: Sequence[str] = ()
    in_header: bool = True
    """The others say what to do with a candidate, or become a part of the file's body."""
    is_engrams: bool = False
    """Only Engram sets it, so no candidate line can."""
    for_agents: bool = False
    is_indexed: bool = False
    brings: str = ""
    """For a condition: what the memory then waits for."""
    is_check: bool = False
    """Whether it makes the memory refuse something. `rules/checks.py` has a row for each."""
    verb: Verb = Verb("", "", "")
    narrows: "Callable[[Field, Memory, Memory], list[Reason]] | None" = None
    """How the new version of a memory, by this field, holds less than the old."""

    @property
    def is_list(self) -> bool:
        return self.kind == "list" or self.is_repeated

    @property
    def is_repeated(self) -> bool:
        """Whether it is given once for each of its values."""
        return self.kind in ("patterns", "examples")


def _missing(wanted: list[str], present: list[str]) -> list[str]:
    known = set(present)
    return [item for item in wanted if item not in known]


def _lost_values(field: Field, old: Memory, new: Memory) -> list[Reason]:
    """Nobody can tell whether a new pattern covers the old one, so it is taken not to."""
    lost = _missing(old.items(field.name), new.items(field.name))
    gained = _missing(new.items(field.name), old.items(field.name))
    if not lost:
        return []
    reasons = [Reason(field.name, f"no longer {field.verb.does}", lost)]
    if gained:
        reasons.append(Reason(field.name, "has instead", gained))
    return reasons


def _gains_a_condition(old: Memory, new: Memory) -> bool:
    return has_condition(new) and not has_condition(old) and not new.always


def _fewer_moments(field: Field, old: Memory, new: Memory) -> list[Reason]:
    if _gains_a_condition(old, new) and new.items(field.name):
        return [Reason("condition", "now arrives only at", new.items(field.name))]
    return _lost_values(field, old, new)


def _now_on_request(field: Field, old: Memory, new: Memory) -> list[Reason]:
    if _gains_a_condition(old, new) and is_on_request(new):
        return [Reason("condition", "now arrives only when asked for")]
    return []


def _no_longer_always(field: Field, old: Memory, new: Memory) -> list[Reason]:
    if old.always and not new.always:
        return [Reason("always", "no longer loads at the start of every session")]
    return []


def _ends_sooner(field: Field, old: Memory, new: Memory) -> list[Reason]:
    old_day, new_day = old.text(field.name), new.text(field.name)
    if new_day and (not old_day or new_day < old_day):
        return [Reason("expiry", "now expires after", [new_day])]
    return []


def _fewer_roles(field: Field, old: Memory, new: Memory) -> list[Reason]:
    old_roles = [role.casefold() for role in old.items(field.name)]
    new_roles = [role.casefold() for role in new.items(field.name)]
    if new_roles and (not old_roles or _missing(old_roles, new_roles)):
        return [Reason("role", "is now only for the role", new.items(field.name))]
    return []


def _fewer_files(field: Field, old: Memory, new: Memory) -> list[Reason]:
    if _covers_less(file_scope(old), file_scope(new)):
        return [Reason("applies_to", "now applies only to", file_scope(new))]
    return []


def _fewer_protected(field: Field, old: Memory, new: Memory) -> list[Reason]:
    was, now = old.items(field.name), new.items(field.name)
    if was and now and not _missing(was, now) and _covers_less(was, now):
        return [Reason("condition", "now protects only", now)]
    return _lost_values(field, old, new)


def _fewer_branches(field: Field, old: Memory, new: Memory) -> list[Reason]:
    if _covers_less(old.items(field.name), new.items(field.name)):
        return [Reason("condition", "now counts only on the branch", new.items(field.name))]
    return []


def _due_later(field: Field, old: Memory, new: Memory) -> list[Reason]:
    was, now = old.items(field.name), new.items(field.name)
    if old.items("require_command") and now and (not was or _missing(was, now)):
        return [Reason("condition", "is now due only before", now)]
    return _lost_values(field, old, new)


def _more_ways_to_pass(field: Field, old: Memory, new: Memory) -> list[Reason]:
    """One of its files is enough, so a longer list asks for less."""
    was, now = old.items(field.name), new.items(field.name)
    if was and now and _covers_less(now, was):
        return [Reason("condition", "is now content with a change in any of", now)]
    return [] if now else _lost_values(field, old, new)


def _covers_less(old: list[str], new: list[str]) -> bool:
    """Of two lists of globs. An empty one covers all. The last match decides, so order counts beside a `!`."""
    if not new:
        return False
    if not old:
        return True
    old_included = [glob for glob in old if not glob.startswith("!")]
    if _missing(old_included, new):
        return True
    return any(_excludes_more(glob, old, new) for glob in new if glob.startswith("!"))


def _excludes_more(exclusion: str, old: list[str], new: list[str]) -> bool:
    if exclusion not in old:
        return True
    were_after = [glob for glob in old[old.index(exclusion) :] if not glob.startswith("!")]
    last_position = len(new) - new[::-1].index(exclusion)
    return bool(_missing(were_after, new[last_position:]))


def _line_field(name: str, label: str, help: str, spellings: str = "") -> Field:
    return Field(name, "text", label, help, spellings, in_header=False)


def _body_field(name: str, label: str, help: str, spellings: str = "") -> Field:
    return Field(name, "prose", label, help, spellings, in_header=False)


# Digests of rejected proposals are made of values in this order, so a new row goes last.
_ROWS = (
    _line_field("type", "Type", "rule, skill (or workflow) or knowledge", "kind memory_type"),
    _body_field("text", "Text", "What the memory says", "memory summary content"),
    _line_field("title", "Title", "By default, the first sentence"),
    _line_field("id", "Id", "By default, made from the title"),
    Field(
        "description",
        "text",
        "Applies when",
        "When it applies, in a sentence",
        for_agents=True,
        narrows=_now_on_request,
    ),
    _body_field("context", "Origin", "Why it exists, or where it was learnt", "origin why rationale"),
    _body_field("note", "Your note", "A remark of the person who approves it"),
    _line_field("update", "Update", "The id of a memory to change", "update_id merge_with existing"),
    _line_field("was", "Was", "With UPDATE, the sentence that the text replaces"),
    _line_field("add_to", "Add to", "The id of a memory to add the text to"),
    _line_field("replace", "Replace", "The id of a memory whose whole text goes"),
    Field("narrows", "switch", "Narrows", "true, if a change is meant to limit the memory", in_header=False),
    Field("valid_until", "date", "Expires after", "The last day that it loads, or always", narrows=_ends_sooner),
    Field("level", "text", "Level", "base, intermediate or advanced", "depth dependency_depth"),
    Field(
        "confidence", "text", "Confidence", "high, medium or low", choices=("high", "medium", "low"), for_agents=True
    ),
    Field("always", "switch", "Always", "true sends it at the start of every chat", narrows=_no_longer_always),
    _body_field("light", "Light wording", "A rule's softer wording"),
    _body_field("balanced", "Balanced wording", "A rule's usual wording"),
    _body_field("strict", "Strict wording", "A rule's firmer wording"),
    Field("source", "text", "Source", "How it came about"),
    Field("tags", "list", "Tags", "Its topics", "tag", for_agents=True, is_indexed=True),
    Field(
        "triggers",
        "list",
        "Also found by",
        "Words that a later task would use",
        "trigger retrieve_when use_for retrieval_hints",
        verb=Verb("have the trigger", "has the trigger", "having the trigger"),
        narrows=_lost_values,
    ),
    Field("depends_on", "list", "Depends on", "Ids that load with it", "depends dependency dependencies prerequisites"),
    Field("distinct_from", "list", "Not the same as", "Ids that it only resembles"),
    Field("role", "list", "Only for these roles", "Who it is for", "roles", narrows=_fewer_roles),
    Field(
        "applies_to",
        "list",
        "Only for these files",
        "Files that bring it, as in src/**/*.ts",
        for_agents=True,
        brings="files",
        narrows=_fewer_files,
    ),
    Field(
        "forbid",
        "patterns",
        "Refuses lines that match",
        "Lines to refuse, as in console\\.log",
        for_agents=True,
        is_indexed=True,
        is_check=True,
        verb=Verb("forbid", "forbids", "forbidding"),
        narrows=_lost_values,
    ),
    Field(
        "forbid_command",
        "patterns",
        "Refuses commands that match",
        "Commands to refuse, as in ^npm install",
        for_agents=True,
        is_indexed=True,
        is_check=True,
        verb=Verb("forbid the command", "forbids the command", "forbidding the command"),
        narrows=_lost_values,
    ),
    Field(
        "on_command",
        "patterns",
        "Sent before commands that match",
        "Commands that bring it, as in ^git push",
        for_agents=True,
        is_indexed=True,
        brings="commands",
        verb=Verb("come with the command", "comes with the command", "coming with the command"),
        narrows=_fewer_moments,
    ),
    Field(
        "on_error",
        "patterns",
        "Sent after errors that match",
        "Errors that bring it, as in EADDRINUSE",
        for_agents=True,
        is_indexed=True,
        brings="errors",
        verb=Verb("come with the error", "comes with the error", "coming with the error"),
        narrows=_fewer_moments,
    ),
    Field("lift", "patterns", "Lift", "A pattern, glob or example that the changed memory loses", in_header=False),
    Field("source_files", "list", "Taken from", "The file it was imported from", is_engrams=True, is_indexed=True),
    Field("source_hashes", "list", "Source hashes", "What its source was like then", is_engrams=True),
    Field("overrides", "text", "Overrides the copy from", "The subscription it was made from", is_engrams=True),
    Field(
        "protect",
        "list",
        "Refuses the agent's edits to",
        "Files that an agent's edit tools may not write, as in dist/**",
        for_agents=True,
        is_indexed=True,
        is_check=True,
        verb=Verb("protect", "protects", "protecting"),
        narrows=_fewer_protected,
    ),
    Field(
        "on_branch",
        "list",
        "Only on these branches",
        "Branches on which it counts, as in main, release/*",
        for_agents=True,
        narrows=_fewer_branches,
    ),
    Field(
        "require_command",
        "patterns",
        "After a change, requires a command that matches",
        "A command that must succeed after a change, as in ^make test",
        for_agents=True,
        is_indexed=True,
        is_check=True,
        verb=Verb("require the command", "requires the command", "requiring the command"),
        narrows=_lost_values,
    ),
    Field(
        "before",
        "patterns",
        "Due before commands that match",
        "When that is due, as in ^git commit; else at the end of the turn",
        for_agents=True,
        verb=Verb("be due before", "is due before", "being due before"),
        narrows=_due_later,
    ),
    Field(
        "require_change",
        "list",
        "After a change, requires one in",
        "Files of which one must change too, as in CHANGELOG.md",
        for_agents=True,
        is_indexed=True,
        is_check=True,
        verb=Verb("require a change in", "requires a change in", "requiring a change in"),
        narrows=_more_ways_to_pass,
    ),
    Field(
        "refuses",
        "examples",
        "Example that it refuses",
        "A line, command or path that its checks must refuse",
        verb=Verb("refuse", "refuses", "refusing"),
    ),
    Field(
        "allows",
        "examples",
        "Example that it allows",
        "A line, command or path that they must allow",
        verb=Verb("allow", "allows", "allowing"),
    ),
)

FIELDS = {field.name: field for field in _ROWS}
HEADER_FIELDS = [field for field in _ROWS if field.in_header]
PATTERN_FIELDS = [field for field in HEADER_FIELDS if field.kind == "patterns"]
CHECK_FIELDS = [field for field in _ROWS if field.is_check]
LIFTED_FIELDS = [field for field in HEADER_FIELDS if field.verb.do and field.name != "triggers"]
"""Those whose values say what a memory refuses or answers."""


def file_scope(memory: Memory) -> list[str]:
    """Its `applies_to`; empty when that leaves no file out."""
    globs = memory.items("applies_to")
    leaves_some_out = any(glob.startswith("!") for glob in globs)
    if _EVERY_FILE.intersection(globs) and not leaves_some_out:
        return []
    return globs


def is_on_request(memory: Memory) -> bool:
    return memory.text("description").startswith(ONLY_WHEN_ASKED)


def conditions_of(memory: Memory) -> dict[str, list[str]]:
    """What a memory waits for, by kind: files, commands or errors."""
    conditions = {field.brings: memory.items(field.name) for field in _ROWS if field.brings}
    conditions["files"] = file_scope(memory)
    return {kind: values for kind, values in conditions.items() if values}


def has_condition(memory: Memory) -> bool:
    return is_on_request(memory) or bool(conditions_of(memory))


def is_enforced(memory: Memory) -> bool:
    return any(memory.items(field.name) for field in CHECK_FIELDS)


def patterns_of(memory: Memory) -> list[str]:
    """All that `LIFT` could take from it: its patterns, the globs of its checks, and its examples."""
    patterns = []
    for field in LIFTED_FIELDS:
        patterns += memory.items(field.name)
    return patterns


def is_guidance(memory: Memory) -> bool:
    """Whether it is a rule from a file that its author kept in front of the agent."""
    return memory.type == "rule" and memory.is_imported


def has_forbidding_heading(memory: Memory) -> bool:
    """Whether it was imported from under a heading such as "Forbidden", without which its points say the opposite."""
    return memory.is_imported and bool(re.search(FORBIDDING_WORDS, memory.title))


def is_on_branch(globs: Sequence[str], branch: str | None) -> bool:
    """Whether a memory with this `on_branch` counts. The last glob that matches decides, and `!` leaves out."""
    if not globs or not branch:
        return not globs
    counts = all(glob.startswith("!") for glob in globs)
    for glob in globs:
        if fnmatchcase(branch, glob.removeprefix("!")):
            counts = not glob.startswith("!")
    return counts
