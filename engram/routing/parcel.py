"""One reply's worth of memory: pieces that a chat lacks, and pointers to more, within a number of bytes."""

from collections.abc import Iterable, Iterator

from engram.index.database import Entry
from engram.memory.passages import outline
from engram.routing.known import ChatHistory, Piece
from engram.routing.lean import ShortForm
from engram.text import size_of

USUAL_ROOM = 10_000
"""In UTF-8 bytes. Past it, Codex and Claude Code cut a hook's reply."""
FRAME_SIZE = 900
"""Kept back from a reply for its heading, closing line, notice and proof."""
_HEADING = "Engram: approved memory. Follow it."
_POINTERS_HEADING = "More, with `engram load --id <id>`:"


class Selection:
    def __init__(self, form: ShortForm, known: ChatHistory, room: int) -> None:
        self.form = form
        self.known = known
        self.room = room
        self.pieces: dict[str, Piece] = {}
        self.pointers: list[Entry] = []
        self.reused: set[str] = set()
        """Memories that were wanted, and that the chat has already."""
        self._texts: dict[str, str] = {}
        self._pointer_lines: list[str] = []
        self.size = 0

    def text_of(self, piece: Piece) -> str:
        if piece.passages is None:
            return self.form.whole(piece.entry)
        if piece.is_sequel:
            return self.form.further_part(piece.entry, piece.passages)
        return self.form.part(piece.entry, piece.passages)

    def _joined_with_earlier(self, piece: Piece) -> Piece:
        earlier = self.pieces.get(piece.entry.name)
        if not earlier:
            return piece
        if earlier.passages is None or piece.passages is None:
            return earlier._replace(passages=None)
        return earlier._replace(passages=tuple(sorted({*earlier.passages, *piece.passages})))

    def add(self, piece: Piece, within: int | None = None) -> bool:
        """False when the parcel would outgrow its room, or the smaller size `within`."""
        key = piece.entry.name
        new = self.known.new_part(self._joined_with_earlier(piece))
        if not new:
            self.reused.add(key)
            return True
        text = self.text_of(new)
        size = self.size + size_of(text) + 2
        if key in self._texts:
            size -= size_of(self._texts[key]) + 2
        if size > min(self.room, within or self.room):
            return False
        self.pieces[key], self._texts[key], self.size = new, text, size
        return True

    def add_what_fits(self, piece: Piece) -> Piece | None:
        """Returns the rest. Only a memory too long for any reply is cut, and then between its passages."""
        if self.add(piece):
            return None
        new = self.known.new_part(piece)
        parts = outline(piece.entry.memory)
        if not new or not parts or size_of(self.text_of(new)) < self.room:
            return piece
        wanted = new.passages or tuple(range(len(parts.passages)))
        fitting, too_many = 0, len(wanted)
        while too_many - fitting > 1:
            count = (fitting + too_many) // 2
            if self.add(piece._replace(passages=wanted[:count])):
                fitting = count
            else:
                too_many = count
        return piece._replace(passages=wanted[fitting:])

    def point_to(self, entry: Entry, within: int | None = None) -> bool:
        if entry.name in self.pieces or self.known.was_named(entry) or not self.known.new_part(Piece(entry)):
            return True
        line = self.form.pointer(entry)
        size = self.size + size_of(line) + 1
        if not self.pointers:
            size += len(_POINTERS_HEADING) + 2
        if size > min(self.room, within or self.room):
            return False
        if entry not in self.pointers:
            self.pointers.append(entry)
            self._pointer_lines.append(line)
            self.size = size
        return True

    def served(self) -> list[tuple[Entry, str]]:
        """Each memory with its text."""
        return [(piece.entry, self._texts[key]) for key, piece in self.pieces.items()]

    def blocks(self) -> Iterator[str]:
        yield from self._texts.values()
        if self.pointers:
            yield "\n".join([_POINTERS_HEADING, *self._pointer_lines])

    def note_as_sent(self, known: ChatHistory) -> None:
        known.note_bytes(self.size)
        for piece in self.pieces.values():
            known.note(piece)
            known.note_name(piece.entry)
        for entry in self.pointers:
            known.note_name(entry)


def into_selections(pieces: Iterable[Piece], form: ShortForm, known: ChatHistory, room: int) -> list[Selection]:
    """As many as it takes. A piece that can neither fit nor be cut is named in its place."""
    selections = [Selection(form, known, room)]
    for piece in pieces:
        rest = selections[-1].add_what_fits(piece)
        while rest:
            selections.append(Selection(form, known, room))
            rest = selections[-1].add_what_fits(rest)
            if rest and not selections[-1].size:
                selections[-1].point_to(rest.entry)
                break
    return selections


def under_heading(blocks: list[str]) -> str:
    if not any(blocks):
        return ""
    return "\n\n".join(filter(None, [_HEADING, *blocks]))
