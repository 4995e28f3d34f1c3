"""Setting up and leaving: `init` and its first run at a terminal, `upgrade` and `uninstall`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from engram.app.first_steps import NextStep, next_step
from engram.app.init import UNIGNORE, Setup, ignoring_rule, init, init_global, share, stop_ignoring, with_settings
from engram.app.lessons import learn
from engram.app.link import installed_hosts, is_home, link, linked_hosts, shown_path
from engram.app.move_back import move_back, plan_move_back
from engram.app.status import status
from engram.app.take_control import Import, drop_queued_reimport, plan_import, propose_imports
from engram.app.uninstall import Uninstalled, plan_uninstall, uninstall
from engram.app.unread import unread_guidance
from engram.app.upgrade import upgrade
from engram.approval.decision import WORD_ANSWERS
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.preview import visible
from engram.cli.base import Reply, at_terminal, command, invocation, joined
from engram.cli.dialogue import decider, outcomes_reply, say, typed_line
from engram.cli.link import change_lines
from engram.cli.options import choice, comma_list, dry_run_option, flag
from engram.cli.take_control import table_text
from engram.errors import WAITING, EngramError, UsageError, explain
from engram.hosts.host import Host
from engram.index.library import Library
from engram.sources.finding import SourceChoice
from engram.sources.moved import files_with_a_note
from engram.sources.orders import find_orders
from engram.sources.tracking import Options
from engram.stores.memory_branch import without_keeping
from engram.stores.session import Session, open_session, save_targets
from engram.text import counted, cut, did, first_few, first_lines

_FIRST_SAVE = NextStep(
    "engram save rule 'Use pnpm. | FORBID_COMMAND: ^npm install'", "adds a rule that holds; use your own"
)
_MOST_LINES = 14
_MOST_LESSONS = 3


@command("init", "engram init", "engram init --private", "engram init --shared")
@flag("--private", help="Keep memory in a repository of its own; nothing shows in the project.")
@flag("--shared", help="Turn private memory into memory that the project tracks, after a preview.")
@flag("--full", help="With --shared, preview the whole text of each memory, and not one line.")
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
    full: bool,
    accept_all: bool,
    no_hooks: bool,
    no_model: bool,
    global_only: bool,
    global_path: str | None,
    global_remote: str | None,
    dry_run: bool,
    # These three are hidden, and come from the table `OLD_FLAGS`.
    global_branch: str | None,
    scope: str | None,
    skillset: str | None,
) -> Reply:
    """Set up memory for this project, or for this clone of it.

    It commits a small folder for the memories, installs git hooks, and once fetches a small model that matches tasks to
    memories. At a terminal it then offers to link your coding agents, and shows what it can do here. A
    store of the TypeScript engram is adopted. Running it again is harmless.
    """
    if shared and (private or global_only):
        raise UsageError("--shared goes with neither --private nor --global-only.")
    is_attended = _can_ask() and not accept_all and not dry_run
    is_private_already = bool(session.workspace and session.workspace.is_private and session.workspace.exists)
    if is_attended and not (private or global_only) and (shared or not is_private_already):
        _offer_to_stop_ignoring(session)
        session = session.refreshed()
    sharing = []
    if shared:
        in_short = decider(accept_all, dry_run, show=lambda plans: table_text(session, plans[0]))
        sharing = share(session, decider(accept_all, dry_run) if full else in_short, dry_run)
        session = session.refreshed()
        if sharing and session.store("workspace").is_private:
            return _still_private_reply(session, sharing, dry_run, full)
    settings = {
        "global_path": global_path,
        "global_git.remote_url": global_remote,
        "global_git.branch": global_branch,
        "scope": scope,
    }
    session = with_settings(session, settings, dry_run)
    if global_only:
        done = init_global(session, model=not no_model, dry_run=dry_run)
    else:
        done = init(session, private=private, hooks=not no_hooks, model=not no_model, dry_run=dry_run)
    if skillset:
        linked = link(session.refreshed(), comma_list([skillset]), dry_run=dry_run)
        done.notes += [f"{action} {path}" for path, action in linked.changes] + linked.steps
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
        return reply._replace(text=joined(text, str(_FIRST_SAVE)))
    if done.locked or not is_attended:
        return reply._replace(text=joined(text, _next_text(session.refreshed())))
    say(text)
    _welcome(session.refreshed())
    return reply._replace(text="\n" + _next_text(session.refreshed()))


def _ready_text(done: Setup) -> str:
    if done.locked:
        return f"Engram is set up in {done.store.root}, but cannot read its {counted(done.locked, 'encrypted memory')}."
    return f"Engram is ready in {done.store.root} with {counted(done.memories, 'memory')}."


def _next_text(session: Session) -> str:
    return str(next_step(session, status(session)) or _FIRST_SAVE)


def _still_private_reply(session: Session, outcomes: list[Outcome], dry_run: bool, full: bool) -> Reply:
    is_previewed = outcomes[0].status == "previewed"
    if is_previewed and dry_run and not full:
        return outcomes_reply(outcomes)._replace(text=table_text(session, outcomes[0].plan))
    if dry_run or not is_previewed:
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


# The usual session would first upgrade the hooks that are about to go.
@command("uninstall", "engram uninstall --dry-run", "engram uninstall", needs_session=False)
@dry_run_option
def uninstall_command(dry_run: bool) -> Reply:
    """Take Engram out of this clone. Memories stay.

    It unlinks every agent in each worktree, and removes the git hooks, the merge driver and the caches. It keeps the
    store, a private store and the proposals that wait, and says where they are. It commits nothing.
    """
    with without_keeping():  # or looking would make a cache to remove
        session = open_session(Path.cwd(), invocation().profile)
        done = plan_uninstall(session)
        if not dry_run:
            _offer_to_move_back(session)
            done = uninstall(session)
    changes = [change._asdict() for change in done.changes]
    data = done._asdict() | {"changes": changes, "kept": [kept._asdict() for kept in done.kept], "dry_run": dry_run}
    lines = _removal_lines(session, done, dry_run) or ["Nothing of Engram's is installed here."]
    for what, path in done.kept:
        lines.append(f"{did('Kept', 'keep', dry_run)} {what}: {shown_path(path, session.root)}")
    lines += [f"Next: {step}" for step in done.steps]
    return Reply(data, "\n".join(lines))


def _offer_to_move_back(session: Session) -> None:
    question = "Write the moved guidance back to its files first? [y/n] "
    if _can_ask() and files_with_a_note(session) and _agrees(question):
        move_back(session, plan_move_back(session))


def _removal_lines(session: Session, done: Uninstalled, dry_run: bool) -> list[str]:
    lines = change_lines(session, done.changes)
    removed = list(done.hooks)
    if done.caches:
        removed.append(counted(len(done.caches), "cache file"))
    if removed:
        lines.append(f"{did('Removed', 'remove', dry_run)} {', '.join(removed)}.")
    if lines and dry_run:
        lines.append("Dry run: nothing was written.")
    return lines


def _can_ask() -> bool:
    """A script that captures the output may still pass on its terminal, and nobody would see the question."""
    return at_terminal() and sys.stdout.isatty() and not invocation().json


def _agrees(prompt: str) -> bool:
    while True:
        answer = typed_line(prompt)
        if answer is None or answer.lower() in WORD_ANSWERS:
            return False
        if answer.lower() in ("y", "yes", "a"):
            return True


def _offer_to_stop_ignoring(session: Session) -> None:
    rule = ignoring_rule(session)
    if not rule:
        return
    say(f"Git would ignore the memories here (rule {rule}), so they could not be shared with your team.")
    if _agrees(f"Add `{UNIGNORE}` to .gitignore? With no, memory is private to you. [y/n] "):
        stop_ignoring(session)
        say("Added. Commit .gitignore when you like.")


def _welcome(session: Session) -> None:
    """No offer can fail `init`, whose own work is done."""
    if is_home(session):
        return
    linked = linked_hosts(session)
    for host in installed_hosts():
        if host not in linked:
            with _or_else(f"link {host.title}"):
                _offer_link(session.refreshed(), host)
    with _or_else("look at this project"):
        say("\n".join(["", click.style("What Engram can do here:", bold=True), *_prospects(session.refreshed())]))
    with _or_else("import"):
        _offer_import(session.refreshed())


@contextmanager
def _or_else(deed: str) -> Iterator[None]:
    try:
        yield
    except (EngramError, OSError) as error:
        say(f"Could not {deed}: {explain(error)}")


def _offer_link(session: Session, host: Host) -> None:
    # Private memory promises that nothing shows in the project.
    user_level = session.store("workspace").is_private and bool(session.project)
    where = "your home folder, for all your projects" if user_level else "this project"
    preview = link(session, [host.name], user_level=user_level, dry_run=True)
    say(click.style(f"\nFound {host.title}. A link gives it your rules, by these files in {where}:", bold=True))
    say("\n".join([*change_lines(session, preview.changes), *preview.notices]))
    if not _agrees(f"Link {host.title}? [y/n] "):
        option = " --global" if user_level else ""
        say(f"Not linked. `engram link {host.name}{option}` does it later.")
        return
    linked = link(session, [host.name], user_level=user_level)
    sharing = " Commit these files to share the link with your team." if session.project and not user_level else ""
    say(f"Linked {host.title}.{sharing}")
    for step in linked.steps:
        say(f"To do: {step}")


def _prospects(session: Session) -> Iterator[str]:
    learnt = learn(session)
    chats = counted(learnt.chats, "past chat")
    if learnt.lessons:
        yield f"- In {chats}, {counted(len(learnt.lessons), 'mistake')} came again and again. `engram review` has:"
        lessons = [f"    {visible(cut(lesson.candidate.text, 150))}" for lesson in learnt.lessons]
        yield from first_lines(lessons, _MOST_LESSONS)
    elif learnt.chats:
        yield f"- In {chats}, no repeated failure has a sure fix. `engram learn` shows what else they hold."
    else:
        yield "- There is no past chat to learn from yet. `engram learn` looks again."
    orders = find_orders(session).unchecked
    if orders:
        files = first_few(list(dict.fromkeys(order.place.partition(":")[0] for order in orders)), 2)
        have = "has" if len(orders) == 1 else "have"
        yield f"- {counted(len(orders), 'order')} in {files} {have} no check: nothing stops an agent that breaks one."
        yield "  Keep your files. `engram enforce` lists the orders, and `/engram enforce` in a chat drafts checks."


def _offer_import(session: Session) -> None:
    if Library.of(session, session.workspaces).locked_note():  # they may be this very guidance
        return
    unread = unread_guidance(session)
    wanted = {file for one in unread for file in one.files}
    (store,) = save_targets(session, "workspace")
    readings = plan_import(session, store, SourceChoice(), Options()).shared().readings if unread else []
    found = Import(store, [one for one in readings if wanted & {one.source.file, one.source.referrer}])
    if not found.batches():
        return
    say("")
    for host, files in unread:
        say(click.style(f"{host.title} does not read {first_few(files, 3)}.", bold=True))
    say("\n".join(["An import gives it that guidance too. Your files stay as they are.", *found.notices()[:3]]))

    def show(plans: list[Plan]) -> str:
        return "\n".join(first_lines(table_text(session, plans[0]).split("\n"), _MOST_LINES, "`full` shows all."))

    outcomes = propose_imports(session, [found], decider(show=show, prompt="Import? [y/n/skip/full/?] "))
    drop_queued_reimport(outcomes)
    saved = sum(len(outcome.plan.items) for outcome in outcomes if outcome.status == "saved")
    say(f"Imported {counted(saved, 'memory')}." if saved else outcomes_reply(outcomes).text)
