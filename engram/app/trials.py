"""What an agent would be given, or refused, at one moment of a new chat. It is the code that the hooks run."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from engram.app.inject import Injector, ToolUse, whole_start
from engram.app.own_files import OwnFiles
from engram.app.refusals import check_command_line
from engram.errors import UsageError
from engram.hosts.edits import inside, touched_paths
from engram.hosts.host import Host
from engram.index.database import Entry
from engram.rules.checks import judge
from engram.rules.enforced import Rule, Violation, enforced_rules, rule_library
from engram.rules.requirements import Ledger, requirements_of
from engram.serving.selection import Piece
from engram.stores.records import Chat
from engram.stores.session import Session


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
