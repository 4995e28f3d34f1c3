"""repair and rebuild-index."""

from engram.app.reindex import Reindexed, preview_reindex, reindex, reindex_with_vectors
from engram.cli.base import Reply, command, joined
from engram.cli.options import accept_all_option, dry_run_option, flag, scope_argument
from engram.cli.review import settle_hand_edits
from engram.stores.session import Session
from engram.text import counted


@command("repair", "engram repair")
@scope_argument
@accept_all_option
@dry_run_option
def repair_command(session: Session, scope: str | None, accept_all: bool, dry_run: bool) -> Reply:
    """List invalid files, ask about hand edits, and reindex.

    An invalid file is named with its line and cause, and is never changed.
    """
    edits = settle_hand_edits(session, scope, accept_all, dry_run)
    if dry_run:
        return _reply(edits, "Would index", preview_reindex(session, scope))
    return _reply(edits, "Indexed", reindex(session, scope))


@command("rebuild-index", "engram rebuild-index")
@scope_argument
@accept_all_option
@dry_run_option
@flag("--no-model", help="Do not fetch the model that matches by meaning, or wait for it to run.")
def rebuild_index_command(
    session: Session, scope: str | None, accept_all: bool, dry_run: bool, no_model: bool
) -> Reply:
    """Ask about hand edits, then rebuild the search index."""
    edits = settle_hand_edits(session, scope, accept_all, dry_run)
    if dry_run:
        return _reply(edits, "Would index", preview_reindex(session, scope))
    if no_model:
        return _reply(edits, "Indexed", reindex(session, scope))
    return _reply(edits, "Indexed", reindex_with_vectors(session, scope))


def _reply(edits: Reply, verb: str, done: Reindexed) -> Reply:
    library = done.library
    invalid = []
    for index in library.indexes:
        store = index.store
        for file in index.invalid():
            invalid.append(
                {"scope": store.scope, "file": store.label(file.file), "line": file.line, "cause": file.cause}
            )
    invalid_lines = [f"Invalid: {file}" for file in library.invalid_files()]
    text = joined(edits.text, *invalid_lines, f"{verb} {counted(library.size, 'memory')}.")
    data = edits.data | {"indexed": library.size, "invalid": invalid}
    return Reply(data, text, notices=[*edits.notices, *done.notices])
