"""verify."""

from engram.cli.base import Reply, command, counted, scope_argument
from engram.curation.verification import verify_store
from engram.errors import FAILED_CHECK
from engram.routing.library import Library
from engram.stores.session import Session


@command("verify", "engram verify")
@scope_argument
def verify(session: Session, scope: str | None) -> Reply:
    """Check every memory file, and the work tree against them."""
    stores = session.stores_in(scope)
    problems = [problem for store in stores for problem in verify_store(session, store)]
    checked = sum(index.state.files for index in Library(session, stores).indexes)
    summary = f"{counted(len(problems), 'problem')} in" if problems else "OK:"
    return Reply(
        {"checked": checked, "problems": [problem._asdict() for problem in problems]},
        "\n".join([*map(str, problems), f"{summary} {counted(checked, 'memory file')}."]),
        FAILED_CHECK if problems else 0,
    )
