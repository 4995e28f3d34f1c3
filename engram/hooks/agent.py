"""`engram agent-hook`: the reply to one event. No failure of ours blocks a prompt or an edit."""

import json

from engram.app.responses import Responder, session_of_chat
from engram.errors import explain
from engram.hosts.events import Event, HookReply
from engram.hosts.host import Host, mentions, read_event
from engram.stores.records import Work
from engram.text import decode_loosely, object_at


def _option(arguments: list[str], name: str) -> str:
    for at, word in enumerate(arguments):
        if word.startswith(f"{name}="):
            return word.removeprefix(f"{name}=")
        if word == name and at + 1 < len(arguments):
            return arguments[at + 1]
    return ""


def answer(arguments: list[str], payload: bytes) -> HookReply:
    """The hook's whole answer. It prints nothing and raises nothing."""
    event = Event({})
    try:
        host, event = read_event(_option(arguments, "--host").lower(), object_at(json.loads(decode_loosely(payload))))
        return _answer_to(host, event, arguments)
    except json.JSONDecodeError as error:
        complaint = f"the hook's input is not JSON ({error})."
    except Exception as error:
        complaint = explain(error)
    return event.with_context("")._replace(stderr=f"engram: {complaint}\n")


def _answer_to(host: Host, event: Event, arguments: list[str]) -> HookReply:
    # An older link runs ten hooks at each start. The first answers, and says that the link is out of date.
    is_spare = _option(arguments, "--page").partition("/")[0] not in ("", "1")
    if event.kind is None or is_spare:
        return event.with_context("")
    work = Work(event.chat)
    session = session_of_chat(event.folder, event.project or work.get("project") or "", _option(arguments, "--profile"))
    is_borrowed = _option(arguments, "--host").lower() != host.name
    if is_borrowed and any(mentions(path, " agent-hook") for path in host.hook_files(session.root)):
        return event.with_context("")  # it runs its own hooks as well as another host's
    room = event.room
    if (asked := _option(arguments, "--room")).isdecimal():
        room = max(room, int(asked))
    response = Responder(session, host, event, room, work).respond()
    if response.refusal:
        return event.refused(response.refusal)
    if response.complaint:
        return event.handed_back(response.complaint)
    if response.message:
        return event.with_message(response.message, response.context)
    return event.with_context(response.context)
