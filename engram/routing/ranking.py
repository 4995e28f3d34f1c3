"""Which memories a task calls for, and in what order."""

import re
from typing import NamedTuple

from engram.routing.library import Handle, Library
from engram.routing.matching import WordMatch, head_and_tail

_POOL = 64
_SHARE_OF_BEST = 0.55
_SKILL_LIFT = 1.25


class Match(NamedTuple):
    handle: Handle
    id: str
    score: float


class Ranking(NamedTuple):
    words: WordMatch
    related: list[Match]
    """Those that pass the cut-off, best first."""
    weak: list[Match]


def _by_words(library: Library, words: WordMatch, text: str, most: int | None) -> list[Match]:
    scores = words.best(most)
    wants_skill = re.search(r"(?i)\bworkflows?\b", head_and_tail(text))
    matches = [
        Match(handle, name, scores[handle] * (_SKILL_LIFT if wants_skill and kind == "skill" else 1))
        for handle, (name, kind) in library.servable(scores).items()
    ]
    return sorted(matches, key=lambda match: (-match.score, match.id))


def rank(library: Library, task: str, everything: bool = False) -> Ranking:
    words = WordMatch(library, task)
    matches = _by_words(library, words, task, None if everything else _POOL)
    floor = (
        max(0.62 * words.mass**0.6 if words.mass > 1 else 0.3 * words.mass, _SHARE_OF_BEST * matches[0].score)
        if matches
        else 0
    )
    related = [match for match in matches if match.score >= floor]
    return Ranking(words, related, matches[len(related) :])


def search(library: Library, query: str, limit: int) -> list[Match]:
    return _by_words(library, WordMatch(library, query), query, max(_POOL, 2 * limit))[:limit]
