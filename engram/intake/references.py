"""The other files that a guidance file pulls in with `@path`, or links to."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from engram.intake.kinds import is_text
from engram.memory.markdown import scan_fences

_CODE_SPAN = re.compile(r"`[^`\n]*+`")
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s@])+)")
_ALONE = re.compile(r" {0,3}(?:[-*+] +)?@(\S.*)")
_KIRO_IMPORT = re.compile(r"#\[\[file:([^\[\]]+)\]\]")
_LINK = re.compile(r"\]\((?:mdc:)?(?:<([^<>#]+)|([^\s()<>#]+))|^ {0,3}\[[^\[\]]+\]: +([^\s#]+)")


def _prose_lines(text: str) -> Iterator[str]:
    for line, fence, _ in scan_fences(text):
        if not fence:
            yield line.rstrip()


def lone_import(line: str) -> str:
    """What follows the `@` of a line that holds nothing else. It is a file's name only if there is such a file."""
    alone = _ALONE.fullmatch(line.rstrip())
    if not alone:
        return ""
    return alone[1].replace("\\ ", " ")


def imported_names(text: str, is_file: Callable[[str], bool]) -> Iterator[str]:
    """A name counts if the file is there or the name is a document's, which leaves out @jane and @types/node."""
    for line in _prose_lines(text):
        whole = lone_import(line)
        if whole and is_file(whole):
            yield whole
            continue
        outside_code = _CODE_SPAN.sub("", line)
        for written in [*_IMPORT.findall(outside_code), *_KIRO_IMPORT.findall(outside_code)]:
            name = written.replace("\\ ", " ").partition("#")[0].rstrip(".,;:!?)*。、，")
            if name and (is_text(name) or is_file(name)):
                yield name


def linked_names(text: str) -> Iterator[str]:
    """Links to documents in the project."""
    for line in _prose_lines(text):
        for link in _LINK.finditer(_CODE_SPAN.sub("", line)):
            name = unquote(link[1] or link[2] or link[3])
            if is_text(name) and ":" not in name and not name.startswith("//"):
                yield name
