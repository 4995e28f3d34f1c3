"""What the hooks would do about a prompt or an action, in a chat that is not recorded."""

from collections.abc import Sequence
from typing import NamedTuple

from engram.app.inject import Injector, ToolUse
from engram.app.refusals import check_command_line
from engram.checks.enforced import Violation
from engram.hosts.edits import inside, touched_paths
from engram.routing.known import Piece
from engram.stores.chats import Chat
from engram.stores.session import Session


class Trial(NamedTuple):
    sent: list[Piece]
    text: str
    """All that the agent would be given."""
    refusals: Sequence[Violation] = ()


def try_prompt(session: Session, prompt: str) -> Trial:
    with Injector(session, Chat.unrecorded()) as injector:
        text = injector.for_prompt(prompt)
    return Trial(injector.sent, text)


def try_path(session: Session, path: str) -> Trial:
    """The path is absolute, or from the top of the project."""
    return _try_action(session, ToolUse(_in_project(session, [path])))


def try_command(session: Session, command: str) -> Trial:
    """A command that is refused does not run, and brings nothing else."""
    _, refusals = check_command_line(session, command)
    if refusals:
        return Trial([], "", refusals)
    named = touched_paths({"command": command}, str(session.root))
    return _try_action(session, ToolUse(_in_project(session, named), command))


def try_error(session: Session, output: str) -> Trial:
    return _try_action(session, ToolUse(error=output))


def _in_project(session: Session, paths: list[str]) -> list[str]:
    found = [inside(session.root, str(session.root), path) for path in paths if path.isprintable()]
    return list(filter(None, found))


def _try_action(session: Session, action: ToolUse) -> Trial:
    with Injector(session, Chat.unrecorded()) as injector:
        text = injector.for_action(action)
    return Trial(injector.sent, text)
