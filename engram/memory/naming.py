"""Titles from text, and ids from titles."""

import re
import unicodedata
import zlib

from engram.memory.points import sentences_of

_TITLE_LENGTH = 80
_ID_BYTES = 72
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")


def title_from(text: str) -> str:
    opening = _first_line_of_prose(text)[:1000].lstrip("#> ")
    sentences = sentences_of(opening)
    if not sentences:
        return ""
    title = " ".join(sentences[0].split()).rstrip(".。: ")
    if len(title) <= _TITLE_LENGTH:
        return title
    cut = title[:_TITLE_LENGTH]
    if " " in cut[_TITLE_LENGTH // 2 :]:
        cut = cut.rpartition(" ")[0]
    return cut.rstrip(",;:") + "…"


def _first_line_of_prose(text: str) -> str:
    for line in text.split("\n"):
        if any(map(str.isalnum, line)) and "```" not in line:
            return line
    return text


def fingerprint(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"[:6]


def id_from(title: str, text: str) -> str:
    """A name that is safe as a file on Linux, macOS and Windows.

    A shortened title gets a mark of the text, so that two clones do not give different memories one file.
    """
    whole = _hyphenated(title)
    name = whole.encode()[:_ID_BYTES].decode(errors="ignore")
    if name != whole and "-" in name:
        name = name.rpartition("-")[0]
    if not name:
        return f"memory-{fingerprint(text)}"
    is_shortened = name != whole or title.endswith("…")
    if is_shortened or _WINDOWS_DEVICES.fullmatch(name):
        return f"{name}-{fingerprint(text)}"
    return name


def _hyphenated(title: str) -> str:
    """The title's words, in any script, in lower case and joined by hyphens."""
    folded = unicodedata.normalize("NFKC", title).casefold().replace("'", "").replace("’", "")
    spaced = "".join(map(_letter_or_space, folded))
    return unicodedata.normalize("NFC", "-".join(spaced.split()))


def _letter_or_space(character: str) -> str:
    if unicodedata.category(character)[0] in "LNM":  # letters, numbers and combining marks
        return character
    return " "


def headings_in(title: str) -> str:
    """An imported title's path of headings, without that of the whole file, which copies for other hosts reword."""
    _, _, below = title.partition(" > ")
    return " ".join((below or title).casefold().split())
