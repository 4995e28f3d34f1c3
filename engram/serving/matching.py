"""Scoring memories by the words that they share with a text."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from engram.index.database import Entry, Index, Postings
from engram.index.library import Handle, Library
from engram.index.schema import LABEL_TERM, PASSAGE_TERM
from engram.index.terms import (
    BARE_ACTIONS,
    Word,
    is_repairable,
    name_words,
    rarity,
    stem,
    strengths,
    terms_within,
    words_of,
)
from engram.memory.fields import is_enforced
from engram.memory.wording import content_of
from engram.text import letters_of

_HEAD_AND_TAIL = 3000
_MOST_REPAIRS = 6
_REPAIRED_WEIGHT = 0.8
_LENGTH_DAMPING = 0.28
_POSTINGS_BUDGET = 3000
_LONGEST_QUOTATION = 1000
_MOST_QUOTED = 12
_MOST_QUOTING = 20
"""A command that more passages quote points to none of them."""


class QueryTerm(NamedTuple):
    """One term of the text."""

    term: str
    spelling: str
    weight: float
    postings: list[Postings | None]
    """One for each store."""
    holders: int

    def code_in(self, handle: Handle) -> int | None:
        postings = self.postings[handle.layer]
        if not postings:
            return None
        at = bisect_left(postings.numbers, handle.number)
        if at < len(postings.codes) and postings.numbers[at] == handle.number:
            return postings.codes[at]
        return None


def head_and_tail(text: str) -> str:
    """A long prompt says what it wants at its start or its end; between them is a pasted log."""
    if len(text) <= 2 * _HEAD_AND_TAIL:
        return text
    return f"{text[:_HEAD_AND_TAIL]} {text[-_HEAD_AND_TAIL:]}"


def passage_count(library: Library) -> int:
    """Only long memories have passages."""
    return sum(index.state.passages for index in library.indexes)


class WordMatch:
    """A text, and the memories that hold each of its terms. `repair` mends words that are one slip from a known one."""

    def __init__(self, library: Library, text: str, repair: bool = True) -> None:
        self.library = library
        self._size, mean_length = self._size_and_mean_length()
        self._strengths = strengths(round(mean_length, 1))
        self.text = self.repaired_text = head_and_tail(text)
        self.is_one_word = len(self.text.split(maxsplit=1)) == 1
        self.words = list(dict.fromkeys(words_of(self.text) + name_words(self.text)))
        self._found: list[dict[str, Postings]] = [{} for _ in library.indexes]
        self._look_up({term for word in self.words for term in word.terms})
        fixes = self._fixes() if repair else {}
        for typed, fix in fixes.items():
            self.repaired_text = self.repaired_text.replace(typed, fix)
        self.clues = sorted(self._clues(fixes), key=lambda clue: clue.holders)
        self._mass = sum(clue.weight for clue in self.clues)

    def _size_and_mean_length(self) -> tuple[int, float]:
        return self.library.size, self.library.mean_length

    def _look_up(self, terms: set[str]) -> None:
        for index, found in zip(self.library.indexes, self._found, strict=True):
            found.update(index.postings(terms))

    def _holders(self, term: str) -> int:
        return sum(len(found[term].codes) for found in self._found if term in found)

    def _clue(self, term: str, spelling: str, share: float) -> QueryTerm:
        holders = self._holders(term)
        postings = [found.get(term) for found in self._found]
        return QueryTerm(term, spelling, share * rarity(holders, self._size), postings, holders)

    def _clues(self, fixes: dict[str, str]) -> Iterable[QueryTerm]:
        clues: dict[str, QueryTerm] = {}
        for word in self.words:
            if fix := fixes.get(word.spelling):
                clues.setdefault(stem(fix), self._clue(stem(fix), f"{word.spelling}→{fix}", _REPAIRED_WEIGHT))
                continue
            # In a script without spaces, a run of known pairs of letters counts as one word, as does an unknown run.
            for is_known, run in groupby(word.terms, lambda term: bool(self._holders(term))):
                terms = list(run)
                straddles_words = len(terms) < len(word.terms) and len(terms) <= 2
                if is_known:
                    share = len(terms) ** -0.4  # overlapping pairs are not independent evidence
                    clues |= {term: self._clue(term, word.spelling, share) for term in terms}
                elif not word.is_compound and not straddles_words:
                    clues |= {term: self._clue(term, word.spelling, 1 / len(terms)) for term in terms}
        return clues.values()

    @property
    def names_no_subject(self) -> bool:
        """Whether the text is a reply such as "ok, please fix it". One word alone is a search for that word."""
        return not self.is_one_word and all(clue.spelling in BARE_ACTIONS for clue in self.clues)

    def _may_be_a_slip(self, word: Word) -> bool:
        return not word.is_compound and not self._holders(word.terms[0]) and is_repairable(word.spelling)

    def _fixes(self) -> dict[str, str]:
        """For each word that no memory holds, the commonest one that is a single slip away."""
        fixes = {}
        for word in list(filter(self._may_be_a_slip, self.words))[:_MOST_REPAIRS]:
            options: set[str] = set()
            for index in self.library.indexes:
                options.update(_repairs(index, word.spelling))
            if not options:
                continue
            self._look_up(set(map(stem, options)))
            best = max(sorted(options), key=lambda option: self._holders(stem(option)))
            if self._holders(stem(best)):
                fixes[word.spelling] = best
        return fixes

    def evidence(self, score: float) -> float:
        """A long text gathers score by chance, so its scores count for less."""
        if not score:
            return 0.0
        if self._mass <= 1:
            return score / self._mass
        return float(score / self._mass**_LENGTH_DAMPING)

    def sure_evidence(self, score: float) -> float:
        """The same, but a text of common words is never strong evidence, however much of it matches."""
        return float(score / max(1.0, self._mass) ** _LENGTH_DAMPING)

    def covered_by(self, handle: Handle) -> bool:
        """Whether a memory holds all that the text says, or as good as all."""
        return sum(clue.weight for clue in self.shared(handle)) >= 0.9 * self._mass

    def _rare_and_common(self, most: int | None) -> tuple[list[QueryTerm], list[QueryTerm]]:
        spent = 0
        for at, clue in enumerate(self.clues):
            if most and spent >= most and spent + clue.holders > _POSTINGS_BUDGET:
                return self.clues[:at], self.clues[at:]
            spent += clue.holders
        return self.clues, []

    def _totals(self, layer: int, clues: list[QueryTerm]) -> dict[int, float]:
        totals: dict[int, float] = {}
        table, known = self._strengths, totals.get  # this loop is the hot spot of a large store
        for _, _, weight, postings, _ in clues:
            if held := postings[layer]:
                for number, code in zip(held.numbers, held.codes, strict=True):
                    totals[number] = known(number, 0.0) + weight * table[code]
        return totals

    def best(self, most: int | None) -> dict[Handle, float]:
        """The top memories, best first. Rare words pick them; common ones then only add to their scores."""
        rare, common = self._rare_and_common(most)
        scores = {}
        for layer in range(len(self.library.indexes)):
            totals = self._totals(layer, rare)
            for number in sorted(totals, key=totals.__getitem__, reverse=True)[:most]:
                handle = Handle(layer, number)
                scores[handle] = totals[number] + self._score_by(common, handle)
        ranked = sorted(scores.items(), key=lambda item: (-item[1], item[0]))
        return dict(ranked[:most])

    def _score_by(self, clues: list[QueryTerm], handle: Handle) -> float:
        score = 0.0
        for clue in clues:
            code = clue.code_in(handle)
            if code is not None:
                score += clue.weight * self._strengths[code]
        return score

    def score(self, handle: Handle) -> float:
        return self._score_by(self.clues, handle)

    def shared(self, handle: Handle) -> list[QueryTerm]:
        return [clue for clue in self.clues if clue.code_in(handle) is not None]


class PassageMatch(WordMatch):
    """Its handles are those of the passages of long memories."""

    def _size_and_mean_length(self) -> tuple[int, float]:
        count = passage_count(self.library)
        length = sum(index.state.passage_length for index in self.library.indexes)
        return count, max(1.0, length / max(1, count))

    def _look_up(self, terms: set[str]) -> None:
        for index, found in zip(self.library.indexes, self._found, strict=True):
            for term, postings in index.postings(PASSAGE_TERM + term for term in terms).items():
                found[term.removeprefix(PASSAGE_TERM)] = postings

    def labelled(self, most: int) -> dict[Handle, float]:
        """The evidence for the long memories whose title, description or triggers share words with the text."""
        weights = {LABEL_TERM + clue.term: clue.weight for clue in self.clues}
        scores: defaultdict[Handle, float] = defaultdict(float)
        for layer, index in enumerate(self.library.indexes):
            for term, postings in index.postings(weights).items():
                for number in postings.numbers:
                    scores[Handle(layer, number)] += weights[term]
        best = sorted(scores, key=lambda handle: (-scores[handle], handle))[:most]
        return {handle: self.sure_evidence(scores[handle]) for handle in best}


def quoting(library: Library, text: str) -> dict[Handle, float]:
    """The passages that quote a command which a text holds, each with how rare that quotation is."""
    size = library.size + passage_count(library)
    terms = terms_within(text)
    found: dict[Handle, float] = {}
    for layer, index in enumerate(library.indexes):
        for postings in index.postings(terms).values():
            if len(postings.numbers) > _MOST_QUOTING:
                continue
            for number in postings.numbers:
                handle = Handle(layer, number)
                found[handle] = max(found.get(handle, 0), rarity(len(postings.numbers), size))
    return found


def _one_slip_apart(typed: str, word: str) -> bool:
    """rapidfuzz does this too, but importing it would cost the prompt hook half its budget."""
    length = len(typed)
    while typed and typed[:1] == word[:1]:
        typed, word = typed[1:], word[1:]
    swapped = typed[1::-1] + typed[2:] == word
    dropped = typed == word[1:]
    # An added or changed letter turns too many short words into other real words.
    added = length >= 5 and typed[1:] == word
    changed = length > 5 and typed[1:] == word[1:]
    return swapped or dropped or added or changed


def _repairs(index: Index, typed: str) -> list[str]:
    """People seldom get the first letter wrong, and one slip leaves the first or the last half whole."""
    half = len(typed) // 2
    rows = index.query(
        "SELECT word FROM spellings WHERE size IN (?1 - 1, ?1, ?1 + 1) AND word > ?2 AND word < ?2 || '~'"
        " AND (word GLOB ?3 OR word GLOB ?4)",
        *(len(typed), typed[0], f"{typed[:half]}*", f"*{typed[half + 1 :]}"),
    )
    return [word for (word,) in rows if _one_slip_apart(typed, word)]


def most_alike(library: Library, text: str, most: int) -> list[Entry]:
    """The servable memories among those that share most words with a memory's text."""
    best = WordMatch(library, text, repair=False).best(most)
    return library.fetch(list(library.servable(best)))


def quoted_memory(library: Library, entry: Entry) -> Entry | None:
    """For a small rule that gives a check to a sentence of another memory, that memory."""
    text = content_of(entry.memory)
    if not is_enforced(entry.memory) or len(text) > _LONGEST_QUOTATION:
        return None
    for other in most_alike(library, text, _MOST_QUOTED):
        if not is_enforced(other.memory) and letters_of(text) in letters_of(content_of(other.memory)):
            return other
    return None
