"""A project's past chats, and what today's checks would have said in them."""

from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from engram.git.discovery import worktree_roots
from engram.hosts.edits import edit_violations, edited_paths
from engram.hosts.host import Host, all_hosts
from engram.hosts.transcripts import Said, Step, ToolCall, Transcript, Workspace
from engram.rules.checks import ShellLine, fields_reading, judge
from engram.rules.enforced import Rule, Violation
from engram.rules.requirements import Ledger
from engram.stores.session import Session


def searched_hosts() -> list[Host]:
    return [host for host in all_hosts() if host.has_transcripts]


def newest_transcripts(session: Session) -> list[Transcript]:
    workspace = _workspace_of(session)
    transcripts: list[Transcript] = []
    for host in searched_hosts():
        transcripts += host.transcripts(workspace)
    return sorted(transcripts, key=attrgetter("updated"), reverse=True)


def _workspace_of(session: Session) -> Workspace:
    if not session.project:
        return Workspace([session.root.resolve()], has_subfolders=bool(session.workspace))
    roots = worktree_roots(session.project)
    return Workspace([root.resolve() for root in (session.root, *roots)])


def root_of(folder: str, workspace: Workspace) -> Path:
    """The top of the worktree that a chat was held in."""
    path = Path(folder).resolve()
    return next((place for place in (path, *path.parents) if place in workspace.roots), workspace.roots[0])


class Objection(NamedTuple):
    turn: int
    """How many prompts had been typed by then."""
    violation: Violation


class Referee:
    """Follows one past chat with the code that enforces. It knows of the files that tools edited, and of no others."""

    def __init__(self, rules: Sequence[Rule], workspace: Workspace) -> None:
        self.objections: list[Objection] = []
        self.turns = 0
        self._rules = rules
        self._for_commands = [rule for rule in rules if any(map(rule.memory.items, fields_reading("command")))]
        self._workspace = workspace
        self._ledger = Ledger(rules)
        self._branch: str | None = None
        self._now = 0
        self._turn_start = 0
        self._uncommitted: set[str] = set()

    def play(self, step: Step) -> None:
        self._now += 2
        if isinstance(step, Said) and step.role == "user" and step.text:
            self.end_turn()
            self.turns += 1
        elif isinstance(step, ToolCall):
            self._branch = step.branch or None
            with suppress(OSError, ValueError):  # a path that no file can have
                self._watch(step)

    def end_turn(self) -> None:
        self._note(self._ledger.at_turn_end(self._turn_start, self._now, True, self._uncommitted).violations)
        self._turn_start = self._now + 1

    def _watch(self, call: ToolCall) -> None:
        if line := call.command:
            self._note(judge(self._for_commands, "command", lambda: ShellLine(line, lambda position: self._branch)))
            self._note(self._ledger.before_command(self._ledger.unmet_in(line), self._now).violations)
            if call.result.may_have_succeeded:
                self._ledger.note_success(line, self._now)
                if "git commit" in line:
                    self._uncommitted.clear()
        elif call.edits and not call.result.failed:
            root = root_of(call.folder, self._workspace)
            self._note(edit_violations(self._rules, call.edits, root, is_past=True))
            paths = edited_paths(call.edits, root)
            self._ledger.note_changes(dict.fromkeys(paths, self._now))
            self._uncommitted.update(paths)

    def _note(self, found: list[Violation]) -> None:
        """Once for each rule that counts on the branch, however many lines broke it."""
        if not found:
            return
        counting = {rule.memory.id for rule in self._rules if rule.counts_on(lambda: self._branch)}
        first = {violation.id: violation for violation in reversed(found) if violation.id in counting}
        self.objections += [Objection(self.turns, violation) for violation in first.values()]
