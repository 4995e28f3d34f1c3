"""How many bytes a chat starts with, apart from memories marked `always`."""

from collections.abc import Sequence

from engram.index.library import Library
from engram.index.queries import guidance_sizes
from engram.memory.fields import has_condition, is_guidance
from engram.memory.model import Memory
from engram.routing import parameters
from engram.settings.layers import Settings
from engram.settings.schema import AUTOMATIC
from engram.text import size_of

_LEAST_AUTOMATIC = 19_000


def budget_range(settings: Settings) -> tuple[int, int]:
    """The least and the most that `start.budget` can come to."""
    if settings.values["start.budget"] == AUTOMATIC:
        return _LEAST_AUTOMATIC, int(parameters.START_SHARE * parameters.LARGEST_PASTE)
    return settings.count("start.budget"), settings.count("start.budget")


def _budget(settings: Settings, guidance: int, marked_always: int) -> int:
    """Imported guidance was in front of the agent all the time, so the start grows with it. Saved lessons were not."""
    least, most = budget_range(settings)
    wanted = int(parameters.START_SHARE * guidance) - marked_always
    return max(least, min(wanted, most))


def start_budget(library: Library) -> int:
    return _budget(library.settings, *guidance_sizes(library))


def budget_for(memories: Sequence[Memory], settings: Settings) -> int:
    """For memories that are in no store yet."""
    guidance = [memory for memory in memories if is_guidance(memory) and not has_condition(memory)]
    size = sum(size_of(memory.body) for memory in guidance)
    marked_always = sum(size_of(memory.body) for memory in guidance if memory.always)
    return _budget(settings, size, marked_always)
