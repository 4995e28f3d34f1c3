"""Starting a process that outlives this one."""

import os
import subprocess
import sys

APART_ON_WINDOWS = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0) | getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""The `creationflags` that do there what `start_new_session` does elsewhere."""


def start_in_background(module: str, *arguments: str) -> None:
    # A hook's GIT_ variables name an index that is about to vanish.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_") or "CONFIG" in name}
    quiet = subprocess.DEVNULL
    subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        env=environment,
        start_new_session=True,
        creationflags=APART_ON_WINDOWS,
    )
