"""Why a memory loaded or did not, in words that a person can act on."""

from collections import Counter
from collections.abc import Callable

from engram.index.database import Entry
from engram.index.library import Library
from engram.routing.pack import Loaded
from engram.routing.ranking import Match, Ranking

_MOST_MISSES = 3


def narrowing_tags(library: Library, pack: Loaded) -> list[str]:
    """Tags that split the related memories, so that adding one to the task narrows it."""
    if not pack.ranking:
        return []
    related = library.fetch([match.handle for match in pack.ranking.related])
    counts = Counter(tag for entry in related for tag in entry.memory.tags if not tag.startswith("task_type:"))
    return [tag for tag, count in counts.most_common() if count < len(related)][:6]


def _signs(ranking: Ranking, match: Match, entry: Entry) -> str:
    signs = []
    if match.by_path:
        signs.append(f"applies to {', '.join(entry.memory.items('applies_to'))}")
    if shared := dict.fromkeys(clue.spelling for clue in ranking.words.shared(match.handle)):
        signs.append(f"matches {', '.join(shared)}")
    if match.cosine is not None:
        signs.append(f"meaning {match.cosine:.2f}")
    if match.link and ranking.related:
        signs.append(f"close to {ranking.related[0].id} ({match.link:.2f})")
    return "; ".join(signs)


def reasons(library: Library, pack: Loaded) -> Callable[[Entry], str]:
    matches = {match.handle: match for match in pack.ranking.related} if pack.ranking else {}

    given_reasons = {one.entry.name: one.reason for one in pack.served}

    def reason(entry: Entry) -> str:
        if pack.ranking and (match := matches.get(library.handle(entry))):
            return _signs(pack.ranking, match, entry)
        if any(one.entry == entry and one.prerequisite for one in pack.served):
            users = library.dependants(entry)
            return f"prerequisite of {', '.join(one.entry.memory.id for one in pack.served if one.entry in users)}"
        return given_reasons.get(entry.name) or "asked for by id"

    return reason


def near_misses(library: Library, pack: Loaded) -> list[tuple[Entry, str]]:
    ranking = pack.ranking
    if not ranking:
        return []
    served = {library.handle(one.entry) for one in pack.served}
    matches = [match for match in (*ranking.related, *ranking.weak) if match.handle not in served][:_MOST_MISSES]
    misses = []
    for match, entry in zip(matches, library.fetch([match.handle for match in matches]), strict=True):
        if match in ranking.related:
            advice = "no room; use --all, or raise load.limit"
        elif match.evidence:
            advice = "too weak; if it belongs, add triggers"
        else:
            advice = "no shared word; if it belongs, add triggers"
        misses.append((entry, f"{_signs(ranking, match, entry)}: {advice}"))
    return misses
