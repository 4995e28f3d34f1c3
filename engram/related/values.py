"""The amounts and dates in a sentence, and whether a title or a pattern still holds an old one."""

import re
from typing import NamedTuple

from engram.memory.points import comparable, points_of
from engram.related.claims import NUMBER_WORDS, Claim, claim_of

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_MONTH_ELSEWHERE = (
    "Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember"
    "|janvier|février|mars|avril|mai|juin|juillet|août|septembre|octobre|novembre|décembre"
    "|enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre"
    "|janeiro|fevereiro|março|maio|junho|julho|setembro|outubro|novembro|dezembro"
    "|января|февраля|марта|апреля|мая|июня|июля|августа|сентября|октября|ноября|декабря"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_DATE = (
    rf"\d{{4}}-\d\d-\d\d|\d{{1,4}}/\d{{1,2}}/\d{{1,4}}|{_DAY} {_MONTH}(?: \d{{4}})?|\b{_MONTH} {_DAY}(?:, \d{{4}})?"
    rf"|\b{_MONTH} \d{{4}}|(?:\d{{4}} ?[年년] ?)?\d{{1,2}} ?[月월] ?\d{{1,2}} ?[日일]"
    rf"|\d{{1,2}}(?:\.|er| de)? (?:{_MONTH_ELSEWHERE})\b(?:(?: de)? \d{{4}})?|{_DAY} of (?:each|every|the) month"
)
_DATE_OR_TIME = rf"{_DATE}|\d\d?\.\d\d?\.\d{{4}}|\d\d?:\d\d(?::\d\d)?"
_NUMBER = rf"\d+(?:[.,:]\d+)*|\b(?:{'|'.join(NUMBER_WORDS)})\b"
_VALUE = re.compile(f"{_DATE}|{_NUMBER}")
_SPELT_NUMBER = re.compile(rf"(?ai:\b(?:{'|'.join(NUMBER_WORDS)})\b)")
_UNIT = (
    r"(?i)\+?[ -]?(?:[%€$°₽]|(?:[kmgt]i?[bo]|[kmg]bps|[кмгт]б|ms|s|h|k|px|rem|am|pm|x|rps|qps|secs?|mins?|hrs?"
    r"|(?:milli)?seconds?|minutes?|hours?|(?:business |working )?days?|weeks?|months?|years?|times?(?! out)|bytes?"
    r"|lines?|characters?|chars|columns|spaces?|attempts|percent|eur|euros?|usd|dollars"
    r"|sekunden?|minuten?|stunden?|tage lang|tag(?:en?)?|wochen?|monat(?:en?)?|jahr(?:en?)?|mal|zeilen|zeichen"
    r"|prozent|uhr"
    r"|secondes?|heures?|jours?|semaines?|mois|ans|fois|lignes|caractères|tentatives"
    r"|segundos?|minutos?|horas?|d[ií]as?|semanas?|meses|años|anos|veces|vezes|líneas|linhas|caracteres|intentos"
    r"|secondi|minuti|ore|giorni|settimane|mesi|volte|righe|seconden|uur|dagen|weken|maanden|keer"
    r"|sekunder|minuter|minutter|timmar|dagar|gånger|sekund|minut|minutach|godzin\w*|dni|dniach|razy|sekuntia|päivää"
    r"|(?:saniye|dakika|saat|gün)(?:[dt][iıü]r)?|kez|giây|phút|giờ|ngày|lần|detik|menit|jam|hari|kali"
    r"|мс|секунд\w*|минут\w*|час\w*|день|дн\w+|недел\w+|месяц\w*|раза?|строк\w*|символ\w*|попыт\w+"
    r"|ثانية|دقيقة|دقائق|ساعة|أيام|يومًا|सेकंड|मिनट|घंटे|दिन)(?![a-zà-žа-я])"
    r"|วินาที|นาที|ชั่วโมง|วัน|ครั้ง"
    # With 目, 차 or 째 after it, a counter gives a position: day 2, and not two days.
    r"|(?:毫秒|ミリ秒|小时|ヶ月|か月|文字|分(?![配支析发区类片])|[秒天日次回个個件行時周週人倍元円条])(?![目め本志])"
    r"|(?<! )(?:[초분일회개시주줄건명배원자]"
    r"|번(?=까지|만|씩|이다|입니다| ?(?:재시도|시도|반복|한다|합니다)))(?![차째기년]))"
)
_COUNTED = r" [a-z]{3,}s\b"
_NAMES_A_THING = r"(?:\b(?i:the|our|its|their) (?:\w+ )?|[A-Za-z_#][-:=@/.]?)$"
_GOES_ON = r"[,;(]| (?:in|on|at|per|an?|for|from|to|of|by|and|before|after|when|if)\b"
_ENDS_A_SUBJECT = r"[はの的]|[는은] "
_PUTS_ITS_VERB_LAST = "[\u3040-\u30ff가-힣]"
_CONTEXT = 40
_MOST_VALUES = 50


class NewValue(NamedTuple):
    """The one value in which two sentences differ."""

    old: str
    new: str
    before: str
    after: str
    """The old sentence, on either side of the value."""


def without_values(sentence: str) -> str:
    """Equal for sentences that differ in nothing but numbers and dates."""
    blanked = _VALUE.sub("\0", comparable(sentence))
    return re.sub(r"(\0 [a-z]+?)s\b", r"\1", blanked)  # 1 day, 2 days


def forms_of(sentence: str) -> list[tuple[str, ...]]:
    """Two sentences that differ in just one value have one of these in common."""
    values = _VALUE.findall(sentence)
    if len(values) > _MOST_VALUES:
        return []
    form = without_values(sentence)
    return [(form, *values[:at], "", *values[at + 1 :]) for at in range(len(values))]


def values_in(text: str) -> set[str]:
    """In digits, so that a title with "Fifteen-minute" is known to hold 15."""
    in_digits = _SPELT_NUMBER.sub(lambda word: NUMBER_WORDS[word[0].lower()], text)
    return set(_VALUE.findall(in_digits))


def new_value(old: str, new: str) -> NewValue | None:
    if without_values(old) != without_values(new):
        return None
    changed = []
    for was, now in zip(_VALUE.finditer(old), _VALUE.finditer(new), strict=False):
        if was[0] != now[0]:
            changed.append(NewValue(was[0], now[0], old[: was.start()], old[was.end() :]))
    if len(changed) != 1:  # of two, one may well name the case to which the other applies
        return None
    return changed[0]


def _word_before(text: str) -> str:
    words = re.findall(r"[^\W\d]+", text[-_CONTEXT:].casefold())
    return words[-1] if words else ""


def _word_after(text: str) -> str:
    """In scripts without spaces, the first character."""
    word = re.match(r"[ -]?([a-zà-ÿа-я]+|[^\s.,。])", text[:_CONTEXT].casefold())
    return word[1].removesuffix("s") if word else ""


def with_value(text: str, value: NewValue) -> str:
    """The text with the new value wherever it has the old one."""
    return _VALUE.sub(lambda found: value.new if found[0] == value.old else found[0], text)


def gives_the_same_value(text: str, value: NewValue) -> bool:
    """Whether the text has the old value once, beside the same word, so that it is surely the same one."""
    places = [found for found in _VALUE.finditer(text) if found[0] == value.old]
    if len(places) != 1:
        return False
    after = _word_after(text[places[0].end() :])
    before = _word_before(text[: places[0].start()])
    if after and after == _word_after(value.after):
        return True
    return bool(before) and before == _word_before(value.before)


def is_an_amount(value: NewValue) -> bool:
    """Whether it is a date or a number with a unit, and not a name as in "Python 3.11" or "the 5 GB plan".

    Only then is a new value sure to replace the old. Whatever is not known for an amount costs a question.
    """
    before, after = value.before[-_CONTEXT:], value.after
    unit = re.match(_UNIT, after)
    if not unit and _may_be_a_count(value):
        unit = re.match(_COUNTED, after)
    if not unit and not re.fullmatch(_DATE_OR_TIME, value.old) and not before.endswith(("$", "€", "£", "¥", "₩")):
        return False
    claim = claim_of(value.before + value.old + after.partition(" and ")[0])
    if any(kind == "bound" for kind, _ in claim.values):  # "never more than 3 times" is one limit
        return True
    if claim.denied or re.search(_NAMES_A_THING, before):  # "never at 5 pm" and "never at 6 pm" can both hold
        return False
    # More of the sentence after it may be what is said about it.
    rest = after[unit.end() :] if unit else after
    if re.search(_ENDS_A_SUBJECT, rest):
        return False
    return len(re.findall(r"\w+", rest)) <= 1 or bool(re.match(_GOES_ON, rest) or re.search(_PUTS_ITS_VERB_LAST, rest))


def _may_be_a_count(value: NewValue) -> bool:
    """As in "holds 10 connections", and not in "HTTP 404 responses" or "on 502 errors"."""
    follows_a_name = re.search(r"\b[A-Z]\w* $", value.before[-_CONTEXT:])
    return not follows_a_name and not re.fullmatch(r"[45][0-3]\d|.*[.:].*", value.old)


class Outdated:
    """What a change to a statement has made untrue, and whether a title, a wording or a pattern still says it."""

    def __init__(self, old: str, new: str, content: str) -> None:
        """`old` gave way to `new`, and `content` is all that the memory says now."""
        self._content = content
        old_claim, new_claim = _claim_of_all(old), _claim_of_all(new)
        old_values, new_values = values_in(_plain(old)), values_in(_plain(new))
        self._values = old_values - new_values
        self._new_values = new_values - old_values
        self._terms = old_claim.terms - new_claim.terms
        if self._terms:
            self._terms -= _claim_of_all(content).terms
        self._new_terms = new_claim.terms - old_claim.terms
        self._settings = old_claim.values - new_claim.values
        self._flipped = (old_claim.denied ^ new_claim.denied) & old_claim.terms & new_claim.terms
        self._now_denied = new_claim.denied
        self._updates = _new_values(old, new)

    def is_in(self, text: str) -> bool:
        claim = _claim_of_all(text)
        if self._values & values_in(text) or self._terms & claim.terms or self._settings & claim.values:
            return True
        reversed_terms = self._flipped & claim.terms & (claim.denied ^ self._now_denied)
        return len(reversed_terms) > 1

    def is_in_pattern(self, pattern: str) -> bool:
        words = _words_of_pattern(pattern)
        # `.{121,}` holds a limit of 120.
        has_unexplained_number = bool(self._values) and bool(values_in(words) - values_in(self._content))
        is_now_allowed = bool((self._flipped - self._now_denied) & claim_of(words).terms)
        has_old_word = bool(self._terms & claim_of(words).terms)
        return has_unexplained_number or is_now_allowed or has_old_word or bool(self._values & values_in(words))

    def has_successor_in(self, pattern: str) -> bool:
        """Whether a pattern holds what came in its place."""
        words = _words_of_pattern(pattern)
        return bool(self._new_values & values_in(words) or self._new_terms & claim_of(words).terms)

    def corrected(self, text: str) -> str | None:
        """The text with the new values, where there is no doubt that it gave the old ones."""
        for value in self._updates:
            is_still_stated = (value.old + value.after[:3]).rstrip(". ") in self._content
            if gives_the_same_value(text, value) and not is_still_stated:
                text = with_value(text, value)
        if self.is_in(text):
            return None
        return text

    def with_new_values(self, text: str) -> str:
        """A guess, to be offered."""
        for value in self._updates:
            text = with_value(text, value)
        return text

    def pattern_with_new_values(self, pattern: str) -> str:
        for value in self._updates:
            old = re.escape(value.old).replace(r"\.", r"\\?\.")
            new = value.new.replace(".", r"\\.")
            pattern = re.sub(rf"(?<!\d){old}(?!\d)", new, pattern)
        return pattern


def _plain(text: str) -> str:
    """Without the numbers of a list's items."""
    return "\n".join(point.text for point in points_of(text))


def _new_values(old: str, new: str) -> list[NewValue]:
    pairs = zip(points_of(old), points_of(new), strict=False)
    return list(filter(None, (new_value(was.text, now.text) for was, now in pairs)))


def _claim_of_all(text: str) -> Claim:
    terms: set[str] = set()
    denied: set[str] = set()
    values: set[tuple[str, str]] = set()
    for point in points_of(text):
        claim = claim_of(point.text)
        terms |= claim.terms
        denied |= claim.denied
        values |= claim.values
    return Claim(frozenset(terms), frozenset(denied), frozenset(values))


def _words_of_pattern(pattern: str) -> str:
    without_classes = re.sub(r"\\[A-Za-z]|\(\?\w+\)|\[[^]]*\]", " ", pattern)
    return re.sub(r"[^\w.]+", " ", without_classes.replace("\\", ""))
