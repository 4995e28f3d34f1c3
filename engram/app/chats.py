"""This workspace's recent agent chats, masked and cut to size, with the standing instructions typed in them."""

import time
from collections import OrderedDict
from typing import NamedTuple

from engram.app.remember import candidates_from, without_waiting
from engram.app.save import propose
from engram.approval.decision import Decider
from engram.approval.gate import Outcome
from engram.approval.queue import digest_of, note_rejected, without_rejected
from engram.approval.requests import Request
from engram.hosts.past import newest_transcripts
from engram.hosts.transcripts import Said, Transcript
from engram.secrets.masking import MASKING_MARGIN, mask
from engram.secrets.values import MASK
from engram.serving.matching import head_and_tail
from engram.sources.prompts import remembered
from engram.stores.session import Session, save_targets

_MOST_MESSAGES = 200
_MOST_INSTRUCTIONS = 200
_SHOWN = {"user": 2000, "agent": 600}


class MinedChat(NamedTuple):
    host: str
    name: str
    updated: str
    messages: list[Said]
    """Each prompt, and the agent's last reply to it."""
    omitted: int
    """How many earlier messages are left out. Their instructions are not."""
    instructions: list[str]


class Mined(NamedTuple):
    outcomes: list[Outcome]
    rejected: int
    """How many instructions were passed over because the person had rejected them."""
    waiting: int
    """How many were queued already."""


def recent_chats(session: Session, most: int) -> list[MinedChat]:
    """Newest first. A session in which the person said nothing is no chat."""
    chats: list[MinedChat] = []
    for transcript in newest_transcripts(session):
        if len(chats) == most:
            break
        chat = _read(transcript)
        if any(said.role == "user" for said in chat.messages):
            chats.append(chat)
    return chats


def mine(session: Session, chats: list[MinedChat], decide: Decider, scope: str | None, roles: list[str]) -> Mined:
    """Proposes the standing instructions of these chats, but for those that the person has been asked about."""
    typed = []
    for chat in chats:
        typed += [instruction for instruction in chat.instructions if MASK not in mask(instruction)]
    candidates = candidates_from(typed, roles)[:_MOST_INSTRUCTIONS]
    if not candidates:
        return Mined([], rejected=0, waiting=0)
    stores = save_targets(session, scope)
    wanted = without_rejected(stores, candidates)
    new = without_waiting(stores, wanted)
    outcomes = propose(session, stores, new, decide) if new else []
    for outcome in outcomes:
        _note_refusals(outcome, new)
    return Mined(outcomes, rejected=len(candidates) - len(wanted), waiting=len(wanted) - len(new))


def _note_refusals(outcome: Outcome, offered: list[Request]) -> None:
    if outcome.status == "cancelled":
        note_rejected(outcome.plan.store, offered)
    elif outcome.status == "saved":
        taken = {digest_of(item.request) for item in outcome.plan.items}
        note_rejected(outcome.plan.store, [request for request in offered if digest_of(request) not in taken])


class _Conversation:
    """The end of a chat as it stands after each message, and the instructions typed anywhere in it."""

    def __init__(self) -> None:
        self.messages: OrderedDict[str, Said] = OrderedDict()
        self.instructions: dict[str, str] = {}
        """Each with the key of the message that it was typed in."""
        self.omitted = 0

    def add(self, key: str, said: Said) -> None:
        if key in self.messages:
            self._take_back(key)
        elif said.role == "agent" and self._last_role() == "agent":
            self.messages.popitem()
        self.messages[key] = Said(said.role, said.text[: _SHOWN[said.role] + MASKING_MARGIN])
        if said.role == "user" and len(self.instructions) < _MOST_INSTRUCTIONS:
            for instruction in remembered(head_and_tail(said.text)):
                self.instructions.setdefault(instruction, key)
        if len(self.messages) > _MOST_MESSAGES:
            self.messages.popitem(last=False)
            self.omitted += 1

    def rewind(self, key: str) -> None:
        while key in self.messages:
            last_key, _ = self.messages.popitem()
            self._take_back(last_key)

    def _last_role(self) -> str | None:
        return next((said.role for said in reversed(self.messages.values())), None)

    def _take_back(self, key: str) -> None:
        self.instructions = {one: typed_in for one, typed_in in self.instructions.items() if typed_in != key}


def _read(transcript: Transcript) -> MinedChat:
    conversation = _Conversation()
    for number, said in enumerate(transcript.read()):
        key = said.key or f"#{number}"
        if said.role == "rewind":
            conversation.rewind(key)
        elif said.text:
            conversation.add(key, said)
    updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(transcript.updated))
    messages = [_shown(said) for said in conversation.messages.values()]
    instructions = list(conversation.instructions)
    return MinedChat(transcript.host, transcript.name, updated, messages, conversation.omitted, instructions)


def _shown(said: Said) -> Said:
    text = mask(said.text)
    most = _SHOWN[said.role]
    printable = "".join(letter for letter in text[:most] if letter >= " " or letter in "\n\t")
    if len(text) > most:
        printable += "…"
    return Said(said.role, printable)
