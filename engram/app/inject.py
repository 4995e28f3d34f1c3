"""What agent hooks add to a chat, by the `read` and `proof` settings. This is on the per-prompt path."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from engram.app.stats import count_served
from engram.index.database import Entry
from engram.index.library import Library
from engram.index.queries import always_entries
from engram.memory.fields import file_scope
from engram.memory.passages import outline
from engram.serving.conditions import entries_for_command, entries_for_error, entries_for_paths, paths_in_task
from engram.serving.graph import with_prerequisites
from engram.serving.matching import head_and_tail
from engram.serving.retrieval import add_for_action, add_for_prompt
from engram.serving.selection import (
    FRAME_SIZE,
    USUAL_ROOM,
    ChatHistory,
    OwnLines,
    Piece,
    Selection,
    no_own_lines,
    under_heading,
)
from engram.serving.short_form import ShortForm
from engram.serving.start import Start, page_texts, pages_of, start_budget, start_of
from engram.stores.records import Chat
from engram.stores.session import Session

_MOST_NOTICE_BYTES = 400
_STILL_INDEXING = "Engram is still indexing this store. More memories will follow."

# What a chat notes, besides the memories that it was given.
_STARTED = "started on"
_OWES_START = "owed the start"
_OWED = "owed: "


class ToolUse(NamedTuple):
    """What an agent does with a tool. Paths are from the top of the project."""

    paths: Sequence[str] = ()
    command: str = ""
    error: str = ""
    """The output of a command that failed."""
    changes_files: bool = False

    @property
    def text(self) -> str:
        return "\n".join([self.command or " ".join(self.paths), self.error])


def chat_of(session: Session, name: str, reader: str = "") -> Chat:
    for store in session.stores:
        if store.tree:
            return Chat(store.state_dir, name, reader)
    return Chat.unrecorded()


class Injector:
    """Answers one event of one chat. Use it in a `with` block: what it sent is noted only if the block succeeds."""

    def __init__(
        self, session: Session, chat: Chat, own_lines: OwnLines = no_own_lines, room: int = USUAL_ROOM
    ) -> None:
        self.session = session
        self.chat = chat
        self._mode = session.settings.text("read")
        self._known = ChatHistory(chat, session.settings.variant, own_lines)
        self._room = room
        self.sent: list[Piece] = []
        self._served: list[tuple[Entry, str]] = []

    def __enter__(self) -> "Injector":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self.chat.close(keep=failure is None)

    @cached_property
    def library(self) -> Library:
        return Library(self.session)

    @cached_property
    def _form(self) -> ShortForm:
        return ShortForm(self.library)

    @cached_property
    def _start(self) -> Start:
        start = start_of(self._form, self.library, self._known, start_budget(self.library))
        if not self.library.is_whole:
            return start._replace(catalogue=[], closing=_STILL_INDEXING)
        return start

    @property
    def _trees(self) -> str:
        return " ".join(layer.tree or "" for layer in self.session.layers())

    def _selection(self, known: ChatHistory) -> Selection:
        return Selection(self._form, known, self._room - FRAME_SIZE)

    def count_served(self) -> None:
        """For `engram stats`, when what was sent goes to a real agent."""
        count_served(self._served)

    def owe_start(self) -> None:
        """It comes with the next event that can carry it."""
        self.chat.set_count(_OWES_START, 1)

    def owe_start_if_new(self) -> None:
        if not self.chat.count(_STARTED):
            self.owe_start()

    def at_start(self, part: int = 1, parts: int = 1, afresh: bool = False) -> str:
        """A host with a cap on each reply runs several hooks side by side, and each gives one page of the start.

        `afresh` is for a chat that has lost what it was given. The first hook then keeps the record for them all.
        """
        if self._mode in ("manual", "off"):
            return self._skipped() if part == 1 else ""
        pages = pages_of(self._start, self._form, self._known.at_first(), self._room)
        if part > len(pages):
            return ""
        if afresh and part > 1:
            return page_texts(self._start, pages)[part - 1]
        if part == 1:
            self._begin(pages[1:parts] if afresh else None, is_whole=len(pages) <= parts)
        page = self._selection(self._known if self._mode == "auto" else self._known.at_first())
        for piece in pages[part - 1].pieces.values():
            page.add(piece)
        for entry in pages[part - 1].pointers:
            page.point_to(entry)
        closing = self._start.closing if part == len(pages) and (page.size or not pages[-1].size) else ""
        return self._send(page, closing, reports=part == 1)

    def _begin(self, sent_beside: list[Selection] | None, is_whole: bool) -> None:
        if sent_beside is not None:
            self.chat.forget()
        self.chat.forget_old_chats()
        for page in sent_beside or ():
            page.note_as_sent(self._known)
        self.chat.note(_STARTED, self._trees)
        self.chat.set_count(_OWES_START, int(not is_whole or not self.library.is_whole))

    def for_prompt(self, task: str) -> str:
        if self._mode in ("manual", "off"):
            return self._skipped()
        selection = self._selection(self._known.at_first() if self._mode == "always" else self._known)
        closing = self._add_owed(selection)
        if self._mode == "startup" and not selection.size:
            return self._skipped()
        if self._mode != "startup" and task:
            self._add_for_files(selection, paths_in_task(head_and_tail(task), self.session.root))
            add_for_prompt(self.library, selection, task)
        return self._send(selection, closing, reports=True)

    def for_action(self, action: ToolUse) -> str:
        """Whatever the mode, a memory comes once: an agent touches the same files many times in a turn."""
        if self._mode not in ("auto", "always"):
            return ""
        selection = self._selection(self._known)
        self._add_whole(selection, entries_for_error(self.library, action.error), "matches the error")
        self._add_whole(selection, entries_for_command(self.library, action.command), "matches the command")
        self._add_for_files(selection, action.paths)
        asks_to_check = action.changes_files and bool(selection.pieces)
        closing = self._add_owed(selection)
        if not self.chat.has("last action", action.text):  # some hosts tell of it both before and after
            self.chat.note("last action", action.text)
            add_for_action(self.library, selection, action.text, action.paths)
        if asks_to_check:
            closing = f"These came too late for this edit. Check {', '.join(action.paths)[:200]} against them now."
        return self._send(selection, closing, reports=False)

    def _add_for_files(self, selection: Selection, paths: Sequence[str]) -> None:
        """A long memory for every file has no real condition, so it goes by its passages like any other."""
        entries = entries_for_paths(self.library, paths)
        wanted = [entry for entry in entries if file_scope(entry.memory) or not outline(entry.memory)]
        self._add_whole(selection, wanted, "applies to the file")

    def _add_whole(self, selection: Selection, entries: Sequence[Entry], reason: str) -> None:
        self._add_or_owe(selection, with_prerequisites(self.library, entries), reason)

    def _add_or_owe(self, selection: Selection, entries: Sequence[Entry], reason: str) -> None:
        for entry in entries:
            rest = selection.add_what_fits(Piece(entry, None, reason))
            item = _OWED + entry.name
            if rest or self.chat.count(item):
                self.chat.set_count(item, int(rest is not None and selection.size > 0))
            if rest:
                selection.point_to(entry)

    def _add_owed(self, selection: Selection) -> str:
        """What did not fit an earlier reply, and `always` memories approved since the start. Returns a closing line."""
        owed = list(filter(None, map(self.library.find, self.chat.counted(_OWED))))
        self._add_or_owe(selection, self.library.only_servable(owed), "did not fit earlier")
        if self.chat.count(_OWES_START):
            return self._add_rest_of_start(selection)
        if self.chat.count(_STARTED) and not self.chat.has(_STARTED, self._trees):
            self.chat.note(_STARTED, self._trees)
            self._add_or_owe(selection, always_entries(self.library), "marked always")
        return ""

    def _add_rest_of_start(self, selection: Selection) -> str:
        self.chat.note(_STARTED, self._trees)
        unsent = filter(None, map(self._known.new_part, self._start.pieces))
        for piece in unsent:
            if selection.add_what_fits(piece) and selection.size:
                return ""
        if not self.library.is_whole or not all(map(selection.point_to, self._start.catalogue)):
            return ""
        self.chat.set_count(_OWES_START, 0)
        return self._start.closing

    def _send(self, selection: Selection, closing: str, reports: bool) -> str:
        """`reports` adds notices, and the proof even when nothing is sent."""
        selection.note_as_sent(self._known)
        self.sent += selection.pieces.values()
        self._served += selection.served()
        blocks = [under_heading([*selection.blocks(), closing])]
        if reports:
            blocks += self._new_notices()
        if reports or selection.size:
            blocks.append(self._proof(_outcome(selection)))
        return "\n\n".join(filter(None, blocks))

    def _skipped(self) -> str:
        return self._proof(f"skipped (read is {self._mode})")

    def _proof(self, outcome: str) -> str:
        return f"Engram proof: {outcome}." if self.session.settings.text("proof") == "compact" else ""

    def _new_notices(self) -> list[str]:
        """One at a time, and each once."""
        for notice in (*self.session.notices, *self.library.failures):
            if not self.chat.has(ascii(notice), ""):
                self.chat.note(ascii(notice), "")
                shortened = notice.encode("utf-8", "replace")[:_MOST_NOTICE_BYTES].decode(errors="ignore")
                return [f"engram: {shortened}"]
        return []


def _outcome(selection: Selection) -> str:
    counts = {"loaded": len(selection.pieces), "reused": len(selection.reused), "named": len(selection.pointers)}
    return ", ".join(f"{word} {count}" for word, count in counts.items() if count) or "skipped (nothing new matches)"
