"""What a host reads by itself, and hooks therefore do not send. When in doubt, they send."""

import re
from functools import cached_property

from engram.hosts.host import Host
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.serving.references import with_imports
from engram.serving.selection import Lines, said_lines
from engram.stores.session import Session
from engram.text import SOURCE_LIMIT, decode_loosely


class OwnFiles:
    """The lines of a host's instruction files. No file is read until a memory is about to be sent."""

    def __init__(self, session: Session, host: Host) -> None:
        self._session = session
        self._host = host
        self._attached: dict[str, Lines] = {}

    def _lines_of(self, file: str) -> Lines:
        path = self._session.root / file
        if not path.is_file():
            return {}
        with path.open("rb") as opened:
            text = decode_loosely(opened.read(self._host.instructions_limit or SOURCE_LIMIT))
        if "<!--" in text:  # some hosts leave out what is commented out
            text = re.sub(r"(?ms)^<!--[^\n>]*\n.*?(?:-->|\Z)", "", text)
        return said_lines(text)

    @cached_property
    def _at_start(self) -> Lines:
        files = self._host.instruction_files(self._session.root)
        if self._host.follows_imports:
            files = with_imports(self._session, files)
        return {line: None for file in files for line in self._lines_of(file)}

    def has_all_of(self, memory: Memory) -> bool:
        if not memory.is_imported:
            return False
        return said_lines(content_of(memory)).keys() <= self.lines_for(memory).keys()

    def lines_for(self, memory: Memory) -> Lines:
        for file in memory.items("source_files"):
            if self._host.attaches(file, memory):
                if file not in self._attached:
                    self._attached[file] = self._at_start | self._lines_of(file)
                return self._attached[file]
        return self._at_start
