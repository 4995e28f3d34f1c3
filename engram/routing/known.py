"""What the model of one chat already has: from earlier hook replies, or from files that its host reads by itself."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from engram.index.database import Entry
from engram.index.schema import WHOLE
from engram.memory.markdown import bare
from engram.memory.model import Memory
from engram.memory.passages import GAP, outline, unfenced
from engram.memory.wording import content_of
from engram.stores.chats import Chat

OwnLines = Callable[[Memory], set[str]]
"""The lines, as `said_lines` gives them, of the files that a host reads and that may hold a memory's text."""


class Piece(NamedTuple):
    entry: Entry
    passages: tuple[int, ...] | None = None
    """None for the whole memory."""
    reason: str = ""
    is_sequel: bool = False
    """Whether the chat has been told already what the memory is about."""


def said_lines(text: str) -> set[str]:
    """Without the marks and levels of headings, which an import or an export may change."""
    return {bare(line.strip().lstrip("#")) for line in text.split("\n")} - {"", GAP}


def no_own_lines(memory: Memory) -> set[str]:
    return set()


class ChatHistory:
    def __init__(self, chat: Chat, variant: str, own_lines: OwnLines = no_own_lines) -> None:
        self.chat = chat
        self._variant = variant
        self._own_lines = own_lines

    def at_first(self) -> "ChatHistory":
        """What a new chat with the same host would have."""
        return ChatHistory(Chat.unrecorded(), self._variant, self._own_lines)

    def was_sent(self, key: str, blob: str, position: int = WHOLE) -> bool:
        form = f"{blob} {self._variant}"
        return self.chat.has(f"text {key} {WHOLE}", form) or self.chat.has(f"text {key} {position}", form)

    def note(self, piece: Piece) -> None:
        for position in piece.passages or [WHOLE]:
            self.chat.note(f"text {piece.entry.name} {position}", f"{piece.entry.blob} {self._variant}")

    @property
    def bytes_sent(self) -> int:
        return self.chat.count("bytes")

    def note_bytes(self, size: int) -> None:
        if size:
            self.chat.set_count("bytes", self.bytes_sent + size)

    def was_named(self, entry: Entry) -> bool:
        return self.chat.has(f"name {entry.name}", entry.blob)

    def note_name(self, entry: Entry) -> None:
        self.chat.note(f"name {entry.name}", entry.blob)

    def _unknown_passages(self, entry: Entry, positions: Iterable[int]) -> tuple[int, ...]:
        parts = outline(entry.memory)
        assert parts
        own = self._own_lines(entry.memory)
        unknown = []
        for position in positions:
            is_in_own_file = own and said_lines(parts.text_of([position])) <= own
            if not is_in_own_file and not self.was_sent(entry.name, entry.blob, position):
                unknown.append(position)
        return tuple(unknown)

    def _is_in_own_file(self, memory: Memory) -> bool:
        own = self._own_lines(memory)
        return bool(own) and said_lines(unfenced(content_of(memory))) <= own

    def new_part(self, piece: Piece) -> Piece | None:
        """What the model lacks of a piece."""
        entry = piece.entry
        if self.was_sent(entry.name, entry.blob):
            return None
        parts = outline(entry.memory)
        if not parts:
            return None if self._is_in_own_file(entry.memory) else piece
        unknown = self._unknown_passages(entry, piece.passages or range(len(parts.passages)))
        if not unknown:
            return None
        if len(unknown) == len(parts.passages):
            return piece._replace(passages=None)
        return piece._replace(passages=unknown)
