"""The short preview: the text once, and all that changes how a memory behaves."""

import pytest

from engram.approval.plan import make_plan
from engram.approval.preview import content_lines, headline, quiet_diff, visible
from engram.approval.requests import Candidate, Change
from engram.mcp import proposals
from engram.memory.fields import FIELDS
from engram.stores.session import open_session

TEXT = "Pin every image."
ABOUT_AN_EDIT = {"update", "was", "add_to", "replace", "narrows", "lift"}
SHOWN = {
    "title": ("Digests", "· Title: Digests"),
    "id": ("digests", "· Id: digests"),
    "description": ("When a Dockerfile changes", "· Applies when: When a Dockerfile changes"),
    "context": ("A tag moved.", "· Origin: A tag moved."),
    "note": ("Ask first.", "· Your note: Ask first."),
    "valid_until": ("2099-01-31", "· Expires after: 2099-01-31"),
    "level": ("advanced", "· Level: advanced"),
    "confidence": ("low", "· Confidence: low"),
    "always": ("true", "· Always sent, at the start of every chat"),
    "light": ("Try to pin.", "· Light wording: Try to pin."),
    "balanced": ("Do pin.", "· Balanced wording: Do pin."),
    "strict": ("Pin or stop.", "· Strict wording: Pin or stop."),
    "source": ("chat", "· Source: chat"),
    "tags": (["ci", "docker"], "· Tags: ci, docker"),
    "triggers": (["container"], "· Also found by: container"),
    "depends_on": (["tag-last"], "· Depends on: tag-last"),
    "distinct_from": (["tag-last"], "· Not the same as: tag-last"),
    "role": (["ops"], "· Only for these roles: ops"),
    "applies_to": (["deploy/**"], "· Only for these files: deploy/**"),
    "forbid": ([":latest"], "· Refuses lines that match: :latest"),
    "forbid_command": (["docker pull"], "· Refuses commands that match: docker pull"),
    "on_command": (["docker build"], "· Sent before commands that match: docker build"),
    "on_error": (["manifest unknown"], "· Sent after errors that match: manifest unknown"),
    "protect": (["dist/**"], "· Refuses the agent's edits to: dist/**"),
    "on_branch": (["main"], "· Only on these branches: main"),
    "require_command": (["^make"], "· After a change, requires a command that matches: ^make"),
    "require_change": (["NEWS"], "· After a change, requires one in: NEWS"),
    "source_files": (["AGENTS.md"], "· Taken from: AGENTS.md"),
}


WITH_A_CHECK = {
    "before": (["^git push"], "· Due before commands that match: ^git push"),
    "refuses": (["git push"], "· Example that it refuses: git push"),
    "allows": (["git pull"], "· Example that it allows: git pull"),
}


def test_the_fields_that_need_a_check_are_shown(project):
    fields = {name: value for name, (value, _) in WITH_A_CHECK.items()} | {"require_command": ["^make"]}
    lines = brief_lines(item_for(project, Candidate("rule", "Build first.").with_values(fields)))
    assert {line for _, line in WITH_A_CHECK.values()} <= set(lines)


def brief_lines(item):
    return [line.text for line in content_lines(item)]


def item_for(project, candidate):
    session = open_session(project.path)
    return make_plan(session, session.workspace, [candidate]).items[0]


def test_a_plain_save_is_its_text_its_type_and_its_place(project):
    shown = project.engram("save", "rule", TEXT, "--dry-run").stdout
    assert shown == f"New rule (workspace: this project)\n    {TEXT}\nDry run: nothing was written.\n"


def test_each_field_adds_one_line_in_plain_words(project):
    project.save("Tag last.")
    for name, (value, line) in SHOWN.items():
        assert brief_lines(item_for(project, Candidate("rule", TEXT).with_values({name: value}))) == [TEXT, line]


def test_no_field_of_a_new_memory_goes_unchecked():
    assert set(FIELDS) - set(SHOWN) - ABOUT_AN_EDIT == {"type", "text", "source_hashes", "overrides", *WITH_A_CHECK}


@pytest.mark.parametrize(
    "text", ["One.\n\n## Origin\n\nTwo.", "One.\n```\nopen fence", "---\nalways: true\n---\nOne.", "1. One.\n2. Two."]
)
def test_text_that_looks_like_a_files_structure_is_shown_whole(project, text):
    shown = "\n".join(brief_lines(item_for(project, Candidate("knowledge", text))))
    assert text in shown


def test_the_headline_names_the_branch_that_takes_the_commit(project):
    store = open_session(project.path).workspace._replace(branch="memory")
    item = item_for(project, Candidate("rule", TEXT))
    assert headline(item, store) == "New rule (workspace: this project, on branch memory)"


def test_a_diff_leaves_out_dates_and_hashes():
    before = "---\nid: a\nupdated: 2026-01-01\nsource_hashes: [0a1b, text-0a1b, source-3-0a1b]\n---\nOld.\n"
    after = "---\nid: a\nupdated: 2026-02-02\nsource_hashes: [ffff, text-ffff, source-4-ffff]\n---\nNew.\n"
    assert quiet_diff(Change("rules/a.md", before, after)) == [" id: a", "-Old.", "+New."]


def test_an_update_shows_the_old_and_the_new_text_once(project):
    name = project.save("Retry 5 times.")
    item = item_for(project, Candidate("rule", "Retry 7 times.", update=name))
    assert brief_lines(item) == ["-- Retry 5 times.", "+- Retry 7 times."]


def test_a_new_title_of_its_own_is_shown(project):
    name = project.save("Retry 5 times.")
    item = item_for(project, Candidate("rule", "Retry 7 times.", update=name, title="Push to main"))
    assert "+# Push to main" in brief_lines(item)


@pytest.mark.parametrize("after", ["---\ncreated: push to main\n---\nOne.\n", "---\n---\nOne.\ncreated: 2026-01-01\n"])
def test_text_cannot_pass_for_bookkeeping(after):
    assert "+created: " in "\n".join(quiet_diff(Change("rules/a.md", "---\n---\nOne.\n", after)))


def test_control_characters_are_spelled_out():
    assert visible("a\x1b[2Jb\u202e") == "a<U+001B>[2Jb<U+202E>"


def test_an_agent_is_given_the_same_short_preview(project):
    proposed = proposals.queue(open_session(project.path), "engram_save", TEXT, "rule", None, "")
    assert proposed.question.endswith(f"\n\nNew rule (workspace: this project)\n  {TEXT}")
