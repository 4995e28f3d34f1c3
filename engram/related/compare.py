"""Whether two texts say the same or opposite things. The gate, `quality-check` and post-merge all ask here."""

import re
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, combinations, product
from typing import NamedTuple

from engram.index.database import Entry
from engram.index.library import Handle, Library
from engram.memory.markdown import bare
from engram.memory.points import Point, points_of
from engram.memory.wording import content_of, guess_type
from engram.progress import track
from engram.related.claims import Claim, claim_of, forbids_what_follows, shared_terms
from engram.serving.matching import WordMatch
from engram.serving.meaning import Meaning

_BUILDS_ON = re.compile(r"(?i)\b(?:follows|requires|builds on|depends on|extends)\b(.{1,200})")
_BARE_LINK = re.compile(r"\[[^][]*\]\(\S*\)$")
_LABEL = re.compile(r"[`*]+[^`*]+[`*]+:(?: [^\s.]+){1,3}")
"""An entry of a glossary, such as "`fix`: Bug fixes"."""
_NEIGHBOURS = 6
_MOST_SENTENCES = 60
_LONGEST_SENTENCE = 2000
_SAME_POINT = 0.6
"""The share of their terms that two statements of one point have in common."""
_SAME_POINT_IN_LONG_TEXTS = 0.8
"""Two long texts give many more chances to match by accident."""
_SHORT = 3
"""The most sentences that a short text has."""
_SAME_MEANING = 0.82
_RAREST = 4
_WINDOW = 8
_MOST_PARTNERS = 8
_READ_AT_ONCE = 500

_CHOOSES = frozenset(("use", "uses", "prefer", "is", "are"))
_NAME_OR_NUMBER = re.compile(r"[\d_/`]|\w\.\w")
_DIRECTIONS = ("into", "onto", "to", "from", "before", "after", "over", "than", "on", "with")
_OPPOSITE_VERBS = ({"add", "remove"}, {"accept", "reject"}, {"show", "hide"}, {"lock", "unlock"})
_MOVED_TO = re.compile(r"(\w{1,40})[을를を] ?(\w{1,40}?)(?:에|으?로|に|へ)")
_LAST_OPENING_WORD = 2


class Relation(NamedTuple):
    kind: str
    """duplicate, contradiction or prerequisite."""
    entry: Entry
    statement: str
    """What the stored memory says on the point."""


class Statement(NamedTuple):
    sentence: str
    claim: Claim


_Terms = tuple[str, ...]
_Alike = tuple[Statement, Statement]
"""A statement of the new text, and one of the stored text."""


@lru_cache(maxsize=5000)
def statements_of(text: str) -> list[Statement]:
    """Headings and bare links assert nothing."""
    points = [point for point in points_of(text) if not _BARE_LINK.match(point.text)]
    return [_statement(point) for point in points[:_MOST_SENTENCES]]


def _statement(point: Point) -> Statement:
    claim = claim_of(point.text[:_LONGEST_SENTENCE])
    if not claim.denied and forbids_what_follows(point.lead_ins):
        return Statement(point.full_text, claim._replace(denied=claim.terms))
    return Statement(point.text, claim)


def _same_point(first: frozenset[str], second: frozenset[str], share: float = _SAME_POINT) -> bool:
    """One word in common is a topic, unless it is all that either says."""
    shared = len(first & second)
    if 2 * shared < share * (len(first) + len(second)):
        return False
    return shared > 1 or (shared == 1 and first == second)


def compare(new: str, stored: str, are_imported: bool = False) -> tuple[str, str] | None:
    """`duplicate` or `contradiction`, with the stored sentence concerned. Sharing a topic is neither.

    Two imported sections are full of labels and notes that look alike, so only their orders can contradict.
    """
    ours, theirs = statements_of(new), statements_of(stored)
    verdict = _verdict(ours, theirs)
    if not are_imported or not verdict or verdict[0] != "contradiction":
        return verdict
    among_orders = _verdict(_orders(ours), _orders(theirs), is_long=min(len(ours), len(theirs)) > _SHORT)
    return among_orders if among_orders and among_orders[0] == "contradiction" else None


def _orders(statements: list[Statement]) -> list[Statement]:
    return [one for one in statements if guess_type(one.sentence) == "rule"]


def _verdict(ours: list[Statement], theirs: list[Statement], is_long: bool = False) -> tuple[str, str] | None:
    share = _SAME_POINT_IN_LONG_TEXTS
    if min(len(ours), len(theirs)) <= _SHORT and not is_long:
        share = _SAME_POINT
        rival = _rival_choice(ours, theirs)
        if rival:
            return "contradiction", rival.sentence
    alike = [pair for pair in product(ours, theirs) if _same_point(pair[0].claim.terms, pair[1].claim.terms, share)]
    pairs = [pair for pair in alike if not _fit_together(*pair)]
    if alike and not pairs:
        return None
    pairs.sort(key=lambda pair: shared_terms(pair[0].claim.terms, pair[1].claim.terms), reverse=True)
    disputed = _disputed_statement(pairs, ours, theirs)
    if disputed:
        return "contradiction", disputed.sentence
    repeated = _repeated_statement(pairs, ours, theirs, share)
    if repeated:
        return "duplicate", repeated.sentence
    return None


def _rival_choice(ours: list[Statement], theirs: list[Statement]) -> Statement | None:
    for one, other in product(ours, theirs):
        differ_in_one_term = len(one.claim.terms ^ other.claim.terms) == 2
        if differ_in_one_term and _are_alternatives(one.sentence, other.sentence):
            return other
        if differ_in_one_term and _undo_each_other(one.sentence, other.sentence):
            return other
        if one.claim == other.claim and _are_reversed(one.sentence, other.sentence):
            return other
    return None


def _fit_together(one: Statement, other: Statement) -> bool:
    """Besides parallel sentences: "never on Friday" goes with "on Thursday"."""
    if one.claim.denied or other.claim.denied:
        our_days, their_days = _weekdays(one.claim), _weekdays(other.claim)
        if our_days and their_days and our_days.isdisjoint(their_days):
            return True
    return _are_parallel(one.sentence, other.sentence)


def _weekdays(claim: Claim) -> set[str]:
    return {value for kind, value in claim.values if kind == "weekday"}


def _disputed_statement(pairs: list[_Alike], ours: list[Statement], theirs: list[Statement]) -> Statement | None:
    # A sentence that the other text also holds is not in dispute with that text's other sentences.
    agreed = {one.claim for one in ours} & {other.claim for other in theirs}
    for one, other in pairs:
        if one.claim in agreed or other.claim in agreed:
            continue
        if _asserts(one, ours) and _asserts(other, theirs) and _opposed(one.claim, other.claim):
            return other
    return None


def _asserts(statement: Statement, among: list[Statement]) -> bool:
    """A lead-in, a code sample, a label or a one-word fragment means something only with the text around it."""
    leans = statement.sentence.endswith((":", "```")) or len(statement.claim.terms) < 2
    if _LABEL.fullmatch(statement.sentence) and not statement.claim.values and not statement.claim.denied:
        leans = True
    return len(among) == 1 or not leans


def _opposed(first: Claim, second: Claim) -> bool:
    shared = first.terms & second.terms
    flipped = (first.denied ^ second.denied) & shared
    if 2 * len(flipped) >= len(shared):
        return True
    if flipped and flipped in (first.denied, second.denied):
        return True
    # A value that only one side gives is more detail; different values of one kind are a dispute.
    first_kinds = {kind for kind, _ in first.values - second.values}
    second_kinds = {kind for kind, _ in second.values - first.values}
    return bool(first_kinds & second_kinds)


def _repeated_statement(
    pairs: list[_Alike], ours: list[Statement], theirs: list[Statement], share: float
) -> Statement | None:
    """One sentence in common does not make two long texts duplicates: most of either must be repeated."""
    our_terms, their_terms = _terms(ours), _terms(theirs)
    repeated: set[str] = set()
    for one, other in pairs:
        repeated |= one.claim.terms & other.claim.terms
    if pairs and len(repeated) >= share * min(len(our_terms), len(their_terms)):
        _, closest = pairs[0]
        return closest
    if _same_point(our_terms, their_terms, share):
        return max(theirs, key=lambda other: shared_terms(other.claim.terms, our_terms))
    return None


def _terms(statements: list[Statement]) -> frozenset[str]:
    return frozenset(chain.from_iterable(statement.claim.terms for statement in statements))


def neighbours(library: Library, text: str) -> list[Entry]:
    """The few stored memories worth comparing with a text, found through the index rather than by a scan."""
    if not library.size:
        return []
    best = WordMatch(library, text, repair=False).best(_NEIGHBOURS)
    return library.fetch(list(best))


def relations(text: str, entries: list[Entry], is_imported: bool = False) -> list[Relation]:
    found = []
    for entry in entries:
        if _builds_on(text, entry.memory.title):
            found.append(Relation("prerequisite", entry, entry.memory.title))
            continue
        verdict = compare(text, content_of(entry.memory), is_imported and entry.memory.is_imported)
        if verdict:
            kind, sentence = verdict
            found.append(Relation(kind, entry, sentence))
    return found


def _builds_on(text: str, title: str) -> bool:
    named = claim_of(title).terms
    return len(named) > 1 and any(named <= claim_of(phrase).terms for phrase in _BUILDS_ON.findall(text))


def paraphrased(library: Library, text: str) -> list[Entry]:
    """Stored memories that say the same in other words. It wakes the model, and finds none without one."""
    meaning = Meaning.of(library)
    if not meaning or not meaning.has_vectors or not meaning.understands(text):
        return []
    vector = meaning.embed(text)
    if not vector:
        return []
    cosines = meaning.nearest(vector, _NEIGHBOURS).cosines
    near = library.fetch([handle for handle, cosine in cosines.items() if cosine >= _SAME_MEANING])
    return [entry for entry in near if not _share_only_a_form(text, bare(content_of(entry.memory)))]


def _are_parallel(first: str, second: str) -> bool:
    """One form filled in for two subjects: "unit tests" and "integration tests", "api on 80" and "admin on 81"."""
    ours, theirs = _plain_words(first), _plain_words(second)
    changed = _changed_positions(ours, theirs)
    if 2 * len(changed) > len(ours):
        return False
    numbers = [at for at in changed if ours[at][:1].isdigit() and theirs[at][:1].isdigit()]
    for at in changed:
        is_unit = at - 1 in numbers
        if is_unit or _is_a_choice(ours, at) or not _name_different_things(ours[at], theirs[at]):
            continue
        return bool(numbers) or (len(changed) == 1 and _qualifies_the_subject(ours, at))
    return False


def _are_alternatives(first: str, second: str) -> bool:
    """The same sentence with another choice in it: "use tabs for indentation" and "use spaces for indentation"."""
    ours, theirs = _plain_words(first), _plain_words(second)
    changed = _changed_positions(ours, theirs)
    if len(changed) != 1:
        return False
    claim = claim_of(first)
    if len(claim.terms) < 2 or claim.denied:
        return False
    at = changed[0]
    return _is_a_choice(ours, at) and _name_different_things(ours[at], theirs[at])


def _are_reversed(first: str, second: str) -> bool:
    """The same words with two of them changing sides: "merge main into release" and "merge release into main"."""
    moved = _MOVED_TO.search(first)
    if moved:
        other = _MOVED_TO.search(second)
        return other is not None and moved[1] != moved[2] and moved.groups() == (other[2], other[1])
    ours, theirs = _plain_words(first), _plain_words(second)
    if sorted(ours) != sorted(theirs):
        return False
    for direction in _DIRECTIONS:
        if direction not in ours:
            continue
        our_start = set(ours[: ours.index(direction)])
        their_start = set(theirs[: theirs.index(direction)])
        if our_start - their_start and their_start - our_start:
            return True
    return False


def _undo_each_other(first: str, second: str) -> bool:
    """The same sentence with the opposite verb: "add the flag to builds" and "remove the flag from builds"."""
    ours, theirs = _plain_words(first), _plain_words(second)
    return bool(ours and theirs) and {ours[0], theirs[0]} in _OPPOSITE_VERBS


def _share_only_a_form(first: str, second: str) -> bool:
    """To the model, sentences look alike when only their names and numbers differ. A paraphrase differs in words."""
    ours, theirs = _plain_words(first), _plain_words(second)
    our_names = set(filter(_NAME_OR_NUMBER.search, ours))
    their_names = set(filter(_NAME_OR_NUMBER.search, theirs))
    if our_names - their_names and their_names - our_names:
        return True
    return len(ours) == len(theirs) and 2 * len(_changed_positions(ours, theirs)) <= len(ours)


def _plain_words(sentence: str) -> list[str]:
    return [word.strip(".,:;") for word in sentence.casefold().split()]


def _changed_positions(ours: list[str], theirs: list[str]) -> list[int]:
    """Where one word stands for another. Nowhere, unless the two are equally long."""
    if len(ours) != len(theirs):
        return []
    return [at for at, word in enumerate(ours) if word != theirs[at]]


def _is_a_choice(words: list[str], at: int) -> bool:
    return at > 0 and words[at - 1] in _CHOOSES


def _qualifies_the_subject(words: list[str], at: int) -> bool:
    """As "unit" does in "run unit tests": it comes early, and a word with a meaning follows it."""
    if at > _LAST_OPENING_WORD or at + 1 == len(words):
        return False
    return bool(claim_of(words[at + 1]).terms)


def _name_different_things(one: str, other: str) -> bool:
    first, second = claim_of(one), claim_of(other)
    if not first.terms or not second.terms or first.values or second.values:
        return False
    return first.terms != second.terms


class Pair(NamedTuple):
    """Two stored memories that are a `duplicate` or a `contradiction`."""

    kind: str
    first: Entry
    second: Entry


def compare_stored(one: Entry, other: Entry) -> tuple[str, str] | None:
    are_imported = one.memory.is_imported and other.memory.is_imported
    return compare(content_of(one.memory), content_of(other.memory), are_imported)


def related_pairs(library: Library, handles: Sequence[Handle]) -> list[Pair]:
    """Found without comparing every pair or holding every text."""
    pairs = []
    for second, partners in _likely_partners(library, handles).items():
        later, *earlier = library.fetch([handles[position] for position in (second, *partners)])
        for entry in earlier:
            verdict = compare_stored(later, entry)
            if verdict:
                kind, _ = verdict
                pairs.append(Pair(kind, entry, later))
    return pairs


def _likely_partners(library: Library, handles: Sequence[Handle]) -> dict[int, list[int]]:
    """For a memory's position, those of the first few earlier memories that have a statement on one of its points."""
    # For each statement, the position of its memory and its terms. A point is a position in these.
    owners: list[int] = []
    terms: list[_Terms] = []
    for first in track(range(0, len(handles), _READ_AT_ONCE), "Comparing", long_from=4):
        for position, entry in enumerate(library.fetch(handles[first : first + _READ_AT_ONCE]), first):
            for statement in statements_of(content_of(entry.memory)):
                owners.append(position)
                terms.append(tuple(map(sys.intern, statement.claim.terms)))
    partners: defaultdict[int, list[int]] = defaultdict(list)
    for point, matches in sorted(_matches(owners, terms).items()):
        found = partners[owners[point]]
        for match in sorted(matches):
            other = owners[match % len(owners)]
            if other not in found and len(found) < _MOST_PARTNERS:
                found.append(other)
    return partners


def _matches(owners: list[int], terms: list[_Terms]) -> dict[int, "array[int]"]:
    """Two statements of one point share most of their terms, and so nearly always two of their rarest.

    Each statement is filed under those pairs of terms, and meets only the last few that were filed there. All pairs
    that start with one term are done together, and then forgotten. A match is one number, which sorts by the
    rank of the pair and then by the earlier point.
    """
    uses = Counter(chain.from_iterable(terms))
    rarest = [_rarest_shared(own, uses) for own in terms]

    def keys_of(point: int) -> list[_Terms]:
        if len(terms[point]) == 1:
            return [terms[point]]
        return list(combinations(rarest[point], 2))

    by_opening: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
    for point in range(len(terms)):
        for opening in {key[0] for key in keys_of(point)}:
            by_opening[opening].append(point)

    matches: defaultdict[int, array[int]] = defaultdict(lambda: array("q"))
    for opening, points in by_opening.items():
        filed: defaultdict[_Terms, list[tuple[int, frozenset[str]]]] = defaultdict(list)
        for point in points:
            own = frozenset(terms[point])
            for rank, key in enumerate(keys_of(point)):
                if key[0] != opening:
                    continue
                window = filed[key]
                for other, other_terms in window:
                    if owners[other] != owners[point] and _same_point(own, other_terms):
                        matches[point].append(rank * len(owners) + other)
                window.append((point, own))
                del window[:-_WINDOW]
    return matches


def _rarest_shared(terms: _Terms, uses: Counter[str]) -> _Terms:
    shared = sorted(term for term in terms if uses[term] > 1)
    shared.sort(key=uses.__getitem__)
    return tuple(shared[:_RAREST])
