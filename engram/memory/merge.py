"""The three-way merge of one memory: fields one by one, lists as sets, the body by section and statement."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from engram.errors import InvalidMemory
from engram.memory.alignment import Versions, align
from engram.memory.archive import split_archived
from engram.memory.body import BULLET, bare, split_sections, split_sentences, split_statements
from engram.memory.header import Header, set_fields, split_header

Clash = Callable[[str, str], bool]
"""Whether two statements, one added by each side, cannot both hold."""
Choice = Literal["ours", "theirs", "both"]
# Bookkeeping, where either side's value would do and no statement is at stake.
_SETTLED_BY = {"created": min, "valid_from": min, "updated": max, "last_confirmed": max, "revision": max}


class Conflict(NamedTuple):
    base: str
    ours: str
    theirs: str
    both: str | None = None
    """What keeping both means, where it is not one side after the other."""

    def chosen(self, choice: Choice) -> str:
        if choice == "both":
            return self.both or "\n".join(filter(None, (self.ours, self.theirs)))
        return self.theirs if choice == "theirs" else self.ours

    def marked(self) -> str:
        return "\n".join(filter(None, ("<<<<<<< ours", self.ours, "=======", self.theirs, ">>>>>>> theirs")))


Pieces = list[str | Conflict]


class Merged(NamedTuple):
    pieces: Pieces
    line_ending: str = "\n"

    @property
    def conflicts(self) -> list[Conflict]:
        return [piece for piece in self.pieces if isinstance(piece, Conflict)]

    def text(self, choice: Choice | None = None) -> str:
        """With no choice, conflicts stand between git's markers."""
        text = ""
        for piece in self.pieces:
            written = piece if isinstance(piece, str) else piece.chosen(choice) if choice else piece.marked()
            text = text + written if written or isinstance(piece, str) else text.rstrip("\n")
        return text if self.line_ending == "\n" else text.replace("\n", self.line_ending)


def whole_file_conflict(base: str | None, ours: str | None, theirs: str | None) -> Merged:
    old, mine, yours = ((text or "").removesuffix("\n") for text in (base, ours, theirs))
    return Merged([Conflict(old, mine, yours, None if mine and yours else mine or yours), "\n"])


def merge_memory(base: str | None, ours: str, theirs: str, clash: Clash = lambda ours, theirs: False) -> Merged:
    """`base` is None when both sides added the file."""
    if base in (ours, theirs) or ours == theirs:
        return Merged([theirs if base == ours else ours])
    sides = [split_archived(text.removeprefix("\ufeff").replace("\r\n", "\n")) for text in (base or "", ours, theirs)]
    try:
        headers = [split_header(text) for _, text in sides]
    except InvalidMemory:
        return whole_file_conflict(base, ours, theirs)
    # Git pairs files by likeness, so a removed memory and a new one can reach us as two versions of one.
    if len({str(header.fields["id"]) for header in headers if "id" in header.fields}) > 1:
        return whole_file_conflict(base, ours, theirs)
    notes = merge_sets(*(comments.strip("\n").split("\n") for comments, _ in sides))
    pieces: Pieces = ["\n".join(filter(None, notes)) + "\n\n"] if any(notes) else []
    if fields := _merge_fields(*headers):
        pieces += ["---\n", *fields, "\n---\n", "\n" if headers[1].body.startswith("\n") else ""]
    bodies = Versions(*(header.body.strip("\n") for header in headers))
    pieces += _BodyMerge(clash, has_base=base is not None).sections(bodies)
    return Merged([*pieces, "\n"], "\r\n" if "\r\n" in ours else "\n")


def merge_sets(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str]:
    removed = set(base) - (set(ours) & set(theirs))
    return [item for item in dict.fromkeys([*ours, *theirs]) if item not in removed]


def _settled(part: Versions, key: Callable[[str], str] = str) -> Pieces | None:
    """The result when at most one side really changed a part."""
    for same in (Versions(*part), Versions(*(text and key(text) for text in part))):
        if same.base in (same.ours, same.theirs) or same.ours == same.theirs:
            text = part.theirs if same.base == same.ours != same.theirs else part.ours
            return [text] if text else []
    return None


def _conflict(part: Versions, exclusive: bool = False) -> Pieces:
    """There can be only one of an exclusive part, such as a field or a title."""
    return [Conflict(part.base or "", part.ours or "", part.theirs or "", part.ours if exclusive else None)]


def _joined(results: list[Pieces], gap: Callable[[str | Conflict, str | Conflict], str]) -> Pieces:
    kept = [result for result in results if result]
    return [
        piece for before, one in pairwise([[], *kept]) for piece in ([gap(before[-1], one[0])] if before else []) + one
    ]


def _field_parts(header: Header) -> dict[str, str]:
    """The text of each field, and of each comment line between them, with what identifies it."""
    parts: dict[str, str] = {}
    position = 0
    for name, (_, start, end) in header.spans.items():
        parts |= {line.rstrip("\n"): line.strip() for line in header.lines[position:start] if line.strip()}
        parts["".join(header.lines[start:end]).rstrip("\n")], position = name, end
    return parts | {line.rstrip("\n"): line.strip() for line in header.lines[position:] if line.strip()}


def _merge_fields(*headers: Header) -> Pieces:
    base, ours, theirs = map(_field_parts, headers)
    names = base | ours | theirs
    values = [header.fields for header in headers]

    def merge(part: Versions) -> Pieces:
        if (settled := _settled(part)) is not None:
            return settled
        text = part.ours or part.theirs or ""
        name = names[text]
        old, mine, yours = (fields.get(name) for fields in values)
        if any(name in header.spans and header.spans[name].value is None for header in headers):
            return _conflict(part, exclusive=True)
        value: str | list[str] | None
        if name == "forbid" or any(isinstance(one, list) for one in (old, mine, yours)):
            value = merge_sets(*([one] if isinstance(one, str) else one or [] for one in (old, mine, yours)))
        elif old in (mine, yours) or mine == yours:
            value = yours if old == mine else mine
        elif name in _SETTLED_BY and mine and yours:
            value = _SETTLED_BY[name](mine, yours)
        else:
            return _conflict(part, exclusive=True)
        lines = split_header(set_fields(f"---\n{text}\n---\n", {name: value or ""})).lines
        return ["".join(lines).rstrip("\n")] if lines else []

    aligned = align(list(base), list(ours), list(theirs), names.__getitem__, rewordable=False) or []
    return _joined([merge(part) for part in aligned], lambda before, after: "\n")


def _said(text: str) -> str:
    """A statement apart from its list marker and wrapping."""
    return text if "```" in text or "~~~" in text else " ".join(bare(text).split())


class _BodyMerge:
    def __init__(self, clash: Clash, has_base: bool) -> None:
        self._clash = clash
        self._has_base = has_base

    def sections(self, body: Versions, level: int = 2) -> Pieces:
        marker = "#" * level + " "
        base, ours, theirs = (
            [whole for heading, text in split_sections(side or "", level) if (whole := (heading + text).strip("\n"))]
            for side in body
        )

        def heading(section: str) -> str:
            return section.partition("\n")[0].strip().lower() if section.startswith(marker) else ""

        results = []
        for part in align(base, ours, theirs, heading, rewordable=False) or []:
            merged = _settled(part)
            if merged is None and not (part.ours and part.theirs):
                merged = _conflict(part)
            results.append(
                merged if merged is not None else self.sections(part, 3) if level == 2 else self.statements(part)
            )
        return _joined(results, lambda before, after: "\n\n")

    def statements(self, section: Versions) -> Pieces:
        written = [split_statements(side or "") for side in section]
        base, ours, theirs = ([statement.rstrip("\n") for statement in side] for side in written)
        aligned = align(base, ours, theirs, _said, rewordable=True)
        if aligned is None:
            # For "both", what only the other side says follows our order.
            extra = [statement for statement in theirs if _said(statement) not in map(_said, (*base, *ours))]
            return [
                Conflict(
                    section.base or "",
                    section.ours or "",
                    section.theirs or "",
                    "\n".join([section.ours or "", *extra]),
                )
            ]
        gaps = {
            (a.rstrip("\n"), b.rstrip("\n")): a[len(a.rstrip("\n")) :] for side in written for a, b in pairwise(side)
        }

        def gap(*around: str | Conflict) -> str:
            before, after = (one if isinstance(one, str) else one.ours or one.theirs for one in around)
            return gaps.get((before, after)) or ("\n" if BULLET.match(before) and BULLET.match(after) else "\n\n")

        return _joined([self._statement(part) for part in self._with_clashes_paired(aligned)], gap)

    def _with_clashes_paired(self, aligned: list[Versions]) -> list[Versions]:
        """Two additions that cannot both hold become one part. With no common ancestor, no two are known to fit."""
        from_theirs = [part for part in aligned if part.base is None and part.ours is None]
        paired: dict[Versions, Versions | None] = {}
        for part in aligned:
            if part.base is None and part.ours and not part.theirs:
                for other in (one for one in from_theirs if one not in paired):
                    both_titles = part.ours.startswith("# ") and (other.theirs or "").startswith("# ")
                    if not self._has_base or both_titles or self._clash(part.ours, other.theirs or ""):
                        paired |= {part: part._replace(theirs=other.theirs), other: None}
                        break
        return [result for part in aligned if (result := paired.get(part, part))]

    def _statement(self, part: Versions) -> Pieces:
        if not self._has_base and not (part.ours and part.theirs):
            return _conflict(part)
        if (settled := _settled(part, _said)) is not None:
            return settled
        # UPDATE rewords one sentence of a statement, so two such edits to different sentences fit together.
        base, ours, theirs = (split_sentences(side or "") for side in part)
        if len(base) == len(ours) == len(theirs) > 1:
            sentences = [_settled(Versions(*sides)) for sides in zip(base, ours, theirs, strict=True)]
            if all(sentences):
                return ["".join(str(sentence[0]) for sentence in sentences if sentence)]
        return _conflict(part, exclusive=(part.ours or "").startswith("#"))
