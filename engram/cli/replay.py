"""What `benchmark --chats` answers."""

from statistics import fmean
from typing import Any

from engram.app.intake.chats import searched_hosts
from engram.app.replay import Arrival, Replay, ReplayedChat, replay_chats
from engram.app.unreadable import unreadable_note
from engram.cli.base import Reply
from engram.index.library import Library
from engram.stores.session import Session
from engram.text import counted, cut, first_few

_TEXT_WIDTH = 60
_NO_MEMORY = "No memory is stored yet. `engram take-control` imports the guidance that this project has."


def replay_reply(session: Session, most: int) -> Reply:
    done = replay_chats(session, most)
    data = {
        "found": len(done.chats),
        "memories": done.memories,
        "pasted_bytes": done.pasted_bytes,
        "chats": [_chat_data(chat) for chat in done.chats],
    }
    if not done.chats:
        titles = ", ".join(host.title for host in searched_hosts())
        return Reply(data, f"No chat of this workspace was found. These were searched: {titles}.", notices=done.notices)
    return Reply(data, "\n\n".join([*map(_chat_text, done.chats), _summary(session, done)]), notices=done.notices)


def _chat_data(chat: ReplayedChat) -> dict[str, Any]:
    return chat._asdict() | {"arrivals": [arrival._asdict() for arrival in chat.arrivals]}


def _chat_text(chat: ReplayedChat) -> str:
    lines = [f"{chat.host}, {chat.updated}: {counted(chat.prompts, 'prompt')}, {counted(chat.tool_calls, 'tool call')}"]
    for arrival in chat.arrivals:
        lines += _arrival_lines(arrival)
    lines.append(f"{chat.bytes:>9,} B  in all; pasting every memory takes {chat.pasted_bytes:,} B")
    if chat.own_files_bytes:
        lines.append(f"{chat.own_files_bytes:>9,} B  more come from instruction files, which hooks do not repeat")
    return "\n".join(lines)


def _arrival_lines(arrival: Arrival) -> list[str]:
    moment = arrival.kind
    if arrival.kind == "prompt":
        moment = f"prompt {arrival.turn}"
    lines = [f"{arrival.bytes:>9,} B  {moment:11}{cut(arrival.text, _TEXT_WIDTH)}".rstrip()]
    if arrival.memories:
        lines.append(f"{'':24}+ {first_few(arrival.memories)}")
    return lines


def _summary(session: Session, done: Replay) -> str:
    if not done.memories:
        return unreadable_note(Library(session)) or _NO_MEMORY
    given = round(fmean(chat.bytes for chat in done.chats))
    pasted = round(fmean(chat.pasted_bytes for chat in done.chats))
    return (
        f"Over {counted(len(done.chats), 'chat')}, hooks would have added {given:,} B a chat: "
        f"{given / pasted:.0%} of the {pasted:,} B of pasting {counted(done.memories, 'memory')}."
    )
