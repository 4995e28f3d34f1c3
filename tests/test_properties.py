"""After any run of saves, updates, undos and merges, each approved statement is still served under its own lead-in,
unless a person named it for removal or a value in it was updated."""

import random

import pytest

from engram.app.history import log, undoing
from engram.app.load import load
from engram.app.save import propose, save
from engram.approval.decision import approved_as
from engram.approval.requests import Candidate
from engram.errors import CheckFailed
from engram.index.library import Library
from engram.merge.files import merge_file
from engram.serving.loading import LoadOptions
from engram.stores.session import open_session
from engram.unmerged import settle, unmerged_files
from tests.random_memories import Writer, placed, subject_of

MERGES = 600
RUNS = 6
STEPS = 24
HEAD = "# Notes\n\n## Content\n\n"
APPROVED = approved_as("accept-all")


def sentences(statements):
    return {statement[-1] for statement in statements}


def assert_merged(base, ours, theirs, result):
    """What both kept and what either wrote is there, and nothing stands where neither side put it."""
    old = sentences(base)
    written = {statement for statement in ours | theirs if statement[-1] not in old}
    assert (ours & theirs) | written <= result
    assert sentences(ours) & sentences(theirs) <= sentences(result)
    assert result <= ours | theirs


def assert_moves_hold(base, ours, theirs, result):
    """A merge that asked nobody has undone neither side's change of a lead-in."""
    kept = sentences(ours) & sentences(theirs)
    moved = {statement for statement in (ours | theirs) - base if statement[-1] in kept}
    assert moved <= result
    assert len(result) == len(sentences(result))


@pytest.mark.parametrize("first_seed", range(0, MERGES, 100))
def test_a_merge_keeps_each_statement_under_its_own_lead_in(first_seed):
    for seed in range(first_seed, first_seed + 100):
        writer = Writer(random.Random(seed))
        base = ours = theirs = writer.content()
        for _ in range(writer.chance.randint(1, 3)):
            ours, theirs = writer.edited(ours), writer.edited(theirs)
        merged = merge_file("rules/notes.md", *(f"{HEAD}{side}\n" for side in (base, ours, theirs)))
        old, our_side, their_side = map(placed, (base, ours, theirs))
        assert placed(merged.text("ours")) <= our_side | their_side
        assert placed(merged.text("theirs")) <= our_side | their_side
        assert_merged(old, our_side, their_side, placed(merged.text("both")))
        if not merged.conflicts:
            assert_moves_hold(old, our_side, their_side, placed(merged.text()))


class Run:
    """Two branches of one project. Each step is checked against what was served before it."""

    def __init__(self, project, seed):
        self.project = project
        self.chance = random.Random(seed)
        self.writer = Writer(self.chance)
        self.other_branch = "other"
        self.saves = 0
        self.served_at = {project.head(): set()}
        project.git("branch", "other")

    def session(self):
        return open_session(self.project.path)

    def served(self):
        """The id, lead-in and text of each statement that an agent is given."""
        library = Library(self.session())
        ids = [entry.memory.id for entry in library.entries()]
        found = set()
        for one in load(library, "", LoadOptions(for_agents=True, unlimited=True), ids).served:
            found |= {(one.entry.memory.id, *statement) for statement in placed(one.text)}
        self.served_at[library.indexes[0].store.head] = found
        return found

    def step(self):
        before = self.served()
        if not before:
            self.save(before, None)
            return
        steps = (self.save, self.add, self.add, self.revalue, self.replace, self.edit, self.undo, self.merge)
        self.chance.choice(steps)(before, self.chance.choice(sorted(before)))
        if self.chance.random() < 0.5:
            self.switch()

    def switch(self):
        branch = self.project.git("branch", "--show-current")
        self.project.git("switch", "--quiet", self.other_branch)
        self.other_branch = branch

    def approve(self, candidate):
        (outcome,) = save(self.session(), [candidate], APPROVED)
        return outcome.status == "saved"

    def save(self, before, _statement):
        candidates, added = [], set()
        for _ in range(self.chance.randint(1, 2)):
            self.saves += 1
            name, content = f"m{self.saves}", self.writer.content()
            candidates.append(Candidate("knowledge", content, title="Notes", id=name))
            added |= {(name, *statement) for statement in placed(content)}
        save(self.session(), candidates, APPROVED)
        assert self.served() == before | added

    def add(self, before, statement):
        """The sentence is much like those that are there, so UPDATE may ask. ADD_TO is the answer."""
        name, sentence = statement[0], self.writer.sentence()
        if not self.approve(Candidate("", sentence, update=name)):
            assert self.served() == before
            self.approve(Candidate("", sentence, add_to=name))
        assert self.served() == before | {(name, "", sentence)}

    def revalue(self, before, statement):
        name, _, old = statement
        self.check_replacement(before, statement, Candidate("", self.writer.with_new_value(old), update=name))

    def replace(self, before, statement):
        name, _, old = statement
        self.check_replacement(before, statement, Candidate("", self.writer.sentence(), update=name, was=old))

    def check_replacement(self, before, statement, candidate):
        name, lead_in, old = statement
        is_ambiguous = sum(subject_of(old) in other for _, _, other in before) > 1
        if is_ambiguous or any(old == above for _, above, _ in before):
            return
        if not self.approve(candidate):
            assert self.served() == before
            return
        assert self.served() == before - {statement} | {(name, lead_in, candidate.text)}

    def edit(self, before, statement):
        """By hand, so that merges meet moved points and reworded lead-ins."""
        path = f"knowledge/{statement[0]}.md"
        top, heading, content = (self.project.store / path).read_text().partition("## Content\n\n")
        edited = self.writer.edited(content.strip())
        if edited != content.strip():
            self.project.commit_memories({path: f"{top}{heading}{edited}\n"})
            self.served()

    def undo(self, before, statement):
        name = statement[0]
        commit = log(self.session(), name, limit=1)[0].commit
        try:
            store, request = undoing(self.session(), name)
        except CheckFailed:  # a later change is in the way, and nothing is written
            return
        propose(self.session(), [store], [request], APPROVED)
        after = self.served()
        made = self.served_at[commit]
        others = {one for one in made if one[0] != name}
        earlier = {one for one in self.served_at[self.project.git("rev-parse", f"{commit}^")] if one[0] == name}
        assert {one for one in after if one[0] != name} == {one for one in before if one[0] != name}
        assert_merged(made, before, others | earlier, after)

    def merge(self, before, _statement):
        theirs = self.served_at[self.project.git("rev-parse", self.other_branch)]
        base = self.served_at[self.project.git("merge-base", "HEAD", self.other_branch)]
        if self.project.run("git", "merge", "--no-edit", self.other_branch, code=None).returncode:
            for file in unmerged_files(self.session().workspace):
                settle(file, file.text("both"))
            self.project.git("commit", "--no-edit")
        assert_merged(base, before, theirs, self.served())
        self.project.git("branch", "--force", self.other_branch)


@pytest.mark.parametrize("seed", range(RUNS))
def test_no_run_of_saves_updates_undos_and_merges_loses_or_moves_a_statement(project, seed):
    # Git then leaves each file that both sides changed to Engram, which here needs no process of its own.
    project.write({".git/info/attributes": "*.md merge=binary\n"})
    run = Run(project, seed)
    for _ in range(STEPS):
        run.step()
    run.merge(run.served(), None)
