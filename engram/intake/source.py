"""A file that guidance is imported from."""

from typing import NamedTuple

from engram.intake.front import read_front
from engram.intake.kinds import Kind, is_outside
from engram.intake.reach import Reach, reach_of
from engram.routing.source_marks import file_hash, own_text


class Source(NamedTuple):
    file: str
    """From the top of the project, or in full for a file outside it."""
    kind: Kind = "document"
    text: str = ""
    skipped: str = ""
    """Why it is not read."""
    target: str = ""
    """The file that holds the text, which is another one behind a symbolic link."""
    is_named: bool = False
    imports: frozenset[str] = frozenset()
    """The names after `@` in it that are followed."""
    referrer: str = ""
    """The file that imports it or links to it."""
    inherited: Reach | None = None
    """What it has from the files that import it or link to it."""
    is_personal: bool = False
    """It was written for one person, who must see it before it is stored."""
    has_uncommitted_edit: bool = False

    @property
    def hash(self) -> str:
        return file_hash(own_text(self.text))

    @property
    def reach(self) -> Reach:
        own = reach_of(read_front(self.text), self.file)
        if own.globs or own.always or self.inherited is None:
            return own
        return self.inherited

    @property
    def can_move(self) -> bool:
        """What is also there for people, or for a host to call, leaves its file only when that file is named."""
        if self.is_personal or is_outside(self.target):
            return False
        return self.is_named or self.kind in ("instructions", "rules")
