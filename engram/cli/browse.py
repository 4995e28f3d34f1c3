"""The commands `list`, `show`, `graph` and `export`."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click

from engram.app.browse import Graph, graph_data, graph_of, listed_data, shown_data, write_graph_file
from engram.app.export import (
    FORMATS,
    between_markers,
    check_replaceable,
    exported_entries,
    exported_library,
    json_pieces,
    markdown_pieces,
)
from engram.app.load import edit_notices, invalid_notices, no_match, no_memories
from engram.cli.base import LongReply, Reply, command, joined
from engram.cli.options import accept_all_option, choice, dry_run_option, flag, scope_option
from engram.errors import UsageError
from engram.index.library import Library
from engram.index.queries import servable_count
from engram.memory.model import TYPE_WORDS
from engram.stores.session import Session
from engram.text import counted, did, write_pieces

_LAYER_WIDTH = 30


def _archived(session: Session, scope: str | None) -> Reply:
    from engram.app.archive import list_archived  # brings in pygit2, which a plain `list` does without

    rows, lines = [], []
    for archived in list_archived(session, scope):
        rows.append(archived._asdict())
        lines.append(f"{click.style(archived.id, bold=True)}  {archived.reason}")
    return Reply({"count": len(rows), "entries": rows}, "\n".join(lines) or "Nothing is archived.")


def _row_text(row: dict[str, Any]) -> str:
    text = f"{row['scope']:10}{row['type']:10}{click.style(row['id'], bold=True)}  {row['summary']}"
    if row["branch"]:
        text += f"  (from branch {row['branch']})"
    if row["served"]:
        return text
    return f"{text}  (not served)"


@command("list", "engram list", "engram list --type rule --tag database")
@click.option("--type", "kind", type=choice(*TYPE_WORDS), metavar="TYPE", help="rule, skill or knowledge.")
@click.option("--tag", help="Only memories with this tag.")
@flag("--archived", help="List the archive instead.")
@scope_option
def list_memories_command(
    session: Session, kind: str | None, tag: str | None, archived: bool, scope: str | None
) -> Reply:
    """List the approved memories."""
    if archived:
        return _archived(session, scope)
    library = Library(session, session.layers(scope))
    rows = list(listed_data(library, kind, tag))
    if rows:
        text = "\n".join(map(_row_text, rows))
    elif kind or tag:
        text = no_match(library)
    else:
        text = no_memories(library)
    return Reply({"count": len(rows), "entries": rows}, text, notices=invalid_notices(library))


@command("show", "engram show use-pnpm")
@click.argument("reference", metavar="ID_OR_FILE")
@scope_option
def show_command(session: Session, reference: str, scope: str | None) -> Reply:
    """Print a memory's approved file."""
    library = Library(session, session.layers(scope))
    entry = library.require(reference)
    data = shown_data(entry)
    return Reply(data, data["text"].rstrip("\n"), notices=edit_notices(library, [entry]))


def _layers_text(graph: Graph, whole: bool) -> str:
    """In the graph of a whole store, a wide layer names only the memories that have a dependency or a dependant."""
    needs: dict[str, list[str]] = {}
    linked = set()
    for user, need in graph.depends_on:
        needs.setdefault(user, []).append(need)
        linked |= {user, need}
    total = sum(map(len, graph.layers))
    lines = [f"{counted(total, 'memory')}, {counted(len(graph.depends_on), 'dependency')}"]
    for depth, layer in enumerate(graph.layers):
        shown = [entry.memory.id for entry in layer]
        if whole and len(layer) > _LAYER_WIDTH:
            shown = [name for name in shown if name in linked]
        lines.append(click.style(f"Layer {depth}", bold=True))
        lines += [f"  {name} -> {', '.join(needs[name])}" if name in needs else f"  {name}" for name in shown]
        if len(shown) < len(layer):
            lines.append(f"  … and {len(layer) - len(shown):,} that nothing depends on")
    if graph.related:
        lines.append(click.style("Related", bold=True))
    for one, other, score in graph.related:
        lines.append(f"  {one} ~ {other} ({score:.2f})")
    return "\n".join(lines)


def _mermaid_label(name: str) -> str:
    """Anything that Mermaid might read as syntax becomes an entity code."""
    return re.sub(r"[^\w -]", lambda found: f"#{ord(found[0])};", name)


def _mermaid(graph: Graph) -> str:
    lines = ["graph BT"]
    nodes = {}
    for number, entry in enumerate(chain.from_iterable(graph.layers)):
        nodes[entry.memory.id] = f"m{number}"
        lines.append(f'  m{number}["{_mermaid_label(entry.memory.id)}"]')
    for user, need in graph.depends_on:
        lines.append(f"  {nodes[user]} --> {nodes[need]}")
    for one, other, _ in graph.related:
        lines.append(f"  {nodes[one]} -.- {nodes[other]}")
    return "\n".join(lines)


@command("graph", "engram graph", 'engram graph "release" --format mermaid', takes_text=True)
@click.argument("topic", nargs=-1)
@flag("--rebuild", help="Ask about hand edits, then write the graph to .git/engram/graph.json.")
@click.option("--format", "style", type=choice("text", "mermaid"), default="text", help="How to draw it.")
@accept_all_option
@dry_run_option
def graph_command(
    session: Session, topic: tuple[str, ...], rebuild: bool, style: str, accept_all: bool, dry_run: bool
) -> Reply:
    """Show which memories depend on which."""
    edits = Reply({}, "")
    if rebuild:
        from engram.cli.review import settle_hand_edits  # brings in the gate and pygit2

        edits = settle_hand_edits(session, None, accept_all, dry_run)
        session = session.refreshed()
    library = Library(session)
    graph = graph_of(library, " ".join(topic))
    drawn = _mermaid(graph) if style == "mermaid" else _layers_text(graph, whole=not topic)
    file = write_graph_file(library) if rebuild and not dry_run else None
    text = joined(edits.text, drawn, f"Wrote {file}" if file else "")
    data = edits.data | graph_data(graph) | {"file": file}
    return Reply(data, text, notices=[*edits.notices, *invalid_notices(library)])


def _moved_back(session: Session, dry_run: bool) -> Reply:
    from engram.app.move_back import move_back, plan_move_back  # brings in the importer, which `list` does without

    planned = plan_move_back(session)
    if not dry_run:
        move_back(session, planned)
    lines = ["No text has been moved out of a file here."]
    if planned.texts:
        files = counted(len(planned.texts), "file")
        lines = [f"{did('Wrote', 'write', dry_run)} {counted(planned.memories, 'memory')} back to {files}:"]
        lines += [f"  {file}" for file in planned.texts]
    if planned.others:
        lines.append(f"{counted(planned.others, 'memory')} came from no file. `engram export --out FILE` has them all.")
    data = {"files": list(planned.texts), "memories": planned.memories, "others": planned.others, "dry_run": dry_run}
    return Reply(data, "\n".join(lines))


@command(
    "export",
    "engram export --out memories.json",
    "engram export --format agents-md --out AGENTS.md",
    "engram export --sources",
)
@click.option("--format", "form", type=choice(*FORMATS), help="json, unless --out names a Markdown file.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write to a file instead of printing.")
@click.option("--scope", type=choice("workspace", "global", "both"), help="The workspace's, unless you say otherwise.")
@flag("--sources", help="Write each moved memory back to the file that it came from.")
@flag("--force", help="Let JSON replace a file that is not an earlier export.")
@dry_run_option
def export_command(
    session: Session, form: str | None, out: Path | None, scope: str | None, sources: bool, force: bool, dry_run: bool
) -> Reply | LongReply:
    """Put the approved memories in one JSON or Markdown file.

    Markdown goes between markers in the file, so your own text in it stays. With --sources it undoes
    `take-control --move` instead: each memory goes back to its file, as it now stands, and nothing is committed.
    """
    if sources:
        if form or out or scope not in (None, "workspace"):
            raise UsageError("--sources writes the project's own files, and takes no --format, --out or --scope.")
        return _moved_back(session, dry_run)
    library = exported_library(session, scope)
    has_markdown_name = out is not None and out.suffix.lower() in (".md", ".mdc")
    is_markdown = form != "json" if form else has_markdown_name
    if is_markdown:
        pieces = markdown_pieces(exported_entries(library), library.settings.variant)
        data, text = _markdown_data(library, pieces), between_markers(pieces, out)
    else:
        data = text = json_pieces(library)
    if not out:
        return LongReply(data, text, invalid_notices(library))
    if not is_markdown and not force:
        check_replaceable(out)
    if not dry_run:
        write_pieces(out, text)
    count = servable_count(library)
    done = f"{did('Exported', 'export', dry_run)} {counted(count, 'memory')} to {out}."
    return Reply({"count": count, "path": out, "dry_run": dry_run}, done, notices=invalid_notices(library))


def _markdown_data(library: Library, pieces: Iterable[str]) -> Iterator[str]:
    yield f'{{"count": {servable_count(library)}, "text": "'
    for piece in pieces:
        yield json.dumps(piece, ensure_ascii=False)[1:-1]
    yield '"}'
