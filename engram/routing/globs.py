"""Path patterns, with the meaning that they have in .gitignore, plus `{a,b}`."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from pathspec import GitIgnoreSpec

_MOST_ALTERNATIVES = 256


def _without_braces(pattern: str) -> list[str]:
    patterns = [pattern]
    while len(patterns) < _MOST_ALTERNATIVES:
        position, braces = next(
            ((at, found) for at, one in enumerate(patterns) if (found := re.search(r"\{([^{}]*,[^{}]*)\}", one))),
            (0, None),
        )
        if not braces:
            break
        head, tail = braces.string[: braces.start()], braces.string[braces.end() :]
        patterns[position : position + 1] = [head + choice + tail for choice in braces[1].split(",")]
    return patterns


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """As in git, a malformed pattern matches nothing."""
    spec = GitIgnoreSpec([], backend="simple")
    for pattern in patterns:
        with suppress(ValueError, re.error):
            lines = _without_braces(re.sub(r"^\./", "/", pattern))
            spec += GitIgnoreSpec.from_lines(lines, backend="simple")
    return spec.match_file
