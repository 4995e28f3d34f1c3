"""A change to a memory: what a request comes to, and the questions that only a person can answer."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from engram.approval.requests import Action, Candidate, Change, Request
from engram.errors import InvalidMemory
from engram.memory.model import Memory, is_memory_path
from engram.memory.parse import parse_memory
from engram.related.compare import Relation
from engram.stores.layers import is_record
from engram.text import cut, exact_bytes

if TYPE_CHECKING:
    from engram.approval.proof import Proof

_QUOTE_LENGTH = 160


class Answer(NamedTuple):
    label: str
    request: Request
    """The request with this answer in it."""
    is_likely: bool = True
    """A pause prints only these. A terminal and the panel offer them all."""
    word: str = ""
    """What may be typed or piped for it, beside its number."""

    @property
    def candidate(self) -> Candidate:
        assert isinstance(self.request, Candidate)
        return self.request


class Question(NamedTuple):
    text: str
    answers: list[Answer]
    """The safest comes first."""


def quoted(statement: str) -> str:
    return f'"{cut(statement, _QUOTE_LENGTH)}"'


@dataclass
class MemoryChange:
    """What one request comes to: the files that it changes, and what a person should know before approving it."""

    request: Request
    action: Action
    id: str
    type: str = ""
    changes: list[Change] = field(default_factory=list)
    before: Memory | None = None
    after: Memory | None = None
    """The memory that it writes, if it writes one."""
    hints: list[Relation] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    caution: str = ""
    """A warning that a person must have seen, so that no approval in advance covers it."""
    question: Question | None = None
    """While there is one, there are no changes and the plan cannot be approved."""
    ways_out: list[Answer] = field(default_factory=list)
    """The likely answers to that question, each with all that it needs."""

    prove: "Callable[[], Proof] | None" = None
    """For a new or changed check: works out what it would have done here."""

    @property
    def is_subscription(self) -> bool:
        """Whether it starts, updates or ends one, or undoes that."""
        return any(is_record(change.path) for change in self.changes)

    def told(self, verb: str) -> str:
        """As in "Saved rule use-pnpm"."""
        return " ".join(filter(None, (verb, self.type, self.id)))


def memory_in(path: str, text: str | None) -> Memory | None:
    """The memory on one side of a change. None where there is no valid one: a plan says what is wrong with it."""
    if text is None or not is_memory_path(path):
        return None
    try:
        return parse_memory(path, exact_bytes(text))
    except InvalidMemory:
        return None
