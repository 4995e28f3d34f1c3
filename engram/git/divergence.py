"""What two branches have done to a folder since they parted, file by file.

A squash merge or a rebase copies changes without their commits, so git's merge base is too old: it would have them
sent again, and a file that was removed since would come back. Here each file's base is the last of its versions on
the side branch that the main one has had too.
"""

from typing import TYPE_CHECKING, NamedTuple

from engram.git.repo import Repo

if TYPE_CHECKING:
    from engram.git.objects import Objects


class Step(NamedTuple):
    """One commit's change to one file, as blob ids. None stands for no file."""

    commit: str
    old: str | None
    new: str | None


def commits_between(repo: Repo, start: str, end: str, folder: str) -> list[str]:
    """Those of `end` that `start` lacks and that touch a folder, oldest first."""
    return repo.run("rev-list", "--reverse", "--topo-order", "--full-history", end, f"^{start}", "--", folder).split()


def steps_of(objects: "Objects", commit: str, folder: str) -> dict[str, Step]:
    """By path inside the folder. A merge is compared with its first parent."""
    parents = objects.commit(commit).parent_ids
    before = None
    if parents and objects.has(str(parents[0])):  # a shallow clone lacks some
        before = objects.subtree(str(parents[0]), folder)
    steps = {}
    for path, old, new in objects.diff(before, objects.subtree(commit, folder)):
        steps[path] = Step(commit, old and old.blob, new and new.blob)
    return steps


class Divergence:
    def __init__(self, objects: "Objects", folder: str, main: str, side: str) -> None:
        self._objects = objects
        self._folder = folder
        self._side = side
        self._forks = (objects.repo.ask("merge-base", "--all", main, side) or "").split()
        self.main_steps = self._steps(side, main)
        self.side_steps = self._steps(main, side)
        self._landed: dict[str, list[Step]] = {}
        self._later: dict[str, list[Step]] = {}
        for path in self.main_steps:
            self._match(path)

    def _steps(self, start: str, end: str) -> dict[str, list[Step]]:
        by_path: dict[str, list[Step]] = {}
        for commit in commits_between(self._objects.repo, start, end, self._folder):
            for path, step in steps_of(self._objects, commit, self._folder).items():
                by_path.setdefault(path, []).append(step)
        return by_path

    def _match(self, path: str) -> None:
        """Walks both histories in order, so that a file that was removed and added again is told apart."""
        landed: list[Step] = []
        later: list[Step] = []
        for arrival in self.main_steps[path]:
            waiting = self.side_steps.get(path, [])[len(landed) :]
            count = self._count_brought_by(arrival, waiting, path)
            if count:
                landed += waiting[:count]
                later = []
            else:
                later.append(arrival)
        self._landed[path] = landed
        self._later[path] = later

    def _count_brought_by(self, arrival: Step, waiting: list[Step], path: str) -> int:
        """How many of the side branch's steps, from the first, one step of the main branch amounts to."""
        blobs = [step.new for step in waiting]
        if arrival.new in blobs:
            return blobs.index(arrival.new) + 1
        for count in range(len(waiting), 0, -1):
            if self._includes(arrival.new, waiting[0].old, blobs[count - 1], path):
                return count
        return 0

    def _includes(self, merged: str | None, old: str | None, new: str | None, path: str) -> bool:
        """Whether a file has a change in it, beside other people's."""
        if not merged or not new:
            return False
        present, before, after = (self._lines(blob, path) for blob in (merged, old, new))
        return before != after and after - before <= present and present.isdisjoint(before - after)

    def _lines(self, blob: str | None, path: str) -> set[str]:
        if not blob:
            return set()
        return set(self._objects.text(blob, path).splitlines())

    def base(self, path: str) -> str | None:
        """The blob that both branches' later changes start from."""
        landed = self._landed.get(path)
        if landed:
            return landed[-1].new
        blobs = [self._blob(fork, path) for fork in self._forks]
        if len(set(blobs)) > 1:  # each branch has merged the other, and one of the forks has the later version
            earlier = self._blob(self._objects.repo.merge_base(*self._forks[:2]), path)
            blobs = [blob for blob in blobs if blob != earlier]
        return blobs[0] if blobs else None

    def _blob(self, commit: str | None, path: str) -> str | None:
        file = self._objects.file(commit, self._folder + path)
        return file and file.blob

    def has_landed(self, commit: str, path: str) -> bool:
        return any(step.commit == commit for step in self._landed.get(path, ()))

    def waiting_steps(self, path: str) -> list[Step]:
        """The side branch's changes to a file that the main one has not had, oldest first."""
        return self.side_steps.get(path, [])[len(self._landed.get(path, ())) :]

    def waiting(self) -> dict[str, tuple[str | None, str | None]]:
        """For each file that the side branch has taken further, its base and what it is there."""
        found = {}
        for path in self.side_steps:
            blobs = (self.base(path), self._blob(self._side, path))
            if self.waiting_steps(path) and blobs[0] != blobs[1]:
                found[path] = blobs
        return found

    def has_main_moved_on(self, path: str) -> bool:
        """Whether the main branch has changes of its own to a file, since the base."""
        return any(step.new != self.base(path) for step in self._later.get(path, ()))
