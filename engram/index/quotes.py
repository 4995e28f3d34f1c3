"""Commands that memories quote, such as `make release`. An agent that runs one needs what was said about it."""

import re

from engram.index.schema import QUOTE_TERM

_COMMAND_WORD = r"[A-Za-z][\w:-]*"
_MOST_QUOTED_WORDS = 4
_MOST_WORDS_READ = 120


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
