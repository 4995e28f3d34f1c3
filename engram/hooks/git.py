"""`engram git-hook <name>`: what the hook scripts, the merge driver and the pre-commit framework call.

Each hook imports only its own part, so that a commit does not wait for what another hook needs.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from engram.errors import FAILED_CHECK, UsageError, explain
from engram.stores.session import open_session

_MOST_LINES = 40
_DRIVER_ARGUMENTS = 4


def run(arguments: list[str]) -> int:
    name, *rest = _event(arguments[1:])
    try:
        return _handle(name, rest)
    except Exception as error:
        if os.environ.get("ENGRAM_DEBUG"):
            raise
        _say([f"skipped the {name} hook: {explain(error)}"])
        if name == "merge-driver":
            return 1  # so that git's text merge takes over
        return 0  # our own failure never stops a commit


def _event(arguments: list[str]) -> list[str]:
    """The hook's name, and then what git passed to it. The pre-commit framework passes that in variables."""
    if arguments != ["post"]:
        return arguments or [""]
    if rewrite_command := os.environ.get("PRE_COMMIT_REWRITE_COMMAND"):
        return ["post-rewrite", rewrite_command]
    if is_squash := os.environ.get("PRE_COMMIT_IS_SQUASH_MERGE"):
        return ["post-merge", is_squash]
    return ["post-checkout"]


def _handle(name: str, arguments: list[str]) -> int:
    if name == "merge-driver" and len(arguments) == _DRIVER_ARGUMENTS:
        return _merge_driver(*arguments)
    if name in ("pre-commit", "pre-merge-commit", "verify", "check"):
        return _before_commit(name)
    if name in ("post-commit", "post-merge", "post-rewrite", "post-checkout"):
        from engram.app.after_git import catch_up, follow_commit

        session = open_session(Path.cwd())
        _say(follow_commit(session) if name == "post-commit" else catch_up(session, name, arguments))
        return 0
    _say(["git-hook is run by git. `engram init` sets that up."])
    return UsageError.exit_code


def _before_commit(name: str) -> int:
    from engram.app.check import judge_staged

    verdict = judge_staged(open_session(Path.cwd()), name)
    _say(verdict.remarks)
    if not verdict.blocking:
        return 0
    _say(verdict.blocking, prefix="")
    _say(["commit stopped. Fix the lines above and stage them again."])
    return FAILED_CHECK


def _merge_driver(base: str, ours: str, theirs: str, path: str) -> int:
    from engram.merge.driver import merge_into_ours

    result = merge_into_ours(Path(base), Path(ours), Path(theirs), path)
    if result.notice:
        print(f"engram: {result.notice}")
    return FAILED_CHECK if result.has_conflicts else 0


def _say(lines: Iterable[str], prefix: str = "engram: ") -> None:
    count = 0
    for count, line in enumerate(lines, 1):
        if count <= _MOST_LINES:
            print(prefix + line, file=sys.stderr)
    if count > _MOST_LINES:
        print(f"{prefix}… and {count - _MOST_LINES} more", file=sys.stderr)
