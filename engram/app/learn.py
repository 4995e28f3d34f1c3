"""Learning from a chat while it goes on, with the person still in charge. This is on the per-prompt path."""

from contextlib import suppress

from engram.processes import start_in_background
from engram.serving.matching import head_and_tail
from engram.sources.prompts import correction_in, may_be_standing, remembered
from engram.stores.records import Chat
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import read_loosely, write_whole

_QUEUED = "Engram queued what the user asked it to remember, for their review. Do not save it again."
_OFFER = "Engram: if this correction is a lasting lesson, offer to save it as a memory when the work is done."
_OFFER_STANDING = (
    "Engram: if this should hold beyond this task, offer to save it as a memory, with a check if one fits."
)
_ASKED = "asked for a memory: prompts to wait"
_PROMPTS_BETWEEN = 10
"""For so long the line is still fresh in the chat, and only a plain correction brings it again."""


def learn_from_prompt(session: Session, chat: Chat, prompt: str) -> str:
    """Queues what follows `Remember:`. Returns a line for the agent, if there is one."""
    instructions = []
    if session.settings.flag("learn.instructions") and session.workspace:
        instructions = remembered(head_and_tail(prompt))
        if not instructions and may_be_standing(prompt) and not session.settings.is_silent:
            return _OFFER_STANDING
    if not instructions:
        return line_for_correction(session, chat, prompt)
    with suppress(Exception):  # whatever fails here, the prompt must still get its memories
        from engram.app.remember import queue_instructions  # brings in the credential patterns

        if queue_instructions(session, instructions) and not session.settings.is_silent:
            return _QUEUED
    return ""


def line_for_correction(session: Session, chat: Chat, prompt: str) -> str:
    if not prompt or not session.settings.flag("learn.corrections") or session.settings.is_silent:
        return ""
    prompts_to_wait = chat.count(_ASKED)
    correction = correction_in(prompt)
    if correction == "plain" or (correction and not prompts_to_wait):
        chat.set_count(_ASKED, _PROMPTS_BETWEEN)
        return _OFFER
    if prompts_to_wait:
        chat.set_count(_ASKED, prompts_to_wait - 1)
    return ""


def waiting_notice(session: Session) -> str:
    """For the person, at the end of a turn. It is empty until a proposal waits that they have not been told of."""
    count = 0
    has_news = False
    for store in session.stores:
        with suppress(OSError):
            waiting = {path.stem for path in (store.state_dir / "queue").glob("*.json")}
            count += len(waiting)
            has_news |= _note_as_told(store, waiting)
    if not has_news:
        return ""
    if count == 1:
        return "1 proposal waits: engram review"
    return f"{count} proposals wait: engram review"


def _note_as_told(store: Store, waiting: set[str]) -> bool:
    """Whether any of the proposals is new to the person."""
    path = store.state_dir / "told-proposals"
    told = set(read_loosely(path).splitlines())
    if waiting != told:
        write_whole(path, "\n".join(sorted(waiting)))
    return bool(waiting - told)


def learn_in_background(session: Session) -> None:
    """Has the chats that are new read by another process. What that queues is told at the end of a later turn."""
    is_set_up = session.workspace and session.workspace.tree
    if is_set_up and session.settings.flag("learn.chats"):
        start_in_background("engram.app.lessons", str(session.root), session.explicit_profile or "")
