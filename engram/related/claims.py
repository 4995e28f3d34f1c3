"""What one sentence asserts: its terms, which of them it denies, and the values that it gives."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from engram.index.terms import stem, words_of

_NEGATIVE = (
    "never not no none cannot avoid avoids avoided forbid forbids forbidden prohibit prohibited ban banned disallow "
    "disallowed disable disables disabled optional unnecessary exclude excludes excluded skip skips skipped false "
    "dont donts without unless neither nor "
    "nicht nie niemals kein keine keinen ohne pas jamais sans nunca sin não sem non mai не нет нельзя никогда "
    "verboten vermeiden interdit éviter prohibido proibido evitar evita vietato evitare niet nooit geen zonder "
    "verboden без запрещено inte ikke aldrig nigdy asla yasak jangan tidak không đừng älä"
)
_NEGATION_ELSEWHERE = (
    r"(?:않|없|금지|마세요|마라|말라|말고|불가|비활성)\S*|말 ?것|(?<!\S)(?:안|못) ?[된됩돼되한함해하]\S*|지 마(?!\w)"
    r"|禁止|不要|不得|不能|不可|不|避免|严禁|无需|勿|ない|ません"
)
# These words carry a sentence's force or grammar, and none of its subject.
_FORCE = (
    "allow allowed allows permit permitted enable enables enabled require required requires mandatory true prefer "
    "preferred ensure prior everywhere later off"
)
_FORCE_ELSEWHERE = r"반드시|항상|절대로?|무조건|모든|허용\S*|必须|可以|总是|必ず"
_CLAUSE = re.compile(
    r";|\s[-–—]\s|\b(?:but|because|since|so|otherwise|except)\b|(?:,|\band)(?=\s(?:not|never|no|do|don['’]t|use|always)\b)"
    r"|(?<=말고)|(?<=않고)|(?<=않으며)|[；，]",
    re.IGNORECASE,
)
# Phrases, reworded so that a negation stands in a clause with just what it denies.
_PHRASES = [
    (re.compile(r"https?://\S*/"), " "),  # addresses on one site differ only at the end
    (re.compile(r"(?i)\b(?:instead of|rather than)\b"), "; not"),
    (re.compile(r"(?i)\b((?:prefer|favou?r)\b.{1,80}?) over\b"), r"\1; not"),
    (re.compile(r"(?i)(, (?:not|never) [^,]{1,30}),"), r"\1;"),
    (re.compile(r"(?i)\bnot? \w+ than\b"), ""),
    (re.compile(r"(?i)\b(?:stop|quit|cease|refrain from)(?= \w+ing\b)"), "not"),
    (re.compile(r"(?i)\b(ne|no|никогда) (?=pas\b|jamais\b|не\b)"), ""),  # one negation in two words
    # "Turn caching off" denies it, and "branch off main" denies nothing.
    (
        re.compile(r"(?i)\b((?:turn\w*|switch\w*|is|are|be|stays?) )off\b|\boff(?=\W*$| (?:in|for|by|on|during)\b)"),
        r"\1not",
    ),
    (re.compile(r"(?i)\b(?:above|over|at least|(?:more|greater|higher|longer) than)(?= \W?\d)"), "lower-bound"),
    (re.compile(r"(?i)\b(?:below|under|at most|(?:less|fewer|lower|shorter) than)(?= \W?\d)"), "upper-bound"),
    (re.compile(r"(?i)(?: >=?| ≥|\b(?:über|mindestens|plus de|más de|mais de|более|больше))(?= \d)"), " lower-bound"),
    (re.compile(r"(?i)(?: <=?| ≤|\b(?:unter|höchstens|moins de|menos de|менее|меньше))(?= \d)"), " upper-bound"),
]
_SYNONYMS = (
    "repository repo, database db, configuration config, documentation doc docs, directory folder dir, "
    "environment env, production prod, dependency deps, application app, authentication auth, maximum max, "
    "minimum min, delete remove drop, edit modify change alter, store save keep kept persist, "
    "run ran execute, write written wrote, send sent, build built, hand manual manually, check verify validate, "
    "error failure fail, begin start, day daily, night nightly, week weekly, month monthly, hour hourly, "
    "length long"
)
_UP_TO_TWENTY = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen "
    "nineteen twenty"
)
_TENS = "thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: str(number) for number, word in enumerate(_UP_TO_TWENTY.split(), start=2)}
NUMBER_WORDS |= {word: f"{tens}0" for tens, word in enumerate(_TENS.split(), start=3)}
_CLOSED_SETS = {
    "weekday": "monday tuesday wednesday thursday friday saturday sunday 월요 화요 수요 목요 금요 토요 일요",
    "unit": "millisecond second minute hour day week month year kb mb gb",
    "bound": "이상 이하 미만 초과 以上 以下",
    "direction": "ascending descending",
    "lettercase": "uppercase lowercase",
    "trend": "increase decrease",
}
_NUMBER = re.compile(r"(?<![\w.])(?a:v?(\d+(?:[.,]\d+)*))")
_LISTS_FAULTS = re.compile(
    r"(?i)(?:common |known )?(?:anti-?patterns?|mistakes|red flags|bad(?: examples?| practices?)?|wrong|incorrect)$"
    r"|[❌🚫⛔]"
)
_ORDER = {"before": "before", "prior": "before", "전에": "before", "after": "after", "후에": "after"}


class Claim(NamedTuple):
    terms: frozenset[str]
    denied: frozenset[str]
    values: frozenset[tuple[str, str]]
    """Each is a kind, such as number or weekday, and which one of that kind."""


class _Sense(NamedTuple):
    terms: tuple[str, ...] = ()
    values: tuple[tuple[str, str], ...] = ()
    negates: bool = False


@cache
def _lexicon() -> dict[str, _Sense]:
    senses = dict.fromkeys(_FORCE.split(), _Sense())
    senses |= dict.fromkeys(_NEGATIVE.split(), _Sense(negates=True))
    senses |= dict.fromkeys(("pr", "prs"), _Sense(("pull", "request")))
    for word, order in _ORDER.items():
        senses[word] = _Sense(values=(("order", order),))
    for bound in ("lower-bound", "upper-bound"):
        senses[bound] = _Sense(values=(("bound", bound),))
    for word, number in NUMBER_WORDS.items():
        senses[word] = _Sense(values=(("number", number),))
    return senses


@cache
def _usual_terms() -> dict[str, str]:
    """The first word of each group of synonyms stands for them all."""
    usual = {}
    for group in _SYNONYMS.split(","):
        words = group.split()
        for word in words:
            usual[stem(word)] = stem(words[0])
    return usual


@cache
def _kinds() -> dict[str, str]:
    kinds = {}
    for kind, words in _CLOSED_SETS.items():
        for word in words.split():
            kinds[stem(word)] = kind
    return kinds


def _subject_terms(chunk: str) -> list[str]:
    # The counter after a Korean number is its unit, not a subject.
    without_counters = re.sub(r"(?<=\d)[가-힣]+", "", chunk)
    terms: list[str] = []
    for word in words_of(without_counters):
        if not word.is_compound:
            terms += word.terms
    return [_usual_terms().get(term, term) for term in terms if not term[0].isdigit()]


@lru_cache(maxsize=50_000)
def _sense(chunk: str) -> _Sense:
    """What a run of characters between spaces adds to a claim."""
    plain = chunk.lower().strip(".,:!?()*_\"'")
    if plain.endswith(("n't", "n’t", "n'ts", "n’ts")):
        return _Sense(negates=True)
    if plain in _lexicon():
        return _lexicon()[plain]
    terms = []
    values = [("number", number.replace(",", "")) for number in _NUMBER.findall(chunk)]
    for term in _subject_terms(chunk):
        kind = _kinds().get(term)
        if kind:  # Monday and Friday share a subject, and differ in their value
            terms.append(kind)
            values.append((kind, term))
        else:
            terms.append(term)
    return _Sense(tuple(terms), tuple(values))


def _clauses(sentence: str) -> list[str]:
    """The sentence in plainer words, with each negation of another language as `not`."""
    is_ascii = sentence.isascii()
    if not is_ascii:
        sentence = re.sub(_FORCE_ELSEWHERE, " ", sentence)
        sentence = re.sub(r"(?<=[^\0-\x7f])(?=\d)", " ", sentence)  # these scripts put no space before a number
    for phrase, plainer in _PHRASES:
        sentence = phrase.sub(plainer, sentence)
    clauses = _CLAUSE.split(sentence)
    if is_ascii:
        return clauses
    return [re.sub(_NEGATION_ELSEWHERE, " not ", clause) for clause in clauses]


@lru_cache(maxsize=15_000)
def claim_of(sentence: str) -> Claim:
    affirmed: set[str] = set()
    denied: set[str] = set()
    values: set[tuple[str, str]] = set()
    for clause in _clauses(sentence):
        terms: list[str] = []
        is_denial = False
        for chunk in clause.split():
            sense = _sense(chunk)
            terms += sense.terms
            values.update(sense.values)
            if sense.negates:  # two negatives make a demand: "never merge without a review"
                is_denial = not is_denial
        if is_denial:
            denied.update(terms)
        else:
            affirmed.update(terms)
    return Claim(frozenset(affirmed | denied), frozenset(denied - affirmed), frozenset(values))


def shared_terms(first: frozenset[str], second: frozenset[str]) -> float:
    """The share of their terms that two claims have in common."""
    return 2 * len(first & second) / max(1, len(first) + len(second))


def forbids_what_follows(lead_ins: tuple[str, ...]) -> bool:
    """As "Don't:" and "Things to avoid" do. A longer lead-in denies something of its own."""
    for lead_in in lead_ins:
        words = lead_in.strip("*_:： ")
        if _LISTS_FAULTS.match(words):
            return True
        is_a_purpose = words.lower().startswith("to ")
        most_terms = 2 if lead_in.rstrip("*_").endswith((":", "：")) else 1
        if len(claim_of(words).terms) <= most_terms and not is_a_purpose and claim_of(f"{words} item").denied:
            return True
    return False
