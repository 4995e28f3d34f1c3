"""What a prompt asks to have kept, and whether it corrects the agent.

The cues are forms that a reproach takes in any project, written without apostrophes, as people often type them. Most
are plain phrases, and no pattern is compiled until a prompt holds one: this runs on every prompt.
"""

import re
from collections.abc import Iterator
from typing import Literal

from engram.index.terms import terms_of
from engram.memory.markdown import BULLET, bare, scan_fences
from engram.memory.points import split_sentences

_TYPED = 2000
"""A longer prompt holds pasted text, whose "always" and "never" are somebody else's."""
_LONGEST = 500
PASTED_PLAN = "Implement the following plan"
"""How Claude Code opens the prompt that it writes when a plan is accepted."""
_REMEMBER = ("remember", "기억해", "recuerda", "lembre-se", "retiens", "merke dir", "запомни", "记住", "記住", "覚えて")
_OPENINGS = (
    *("always ", "never ", "don't ever ", "from now on", "going forward", "in future", "in the future", "remember "),
    *("a partir de", "désormais", "ab jetzt", "ab sofort", "впредь"),
    *("앞으로", "항상", "절대", "从现在", "以后都", "今後"),
)
_GUIDANCE_FILES = ("claude.md", "agents.md", "gemini.md")

_OPENING_LETTERS = 1500
"""What comes later in a prompt is mostly pasted."""

_REPROACHES = (
    # What the agent did, or left undone.
    "you forgot|you missed|you skipped|you ignored|you broke|you violated|you failed to|you didnt|you did not"
    "|you havent|you have not|you never|you keep|you always|you still|youre still|you are still|youre not|you are not"
    "|you arent|you should have|you shouldve|you shouldnt|you should not|you must not|you werent|you were not"
    "|youre supposed|you are supposed|you were supposed|your mistake"
    "|why did you|why didnt you|why are you|why arent you|why do you keep|why would you|why have you|why havent you"
    # What the person has said before.
    "|i told you|ive told you|i have told you|i already told|i said|i already said|i asked you|i didnt ask"
    "|i did not ask|i didnt say|i didnt tell|i never said|i never asked|not what i|how many times"
    # A verdict, or the way that things are done here.
    "|no , use|no , dont|no , do not|no , never|no , always|no , you|no , that|no , not|no , we"
    "|thats wrong|that is wrong|this is wrong|thats incorrect|that is incorrect|not right|not correct|not like that"
    "|thats not how|that is not how|not how we|we dont use|we do not use|we never|we always|dont do that|dont ever"
    "|do not do that|never do that|stop doing|stop using|undo that|revert that|against the rules|follow the rules"
    # Spanish, Portuguese, French, German and Russian.
    "|te dije|te he dicho|olvidaste|por qué hiciste|por qué no usaste|eso está mal|así no|no te pedí"
    "|eu disse|já falei|você esqueceu|por que você|está errado|não pedi"
    "|je tai dit|tu as oublié|tu nas pas|pourquoi tu as|pourquoi as tu|cest faux|pas comme ça|arrête de"
    "|du hast vergessen|warum hast du|das ist falsch|schon wieder|hab dir gesagt|habe dir gesagt|hör auf"
    "|я же говорил|я же просил|я не просил|ты забыл|ты не|зачем ты|почему ты|это неправильно"
)
_UNSPACED_REPROACHES = (
    # Korean, Japanese and Chinese, in which a cue is a part of a word.
    "했잖아|말했는데|라고 했는데|그게 아니|하지 말라|틀렸|잘못했|빼먹|왜 자꾸|왜 또"
    "|違います|違う、|そうじゃな|そうではな|言いましたよね|言ったよね|言ったのに|言ったはず|忘れてい|勝手に|やめて"
    "|不对|不對|你错了|你忘了|你没有|你又|我说过|我說過|不是这样|不是這樣|谁让你|你为什么|别再|不要再"
)
_DISSENTS = "no ,|no .|nope|wrong|stop|dont|do not|wait ,|nein ,|non ,|não ,|нет ,|아니 ,|아니야|아니요 ,"
"""A prompt that opens so, and goes on."""
_DOUBTS = (
    r" (?:you (?:just |also )?(?:\w\w+[^e ]ed|did|made|put|ran|left|wrote)|youre (?!go)\w+ing"  # the agent's deed
    r"|(?:that|this|thats) (?:is |was )?(?:not|isnt|wasnt)|why (?:are|did) we|i thought (?:we|you)|i dont think you"
    r"|\w+ , not (?!sure|yet|just|only)\w+|should never|supposed to) "
)
_FEWEST_WORDS = 3


def _own_lines(prompt: str) -> Iterator[str]:
    """Leaves out code and quotations."""
    for line, fence_before, fence_after in scan_fences(prompt):
        if not (fence_before or fence_after or line.startswith((">", "    ", "\t")) or len(line) > _TYPED):
            yield line


def remembered(prompt: str) -> list[str]:
    """What follows each `Remember:`, to the end of its line; or each item of the list below a bare one."""
    folded = prompt.casefold()
    if not any(word in folded for word in _REMEMBER) or prompt.startswith(PASTED_PLAN):
        return []
    opening = re.compile(rf"(?i)\**(?:please )?(?:{'|'.join(_REMEMBER)})\** ?[:：]\**\s*")
    texts = []
    is_in_list = False
    for line in filter(str.strip, _own_lines(prompt)):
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
    if len(prompt) > _TYPED or prompt.startswith(PASTED_PLAN):
        return False
    for line in _own_lines(prompt):
        folded = line.casefold()
        names_a_file = any(file in folded for file in _GUIDANCE_FILES)
        if names_a_file and re.search(r"\b(?:add|put|note|write|update)\b", folded):
            return True
        has_a_cue = any(opening in folded for opening in _OPENINGS)
        if has_a_cue and any(map(_opens_as_an_order, split_sentences(bare(line)))):
            return True
    return False


def _opens_as_an_order(sentence: str) -> bool:
    words = re.sub(r"^(?:(?:ok|and|also|please|we|you|should)\b,? )*", "", sentence.strip().casefold())
    return words.startswith(_OPENINGS) and not words.startswith("never mind") and not words.endswith(("?", "？"))


def correction_in(prompt: str) -> Literal["plain", "possible"] | None:
    typed = "\n".join(_own_lines(prompt[:_OPENING_LETTERS])).casefold()
    words = _words_and_stops(typed)
    spaced = f" {' '.join(words)} "
    if any(f" {phrase} " in spaced for phrase in _REPROACHES.split("|")):
        return "plain"
    if any(part in typed for part in _UNSPACED_REPROACHES.split("|")):
        return "plain"
    if len(words) < _FEWEST_WORDS:
        return None
    if any(spaced.startswith(f" {opening} ") for opening in _DISSENTS.split("|")) or re.search(_DOUBTS, spaced):
        return "possible"
    return None


def _words_and_stops(text: str) -> list[str]:
    plain = text.replace("'", "").replace("’", "").replace("!", ".").replace("—", ",").replace(" - ", ",")
    return re.findall(r"\w+|[,.]", plain)
