"""init, upgrade and completion."""

import click
from click.shell_completion import get_completion_class

from engram.app.doctor.status import status
from engram.app.init import setup
from engram.app.init.sharing import share
from engram.app.init.upgrade import upgrade
from engram.app.next_step import Step, next_step, step_text
from engram.approval.gate import Outcome
from engram.cli.base import Reply, command, joined
from engram.cli.dialogue import decider, outcomes_reply, say
from engram.cli.options import choice, comma_list, dry_run_option, flag
from engram.cli.welcome import can_ask, welcome
from engram.errors import WAITING, UsageError
from engram.stores.session import Session
from engram.text import counted

_FIRST_SAVE = Step('engram save rule "…"', "adds a memory")


@command("init", "engram init", "engram init --private", "engram init --shared")
@flag("--private", help="Keep memory in a repository of its own; nothing shows in the project.")
@flag("--shared", help="Turn private memory into memory that the project tracks, after a preview.")
@flag("-a", "--accept-all", help="Ask nothing; with --shared, approve in advance.")
@flag("--no-hooks", help="Do not set up git to check commits and merge memories.")
@flag("--no-model", help="Do not fetch the model that matches by meaning; match by words alone.")
@flag("--global-only", help="Set up the global store instead of a workspace.")
@click.option("--global-path", metavar="FOLDER", help="Where the default global store lives.")
@click.option("--global-remote", metavar="URL", help="The remote that `sync` uses.")
@dry_run_option
def init_command(
    session: Session,
    private: bool,
    shared: bool,
    accept_all: bool,
    no_hooks: bool,
    no_model: bool,
    global_only: bool,
    global_path: str | None,
    global_remote: str | None,
    dry_run: bool,
    # These three are hidden, and come from the table in moving.py.
    global_branch: str | None,
    scope: str | None,
    skillset: str | None,
) -> Reply:
    """Set up memory for this project, or for this clone of it.

    It commits a small folder for the memories, installs git hooks, and once fetches a small model that matches tasks to
    memories. At a terminal it then offers to import your AGENTS.md and the like, and to link your coding agents. A
    store of the TypeScript engram is adopted. Running it again is harmless.
    """
    if shared and (private or global_only):
        raise UsageError("--shared goes with neither --private nor --global-only.")
    sharing = []
    if shared:
        sharing = share(session, decider(accept_all, dry_run), dry_run)
        session = session.refreshed()
        if sharing and session.store("workspace").is_private:
            return _still_private_reply(sharing, dry_run)
    settings = {
        "global_path": global_path,
        "global_git.remote_url": global_remote,
        "global_git.branch": global_branch,
        "scope": scope,
    }
    session = setup.with_settings(session, settings, dry_run)
    if global_only:
        done = setup.init_global(session, model=not no_model, dry_run=dry_run)
    else:
        done = setup.init(session, private=private, hooks=not no_hooks, model=not no_model, dry_run=dry_run)
    if skillset:
        done.notes += setup.link_hosts(session, comma_list([skillset]), dry_run)
    reply = _changes_reply(sharing + done.outcomes, done.notes)
    data = {"path": done.store.root, "private": done.store.is_private, "memories": done.memories, "locked": done.locked}
    reply = reply._replace(data=reply.data | data)
    if dry_run:
        return reply
    if any(outcome.is_waiting for outcome in done.outcomes):
        return reply._replace(text=joined(reply.text, "Not set up yet. Fix that, then run `engram init` again."))
    if reply.exit_code:
        return reply
    text = joined(reply.text, _ready_text(done))
    if global_only:
        return reply._replace(text=joined(text, step_text(_FIRST_SAVE)))
    if accept_all or done.locked or not can_ask():
        return reply._replace(text=joined(text, _next_text(session.refreshed())))
    say(text)
    welcome(session.refreshed())
    return reply._replace(text="\n" + _next_text(session.refreshed()))


def _ready_text(done: setup.Setup) -> str:
    if done.locked:
        return f"Engram is set up in {done.store.root}, but cannot read its {counted(done.locked, 'encrypted memory')}."
    return f"Engram is ready in {done.store.root} with {counted(done.memories, 'memory')}."


def _next_text(session: Session) -> str:
    return step_text(next_step(session, status(session)) or _FIRST_SAVE)


def _still_private_reply(outcomes: list[Outcome], dry_run: bool) -> Reply:
    if outcomes[0].status != "previewed" or dry_run:
        return outcomes_reply(outcomes)
    cause = "no answer was given"
    text = f"Nothing was shared: {cause}. Run it at a terminal, or add -a."
    return outcomes_reply(outcomes)._replace(text=text, exit_code=WAITING, failure=cause)


@command("completion", 'eval "$(engram completion bash)"', needs_session=False)
@click.argument("shell", type=choice("bash", "zsh", "fish", "powershell"), default="bash")
def completion_command(shell: str) -> Reply:
    """Print the script that completes commands in your shell."""
    completer = get_completion_class(shell)
    assert completer
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "engram", "_ENGRAM_COMPLETE").source()
    return Reply({"shell": shell, "script": script}, script)


@command("upgrade", "engram upgrade --plan", "engram upgrade --latest")
@flag("--plan", "--dry-run", "--review", "dry_run", help="Show what would change.")
@flag("--latest", help="Also rewrite the entries that `link` manages in each linked host.")
def upgrade_command(session: Session, dry_run: bool, latest: bool) -> Reply:
    """Refresh generated files, and adopt TypeScript stores.

    Memories and hand-written text are never changed.
    """
    done = upgrade(session, dry_run, latest)
    reply = _changes_reply(done.outcomes, done.notes)
    return reply._replace(text=reply.text or "Everything is up to date.")


def _changes_reply(outcomes: list[Outcome], notes: list[str]) -> Reply:
    changed = [outcome for outcome in outcomes if outcome.status != "unchanged"]
    reply = outcomes_reply(changed, "")
    text = joined(reply.text, *notes)
    if reply.exit_code or any(outcome.status == "previewed" for outcome in changed):  # its last line is the verdict
        text = joined(*notes, reply.text)
    notices = [notice for notice in reply.notices if notice not in text]
    return reply._replace(data=reply.data | {"notes": notes}, text=text, notices=notices)
