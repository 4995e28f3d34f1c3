"""llm, mcp and export."""

from pathlib import Path

import click

from engram.app import exporting
from engram.cli.base import Reply, command, counted, invocation
from engram.cli.options import choice, dry_run_option, flag
from engram.files import json_text
from engram.hosts.texts import GUIDE
from engram.routing.library import Library
from engram.stores.session import Session


@command("llm", "engram llm", needs_session=False)
def llm() -> Reply:
    """Print the guide that teaches an agent to use Engram."""
    return Reply({"guide": GUIDE}, GUIDE)


@command("mcp", "engram mcp", needs_session=False)
def mcp() -> Reply:
    """Run the MCP server on standard input and output.

    The agent's host starts it, as `engram-mcp`; `engram link` sets that up.
    """
    from engram.git.discovery import stay_warm
    from engram.mcp.server import make_server

    stay_warm()
    make_server(Path.cwd(), invocation().profile).run()
    return Reply(None, "")


@command("export", "engram export --out memories.json", "engram export --format agents-md --out AGENTS.md")
@click.option("--format", "form", type=choice(*exporting.FORMATS), help="json, unless --out names a Markdown file.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), help="Write to a file instead of printing.")
@click.option("--scope", type=choice("workspace", "global", "both"), help="The workspace's, unless you say otherwise.")
@flag("--force", help="Let JSON replace a file that is not an earlier export.")
@dry_run_option
def export(
    session: Session, form: str | None, out: Path | None, scope: str | None, force: bool, dry_run: bool
) -> Reply:
    """Put the approved memories in one JSON or Markdown document.

    Markdown goes between markers in the file, so your own text in it stays.
    """
    library = Library(session, session.stores_in(scope or ("workspace" if session.workspace else "global")))
    entries = exporting.exported_entries(library)
    is_markdown = form != "json" if form else bool(out and out.suffix.lower() in (".md", ".mdc"))
    document = exporting.markdown(entries, session.settings.variant) if is_markdown else exporting.bundle(entries)
    if out:
        exporting.write_export(out, document, force, dry_run)
        done = f"{'Would export' if dry_run else 'Exported'} {counted(len(entries), 'memory')} to {out}."
        return Reply({"count": len(entries), "path": out, "dry_run": dry_run}, done)
    if isinstance(document, str):
        return Reply({"count": len(entries), "text": document}, document)
    return Reply(document, json_text(document).rstrip())
