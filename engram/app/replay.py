"""Trying past chats, or one moment of a new one, against the memories, through the code that the hooks run.

Each chat is an unrecorded one, and nothing is counted or proposed.
"""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from engram.app.inject import Injector, ToolUse, whole_start
from engram.app.learn import line_for_correction
from engram.app.refusals import check_command_line
from engram.app.reindex import prepare, wait_for_vectors
from engram.app.responses import action_of
from engram.errors import UsageError
from engram.hosts.edits import inside, touched_paths
from engram.hosts.events import Event
from engram.hosts.host import Host, find_host
from engram.hosts.past import Referee, newest_transcripts, root_of
from engram.hosts.transcripts import Compaction, Said, ToolCall, Transcript
from engram.index.database import Entry
from engram.index.library import Library
from engram.progress import track
from engram.rules.checks import judge
from engram.rules.enforced import Rule, Violation, enforced_rules, rule_library, rules_on_any_branch
from engram.rules.requirements import Ledger, requirements_of
from engram.secrets.masking import masked_line
from engram.serving.selection import USUAL_ROOM, Piece, ShortForm
from engram.stores.records import Chat
from engram.stores.session import Session
from engram.text import size_of

_SHOWN_LETTERS = 200


@dataclass
class Arrival:
    turn: int
    """How many prompts had been typed by then."""
    kind: str
    """start, compaction, prompt, command, failure, read or edit."""
    text: str
    """The prompt, command or paths; masked and shortened."""
    bytes: int
    memories: list[str]


@dataclass
class ReplayedChat:
    host: str
    id: str
    updated: str
    prompts: int = 0
    tool_calls: int = 0
    arrivals: list[Arrival] = field(default_factory=list)
    """The start, every prompt, and the tool calls that brought something."""
    bytes: int = 0
    pasted_bytes: int = 0
    """Of all memories, pasted at the start and again after each compaction."""
    own_files_bytes: int = 0
    """Of the instruction files that the host reads by itself. Hooks do not repeat what they say."""
    refusals: list[dict[str, str | int]] = field(default_factory=list)
    """What today's checks would have said, each with its turn."""


class Replay(NamedTuple):
    chats: list[ReplayedChat]
    memories: int
    pasted_bytes: int
    notices: list[str]


def replay_chats(session: Session, most: int) -> Replay:
    """Newest first. A session in which the person said nothing is no chat."""
    notices = prepare(session)
    wait_for_vectors(session)  # so that the figures do not depend on how far the vectors have got
    library = Library(session)
    entries = library.only_servable(library.entries())
    form = ShortForm(library)
    form.look_up_staleness(entries)
    pasted_bytes = size_of("\n\n".join(map(form.whole, entries)))
    rules = rules_on_any_branch(library)
    chats: list[ReplayedChat] = []
    for transcript in track(newest_transcripts(session), "Replaying"):
        if len(chats) == most:
            break
        chat = _Player(library, transcript, pasted_bytes).play(rules)
        if chat.prompts:
            chats.append(chat)
    return Replay(chats, len(entries), pasted_bytes, notices)


class _Player:
    """One chat, step by step."""

    def __init__(self, library: Library, transcript: Transcript, pasted_bytes: int) -> None:
        self._session = session = library.session
        self._transcript = transcript
        self._pasted_bytes = pasted_bytes
        host = find_host(transcript.host)
        self._injector = _new_chat(session, host)
        self._injector.library = library
        self._keys: set[str] = set()
        updated = time.strftime("%Y-%m-%d %H:%M", time.localtime(transcript.updated))
        self._result = ReplayedChat(transcript.host, transcript.name, updated)
        own_files = [session.root / name for name in host.instruction_files(session.root)]
        self._result.own_files_bytes = sum(file.stat().st_size for file in own_files if file.is_file())

    def play(self, rules: list[Rule]) -> ReplayedChat:
        referee = Referee(rules, self._transcript.workspace)
        for step in self._transcript.steps():
            referee.play(step)
            if isinstance(step, Said):
                self._hear(step)
            elif not self._result.prompts:
                continue
            elif isinstance(step, Compaction):
                self._injector.chat.forget()
                self._start("compaction")
            else:
                self._watch(step)
        referee.end_turn()
        for turn, violation in referee.objections:
            text = masked_line(violation.subject, _SHOWN_LETTERS)
            self._result.refusals.append({"turn": turn, "id": violation.id, "text": text})
        return self._result

    def _start(self, kind: str) -> None:
        self._result.pasted_bytes += self._pasted_bytes
        self._note(kind, "", whole_start(self._injector))

    def _hear(self, said: Said) -> None:
        if said.role != "user" or not said.text or said.key in self._keys:
            return
        if said.key:
            self._keys.add(said.key)
        if not self._result.prompts:
            self._start("start")
        self._result.prompts += 1
        task = Event({"prompt": said.text}).task
        added = self._injector.for_prompt(task) + line_for_correction(self._session, self._injector.chat, task)
        self._note("prompt", said.text, added)

    def _watch(self, call: ToolCall) -> None:
        self._result.tool_calls += 1
        folder = call.folder or str(self._session.root)
        event = Event({"cwd": folder, "tool_input": call.arguments, "error": call.error})
        with suppress(OSError, ValueError):  # a path that no file can have
            action = action_of(root_of(folder, self._transcript.workspace), event)
            if action.error:
                self._act(action._replace(error=""))
            self._act(action)

    def _act(self, action: ToolUse) -> None:
        if added := self._injector.for_action(action):
            self._note(_kind_of(action), action.command or " ".join(action.paths), added)

    def _note(self, kind: str, text: str, added: str) -> None:
        ids = []
        for selection in self._injector.given:
            ids += [piece.entry.memory.id for piece in selection.pieces.values()]
        self._injector.given.clear()
        shown = masked_line(text, _SHOWN_LETTERS)
        arrival = Arrival(self._result.prompts, kind, shown, size_of(added), list(dict.fromkeys(ids)))
        self._result.arrivals.append(arrival)
        self._result.bytes += arrival.bytes


def _kind_of(action: ToolUse) -> str:
    if action.error:
        return "failure"
    if action.command:
        return "command"
    if action.changes_files:
        return "edit"
    return "read"


class BrokenRule(NamedTuple):
    rule: Rule
    violation: Violation


class Trial(NamedTuple):
    text: str = ""
    """All that the agent would be given."""
    sent: Sequence[Piece] = ()
    named: Sequence[Entry] = ()
    """Only pointed to."""
    known: Sequence[Entry] = ()
    """They match, and the chat has them already."""
    objections: Sequence[BrokenRule] = ()


def _new_chat(session: Session, host: Host | None) -> Injector:
    return Injector(session, Chat.unrecorded(), host, host.event_class.room if host else USUAL_ROOM)


def _trial(session: Session, host: Host | None, step: Callable[[Injector], str] | None) -> Trial:
    """What one step brings once a chat has had its start. With no step, what the start brings."""
    injector = _new_chat(session, host)
    text = whole_start(injector)
    if step:
        injector.given.clear()
        text = step(injector)
    sent: list[Piece] = []
    named, reused = [], set()
    for selection in injector.given:
        sent += selection.pieces.values()
        named += selection.pointers
        reused |= selection.reused
    known = filter(None, map(injector.library.find, sorted(reused)))
    return Trial(text, sent, named, list(known))


def try_start(session: Session, host: Host | None) -> Trial:
    return _trial(session, host, None)


def _try_action(session: Session, host: Host | None, action: ToolUse) -> Trial:
    return _trial(session, host, lambda injector: injector.for_action(action))


def try_prompt(session: Session, host: Host | None, prompt: str) -> Trial:
    return _trial(session, host, lambda injector: injector.for_prompt(prompt))


def try_error(session: Session, host: Host | None, output: str) -> Trial:
    return _try_action(session, host, ToolUse(error=output))


def try_path(session: Session, host: Host | None, path: str) -> Trial:
    """What reading a file brings, and what an edit of it would meet. A folder brings the guidance for all of it."""
    paths = _in_project(session, [path])
    if not paths:
        raise UsageError(f"that path is not inside {session.root}. Give one from the top of the project.")
    if path.endswith("/") or os.path.isdir(session.root / paths[0]):
        return _try_action(session, host, ToolUse(folder=paths[0]))
    objections = []
    for rule in enforced_rules(rule_library(session)):
        found = judge([rule], "edited paths", lambda: paths)
        found += [one.violation(paths) for one in requirements_of([rule]) if rule.covers(paths[0])]
        objections += [BrokenRule(rule, violation) for violation in found]
    return _try_action(session, host, ToolUse(paths))._replace(objections=objections)


def try_command(session: Session, host: Host | None, command: str) -> Trial:
    """A command that is refused does not run, and brings nothing else."""
    rules, refusals = check_command_line(session, command)
    if refusals:
        by_text = {(rule.memory.id, rule.quotation): rule for rule in rules}
        return Trial(objections=[BrokenRule(by_text[one.id, one.rule], one) for one in refusals])
    named = _in_project(session, touched_paths({"command": command}, str(session.root)))
    unmet = Ledger(enforced_rules(rule_library(session), "require_command")).unmet_in(command)
    reminders = [BrokenRule(one.rule, one.violation(["If a file that it covers has"])) for one in unmet]
    return _try_action(session, host, ToolUse(named, command))._replace(objections=reminders)


def _in_project(session: Session, paths: list[str]) -> list[str]:
    found = [inside(session.root, str(session.root), path) for path in paths if path.isprintable()]
    return list(filter(None, found))
