"""An archived file is the old file, byte for byte, below a few comment lines that say when and why."""

import re

ARCHIVE = "archive/"
_COMMENTS = re.compile(r"\ufeff?(?:<!-- (?:Archived by Engram|Original:|Reason:).*-->\r?\n)+(?:\r?\n)?")


def archived_text(text: str, reason: str, day: str) -> str:
    one_line = " ".join(reason.split()).replace("-->", "--&gt;")
    return f"<!-- Archived by Engram on {day} -->\n<!-- Reason: {one_line} -->\n\n{text}"


def split_archived(text: str) -> tuple[str, str]:
    """The comments, and the file as it was."""
    comments = _COMMENTS.match(text)
    return (comments[0], text[comments.end() :]) if comments else ("", text)


def archive_reason(text: str) -> str:
    return "; ".join(re.findall(r"<!-- Reason: (.*) -->", split_archived(text)[0])).replace("--&gt;", "-->")


def original_path(path: str) -> str:
    """Where an archived file came from. A dated folder tells two archives of one path apart."""
    return re.sub(r"^archive/(?:\d[\w-]*/)?", "", path)
