"""Whether two texts say the same or opposite things. The gate, `quality-check` and post-merge all ask here."""

import re
from functools import lru_cache
from typing import NamedTuple

from engram.memory.body import bare_statements, sentences_of
from engram.memory.wording import content_of
from engram.routing.index import Entry
from engram.routing.library import Library
from engram.routing.matching import WordMatch
from engram.routing.terms import words_of

_NEGATION = re.compile(r"(?i)\b(?:never|not|no|avoid|cannot|forbidden)\b|n['’]t\b|않|금지|말 ?것|마세요|안 [된한]")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_BUILDS_ON = re.compile(r"(?i)\b(?:follows|requires|builds on|depends on|extends)\b(.+)")
_NEIGHBOURS = 6
_MOST_SENTENCES = 60


class Claim(NamedTuple):
    terms: frozenset[str]
    numbers: frozenset[str]
    negated: bool


class Relation(NamedTuple):
    kind: str
    """duplicate, contradiction or prerequisite."""
    entry: Entry
    statement: str
    """What the stored memory says on the point."""


@lru_cache(maxsize=50_000)
def _claim(sentence: str) -> Claim:
    words = [word for word in words_of(_NEGATION.sub(" ", sentence)) if not word.is_compound]
    terms = frozenset(term for word in words for term in word.terms if not term[0].isdigit())
    return Claim(terms, frozenset(_NUMBER.findall(sentence)), bool(_NEGATION.search(sentence)))


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0


def compare(new: str, stored: str) -> tuple[str, str] | None:
    """`duplicate` or `contradiction`, with the stored sentence concerned. Sharing a topic is neither."""
    pairs = [
        (_overlap(_claim(mine).terms, _claim(theirs).terms), mine, theirs)
        for mine in sentences_of(new)[:_MOST_SENTENCES]
        for theirs in sentences_of(stored)[:_MOST_SENTENCES]
    ]
    if not pairs:
        return None
    score, mine, theirs = max(pairs)
    first, second = _claim(mine), _claim(theirs)
    if score >= 0.7 and len(first.terms & second.terms) > 1:
        numbers_differ = not (first.numbers <= second.numbers or second.numbers <= first.numbers)
        return "contradiction" if numbers_differ or first.negated != second.negated else "duplicate", theirs
    return ("duplicate", theirs) if _overlap(_claim(new).terms, _claim(stored).terms) >= 0.7 else None


def _builds_on(text: str, title: str) -> bool:
    named = _claim(title).terms
    return len(named) > 1 and any(named <= _claim(phrase).terms for phrase in _BUILDS_ON.findall(text))


def neighbours(library: Library, text: str) -> list[Entry]:
    """The few stored memories worth comparing with a text, found through the index rather than by a scan."""
    return library.fetch(list(WordMatch(library, text, repair=False).best(_NEIGHBOURS)))


def relations(text: str, entries: list[Entry]) -> list[Relation]:
    found = []
    for entry in entries:
        if _builds_on(text, entry.memory.title):
            found.append(Relation("prerequisite", entry, entry.memory.title))
        elif verdict := compare(text, content_of(entry.memory)):
            found.append(Relation(verdict[0], entry, verdict[1]))
    return found


def reworded_part(stored: str, statement: str) -> str | None:
    """The sentence, or the whole statement, that a new statement is another wording of."""
    from rapidfuzz import fuzz

    new = _claim(statement).terms
    parts = dict.fromkeys([*sentences_of(stored), *bare_statements(stored)])
    scored = [
        (overlap + fuzz.ratio(statement, part) / 100, part)
        for part in parts
        if not part.startswith("#") and (overlap := _overlap(new, _claim(part).terms)) >= 0.6
    ]
    return max(scored)[1] if scored else None
