"""Reading candidate lines from an argument, a file or standard input."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

from engram.cli.base import at_terminal
from engram.errors import UsageError
from engram.files import SOURCE_LIMIT, read_source, source_text

_ANSWER = r"(?i)\n[ \t]*((?:a|yes)(?: +\d[\d, ]*)?|c|cancel)\s*\Z"


class Input(NamedTuple):
    text: str
    answer: str | None = None
    """A last line of standard input that can only be an answer."""


def read_input(words: tuple[str, ...], file: str | None = None) -> Input:
    """The text is empty when none was given."""
    if words and file:
        raise UsageError("give candidates as an argument or with --file, not both.")
    if words:
        is_one_each = all(re.match(r"(?i)\s*type:\s*\w", word) for word in words)
        return Input(("\n" if is_one_each else " ").join(words))
    if file and file != "-":
        return Input(read_source(Path(file)))
    if sys.stdin is None or (at_terminal() and not file):
        return Input("")
    text = source_text(sys.stdin.buffer.read(SOURCE_LIMIT + 1), "standard input")
    answer = re.search(_ANSWER, "\n" + text[-2000:])
    return Input(text[: max(0, len(text) - len(answer[0]))], answer[1]) if answer else Input(text)
