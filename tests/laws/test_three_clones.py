"""Random work over three clones and a remote. Two things are true after every step.

What was approved holds wherever it did, unless a person answered a question about it. And the remote never has text
that was withdrawn before its first push.
"""

import random

import pytest

from engram.errors import EngramError
from engram.index.library import Library
from engram.memory.wording import content_of
from engram.rules.enforced import enforced_rules
from tests.app.publish.team import BRANCH, Host
from tests.support import STORE, memory_file

RUNS = 4
STEPS = 30
NAMES = ("security", "testing", "style")
"""So few that unrelated memories often share an id."""
LIMITS = (" | VALID_UNTIL: 2020-01-01", " | ON_COMMAND: ^zzz", " | APPLIES_TO: docs/**", " | ROLE: intern", "")


class Team:
    def __init__(self, project, origin, seed):
        self.chance = random.Random(seed)
        self.origin = origin
        self.host = Host(project)
        self.members = [self.host.member(name) for name in ("one", "two", "three")]
        self.words = (f"zq{number}x" for number in range(100, 1000))
        self.holds = {member: set() for member in self.members}
        self.answered = set()
        """Words whose statements a person has named, and so may change or go."""
        self.withdrawn = set()
        self.new = {member: [] for member in self.members}
        """The ids and words of what each has saved since their last push."""

    def held_by(self, member):
        """Each sentence that is served whatever the task, and each pattern that is enforced."""
        library = Library(member.session)
        entries = library.only_servable(library.entries())
        general = [one.memory for one in entries if not {"on_command", "applies_to", "role"} & set(one.memory.fields)]
        lines = {line.strip("- ") for memory in general for line in content_of(memory).splitlines()}
        return lines | {pattern for rule in enforced_rules(library) for pattern in rule.memory.items("forbid")}

    def save(self, member):
        word = next(self.words)
        line = f"Never call {word}. | TITLE: {self.chance.choice(NAMES)} | FORBID: {word}"
        self.new[member].append((member.save(line), word))

    def update(self, member):
        """Under --accept-all, so nobody answers anything."""
        entries = [one for one in Library(member.session).entries() if "Never call" in one.memory.body]
        if entries:
            memory = self.chance.choice(entries).memory
            reworded = content_of(memory).splitlines()[0].strip("- .") + " on Fridays."
            text = self.chance.choice([reworded, f"Log each {next(self.words)}."])
            how = self.chance.choice(["UPDATE", "ADD_TO"])
            member.engram("save", "-a", f"{text} | {how}: {memory.id}{self.chance.choice(LIMITS)}", code=None)

    def withdraw(self, member):
        if not self.new[member]:
            return
        name, word = self.new[member].pop()
        entry = Library(member.session).find(name)
        if not entry or word not in entry.memory.body:
            return
        self.answered.update(content_of(entry.memory).replace(".", " ").split())
        if self.chance.random() < 0.5:
            member.engram("undo", "-a", name, code=None)
        else:
            member.engram("save", "-a", f"Ask {next(self.words)}. | REPLACE: {name} | LIFT: {word}", code=None)
        if not any(word in held for held in self.held_by(member)):
            self.withdrawn.add(word)

    def import_guidance(self, member):
        web = self.host.web
        web.commit({f".claude/rules/{next(self.words)}.md": f"Never call {next(self.words)}.\n"})
        self.host.push_main()
        self.pull(member)
        member.engram("take-control", "-a", code=None)

    def subscribe(self, member):
        word = next(self.words)
        name = self.chance.choice(NAMES)
        if not (self.origin.store / f"rules/{name}.md").exists():
            rule = memory_file(name, f"Never call {word}.", fields=f"forbid: [{word}]\n")
            self.origin.commit_memories({f"rules/{name}.md": rule})
        is_subscribed = member.data("subscribe")["subscriptions"]
        member.engram("subscribe", "-a", "--update" if is_subscribed else self.origin.path, code=None)

    def publish(self, member):
        try:
            member.publish()
        except EngramError:
            return
        self.new[member] = []

    def open_branches(self):
        return self.host.remote.git("branch", "--list", "--format=%(refname:short)", f"{BRANCH}-*").split()

    def review(self, member):
        """A reviewer's edit is the team's answer."""
        if member.branch not in self.open_branches():
            return
        files = [file for file in self.host.proposed_files(member.branch) if file.startswith("rules/")]
        if files:
            text = self.host.remote.git("show", f"{member.branch}:{STORE}/{files[0]}", code=None)
            if "Never call" in text:
                self.answered.update(text.replace(".", " ").split())
                self.host.change(files[0][6:-3], "Never call", "Rarely call", member.branch)

    def merge(self, member):
        """Only what the host could merge by itself."""
        remote = self.host.remote
        if member.branch not in self.open_branches() or not self.host.proposed_files(member.branch):
            return
        is_clean = not remote.run("git", "merge-tree", "--write-tree", "main", member.branch, code=None).returncode
        if is_clean and remote.git("merge-tree", "--write-tree", "main", member.branch) != self.main_tree():
            self.host.merge(member.branch, self.chance.choice(["squash", "merge"]))

    def main_tree(self):
        return self.host.remote.git("rev-parse", "main^{tree}")

    def pull(self, member):
        member.git("pull", "--quiet", "--prune", "--no-rebase", "--no-edit", "origin", "main")

    def check(self):
        for member in self.members:
            held = self.held_by(member)
            gone = {one for one in self.holds[member] - held if "zq" in one}
            unasked = {one for one in gone if not any(word in one for word in self.answered if "zq" in word)}
            waiting = "".join(file.read_text() for file in member.path.glob(".git/engram/queue/*.json"))
            assert not {one for one in unasked if one not in waiting}, member.path.name
            self.holds[member] = held
        pushed = self.host.remote.all_objects()
        assert not [word for word in self.withdrawn if word in pushed]


@pytest.mark.parametrize("seed", range(RUNS))
def test_nothing_is_weakened_or_pushed_unasked(project, repository_template, tmp_path, seed):
    team = Team(project, repository_template.copy(tmp_path / "company"), seed)
    steps = [team.save, team.save, team.update, team.update, team.withdraw, team.import_guidance, team.subscribe]
    steps += [team.publish, team.publish, team.review, team.merge, team.merge, team.pull, team.pull]
    for _ in range(STEPS):
        step, member = team.chance.choice(steps), team.chance.choice(team.members)
        print(step.__name__, member.path.name)
        step(member)
        team.check()
    assert any(team.holds.values())
