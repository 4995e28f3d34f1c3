"""`engram agent-hook`: one event on standard input, one reply. No failure of ours blocks a prompt or an edit."""

import json
import sys
from typing import NamedTuple

from engram.app.responses import Responder, has_own_hooks, session_of_chat
from engram.errors import explain
from engram.hosts.catalog import read_event
from engram.hosts.events import Event, HookReply
from engram.hosts.host import Host
from engram.hosts.values import object_at
from engram.stores.records import Work
from engram.text import decode_loosely

_USAGE = """\
Usage: engram agent-hook --host HOST [--profile NAME] [--room BYTES]

  Answer one hook event of an agent host, given as JSON on standard input. `engram link` sets this up.
  --room is the most that the host takes from one reply.

Example:
  echo '{"hook_event_name": "UserPromptSubmit", "prompt": "add a migration"}' | engram agent-hook --host claude"""


class HookOptions(NamedTuple):
    host: str
    profile: str
    room: int = 0
    is_spare: bool = False
    """An older link runs ten hooks at each start. The first answers, and says that the link is out of date."""


def run(arguments: list[str]) -> int:
    if "-h" in arguments or "--help" in arguments or sys.stdin is None or sys.stdin.isatty():
        print(_USAGE)
        return 0
    reply = answer(arguments, sys.stdin.buffer.read())
    sys.stderr.write(reply.stderr)
    sys.stdout.write(reply.stdout)
    return reply.exit_code


def _option(arguments: list[str], name: str) -> str:
    for at, word in enumerate(arguments):
        if word.startswith(f"{name}="):
            return word.removeprefix(f"{name}=")
        if word == name and at + 1 < len(arguments):
            return arguments[at + 1]
    return ""


def _options(arguments: list[str]) -> HookOptions:
    options = HookOptions(_option(arguments, "--host").lower(), _option(arguments, "--profile"))
    if (room := _option(arguments, "--room")).isdecimal():
        options = options._replace(room=int(room))
    return options._replace(is_spare=_option(arguments, "--page").partition("/")[0] not in ("", "1"))


def answer(arguments: list[str], payload: bytes) -> HookReply:
    """The hook's whole answer. It prints nothing and raises nothing."""
    event = Event({})
    try:
        options = _options(arguments)
        host, event = read_event(options.host, object_at(json.loads(decode_loosely(payload))))
        return _answer_to(host, event, options)
    except json.JSONDecodeError as error:
        complaint = f"the hook's input is not JSON ({error})."
    except Exception as error:
        complaint = explain(error)
    return event.with_context("")._replace(stderr=f"engram: {complaint}\n")


def _answer_to(host: Host, event: Event, options: HookOptions) -> HookReply:
    if event.kind is None or options.is_spare:
        return event.with_context("")
    work = Work(event.chat)
    session = session_of_chat(event.folder, event.project or work.get("project") or "", options.profile)
    if options.host != host.name and has_own_hooks(host, session.root):  # it runs those as well as another host's
        return event.with_context("")
    response = Responder(session, host, event, max(options.room, event.room), work).respond()
    if response.refusal:
        return event.refused(response.refusal)
    if response.complaint:
        return event.handed_back(response.complaint)
    if response.message:
        return event.with_message(response.message, response.context)
    return event.with_context(response.context)
