"""Approving, editing, rejecting and settling, over plain HTTP."""

import json
import re

from tests.panel.driving import hidden_fields
from tests.support import STORE, made_up, memory_file


def button_fields(page, label):
    return json.loads(re.search(rf"data-with='([^']*)'[^>]*>{label}", page)[1])


def approve(panel, about, typed):
    """Opens a dialog, types, waits for the preview and approves it."""
    form = hidden_fields(panel.view("change", **about)) | typed
    return panel.call("/do/approve", **form | hidden_fields(panel.view("preview", **form)))


def test_rejected_hand_edits_go_back_and_are_kept_aside(project, panel):
    project.commit_memories({"rules/a.md": "Be brief.\n", "rules/b.md": "Be kind.\n"})
    project.write({f"{STORE}/rules/a.md": "Be long.\n", f"{STORE}/rules/c.md": "Be new.\n", "README.md": "Mine.\n"})
    (project.store / "rules/b.md").unlink()
    seen = button_fields(panel.view("review"), "Reject")
    project.write({f"{STORE}/rules/a.md": "Be longer.\n"})
    assert panel.call("/do/reject", **seen)["stale"]
    assert "is kept in" in panel.call("/do/reject", **button_fields(panel.view("review"), "Reject"))["messages"][0]
    assert project.git("status", "--porcelain") == "M README.md"
    kept = (project.path / ".git/engram/rejected").rglob("*.md")
    assert sorted(file.read_text() for file in kept) == ["Be longer.\n", "Be new.\n"]


def test_an_invalid_hand_edit_shows_its_cause_but_not_a_credential(project, panel):
    secret = f"ghp_{made_up(36)}"
    project.write({f"{STORE}/rules/a.md": f"Use {secret}\n"})
    page = panel.view("review")
    assert "Line 1" in page
    assert secret not in page
    assert "Approve" not in page


def test_a_batch_can_be_thinned_and_turned_into_an_update(project, panel):
    project.commit_memories({"rules/wait.md": memory_file("wait", "Requests time out after 30 seconds.")})
    lines = "TYPE: rule | TEXT: Requests time out after 60 seconds.\nTYPE: rule | TEXT: Be brief."
    project.engram("save-session", lines, code=3)
    about = button_fields(panel.view("review"), "Edit")
    in_its_place = re.search(r'value="(update:wait:[^"]*)"', panel.view("change", **about))[1]
    approve(panel, about, {"0.target": in_its_place, "1.omit": "on"})
    assert [entry["id"] for entry in project.data("list")["entries"]] == ["wait"]
    assert "60 seconds" in project.engram("show", "wait").stdout
    assert "Nothing waits" in panel.view("review")


def test_an_edit_keeps_line_endings_and_an_archive_can_be_restored(project, panel):
    text = memory_file("a", "Be brief.")
    project.commit_memories({"rules/a.md": "\ufeff" + text.replace("\n", "\r\n")})
    approve(panel, {"about": "edit", "id": "a"}, {"0.file": text.replace("brief", "kind")})
    approve(panel, {"about": "archive", "id": "a"}, {"0.reason": "Too vague."})
    assert "Too vague." in panel.view("memories", type="archived")
    approve(
        panel, button_fields(panel.view("memories", archived="archive/rules/a.md", scope="workspace"), "Restore"), {}
    )
    expected = "\ufeff" + text.replace("brief", "kind").replace("\n", "\r\n")
    assert (project.store / "rules/a.md").read_bytes() == expected.encode()
    assert project.is_clean()


def test_an_approval_that_git_cannot_take_stays_queued(project, panel):
    project.git("bisect", "start")
    answer = approve(panel, {"about": "new"}, {"0.text": "Be brief."})
    assert "bisect" in answer["notices"][0]
    project.git("bisect", "reset")
    assert "Committed" in panel.call("/do/approve", **hidden_fields(panel.view("review")))["messages"][0]


def test_a_stopped_profile_merge_is_finished_by_its_last_decision(project, panel):
    for name, day in (("one", "Monday"), ("two", "Friday")):
        project.engram("profile", "create", name)
        line = f"TYPE: rule | TITLE: Deploys | TEXT: Deploy on {day}."
        project.engram("save-session", line, "-a", "--scope", "global", "--profile", name)
    project.engram("profile", "merge", "one", "two", code=4)
    answer = panel.call("/do/settle", **button_fields(panel.view("review"), "Keep theirs"))
    assert answer["messages"][-1] == "Merged one into two."
    assert "Monday" in project.engram("show", "deploys", "--profile", "two").stdout
