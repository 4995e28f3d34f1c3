"""Trying past chats, or one moment of a new one, against the memories, through the code that the hooks run.

Each chat is an unrecorded one, and nothing is counted or proposed.
"""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from engram.app.inject import Injector, ToolUse, whole_start
from engram.app.learn import line_for_correction
from engram.app.own_files import OwnFiles
from engram.app.refusals import check_command_line
from engram.app.reindex import prepare, wait_for_vectors
from engram.app.responses import action_of
from engram.errors import UsageError
from engram.hosts.catalog import find_host
from engram.hosts.edits import inside, touched_paths
from engram.hosts.events import Event
from engram.hosts.host import Host
from engram.hosts.past import Referee, newest_transcripts, root_of
from engram.hosts.transcripts import Compaction, Said, Step, ToolCall, Transcript
from engram.index.database import Entry
from engram.index.library import Library
from engram.progress import track
from engram.rules.checks import judge
from engram.rules.enforced import Rule, Violation, enforced_rules, rule_library, rules_on_any_branch
from engram.rules.requirements import Ledger, requirements_of
from engram.secrets.masking import mask
from engram.serving.selection import Piece
from engram.serving.short_form import ShortForm
from engram.stores.records import Chat
from engram.stores.session import Session
from engram.text import cut, size_of

_SHOWN_LETTERS = 200
_MASKED_LETTERS = 16_000
"""Far more than is shown, so that a cut cannot hide a credential from the masking."""


class Arrival(NamedTuple):
    turn: int
    """How many prompts had been typed by then."""
    kind: str
    """start, compaction, prompt, command, failure, read or edit."""
    text: str
    """The prompt, command or paths; masked and shortened."""
    bytes: int
    memories: list[str]


class ReplayedChat(NamedTuple):
    host: str
    id: str
    updated: str
    prompts: int
    tool_calls: int
    arrivals: list[Arrival]
    """The start, every prompt, and the tool calls that brought something."""
    bytes: int
    pasted_bytes: int
    """Of all memories, pasted at the start and again after each compaction."""
    own_files_bytes: int
    """Of the instruction files that the host reads by itself. Hooks do not repeat what they say."""
    refusals: list[dict[str, str | int]]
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
        player = _Player(library, transcript, rules)
        for step in transcript.steps():
            player.play(step)
        if player.prompts:
            chats.append(player.result(pasted_bytes))
    return Replay(chats, len(entries), pasted_bytes, notices)


class _Player:
    """One chat, step by step."""

    def __init__(self, library: Library, transcript: Transcript, rules: list[Rule]) -> None:
        self._library = library
        self._session = library.session
        self._transcript = transcript
        self._referee = Referee(rules, transcript.workspace)
        self._host = find_host(transcript.host)
        self._own_files = OwnFiles(self._session, self._host)
        self._chat = Chat.unrecorded()
        self._arrivals: list[Arrival] = []
        self._keys: set[str] = set()
        self._starts = 0
        self._tool_calls = 0
        self.prompts = 0

    def play(self, step: Step) -> None:
        self._referee.play(step)
        if isinstance(step, Said):
            self._hear(step)
        elif not self.prompts:
            return
        elif isinstance(step, Compaction):
            self._chat.forget()
            self._start("compaction")
        else:
            self._watch(step)

    def _injector(self) -> Injector:
        injector = Injector(self._session, self._chat, self._own_files.lines_for, self._host.event_class.room)
        injector.library = self._library
        return injector

    def _start(self, kind: str) -> None:
        self._starts += 1
        injector = self._injector()
        self._note(kind, "", whole_start(injector), injector)

    def _hear(self, said: Said) -> None:
        if said.role != "user" or not said.text or said.key in self._keys:
            return
        if said.key:
            self._keys.add(said.key)
        if not self.prompts:
            self._start("start")
        self.prompts += 1
        task = Event({"prompt": said.text}).task
        injector = self._injector()
        added = injector.for_prompt(task) + line_for_correction(self._session, self._chat, task)
        self._note("prompt", said.text, added, injector)

    def _watch(self, call: ToolCall) -> None:
        self._tool_calls += 1
        folder = call.folder or str(self._session.root)
        event = Event({"cwd": folder, "tool_input": call.arguments, "error": call.error})
        with suppress(OSError, ValueError):  # a path that no file can have
            action = action_of(root_of(folder, self._transcript.workspace), event)
            if action.error:
                self._act(action._replace(error=""))
            self._act(action)

    def _act(self, action: ToolUse) -> None:
        injector = self._injector()
        added = injector.for_action(action)
        if added:
            self._note(_kind_of(action), action.command or " ".join(action.paths), added, injector)

    def _note(self, kind: str, text: str, added: str, injector: Injector) -> None:
        ids = [piece.entry.memory.id for piece in injector.sent]
        self._arrivals.append(Arrival(self.prompts, kind, _shown(text), size_of(added), list(dict.fromkeys(ids))))

    def result(self, pasted_bytes: int) -> ReplayedChat:
        self._referee.end_turn()
        refusals: list[dict[str, str | int]] = []
        for turn, violation in self._referee.objections:
            refusals.append(
                {"turn": turn, "id": violation.id, "text": _shown(violation.due or violation.command or violation.path)}
            )
        root = self._session.root
        own_files = [root / name for name in self._host.instruction_files(root)]
        return ReplayedChat(
            host=self._transcript.host,
            id=self._transcript.name,
            updated=time.strftime("%Y-%m-%d %H:%M", time.localtime(self._transcript.updated)),
            prompts=self.prompts,
            tool_calls=self._tool_calls,
            arrivals=self._arrivals,
            bytes=sum(arrival.bytes for arrival in self._arrivals),
            pasted_bytes=pasted_bytes * self._starts,
            own_files_bytes=sum(file.stat().st_size for file in own_files if file.is_file()),
            refusals=refusals,
        )


def _kind_of(action: ToolUse) -> str:
    if action.error:
        return "failure"
    if action.command:
        return "command"
    if action.changes_files:
        return "edit"
    return "read"


def _shown(text: str) -> str:
    masked = mask(text[:_MASKED_LETTERS].encode("utf-8", "replace").decode())
    return "".join(filter(str.isprintable, cut(masked, _SHOWN_LETTERS)))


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


def _injector(session: Session, host: Host | None, chat: Chat) -> Injector:
    """With no host, the chat is one that reads no file by itself."""
    if not host:
        return Injector(session, chat)
    return Injector(session, chat, OwnFiles(session, host).lines_for, host.event_class.room)


def _trial_of(injector: Injector, text: str) -> Trial:
    known = filter(None, map(injector.library.find, sorted(injector.reused)))
    return Trial(text, injector.sent, injector.named, list(known))


def try_start(session: Session, host: Host | None) -> Trial:
    injector = _injector(session, host, Chat.unrecorded())
    return _trial_of(injector, whole_start(injector))


def _after_start(session: Session, host: Host | None, answer: Callable[[Injector], str]) -> Trial:
    chat = Chat.unrecorded()
    whole_start(_injector(session, host, chat))
    injector = _injector(session, host, chat)
    return _trial_of(injector, answer(injector))


def _try_action(session: Session, host: Host | None, action: ToolUse) -> Trial:
    return _after_start(session, host, lambda injector: injector.for_action(action))


def try_prompt(session: Session, host: Host | None, prompt: str) -> Trial:
    return _after_start(session, host, lambda injector: injector.for_prompt(prompt))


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
