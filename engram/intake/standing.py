"""What a prompt asks to have kept. Only `Remember: …` is sure; any other cue is for the agent to judge.

This runs on every prompt, so no pattern is compiled until a prompt holds one of the cues.
"""

import re
from collections.abc import Iterator

from engram.index.terms import terms_of
from engram.memory.markdown import BULLET, bare, scan_fences
from engram.memory.points import split_sentences

_TYPED = 2000
"""A longer prompt holds pasted text, whose "always" and "never" are somebody else's."""
_LONGEST = 500
_REMEMBER = ("remember", "기억해", "recuerda", "lembre-se", "retiens", "merke dir", "запомни", "记住", "記住", "覚えて")
_OPENINGS = (
    *("always ", "never ", "don't ever ", "from now on", "going forward", "in future", "in the future", "remember "),
    *(
        "앞으로",
        "항상",
        "절대",
        "a partir de",
        "désormais",
        "ab jetzt",
        "ab sofort",
        "впредь",
        "从现在",
        "以后都",
        "今後",
    ),
)
_GUIDANCE_FILES = ("claude.md", "agents.md", "gemini.md")


def own_lines(prompt: str) -> Iterator[str]:
    """Leaves out code and quotations."""
    for line, fence_before, fence_after in scan_fences(prompt):
        if not (fence_before or fence_after or line.startswith((">", "    ", "\t")) or len(line) > _TYPED):
            yield line


def remembered(prompt: str) -> list[str]:
    """What follows each `Remember:`, to the end of its line; or each item of the list below a bare one."""
    if not any(word in prompt.casefold() for word in _REMEMBER):
        return []
    opening = re.compile(rf"(?i)\**(?:please )?(?:{'|'.join(_REMEMBER)})\** ?[:：]\**\s*")
    texts = []
    is_in_list = False
    for line in filter(str.strip, own_lines(prompt)):
        marked = opening.match(bare(line))
        if marked:
            texts.append(bare(line)[marked.end() :])
            is_in_list = not texts[-1]
        elif is_in_list and (BULLET.match(line) or not texts[-1]):
            texts.append(bare(line))
        else:
            is_in_list = False
    return [text for text in texts if terms_of(text) and len(text) <= _LONGEST and not text.endswith(("?", "？"))]


def may_be_standing(prompt: str) -> bool:
    """Whether it seems to give an order for more than the task at hand, or to ask that one be written down."""
    if len(prompt) > _TYPED:
        return False
    for line in own_lines(prompt.casefold()):
        if any(file in line for file in _GUIDANCE_FILES) and re.search(r"\b(?:add|put|note|write|update)\b", line):
            return True
        if any(opening in line for opening in _OPENINGS) and any(map(_opens_as_an_order, split_sentences(bare(line)))):
            return True
    return False


def _opens_as_an_order(sentence: str) -> bool:
    words = re.sub(r"^(?:(?:ok|and|also|please|we|you|should)\b,? )*", "", sentence.strip())
    return words.startswith(_OPENINGS) and not words.startswith("never mind") and not words.endswith(("?", "？"))
