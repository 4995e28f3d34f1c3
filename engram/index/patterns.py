"""The patterns in a memory's fields, such as `forbid`. They take time linear in the text, whoever wrote them.

They are written in RE2's syntax and run by Rust's `regex`, which pydantic-core ships for every platform and whose
`\\b` knows all letters. It takes an interpreter start to load, so it is asked only about lines that might match.
"""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

Search = Callable[[str], bool]

_ESCAPE = r"\\(?:[xpP]\{[^}]*\}|x[0-9a-fA-F]{2}|[pP].|0[0-7]{0,2}|[1-7][0-7]{1,2}|.|\Z)"
_NAMED_CLASS = r"\[:\^?[a-z]+:\]"
_PIECE = (
    r"(?s)\\Q(?P<quoted>.*?)(?:\\E|\Z)"
    rf"|(?P<escape>{_ESCAPE})"
    rf"|(?P<set>\[\^?+\]?+(?:{_NAMED_CLASS}|\\.|[^\]])*+\]?)"
    r"|(?P<repeat>[*+?]|\{(?:0|[1-9][0-9]*)(?:,(?:0|[1-9][0-9]*)?)?\})"
    r"|(?P<flags>\(\?[imsU-]+\))"
    r"|(?P<open>\((?:\?(?:[imsU-]*:|P?<\w+>))?)"
    r"|(?P<close>\))|(?P<choice>\|)|(?P<other>[.^$])|(?P<letter>.)"
)
_MOST_GROUPS = 100
_MOST_SPANS = 200


def _composed(text: str) -> str:
    """One spelling for each accented letter, and none of the stray bytes that the engine cannot take."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", text.encode("utf-8", "replace").decode())


def _compiled(pattern: str) -> Search:
    """Raises ValueError for what RE2 does not have."""
    spelled = "".join(map(_spelled, _pieces(_composed(pattern))))
    try:
        return _engine(spelled)
    except ValueError:
        # Hundreds of `\w` with every script's letters are more than the engine holds. RE2's own has ASCII only.
        return _engine(spelled.replace(r"\w", "[[:word:]]").replace(r"\W", "[[:^word:]]"))


def _engine(spelled: str) -> Search:
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    schema = core_schema.str_schema(pattern=spelled, regex_engine="rust-regex")
    try:
        return SchemaValidator(schema).isinstance_python
    except SchemaError as error:
        raise ValueError(str(error).splitlines()[-1].rpartition("rror: ")[2].strip(" .")) from None


def _matches_every_line(search: Search) -> bool:
    return search("") and search("a") and search("0")


def pattern_fault(pattern: str, field: str = "forbid") -> str | None:
    """Why a pattern cannot be used, for the person who wrote it in that field."""
    try:
        search = _compiled(pattern)
    except ValueError as error:
        if "size limit" in str(error):
            return f"the {field} pattern {pattern!r} is too large to run; use smaller counts, or + in their place"
        return f"the {field} pattern {pattern!r} is not RE2 ({error}); put \\ before punctuation meant as text"
    if _matches_every_line(search):
        return f"the {field} pattern {pattern!r} matches every line; narrow it"
    return None


@lru_cache(maxsize=4096)
def _search_for(pattern: str) -> Search:
    """A faulty pattern matches nothing."""
    with suppress(ValueError):
        search = _compiled(pattern)
        if not _matches_every_line(search):
            return search
    return lambda line: False


@lru_cache(maxsize=1024)
def _clues(patterns: tuple[str, ...]) -> list[tuple[str, str]]:
    """Pairs of a text and a pattern. A pattern can match only a line that holds one of its texts."""
    clues = []
    for pattern in dict.fromkeys(patterns):
        with suppress(ValueError):
            clues += [(text, pattern) for text in _needed_texts(_composed(pattern))]
    return clues


def possible_patterns(patterns: Sequence[str], text: str) -> list[str]:
    """Leaves out those whose plain words are not all in the text, in any order. It never loads the engine."""
    folded = _composed(text).casefold()
    return [pattern for clue, pattern in _clues(tuple(patterns)) if all(map(folded.__contains__, clue.split()))]


def line_matcher(patterns: Sequence[str]) -> Callable[[str], list[str]]:
    """A function that gives the patterns which a line matches. Faulty patterns match nothing."""
    clues = _clues(tuple(patterns))

    def matching(line: str) -> list[str]:
        line = _composed(line)
        folded = line.casefold()
        possible = [pattern for text, pattern in clues if text in folded]
        if not possible:
            return []
        return [pattern for pattern in dict.fromkeys(possible) if _search_for(pattern)(line)]

    return matching


@lru_cache(maxsize=4096)
def spans_lines(pattern: str) -> bool:
    """Whether it asks for a line break with `\\n`. In `[^\\n]` it asks for none."""
    if "\\n" not in pattern:
        return False
    with suppress(ValueError):
        for kind, text in _pieces(pattern):
            is_in_set = kind == "set" and not text.startswith("[^") and "\\n" in text.replace("\\\\", "")
            if is_in_set or (kind, text) == ("other", "\\n"):
                return True
    return False


def spans_in(pattern: str, lines: Sequence[str]) -> Iterator[range]:
    """The shortest runs of lines that a pattern matches. The engine only says yes or no, so their ends are bisected."""
    if not possible_patterns([pattern], "\n".join(lines)):
        return
    search = _search_for(f"(?m){pattern}")

    def matches(first: int, end: int) -> bool:
        return search(_composed("".join(f"{line}\n" for line in lines[first:end])))

    def matches_last(end: int, length: int) -> bool:
        return matches(end - length, end)

    start = 0
    for _ in range(_MOST_SPANS):
        if start == len(lines) or not matches(start, len(lines)):
            return
        end = bisect_left(range(len(lines)), True, start + 1, key=partial(matches, start))
        length = bisect_left(range(end - start), True, 1, key=partial(matches_last, end))
        yield range(end - length, end)
        start = end


def first_matches(patterns: Sequence[str], lines: list[str]) -> dict[str, str]:
    matching = line_matcher(patterns)
    found: dict[str, str] = {}
    for line in dict.fromkeys(lines):
        for pattern in matching(line):
            found.setdefault(pattern, line)
    return found


class _Token(NamedTuple):
    kind: str
    text: str


def _pieces(pattern: str) -> Iterator[_Token]:
    for found in re.finditer(_PIECE, pattern):
        kind = found.lastgroup or ""
        if kind == "quoted":
            yield from (_Token("letter", letter) for letter in found[kind])
        elif kind == "escape":
            yield _escaped(found[0])
        elif found[0] == "(" and pattern.startswith("?", found.end()):
            raise ValueError("look-around and other such groups are not supported")
        else:
            yield _Token(kind, found[0])


def _escaped(written: str) -> _Token:
    rest = written[1:]
    if len(rest) == 1 and not rest.isalnum():
        return _Token("letter", rest)
    if re.fullmatch("0|[0-7]{2,3}", rest):
        return _Token("letter", chr(int(rest, 8)))
    if not rest or rest[0] not in "aAbBCdDfnpPrsStvwWxz":
        raise ValueError(f"{written} is no escape")
    if rest == "C":
        return _Token("other", ".")
    if rest.startswith(("p{^", "P{^")):
        return _Token("other", f"\\{rest[0].swapcase()}{{{rest[3:]}")
    return _Token("other", written)


def _spelled(piece: _Token) -> str:
    """In Rust's syntax, which gives `{`, `\\<`, and `[` or `&&` in a set other meanings."""
    if piece.kind == "letter":
        return f"\\x{{{ord(piece.text):x}}}"
    if piece.kind == "set":
        return _spelled_set(piece.text)
    if piece.kind == "open" and piece.text.endswith(">"):
        return "("  # RE2 lets two groups share a name
    return piece.text


def _spelled_set(written: str) -> str:
    opening = "[^" if written.startswith("[^") else "["
    if not written.endswith("]"):
        raise ValueError("missing ]")
    member = rf"{_NAMED_CLASS}|\\[dDsSwW]|\\[pP](?:\{{[^}}]*\}}|.)"
    members = rf"(?s)({member})|({_ESCAPE}|.)(?:-({_ESCAPE}|.))?"
    parts = []
    for group, first, last in re.findall(members, written[len(opening) : -1]):
        if last:
            parts.append(f"{_spelled_member(first)}-{_spelled_member(last)}")
        else:
            parts.append(_spelled_member(group or first))
    return f"{opening}{''.join(parts)}]"


def _spelled_member(written: str) -> str:
    if written.startswith("\\"):
        return _spelled(_escaped(written))
    if len(written) == 1:
        return _spelled(_Token("letter", written))
    return written


@lru_cache(maxsize=4096)
def _needed_texts(pattern: str) -> list[str]:
    """Case-folded texts, one of which every match holds. The empty text stands for "cannot tell"."""
    if pattern.count("(") > _MOST_GROUPS:
        return [""]
    return _needed_in_group(_pieces(pattern))


def _needed_in_group(pieces: Iterator[_Token]) -> list[str]:
    """Reads up to the group's closing bracket."""
    needed = []
    branch: list[str | list[str]] = []  # a letter, or what a group or another piece needs
    for piece in pieces:
        if piece.kind == "close":
            break
        if piece.kind == "choice":
            needed += _needed_in_branch(branch)
            branch = []
        elif piece.kind == "letter":
            branch.append(piece.text.casefold())
        elif piece.kind == "open":
            branch.append(_needed_in_group(pieces))
        elif piece.kind == "repeat":
            branch[-1:] = [[""]]
        elif piece.kind != "flags":
            branch.append([""])
    return needed + _needed_in_branch(branch)


def _needed_in_branch(branch: list[str | list[str]]) -> list[str]:
    """Any part of a branch will do, and the one with the longest texts rules out the most lines."""
    candidates = []
    run = ""
    for part in branch:
        if isinstance(part, str):
            run += part
        else:
            candidates += [[run], part]
            run = ""
    candidates.append([run])
    return max(candidates, key=lambda texts: min(map(len, texts)))
