"""install-hooks and uninstall-hooks."""

from engram.app.git_hooks.install import advice, hook_states, install, uninstall
from engram.app.git_hooks.pre_commit import join_framework
from engram.cli.base import Reply, command
from engram.cli.options import dry_run_option, flag
from engram.stores.session import Session
from engram.text import did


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
        states = install(project, dry_run)
        installed = ["the merge driver"]
        installed += [hook.name for hook in states if hook.state == "ours"]
        lines = [f"{did('Installed', 'install', dry_run)} {', '.join(installed)}.", *advice(states)]
    return Reply({"hooks": {hook.name: hook.state for hook in states}, "notes": lines}, "\n".join(lines))


@command("uninstall-hooks", "engram uninstall-hooks")
@dry_run_option
def uninstall_hooks_command(session: Session, dry_run: bool) -> Reply:
    """Remove the hooks and driver, and put earlier hooks back."""
    project = session.require_project()
    removed = uninstall(project, dry_run)
    if removed:
        lines = [f"{did('Removed', 'remove', dry_run)} {', '.join(removed)}."]
    else:
        lines = ["None were installed."]
    if any(hook.state == "called" for hook in hook_states(project)):
        lines.append("Your own hooks or .pre-commit-config.yaml still call `engram git-hook`; those lines are yours.")
    return Reply({"removed": removed}, "\n".join(lines))
