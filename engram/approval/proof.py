"""What a check would have done in this project: to its files, its recent commits and its past chats.

It is the code that enforces, run over a bounded part of each, so that a preview takes under a second.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from engram.git.changes import FileChange, recent_changes
from engram.git.objects import File, Objects
from engram.git.repo import Repo
from engram.hosts.past import Referee, newest_transcripts
from engram.index.globs import matches
from engram.index.patterns import possible_patterns
from engram.memory.model import Memory
from engram.rules.checks import fields_reading, judge
from engram.rules.enforced import Rule
from engram.rules.lines import violations
from engram.rules.requirements import requirements_of
from engram.secrets.masking import masked_line
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX
from engram.text import counted, decode_loosely

_MOST_FILES = 5000
_MOST_FILE_BYTES = 12_000_000
_LARGEST_FILE = 500_000
_MOST_COMMITS = 50
_MOST_PATCH_BYTES = 2_000_000
_MOST_CHATS = 30
_MOST_CHAT_BYTES = 12_000_000
_MOST_SHOWN = 3
_SHOWN_LENGTH = 100


@dataclass
class Tally:
    """How often a check would have spoken, out of how many chances, and the first few times."""

    count: int = 0
    of: int = 0
    first: list[str] = field(default_factory=list)
    is_partial: bool = False
    """Whether there was more than could be looked at."""

    def add(self, shown: str) -> None:
        self.count += 1
        if len(self.first) < _MOST_SHOWN:
            self.first.append(masked_line(shown, _SHOWN_LENGTH))

    def told(self, sentence: str) -> list[str]:
        return [sentence, *(f"  {shown}" for shown in self.first)]


@dataclass
class Proof:
    """A part is None where no check of the memory could speak."""

    lines: Tally | None = None
    """Of the files that were read."""
    files: Tally | None = None
    """Those that are protected or covered, of all."""
    commits: Tally | None = None
    chats: Tally = field(default_factory=Tally)
    turns: int = 0
    """In the chats that were read."""

    def sentences(self) -> Iterator[str]:
        if self.lines:
            matches = "line matches" if self.lines.count == 1 else "lines match"
            limit = f" in the first {self.lines.of:,} files" if self.lines.is_partial else ""
            yield from self.lines.told(f"{self.lines.count} existing {matches}{limit}; only added lines are refused")
        if self.files:
            yield from self.files.told(f"It covers {self.files.count:,} of {counted(self.files.of, 'tracked file')}")
        if self.commits:
            recent = counted(self.commits.of, "commit")
            yield from self.commits.told(f"It would have stopped {self.commits.count} of the last {recent}")
        if self.chats.of:
            where = f"{counted(self.chats.of, 'past chat')} ({counted(self.turns, 'turn')})"
            yield from self.chats.told(f"It would have spoken {counted(self.chats.count, 'time')} in {where}")
        else:
            yield "There is no past chat here to try it on"


class Prover:
    """Proves all the checks of one plan together, and only once a preview asks."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._memories: dict[str, Memory] = {}

    def add(self, memory: Memory) -> Callable[[], Proof]:
        self._memories[memory.id] = memory
        return lambda: self._proofs[memory.id]

    @cached_property
    def _proofs(self) -> dict[str, Proof]:
        rules = list(map(Rule.on_trial, self._memories.values()))
        proofs = {name: Proof() for name in self._memories}
        project = self._session.project
        if project and not project.sha256 and project.resolve("HEAD"):
            objects = Objects(project)
            _try_on_files(rules, objects, project.commit_of("HEAD"), proofs)
            _try_on_commits(rules, objects, project, proofs)
        _try_on_chats(rules, self._session, proofs)
        return proofs


def _text_of(objects: Objects, blob: str) -> str:
    """Empty for what is binary, very large, or not in a partial clone."""
    data = objects.read(blob) if objects.has(blob) else b""
    return "" if len(data) > _LARGEST_FILE or b"\0" in data[:8000] else decode_loosely(data)


def _try_on_files(rules: Sequence[Rule], objects: Objects, head: str, proofs: dict[str, Proof]) -> None:
    for_paths = [rule for rule in rules if "protect" in rule.compiled or (rule.globs and any(requirements_of([rule])))]
    for_lines = [rule for rule in rules if rule.memory.items("forbid")]
    if not for_paths and not for_lines:
        return
    files = {path: file for path, file in objects.files(head) if not path.startswith(WORKSPACE_PREFIX)}
    for rule in for_paths:
        tally = proofs[rule.memory.id].files = Tally(of=len(files))
        for path in files:
            if matches(rule.compiled.get("protect") or rule.globs or [], path):
                tally.add(path)
    for name, tally in _forbidden_lines(for_lines, objects, files).items():
        proofs[name].lines = tally


def _forbidden_lines(rules: Sequence[Rule], objects: Objects, files: dict[str, File]) -> dict[str, Tally]:
    tallies = {rule.memory.id: Tally() for rule in rules}
    patterns = [pattern for rule in rules for pattern in rule.memory.items("forbid")]
    covered = [path for path, file in files.items() if file.is_regular and any(rule.covers(path) for rule in rules)]
    room, read = _MOST_FILE_BYTES, 0
    for path in covered[:_MOST_FILES]:
        if room <= 0:
            break
        text = _text_of(objects, files[path].blob)
        room -= len(text)
        read += 1
        if possible_patterns(patterns, text):
            lines = text.split("\n")
            as_if_added = FileChange(path, path, [], list(enumerate(lines, 1)), partial(str, text))
            for violation in violations(rules, [as_if_added]):
                tallies[violation.id].add(f"{path}:{violation.line}: {lines[violation.line - 1].strip()}")
    for tally in tallies.values():
        tally.of, tally.is_partial = read, read < len(covered)
    return tallies


def _try_on_commits(rules: Sequence[Rule], objects: Objects, project: Repo, proofs: dict[str, Proof]) -> None:
    """A required change is judged as if each commit had been a pull request."""
    rules = [rule for rule in rules if any(map(rule.memory.items, fields_reading("changes", "changed paths")))]
    if not rules:
        return

    def read(commit: str, path: str) -> str:
        file = objects.file(commit, path)
        return _text_of(objects, file.blob) if file else ""

    recent = recent_changes(project, _MOST_COMMITS, _MOST_PATCH_BYTES, read)
    commits = [one for one in recent if not all(change.old_path.startswith(WORKSPACE_PREFIX) for change in one.changes)]
    tallies = {rule.memory.id: Tally(of=len(commits)) for rule in rules}
    for commit in commits:
        found = judge(rules, "changes", partial(list, commit.changes))
        found += judge(rules, "changed paths", partial(list, [one.path or one.old_path for one in commit.changes]))
        for name in {violation.id for violation in found}:
            tallies[name].add(f"{commit.id[:8]} {commit.subject}")
    for name, tally in tallies.items():
        proofs[name].commits = tally


def _try_on_chats(rules: Sequence[Rule], session: Session, proofs: dict[str, Proof]) -> None:
    room, chats = _MOST_CHAT_BYTES, 0
    for transcript in newest_transcripts(session):
        if chats == _MOST_CHATS:
            return
        if transcript.size > room:
            continue
        room -= transcript.size
        referee = Referee(rules, transcript.workspace)
        for step in transcript.steps():
            referee.play(step)
        referee.end_turn()
        chats += bool(referee.turns)
        for proof in proofs.values():
            proof.chats.of = chats
            proof.turns += referee.turns
        for _, violation in referee.objections:
            proofs[violation.id].chats.add(violation.subject)
