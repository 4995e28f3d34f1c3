"""`learn`: reading a project's past chats. What is sure is queued, and the rest is evidence for an agent."""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from engram import __version__
from engram.approval.lines import candidate_line
from engram.approval.queue import enqueue, without_rejected
from engram.approval.soundness import text_faults
from engram.cache import KeyValueCache
from engram.errors import EngramError
from engram.hosts.past import newest_transcripts
from engram.hosts.transcripts import Transcript
from engram.index.library import Library
from engram.index.patterns import possible_patterns
from engram.index.terms import terms_of
from engram.lazy import OnFirstUse
from engram.memory.naming import fingerprint
from engram.memory.points import points_of
from engram.memory.wording import content_of
from engram.progress import track
from engram.related.compare import neighbours
from engram.rules.checks import ShellLine, judge
from engram.rules.commands import hits_in
from engram.rules.enforced import Rule, rules_on_any_branch
from engram.serving.conditions import entries_for_error
from engram.sources.lessons import (
    Digest,
    Failure,
    Lesson,
    by_error,
    chat_count,
    how_often,
    is_about_the_call,
    is_way_round,
    lessons_from,
    read_chat,
)
from engram.stores.session import Session, open_session, save_targets
from engram.stores.store import Store
from engram.text import counted, letters_of, read_loosely, write_whole

if TYPE_CHECKING:
    import filelock
else:
    filelock = OnFirstUse("filelock")

PROPOSED = "learnt-lessons"
"""A record of the lessons that were proposed, so that none is again, whatever the person did with it."""
_MOST_OF_A_KIND = 8
_MOST_PROPOSED = 10
_WAIT_SECONDS = 60
_FEW_POINTS = 3
_FEWEST_CHATS_ASKING = 3


class Evidence(NamedTuple):
    kind: str
    """failure, correction, instruction, request or breach."""
    text: str
    detail: str = ""


class Learnt(NamedTuple):
    chats: int
    newly_read: int
    lessons: list[Lesson]
    """Those that this run has queued, or would."""
    evidence: list[Evidence]
    silent: list[str]
    """The files of this project's chats that gave no message, as happens when a host changes its format."""


def learn(session: Session, most: int | None = None, dry_run: bool = False) -> Learnt:
    """`most` keeps to so many of the newest chats."""
    (store,) = save_targets(session, "workspace")
    library = Library(session)
    history = _History(store, newest_transcripts(session), rules_on_any_branch(library), most)
    digests = list(history.digests.values())
    met = [failure for digest in digests for failure in digest.failures]
    all_lessons = lessons_from(met, history.has_worked)
    lessons = _new_lessons(library, store, all_lessons)
    if lessons and not dry_run:
        _queue(store.created(), lessons)
    taught = {(one.chat, one.command, one.error) for lesson in all_lessons for one in lesson.met}
    unexplained = [one for one in met if (one.chat, one.command, one.error) not in taught]
    evidence = [*_failures(library, unexplained), *_from_prompts(library, digests)]
    return Learnt(len(digests), history.newly_read, lessons, evidence, history.silent)


class _History:
    """The chats of a project, newest first. One is read again only once it has grown."""

    def __init__(self, store: Store, transcripts: list[Transcript], rules: list[Rule], most: int | None) -> None:
        self._cache = KeyValueCache(store.state_dir / "digests.sqlite")
        self.digests: dict[Transcript, Digest] = {}
        self.silent: list[str] = []
        self.newly_read = 0
        self._worked: dict[Transcript, list[str]] = {}
        keys = {one: ascii((one.host, str(one.path), one.name)) for one in transcripts}
        known = self._cache.get(keys.values())
        learnt = {}
        for transcript in track(transcripts, "Reading chats", long_from=40):
            if len(self.digests) == most:
                break
            state = [__version__, transcript.updated, transcript.size]
            noted_state, data, is_silent = json.loads(known.get(keys[transcript], "[null, null, null]"))
            if noted_state != state:
                data, self._worked[transcript] = read_chat(transcript, rules)
                is_silent = not data.steps and transcript.is_ours()
                learnt[keys[transcript]] = json.dumps([state, data, is_silent])
                self.newly_read += bool(data.prompts)
            self._keep(transcript, Digest.from_json(list(data)), is_silent)
        if learnt:
            self._cache.put(learnt)

    def _keep(self, transcript: Transcript, digest: Digest, is_silent: bool) -> None:
        if digest.prompts:
            dated = [one._replace(time=one.time or transcript.updated, chat=transcript.name) for one in digest.failures]
            self.digests[transcript] = digest._replace(failures=dated)
        elif is_silent:
            self.silent.append(str(transcript.path))

    def has_worked(self, pattern: str, least: int) -> bool:
        """That may take a second reading, so each chat's count is kept."""
        keys = {one: ascii((pattern, one.name, one.updated, one.size)) for one in self.digests}
        counts = self._cache.get(keys.values())
        total = sum(map(int, counts.values()))
        new = {}
        for transcript, key in keys.items():
            if key not in counts and total < least:
                new[key] = str(self._count(pattern, transcript))
                total += int(new[key])
        if new:
            self._cache.put(new)
        return total >= least

    def _count(self, pattern: str, transcript: Transcript) -> int:
        if transcript not in self._worked:
            _, self._worked[transcript] = read_chat(transcript, [])
        lines = self._worked[transcript]
        if not possible_patterns([pattern], "\n".join(lines)):
            return 0
        return sum(bool(hits_in([pattern], line)) for line in lines)


def _new_lessons(library: Library, store: Store, lessons: list[Lesson]) -> list[Lesson]:
    proposed = _proposed(store)
    lessons = [one for one in lessons if one.key not in proposed]
    unrejected = without_rejected([store], [lesson.candidate for lesson in lessons])
    new = [one for one in lessons if one.candidate in unrejected and not _is_stored(library, one) and _is_sound(one)]
    return sorted(new, key=lambda lesson: -chat_count(lesson.met))[:_MOST_PROPOSED]


def _is_answered(library: Library, failure: Failure) -> bool:
    """Whether a memory refuses the command, or comes with the error."""
    rules = rules_on_any_branch(library, "forbid_command")
    refusals = judge(rules, "command", partial(ShellLine, failure.command))
    return bool(refusals or entries_for_error(library, failure.error))


def _is_stored(library: Library, lesson: Lesson) -> bool:
    if library.find(lesson.candidate.id) or _is_answered(library, lesson.met[0]):
        return True
    # Guidance that only lists the command among others has not kept the agent from the mistake.
    texts = [content_of(entry.memory) for entry in neighbours(library, lesson.candidate.text)]
    return any(letters_of(lesson.fix) in letters_of(text) and len(points_of(text)) <= _FEW_POINTS for text in texts)


def _is_sound(lesson: Lesson) -> bool:
    return not text_faults(candidate_line(lesson.candidate))


def _proposed(store: Store) -> list[str]:
    return read_loosely(store.state_dir / PROPOSED).splitlines()


def _queue(store: Store, lessons: list[Lesson]) -> None:
    """Each is a proposal of its own. Its id comes from its key, so two runs at once queue it once."""
    for lesson in lessons:
        enqueue(store, [lesson.candidate], f"it failed {how_often(lesson.met)}", f"learnt-{fingerprint(lesson.key)}")
    keys = _proposed(store) + [lesson.key for lesson in lessons]
    write_whole(store.state_dir / PROPOSED, "".join(f"{key}\n" for key in keys))


def _may_be_avoidable(group: list[Failure]) -> bool:
    """False for a failure that the agent mostly answered with more edits, unless it is about the call and common."""
    if is_about_the_call(group[0].error) and chat_count(group) >= _FEWEST_CHATS_ASKING:
        return True
    return 2 * sum(one.was_edited_away for one in group) < len(group)


def _failures(library: Library, met: list[Failure]) -> Iterator[Evidence]:
    groups = filter(_may_be_avoidable, by_error(met))
    unanswered = (group for group in groups if not _is_answered(library, group[0]))
    for group in islice(unanswered, _MOST_OF_A_KIND):
        mended = [one for one in group if one.retry and not is_way_round(one)]
        example = min(mended or group, key=lambda failure: len(failure.command))
        detail = how_often(group)
        if mended and example.step:
            detail += f"; once it worked after `{example.step}`"
        elif mended:
            detail += f"; then `{example.retry}` worked"
        yield Evidence("failure", f"`{example.command}` gave: {example.error}", detail)


def _from_prompts(library: Library, digests: Sequence[Digest]) -> Iterator[Evidence]:
    corrections = dict(pair for digest in digests for pair in digest.corrections)
    for said, step in islice(corrections.items(), _MOST_OF_A_KIND):
        yield Evidence("correction", said, f"after `{step}`")
    instructions = dict.fromkeys(text for digest in digests for text in digest.instructions)
    for text in islice((text for text in instructions if not _is_said(library, text)), _MOST_OF_A_KIND):
        yield Evidence("instruction", text)
    wordings: dict[frozenset[str], list[str]] = defaultdict(list)
    for digest in digests:
        for terms, text in {frozenset(terms_of(text)): text for text in digest.requests}.items():
            wordings[terms].append(text)
    recurring = [texts for texts in wordings.values() if len(texts) >= _FEWEST_CHATS_ASKING]
    for texts in sorted(recurring, key=len, reverse=True)[:_MOST_OF_A_KIND]:
        yield Evidence("request", Counter(texts).most_common(1)[0][0], f"typed in {len(texts)} chats")
    breaches = [pair for digest in digests for pair in digest.breaches if library.find(pair[0])]
    for name, count in Counter(name for name, _ in breaches).most_common(_MOST_OF_A_KIND):
        yield Evidence("breach", name, f"{counted(count, 'time')}, as in: {dict(reversed(breaches))[name]}")


def _is_said(library: Library, text: str) -> bool:
    """Whether a memory is a part of what was typed."""
    return any(letters_of(content_of(entry.memory)) in letters_of(text) for entry in neighbours(library, text))


def _in_background(folder: str, profile: str) -> None:
    """As a chat ends. One run at a time is enough, since the next reads what this one leaves."""
    with suppress(filelock.Timeout, EngramError, OSError):
        session = open_session(Path(folder), profile or None)
        with filelock.FileLock(session.store("workspace").state_dir / "learning.lock", timeout=_WAIT_SECONDS):
            learn(session)


if __name__ == "__main__":
    _in_background(*sys.argv[1:])
