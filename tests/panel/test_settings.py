"""Settings and links, in the browser."""

import pytest
from playwright.sync_api import expect

from engram.app.config import configure
from engram.app.profiles import create_profile
from engram.stores.session import open_session
from tests.panel.driving import actions_sent, click, expect_toast, press, settled
from tests.support import memory_file


def row_of(page, key):
    return page.locator(f"[data-region='{key}']")


def test_the_layer_picker_follows_the_pinned_profile(project, visit):
    create_profile(open_session(project.path), "work", None)
    page = visit("construct")
    profile = page.get_by_role("radio", name="Profile")
    expect(profile).to_have_count(0)
    click(page.locator("li", has_text="work"), "Pin to this clone")
    profile.check()
    expect(page.locator("[data-region=layer]")).to_contain_text("wherever this profile applies")
    click(page, "Unpin")
    expect(profile).to_have_count(0)
    expect(page.get_by_role("radio", name="Clone")).to_be_checked()


def test_a_value_that_a_stronger_layer_hides_is_shown_and_can_be_reset(project, visit):
    configure(open_session(project.path), {"load.limit": 5}, "clone")
    configure(open_session(project.path), {"load.limit": 3}, "user")
    page = visit("construct")
    hidden = row_of(page, "load.limit").locator(".overridden")
    expect(hidden).to_contain_text("The user layer has 3")
    click(hidden, "Reset")
    expect(hidden).to_have_count(0)
    expect(page.get_by_label("load.limit")).to_have_value("5")


def test_a_refused_value_keeps_its_cause_beside_it(visit):
    page = visit("construct")
    for key, typed, cause in (
        ("load.limit", "99", "1 to 32"),
        ("graph.max_related", "8.0", "whole number"),
        ("memory.rule_line_target", "150", "cannot be above memory.rule_line_hard_limit"),
    ):
        page.get_by_label(key).fill(typed)
        press(page, "Tab")
        expect(row_of(page, key).locator("[data-problem]")).to_contain_text(cause)
    page.get_by_label("graph.enabled").uncheck()
    expect_toast(page, "Set graph.enabled")
    settled(page)
    expect(row_of(page, "load.limit").locator("[data-problem]")).to_contain_text("Not saved")
    page.get_by_label("load.limit").fill("9")
    press(page, "Enter")
    expect(row_of(page, "load.limit").locator("[data-problem]")).to_be_empty()


def test_quick_presses_of_an_arrow_make_one_commit_of_the_last_value(project, visit):
    head = project.head()
    page = visit("construct", own_clock=True)
    page.get_by_role("radio", name="Shared").check()
    expect(page.get_by_label("vector.model")).to_be_disabled()
    sent = actions_sent(page)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    for _ in range(6):
        page.get_by_label("load.limit").press("ArrowUp")
        page.clock.run_for(200)
    page.clock.resume()
    expect(row_of(page, "load.limit").locator(".pill")).to_have_text("shared")
    expect(page.get_by_label("load.limit")).to_have_value("14")
    assert len(sent) == 1
    assert project.git("rev-parse", "HEAD^") == head


@pytest.mark.parametrize("title", ["Cursor", "Windsurf", "AGENTS.md"])
def test_linking_lists_the_context_file_and_unlinking_leaves_nothing(project, visit, title):
    project.commit_memories({"rules/a.md": memory_file("a", "Be brief.")})
    page = visit("connect")
    dialog = page.locator("#dialog")
    for verb in ("Link", "Unlink"):
        click(page.locator(".hosts").get_by_label(title), verb)
        expect(dialog).to_contain_text("engram-context.md")
        expect(dialog).to_contain_text("info/exclude")
        click(dialog, verb)
        expect_toast(page, f"{verb}ed ")
        press(page, "Escape")
    assert project.git("status", "--porcelain", "--ignored") == ""
    exclude = project.path / ".git/info/exclude"
    assert not exclude.exists() or "engram-context" not in exclude.read_text()
