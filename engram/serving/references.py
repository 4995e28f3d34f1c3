"""The other files that a guidance file pulls in with `@path`, or links to.

It runs in hooks. A file is read once for each state of it, and otherwise costs one `stat`.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import unquote

from engram.memory.guidance import is_text
from engram.memory.markdown import scan_fences
from engram.serving.staleness import answers_about
from engram.stores.session import Session

_CODE_SPAN = re.compile(r"`[^`\n]*+`")
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s@])+)")
_ALONE = re.compile(r" {0,3}(?:[-*+] +)?@(\S.*)")
_KIRO_IMPORT = re.compile(r"#\[\[file:([^\[\]]+)\]\]")
_LINK = re.compile(r"\]\((?:mdc:)?(?:<([^<>#]+)|([^\s()<>#]+))|^ {0,3}\[[^\[\]]+\]: +([^\s#]+)")

_MOST_HOPS = 4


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


def with_imports(session: Session, files: Sequence[str]) -> list[str]:
    """The files, and those that they pull in with `@path`, for a host that follows such lines."""
    store = session.workspace
    found = list(files)
    if not store:
        return found
    newest = found
    for _ in range(_MOST_HOPS):
        imported = []
        for file in newest:
            path = os.path.join(session.root, file)
            for names in answers_about(store, path, [f"imports {path!a}"], _imported_documents):
                imported += [os.path.normpath(os.path.join(os.path.dirname(file), name)) for name in names]
        newest = [file for file in dict.fromkeys(imported) if file not in found]
        found = found + newest
    return found


def _imported_documents(text: str) -> list[list[str]]:
    return [list(imported_names(text, lambda name: False))]
