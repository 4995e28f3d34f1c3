"""Standing instructions in a prompt: what a person meant to hold beyond the task at hand. In doubt, it is not one.

This runs on every prompt, so no pattern is compiled until a prompt holds one of the cues.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from engram.index.terms import terms_of
from engram.memory.markdown import bare, scan_fences
from engram.memory.points import split_sentences

_TYPED = 2000
"""A longer prompt holds pasted text, whose "always" and "never" are somebody else's."""
_LONGEST = 500
_CUES = (
    "remember|now on|forward|future|always|never|t ever|기억해|앞으로|항상|절대"
    "|recuerda|partir de|lembre|désormais|dorénavant|retiens|ab jetzt|ab sofort|merk|запомни|впредь"
    "|记住|記住|从现在|從現在|以后都|以後都|今後|覚えて"
)
_FILLER = r"(?i)(?:(?:ok(?:ay)?|no|and|also|but|please|btw|oh|note|important)\b[,:!]? +)*"
_MARKED = (
    r"(?i)(?:remember(?: this)? ?[:,]|remember (?:that|to(?= always| never))|remember(?= (?:we|always|never)\b)"
    r"|(?:from now on|going forward(?! with)|in (?:the )?future(?! versions| releases))[,:]?"
    r"|기억해(?: ?줘| ?둬)? ?[:,]|앞으로는?"
    r"|(?:recuerda|lembre-se|retiens|merke? dir|запомни) ?:"
    r"|(?:a partir de (?:ahora|agora|maintenant)|désormais|dorénavant|ab jetzt|ab sofort|впредь)[,:]?) +(?:please )?"
    r"|(?:请?记住|請?記住|覚えて(?:おいて)?)[:：，、] ?"
    r"|(?:从现在(?:开始|起)|從現在(?:開始|起)|以[后後]都|今後は)[，、,]? ?"
)
_REMINDER = r"(?i)remember|기억해|recuerda|lembre|retiens|merk|запомни|记住|記住|覚えて"
_ABSOLUTE = (
    r"(?i)(?:in this (?:repo|repository|project|codebase),? )?(?:(?:we|you) (?:should |must )?(?=always|never))?"
    r"(?:always|never(?! ?mind)|don['’]?t ever) "
    # An order goes on with a plain verb. "Never worked", "never works" and "always failing" are complaints.
    r"(?!(?:\w+[^e]ed|\w+[^sua]s|\w{3,}ing|the|an?|same|seen|saw|heard|had|got|been|forget|keep \w+ing)\b)"
    r"|.*\b(?:from now on|going forward)\W*$|.*(?:항상|절대).*(?:줘|세요|것|[마해라]|한다|않는다)\W*$"
)
_PASSING = (
    r"(?i)[?？]\W*$|:$|\b(?:for now|this time|today|tonight|right now|this (?:task|pr|chat|session|one))\b|이번|오늘"
    r"|^you (?:always|never)\b|\b(?:do|like|does) (?:that|this|it)\b|\b(?:might|maybe)\b"
    r"|^(?:i|we)(?:(?:['’]d| would) (?:like|love)| hope| plan) to\b"
)


class Instruction(NamedTuple):
    text: str
    is_an_order: bool
    """What follows "From now on" is one. What follows "Remember:" may be a fact."""


def standing_instructions(prompt: str) -> Iterator[Instruction]:
    folded = prompt.casefold()
    if not any(cue in folded for cue in _CUES.split("|")):
        return
    is_typed = len(prompt) <= _TYPED
    for sentence in _own_sentences(prompt):
        opening = _without_start(_FILLER, sentence)
        text = _without_start(_MARKED, opening)
        is_marked = text != opening
        is_absolute = is_typed and re.match(_ABSOLUTE, text)
        if (is_marked or is_absolute) and _is_worth_keeping(text):
            marker = opening.removesuffix(text)
            yield Instruction(_capitalised(text), is_an_order=not re.search(_REMINDER, marker))


def own_lines(prompt: str) -> Iterator[str]:
    """Leaves out code and quotations."""
    for line, fence_before, fence_after in scan_fences(prompt):
        if not (fence_before or fence_after or line.startswith((">", "    ", "\t")) or len(line) > _TYPED):
            yield line


def _own_sentences(prompt: str) -> Iterator[str]:
    """The line or the list that follows a bare "Remember:" comes with that opening."""
    opening = ""
    is_first = False
    for line in own_lines(prompt):
        text = re.sub(r"^\*\*([^*]+)\*\*", r"\1", bare(line))
        if not text:
            continue
        if bare(line) == line.strip() and not is_first:
            opening = ""
        is_first = text.endswith(":") and bool(re.fullmatch(_MARKED, f"{_without_start(_FILLER, text)} "))
        if is_first:
            opening = f"{text} "
            continue
        for sentence in split_sentences(opening + text):
            yield sentence.strip()


def _without_start(pattern: str, text: str) -> str:
    start = re.match(pattern, text)
    if not start:
        return text
    return text[start.end() :]


def _is_worth_keeping(text: str) -> bool:
    if len(text) > _LONGEST or re.search(_PASSING, text):
        return False
    is_one_word = len(text.split()) < 2 and text.isascii()
    return not is_one_word and bool(terms_of(text))


def _capitalised(text: str) -> str:
    """Only common openings are changed, so that `pnpm` and `src/app.py` keep their case."""
    return re.sub(r"(?i)^(?:always|never|we|use|do|don't)\b", lambda word: word[0].capitalize(), text)
