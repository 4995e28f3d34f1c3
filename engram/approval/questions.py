"""What only a person can decide about a candidate. Nothing is written while a question is open."""

from typing import NamedTuple

from engram.approval.requests import Candidate, Request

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
    text = " ".join(statement.split())
    if len(text) > _QUOTE_LENGTH:
        text = text[:_QUOTE_LENGTH] + "…"
    return f'"{text}"'
