"""`doctor`, `status` and `stats`."""

from dataclasses import asdict
from datetime import datetime

import click

from engram.app.load import no_memories, reading_notices
from engram.app.stats import MemoryStats, memory_stats
from engram.cli.base import Reply, command, invocation
from engram.cli.options import dry_run_option, flag, scope_argument, scope_option
from engram.errors import FAILED_CHECK, Finding
from engram.index.library import Library
from engram.stores.session import Session
from engram.text import counted, did, first_lines

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}

_MOST_SHOWN = 30
_ROW = "{:>6}  {:>7}  {:>10}  {:>9}  {:<16}  {}"


@command("doctor", "engram doctor", "engram doctor --fix")
@scope_argument
@flag("--strict", help="Fail on warnings too.")
@flag("--fix", help="Make every repair that is safe: hooks, links, generated files, the model and the index.")
@dry_run_option
def doctor_command(session: Session, scope: str | None, strict: bool, fix: bool, dry_run: bool) -> Reply:
    """Check git, stores, hooks and agents, and name each fix.

    --fix changes no memory and no text of yours, and then says what is left for you.
    """
    from engram.app.doctor import diagnose, repair  # `status` needs little of what this loads

    findings = diagnose(session, scope)
    repairs = []
    if fix:
        done = repair(session, findings, dry_run)
        changed = [outcome for outcome in done.outcomes if outcome.status != "unchanged"]
        repairs = done.notes + [f"{did('Refreshed', 'refresh', dry_run)} {one.plan.store.root}" for one in changed]
        invocation().notices = [notice for notice in invocation().notices if "doctor --fix" not in notice]
        findings = diagnose(session.refreshed(), scope)
    # The session's notices are among the findings.
    invocation().notices = [notice for notice in invocation().notices if notice not in session.notices]
    text = "\n".join([*repairs, *map(_finding_text, findings)])
    data = {"findings": [finding._asdict() for finding in findings], "repairs": repairs}
    severities = ("error", "warning") if strict else ("error",)
    failing = [finding.message for finding in findings if finding.severity in severities]
    if failing:
        return Reply(data, text, FAILED_CHECK, "; ".join(failing))
    return Reply(data, text)


def _finding_text(finding: Finding) -> str:
    severity = click.style(f"{finding.severity:8}", fg=_COLOURS[finding.severity])
    text = f"{severity}{finding.subject}: {finding.message}"
    if finding.fix and finding.severity != "ok":
        text += f"\n        fix: {finding.fix}"
    return text


@command("status", "engram status")
def status_command(session: Session) -> Reply:
    """Show each store, what waits for you, and the next step."""
    from engram.app.first_steps import next_step  # `stats` needs little of what these load
    from engram.app.status import status, status_text

    state = status(session)
    step = next_step(session, state)
    if not step:
        return Reply(asdict(state) | {"next": None}, f"{status_text(state)}\nNothing needs you now.")
    return Reply(asdict(state) | {"next": step._asdict()}, f"{status_text(state)}\n{step}")


def _name(one: MemoryStats) -> str:
    if one.scope == "workspace":
        return one.id
    return f"{one.id} ({one.scope})"


def _row(one: MemoryStats) -> str:
    last = datetime.fromisoformat(one.last_used or "").astimezone()
    counts = [f"{count:,}" for count in (one.served, one.refused, one.overridden, one.bytes)]
    return _ROW.format(*counts, f"{last:%Y-%m-%d %H:%M}", _name(one))


def _block(heading: str, lines: list[str], most: int) -> str:
    if not lines:
        return ""
    return "\n".join([heading, *first_lines(lines, most, "--all shows them.")])


@command("stats", "engram stats", "engram stats --scope workspace --json")
@flag("--all", "shows_all", help=f"Show more than {_MOST_SHOWN} of each list.")
@scope_option
def stats_command(session: Session, shows_all: bool, scope: str | None) -> Reply:
    """Show which memories are used, and which never are.

    It counts how often each was given to an agent, refused something, or required a step that the agent then went on
    without. The counts are this clone's own, and are never committed.
    """
    library = Library(session, session.layers(scope))
    stats = memory_stats(library)
    never_used = [one for one in stats if not one.last_used]
    most = len(stats) if shows_all else _MOST_SHOWN
    rows = [_row(one) for one in stats if one.last_used]
    names = [f"  {_name(one)}" for one in never_used]
    blocks = [
        _block(_ROW.format("Served", "Refused", "Overridden", "Bytes", "Last used", "Memory"), rows, most),
        _block(f"Never used ({counted(len(names), 'memory')}):", names, most),
    ]
    text = "\n\n".join(filter(None, blocks)) or no_memories(library)
    data = {"memories": [one._asdict() for one in stats], "never_used": [one.id for one in never_used]}
    return Reply(data, text, notices=reading_notices(library))
