"""The credential check on labelled texts: `python -m benchmarks.credentials`.

The texts in `credentials.jsonl` are model-written and model-labelled, and were written after the rules were tuned.
On their first run all 40 credentials were caught, and 1 of the 40 harmless texts was refused.
They hold no secret: a slot such as `«hex:32»` is filled with that many made-up characters when the set is read.
"""

import re
import string
from pathlib import Path
from typing import NamedTuple

from benchmarks.stores import read_jsonl
from engram.secrets.masking import find_credentials
from tests.support import made_up

TEXTS = Path(__file__).with_suffix(".jsonl")
_SLOT = r"«(\w+):(\d+)»"
_ALPHABETS = {
    "mixed": string.ascii_letters + string.digits,
    "base64": string.ascii_letters + string.digits + "+/",
    "hex": "0123456789abcdef",
    "lower": string.ascii_lowercase,
    "upper": string.ascii_uppercase,
    "digits": string.digits,
}


class Score(NamedTuple):
    credentials: int
    harmless: int
    missed: list[str]
    refused: list[str]


def _filling(slot: re.Match[str]) -> str:
    return made_up(int(slot[2]), _ALPHABETS[slot[1]])


def filled(template: str) -> str:
    return re.sub(_SLOT, _filling, template)


def _is_caught(template: str) -> bool:
    """Only when every made-up character would be masked."""
    hidden = set()
    for _, start, end in find_credentials(filled(template)):
        hidden.update(range(start, end))
    for slot in re.finditer(_SLOT, template):
        start = len(filled(template[: slot.start()]))
        if not hidden.issuperset(range(start, start + int(slot[2]))):
            return False
    return True


def score() -> Score:
    rows = read_jsonl(TEXTS)
    credentials = [row["text"] for row in rows if row["label"] == "credential"]
    harmless = [row["text"] for row in rows if row["label"] == "harmless"]
    missed = [text for text in credentials if not _is_caught(text)]
    refused = [text for text in harmless if find_credentials(filled(text))]
    return Score(len(credentials), len(harmless), missed, refused)


def main() -> None:
    result = score()
    print(f"caught: {result.credentials - len(result.missed)} of {result.credentials} credentials")
    print(f"refused: {len(result.refused)} of {result.harmless} harmless texts")
    for text in result.missed:
        print(f"  missed: {text!r}")
    for text in result.refused:
        print(f"  refused: {text!r}")


if __name__ == "__main__":
    main()
