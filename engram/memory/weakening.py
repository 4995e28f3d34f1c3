"""The one judge of whether a change makes approved text say less, hold in fewer places or end sooner.

The gate, a new import, `subscribe` and `diff` all ask here. Where it cannot tell, the answer is yes.
"""

from engram.memory.fields import HEADER_FIELDS, Reason, is_enforced
from engram.memory.markdown import split_sections
from engram.memory.model import Memory
from engram.memory.points import points_of
from engram.memory.wording import content_and_variants, content_of

LIMITS = ("applies_to", "role", "condition", "expiry")
"""The kinds of reason by which the same text holds in fewer places, or for less long."""


def is_binding(memory: Memory) -> bool:
    """Whether agents are held to it, and not only told of it."""
    return memory.type == "rule" or memory.always or is_enforced(memory)


def weakenings(old: Memory, new: Memory) -> list[Reason]:
    """A new statement beside the old ones is none. Any change to an old one is."""
    reasons = _of_standing(old, new)
    for field in HEADER_FIELDS:
        if field.narrows:
            reasons += field.narrows(field, old, new)
    return reasons + _of_wording(old, new)


def _of_standing(old: Memory, new: Memory) -> list[Reason]:
    reasons = []
    if new.retired and not old.retired:
        reasons.append(Reason("superseded", "is marked superseded, and no longer loads"))
    if old.type == "rule" and new.type != "rule":
        reasons.append(Reason("type", "is no longer a rule, but", [new.type]))
    if old.key != new.key:
        reasons.append(Reason("id", "answers to other waivers and overrides, since its id is now", [new.id]))
    return reasons


def _statements(memory: Memory) -> dict[tuple[str, ...], str]:
    """A point means something else under another lead-in, so it is known by both."""
    statements = {}
    for point in points_of(content_of(memory)):
        key = tuple(" ".join(part.split()) for part in (*point.lead_ins, point.text))
        statements[key] = " ".join(key[-2:])
    return statements


def _of_wording(old: Memory, new: Memory) -> list[Reason]:
    before = _statements(old)
    after = _statements(new)
    reasons = []
    lost = [text for key, text in before.items() if key not in after]
    if lost:
        reasons.append(Reason("text", "no longer says:", lost))
    _, old_wordings = content_and_variants(split_sections(old.body))
    _, new_wordings = content_and_variants(split_sections(new.body))
    reworded = [wording for name, wording in new_wordings.items() if old_wordings.get(name) != wording]
    if reworded:
        reasons.append(Reason("wording", "is served in a new wording:", reworded))
    return reasons
