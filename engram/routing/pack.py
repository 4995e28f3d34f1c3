"""Filling a pack: the best matches and their prerequisites, within a count and a budget."""

from collections.abc import Sequence
from typing import NamedTuple

from engram.errors import EngramError
from engram.index.database import Entry
from engram.index.library import SHORTENED, Library
from engram.memory.model import fold, reference_key
from engram.memory.render import render_memory
from engram.routing.graph import Dependencies
from engram.routing.ranking import Ranking, pointers, rank
from engram.routing.staleness import Staleness, learn_new_citations, stale_citations

_SPARE = 4
"""Matches beyond the limit, to stand in for those whose prerequisites do not fit."""
_MOST_POINTERS = 3


class Served(NamedTuple):
    entry: Entry
    text: str
    rank: int
    prerequisite: bool = False
    stale: Sequence[Staleness] = ()
    reason: str = ""


class Pack(NamedTuple):
    served: list[Served]
    total_related: int
    over_budget: Sequence[Entry] = ()
    see_also: Sequence[Entry] = ()
    titles: Sequence[Entry] = ()
    """At the start of a chat: the catalogue."""
    ranking: Ranking | None = None
    start_text: str = ""
    """At the start of a chat: all of the above, as hooks give it."""

    @property
    def omitted(self) -> int:
        return self.total_related - len(self.served)


class Form(NamedTuple):
    for_agents: bool = False
    unlimited: bool = False
    budget_tokens: int | None = None


def estimate_tokens(text: str) -> int:
    """Four bytes a token, which also counts Korean and Chinese fairly."""
    return -(-len(text.encode()) // 4)


class _Filling:
    """Takes memories with their prerequisites, for as long as the count and the budget last."""

    def __init__(self, library: Library, wanted: Sequence[Entry], form: Form) -> None:
        self._session = library.session
        self._form = form
        self._tokens = 0
        self.dependencies = Dependencies(library, wanted)
        self.wanted = dict.fromkeys(entry.name for entry in wanted)
        self.chosen: dict[str, Served] = {}
        self.over_budget: dict[str, Entry] = {}

    def take(self, key: str, limit: int | None) -> None:
        group = [name for name in self.dependencies.with_prerequisites(key) if name not in self.chosen]
        if limit and len(self.chosen) + len(group) > limit:
            if self.chosen:
                return
            group = group[:limit]  # the best match keeps its place, with its nearest prerequisites
        for name in group:
            if not self._take_one(name) and name == key:
                return

    def _take_one(self, key: str) -> bool:
        entry = self.dependencies.entries[key]
        text = render_memory(entry.memory, self._session.settings_for(entry.store).variant, self._form.for_agents)
        branch = entry.branch
        if branch:
            text += f"\n\n> From branch {branch}."
        tokens = self._tokens + estimate_tokens(text)
        if self._form.budget_tokens is not None and tokens > self._form.budget_tokens:
            self.over_budget[key] = entry
            return False
        self._tokens = tokens
        self.chosen[key] = Served(entry, text, len(self.chosen), prerequisite=key not in self.wanted)
        return True


def _fill(library: Library, wanted: Sequence[Entry], limit: int | None, form: Form) -> Pack:
    filling = _Filling(library, wanted, form)
    for key in filling.wanted:
        filling.take(key, limit)
    served = []
    for layer in filling.dependencies.layers(list(filling.chosen)):
        served += [filling.chosen[entry.name] for entry in layer]
    total = len({*filling.wanted, *filling.chosen, *filling.over_budget})
    return Pack(_marked_if_stale(library, served), total, list(filling.over_budget.values()))


def _marked_if_stale(library: Library, served: list[Served]) -> list[Served]:
    learn_new_citations(library)
    stale = stale_citations(library, [one.entry for one in served])
    marked = list(served)
    for at, one in enumerate(served):
        if causes := stale.get(one.entry.name):
            mark = f"> May be stale: {'; '.join(map(str, causes))}."
            marked[at] = one._replace(text=f"{one.text}\n\n{mark}", stale=causes)
    return marked


def pack_for_task(library: Library, task: str, form: Form) -> Pack:
    ranking = rank(library, task, form.unlimited)
    limit = None if form.unlimited else library.settings.count("load.limit")
    considered = ranking.related[: limit and limit + _SPARE]
    pack = _fill(library, library.fetch([match.handle for match in considered]), limit, form)
    related = {match.handle for match in ranking.related} | {library.handle(one.entry) for one in pack.served}
    shown = {library.handle(entry) for entry in (*(one.entry for one in pack.served), *pack.over_budget)}
    return pack._replace(
        total_related=len(related), see_also=library.fetch(pointers(ranking, shown, _MOST_POINTERS)), ranking=ranking
    )


def pack_for_ids(library: Library, references: Sequence[str], form: Form) -> Pack:
    entries = []
    for reference in references:
        entry = library.require(reference)
        is_an_id = reference_key(reference) == fold(reference) or reference.endswith(SHORTENED)
        servable = library.only_servable(library.named(entry.memory.key) if is_an_id else [entry])
        entries += servable
        if not servable:
            cause = "is superseded, expired, ignored, overridden or for another role"
            raise EngramError(f"{entry.memory.id} {cause}. See `engram show`.")
    return _fill(library, entries, None, form)
