"""What no memory may hold. The gate, `verify` and the git hooks all check here."""

import re
import unicodedata
from collections.abc import Callable, Collection, Mapping

from engram.errors import Problem
from engram.index.library import Library
from engram.index.patterns import pattern_fault
from engram.memory.fields import PATTERN_FIELDS
from engram.memory.model import Memory, reference_key
from engram.memory.wording import content_of
from engram.rules.checks import example_faults
from engram.secrets.formats import UNNAMED
from engram.secrets.masking import find_credentials
from engram.serving.graph import cycles, reachable
from engram.settings import Settings

# Joiners, direction marks and single variation selectors are part of real writing, and so are the tags in a flag emoji.
_INVISIBLE = re.compile(
    "\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f"
    "|([\0-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f]"
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3})"
)
_MOST_CREDENTIALS_NAMED = 20


def text_faults(text: str, committed: Collection[str] = ()) -> list[Problem]:
    """`committed` are credentials that git holds already. `verify` names those, and they stop no change."""
    faults = []
    credentials = [one for one in find_credentials(text) if text[one.start : one.end] not in committed]
    for credential in credentials[:_MOST_CREDENTIALS_NAMED]:
        cause = f"it holds a credential ({credential.kind}); name where it is kept instead"
        if credential.kind == UNNAMED:
            cause += ", or call it an id or a hash if it is one"
        faults.append(Problem("credential", _line_at(text, credential.start), cause))
    for found in _INVISIBLE.finditer(text):
        if found[1]:
            cause = f"it holds {_described(found[1][0])}; retype that part"
            faults.append(Problem("invisible", _line_at(text, found.start()), cause))
            break
    return faults


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _described(character: str) -> str:
    if "\ud800" <= character <= "\udfff":
        return "bytes that are not UTF-8"
    return f"the invisible character U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()


def count_filled_lines(text: str) -> int:
    return sum(1 for line in text.split("\n") if line.strip())


def rule_lines(memory: Memory) -> int:
    """The lines that count toward the limits. An imported rule is as long as its author made it."""
    if memory.type != "rule" or memory.is_imported:
        return 0
    return count_filled_lines(content_of(memory))


def is_overlong(memory: Memory, limit: int) -> bool:
    # The first test is quick, and passes over most memories.
    return memory.body.count("\n") >= limit and rule_lines(memory) > limit


def memory_faults(memory: Memory, settings: Settings) -> list[Problem]:
    faults = []
    for field in PATTERN_FIELDS:
        for pattern in memory.items(field.name):
            cause = pattern_fault(pattern, field.name)
            if cause:
                faults.append(Problem("pattern", 1, cause, field=field.name))
    faults = faults or example_faults(memory)
    limit = settings.count("memory.rule_line_hard_limit")
    if is_overlong(memory, limit):
        cause = f"the rule has {rule_lines(memory)} lines, over the limit of {limit}; split it"
        faults.append(Problem("too-long", 1, cause))
    return faults


def dependency_faults(
    memories: Mapping[str, Memory], find: Callable[[str], Memory | None]
) -> list[tuple[str, Problem]]:
    """Missing and circular prerequisites of some memories, given and returned by path."""
    causes = []
    for path, memory in memories.items():
        missing = [name for name in memory.depends_on if not find(name)]
        causes += [(path, f"it depends on {name!r}, which does not exist; correct or remove that") for name in missing]
    known = {memory.key: memory for memory in memories.values()}

    def needs(key: str) -> list[str]:
        keys = []
        for needed in filter(None, map(find, known[key].depends_on)):
            known.setdefault(needed.key, needed)
            keys.append(needed.key)
        return keys

    starts = [memory.key for memory in memories.values() if memory.depends_on]
    for cycle in cycles(reachable(starts, needs)):
        cause = f"its dependencies go in a circle ({' -> '.join(cycle)}); remove one"
        causes += [(known[key].path, cause) for key in cycle[1:] if known[key].path in memories]
    return [(path, Problem("dependency", 1, cause, field="depends_on")) for path, cause in causes]


def names_private_memory(library: Library, reference: str) -> bool:
    """Whether the library's first store is tracked, and the name is that of a memory which teammates do not have."""
    store = library.indexes[0].store
    entry = library.find(reference)
    return bool(store.prefix and entry and entry.store != store)


def private_references(memory: Memory, is_private: Callable[[str], bool]) -> list[Problem]:
    faults = []
    for field in ("depends_on", "distinct_from"):
        for name in filter(is_private, memory.items(field)):
            cause = (
                f"its {field} names {name!r}, which is your own global or private memory and must not be committed "
                "to the project; remove that, or save this with `--scope global`"
            )
            faults.append(Problem("dependency", 1, cause, field=field))
    return faults


def by_name(memories: Mapping[str, Memory]) -> dict[str, Memory]:
    """Memories under each name that `depends_on` may call them by. An id wins over a file name."""
    named = {reference_key(path): memory for path, memory in memories.items()}
    for memory in memories.values():
        named[memory.key] = memory
    return named
