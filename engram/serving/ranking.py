"""Which memories a task calls for. Words decide when they can; only in between is the model woken."""

import re
from collections.abc import Callable, Container
from itertools import chain, zip_longest
from typing import NamedTuple

from engram.index.database import Entry
from engram.index.library import Handle, Library
from engram.serving import tuning
from engram.serving.conditions import handles_for_paths, is_about_other_files, paths_in_task
from engram.serving.matching import WordMatch
from engram.serving.meaning import Meaning

_POOL = 32
_SKILL_LIFT = 1.25
_DECISIVE = 1.6
"""The least evidence with which words decide."""
_MARGIN_FOR_SEARCH = 2.5
_GRAPH_WEIGHT = 0.6
# The best score and the task's affinity to the store together say whether there is an answer.
_AFFINITY_WEIGHT = 3
_ENOUGH_TO_POINT = 1.08
_POINTER_WORD_WEIGHT = 0.05
_SOME_MEANING = 0.2


class Match(NamedTuple):
    handle: Handle
    id: str
    score: float
    evidence: float = 0
    cosine: float | None = None
    """To the task, when the model was woken."""
    link: float | None = None
    """To the best match, when that lifted this one."""
    by_path: bool = False


class Ranking(NamedTuple):
    words: WordMatch
    related: list[Match]
    """Those that pass the cut-off, best first."""
    weak: list[Match]
    """The other candidates, likeliest first."""
    worth_pointing_to: bool = False
    used_model: bool = False

    def apart_from(self, handles: Container[Handle]) -> list[Match]:
        """The other candidates, likeliest first."""
        return [match for match in (*self.related, *self.weak) if match.handle not in handles]

    def without(self, is_unwanted: Callable[[Entry], bool], spared: Container[Handle]) -> "Ranking":
        library = self.words.library
        entries = library.fetch([match.handle for match in self.apart_from(spared)])
        unwanted = {library.handle(entry) for entry in entries if is_unwanted(entry)}
        return self._replace(
            related=[match for match in self.related if match.handle not in unwanted],
            weak=[match for match in self.weak if match.handle not in unwanted],
        )


def _best_first(matches: list[Match]) -> list[Match]:
    return sorted(matches, key=lambda match: (-match.score, match.id))


def _by_words(words: WordMatch, most: int | None) -> list[Match]:
    scores = words.best(most)
    servable = words.library.servable(scores)
    if most and len(scores) == most and len(servable) < most / 2:  # the best are mostly withheld ones
        return _by_words(words, most * 8)
    wants_skill = "workflow" in words.text.lower()
    matches = []
    for handle, name in servable.items():
        evidence = words.evidence(scores[handle])
        if wants_skill and name.type == "skill":
            evidence *= _SKILL_LIFT
        matches.append(Match(handle, name.id, evidence, evidence))
    return _best_first(matches)


def _words_decide(words: WordMatch, matches: list[Match], margin: float) -> bool:
    if not matches:
        return False
    background = matches[7].score if len(matches) > 7 else 0
    # One word out of a sentence may be there by chance, however rare it is.
    if len({clue.spelling for clue in words.shared(matches[0].handle)}) < 2 and not words.is_one_word:
        return False
    return words.covered_by(matches[0].handle) or matches[0].score >= max(_DECISIVE, margin * background)


def _lifted_by_graph(library: Library, meaning: Meaning | None, matches: list[Match]) -> list[Match]:
    """Scores become shares of the best. Memories close to the best match gain, and far ones lose."""
    best, *others = [match._replace(score=match.score / matches[0].score) for match in matches]
    settings = library.settings
    if not meaning or not settings.flag("graph.enabled"):
        return [best, *others]
    vectors = meaning.vectors(match.handle for match in matches[:_POOL])
    centre = vectors.pop(best.handle, None)
    if not centre:
        return [best, *others]
    links = {handle: vector.similarity(centre) for handle, vector in vectors.items()}
    linked = sorted(links, key=lambda handle: -links[handle])[: settings.count("graph.max_related")]
    least = settings.number("graph.min_related_score")

    def lifted(match: Match) -> Match:
        link = links.get(match.handle, least)
        if link > least and match.handle in linked:
            return match._replace(score=min(0.999, match.score + _GRAPH_WEIGHT * (link - least)), link=link)
        return match._replace(score=match.score - _GRAPH_WEIGHT * max(0, min(least, 0.3) - link))

    return [best, *_best_first([lifted(match) for match in others])]


def _with_meaning(
    meaning: Meaning | None, words: WordMatch, matches: list[Match], margin: float
) -> tuple[list[Match], float] | None:
    """The matches with the task's affinity to the store. None when words decide, or the main vectors are missing."""
    if not meaning or _words_decide(words, matches, margin):
        return None
    vectors = meaning.vectors(match.handle for match in matches[: 2 * _POOL])
    if not meaning.has_vectors or any(match.handle not in vectors for match in matches[:3]):
        return None
    task = meaning.embed(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", words.repaired_text))
    if task is None:
        return None
    nearest, affinity = meaning.nearest(task, _POOL)
    cosines = {handle: vector.similarity(task) for handle, vector in vectors.items()} | nearest
    known = {match.handle: match for match in matches}
    for handle, (name, _) in words.library.servable(cosines.keys() - known.keys()).items():
        known[handle] = Match(handle, name, 0, words.evidence(words.score(handle)))
    scored = []
    for handle, match in known.items():
        cosine = cosines.get(handle, 0)
        scored.append(match._replace(score=cosine + tuning.WORD_WEIGHT * match.evidence, cosine=cosine))
    return _best_first(scored), affinity


def _is_an_answer(words: WordMatch, best: Match, affinity: float) -> bool:
    is_asked_for = words.covered_by(best.handle) and (best.cosine or 0) >= _SOME_MEANING
    return is_asked_for or best.score + _AFFINITY_WEIGHT * affinity >= tuning.ENOUGH_WITH_MEANING


def _cut_with_meaning(words: WordMatch, matches: list[Match], affinity: float) -> Ranking:
    """Meaning alone loads nothing: what shares no word with the task can only be pointed to."""
    anchored = [match for match in matches if match.evidence]
    related = []
    if anchored and _is_an_answer(words, anchored[0], affinity):
        related = [match for match in anchored if match.score >= tuning.SHARE_WITH_MEANING * anchored[0].score]
    loaded = {match.handle for match in related}
    is_near = bool(matches) and matches[0].score + _AFFINITY_WEIGHT * affinity >= _ENOUGH_TO_POINT
    weak = [match for match in matches if match.handle not in loaded]
    return Ranking(words, related, weak, is_near, used_model=True)


def _meaning_for(words: WordMatch) -> Meaning | None:
    meaning = Meaning.of(words.library)
    if words.clues and meaning and meaning.understands(words.repaired_text):
        return meaning
    return None


def _rank_by_topic(library: Library, task: str, everything: bool) -> Ranking:
    words = WordMatch(library, task)
    if words.names_no_subject:
        return Ranking(words, [], [])
    pool = max(_POOL, 2 * library.settings.count("load.limit"))
    matches = _by_words(words, None if everything else pool)
    meaning = _meaning_for(words)
    if together := _with_meaning(meaning, words, matches, tuning.MARGIN):
        return _cut_with_meaning(words, *together)
    if not matches or (matches[0].score < tuning.ENOUGH_BY_WORDS and not words.covered_by(matches[0].handle)):
        return Ranking(words, [], matches)
    matches = _lifted_by_graph(library, meaning, matches)
    related = [match for match in matches if match.score >= tuning.SHARE_BY_WORDS]
    return Ranking(words, related, matches[len(related) :], worth_pointing_to=meaning is not None)


def rank(library: Library, task: str, everything: bool = False) -> Ranking:
    """By the task's topic, and by the files that it names."""
    ranking = _rank_by_topic(library, task, everything)
    root = library.session.root
    paths = paths_in_task(ranking.words.text, root)
    if not paths:
        return ranking
    handles = handles_for_paths(library, paths)
    names = library.servable(handles)
    by_path = {handle: Match(handle, names[handle].id, 1, by_path=True) for handle in handles}
    ranking = ranking.without(lambda entry: is_about_other_files(entry.memory, paths, root), spared=by_path)
    # In turns, so that neither many file rules nor many matches crowd the other out.
    turns = chain.from_iterable(zip_longest(ranking.related, by_path.values()))
    related = {match.handle: match._replace(by_path=match.handle in by_path) for match in turns if match}
    return ranking._replace(related=list(related.values()), weak=ranking.apart_from(related))


def pointers(ranking: Ranking, served: set[Handle], most: int) -> list[Handle]:
    """The "see also" list: what came closest without being loaded."""
    if not ranking.worth_pointing_to:
        return []
    left = ranking.apart_from(served)
    if ranking.used_model:
        left.sort(key=lambda match: -(match.cosine or 0) - _POINTER_WORD_WEIGHT * match.evidence)
    return [match.handle for match in left[:most]]


def search(library: Library, query: str, limit: int) -> list[Match]:
    words = WordMatch(library, query)
    matches = _by_words(words, max(2 * _POOL, 2 * limit))
    meaning = _meaning_for(words)
    if together := _with_meaning(meaning, words, matches, _MARGIN_FOR_SEARCH):
        return [match for match in together[0] if match.evidence or (match.cosine or 0) >= _SOME_MEANING][:limit]
    if not matches:
        return []
    return _lifted_by_graph(library, meaning, matches)[:limit]
