"""From text to index terms, and what a term is worth: stems, parts of identifiers, pairs of letters, BM25."""

import re
import unicodedata
from functools import cache, lru_cache
from math import log
from typing import NamedTuple

import snowballstemmer  # PyStemmer where that is installed, and the same algorithm in Python elsewhere

from engram.index.schema import QUOTE_TERM

_ENGLISH = """
a about above across after again against ago all almost along already also although always am among an and another any
anybody anyone anything anyway anywhere are around as at away be became because become been before behind being below
beside besides between beyond both but by can cannot could did do does doing done down during each either else enough
etc even ever every everybody everyone everything few for from further had has have having he her here hers him his how
however i if in indeed inside instead into is it its itself just least less like many may maybe me might mine more most
much must my myself neither never no nobody none nor not nothing now of off often on once one ones only onto or other
others otherwise our ours out over own per perhaps quite rather really same shall she should since so some somebody
somehow someone something sometimes somewhere soon still such than that the their theirs them themselves then there
therefore these they thing things this those though through thus to together too toward towards under unless until up
upon us very via was we well were what whatever when whenever where whether which while who whoever whom whose why will
with within without would yet you your yours yourself
arent cant couldnt didnt doesnt dont hasnt havent im isnt ive shouldnt thats wasnt werent whats wont wouldnt
"""
_CONVERSATION = """
actually ah ahead alright awesome basically bye cheers continue cool excellent explain fine get gets getting give go
goes going gonna good got great hello help hey hi hm hmm know let lets look looked looking looks make makes making need
needed needs nice nope oh ok okay oops perfect please pls pretty probably proceed put say says see seem seems sorry
sounds sure tell thank thanks think thx try trying use used uses using want wanted wants way went wow yeah yep yes
"""
_TYPES = "rule rules skill skills knowledge workflow workflows"
_EUROPEAN = """
aber auch auf aus bei bitte danke das dass dem den der des ein eine einem einen einer fur ich ist nicht noch oder sich
sie sind und von vor welche welchen wenn werden wie wir wird zu zum zur
como con del el en es esta este gracias hay la las lo los para pero por que se una uno unos
avec ce dans de du elle est et il je le les merci nous pas pour qui sur une vous
"""
_KOREAN = """
네 예 응 아니 아니요 좀 더 또 왜 이 그 저 것 거 수 안 못 잘 다 및 등 때 한 할 그냥 그리고 그런데
그래서 그럼 그렇게 이렇게 어떻게 하지만 이거 그거 이것 그것 여기 우리 제가 내가 지금 다시 계속 진행 감사
고마워 좋아 좋아요 안녕 주세요 해줘 봐줘 줄래 싶어 싶어요 있다 없다 한다 된다 있는 없는 하는 되는 있어요
없어요 있습니다 없습니다 합니다 됩니다 않는 않는다 않은 대한 대해 위한 위해 경우 규칙
"""
_CHINESE_AND_JAPANESE = """
的 了 是 在 和 我 你 吗 呢 吧 请 好 好的 谢谢 继续 可以 什么 怎么 如何 这个 那个 我们 一个 一下 需要
时候 注意 应该 为什么 为何 哪些 哪里 是否 之前 之后 帮我 请问 怎样
使用 场合 場合 何 して した する され れる れた ない ます ませ せん です でし ました この その から まで
ので こと もの いる ある てい くだ ださ さい あり りが がと とう はい すか しま なか かっ った いつ れま
"""
_KOREAN_ENDINGS = """
은 는 이 가 을 를 에 의 도 만 로 와 과 으로 에서 에게 까지 부터 보다 처럼 마다 이나 에는 에도 에만
에서는 으로는 로는 이다 입니다 인데 인가요 하다 한다 하고 하는 하면 하지 해서 해야 해요 해줘 했다 했는데
합니다 하기 하게 하도록 하세요 해주세요 한 할 해 된 될 되다 된다 되는 되면 되지 됩니다 습니다
"""

_BARE_ACTIONS = """
add apply change check commit correct edit finish fix fixed handle implement keep redo remove repeat resolve retry run
start stop update work works working wrong right step next last first changes issue problem
mach machen weiter ja nein arregla arreglalo hazlo sigue si vale corrige fais oui non vas sim pode
수정 고쳐 적용 실행 확인 修复 修改 改一 执行 修正 実行 直し お願 да нет давай исправь продолжай
"""

BARE_ACTIONS = frozenset(_BARE_ACTIONS.split())
"""Words that can help to find a memory, but are no subject by themselves."""
MAY_BE_NAMES = frozenset(("go", "make", "just", "less", "get", "put", "help", "hello", "rules", "skills", "workflows"))
"""With a capital, as in "written in Go", such a word names something."""
CHINESE_GRAMMAR = (
    "为什么|什么|怎么|怎样|如何|时候|需要|应该|可以|之前|之后|是否|哪些|哪里|"
    "这个|那个|我们|一个|一下|帮我|请问|[的了吗呢吧]"
)
"""Text is cut at these, so that no pair of letters is made of half a word and some grammar."""
KOREAN_ENDINGS = sorted(_KOREAN_ENDINGS.split(), key=len, reverse=True)
STOP_WORDS = frozenset(f"{_ENGLISH} {_CONVERSATION} {_TYPES} {_EUROPEAN} {_KOREAN} {_CHINESE_AND_JAPANESE}".split())

_PARTS = r"\d+(?:\.\d+)+|(?:[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+)\d*(?:\+\+|#)?|\d+[a-z]*"
_TOKEN = r"[\w+#]+(?:[-.'][\w+#]+)*"
_LONGEST = 64
_NAME = "^"
_TRIGGER = "!"

_COMMAND_WORD = r"[A-Za-z][\w:-]*"
_MOST_QUOTED_WORDS = 4
_MOST_WORDS_READ = 120

_K1, _B = 1.2, 0.6
_TYPICAL_SIZE, _LEAST_SIZE = 130, 30
_COUNTS = (1, 2, 3, 4, 6, 9, 14, 24)
_LENGTH_STEP, _SHORTEST, _LENGTH_CLASSES = 1.25, 4, 32


class Word(NamedTuple):
    spelling: str
    terms: tuple[str, ...]
    is_compound: bool = False
    """A whole identifier, whose parts are words too."""


@cache
def _scripts() -> re.Pattern[str]:
    """Compiled on first use: these ranges cost milliseconds that an ASCII prompt should not pay."""
    return re.compile(
        "(?P<hangul>[가-힣]+)|(?P<pairs>[\u3400-\u9fff々]+|[ァ-ヺー]+|[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]+)"
        "|(?P<kana>[ぁ-ゖ]+)|(?P<ascii>[!-~]+(?![\u00c0-\u024f]))|(?P<other>(?:[^\\W\u3041-\ud7a3_]|[\u0900-\u0dff])+)"
    )


def stem(word: str) -> str:
    if len(word) in (3, 4) and re.fullmatch("[b-df-hj-np-tv-z]+[b-df-hj-np-rtv-z]s", word):
        return word[:-1]  # the plural of an abbreviation, such as "prs", which the stemmer leaves for want of a vowel
    # A stemmer holds state, so threads cannot share one; making one is cheap.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def _plain(spelling: str) -> list[Word]:
    is_noise = spelling in STOP_WORDS or len(spelling) > _LONGEST or (len(spelling) == 1 and spelling.isdigit())
    return [] if is_noise else [Word(spelling, (stem(spelling),))]


def _singular(part: str) -> str:
    """Of an abbreviation in capitals, such as "UIs"."""
    if len(part) > 2 and part.endswith("s") and part[:-1].isupper():
        return part[:-1]
    return part


def _ascii_words(token: str) -> list[Word]:
    if "'" in token:
        token = re.sub(r"(?i)\w+n't\b|'(?:s|re|ve|ll|d|m)\b", "", token)
    parts = [_singular(part).lower() for part in re.findall(_PARTS, token)]
    words = [word for part in parts for word in _plain(part)]
    if len(parts) > 1:
        words += [word._replace(is_compound=True) for word in _plain("".join(parts))]
    return words


def _pairs(run: str) -> list[Word]:
    pairs = tuple(run[start : start + 2] for start in range(max(1, len(run) - 1)))
    kept = tuple(pair for pair in pairs if pair not in STOP_WORDS)
    return [Word(run, kept)] if kept else []


def _korean_root(run: str) -> str:
    # 추가 and 경로 only look as if they end in a particle, so few particles may leave a single syllable.
    if len(run) == 2 and run[1] in "은는을를에":
        return run[0]
    for ending in KOREAN_ENDINGS:
        if run.endswith(ending) and len(run) - len(ending) > 1:
            return run.removesuffix(ending)
    return run


def _korean_words(run: str) -> list[Word]:
    root = _korean_root(run)
    if run in STOP_WORDS or run in KOREAN_ENDINGS or root in STOP_WORDS:
        return []
    return _pairs(root)


def _unaccented(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.replace("’", "'").replace("ß", "ss"))
    return unicodedata.normalize("NFC", "".join(letter for letter in decomposed if not "\u0300" <= letter <= "\u036f"))


@lru_cache(maxsize=50_000)
def _words_in(chunk: str) -> list[Word]:
    if chunk.isascii():
        if chunk.isalpha() and chunk[1:] == chunk[1:].lower():
            return _plain(chunk.lower())
        return [word for token in re.findall(_TOKEN, chunk) for word in _ascii_words(token)]
    words: list[Word] = []
    for run in _scripts().finditer(_unaccented(chunk)):
        if run.lastgroup == "ascii":
            words += _words_in(run[0])
        elif run.lastgroup == "hangul":
            words += _korean_words(run[0])
        elif run.lastgroup == "other":
            words += _plain(run[0].casefold())
        elif run.lastgroup == "pairs" or len(run[0]) > 2:  # shorter hiragana is grammar
            for piece in filter(None, re.split(CHINESE_GRAMMAR, run[0])):
                words += _pairs(piece)
    return words


def words_of(text: str) -> list[Word]:
    return [word for chunk in text.split() for word in _words_in(chunk)]


def terms_of(text: str) -> list[str]:
    return [term for word in words_of(text) for term in word.terms]


def is_repairable(word: str) -> bool:
    return len(word) >= 4 and word.isascii() and word.isalpha()


def _small_words(text: str) -> list[str]:
    """The stop words of a text, as they are written."""
    return [word for word in re.findall("[A-Za-z]+", text) if word.lower() in STOP_WORDS]


def name_terms(text: str, triggers: list[str]) -> set[str]:
    """The stop words that can find a memory: those that it writes as names, and triggers that have no other word."""
    terms = {
        _NAME + word.lower() for word in re.findall(r"\b[A-Z][A-Za-z]{1,8}\b", text) if word.lower() in MAY_BE_NAMES
    }
    for trigger in triggers:
        if not terms_of(trigger):
            terms.update(_TRIGGER + word.lower() for word in _small_words(trigger))
    return terms


def name_words(text: str) -> list[Word]:
    """The stop words of a task, which count only where a memory has them among its `name_terms`."""
    words = [Word(word.lower(), (_TRIGGER + word.lower(),), is_compound=True) for word in _small_words(text)]
    # A capital at the start of a sentence says nothing, unless the word stands alone.
    names = re.findall(r"[a-z] ([A-Z][A-Za-z]+)", text)
    if text.strip().istitle() or text.strip().isupper():
        names.append(text.strip())
    for name in names:
        if name.lower() in MAY_BE_NAMES:
            words.append(Word(name, (_NAME + name.lower(),), is_compound=True))
    return words


def _term(words: list[str]) -> str:
    return QUOTE_TERM + "/".join(words).lower()


def quoted_terms(text: str) -> list[str]:
    """A command is known by its first words, up to an option or a path. One word alone is too little."""
    terms = []
    for code in re.findall(r"`([^`\n]+)`", text):
        if opening := re.match(rf"{_COMMAND_WORD}(?: {_COMMAND_WORD}(?= |$))+", code):
            terms.append(_term(opening[0].split()[:_MOST_QUOTED_WORDS]))
    return terms


def terms_within(text: str) -> set[str]:
    """Those of all the commands that a command line or a prompt could be said to hold."""
    words = re.findall(_COMMAND_WORD, text)[:_MOST_WORDS_READ]
    terms = set()
    for count in range(2, _MOST_QUOTED_WORDS + 1):
        for first in range(len(words) - count + 1):
            terms.add(_term(words[first : first + count]))
    return terms


@lru_cache(maxsize=4096)
def encode(length: int) -> bytes:
    """For a memory of this many terms, the byte that stands for each count of a term."""
    length_class = min(_LENGTH_CLASSES - 1, round(log(max(length, _SHORTEST) / _SHORTEST, _LENGTH_STEP)))
    count_classes = (sum(count >= step for step in _COUNTS[1:]) for count in range(_COUNTS[-1] + 1))
    return bytes(length_class * len(_COUNTS) + count_class for count_class in count_classes)


@lru_cache(maxsize=8)
def strengths(mean_length: float) -> list[float]:
    """What each byte of `encode` is worth."""
    return [
        count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * _SHORTEST * _LENGTH_STEP**length_class / mean_length))
        for length_class in range(_LENGTH_CLASSES)
        for count in _COUNTS
    ]


def rarity(holders: int, size: int) -> float:
    """How far a word narrows the store down, against how far chance alone could in a store of this size.

    A small store cannot show how rare its words are, so they count as they would among `_TYPICAL_SIZE` memories.
    """
    return log((max(size, _TYPICAL_SIZE) + 1) / (max(holders, 1) + 0.5)) / log((max(size, _LEAST_SIZE) + 1) / 1.5)
