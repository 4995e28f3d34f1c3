"""What every agent host provides. A host's file subclasses `Host`, and overrides what applies to it.

Host files run in hooks. They describe their link by calling the `LinkPlan` that they are handed, and import it for
typing only, so that no hook loads the installer.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from engram.errors import Finding
from engram.hosts.events import Event
from engram.memory.model import Memory

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan
    from engram.hosts.transcripts import Transcript, Workspace

LiveFile = tuple[Path, dict[str, str]]
"""A path, and the front matter that the host wants there."""


class Host:
    name: str
    title: str
    event_class = Event
    project_steps: tuple[str, ...] = ()
    """What is left for the user to do after linking a project."""
    steps: tuple[str, ...] = ()
    """What is left for the user to do after a link at either level."""
    reads_main_checkout = False
    """Whether, in a linked worktree, it takes its hooks and its trust from the repository's main checkout."""
    other_programs: tuple[str, ...] = ()
    """What starts it, besides a program of its own name."""
    home_signs: tuple[str, ...] = ()
    """Globs in the user's home that show it to be installed when no program does. `link` creates none of them."""
    has_transcripts = False
    live_signs: tuple[str, ...] = ()
    """Paths in a project. If none of them exists, there is no live file to write or remove."""

    follows_imports = False
    """Whether a line `@path` in its instruction files pulls that file in."""
    instructions_limit: int | None = None
    """How many bytes of an instruction file it reads."""

    def instruction_files(self, root: Path) -> list[str]:
        """The files that it reads by itself as a chat starts, from the top of the project."""
        return []

    def attaches(self, file: str, memory: Memory) -> bool:
        """Whether it gives the model one more file by itself, at the moment when a memory taken from it applies."""
        return False

    def hook_files(self, root: Path) -> list[Path]:
        """For a host that also runs the hooks in Claude Code's settings: where its own are, at both levels."""
        return []

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        raise NotImplementedError

    def link_user(self, plan: "LinkPlan") -> None:
        raise NotImplementedError

    def trust_findings(self, plan: "LinkPlan", subject: str) -> list[Finding]:
        """The steps not yet taken, for a host that would otherwise ignore the link in silence."""
        return []

    def live_file(self, root: Path) -> LiveFile | None:
        """The untracked context file in a project, for a host whose hooks cannot be counted on."""
        return None

    def transcripts(self, workspace: "Workspace") -> Iterable["Transcript"]:
        return []


def moved_folder(variable: str, usual: Path) -> Path:
    """A host's folder, which an environment variable may have moved."""
    return Path(os.environ.get(variable) or usual).expanduser()


def first_present(root: Path, *files: str) -> list[str]:
    return [file for file in files if (root / file).is_file()][:1]
