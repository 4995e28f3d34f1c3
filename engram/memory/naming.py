"""Titles from text, and ids from titles."""

import re
import unicodedata
import zlib

from engram.memory.body import sentences_of

_TITLE_LENGTH = 80
_ID_BYTES = 72
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")


def title_from(text: str) -> str:
    prose = next((line for line in text.split("\n") if any(map(str.isalnum, line)) and "```" not in line), text)
    sentence = " ".join(next(iter(sentences_of(prose[:1000].lstrip("#> "))), "").split()).rstrip(".。: ")
    if len(sentence) <= _TITLE_LENGTH:
        return sentence
    cut = sentence[:_TITLE_LENGTH]
    return (cut.rpartition(" ")[0] if " " in cut[_TITLE_LENGTH // 2 :] else cut).rstrip(",;:") + "…"


def fingerprint(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"[:6]


def id_from(title: str, text: str) -> str:
    """A name that is safe as a file on Linux, macOS and Windows.

    A shortened title gets a mark of the text, so that two clones do not give different memories one file.
    """
    folded = unicodedata.normalize("NFKC", title).casefold().replace("'", "").replace("’", "")
    kept = "".join(letter if unicodedata.category(letter)[0] in "LNM" else " " for letter in folded)
    whole = unicodedata.normalize("NFC", "-".join(kept.split()))
    short = whole.encode()[:_ID_BYTES].decode(errors="ignore")
    if short != whole and "-" in short:
        short = short.rpartition("-")[0]
    if short != whole or title.endswith("…") or not short or _WINDOWS_DEVICES.fullmatch(short):
        return f"{short or 'memory'}-{fingerprint(text)}"
    return short
