"""The `stats` command."""

from datetime import datetime

from engram.app.load import reading_notices
from engram.app.stats import MemoryStats, memory_stats
from engram.app.unreadable import no_memories
from engram.cli.base import Reply, command
from engram.cli.options import flag, scope_option
from engram.index.library import Library
from engram.stores.session import Session
from engram.text import counted

_MOST_SHOWN = 30
_ROW = "{:>6}  {:>7}  {:>9}  {:<16}  {}"


def _name(one: MemoryStats) -> str:
    if one.scope == "workspace":
        return one.id
    return f"{one.id} ({one.scope})"


def _row(one: MemoryStats) -> str:
    last = datetime.fromisoformat(one.last_used or "").astimezone()
    return _ROW.format(f"{one.served:,}", f"{one.refused:,}", f"{one.bytes:,}", f"{last:%Y-%m-%d %H:%M}", _name(one))


def _block(heading: str, lines: list[str], most: int) -> str:
    if not lines:
        return ""
    shown = [heading, *lines[:most]]
    if len(lines) > most:
        shown.append(f"… and {len(lines) - most:,} more; --all shows them.")
    return "\n".join(shown)


@command("stats", "engram stats", "engram stats --scope workspace --json")
@flag("--all", "shows_all", help=f"Show more than {_MOST_SHOWN} of each list.")
@scope_option
def stats_command(session: Session, shows_all: bool, scope: str | None) -> Reply:
    """Show which memories are used, and which never are.

    It counts how often each was given to an agent, or refused something. The counts are this clone's own, and are
    never committed.
    """
    library = Library(session, session.layers(scope))
    stats = memory_stats(library)
    never_used = [one for one in stats if not one.last_used]
    most = len(stats) if shows_all else _MOST_SHOWN
    rows = [_row(one) for one in stats if one.last_used]
    names = [f"  {_name(one)}" for one in never_used]
    blocks = [
        _block(_ROW.format("Served", "Refused", "Bytes", "Last used", "Memory"), rows, most),
        _block(f"Never used ({counted(len(names), 'memory')}):", names, most),
    ]
    text = "\n\n".join(filter(None, blocks)) or no_memories(library)
    data = {"memories": [one._asdict() for one in stats], "never_used": [one.id for one in never_used]}
    return Reply(data, text, notices=reading_notices(library))
