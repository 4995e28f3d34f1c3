"""Memories that are stored and cannot be read here, so that an empty answer is not taken for an empty store."""

from engram.errors import LOCKED, EngramError
from engram.index.database import Index
from engram.index.library import Library
from engram.text import counted


def locked_count(index: Index) -> int:
    return sum(problem.cause == LOCKED for problem in index.invalid())


def locked_note(library: Library) -> str:
    """Empty when nothing is encrypted."""
    locked = sum(map(locked_count, library.indexes))
    if not locked:
        return ""
    return f"This clone has {counted(locked, 'encrypted memory')} that it cannot read. Run `git-crypt unlock`."


def broken_files(library: Library) -> list[str]:
    """Those that cannot be read for another cause than a lock, which is said once for all."""
    return [file for file in library.invalid_files() if not file.endswith(LOCKED)]


def require_unlocked(library: Library, undone: str) -> None:
    """`undone` says what was not done, such as "nothing was checked"."""
    if note := locked_note(library):
        raise EngramError(f"{undone}. {note}")


def unreadable_note(library: Library) -> str:
    """Empty when every file can be read."""
    invalid = len(library.invalid_files())
    if not invalid:
        return ""
    return locked_note(library) or f"{counted(invalid, 'memory file')} cannot be read. `engram repair` says why."


def no_match(library: Library) -> str:
    note = unreadable_note(library)
    if note:
        return f"No readable memory matches. {note}"
    return "No memory matches."


def no_memories(library: Library) -> str:
    """For a library with nothing to list."""
    note = unreadable_note(library)
    if note:
        return note
    if len(library.indexes) < len(library.session.layers()):
        return "There is no memory in this scope."
    return 'No memories yet. `engram take-control` imports your guidance files, and `engram save rule "…"` adds one.'
