"""Warnings about a memory that may be saved, for the person who approves it."""

from engram.approval.checks import rule_lines
from engram.git.objects import Objects
from engram.git.repo import Repo
from engram.index.globs import matcher
from engram.index.patterns import line_counter
from engram.memory.fields import PATTERN_FIELDS
from engram.memory.markdown import split_sections
from engram.memory.model import Memory
from engram.memory.wording import content_of, lapsed_variants
from engram.related.outdated import Outdated
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX
from engram.text import decode_loosely

# Counting matches reads the whole project, so it is left out where approved text is only copied.
_COPYING_ACTIONS = ("copy", "merge", "adopt")


def memory_warnings(session: Session, memory: Memory, action: str) -> list[str]:
    warnings = []
    lines = rule_lines(memory)
    target = session.settings.count("memory.rule_line_target")
    if lines > target:
        warnings.append(f"the rule has {lines} lines; {target} or fewer are easier to follow")
    project = session.project
    if memory.items("forbid") and action not in _COPYING_ACTIONS and project and not project.sha256:
        count = _count_existing(project, memory)
        matches = "line matches" if count == 1 else "lines match"
        if count:
            warnings.append(f"{count} existing {matches}; only added lines are refused")
    return warnings


def left_behind(before: Memory, after: Memory) -> list[str]:
    """What an edit of the whole file did not bring along. A person's own file is never altered for them."""
    content = content_of(after)
    outdated = Outdated(content_of(before), content, content)
    warnings = []
    if after.title == before.title and outdated.is_in(after.title):
        warnings.append("its title holds something that the text no longer says")
    for field in PATTERN_FIELDS:
        for pattern in after.items(field.name):
            if pattern in before.items(field.name) and outdated.is_in_pattern(pattern):
                warnings.append(f"it still {field.verb.does} {pattern}, which was written for the old text")
    for name in lapsed_variants(split_sections(after.body)):
        warnings.append(f"its {name.capitalize()} wording was written for the old text, and will not be served")
    return warnings


def _count_existing(project: Repo, memory: Memory) -> int:
    """How many committed lines a rule's patterns match."""
    objects = Objects(project)
    applies = matcher(memory.items("applies_to") or ["*"])
    count_in = line_counter(memory.items("forbid"))
    count = 0
    for path, file in objects.files(project.resolve("HEAD")):
        if not file.is_regular or path.startswith(WORKSPACE_PREFIX) or not applies(path):
            continue
        if not objects.has(file.blob):  # a partial clone
            continue
        data = objects.read(file.blob)
        is_binary = b"\0" in data[:8000]
        if not is_binary:
            count += count_in(decode_loosely(data))
    return count
