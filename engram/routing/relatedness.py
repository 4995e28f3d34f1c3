"""Whether two texts say the same or opposite things. The gate, `quality-check` and post-merge all ask here."""

import re
from functools import lru_cache
from typing import NamedTuple

from engram.memory.body import bare, bare_statements, sentences_of
from engram.memory.wording import content_of
from engram.routing.claims import Claim, claim_of
from engram.routing.index import Entry
from engram.routing.library import Library
from engram.routing.matching import WordMatch
from engram.routing.meaning import Meaning

_BUILDS_ON = re.compile(r"(?i)\b(?:follows|requires|builds on|depends on|extends)\b(.{1,200})")
_NEIGHBOURS = 6
_MOST_SENTENCES = 60
_LONGEST_SENTENCE = 2000
_SAME_POINT = 0.6
"""The share of their terms that two statements of one point have in common."""
_SAME_POINT_IN_LONG_TEXTS = 0.8
"""Two long texts give many more chances to match by accident."""
_SHORT = 3
_SAME_MEANING = 0.82


class Relation(NamedTuple):
    kind: str
    """duplicate, contradiction or prerequisite."""
    entry: Entry
    statement: str
    """What the stored memory says on the point."""


class Statement(NamedTuple):
    sentence: str
    claim: Claim


@lru_cache(maxsize=20_000)
def statements_of(text: str) -> list[Statement]:
    sentences = [sentence for sentence in sentences_of(text) if not re.match(r"#+ ", sentence)][:_MOST_SENTENCES]
    return [Statement(sentence, claim_of(sentence[:_LONGEST_SENTENCE])) for sentence in sentences]


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0


def same_point(first: frozenset[str], second: frozenset[str], share: float = _SAME_POINT) -> bool:
    """One word in common is a topic, unless it is all that either says."""
    shared = len(first & second)
    return 2 * shared >= share * (len(first) + len(second)) and (shared > 1 or first == second != frozenset())


def _opposed(first: Claim, second: Claim) -> bool:
    shared = first.terms & second.terms
    flipped = (first.denied ^ second.denied) & shared
    if 2 * len(flipped) >= len(shared) or (flipped and flipped in (first.denied, second.denied)):
        return True
    # A value that only one side gives is more detail; different values of one kind are a dispute.
    return bool({kind for kind, _ in first.values - second.values} & {kind for kind, _ in second.values - first.values})


def _asserts(statement: Statement, among: list[Statement]) -> bool:
    """A lead-in, a code sample or a one-word fragment means something only with the text around it."""
    leans = statement.sentence.endswith((":", "```")) or len(statement.claim.terms) < 2
    return len(among) == 1 or not leans


def _terms(statements: list[Statement]) -> frozenset[str]:
    return frozenset().union(*[statement.claim.terms for statement in statements])


def _are_parallel(first: str, second: str) -> bool:
    """One form filled in twice, as in "api listens on 80" and "admin listens on 81": another subject and number."""
    ours, theirs = first.casefold().split(), second.casefold().split()
    changed = [at for at, (one, other) in enumerate(zip(ours, theirs, strict=False)) if one != other]
    numbers = [at for at in changed if ours[at][0].isdigit() and theirs[at][0].isdigit()]
    subjects = [
        at
        for at in changed
        if at not in numbers
        and at - 1 not in numbers  # the word after a number is its unit
        and (one := claim_of(ours[at]).terms)
        and (other := claim_of(theirs[at]).terms)
        and one != other
    ]
    return len(ours) == len(theirs) and bool(numbers and subjects) and 2 * len(changed) <= len(ours)


def compare(new: str, stored: str) -> tuple[str, str] | None:
    """`duplicate` or `contradiction`, with the stored sentence concerned. Sharing a topic is neither."""
    ours, theirs = statements_of(new), statements_of(stored)
    share = _SAME_POINT if min(len(ours), len(theirs)) <= _SHORT else _SAME_POINT_IN_LONG_TEXTS
    pairs = [(one, other) for one in ours for other in theirs if same_point(one.claim.terms, other.claim.terms, share)]
    if pairs and all(_are_parallel(one.sentence, other.sentence) for one, other in pairs):
        return None
    pairs.sort(key=lambda pair: -_overlap(pair[0].claim.terms, pair[1].claim.terms))
    # A sentence that the other text also holds is not in dispute with that text's other sentences.
    agreed = {one.claim for one in ours} & {other.claim for other in theirs}
    for one, other in pairs:
        can_differ = agreed.isdisjoint((one.claim, other.claim)) and _asserts(one, ours) and _asserts(other, theirs)
        if can_differ and _opposed(one.claim, other.claim):
            return "contradiction", other.sentence
    # One sentence in common does not make two long texts duplicates: most of either must be repeated.
    repeated = {term for one, other in pairs for term in one.claim.terms & other.claim.terms}
    if pairs and len(repeated) >= share * min(len(_terms(ours)), len(_terms(theirs))):
        return "duplicate", pairs[0][1].sentence
    if same_point(_terms(ours), _terms(theirs), share):
        return "duplicate", max(theirs, key=lambda other: _overlap(other.claim.terms, _terms(ours))).sentence
    return None


def _builds_on(text: str, title: str) -> bool:
    named = claim_of(title).terms
    return len(named) > 1 and any(named <= claim_of(phrase).terms for phrase in _BUILDS_ON.findall(text))


def neighbours(library: Library, text: str) -> list[Entry]:
    """The few stored memories worth comparing with a text, found through the index rather than by a scan."""
    return library.fetch(list(WordMatch(library, text, repair=False).best(_NEIGHBOURS))) if library.size else []


def relations(text: str, entries: list[Entry]) -> list[Relation]:
    found = []
    for entry in entries:
        if _builds_on(text, entry.memory.title):
            found.append(Relation("prerequisite", entry, entry.memory.title))
        elif verdict := compare(text, content_of(entry.memory)):
            found.append(Relation(verdict[0], entry, verdict[1]))
    return found


def paraphrased(library: Library, text: str) -> list[Entry]:
    """Stored memories that say the same in other words. It wakes the model, and finds none without one."""
    meaning = Meaning.of(library)
    vector = meaning.embed(text) if meaning and meaning.has_vectors and meaning.understands(text) else None
    cosines = meaning.nearest(vector, _NEIGHBOURS).cosines if meaning and vector else {}
    near = library.fetch([handle for handle, cosine in cosines.items() if cosine >= _SAME_MEANING])
    return [entry for entry in near if not _are_parallel(text, bare(content_of(entry.memory)))]


def reworded_part(stored: str, statement: str) -> str | None:
    """The sentence, or the whole statement, that a new statement is another wording of."""
    from rapidfuzz import fuzz

    new = claim_of(statement).terms
    parts = dict.fromkeys([*sentences_of(stored), *bare_statements(stored)])
    scored = [
        (overlap + fuzz.ratio(statement, part) / 100, part)
        for part in parts
        if not part.startswith("#") and (overlap := _overlap(new, claim_of(part).terms)) >= 0.6
    ]
    return max(scored)[1] if scored else None
