"""A selection: the pieces of memory that fit one reply, worded, and without what the chat has already."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from engram.index.database import Entry
from engram.index.library import SHORTENED, Library
from engram.index.schema import WHOLE
from engram.memory.fields import conditions_of, has_condition, has_forbidding_heading, is_enforced
from engram.memory.markdown import bare, section_text, split_sections
from engram.memory.model import Memory
from engram.memory.passages import GAP, outline, unfenced
from engram.memory.wording import content_of, render_body, split_title, word_rule
from engram.serving.matching import quoted_memory
from engram.serving.staleness import Staleness, learn_new_citations, stale_citations
from engram.serving.tuning import LARGEST_PASTE
from engram.stores.records import Chat
from engram.text import cut, letters_of, size_of

Lines = dict[str, None]
"""A set that keeps its order."""
OwnLines = Callable[[Memory], Lines]
"""The lines, as `said_lines` gives them, of the files that a host reads and that may hold a memory's text."""

USUAL_ROOM = 10_000
"""In UTF-8 bytes. Past it, Codex and Claude Code cut a hook's reply."""
FRAME_SIZE = 900
"""Kept back from a reply for its heading, closing line, notice and proof."""
_LONGEST_WHOLE_ID = 32
_SHORT_ID = 16
_LONGEST_DESCRIPTION = 300
_LONGEST_SCOPE = 400
_LONGEST_TITLE = 70
_SHORT_OPENING = 50
_HEADING = "Engram: approved memory. Follow it."
_POINTERS_HEADING = "More, with `engram load --id <id>`:"


class Piece(NamedTuple):
    entry: Entry
    passages: tuple[int, ...] | None = None
    """None for the whole memory."""
    reason: str = ""
    is_sequel: bool = False
    """Whether the chat has been told already what the memory is about."""


def _needs_title(memory: Memory, shown_id: str, text: str) -> bool:
    title = letters_of(memory.title)
    if title not in letters_of(f"{shown_id} {text[:2000]}"):
        return True
    # An id reads as a mere name, so it cannot carry a prohibition.
    return not letters_of(text[:2000]).startswith(title) and has_forbidding_heading(memory)


def _conditions(memory: Memory) -> list[str]:
    limits = conditions_of(memory) | {"branches": memory.items("on_branch")}
    return [f"for {kind} {cut(', '.join(values), _LONGEST_SCOPE)}" for kind, values in limits.items() if values]


def _whole_text(memory: Memory, variant: str) -> str:
    """All that a memory says, and the notes beside it."""
    body = split_title(render_body(memory, variant, for_agents=False))[1]
    blocks = []
    for section in split_sections(body):
        if section.name == "content":
            blocks.append(unfenced(section.text.strip("\n")))
        else:
            blocks.append((section.heading + section.text).strip("\n"))
    return "\n\n".join(filter(None, blocks))


class ShortForm:
    """A memory as hooks serve it: a short id, when it applies, and its text. It remembers what it has looked up."""

    def __init__(self, library: Library) -> None:
        self.library = library
        learn_new_citations(library)
        self._stale: dict[str, Sequence[Staleness]] = {}
        self._quoted: dict[str, Entry | None] = {}
        self._whole: dict[str, str] = {}

    def look_up_staleness(self, entries: Sequence[Entry]) -> None:
        """Quicker for many memories at once than for each as it is served."""
        unknown = [entry for entry in entries if entry.name not in self._stale]
        found = stale_citations(self.library, unknown) if unknown else {}
        for entry in unknown:
            self._stale[entry.name] = found.get(entry.name, ())

    def staleness(self, entry: Entry) -> Sequence[Staleness]:
        self.look_up_staleness([entry])
        return self._stale[entry.name]

    def is_said_elsewhere(self, entry: Entry) -> bool:
        """Whether it only quotes a memory that reaches the agent wherever this one would."""
        if entry.name not in self._quoted:
            self._quoted[entry.name] = quoted_memory(self.library, entry)
        other = self._quoted[entry.name]
        if not other or entry.memory.always or entry.memory.items("on_command") or entry.memory.items("on_error"):
            return False
        return other.memory.type == "rule" and (not has_condition(other.memory) or has_condition(entry.memory))

    def short_id(self, memory: Memory) -> str:
        """The id, or as many of its first words as no other id starts with. `load --id` takes either."""
        if len(memory.id.encode()) <= _LONGEST_WHOLE_ID:
            return memory.id
        start = ""
        for word in memory.id.split("-")[:-1]:
            start = f"{start}-{word}".removeprefix("-")
            if len(start.encode()) >= _SHORT_ID and len(self.library.starting_with(start)) == 1:
                return start + SHORTENED
        return memory.id

    def _limits(self, entry: Entry, remarks: list[str]) -> list[str]:
        """Where a memory holds, and whether it still does."""
        limits = _conditions(entry.memory) + remarks
        if stale := self.staleness(entry):
            limits.append(f"May be stale: {cut('; '.join(map(str, stale)), _LONGEST_SCOPE)}")
        return limits

    def _heading(self, entry: Entry, text: str, remarks: list[str]) -> str:
        memory = entry.memory
        shown_id = self.short_id(memory)
        words = [f"[{shown_id}]"]
        if _needs_title(memory, shown_id, text):
            words.append(cut(memory.title, _LONGEST_DESCRIPTION))
        remarks = self._limits(entry, remarks)
        if entry.branch:
            remarks.append(f"from branch {cut(entry.branch, _LONGEST_TITLE)}")
        if memory.text("description") and not memory.always:
            remarks.insert(0, cut(memory.text("description"), _LONGEST_DESCRIPTION))
        if remarks:
            words.append(f"({'; '.join(remarks)})")
        return " ".join(words)

    def _variant_for(self, entry: Entry) -> str:
        return self.library.session.settings_for(entry.store).variant

    def whole(self, entry: Entry) -> str:
        """A start tries each memory in up to three selections, so it is worded once."""
        if entry.name not in self._whole:
            self._whole[entry.name] = self._worded_whole(entry)
        return self._whole[entry.name]

    def _worded_whole(self, entry: Entry) -> str:
        text = _whole_text(entry.memory, self._variant_for(entry))
        heading = self._heading(entry, text, [])
        if "\n" in text:
            return f"{heading}\n{text}"
        if heading.endswith(("]", ")")):
            return f"{heading} {bare(text)}"
        return f"{heading}: {bare(text)}"

    def _text_of_part(self, entry: Entry, passages: Sequence[int]) -> str:
        """A person's note may limit all of a memory, so it goes with any part."""
        parts = outline(entry.memory)
        assert parts
        text = parts.text_of(passages)
        if entry.memory.type == "rule":
            text = word_rule(text, {}, self._variant_for(entry))
        if note := section_text(split_sections(entry.memory.body), "human note"):
            text += f"\n\nNote: {note.strip()}"
        return text

    def part(self, entry: Entry, passages: Sequence[int]) -> str:
        text = self._text_of_part(entry, passages)
        return f"{self._heading(entry, text, ['in part'])}\n{text}"

    def further_part(self, entry: Entry, passages: Sequence[int]) -> str:
        """Without the title and description, which the chat has."""
        limits = "; ".join(self._limits(entry, ["in part"]))
        return f"[{self.short_id(entry.memory)}] ({limits})\n{self._text_of_part(entry, passages)}"

    def pointer(self, entry: Entry) -> str:
        memory = entry.memory
        about = cut(memory.text("description"), _LONGEST_DESCRIPTION // 2) or cut(memory.title, _LONGEST_TITLE)
        line = f"- {self.short_id(memory)}: {about}"
        if when := _conditions(memory):
            line += f" ({cut('; '.join(when), _LONGEST_SCOPE // 4)})"
        return line


def said_lines(text: str) -> Lines:
    """Without the marks and levels of headings, which an import or an export may change."""
    lines = (bare(line.strip().lstrip("#")) for line in text.split("\n"))
    return dict.fromkeys(line for line in lines if line not in ("", GAP))


@lru_cache(maxsize=4)
def _letters_of_all(lines: tuple[str, ...]) -> str:
    return letters_of("".join(lines))


def no_own_lines(memory: Memory) -> Lines:
    return {}


class ChatHistory:
    """What a chat has of each memory: from Engram, or from the files that its host reads by itself."""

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

    def note(self, selection: "Selection") -> None:
        """Notes all that a selection holds as sent."""
        if selection.size:
            self.chat.set_count("bytes", self.chat.count("bytes") + selection.size)
        for entry, passages, *_ in selection.pieces.values():
            for position in passages or [WHOLE]:
                self.chat.note(f"text {entry.name} {position}", f"{entry.blob} {self._variant}")
            self.chat.note(f"name {entry.name}", entry.blob)
        for entry in selection.pointers:
            self.chat.note(f"name {entry.name}", entry.blob)

    def note_floor(self, size: int) -> None:
        self.chat.set_count("bytes in the floor", size)

    def share_sent(self, stored: int) -> float:
        """How much the chat has had of this many stored bytes, leaving aside what every chat gets whole."""
        floor = self.chat.count("bytes in the floor")
        return max(0, self.chat.count("bytes") - floor) / max(1, min(LARGEST_PASTE, stored - floor))

    def was_named(self, entry: Entry) -> bool:
        return self.chat.has(f"name {entry.name}", entry.blob)

    def _is_in_own_file(self, memory: Memory) -> bool:
        own = self._own_lines(memory)
        if own and is_enforced(memory):  # it may quote one sentence of a line, or one that is wrapped
            return letters_of(content_of(memory)) in _letters_of_all(tuple(own))
        return bool(own) and said_lines(unfenced(content_of(memory))).keys() <= own.keys()

    def new_part(self, piece: Piece) -> Piece | None:
        """What the model lacks of a piece."""
        entry = piece.entry
        if self.was_sent(entry.name, entry.blob):
            return None
        parts = outline(entry.memory)
        if not parts:
            return None if self._is_in_own_file(entry.memory) else piece
        own = self._own_lines(entry.memory)
        unknown = []
        for position in piece.passages or range(len(parts.passages)):
            is_in_own_file = own and said_lines(parts.text_of([position])).keys() <= own.keys()
            if not is_in_own_file and not self.was_sent(entry.name, entry.blob, position):
                unknown.append(position)
        if not unknown:
            return None
        if len(unknown) == len(parts.passages):
            return piece._replace(passages=None)
        return piece._replace(passages=tuple(unknown))


class Selection:
    def __init__(self, form: ShortForm, known: ChatHistory, room: int) -> None:
        self.form = form
        self.library = form.library
        self.known = known
        self.room = room
        self.pieces: dict[str, Piece] = {}
        self.pointers: list[Entry] = []
        self.reused: set[str] = set()
        """Memories that were wanted, and that the chat has already."""
        self.texts: dict[str, str] = {}
        """Each piece as it is served."""
        self._pointer_lines: list[str] = []
        self._openings: dict[tuple[str, str], Entry] = {}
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
        """False when the selection would outgrow its room, or the smaller size `within`."""
        key = piece.entry.name
        new = self.known.new_part(self._joined_with_earlier(piece))
        if not new or self.form.is_said_elsewhere(new.entry):
            self.reused.add(key)
            return True
        text = self._under_last_heading(new, self._without_repeated_opening(new, self.text_of(new)))
        size = self.size + size_of(text) + 2
        if key in self.texts:
            size -= size_of(self.texts[key]) + 2
        if size > min(self.room, within or self.room):
            return False
        self.pieces[key], self.texts[key], self.size = new, text, size
        self._openings.setdefault(_opening_of(new.entry.memory, text), new.entry)
        return True

    def _without_repeated_opening(self, piece: Piece, text: str) -> str:
        """An import gives each part of a section the section's introduction. One reply needs it once."""
        source, opening = _opening_of(piece.entry.memory, text)
        first = self._openings.get((source, opening))
        if not source or not first or first.name == piece.entry.name or len(opening) < _SHORT_OPENING:
            return text
        return text.replace(f"\n{opening}\n", f"\n(Opens as [{self.form.short_id(first.memory)}] does.)\n", 1)

    def _under_last_heading(self, piece: Piece, text: str) -> str:
        """Of a path of headings, what the memory before it shares is shown as a level, as it was in their file."""
        memory = piece.entry.memory
        last = next(reversed(self.pieces.values()), piece).entry.memory
        is_sibling = memory.items("source_files") and last.items("source_files") == memory.items("source_files")
        if not is_sibling or piece.entry.name in self.pieces or has_forbidding_heading(memory):
            return text
        *above, own = memory.title.split(" > ")
        shared = len(list(takewhile(bool, map(str.__eq__, above, last.title.split(" > ")))))
        if not shared:
            return text
        return text.replace(f"] {memory.title}", f"] {'#' * (shared + 1)} {' > '.join([*above[shared:], own])}", 1)

    def add_all(self, pieces: Sequence[Piece]) -> bool:
        """Adds none unless all fit."""
        trial = Selection(self.form, self.known, self.room)
        trial.add_in_order(self.pieces.values())
        self.form.look_up_staleness([piece.entry for piece in pieces])
        return all(map(trial.add, pieces)) and all(map(self.add, pieces))

    def add_in_order(self, pieces: Iterable[Piece]) -> list[Piece]:
        """Returns the rest, from the first that does not fit. One that no reply could hold is named in its place."""
        waiting = list(pieces)
        for number, piece in enumerate(waiting):
            rest = self._add_what_fits(piece)
            if rest and not (self._never_fits(rest) and self.point_to(rest.entry)):
                return [rest, *waiting[number + 1 :]]
        return []

    def _never_fits(self, piece: Piece) -> bool:
        smallest = piece._replace(passages=(piece.passages or (0,))[:1]) if outline(piece.entry.memory) else piece
        return size_of(self.text_of(smallest)) + 2 > self.room

    def _add_what_fits(self, piece: Piece) -> Piece | None:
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
        return piece._replace(passages=wanted[fitting:], is_sequel=piece.is_sequel or bool(fitting))

    def point_to(self, entry: Entry, within: int | None = None) -> bool:
        """Names a memory that the chat does not know of. False when that line does not fit."""
        if entry.name in self.pieces or self.known.was_named(entry) or not self.known.new_part(Piece(entry)):
            return True
        if self.form.is_said_elsewhere(entry):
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

    def point_to_each(self, entries: Iterable[Entry], within: int | None = None) -> bool:
        """Stops at the first that does not fit."""
        return all(self.point_to(entry, within) for entry in entries)

    def text(self, closing: str, gap: str = "\n\n") -> str:
        """All of it under one heading. Empty when there is nothing to say."""
        blocks = list(self.texts.values())
        if self.pointers:
            blocks.append("\n".join([_POINTERS_HEADING, *self._pointer_lines]))
        if closing:
            blocks.append(closing)
        return gap.join([_HEADING, *blocks]) if blocks else ""


def _opening_of(memory: Memory, text: str) -> tuple[str, str]:
    """Its source, and the paragraph below the first line of its served text."""
    return memory.text("source_files"), text.partition("\n")[2].partition("\n\n")[0]
