"""Five clones work on one store at random: `python -m benchmarks.team [--steps 1000] [--seed 1]`.

They do so twice: committing to main, and publishing a memory branch that the host merges.
"""

import argparse
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.stores import git
from benchmarks.timing import sealed_home
from engram.app import init as setup
from engram.app.archive import archive
from engram.app.config import configure
from engram.app.publish import publish
from engram.app.review import offer_proposal, waiting_proposals
from engram.app.save import save
from engram.approval.commit import lost_approvals
from engram.approval.decision import Decision, approved_as
from engram.approval.plan import Plan
from engram.approval.requests import Candidate
from engram.index.library import Library
from engram.memory.markdown import bare_statements
from engram.memory.model import Memory
from engram.memory.wording import content_of
from engram.stores.session import open_session
from engram.stores.store import WORKSPACE_PREFIX
from engram.unmerged import settle, unmerged_files

_APPROVED = approved_as("simulation")
_MEMORY_BRANCH = "engram/memory"
_STATEMENT = re.compile(r"Part(\d+) of unit\1 gets (\d+) attempts")
_PLAIN_GIT = ("-c", "merge.engram.driver=git merge-file %A %O %B")


def _try_git(folder: Path, *arguments: str) -> subprocess.CompletedProcess:
    return subprocess.run(
        ["git", "-c", "core.editor=true", *arguments], cwd=folder, capture_output=True, text=True, check=False
    )


class Team:
    def __init__(self, scratch: Path, seed: int, size: int = 5) -> None:
        self.chance = random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.approved: set[tuple[str, str]] = set()
        """Each statement, until someone who has seen it rewords it."""
        self._serial = 0
        git(scratch, "init", "--quiet", "--bare", "--initial-branch=main", "hub")
        self.clones = [scratch / f"clone{number}" for number in range(size)]
        for clone in self.clones:
            git(scratch, "clone", "--quiet", "hub", clone.name)
            setup.init(open_session(clone), model=False)
            git(clone, "push", "--quiet", "origin", "HEAD:main")

    def _statement(self, part: str | None = None) -> str:
        self._serial += 1
        part = part or str(self._serial)
        self.approved.add((part, str(self._serial)))
        return f"Part{part} of unit{part} gets {self._serial} attempts."

    def step(self) -> None:
        clone = self.chance.choice(self.clones)
        session = open_session(clone)
        # Work gathers on a few memories, so that clones really meet in the same files.
        busy = sorted(Library(session).entries(), key=lambda entry: int(entry.memory.id[1:]))[:6]
        action = self.chance.choices(["save", "add", "reword", "archive", "merge", "rebase"], [20, 25, 12, 5, 22, 16])[
            0
        ]
        action = action if busy or action in ("merge", "rebase") else "save"
        self.counts[action] += 1
        memory = self.chance.choice(busy).memory if busy else None
        if action in ("merge", "rebase"):
            self.exchange(clone, action)
        elif action == "save":
            kind = self.chance.choice(["rule", "knowledge"])
            save(session, [Candidate(kind, self._statement(), title=f"m{self._serial}")], _APPROVED)
        elif action == "archive":
            archive(session, [memory.id], f"Reason {self._serial}", _APPROVED, None)
            self.withdraw(memory)
        elif action == "add":
            save(
                session, [Candidate("", self._statement(), add_to=memory.id, fields={"tags": self._tags()})], _APPROVED
            )
        else:
            old = self.chance.choice(bare_statements(content_of(memory)))
            part, attempts = _STATEMENT.search(old).groups()
            candidate = Candidate("", self._statement(part), update=memory.id, was=old, fields={"tags": self._tags()})
            save(session, [candidate], _APPROVED)
            self.approved.discard((part, attempts))

    def withdraw(self, memory: Memory) -> None:
        """An archived statement is still in the team's archive."""

    def _tags(self) -> list[str]:
        return [f"t{self.chance.randrange(9)}"]

    def exchange(self, clone: Path, how: str) -> None:
        git(clone, "fetch", "--quiet")
        for name, options in (("plain git", _PLAIN_GIT), ("Engram", ())):
            trial = _try_git(
                clone, *options, "merge-tree", "--write-tree", "--name-only", "--no-messages", "HEAD", "origin/main"
            )
            self.counts[f"conflicted files, {name}"] += sum(
                line.startswith(WORKSPACE_PREFIX) for line in trial.stdout.split("\n")
            )
        base = git(clone, "merge-base", "HEAD", "origin/main").strip()
        sides = [self._touched(clone, f"{base}..{tip}") for tip in ("HEAD", "origin/main")]
        done = _try_git(clone, how, "origin/main")
        while done.returncode:
            files = unmerged_files(open_session(clone).workspace)
            if not files:
                raise RuntimeError(f"{how} stopped with no conflict in the store: {done.stdout}{done.stderr}")
            for file in files:
                # A rebase replays one commit at a time, and may stop at two of its own that met in an earlier merge.
                if Path(file.path).stem not in (sides[0] & sides[1] if how == "merge" else sides[0]):
                    self.faults.append(f"{file.path} conflicted, though only one side changed it")
                self.counts["new memories that git took for a removed one"] += bool(file.bystander)
                settle(file, file.text("both"))
            done = _try_git(clone, how, "--continue")
        git(clone, "push", "--quiet", "origin", "HEAD:main")

    def _touched(self, clone: Path, revisions: str) -> set[str]:
        return {
            Path(path).stem
            for path in git(clone, "log", "--format=", "--name-only", "-m", "--no-renames", revisions).split()
        }

    def catch_up(self) -> None:
        for clone in self.clones * 2:
            self.exchange(clone, "merge")

    def kept_text(self) -> str:
        return "".join(file.read_text() for file in (self.clones[0] / WORKSPACE_PREFIX).rglob("m*.md"))

    def finish(self) -> list[str]:
        """Everyone catches up. Returns what went wrong."""
        self.catch_up()
        if len({git(clone, "rev-parse", "HEAD^{tree}") for clone in self.clones}) > 1:
            self.faults.append("the clones did not converge")
        kept = self.kept_text()
        self.faults += [f"lost statement {statement}" for statement in self.approved - set(_STATEMENT.findall(kept))]
        self.faults += Library(open_session(self.clones[0])).invalid_files()
        return self.faults


def _keep_both(plans: list[Plan]) -> Decision:
    (item,) = plans[0].items
    if not item.question:
        return _APPROVED(plans)
    answers = {answer.word: answer.request for answer in item.question.answers}
    if answers["theirs"].changes[0].after is None:
        return Decision("wait")
    return Decision("approve", "test", revised=(answers["both"],))


class PublishingTeam(Team):
    """Nobody pushes to main. Where the other team merges, this one publishes; where it rebases, the host merges."""

    def __init__(self, scratch: Path, seed: int, size: int = 5) -> None:
        super().__init__(scratch, seed, size)
        self.hub = scratch / "hub"
        self.archived: set[str] = set()
        """The memories that main has had in its archive."""
        self.clashes: set[str] = set()
        for number, clone in enumerate(self.clones):
            git(clone, "config", "user.email", f"person{max(number, 1)}@example.com")  # one person has two clones
            configure(open_session(clone), {"commit.branch": _MEMORY_BRANCH})

    def exchange(self, clone: Path, how: str) -> None:
        if how == "merge":
            self._publish(clone)
        else:
            self._merge_on_host()
            git(clone, "pull", "--quiet", "--ff-only", "origin", "main")

    def withdraw(self, memory: Memory) -> None:
        """What was archived before it was published never leaves its clone."""
        self.approved -= set(_STATEMENT.findall(memory.body))

    def _publish(self, clone: Path) -> None:
        self.counts["pushes"] += publish(open_session(clone), 60).pushed
        self._settle_clashes(clone)

    def _settle_clashes(self, clone: Path) -> None:
        """As a person would: both wordings are kept, and a memory that a teammate has archived stays so."""
        for proposal in waiting_proposals(open_session(clone)):
            if proposal.id not in self.clashes:
                self.counts["clashes shown to a person"] += 1
            self.clashes.add(proposal.id)
            offer_proposal(open_session(clone), proposal, _keep_both)

    def _merge_on_host(self) -> None:
        for branch in git(self.hub, "branch", "--list", "--format=%(refname:short)", f"{_MEMORY_BRANCH}-*").split():
            self._merge_pull_request(branch)

    def _merge_pull_request(self, branch: str) -> None:
        merged = _try_git(self.hub, "merge-tree", "--write-tree", "main", branch)
        tree = merged.stdout.strip()
        if merged.returncode or tree == git(self.hub, "rev-parse", "main^{tree}").strip():
            return  # there is no pull request, or none that can be merged
        parents = self.chance.choice([("-p", "main"), ("-p", "main", "-p", branch)])
        commit = git(self.hub, "commit-tree", *parents, "-m", "Merge", tree).strip()
        git(self.hub, "update-ref", "refs/heads/main", commit)
        self.counts["pull requests merged"] += 1
        if self.chance.random() < 0.5:
            git(self.hub, "branch", "-D", branch)
        files = [Path(name) for name in git(self.hub, "ls-tree", "-r", "--name-only", "main").split()]
        self.archived |= {file.name for file in files if "archive" in file.parts and file.suffix == ".md"}
        active = {file.name for file in files if "archive" not in file.parts}
        self.faults += [f"{name} came back from the archive" for name in active & self.archived]

    def catch_up(self) -> None:
        for clone in self.clones * 3:
            self._publish(clone)
            self.exchange(clone, "rebase")
        for clone in self.clones:
            self.exchange(clone, "rebase")
            if publish(open_session(clone), 60).pushed:
                self.faults.append(f"{clone.name} sent merged approvals again")

    def kept_text(self) -> str:
        """A change to a memory that a teammate has archived stays off main, and its author's `status` lists it."""
        texts = [super().kept_text()]
        for clone in self.clones:
            for lost in lost_approvals(open_session(clone).workspace):
                if Path(lost.change.path).name in self.archived:
                    texts.append(lost.change.after)
            for proposal in waiting_proposals(open_session(clone)):
                requests = repr(proposal.requests)
                if any(f"{name}.md" in self.archived for name in re.findall(r"m\d+", requests)):
                    texts.append(requests)
        return "".join(texts)


def _play(kind: type[Team], steps: int, seed: int) -> list[str]:
    with sealed_home() as scratch:
        team = kind(scratch, seed)
        for _ in range(steps):
            team.step()
        faults = team.finish()
    for name, count in sorted(team.counts.items()):
        print(f"{name}: {count}")
    print(f"approved statements in force: {len(team.approved)}", f"faults: {len(faults)}", *faults, sep="\n")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    faults = []
    for kind in (Team, PublishingTeam):
        print(f"# {kind.__name__}")
        faults += _play(kind, options.steps, options.seed)
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
