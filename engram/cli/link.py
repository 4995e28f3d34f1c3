"""The commands that connect Engram to agents and to git: `link`, `unlink`, `llm`, and those for the git hooks."""

import click

from engram.app.git_hooks import advice, hook_states, install_hooks, join_framework, uninstall_hooks
from engram.app.link import Linked, host_links, link, shown_path, unlink
from engram.cli.base import Reply, command
from engram.cli.options import comma_list, dry_run_option, flag
from engram.errors import UsageError
from engram.hosts.host import HOSTS
from engram.hosts.installer import LinkChange
from engram.hosts.texts import GUIDE
from engram.stores.session import Session
from engram.text import did


def _completions(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in HOSTS if name.startswith(typed)]


_hosts_argument = click.argument("hosts", nargs=-1, metavar="[HOST]...", shell_complete=_completions)
_global_option = flag("--global", "user_level", help="For all your projects: use the host's files in your home folder.")


def _names(hosts: tuple[str, ...]) -> list[str]:
    names = [name.lower() for name in comma_list(hosts)]
    if not names:
        raise UsageError(f"name an agent ({', '.join(HOSTS)}) or all. `engram link` lists what is linked.")
    if "all" in names:
        names = [*HOSTS, *names]
    return [name for name in dict.fromkeys(names) if name != "all"]


def _listing(session: Session) -> Reply:
    links = host_links(session)
    lines = []
    for name in HOSTS:
        made = [one for one in links if one.host == name and one.state != "not linked"]
        states = "; ".join(f"{one.state} ({one.scope})" for one in made)
        lines.append(f"{name:10} {states or 'not linked'}")
        lines += [f"  {one.detail}; run `{one.command}`" for one in made if one.detail]
    return Reply({"links": [one._asdict() for one in links]}, "\n".join(lines))


def change_lines(session: Session, changes: list[LinkChange]) -> list[str]:
    return [f"  {action:7}{shown_path(path, session.root)}" for path, action in changes]


def _reply(session: Session, names: list[str], done: Linked, dry_run: bool, summary: str) -> Reply:
    lines = change_lines(session, done.changes)
    if dry_run:
        lines.append("Dry run: nothing was written.")
    else:
        lines.append(summary)
        lines += [f"{click.style('Next:', bold=True)} {step}" for step in done.steps]
    changes = [change._asdict() for change in done.changes]
    data = {"hosts": names, "changes": changes, "steps": done.steps, "dry_run": dry_run}
    return Reply(data, "\n".join(lines), notices=done.notices)


@command("link", "engram link claude", "engram link codex gemini --global")
@_hosts_argument
@_global_option
@flag("--force", help="Replace a skill, command or rule file named engram that Engram did not write.")
@dry_run_option
def link_command(session: Session, hosts: tuple[str, ...], user_level: bool, force: bool, dry_run: bool) -> Reply:
    """Serve memory to a coding agent.

    HOST is {hosts} (any other agent) or all.

    It adds hooks, the MCP server, a skill and a few lines of instructions to the files that the host reads, and leaves
    the rest of those files as it is. With no host it lists what is linked.
    """
    if hosts in ((), ("list",)):
        return _listing(session)
    names = _names(hosts)
    done = link(session, names, user_level=user_level, force=force, dry_run=dry_run)
    listed = ", ".join(names)
    if not done.changes:
        summary = f"Already linked: {listed}."
    elif session.project and not user_level:
        summary = f"Linked {listed}. Commit these files to share the link with your team."
    else:
        summary = f"Linked {listed}."
    return _reply(session, names, done, dry_run, summary)


link_command.help = str(link_command.help).format(hosts=", ".join(HOSTS))


@command("unlink", "engram unlink claude", "engram unlink all --global")
@_hosts_argument
@_global_option
@dry_run_option
def unlink_command(session: Session, hosts: tuple[str, ...], user_level: bool, dry_run: bool) -> Reply:
    """Take Engram out of a coding agent's files. Memories stay."""
    names = _names(hosts)
    done = unlink(session, names, user_level=user_level, dry_run=dry_run)
    if done.changes:
        summary = f"Unlinked {', '.join(names)}."
    elif user_level:
        summary = "Nothing to unlink globally."
    else:
        summary = "Nothing to unlink in this project."
    return _reply(session, names, done, dry_run, summary)


@command("llm", "engram llm", needs_session=False)
def llm_command() -> Reply:
    """Print the guide that teaches an agent to use Engram."""
    return Reply({"guide": GUIDE}, GUIDE)


@command("install-hooks", "engram install-hooks", "engram install-hooks --pre-commit")
@flag("--pre-commit", "framework", help="Add them to .pre-commit-config.yaml instead.")
@dry_run_option
def install_hooks_command(session: Session, framework: bool, dry_run: bool) -> Reply:
    """Install the git hooks and the merge driver in this clone.

    Hooks that are already there keep running.
    """
    project = session.require_project()
    if framework:
        lines = join_framework(project, dry_run)
        states = hook_states(project)
    else:
        states = install_hooks(project, dry_run)
        installed = ["the merge driver"]
        installed += [hook.name for hook in states if hook.state == "ours"]
        lines = [f"{did('Installed', 'install', dry_run)} {', '.join(installed)}.", *advice(states)]
    return Reply({"hooks": {hook.name: hook.state for hook in states}, "notes": lines}, "\n".join(lines))


@command("uninstall-hooks", "engram uninstall-hooks")
@dry_run_option
def uninstall_hooks_command(session: Session, dry_run: bool) -> Reply:
    """Remove the hooks and driver, and put earlier hooks back."""
    project = session.require_project()
    removed = uninstall_hooks(project, dry_run)
    if removed:
        lines = [f"{did('Removed', 'remove', dry_run)} {', '.join(removed)}."]
    else:
        lines = ["None were installed."]
    if any(hook.state == "called" for hook in hook_states(project)):
        lines.append("Your own hooks or .pre-commit-config.yaml still call `engram git-hook`; those lines are yours.")
    return Reply({"removed": removed}, "\n".join(lines))
