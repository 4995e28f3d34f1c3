"""Writing and changing memories in the browser."""

import re

from playwright.sync_api import expect

from engram.approval.queue import without_rejected
from engram.approval.requests import Candidate
from engram.index.library import Library
from engram.memory.fields import FIELDS
from engram.stores.session import open_session
from tests.panel.driving import actions_sent, approve_once_shown, expect_toast, open_editor, press, queue, settled
from tests.panel.test_deciding import BASE_AND_USER
from tests.support import made_up, memory_file

LIMIT = "The API rate limit is 100 requests per minute."


def stored(project, path):
    return (project.store / path).read_text()


def test_a_proposal_can_replace_a_statement_of_the_closest_memory(project, visit):
    project.commit_memories({"knowledge/api.md": memory_file("api", f"{LIMIT}\n- Keys last a year.", "knowledge")})
    queue(project, "knowledge: Each client may call the API at most 250 times a minute.")
    page = visit("review")
    open_editor(page).get_by_label("Save as").select_option(label=f"In place of “{LIMIT}”")
    approve_once_shown(page, LIMIT)
    assert "- Each client may call the API at most 250 times a minute.\n- Keys last" in stored(
        project, "knowledge/api.md"
    )
    assert LIMIT not in stored(project, "knowledge/api.md")


def test_the_memories_on_offer_follow_the_text_and_any_can_be_found(project, visit):
    project.commit_memories(
        {"rules/api.md": memory_file("api", LIMIT), "rules/dog.md": memory_file("dog", "Walk Rex.")}
    )
    page = visit("memories")
    editor = open_editor(page, "n")
    editor.get_by_label("Text", exact=True).fill("The API allows bursts.")
    expect(editor.locator("optgroup[label=api]")).to_be_attached()
    editor.get_by_label("Find another memory").fill("rex")
    editor.get_by_label("Save as").select_option(label="An addition to dog")
    approve_once_shown(page, "Walk Rex.")
    assert "- Walk Rex.\n- The API allows bursts." in stored(project, "rules/dog.md")


def test_every_field_that_a_person_may_set_has_a_control(panel):
    controls = set(re.findall(r'name="0\.(\w+)"', panel.view("change", about="new")))
    settable = {name for name, field in FIELDS.items() if not field.is_engrams}
    set_by_save_as = {"update", "was", "add_to", "replace"}
    assert controls - {"target", "find"} == settable - set_by_save_as


def test_a_rule_is_written_with_its_files_patterns_role_and_scope(project, home, visit):
    page = visit("memories")
    editor = open_editor(page, "n")
    editor.get_by_label("Text", exact=True).fill("Use the logger.")
    editor.get_by_label("Applies to").fill("src/**/*.{js,ts}, lib/")
    editor.get_by_label("Always").select_option("true")
    editor.get_by_label("For", exact=True).select_option("global")
    editor.get_by_text("More fields").click()
    editor.get_by_label("Forbid", exact=True).fill("console\\.log\nx{1,2}y")
    editor.get_by_label("Role").fill("frontend")
    approve_once_shown(page, "frontend")
    (entry,) = Library(open_session(project.path)).entries()
    assert entry.store.scope == "global"
    assert entry.memory.always
    assert entry.memory.items("applies_to") == ["src/**/*.{js,ts}", "lib/"]
    assert entry.memory.items("forbid") == ["console\\.log", "x{1,2}y"]


def test_fields_typed_into_the_text_move_to_their_own_controls(visit):
    editor = open_editor(visit("memories"), "n")
    text = editor.get_by_label("Text", exact=True)
    text.fill("Use the logger. | APPLIES_TO: src/** | FORBID: print")
    expect(editor.locator(".diff .added").first).to_have_text("Use the logger.")
    text.blur()
    expect(text).to_have_value("Use the logger.")
    expect(editor.get_by_label("Applies to")).to_have_value("src/**")
    expect(editor.get_by_label("Forbid", exact=True)).to_have_value("print")


def test_stored_text_with_new_fields_and_a_note_changes_the_stored_rule(project, visit):
    project.commit_memories({"rules/tags.md": memory_file("tags", "Sign tags.")})
    queue(project, "rule: Sign tags. | TRIGGERS: release")
    page = visit("review")
    editor = open_editor(page)
    editor.get_by_text("More fields").click()
    editor.get_by_label("Note").fill("Since the forged one.")
    approve_once_shown(page, "Since the forged one.")
    assert "triggers: [release]" in stored(project, "rules/tags.md")
    assert "Since the forged one." in stored(project, "rules/tags.md")


def test_a_draft_outlasts_a_reload_but_not_its_approval(project, visit):
    queue(project, "rule: Sign tags.\nrule: Pin images.")
    page = visit("review")
    editor = open_editor(page)
    editor.get_by_label("Text", exact=True).first.fill("Sign every tag.")
    editor.get_by_label("Leave out").last.check()
    page.reload()
    expect(editor.get_by_label("Text", exact=True).first).to_have_value("Sign every tag.")
    expect(editor.get_by_label("Leave out").last).to_be_checked()
    approve_once_shown(page, "Sign every tag.")
    assert page.evaluate("sessionStorage.length") == 0
    assert without_rejected(open_session(project.path).stores, [Candidate("rule", "Pin images.")]) == []


def test_a_refusal_stands_beside_its_field(project, visit):
    queue(project, "\n".join(f"rule: Check {made_up(4 + number, 'abcdefgh')}." for number in range(10)))
    page = visit("review")
    editor = open_editor(page)
    for number in range(3):
        editor.get_by_label("Leave out").nth(number).check()
    for name, typed, cause in (
        ("8.text", "A\u200b space.", "U+200B"),
        ("8.text", "", "no text"),
        ("8.depends_on", "gone", "gone"),
    ):
        field = editor.locator(f"[name='{name}']")
        if field.is_hidden():
            editor.get_by_text("More fields").nth(8).click()
        editor.locator("[name='8.text']").fill("Be brief.")
        field.fill(typed)
        expect(editor.locator(f"[name='{name}'] + .fault")).to_contain_text(cause)
        expect(editor.locator("[data-refused]")).to_contain_text("9 of 10")


def test_approving_right_after_typing_brings_the_preview_up_to_date(project, visit):
    queue(project, "rule: Sign tags.")
    page = visit("review", own_clock=True)
    editor = open_editor(page)
    sent = actions_sent(page)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    editor.get_by_label("Text", exact=True).fill("Sign every tag.")
    page.keyboard.press("Control+Enter")
    expect(editor.locator("[data-problem]")).to_contain_text("The preview now has all that you typed")
    page.clock.resume()
    settled(page)
    assert sent == []
    approve_once_shown(page, "- Sign every tag.")


def test_a_changed_id_is_a_rename_that_its_dependants_follow(project, visit):
    project.commit_memories(BASE_AND_USER)
    page = visit("memories?id=base")
    editor = open_editor(page)
    editor.locator("textarea").fill(BASE_AND_USER["rules/base.md"].replace("id: base", "id: build-tags"))
    expect(editor.locator("[data-preview]:not([aria-busy]) .notice")).to_contain_text(
        ["renames base to build-tags; these depend on it"]
    )
    expect(editor).not_to_contain_text("Likely duplicate")
    press(page, "Control+Enter")
    expect_toast(page, "build-tags")
    assert "depends_on: [build-tags]" in stored(project, "rules/user.md")
    project.engram("verify")


def test_a_rule_from_another_branch_is_edited_on_that_branch(project, visit):
    project.git("switch", "--create", "side")
    project.save("Sign tags.")
    project.git("switch", "main")
    page = visit("memories?id=sign-tags")
    file = open_editor(page).locator("textarea")
    file.fill(file.input_value().replace("- Sign tags.", "- Sign release tags."))
    approve_once_shown(page, "Commits to the branch side.")
    assert "Sign release tags." in project.git("show", "side")
    assert project.is_clean()
