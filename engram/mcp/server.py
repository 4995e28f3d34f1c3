"""The MCP server. Each call opens the session afresh, so it sees commits, branch switches and settings at once."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp.server.mcpserver import AcceptedElicitation, Context, Elicit, ElicitationResult, ListRoots, MCPServer, Resolve
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ListRootsResult, ToolAnnotations
from pydantic import BaseModel, Field

from engram import __version__
from engram.app.load import load, load_notices, loaded_text, no_match, reading_notices, search_data
from engram.app.responses import is_same_repository
from engram.app.warm import Warmth
from engram.errors import UsageError, explain
from engram.git.address import with_hidden_password
from engram.hosts.texts import SERVER_INSTRUCTIONS
from engram.index.library import Library
from engram.serving.loading import LoadOptions
from engram.stores.session import Session, open_session

Scope = Literal["workspace", "global", "both"] | None
MemoryType = Literal["rule", "skill", "workflow", "knowledge"] | None
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_QUEUES = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False)
_SAVING_TOOLS = {
    "engram_save": "one memory: its exact text, then any fields, as in `| TRIGGERS: ship, tag`",
    "engram_save_session": "several memories, one `TYPE: rule | TEXT: ... | TRIGGERS: ...` line each",
}

NO_PROJECT = "No project is open, so only global memory is served. Open the project's folder in the agent's host."


class ApprovalAnswer(BaseModel):
    save: bool = Field(False, description="Save exactly this text.")


def _client_roots(context: Context) -> ListRoots | ListRootsResult:
    """They are asked for on each call, since not every client says when they change."""
    capabilities = context.client_capabilities
    if capabilities and capabilities.roots is not None:
        return ListRoots()
    return ListRootsResult(roots=[])


Roots = Annotated[ListRootsResult, Resolve(_client_roots)]
Folder = Annotated[str, Field(description="The project's whole path, if it is not where the chat began.")]


@contextmanager
def _in_turn(warmth: Warmth) -> Iterator[None]:
    try:
        with warmth.turn:
            yield
    except Exception as error:
        raise ToolError(with_hidden_password(explain(error))) from None


@contextmanager
def _opened(warmth: Warmth, roots: ListRootsResult, folder: str) -> Iterator[Session]:
    """The session of one call, in its turn."""
    with _in_turn(warmth):
        if not folder:
            yield session_for([str(root.uri) for root in roots.roots], warmth.folder, warmth.profile)
        elif Path(folder).is_absolute() and os.path.isdir(folder):
            yield open_session(Path(folder), warmth.profile)
        else:
            raise UsageError(f"{folder} is not the whole path of a folder. Give the project's, or leave it out.")


def _with_notices(session: Session, text: str, *notices: str) -> str:
    if not session.project and not session.workspace:
        notices = (*notices, NO_PROJECT)
    return "\n\n".join([text, *(f"engram: {notice}" for notice in dict.fromkeys([*session.notices, *notices]))])


def _add_reading_tools(server: MCPServer, warmth: Warmth) -> None:
    tool = server.tool(annotations=_READS, structured_output=False)

    @tool
    def engram_load(
        roots: Roots,
        task: Annotated[str, Field(description="What you are about to do, with the files involved.")] = "",
        ids: Annotated[list[str] | None, Field(description="Load these memories instead.")] = None,
        full: Annotated[bool, Field(description="Include every field of each memory.")] = False,
        query: Annotated[str, Field(description="Another name for task.")] = "",
        folder: Folder = "",
    ) -> str:
        """Load the approved memories that matter to a task. With no task: the rules that always hold."""
        with _opened(warmth, roots, folder) as session:
            library = Library(session)
            loaded = load(library, f"{task} {query}", LoadOptions(for_agents=not full), ids or ())
            return _with_notices(session, loaded_text(loaded), *load_notices(library))

    @tool
    def engram_search(
        roots: Roots, query: str, limit: Annotated[int, Field(ge=1, le=100)] = 10, folder: Folder = ""
    ) -> str:
        """List the memories closest to a topic, best first. engram_load with ids gives their text."""
        with _opened(warmth, roots, folder) as session:
            library = Library(session)
            results = search_data(library, query, limit)["results"]
            lines = [f"- {one['id']} ({one['scope']} {one['type']}): {one['summary']}" for one in results]
            return _with_notices(session, "\n".join(lines) or no_match(library), *reading_notices(library))

    @tool
    def engram_verify(roots: Roots, scope: Scope = None, folder: Folder = "") -> str:
        """Check every memory file, and the work tree against the approved text."""
        from engram.quality.verify import verify_store

        with _opened(warmth, roots, folder) as session:
            problems: list[str] = []
            for store in session.stores_in(scope):
                problems += map(str, verify_store(session, store))
            if not problems:
                return _with_notices(session, "OK: no problems.")
            return _with_notices(session, "\n".join([f"Problems found: {len(problems)}.", *problems[:100]]))

    @tool
    def engram_status(roots: Roots, folder: Folder = "") -> str:
        """Show each memory store, and what waits for the user's approval."""
        from engram.app.status import status, status_text

        with _opened(warmth, roots, folder) as session:
            hooks = f"Hooks answered by this server: {warmth.hooks_answered}."
            state = status(session)
            text = status_text(state)
            if state.needs_review:
                text += "\nThe user approves or rejects what waits with `engram review`."
            return "\n\n".join([_with_notices(session, text), hooks])


def _can_ask(context: Context) -> bool:
    capabilities = context.client_capabilities
    if not capabilities or capabilities.elicitation is None:
        return False
    # A client that names no mode takes forms.
    return capabilities.elicitation.form is not None or capabilities.elicitation.url is None


def _add_saving_tool(server: MCPServer, name: str, warmth: Warmth) -> None:
    """`proposed` is untyped so that the gate is imported on first use: hosts wait only briefly for the handshake."""

    # The SDK runs both resolvers again after the answer. Queueing twice queues once, and the SDK asks again if the
    # question has changed meanwhile.
    def queued(roots: Roots, text: str, type: str | None, scope: str | None, role: str, folder: str) -> Any:
        from engram.mcp.proposals import queue

        with _opened(warmth, roots, folder) as session:
            return queue(session, name, text, type, scope, role)

    def asked(proposed: Annotated[Any, Resolve(queued)], context: Context) -> Elicit[ApprovalAnswer] | ApprovalAnswer:
        if proposed.can_be_approved and proposed.session.settings.flag("mcp.ask") and _can_ask(context):
            return Elicit(proposed.question, ApprovalAnswer)
        return ApprovalAnswer(save=False)

    def propose(
        text: str,
        proposed: Annotated[Any, Resolve(queued)],
        answer: Annotated[ElicitationResult[ApprovalAnswer], Resolve(asked)],
        type: Annotated[MemoryType, Field(description="For text that is not a TYPE: line.")] = None,
        scope: Scope = None,
        role: Annotated[str, Field(description="Serve it to these comma-separated roles only.")] = "",
        folder: Folder = "",
    ) -> str:
        with _in_turn(warmth):
            if isinstance(answer, AcceptedElicitation) and answer.data.save:
                proposed = proposed.approved()
            return _with_notices(proposed.session, proposed.report, *proposed.notices)

    description = f"Propose {_SAVING_TOOLS[name]}. Nothing is saved until the user approves."
    server.tool(name, description=description, annotations=_QUEUES, structured_output=False)(propose)


def server_with(warmth: Warmth) -> MCPServer:
    server = MCPServer("engram", version=__version__, instructions=SERVER_INSTRUCTIONS, log_level="WARNING")
    _add_reading_tools(server, warmth)
    for name in _SAVING_TOOLS:
        _add_saving_tool(server, name, warmth)
    return server


def _folders(roots: Sequence[str]) -> list[Path]:
    folders = []
    for root in map(urlsplit, roots):
        folder = Path(url2pathname(root.path))
        if root.scheme == "file" and root.netloc in ("", "localhost") and folder.is_dir():
            folders.append(folder)
    return folders


def _session_in(folder: Path, profile: str | None) -> Session:
    """Some hosts start their servers in the home folder. It is no project, even when it is a repository."""
    session = open_session(folder, profile)
    if folder.resolve() == Path.home().resolve():
        return session._replace(project=None, workspaces=(), other_branches=(), settings=session.global_settings)
    return session


def session_for(roots: Sequence[str], started_in: Path, profile: str | None) -> Session:
    """The first root that is a work tree of the server's own repository; else the first that is any project."""
    sessions = [_session_in(folder, profile) for folder in _folders(roots)]
    projects = [session for session in sessions if session.workspace]
    if len(projects) == 1 or (sessions and not started_in.is_dir()):  # as when its worktree has been removed
        return (projects or sessions)[0]
    own = _session_in(started_in, profile)
    in_own_repository = [session for session in projects if is_same_repository(session, own)]
    return (in_own_repository or projects or [own])[0]
