"""What `load` gives: the best matches and their prerequisites, and why each did or did not load."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from engram.errors import EngramError
from engram.index.database import Entry
from engram.index.library import SHORTENED, Library
from engram.memory.markdown import as_block
from engram.memory.model import fold, reference_key
from engram.memory.wording import render_memory
from engram.serving.graph import Dependencies
from engram.serving.matching import WordMatch
from engram.serving.ranking import Match, Ranking, pointers, rank
from engram.serving.retrieval import best_passages
from engram.serving.selection import USUAL_ROOM, ChatHistory, Piece, Selection
from engram.serving.short_form import ShortForm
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
    def omitted(self) -> int:
        return self.total_related - len(self.served)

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
    library: Library, wanted: Sequence[Entry], limit: int | None, options: LoadOptions, task: WordMatch | None = None
) -> Loaded:
    """Takes memories with their prerequisites, for as long as the count and the budget last."""
    room = 4 * options.budget_tokens if options.budget_tokens is not None else sys.maxsize
    is_as_a_hook = task and not options.unlimited and options.budget_tokens is None
    form = FullForm(library, options.for_agents)
    selection = Selection(form, ChatHistory(Chat.unrecorded(), ""), room)
    dependencies = Dependencies(library, wanted)
    form.look_up_staleness(list(dependencies.entries.values()))
    passages = best_passages(task, wanted) if task and not options.unlimited else {}
    names = dict.fromkeys(entry.name for entry in wanted)
    over_budget = {}
    for name in names:
        group = [needed for needed in dependencies.with_prerequisites(name) if needed not in selection.pieces]
        if limit and selection.pieces and len(selection.pieces) + len(group) > limit:
            continue
        within = USUAL_ROOM if is_as_a_hook and selection.pieces else None
        for needed in group[:limit]:  # the best match keeps its place, with its nearest prerequisites
            if not selection.add(Piece(dependencies.entries[needed], passages.get(needed)), within):
                over_budget[needed] = dependencies.entries[needed]
            if name in over_budget:
                break
    served = []
    for layer in dependencies.layers(list(selection.pieces)):
        for entry in layer:
            served.append(Served(entry, selection.texts[entry.name], entry.name not in names, form.staleness(entry)))
    return Loaded(served, len({*names, *selection.pieces, *over_budget}), list(over_budget.values()))


def load_for_task(library: Library, task: str, options: LoadOptions) -> Loaded:
    ranking = rank(library, task, options.unlimited)
    limit = None if options.unlimited else library.settings.count("load.limit")
    considered = ranking.related[: limit and limit + _SPARE]
    loaded = _fill(library, library.fetch([match.handle for match in considered]), limit, options, ranking.words)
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
    return _fill(library, entries, None, options)


def narrowing_tags(library: Library, loaded: Loaded) -> list[str]:
    """Tags that split the related memories, so that adding one to the task narrows it."""
    if not loaded.ranking:
        return []
    related = library.fetch([match.handle for match in loaded.ranking.related])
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


def reasons(library: Library, loaded: Loaded) -> list[str]:
    """Why each memory was served, in their order."""
    matches = {match.handle: match for match in loaded.ranking.related} if loaded.ranking else {}
    found = []
    for served in loaded.served:
        match = matches.get(library.handle(served.entry))
        if loaded.ranking and match:
            found.append(_signs(loaded.ranking, match, served.entry))
        elif served.prerequisite:
            users = library.dependants(served.entry)
            ids = [one.entry.memory.id for one in loaded.served if one.entry in users]
            found.append(f"prerequisite of {', '.join(ids)}")
        else:
            found.append(served.reason or "asked for by id")
    return found


def near_misses(library: Library, loaded: Loaded) -> list[tuple[Entry, str]]:
    ranking = loaded.ranking
    if not ranking:
        return []
    served = {library.handle(one.entry) for one in loaded.served}
    matches = ranking.apart_from(served)[:_MOST_MISSES]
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
