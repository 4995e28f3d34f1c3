"""In the browser, only what a person saw and meant is decided."""

import pytest
from playwright.sync_api import expect

from tests.merge.test_conflicts import PATH, names, stop_a_merge
from tests.panel.driving import (
    actions_sent,
    click,
    expect_toast,
    open_editor,
    press,
    queue,
    return_to_window,
    settled,
    waiting,
)
from tests.support import STORE, memory_file

BASE_AND_USER = {
    "rules/base.md": memory_file("base", "Tag every build."),
    "rules/user.md": memory_file("user", "Rotate keys monthly.", fields="depends_on: [base]\n"),
}


@pytest.mark.parametrize(("switch", "shown"), [("--create=other", "branch other"), ("--detach", "HEAD is detached")])
def test_an_approval_is_refused_on_a_branch_that_was_not_shown(project, visit, switch, shown):
    queue(project, "rule: Sign tags.")
    head = project.head()
    page = visit("review")
    expect(page.locator(".destination")).to_contain_text("branch main")
    project.git("switch", switch)
    press(page, "a")
    expect_toast(page, "Not approved")
    expect(page.locator(".destination")).to_contain_text(shown)
    assert project.head() == head


def test_an_approval_is_refused_beside_a_contradiction_that_was_not_shown(project, visit):
    queue(project, "knowledge: Backups are kept for 90 days.")
    page = visit("review")
    project.commit_memories({"knowledge/kept.md": memory_file("kept", "Backups are kept for 30 days.", "knowledge")})
    head = project.head()
    press(page, "a")
    expect_toast(page, "Not approved")
    expect(page.locator(".pane")).to_contain_text("Likely contradiction of kept")
    assert project.head() == head


def test_a_hand_edit_is_refused_beside_a_contradiction_that_was_not_shown(project, visit):
    project.write({f"{STORE}/rules/long.md": memory_file("long", "Backups are kept for 90 days.")})
    page = visit("review")
    project.commit_memories({"rules/kept.md": memory_file("kept", "Backups are kept for 30 days.")})
    press(page, "a")
    expect_toast(page, "Not approved")
    expect(page.locator(".pane")).to_contain_text("Likely contradiction of kept")


def test_what_changes_on_returning_to_the_window_is_not_approved_by_the_next_key(project, visit):
    queue(project, "rule: Sign tags.")
    page = visit("review")
    project.git("switch", "--create", "other")
    return_to_window(page)
    press(page, "a")
    expect_toast(page, "changed while you were away")
    assert len(waiting(project)) == 1
    press(page, "a")
    expect_toast(page, "Committed")


def press_twice(page, key, left):
    """The page's clock stands still, so the second press comes 400 ms after the next item, however slow the machine."""
    sent = actions_sent(page)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    press(page, key)
    expect(page.locator("#count")).to_have_text(left)
    page.clock.run_for(400)
    page.keyboard.press(key)
    page.clock.resume()
    settled(page)
    return sent


def test_a_double_press_approves_one_proposal(project, visit):
    queue(project, "rule: Sign tags.", "rule: Pin images.")
    sent = press_twice(visit("review", own_clock=True), "a", left="1")
    assert len(sent) == 1
    assert len(waiting(project)) == 1


def test_a_double_press_settles_one_conflict(project, visit):
    def set_day(day):
        project.commit_memories({f"rules/{name}.md": memory_file(name, f"We {name} on {day}.") for name in "ab"})

    set_day("Monday")
    project.git("switch", "--create", "other")
    set_day("Friday")
    project.git("switch", "main")
    set_day("Tuesday")
    project.git("merge", "other", code=1)
    assert len(press_twice(visit("review", own_clock=True), "o", left="1")) == 1
    assert project.git("diff", "--name-only", "--diff-filter=U") == f"{STORE}/rules/b.md"


def test_the_selection_stays_when_the_list_grows(project, visit):
    queue(project, "rule: Sign tags.")
    page = visit("review")
    project.write({f"{STORE}/rules/mine.md": "Be brief.\n"})
    return_to_window(page)
    expect(page.locator("#count")).to_have_text("2")
    press(page, "a")
    expect_toast(page, "sign-tags")
    assert "mine.md" in project.git("status", "--porcelain", "--untracked-files=all")


def test_nothing_is_selected_once_the_selected_item_is_gone(project, visit):
    queue(project, "rule: Sign tags.", "rule: Pin images.")
    page = visit("review")
    project.engram("review", "--reject", waiting(project)[0].id)
    return_to_window(page)
    expect(page.locator(".pane")).to_contain_text("That no longer waits")
    expect(page.locator("[data-key=a], [data-list] [aria-current]")).to_have_count(0)


def test_enter_in_a_field_of_the_editor_approves_nothing(project, visit):
    queue(project, "rule: Sign tags.\nrule: Pin images.")
    page = visit("review")
    sent = actions_sent(page)
    editor = open_editor(page)
    for label in ("Leave out and reject", "Tags", "Type"):
        editor.get_by_label(label, exact=True).first.press("Enter")
    settled(page)
    assert sent == []
    press(page, "Control+Enter")
    expect_toast(page, "2 memories")


def test_deleting_a_memory_by_hand_names_its_dependants(project, visit):
    project.commit_memories(BASE_AND_USER)
    (project.store / "rules/base.md").unlink()
    expect(visit("review").locator(".pane")).to_contain_text("These depend on it: user")


def test_a_conflict_resolved_in_an_editor_is_accepted_as_it_stands(project, visit):
    stop_a_merge(project, PATH, names(10), names(14), names(12))
    project.write({f"{STORE}/{PATH}": names(13)})
    page = visit("review")
    expect(page.locator(".pane")).to_contain_text("Resolved by hand")
    press(page, "o", "a")
    expect_toast(page, "Resolved")
    assert project.git("show", f":{STORE}/{PATH}") == names(13).strip()


def test_keeping_both_sides_is_previewed_with_its_contradiction(project, visit):
    stop_a_merge(project, PATH, names(10), names(14), names(12))
    page = visit("review")
    expect(open_editor(page, "b")).to_contain_text("contradicts")
    assert project.git("ls-files", "--unmerged")
    press(page, "Control+Enter")
    expect_toast(page, "Resolved")
    assert not project.git("ls-files", "--unmerged")


def test_an_invalid_hand_edit_is_read_fixed_and_approved(project, visit):
    project.write({f"{STORE}/rules/a.md": memory_file("a", "Be\u200b brief.")})
    page = visit("review")
    expect(page.locator(".faulty")).to_contain_text("brief.")
    open_editor(page).locator("textarea").fill(memory_file("a", "Be brief."))
    press(page, "Control+Enter")
    expect(page.locator(".diff .added").last).to_have_text("- Be brief.")
    press(page, "a")
    expect_toast(page, "Committed")
    assert project.is_clean()


@pytest.mark.parametrize("approved", ["a", "other"])
def test_an_invalid_hand_edit_is_rejected_and_kept_aside(project, visit, approved):
    project.commit_memories({f"rules/{approved}.md": memory_file(approved, "Be brief.")})
    broken = memory_file("a", "Be\u200b long.")
    project.write({f"{STORE}/rules/a.md": broken})
    page = visit("review")
    press(page, "r", "Enter")
    expect_toast(page, "is kept in")
    assert project.is_clean()
    assert [file.read_text() for file in (project.path / ".git/engram/rejected").rglob("*.md")] == [broken]


def test_good_hand_edits_go_together_without_the_one_that_fails(project, visit):
    project.write({f"{STORE}/rules/{name}.md": memory_file(name, f"Check {name}.") for name in ("a", "c")})
    project.write({f"{STORE}/rules/b.md": memory_file("b", "Be brief.", fields="depends_on: [gone]\n")})
    page = visit("review")
    expect(page.locator(".item", has_text="invalid").locator("strong")).to_have_text(["b"])
    click(page, "Approve")
    expect_toast(page, "2 memories")
    assert project.git("status", "--porcelain") == f"?? {STORE}/rules/b.md"


def test_a_proposal_from_another_branch_says_so(project, visit):
    project.git("switch", "--create", "side")
    queue(project, "rule: Sign tags.")
    project.git("switch", "main")
    page = visit("review")
    expect(page.locator(".item")).to_contain_text("side")
    expect(page.locator(".pane")).to_contain_text("It was proposed on branch side; approving commits it to main.")


def test_an_approval_names_the_memory_branch_and_leaves_the_current_one(project, visit):
    project.engram("config", "set", "commit.branch", "engram/memory")
    queue(project, "rule: Sign tags.")
    head = project.head()
    page = visit("review")
    expect(page.locator(".destination")).to_contain_text("branch engram/memory")
    press(page, "a")
    expect_toast(page, "to the branch engram/memory")
    assert project.head() == head
    expect(page.locator("main")).to_contain_text("Nothing waits")
