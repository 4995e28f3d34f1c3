"""Titles and short ids for the pieces of a guidance file."""

import re
from pathlib import PurePosixPath

from engram.index.terms import terms_of
from engram.intake.kinds import is_instruction_file, ruled_folder
from engram.intake.outline import plain
from engram.memory.markdown import BULLET, bare, bare_statements
from engram.memory.naming import id_from, title_from

_MOST_WORDS = 5
_MOST_LETTERS = 40
_MOST_BYTES = 60
_NAMED_BY_FOLDER = ("skill", "readme", "index")
_SAYS_NOTHING = ("", "rules", "rule", "main", "docs", "doc")


def file_subject(file: str) -> str:
    """What a file's name says that it is about, in words; empty when it says nothing."""
    path = PurePosixPath(file)
    if is_instruction_file(file):
        folder = PurePosixPath(ruled_folder(file)).name
        return folder and f"{folder} rules"
    stem = path.name.lstrip(".").partition(".")[0]
    if stem.lower() in _NAMED_BY_FOLDER:
        stem = path.parent.name
    words = re.sub(r"^\d+(?: |$)", "", re.sub(r"[-_]+", " ", stem)).strip()
    if words.lower() in _SAYS_NOTHING:
        return ""
    return words[:1].upper() + words[1:]


def opening_words(text: str, file: str) -> str:
    """A title for a text under no heading. One item cannot speak for a list, nor an example for its tag."""
    if (tag := re.match(r"<([A-Za-z][\w-]*)>\n", text)) and text.endswith(f"</{tag[1]}>"):
        return re.sub(r"[-_]", " ", tag[1]).capitalize()
    is_list = BULLET.match(text) and len(bare_statements(text)) > 1
    if file and (is_list or text.lstrip().startswith(("<", "```", "~~~", "|"))):
        return f"From {PurePosixPath(file).name}"
    first_paragraph = re.split(r"\n *(?:\n|[-*+] |\d+[.)] |```|~~~|\|)", bare(text)[:1000])[0]
    return title_from(plain(first_paragraph)) or title_from(text)


def short_id(title: str) -> str:
    """The first few words. It depends on nothing else, so a change of text leaves it alone."""
    unnumbered = re.sub(r"^\W*\d+(?:\.\d+)*[.):]? +(?=\S)", "", title.replace("\ufe0f", "").rstrip("…"))
    words = id_from(unnumbered[: _MOST_LETTERS + 10], title).split("-")[:_MOST_WORDS]
    while len(words) > 1 and _is_long("-".join(words)):
        words.pop()
    is_cut = len(words) < len(unnumbered.split())
    while is_cut and len(words) > 2 and not terms_of(words[-1]):  # "task-selection-and"
        words.pop()
    return "-".join(words)


def _is_long(name: str) -> bool:
    return len(name) > _MOST_LETTERS or len(name.encode()) > _MOST_BYTES
