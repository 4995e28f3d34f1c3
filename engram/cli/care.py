"""repair and rebuild-index."""

import sys

from engram.app.graphing import write_graph_file
from engram.app.warming import prepare_model, warm
from engram.cli.base import Reply, command, counted
from engram.cli.options import accept_all_option, dry_run_option, flag, scope_argument
from engram.routing.index import discard_index
from engram.routing.library import Library
from engram.stores.session import Session


def settle_hand_edits(session: Session, scope: str | None, accept_all: bool, dry_run: bool) -> Reply:
    """Offers pending edits. Left unanswered they are listed, which is no failure of the command that asked."""
    if not any(store.edited_paths() for store in session.stores_in(scope)):
        return Reply({"results": [], "refused": []}, "")
    from engram.cli.asking import decider, outcomes_reply
    from engram.cli.reviewing import offer_hand_edits

    outcomes, refused = offer_hand_edits(session, scope, decider(accept_all, dry_run))
    reply = outcomes_reply(outcomes, "")
    text = "\n".join(filter(None, [reply.text, *(f"Cannot approve {cause}" for cause in refused)]))
    return Reply(reply.data | {"refused": refused}, text)


def _reindex(session: Session, scope: str | None, accept_all: bool, dry_run: bool, vectors: bool) -> Reply:
    edits = settle_hand_edits(session, scope, accept_all, dry_run)
    stores = [store.refreshed() for store in session.stores_in(scope)]
    for store in () if dry_run else stores:
        discard_index(store)
    library = Library(session, stores)
    if not dry_run:
        write_graph_file(library)
        session.notices.extend(prepare_model(session) if vectors else [])
        warm(session.refreshed(), wait_below=sys.maxsize if vectors else 1)
    invalid = [
        {"scope": index.store.scope, "file": index.store.label(file.path), "line": file.line, "cause": file.cause}
        for index in library.indexes
        for file in index.invalid()
    ]
    lines = [
        edits.text,
        *(f"Invalid: {file}" for file in library.invalid_files()),
        f"{'Would index' if dry_run else 'Indexed'} {counted(library.size, 'memory')}.",
    ]
    return Reply(edits.data | {"indexed": library.size, "invalid": invalid}, "\n".join(filter(None, lines)))


@command("repair", "engram repair")
@scope_argument
@accept_all_option
@dry_run_option
def repair(session: Session, scope: str | None, accept_all: bool, dry_run: bool) -> Reply:
    """List invalid files, offer hand edits, and reindex.

    An invalid file is named with its line and cause, and is never changed.
    """
    return _reindex(session, scope, accept_all, dry_run, vectors=False)


@command("rebuild-index", "engram rebuild-index")
@scope_argument
@accept_all_option
@dry_run_option
@flag("--no-model", help="Do not fetch the embedding model or wait for vectors.")
def rebuild_index(session: Session, scope: str | None, accept_all: bool, dry_run: bool, no_model: bool) -> Reply:
    """Offer hand edits, then rebuild the index and all vectors."""
    return _reindex(session, scope, accept_all, dry_run, vectors=not no_model)
