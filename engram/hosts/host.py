"""What every agent host provides. A host's file subclasses `Host`, and overrides what applies to it.

Host files run in hooks. They describe their link by calling the `LinkPlan` that they are handed, and import it for
typing only, so that no hook loads the installer.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from engram.errors import Finding
from engram.hosts.events import Event
from engram.hosts.transcripts import Transcript, Workspace
from engram.memory.model import Memory

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan

LiveFile = tuple[Path, dict[str, str]]
"""A path, and the front matter that the host wants there."""


class Host:
    """A program that runs a coding agent."""

    name: str
    title: str
    folder = ".agents"
    """Its settings folder, in a project and in the user's home."""
    folder_variable = ""
    """The environment variable that moves the one in the home."""
    home_variable = ""
    """The one that moves the home itself, for this host alone."""
    event_class = Event
    transcript_class: type[Transcript] | None = None
    transcript_glob = ""
    """Where its chats are, in the user's folder."""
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
    link_sign = ("", "")
    """For a host with a context file: a file of a project, and a text that it holds once the host is linked."""

    borrows_context_of = ""
    """The host whose context file it reads too."""
    instructions: tuple[str, ...] = ()
    """Its `instruction_files`, if they are the same in every project."""
    rule_folders: tuple[str, ...] = ()
    """Where it finds rule files, from the top of the project."""
    follows_imports = False
    """Whether a line `@path` in its instruction files pulls that file in."""
    instructions_limit: int | None = None
    """How many bytes of an instruction file it reads."""

    def instruction_files(self, root: Path) -> list[str]:
        """The files that it reads by itself as a chat starts, from the top of the project."""
        return list(self.instructions)

    def attaches(self, file: str, memory: Memory) -> bool:
        """Whether it gives the model one more file by itself, at the moment when a memory taken from it applies."""
        # A rule file comes if it is always on, or has globs. With only a description, the model may not ask for it.
        return self.is_rule_file(file) and (memory.always or bool(memory.items("applies_to")))

    def is_rule_file(self, file: str) -> bool:
        return file.startswith(self.rule_folders)

    def hook_files(self, root: Path) -> list[Path]:
        """For a host that also runs the hooks in Claude Code's settings: where its own are, at both levels."""
        return []

    def user_folder(self) -> Path:
        home = moved_folder(self.home_variable, Path.home())
        return moved_folder(self.folder_variable, home / self.folder)

    def link(self, plan: "LinkPlan") -> None:
        """Adds the parts of its link to the plan, which is for a project or for the user's home."""
        raise NotImplementedError

    def trust_findings(self, plan: "LinkPlan", subject: str) -> Iterable[Finding]:
        """The steps not yet taken, for a host that would otherwise ignore the link in silence."""
        return ()

    def live_file(self, root: Path) -> LiveFile | None:
        """The context file in a project, for a host that caps its hooks' replies or has no hooks."""
        return None

    def is_linked_for_context(self, root: Path) -> bool:
        """Whether it is to have a context file. Every approval asks this, so it takes no more than a look."""
        file, text = self.link_sign
        return bool(file) and mentions(root / file, text)

    @property
    def has_transcripts(self) -> bool:
        return self.transcript_class is not None

    def transcript_files(self, workspace: Workspace) -> Iterable[Path]:
        return self.user_folder().glob(self.transcript_glob)

    def transcripts(self, workspace: Workspace) -> Iterator[Transcript]:
        """The chats that may be the workspace's. None of them is opened yet."""
        if self.transcript_class:
            for path in self.transcript_files(workspace):
                with suppress(OSError):
                    yield self.transcript_class(self.name, workspace, path, path.stem, path.stat().st_mtime)


def moved_folder(variable: str, usual: Path) -> Path:
    """A host's folder, which an environment variable may have moved."""
    return Path(os.environ.get(variable) or usual).expanduser()


def first_present(root: Path, *files: str) -> list[str]:
    return [file for file in files if (root / file).is_file()][:1]


def mentions(path: Path, text: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and text.encode() in path.read_bytes()
