"""What a prompt or an action calls for, beyond what a chat has."""

from collections.abc import Sequence
from functools import cached_property
from math import log
from typing import NamedTuple

from engram.index.database import Entry
from engram.index.library import Handle, Library
from engram.index.queries import Weighed, has_imports, weighed
from engram.index.schema import WHOLE
from engram.memory.fields import is_guidance, is_on_request
from engram.memory.model import Memory
from engram.memory.passages import outline
from engram.serving import tuning
from engram.serving.conditions import handles_for_paths, is_about_other_files, paths_in_task, waits_for_its_folder
from engram.serving.graph import with_prerequisites
from engram.serving.matching import PassageMatch, WordMatch, passage_count, quoting
from engram.serving.ranking import Match, Ranking, pointers, rank
from engram.serving.selection import Piece, Selection
from engram.text import size_of

# In bytes, beyond what a selection holds already. The best match always goes whole.
_FOR_A_PROMPT = 3000
_FOR_GUIDANCE = 6300
_FOR_EXAMPLES = 1500
_FOR_AN_ACTION = 2500
_FOR_POINTERS = 800
_POOL = 48
_MOST_PASSAGES = 8
_MOST_LABELLED = 8
_PLAINLY_ABOUT = 2.2
"""The evidence that brings any passage, an example or a fact too: about three rare words in common."""
_NEAR_MISSES = 3
_LENGTH_COST = 0.06
_NEW_SUBJECT = 1.6
"""With less evidence, a follow-up brings its best match at most."""
_SHARE_FOR_A_FOLLOW_UP = 0.75


def _best_for_their_size(library: Library, matches: Sequence[Match]) -> list[Entry]:
    """The best match stays first. Among the others, two short memories are worth more than one long one."""
    matches = matches[:_POOL]
    entries = library.fetch([match.handle for match in matches])
    worth = {}
    for match, entry in zip(matches, entries, strict=True):
        worth[entry.name] = match.score / matches[0].score - _LENGTH_COST * log(len(entry.memory.body))
    return entries[:1] + sorted(entries[1:], key=lambda entry: -worth[entry.name])


def _goes_by_passages(memory: Memory) -> bool:
    """Whether it is a long file of many orders. A lesson or a procedure is one thing, and is of use only whole."""
    return bool(outline(memory)) and (is_guidance(memory) or is_on_request(memory))


def _add_matches(selection: Selection, matches: Sequence[Match], within: int) -> None:
    """A long memory goes whole only as the best new match, and imported guidance always goes by its passages."""
    library = selection.library
    count_before = len(selection.pieces)
    limit = library.settings.count("load.limit")
    for entry in _best_for_their_size(library, matches):
        added = len(selection.pieces) - count_before
        if outline(entry.memory) and (added or _goes_by_passages(entry.memory)):
            continue
        group = with_prerequisites(library, [entry])
        if added and added + len(group) > limit:
            continue
        for one in group[-limit:]:
            reason = "matches the prompt" if one.name == entry.name else f"prerequisite of {entry.memory.id}"
            selection.add(Piece(one, None, reason), within if added else None)


class _Scored(NamedTuple):
    score: float
    evidence: float
    passage: Weighed


def _scored_passages(words: WordMatch, least: float = 0) -> list[_Scored]:
    """Best first. Those with less evidence than `least` need not be looked up."""
    library = words.library
    evidence = {handle: words.sure_evidence(score) for handle, score in words.best(_POOL).items()}
    labelled: dict[Handle, float] = {}
    if passage_count(library):
        in_passages = PassageMatch(library, words.repaired_text, repair=False)
        evidence |= {handle: in_passages.sure_evidence(score) for handle, score in in_passages.best(3 * _POOL).items()}
        labelled = in_passages.labelled(_MOST_LABELLED)
    for handle, rarity in quoting(library, words.repaired_text).items():
        evidence[handle] = evidence.get(handle, 0) + tuning.QUOTE_WEIGHT * rarity
    candidates = [handle for handle in evidence if evidence[handle] >= least]
    scored = []
    for handle, passage in weighed(library, candidates, labelled, tuning.WEIGHTS).items():
        own = evidence.get(handle, 0)
        score = own + tuning.LABEL_SHARE * labelled.get(passage.memory, 0) + passage.weight
        scored.append(_Scored(score, own, passage))
    return sorted(scored, key=lambda one: -one.score)


class _Retriever:
    """Adds to a selection what shares words with one text, unless it is for other files than the `paths`."""

    def __init__(self, selection: Selection, words: WordMatch, paths: Sequence[str], task: str = "") -> None:
        self._selection = selection
        self._library = selection.library
        self._words = words
        self._paths = paths
        self._task = task

    @cached_property
    def _for_the_paths(self) -> set[Handle]:
        return set(handles_for_paths(self._library, self._paths))

    def belongs_here(self, entry: Entry) -> bool:
        if self._library.handle(entry) in self._for_the_paths:
            return True
        if waits_for_its_folder(entry.memory, self._paths, self._task):
            return False
        return not is_about_other_files(entry.memory, self._paths, self._library.session.root)

    def strong_passages(self, extra: float) -> list[Weighed]:
        """A late rule costs more than bytes do. So little is asked of guidance at first, and more as the chat fills."""
        stored = sum(index.state.unconditional_size for index in self._library.indexes)
        share_left = max(0.0, tuning.FULL_SHARE - self._selection.known.share_sent(stored))
        enough = tuning.ENOUGH_WHEN_FULL - tuning.EASING * share_left + extra
        has_guidance = any(map(has_imports, self._library.indexes))
        strong = []
        for score, evidence, passage in _scored_passages(self._words, 0 if has_guidance else _PLAINLY_ABOUT):
            if passage.is_guidance:
                is_strong = score >= enough or evidence >= _PLAINLY_ABOUT + extra
            else:
                is_strong = evidence >= _PLAINLY_ABOUT
            if is_strong:
                strong.append(passage)
        return strong

    def add(self, passages: list[Weighed], within: int) -> None:
        known = self._selection.known
        unsent = [one for one in passages if not known.was_sent(one.name, one.blob, one.position)]
        for passage, entry in zip(unsent, self._library.fetch([one.memory for one in unsent]), strict=True):
            if self.belongs_here(entry):
                positions = None if passage.position == WHOLE else (passage.position,)
                self._selection.add(Piece(entry, positions, "shares its words", known.was_named(entry)), within)


def _without_other_folders(library: Library, ranking: Ranking) -> Ranking:
    if not any(map(has_imports, library.indexes)):
        return ranking
    task = ranking.words.repaired_text
    paths = paths_in_task(task, library.session.root)
    leading = ranking._replace(related=ranking.related[:_POOL], weak=ranking.weak[:_POOL])
    by_path = {match.handle for match in leading.related if match.by_path}
    return leading.without(lambda entry: waits_for_its_folder(entry.memory, paths, task), spared=by_path)


def add_for_prompt(selection: Selection, task: str) -> None:
    """The matches in full, then passages of guidance, and then a line for each match that did not fit."""
    library, chat = selection.library, selection.known.chat
    ranking = _without_other_folders(library, rank(library, task))
    if ranking.words.names_no_subject and not ranking.related:
        return
    is_follow_up = bool(chat.count("prompts"))
    chat.set_count("prompts", chat.count("prompts") + 1)
    size_before = selection.size
    matches = _strongest(library, ranking) if is_follow_up else ranking.related[:_POOL]
    _add_matches(selection, matches, size_before + _FOR_A_PROMPT)
    near = [match.handle for match in matches]
    if is_follow_up:
        _add_guidance(selection, ranking.words, tuning.EXTRA_FOR_A_FOLLOW_UP, size_before + _FOR_A_PROMPT)
    else:
        _add_guidance(selection, ranking.words, 0, size_before + _FOR_GUIDANCE)
        near += pointers(ranking, set(near), _NEAR_MISSES)
    selection.point_to_each(library.fetch(near), selection.size + _FOR_POINTERS)


def _strongest(library: Library, ranking: Ranking) -> list[Match]:
    """The matches that count for a follow-up. If the subject is not new, the chat has those, and nothing is added."""
    leading = ranking.related[: library.settings.count("load.limit")]
    if leading and leading[0].evidence < _NEW_SUBJECT and not ranking.words.covered_by(leading[0].handle):
        leading = leading[:1]
    return [match for match in leading if match.score >= _SHARE_FOR_A_FOLLOW_UP * leading[0].score]


def _add_guidance(selection: Selection, words: WordMatch, extra: float, within: int) -> None:
    """Other short memories have had their chance, by meaning as well as by words."""
    library = selection.library
    if not passage_count(library) and not any(map(has_imports, library.indexes)):
        return
    task = words.repaired_text
    search = _Retriever(selection, words, paths_in_task(task, library.session.root), task)
    strong = search.strong_passages(extra)
    search.add([one for one in strong if one.is_guidance], within)
    search.add([one for one in strong if not one.is_guidance and one.position != WHOLE], selection.size + _FOR_EXAMPLES)


def add_for_action(selection: Selection, text: str, paths: Sequence[str]) -> None:
    """By words alone, since an agent acts many times for each prompt."""
    search = _Retriever(selection, WordMatch(selection.library, text, repair=False), paths)
    search.add(search.strong_passages(tuning.EXTRA_FOR_AN_ACTION), selection.size + _FOR_AN_ACTION)


def add_for_edit(selection: Selection, written: str, paths: Sequence[str]) -> None:
    """The few memories that the added text is most about. If the chat has those, nothing takes their place."""
    if not written.strip():
        return
    library = selection.library
    words = WordMatch(library, f"{' '.join(paths)} {written}", repair=False)
    search = _Retriever(selection, words, paths)
    if passage_count(library):
        strong = search.strong_passages(tuning.EXTRA_FOR_AN_EDIT)
        guidance = [one for one in strong if one.is_guidance and one.position != WHOLE]
        search.add(guidance[: tuning.MOST_FOR_AN_EDIT], selection.size + _FOR_AN_ACTION)
    scores = words.best(_POOL)
    best = sorted(library.servable(scores), key=lambda handle: -scores[handle])[: tuning.MOST_FOR_AN_EDIT]
    within = selection.size + tuning.BYTES_FOR_AN_EDIT
    for handle, entry in zip(best, library.fetch(best), strict=True):
        is_strong = words.sure_evidence(scores[handle]) >= tuning.ENOUGH_FOR_AN_EDIT
        if not is_strong or scores[handle] < tuning.SHARE_FOR_AN_EDIT * scores[best[0]]:
            return
        if not _goes_by_passages(entry.memory) and search.belongs_here(entry):
            selection.add(Piece(entry, None, "shares words with the text being written"), within)


def best_passages(words: WordMatch, entries: Sequence[Entry]) -> dict[str, tuple[int, ...]]:
    """By name, for each long file of orders among some memories, the passages that a task is most about."""
    names = {one.name for one in entries if _goes_by_passages(one.memory) and size_of(one.memory.body) > _FOR_A_PROMPT}
    if not names:
        return {}
    scored = [one for one in _scored_passages(words) if one.passage.name in names]
    most = max((one.evidence for one in scored), default=0)
    positions: dict[str, list[int]] = {}
    for one in scored:
        if one.evidence >= _SHARE_FOR_A_FOLLOW_UP * most or one.passage.name not in positions:
            positions.setdefault(one.passage.name, []).append(one.passage.position)
    return {name: tuple(sorted(found[:_MOST_PASSAGES])) for name, found in positions.items()}
