"""load and search."""

import sys

import click

from engram.app.load import (
    edit_notices,
    load,
    load_notices,
    loaded_data,
    loaded_header,
    loaded_text,
    no_match,
    reading_notices,
    search_data,
    start_cost,
)
from engram.app.stats import count_served
from engram.cli.base import Reply, command
from engram.cli.options import comma_list, flag, scope_option
from engram.errors import UsageError
from engram.index.database import Entry
from engram.index.library import Library
from engram.serving.loading import Loaded, LoadOptions, narrowing_tags, near_misses
from engram.serving.start import Start, is_automatic
from engram.stores.layers import Layer
from engram.stores.session import Session
from engram.text import counted


def _described(entry: Entry, reason: str) -> str:
    name = f"{click.style(entry.memory.id, bold=True)}  {entry.memory.type}, {entry.store.scope}"
    return f"{name}\n  {entry.memory.title}\n  {click.style(reason, dim=True)}"


def _start_summary(library: Library, loaded: Loaded, start: Start, cut: dict[str, list[str]]) -> list[str]:
    lines = [_described(entry, "named in the catalogue; its text comes when it matters") for entry in start.catalogue]
    for name, left_out in cut.items():
        lines += [f"Cut from {name} by start.budget:", *(f"  {line}" for line in left_out)]
    cost = start_cost(loaded)
    budget = f"start.budget is {start.usual_budget:,}"
    if is_automatic(library.settings):
        budget += ", beyond what a host loaded in every chat"
    lines.append(f"{cost.always:,} bytes are marked always, and {cost.others:,} more are sent; {budget}.")
    if start.unnamed:
        lines.append(f"{counted(start.unnamed, 'memory')} neither sent nor named; `engram list` lists all.")
    return lines


def _explained(library: Library, loaded: Loaded) -> Reply:
    data = loaded_data(loaded)
    data.update(cut=[], near_misses=[], narrowing_tags=[])
    lines = [loaded_header(loaded)]
    for one, entry_data in zip(loaded.served, data["entries"], strict=True):
        entry_data["reason"] = one.reason
        lines.append(_described(one.entry, one.reason))
    if loaded.start:
        cut = loaded.start.cut_lines()
        data["cut"] = [{"id": name, "lines": left_out} for name, left_out in cut.items()]
        if loaded.start_text:
            lines += _start_summary(library, loaded, loaded.start, cut)
    if ranking := loaded.ranking:
        if misses := near_misses(library, ranking, loaded.served):
            data["near_misses"] = [{"id": entry.memory.id, "reason": text} for entry, text in misses]
            lines += ["Not loaded:", *(_described(entry, text) for entry, text in misses)]
        data["candidates"] = len(ranking.related) + len(ranking.weak)
        data["ranked_by"] = "words and meaning" if ranking.used_model else "words"
        lines.append(f"{data['candidates']} considered, ranked by {data['ranked_by']}; {len(ranking.related)} passed.")
        if tags := narrowing_tags(library, ranking):
            data["narrowing_tags"] = tags
            lines.append(f"Narrow with tags: {', '.join(tags)}")
    return Reply(data, "\n".join(lines))


@command(
    "load",
    'engram load "add an index to the orders table"',
    "engram load --id use-pnpm,release-steps",
    takes_text=True,
)
@click.argument("task", nargs=-1)
@flag("--for-agents", help="Leave out the fields that an agent does not need.")
@flag("--dry-run", "--explain", "explain", help="Say which memories match and why, without their text.")
@flag("--all", "unlimited", help="Load every match, whatever `load.limit` is.")
@click.option("--id", "ids", multiple=True, metavar="A,B", help="Load these memories and their prerequisites.")
@click.option("--budget-tokens", type=click.IntRange(1), metavar="N", help="Drop the weakest memories to fit.")
@click.option("--at", "revision", metavar="REV", help="Use the workspace as of an earlier commit.")
@scope_option
def load_command(
    session: Session,
    task: tuple[str, ...],
    for_agents: bool,
    explain: bool,
    unlimited: bool,
    ids: tuple[str, ...],
    budget_tokens: int | None,
    revision: str | None,
    scope: str | None,
) -> Reply:
    """Print the few memories that matter to a task.

    With no task it prints what a chat starts with: memories marked `always`, the guidance that a host loaded in every
    chat, the most binding parts of other rules within `start.budget`, and a list of the rest.
    """
    layers = session.layers(scope)
    if revision:
        if not layers or not layers[0].store.exists:
            raise UsageError("--at reads an earlier commit, and there is no repository here. Run it in your project.")
        layers = [Layer.of(layers[0].store.at(revision))]
    library = Library(session, layers, keep=not revision)
    loaded = load(library, " ".join(task), LoadOptions(for_agents, unlimited, budget_tokens), comma_list(ids))
    notices = load_notices(library)
    if session.settings.text("read") == "off":
        return Reply(loaded_data(loaded), "", notices=notices)
    if not revision:
        notices.extend(edit_notices(library, [one.entry for one in loaded.served]))
    if explain:
        return _explained(library, loaded)._replace(notices=notices)
    if not revision:
        count_served((one.entry, one.text) for one in loaded.served)
    if task and not loaded.served and not library.invalid_files() and sys.stdout.isatty():
        notices.append("No memory matches. `engram load --explain` says why; `engram list` lists all.")
    header, newline, rest = loaded_text(loaded).partition("\n")
    return Reply(loaded_data(loaded), click.style(header, bold=True) + newline + rest, notices=notices)


@command("search", 'engram search "refund"', takes_text=True)
@click.argument("query", nargs=-1)
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, metavar="N", help="The most results.")
@scope_option
def search_command(session: Session, query: tuple[str, ...], limit: int, scope: str | None) -> Reply:
    """List the memories closest to a topic, best first."""
    if not query:
        raise UsageError('give a topic, as in `engram search "refund"`.')
    library = Library(session, session.layers(scope))
    data = search_data(library, " ".join(query), limit)
    lines = [
        f"{click.style(one['id'], bold=True)}  {click.style(one['scope'] + ':' + one['file'], dim=True)}\n"
        f"  {one['summary']}"
        for one in data["results"]
    ]
    return Reply(data, "\n".join(lines) or no_match(library), notices=reading_notices(library))
