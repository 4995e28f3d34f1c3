"""What a prompt or an action calls for, beyond what a chat has."""

from collections.abc import Sequence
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
from engram.serving.matching import PassageMatch, WordMatch, quoting
from engram.serving.ranking import Match, Ranking, pointers, rank
from engram.serving.selection import ChatHistory, Piece, Selection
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


def _add_matches(library: Library, selection: Selection, matches: Sequence[Match], within: int) -> None:
    """A long memory goes whole only as the best new match, and imported guidance always goes by its passages."""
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


def _scored_passages(library: Library, words: WordMatch) -> list[_Scored]:
    """Best first."""
    evidence = {handle: words.sure_evidence(score) for handle, score in words.best(_POOL).items()}
    labelled: dict[Handle, float] = {}
    if any(index.state.passages for index in library.indexes):
        in_passages = PassageMatch(library, words.repaired_text, repair=False)
        evidence |= {handle: in_passages.sure_evidence(score) for handle, score in in_passages.best(3 * _POOL).items()}
        labelled = in_passages.labelled(_MOST_LABELLED)
    for handle, rarity in quoting(library, words.repaired_text).items():
        evidence[handle] = evidence.get(handle, 0) + tuning.QUOTE_WEIGHT * rarity
    scored = []
    for handle, passage in weighed(library, evidence, labelled, tuning.WEIGHTS).items():
        own = evidence.get(handle, 0)
        score = own + tuning.LABEL_SHARE * labelled.get(passage.memory, 0) + passage.weight
        scored.append(_Scored(score, own, passage))
    return sorted(scored, key=lambda one: -one.score)


def _is_elsewhere(library: Library, entry: Entry, paths: Sequence[str], task: str) -> bool:
    memory = entry.memory
    return waits_for_its_folder(memory, paths, task) or is_about_other_files(memory, paths, library.session.root)


def _add_passages(
    library: Library, selection: Selection, passages: list[Weighed], paths: Sequence[str], within: int, task: str = ""
) -> None:
    unsent = [one for one in passages if not selection.known.was_sent(one.name, one.blob, one.position)]
    matching = set(handles_for_paths(library, paths)) if unsent else set()
    for passage, entry in zip(unsent, library.fetch([one.memory for one in unsent]), strict=True):
        if passage.memory in matching or not _is_elsewhere(library, entry, paths, task):
            positions = None if passage.position == WHOLE else (passage.position,)
            selection.add(Piece(entry, positions, "shares its words", selection.known.was_named(entry)), within)


def _strong_passages(library: Library, words: WordMatch, known: ChatHistory, extra: float) -> list[Weighed]:
    """A late rule costs more than bytes do. So little is asked of guidance at first, and more as the chat fills."""
    stored = sum(index.state.unconditional_size for index in library.indexes)
    share_left = max(0.0, tuning.FULL_SHARE - known.share_sent(stored))
    enough = tuning.ENOUGH_WHEN_FULL - tuning.EASING * share_left + extra
    strong = []
    for score, evidence, passage in _scored_passages(library, words):
        if passage.is_guidance:
            is_strong = score >= enough or evidence >= _PLAINLY_ABOUT + extra
        else:
            is_strong = evidence >= _PLAINLY_ABOUT
        if is_strong:
            strong.append(passage)
    return strong


def _without_other_folders(library: Library, ranking: Ranking) -> Ranking:
    if not any(map(has_imports, library.indexes)):
        return ranking
    task = ranking.words.repaired_text
    paths = paths_in_task(task, library.session.root)
    entries = library.fetch([match.handle for match in (*ranking.related[:_POOL], *ranking.weak[:_POOL])])
    waiting = {library.handle(entry) for entry in entries if waits_for_its_folder(entry.memory, paths, task)}
    related = [match for match in ranking.related[:_POOL] if match.handle not in waiting or match.by_path]
    return ranking._replace(related=related, weak=[one for one in ranking.weak[:_POOL] if one.handle not in waiting])


def add_for_prompt(library: Library, selection: Selection, task: str) -> None:
    chat = selection.known.chat
    ranking = _without_other_folders(library, rank(library, task))
    if ranking.words.names_no_subject and not ranking.related:
        return
    if chat.count("prompts"):
        _add_for_follow_up(library, selection, ranking)
    else:
        _add_for_first_prompt(library, selection, ranking)
    chat.set_count("prompts", chat.count("prompts") + 1)


def _add_guidance(library: Library, selection: Selection, ranking: Ranking, extra: float, within: int) -> None:
    """Other short memories have had their chance, by meaning as well as by words."""
    if not any(index.state.passages or has_imports(index) for index in library.indexes):
        return
    strong = _strong_passages(library, ranking.words, selection.known, extra)
    task = ranking.words.repaired_text
    paths = paths_in_task(task, library.session.root)
    _add_passages(library, selection, [one for one in strong if one.is_guidance], paths, within, task)
    others = [one for one in strong if not one.is_guidance and one.position != WHOLE]
    _add_passages(library, selection, others, paths, selection.size + _FOR_EXAMPLES, task)


def _add_for_first_prompt(library: Library, selection: Selection, ranking: Ranking) -> None:
    size_before = selection.size
    _add_matches(library, selection, ranking.related, size_before + _FOR_A_PROMPT)
    _add_guidance(library, selection, ranking, 0, size_before + _FOR_GUIDANCE)
    near = [match.handle for match in ranking.related[:_POOL]]
    _add_pointers(library, selection, near + pointers(ranking, set(near), _NEAR_MISSES))


def _add_for_follow_up(library: Library, selection: Selection, ranking: Ranking) -> None:
    """Only the strongest matches count. If the subject is not new, the chat has those, and nothing is added."""
    within = selection.size + _FOR_A_PROMPT
    leading = ranking.related[: library.settings.count("load.limit")]
    if leading and leading[0].evidence < _NEW_SUBJECT and not ranking.words.covered_by(leading[0].handle):
        leading = leading[:1]
    strongest = [match for match in leading if match.score >= _SHARE_FOR_A_FOLLOW_UP * leading[0].score]
    _add_matches(library, selection, strongest, within)
    _add_guidance(library, selection, ranking, tuning.EXTRA_FOR_A_FOLLOW_UP, within)
    _add_pointers(library, selection, [match.handle for match in strongest])


def _add_pointers(library: Library, selection: Selection, near: list[Handle]) -> None:
    within = selection.size + _FOR_POINTERS
    for entry in library.fetch(near):
        if not selection.point_to(entry, within):
            return


def add_for_action(library: Library, selection: Selection, text: str, paths: Sequence[str]) -> None:
    """By words alone, since an agent acts many times for each prompt."""
    words = WordMatch(library, text, repair=False)
    passages = _strong_passages(library, words, selection.known, tuning.EXTRA_FOR_AN_ACTION)
    _add_passages(library, selection, passages, paths, selection.size + _FOR_AN_ACTION)


def add_for_edit(library: Library, selection: Selection, written: str, paths: Sequence[str]) -> None:
    """The few memories that the added text is most about. If the chat has those, nothing takes their place."""
    if not written.strip():
        return
    words = WordMatch(library, f"{' '.join(paths)} {written}", repair=False)
    if any(index.state.passages for index in library.indexes):
        strong = _strong_passages(library, words, selection.known, tuning.EXTRA_FOR_AN_EDIT)
        guidance = [one for one in strong if one.is_guidance and one.position != WHOLE][: tuning.MOST_FOR_AN_EDIT]
        _add_passages(library, selection, guidance, paths, selection.size + _FOR_AN_ACTION)
    scores = words.best(_POOL)
    best = sorted(library.servable(scores), key=lambda handle: -scores[handle])[: tuning.MOST_FOR_AN_EDIT]
    matching = set(handles_for_paths(library, paths))
    within = selection.size + tuning.BYTES_FOR_AN_EDIT
    for handle, entry in zip(best, library.fetch(best), strict=True):
        is_strong = words.sure_evidence(scores[handle]) >= tuning.ENOUGH_FOR_AN_EDIT
        if not is_strong or scores[handle] < tuning.SHARE_FOR_AN_EDIT * scores[best[0]]:
            return
        if not _goes_by_passages(entry.memory) and (handle in matching or not _is_elsewhere(library, entry, paths, "")):
            selection.add(Piece(entry, None, "shares words with the text being written"), within)


def best_passages(library: Library, words: WordMatch, entries: Sequence[Entry]) -> dict[str, tuple[int, ...]]:
    """By name, for each long file of orders among some memories, the passages that a task is most about."""
    names = {
        entry.name
        for entry in entries
        if _goes_by_passages(entry.memory) and size_of(entry.memory.body) > _FOR_A_PROMPT
    }
    scored = [one for one in _scored_passages(library, words) if one.passage.name in names] if names else []
    most = max((one.evidence for one in scored), default=0)
    positions: dict[str, list[int]] = {}
    for one in scored:
        if one.evidence >= _SHARE_FOR_A_FOLLOW_UP * most or one.passage.name not in positions:
            positions.setdefault(one.passage.name, []).append(one.passage.position)
    return {name: tuple(sorted(found[:_MOST_PASSAGES])) for name, found in positions.items()}
