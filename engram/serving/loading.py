"""What `load` gives: the best matches and their prerequisites, and why each did or did not load."""

import sys
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from engram.errors import EngramError
from engram.index.database import Entry
from engram.index.library import SHORTENED, Library
from engram.memory.markdown import as_block
from engram.memory.model import fold, reference_key
from engram.memory.wording import render_memory
from engram.serving.graph import Dependencies
from engram.serving.ranking import Match, Ranking, pointers, rank
from engram.serving.retrieval import best_passages
from engram.serving.selection import USUAL_ROOM, ChatHistory, Piece, Selection, ShortForm
from engram.serving.staleness import Staleness
from engram.serving.start import Start
from engram.stores.records import Chat

_SPARE = 4
"""Matches beyond the limit, to stand in for those whose prerequisites do not fit."""
_MOST_POINTERS = 3
_MOST_MISSES = 3


class Served(NamedTuple):
    entry: Entry
    text: str
    prerequisite: bool = False
    stale: Sequence[Staleness] = ()
    reason: str = ""


class Loaded(NamedTuple):
    served: list[Served]
    total_related: int
    over_budget: Sequence[Entry] = ()
    see_also: Sequence[Entry] = ()
    ranking: Ranking | None = None
    """For a task."""
    start: Start | None = None
    """With no task."""

    @property
    def start_text(self) -> str:
        """As hooks give it."""
        return self.start.text() if self.start else ""


class LoadOptions(NamedTuple):
    for_agents: bool = False
    unlimited: bool = False
    budget_tokens: int | None = None


def estimate_tokens(text: str) -> int:
    """Four bytes a token, which also counts Korean and Chinese fairly."""
    return -(-len(text.encode()) // 4)


class FullForm(ShortForm):
    """A memory with its header, as `load` prints it."""

    def __init__(self, library: Library, for_agents: bool) -> None:
        super().__init__(library)
        self._for_agents = for_agents

    def is_said_elsewhere(self, entry: Entry) -> bool:
        """Whoever loads a rule is shown its checks."""
        return False

    def whole(self, entry: Entry) -> str:
        return self._with_remarks(entry, render_memory(entry.memory, self._variant_for(entry), self._for_agents))

    def part(self, entry: Entry, passages: Sequence[int]) -> str:
        memory = entry.memory
        body = f"# {memory.title}\n\n## Content\n\n{as_block(self._text_of_part(entry, passages), bullet=False)}\n"
        text = render_memory(memory._replace(body=body), "balanced", self._for_agents)  # it is worded already
        return self._with_remarks(entry, f"{text}\n\n> In part. `engram load --id {memory.id}` gives all of it.")

    def _with_remarks(self, entry: Entry, text: str) -> str:
        blocks = [text]
        if entry.branch:
            blocks.append(f"> From branch {entry.branch}.")
        if causes := self.staleness(entry):
            blocks.append(f"> May be stale: {'; '.join(map(str, causes))}.")
        return "\n\n".join(blocks)


def _fill(
    library: Library, wanted: Sequence[Piece], options: LoadOptions, limit: int | None = None, within: int | None = None
) -> Loaded:
    """Takes memories with their prerequisites while the count and the budget last. The first may exceed `within`."""
    room = 4 * options.budget_tokens if options.budget_tokens is not None else sys.maxsize
    form = FullForm(library, options.for_agents)
    selection = Selection(form, ChatHistory(Chat.unrecorded(), ""), room)
    dependencies = Dependencies(library, [piece.entry for piece in wanted])
    form.look_up_staleness(list(dependencies.entries.values()))
    pieces = {piece.entry.name: piece for piece in wanted}
    over_budget = {}
    for name in pieces:
        group = [needed for needed in dependencies.with_prerequisites(name) if needed not in selection.pieces]
        if limit and selection.pieces and len(selection.pieces) + len(group) > limit:
            continue
        most_bytes = within if selection.pieces else None
        for needed in group[:limit]:  # the best match keeps its place, with its nearest prerequisites
            if not selection.add(pieces.get(needed) or Piece(dependencies.entries[needed]), most_bytes):
                over_budget[needed] = dependencies.entries[needed]
            if name in over_budget:
                break
    entries = list(chain.from_iterable(dependencies.layers(list(selection.pieces))))
    users: dict[str, list[str]] = {}
    for entry in entries:
        for needed in dependencies.edges[entry.name]:
            users.setdefault(needed, []).append(entry.memory.id)
    served = []
    for entry in entries:
        name = entry.name
        reason = pieces[name].reason if name in pieces else f"prerequisite of {', '.join(users.get(name, []))}"
        served.append(Served(entry, selection.texts[name], name not in pieces, form.staleness(entry), reason))
    return Loaded(served, len({*pieces, *selection.pieces, *over_budget}), list(over_budget.values()))


def load_for_task(library: Library, task: str, options: LoadOptions) -> Loaded:
    ranking = rank(library, task, options.unlimited)
    limit = None if options.unlimited else library.settings.count("load.limit")
    matches = ranking.related[: limit and limit + _SPARE]
    entries = library.fetch([match.handle for match in matches])
    passages = {} if options.unlimited else best_passages(ranking.words, entries)
    wanted = []
    for match, entry in zip(matches, entries, strict=True):
        wanted.append(Piece(entry, passages.get(entry.name), _signs(ranking, match, entry)))
    is_as_a_hook = not options.unlimited and options.budget_tokens is None
    loaded = _fill(library, wanted, options, limit, USUAL_ROOM if is_as_a_hook else None)
    served = {library.handle(one.entry) for one in loaded.served}
    related = served.union(match.handle for match in ranking.related)
    see_also = pointers(ranking, served.union(map(library.handle, loaded.over_budget)), _MOST_POINTERS)
    return loaded._replace(total_related=len(related), see_also=library.fetch(see_also), ranking=ranking)


def load_ids(library: Library, references: Sequence[str], options: LoadOptions) -> Loaded:
    entries = []
    for reference in references:
        entry = library.require(reference)
        is_an_id = reference_key(reference) == fold(reference) or reference.endswith(SHORTENED)
        servable = library.only_servable(library.named(entry.memory.key) if is_an_id else [entry])
        entries += servable
        if not servable:
            cause = "is superseded, expired, ignored, overridden, or for another role or branch"
            raise EngramError(f"{entry.memory.id} {cause}. See `engram show`.")
    return _fill(library, [Piece(entry, None, "asked for by id") for entry in entries], options)


def narrowing_tags(library: Library, ranking: Ranking) -> list[str]:
    """Tags that split the related memories, so that adding one to the task narrows it."""
    related = library.fetch([match.handle for match in ranking.related])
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


def near_misses(library: Library, ranking: Ranking, served: Sequence[Served]) -> list[tuple[Entry, str]]:
    """The likeliest memories that did not load, each with why."""
    matches = ranking.apart_from({library.handle(one.entry) for one in served})[:_MOST_MISSES]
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
