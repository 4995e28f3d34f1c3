"""What agent hooks add to a chat, by the `read` and `proof` settings. This is on the per-prompt path."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from engram.app.own_files import OwnFiles
from engram.app.stats import count_served
from engram.hosts.host import Host
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.fields import file_scope
from engram.memory.passages import outline
from engram.serving.conditions import entries_for_command, entries_for_error, entries_for_paths, paths_in_task
from engram.serving.floor import Floor
from engram.serving.graph import with_prerequisites
from engram.serving.matching import head_and_tail
from engram.serving.retrieval import add_for_action, add_for_edit, add_for_prompt
from engram.serving.selection import FRAME_SIZE, USUAL_ROOM, ChatHistory, Piece, Selection, ShortForm, no_own_lines
from engram.serving.start import Start, is_automatic
from engram.stores.records import Chat
from engram.stores.session import Session
from engram.text import size_of

_MOST_NOTICE_BYTES = 400
# What a chat notes, besides the memories that it was given.
_STARTED = "started on"
_OWES_START = "owed the start"
_OWED = "owed: "
CLOSING = "closing line"
_HELD = (
    "Engram held this edit back, because the rules below had not reached you yet. Nothing is wrong, and the file is "
    "unchanged. Read them, and then make the edit again, changed if they call for that."
)
_STILL_INDEXING = "Engram is still indexing this store. More memories will follow."


class ToolUse(NamedTuple):
    """What an agent does with a tool. Paths are from the top of the project."""

    paths: Sequence[str] = ()
    command: str = ""
    error: str = ""
    """The output of a command that failed, or may have."""
    changes_files: bool = False
    written: str = ""
    """The text that an edit adds."""
    folder: str = ""
    """Where the agent stands. Empty for the top."""

    @property
    def text(self) -> str:
        return "\n".join([self.command or " ".join(self.paths), self.error])


class Injector:
    """Answers the events of one chat, and notes in its record what was sent."""

    def __init__(self, session: Session, chat: Chat, host: Host | None = None, room: int = USUAL_ROOM) -> None:
        """With no `host`, the chat is one that reads no file by itself."""
        self.session = session
        self.chat = chat
        self._mode = session.settings.text("read")
        self.is_silent = session.settings.is_silent
        self._own_lines = OwnFiles(session, host).lines_for if host else no_own_lines
        self._known = ChatHistory(chat, session.settings.variant, self._own_lines)
        self.room = room
        """The most bytes that one reply may hold."""
        self.given: list[Selection] = []
        self.opening = ""
        """What must be said before any memory."""

    @cached_property
    def library(self) -> Library:
        return Library(self.session)

    @cached_property
    def _form(self) -> ShortForm:
        return ShortForm(self.library)

    @cached_property
    def _floor(self) -> Floor:
        return Floor(self.library)

    @cached_property
    def _start(self) -> Start:
        start = Start(self._form, self._own_lines)
        if not self.library.is_whole:
            start.catalogue, start.closing = [], _STILL_INDEXING
        return start

    @property
    def _trees(self) -> str:
        return " ".join(layer.tree or "" for layer in self.session.layers())

    def _selection(self) -> Selection:
        return Selection(self._form, self._known, self.room - FRAME_SIZE - size_of(self.opening))

    def note_as_given(self, selection: Selection) -> None:
        self._known.note(selection)
        self.given.append(selection)

    def count_served(self) -> None:
        """For `engram stats`, when what was given goes to a real agent."""
        served = []
        for selection in self.given:
            served += [(piece.entry, selection.texts[name]) for name, piece in selection.pieces.items()]
        count_served(served)

    @property
    def has_begun(self) -> bool:
        return bool(self.chat.count(_STARTED))

    @property
    def owes_start(self) -> bool:
        return bool(self.chat.count(_OWES_START))

    def forget(self) -> None:
        """For a chat that has lost what it was given. It begins anew with its next event."""
        self.chat.forget()
        self.chat.set_count(_OWES_START, 1)

    def begin(self) -> None:
        """From now on the start comes with each event that can carry it, until all of it has."""
        self.chat.forget_old_chats()
        self.chat.note(_STARTED, self._trees)
        self.chat.set_count(_OWES_START, 1)

    def at_start(self, folder: str = "") -> str:
        """As much of the start as one reply holds, and the guidance of the folder that the chat is started in."""
        if self.is_silent:
            return self._skipped()
        selection = self._selection()
        closing = self._add_rest_of_start(selection)
        self._add_for_files(selection, _within(folder))
        return self._send(selection, closing, reports=True)

    def for_prompt(self, task: str, folder: str = "") -> str:
        if self.is_silent:
            return self._skipped()
        selection = self._selection()
        closing = self._add_owed(selection)
        if self._mode == "startup" and not selection.size:
            return self._skipped()
        if self._mode == "always":
            selection.known = self._known.at_first()
        if self._mode != "startup" and task:
            self._add_for_files(selection, [*paths_in_task(head_and_tail(task), self.session.root), *_within(folder)])
            add_for_prompt(selection, task)
        return self._send(selection, closing, reports=True)

    def before_edit(self, action: ToolUse) -> str:
        """Why an edit must wait: guidance that a host would have given by now, and that the chat lacks. Often empty."""
        if self.is_silent or not self.chat.is_recorded:  # with no record, it would be held for ever
            return ""
        selection = self._selection()
        if self._mode != "startup":
            due = list(filter(self._is_overdue, entries_for_paths(self.library, action.paths)))
            self._add_or_owe(selection, due, "applies to the file")
        if self.owes_start:
            selection.add_in_order(self._start.pieces)
        if not selection.pieces and not self.opening:
            return ""
        return f"{_HELD}\n\n{self._send(selection, '', reports=False)}"

    def _is_overdue(self, entry: Entry) -> bool:
        memory = entry.memory
        if not memory.is_imported or not self._known.new_part(Piece(entry)):
            return False
        return bool(file_scope(memory)) and self._floor.has(memory)

    def for_action(self, action: ToolUse) -> str:
        """Whatever the mode, a memory comes once: an agent touches the same files many times in a turn."""
        if self.is_silent:
            return ""
        selection = self._selection()
        if self._mode == "startup":
            return self._send(selection, self._add_owed(selection), reports=False)
        self._add_whole(selection, entries_for_error(self.library, action.error), "matches the error")
        self._add_whole(selection, entries_for_command(self.library, action.command), "matches the command")
        self._add_for_files(selection, [*action.paths, *_within(action.folder)])
        is_late = action.changes_files and bool(selection.pieces)
        closing = self._add_owed(selection)
        if not self.chat.has("last action", action.text + action.written):  # some hosts tell of it before and after
            self.chat.note("last action", action.text + action.written)
            count_before = len(selection.pieces)
            add_for_edit(selection, action.written, action.paths)
            is_late |= len(selection.pieces) > count_before
            add_for_action(selection, action.text, action.paths)
        if is_late:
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
        """The nearest folder's first. What does not fit comes with the next events, in the same order."""
        unsent = [entry for entry in entries if selection.known.new_part(Piece(entry))]
        selection.reused.update({entry.name for entry in entries} - {entry.name for entry in unsent})
        rest = selection.add_in_order(Piece(entry, None, reason) for entry in self._floor.in_order(unsent))
        owed = {piece.entry.name for piece in rest}
        for entry in entries:
            if entry.name in owed or self.chat.count(_OWED + entry.name):
                self.chat.set_count(_OWED + entry.name, int(entry.name in owed))
        for piece in rest:
            selection.point_to(piece.entry)

    def _add_owed(self, selection: Selection) -> str:
        """What did not fit an earlier reply, and what has joined the floor since the start. Returns a closing line."""
        if names := self.chat.counted(_OWED):
            owed = list(filter(None, map(self.library.find, names)))
            self._add_or_owe(selection, self.library.only_servable(owed), "did not fit earlier")
        if self.owes_start:
            return self._add_rest_of_start(selection)
        if self.has_begun and not self.chat.has(_STARTED, self._trees):
            self.chat.note(_STARTED, self._trees)
            floor = self._floor.in_every_chat()
            uncut = [entry for entry in floor if entry.memory.always or is_automatic(self.session.settings)]
            self._add_or_owe(selection, uncut, "marked always")
        return ""

    def _add_rest_of_start(self, selection: Selection) -> str:
        self.chat.note(_STARTED, self._trees)
        self._known.note_floor(self._start.floor_size)
        if selection.add_in_order(self._start.pieces) or not selection.point_to_each(self._start.catalogue):
            return ""
        self.chat.set_count(_OWES_START, int(not self.library.is_whole))
        if self.chat.has(CLOSING, self._start.closing):
            return ""
        self.chat.note(CLOSING, self._start.closing)
        return self._start.closing

    def _send(self, selection: Selection, closing: str, reports: bool) -> str:
        """`reports` adds notices, and the proof even when nothing is sent."""
        self.note_as_given(selection)
        blocks = [self.opening, selection.text(closing)]
        self.opening = ""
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


def _within(folder: str) -> list[str]:
    """A path that the guidance of a whole folder applies to, and no narrower pattern does."""
    return [f"{folder}/…"] if folder not in ("", ".") else []


def whole_start(injector: Injector) -> str:
    """Begins a chat, and gives it all of the start at once, as a context file does."""
    injector.begin()
    text = injector.at_start()
    while injector.owes_start and (more := injector.at_start()):
        text += more
    return text
