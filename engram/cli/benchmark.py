"""benchmark."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import click

from engram.app.benchmark import MOST_LISTED, Benchmark, Result, benchmark, parse_cases
from engram.app.load import unreadable_note
from engram.app.replay import Arrival, Replay, ReplayedChat, replay_chats
from engram.cli.base import Reply, command
from engram.cli.options import Decorator
from engram.errors import FAILED_CHECK, UsageError
from engram.hosts.past import searched_hosts
from engram.index.library import Library
from engram.stores.session import Session
from engram.text import counted, cut, first_few, first_lines, read_source

_COLUMNS = ("prompts", "recall", "+see also", "precision", "silence", "tokens")

_TEXT_WIDTH = 60
_NO_MEMORY = "No memory is stored yet. `engram take-control` imports the guidance that this project has."


def _least(measure: str) -> Decorator:
    return click.option(
        f"--min-{measure}", measure, type=click.FloatRange(0, 1), metavar="X", help=f"Fail below this {measure}."
    )


@command("benchmark", "engram benchmark --chats 5", "engram benchmark cases.json --min-recall 0.7 --min-silence 0.8")
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--chats", type=click.IntRange(min=1), metavar="N", help="Replay this workspace's last N agent chats.")
@_least("recall")
@_least("precision")
@_least("silence")
def benchmark_command(session: Session, file: Path | None, chats: int | None, **least: float | None) -> Reply:
    """Measure what agents get, on past chats or on prompts.

    --chats prints what today's memories would have added to each chat, when, and how many bytes. It records nothing.

    FILE is a test for CI: a JSON list of {"query": "…", "expect": ["id"], "forbid": ["id"], "kind": "…"}. An empty
    "expect" means that nothing should load. It exits 4 below a minimum, or when a forbidden memory loads.

    Recall is the share of expected memories that load, and precision the share of loaded ones that were expected.
    Silence is the share of queries that get nothing, among those that expect nothing.
    """
    has_minimum = any(minimum is not None for minimum in least.values())
    if chats and (file or has_minimum):
        raise UsageError("--chats takes no FILE and no minimum, since past chats have no expected answers.")
    if chats:
        return _replay_reply(session, chats)
    if not file:
        raise UsageError("give `--chats 5` to replay your last chats, or a FILE of prompts with their answers.")
    return _cases_reply(session, file, least)


def _cases_reply(session: Session, file: Path, least: dict[str, float | None]) -> Reply:
    done = benchmark(session, parse_cases(read_source(file), str(file)), least)
    lines = _table(done) + _misses(done.results)
    lines += [click.style(f"Failed: {failure}", fg="red") for failure in done.failures]
    rows = [
        {"query": one.case.query, "loaded": one.loaded, "missed": one.missed, "tokens": one.tokens}
        for one in done.results
    ]
    data = {**done.overall, "by_kind": done.by_kind, "cases": rows}
    exit_code = FAILED_CHECK if done.failures else 0
    return Reply(data, "\n".join(lines), exit_code, "; ".join(done.failures), done.notices)


def _table(done: Benchmark) -> list[str]:
    lines = [_row("kind", _COLUMNS)]
    for kind, figures in (done.by_kind | {"all": done.overall}).items():
        lines.append(_row(kind, map(_cell, figures.values())))
    return lines


def _row(name: str, cells: Iterable[str]) -> str:
    return f"{name:16}" + "".join(f"{cell:>11}" for cell in cells)


def _cell(figure: float | None) -> str:
    if figure is None:
        return "-"
    if isinstance(figure, float):
        return f"{figure:.2f}"
    return str(figure)


def _misses(results: list[Result]) -> list[str]:
    lines = [f"missed {', '.join(one.missed)} for {one.case.short_query}" for one in results if one.missed]
    return first_lines(lines, MOST_LISTED, "--json lists them")


def _replay_reply(session: Session, most: int) -> Reply:
    done = replay_chats(session, most)
    data = {
        "found": len(done.chats),
        "memories": done.memories,
        "pasted_bytes": done.pasted_bytes,
        "chats": [asdict(chat) for chat in done.chats],
    }
    if not done.chats:
        titles = ", ".join(host.title for host in searched_hosts())
        return Reply(data, f"No chat of this workspace was found. These were searched: {titles}.", notices=done.notices)
    return Reply(data, "\n\n".join([*map(_chat_text, done.chats), _summary(session, done)]), notices=done.notices)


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
