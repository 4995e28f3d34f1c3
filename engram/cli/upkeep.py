"""doctor and upgrade."""

import click

from engram.app import upgrading
from engram.app.doctor import diagnose
from engram.cli.asking import outcomes_reply
from engram.cli.base import Reply, command
from engram.cli.options import flag, ignored_flag, scope_argument
from engram.errors import FAILED_CHECK
from engram.stores.session import Session

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@command("doctor", "engram doctor")
@scope_argument
@flag("--strict", help="Fail on warnings too.")
def doctor(session: Session, scope: str | None, strict: bool) -> Reply:
    """Check git, stores, hooks and agents, and name each fix."""
    findings = diagnose(session, scope)
    session.notices.clear()  # they are among the findings
    lines = [
        f"{click.style(f'{one.severity:8}', fg=_COLOURS[one.severity])}{one.subject}: {one.message}"
        + (f"\n        fix: {one.fix}" if one.fix and one.severity != "ok" else "")
        for one in findings
    ]
    failing = [one.message for one in findings if one.severity == "error" or (strict and one.severity != "ok")]
    data = {"findings": [one._asdict() for one in findings]}
    return Reply(data, "\n".join(lines), FAILED_CHECK if failing else 0, "; ".join(failing))


@command("upgrade", "engram upgrade --plan", "engram upgrade --latest")
@flag("--plan", "--dry-run", "--review", "dry_run", help="Show what would change.")
@flag("--latest", help="Also rewrite the entries that `link` manages in each linked host.")
@flag("--self", "itself", hidden=True)
@click.option("--target", hidden=True, expose_value=False)
@ignored_flag(
    "--memory-only", "--global-skillsets-only", "--configs-only", "--migrate-memories", "--no-migrate-memories"
)
def upgrade(session: Session, dry_run: bool, latest: bool, itself: bool) -> Reply:
    """Refresh generated files, and adopt TypeScript stores.

    Memories and hand-written text are never changed.
    """
    if itself:
        session.notices.append(
            "Engram does not update its own package; use `pipx upgrade engram-git` or `uv tool upgrade engram-git`."
        )
    done = upgrading.upgrade(session, dry_run, latest)
    changed = [outcome for outcome in done.outcomes if outcome.status != "unchanged"]
    reply = outcomes_reply(changed, "" if done.notes else "Everything is up to date.")
    return reply._replace(
        data=reply.data | {"notes": done.notes}, text="\n".join(filter(None, [reply.text, *done.notes]))
    )
