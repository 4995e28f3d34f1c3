"""What Engram has to say to one event of an agent's chat, whichever host sent it. This is on the per-prompt path.

The agent's shell may stand anywhere, so its folder decides only between the worktrees of that project.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import engram
from engram.app.refusals import command_refusal, edit_refusal
from engram.cache import KeyValueCache, file_mark
from engram.git.discovery import work_tree_around
from engram.hosts.edits import Edit, changing_edits, inside, touched_paths
from engram.hosts.events import BEFORE_TOOL, CHAT_END, COMPACTED, DELEGATED, DELEGATING, PROMPT, START, TURN_END, Event
from engram.hosts.host import Host
from engram.index.database import hurried
from engram.lazy import OnFirstUse
from engram.rules.shell_syntax import in_folders, simple_commands
from engram.stores.records import Chat, Work
from engram.stores.session import Session, open_session
from engram.stores.store import Store
from engram.text import size_of

# A refusal needs none of these.
if TYPE_CHECKING:
    from engram.app import inject, learn, turns
else:
    inject = OnFirstUse("engram.app.inject")
    learn = OnFirstUse("engram.app.learn")
    turns = OnFirstUse("engram.app.turns")

_OUTDATED_LINK = "Engram's hooks here are out of date, so some rules may not hold. Run `engram doctor --fix`."
_CHAIN = "chain checked for"
_RECORD = "sub-agents"
_STARTED = "started"
_RUNNING = "running"


class Response(NamedTuple):
    """What a hook has to say. None of it grants anything."""

    context: str = ""
    refusal: str = ""
    """Why the tool must not run."""
    complaint: str = ""
    """Why the turn must go on."""
    message: str = ""
    """For the person."""


class Responder:
    """`session` is that of the chat. `room` is the most bytes that the host takes from this reply."""

    def __init__(self, session: Session, host: Host, event: Event, room: int, work: Work) -> None:
        self._session = session
        self._host = host
        self._event = event
        self._room = room
        self._work = work

    @cached_property
    def _turn(self) -> "turns.Turn":
        has_own_turn = self._event.is_from_subagent and "SubagentStop" in self._event.hooks
        return turns.Turn(self._session, self._work, self._event.reader if has_own_turn else "")

    def respond(self) -> Response:
        with hurried(), self._work:  # the host gives up on a hook that is late
            return self._response()

    def _response(self) -> Response:
        kind = self._event.kind
        if kind == TURN_END:
            return self._at_turn_end()
        if kind == CHAT_END:
            learn.learn_in_background(self._session)
            return Response()
        if kind == BEFORE_TOOL:
            return self._before_tool()
        if kind in (START, DELEGATING):
            return self._at_start()
        if kind == COMPACTED:
            with self._injector(self._session) as injector:
                injector.forget()
            return Response()
        if kind == PROMPT:
            return Response(self._for_prompt())
        return Response(self._after_tool())

    @contextmanager
    def _injector(self, session: Session) -> Iterator["inject.Injector"]:
        """What it sends is noted and counted only if the block succeeds."""
        host = None if self._event.skips_instruction_files else self._host
        with _chat_of(session, self._event.chat, self._reader) as chat:
            chat.prompt = self._event.prompt_id
            injector = inject.Injector(session, chat, host, self._room)
            yield injector
        injector.count_served()  # last, since a lost count matters less than a lost note

    @cached_property
    def _reader(self) -> str:
        """Where a host does not name the sub-agent, all that happens while the parent waits for one is taken as its."""
        event = self._event
        if event.names_subagents:
            return event.reader
        with _chat_of(self._session, event.chat, _RECORD) as record:
            _count_subagents(record, event)
            if record.count(_RUNNING):
                return f"sub-agent {record.count(_STARTED)}"
        return event.reader

    @cached_property
    def _edits(self) -> list[Edit]:
        return changing_edits(self._event.tool_input, self._event.folder)

    def _at_start(self) -> Response:
        event = self._event
        self._note_project()
        if event.starts_turn:
            self._turn.note_prompt()
        elif event.is_from_subagent and event.kind == START and not event.skips_instruction_files:
            self._turn.note_tool([])  # it may work in the background, and elsewhere
        with self._injector(self._session) as injector:
            if event.forgets:
                injector.forget()
            self._begin(injector)
            text = injector.at_start(_folder_of(self._session.root, event))
        is_new_chat = event.kind == START and not event.is_from_subagent and not event.forgets
        if not is_new_chat or not _has_outdated_link(self._session, self._host):
            return Response(text)
        if event.shows_messages:
            return Response(text, message=_OUTDATED_LINK)
        return Response(f"{text}\n\nTell the user: {_OUTDATED_LINK}".lstrip())

    def _note_project(self) -> None:
        """For a host that names no project, and whose commands may run anywhere."""
        if not self._event.project and not self._event.is_from_subagent and _has_workspace_memory(self._session):
            self._work.put(("project",), str(self._session.root))

    def _begin(self, injector: "inject.Injector") -> None:
        injector.begin()
        has_file = self._host.borrows_context_of or self._host.live_file(injector.session.root)
        if injector.is_silent or not has_file:
            return
        from engram.app.live_context import take_account_of_file  # once for each chat

        event = self._event
        started_in = work_tree_around(Path(event.project or event.folder)) or injector.session.root
        parent = injector.chat.of_reader("") if event.is_from_subagent else None
        take_account_of_file(injector, self._host, None if event.skips_instruction_files else started_in, parent)

    def _catch_up(self, injector: "inject.Injector") -> None:
        """Makes up for what happens with no event: a summary, a rewind, or a start that no hook was told of."""
        event = self._event
        chat = injector.chat
        if event.summary_sign and chat.has_been_summarised(*event.summary_sign):
            injector.forget()
        if event.prompt_id and event.kind != PROMPT and not chat.has(_CHAIN, event.prompt_id):
            chat.forget_prompts(event.abandoned_prompts())  # only now is the prompt in the transcript
            chat.note(_CHAIN, event.prompt_id)
        brings_start = event.kind == PROMPT and event.prompt_brings_start
        is_real = bool(event.transcript_path) and chat.is_recorded
        is_due = injector.owes_start or event.is_from_subagent or brings_start or is_real
        is_own = injector.session is self._session or is_same_repository(self._session, injector.session)
        if is_due and is_own and not injector.has_begun:
            self._begin(injector)

    def _for_prompt(self) -> str:
        if self._event.is_our_reason:
            return ""
        remark = ""
        with self._injector(self._session) as injector:
            if self._event.starts_turn:
                self._note_project()
                self._turn.note_prompt()
                remark = learn.learn_from_prompt(self._session, injector.chat, self._event.task)
                injector.room -= size_of(remark)
            self._catch_up(injector)
            text = injector.for_prompt(self._event.task, _folder_of(self._session.root, self._event))
        return "\n\n".join(filter(None, [text, remark]))

    def _before_tool(self) -> Response:
        event = self._event
        refusal = self._refusal() or self._reminder()
        if refusal or not (self._edits or event.takes_context_before_tool):
            return Response(refusal=refusal)
        with self._acting() as (injector, action):
            if action.changes_files and (held := injector.before_edit(action)):
                return Response(refusal=held)
            return Response(injector.for_action(action) if event.takes_context_before_tool else "")

    def _reminder(self) -> str:
        self._note_tool()
        return self._event.command and self._turn.before_command(self._event.command, self._event.workdir)

    def _note_tool(self) -> None:
        event = self._event
        if event.command:
            folders = [folder for _, folder in in_folders(simple_commands(event.command), event.workdir)]
            self._turn.note_tool([*folders, *touched_paths(event.tool_input, event.folder)])
        elif self._edits:
            self._turn.note_tool([edit.path for edit in self._edits])

    def _after_tool(self) -> str:
        event = self._event
        self._note_tool()
        if event.command and event.result.may_have_succeeded and not event.is_in_background:
            self._turn.after_success(event.command, event.workdir)
        elif not event.result.failed:
            self._turn.after_edits(self._edits)
        with self._acting() as (injector, action):
            return injector.for_action(action)

    def _refusal(self) -> str:
        if self._event.command:
            return command_refusal(self._session, self._event.command, self._event.workdir)
        by_work_tree: dict[Path, list[Edit]] = {}
        for edit in self._edits:
            top = work_tree_around(Path(edit.path)) or self._session.root
            by_work_tree.setdefault(top, []).append(edit)
        for top, edits in by_work_tree.items():
            refusal = edit_refusal(self._session_in(top), edits)
            if refusal:
                return refusal
        return ""

    def _session_in(self, top: Path | None) -> Session:
        if not top or top == self._session.root:
            return self._session
        return open_session(top, self._session.explicit_profile)

    @contextmanager
    def _acting(self) -> Iterator[tuple["inject.Injector", "inject.ToolUse"]]:
        session = self._session_of_action()
        with self._injector(session) as injector:
            self._catch_up(injector)
            yield injector, action_of(session.root, self._event)

    def _session_of_action(self) -> Session:
        """Another worktree answers for its files, and so does another repository with memory of its own.

        A command stays under its project's rules, even when it names a file of another.
        """
        paths = touched_paths(self._event.tool_input, self._event.folder)
        if not paths:
            return self._session
        around = self._session_in(work_tree_around(Path(self._event.folder, paths[0])))
        if is_same_repository(self._session, around):
            return around
        if not self._event.command and _has_workspace_memory(around):
            return around
        return self._session

    def _at_turn_end(self) -> Response:
        event = self._event
        if event.is_from_subagent and not ("SubagentStop" in event.hooks and event.reader):
            return Response()  # its changes are judged with those of the turn that it works in
        complaint = self._turn.end(may_speak=not event.was_handed_back)
        if complaint:
            return Response(complaint=complaint)
        if self._host.has_transcripts and "SessionEnd" not in event.hooks:  # any turn may be the chat's last
            learn.learn_in_background(self._session)
        if event.shows_messages and not event.is_from_subagent:
            return Response(message=learn.waiting_notice(self._session))
        return Response()


def _store_in_use(session: Session) -> Store | None:
    """The one that keeps local records. With no memory anywhere, nothing is left behind."""
    return next((store for store in session.stores if store.tree), None)


def _chat_of(session: Session, name: str, reader: str) -> Chat:
    store = _store_in_use(session)
    return Chat(store.state_dir if store else None, name, reader)


def _has_outdated_link(session: Session, host: Host) -> bool:
    """The installer takes two interpreter starts to import, so a link is judged once for each state of its files."""
    store = _store_in_use(session)
    cache = KeyValueCache(store.cache_dir / "links.sqlite") if store else None
    key = ascii([host.name, session.root, host.user_folder()])
    marks = json.loads(cache.get([key]).get(key, "{}")) if cache else {}
    if marks and all(file_mark(file) == mark for file, mark in marks.items()):
        return False
    from engram.app.link import has_outdated_hooks
    from engram.hosts.installer import plan_of
    from engram.hosts.parts import Hooks

    parts = [*plan_of(host, session.root).parts, *plan_of(host, None).parts]
    files = [str(part.path) for part in parts if isinstance(part, Hooks)]
    marks = {file: file_mark(file) for file in (*files, engram.__file__)}  # an upgrade writes that one anew
    is_outdated = has_outdated_hooks(host, session.root)
    if cache and not is_outdated:
        cache.put({key: json.dumps(marks)})
    return is_outdated


def _folder_of(root: Path, event: Event) -> str:
    """Where the agent stands, from the top of the project."""
    if event.folder == str(root):
        return ""
    return inside(root, event.folder, "") or ""


def action_of(root: Path, event: Event) -> "inject.ToolUse":
    paths = [inside(root, event.folder, path) for path in touched_paths(event.tool_input, event.folder)]
    edits = changing_edits(event.tool_input, event.folder)
    written = "\n".join(edit.written for edit in edits)
    folder = _folder_of(root, event)
    return inject.ToolUse(list(filter(None, paths)), event.command, event.error, bool(edits), written, folder)


def _count_subagents(record: Chat, event: Event) -> None:
    running = record.count(_RUNNING)
    if event.kind == DELEGATING:
        record.set_count(_STARTED, record.count(_STARTED) + 1)
        record.set_count(_RUNNING, running + 1)
    elif event.kind == DELEGATED and running:
        record.set_count(_RUNNING, running - 1)
    elif event.kind == PROMPT and running:  # one that was broken off never reports back
        record.set_count(_RUNNING, 0)


def is_same_repository(first: Session, second: Session) -> bool:
    if not first.project or not second.project:
        return False
    return first.project.common_dir == second.project.common_dir


def _has_workspace_memory(session: Session) -> bool:
    return any(store.tree for store in session.workspaces)


def session_of_chat(folder: str, project: str, profile: str) -> Session:
    """`project` is where the chat was started, or "". It does not follow a chat that moves to a worktree."""
    if not os.path.isdir(project):
        return open_session(Path(folder), profile)
    started = open_session(Path(project), profile)
    if not os.path.isdir(folder) or work_tree_around(Path(folder)) == started.root:
        return started
    current = open_session(Path(folder), profile)
    if is_same_repository(started, current) or not _has_workspace_memory(started):
        return current
    return started
