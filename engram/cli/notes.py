"""`observe`: a private note, which can become memories later."""

import os
import shlex
from pathlib import Path

import click

from engram.app.save import propose
from engram.cli.base import Reply, command
from engram.cli.dialogue import decider, outcomes_reply, read_text
from engram.cli.options import dry_run_option, flag, force_option, save_scope_option
from engram.errors import UsageError
from engram.sources.notes import make_note, note_candidates, note_path, write_note
from engram.stores.session import Session, save_targets
from engram.text import counted


@command(
    "observe",
    'engram observe "Staging runs out of disk on Mondays."',
    "engram observe --file session.md",
    takes_text=True,
)
@click.argument("words", nargs=-1, metavar="[TEXT]")
@click.option("--file", metavar="PATH", help="Read the note from a file, or - for standard input.")
@flag("--propose", "also_propose", help="Also propose the note as memories.")
@force_option
@save_scope_option
@dry_run_option
def observe_command(
    session: Session,
    words: tuple[str, ...],
    file: str | None,
    also_propose: bool,
    accept_all: bool,
    scope: str | None,
    dry_run: bool,
) -> Reply:
    """Keep a private note, with secrets masked.

    Credentials and personal data are masked. The note goes to the store's inbox, which git ignores and `load` never
    reads. `engram save-session --file <note>` proposes it as memories.
    """
    if accept_all and not also_propose:
        raise UsageError("a note needs no approval. Leave out --accept-all, or add --propose to make it a memory.")
    note = make_note(read_text(words, file), _file_name(file))
    stores = save_targets(session, scope)
    path = note_path(stores[0], note)
    shown = _shown_path(session, path)
    data = {"scope": stores[0].scope, "file": shown, "masked": note.masked, "written": not dry_run}
    place = shown
    if note.masked:
        place += f" ({counted(note.masked, 'value')} masked)"
    if dry_run:
        text = f"{note.text}\nDry run: would write {place}."
    else:
        write_note(path, note)
        text = f"Noted in {place}."
    if also_propose:
        candidates = note_candidates(note.text) or []
        reply = outcomes_reply(propose(session, stores, list(candidates), decider(accept_all, dry_run)))
        return reply._replace(data=data | reply.data, text=f"{text}\n{reply.text}")
    if not dry_run:
        text += f"\nTo make it a memory: {_promoting_command(shown, scope)}"
    return Reply(data, text)


def _file_name(file: str | None) -> str:
    if not file or file == "-":
        return ""
    return Path(file).name


def _shown_path(session: Session, path: Path) -> str:
    if path.is_relative_to(session.root):
        return os.path.relpath(path, session.folder)
    return str(path)


def _promoting_command(file: str, scope: str | None) -> str:
    words = ["engram", "save-session"]
    if scope:
        words += ["--scope", scope]
    return shlex.join([*words, "--file", file])
