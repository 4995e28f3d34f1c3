"""Publishing the memory branch, in the browser."""

import pytest
from playwright.sync_api import expect

from tests.app.publish.team import BRANCH, Host
from tests.panel.driving import click, expect_toast


@pytest.fixture
def host(project):
    return Host(project)


@pytest.fixture
def served(host):
    return host.member("one")


def test_an_approval_is_previewed_and_then_pushed(host, served, visit):
    teammate = host.member("two")
    teammate.add("export")
    teammate.publish()
    served.add("upload")
    head = served.head()
    page = visit("review")
    dialog = page.locator("#dialog")
    click(page, "Publish…")
    expect(dialog).to_contain_text("The upload gets 1 attempt.")
    expect(dialog).not_to_contain_text("export")
    assert "memory-one" not in host.remote.git("branch")
    click(dialog, "Publish")
    expect(dialog).to_contain_text(f"Pushed {BRANCH}-one-")
    assert host.proposed_files(served.branch) == ["rules/upload.md"]
    assert served.head() == head
    expect(page.locator("[data-region=banner]")).not_to_contain_text("not yet sent")


def test_what_was_approved_after_the_preview_is_shown_before_it_is_pushed(host, served, visit):
    served.add("upload")
    page = visit("construct")
    dialog = page.locator("#dialog")
    click(page, "Publish…")
    expect(dialog).to_contain_text("The upload gets 1 attempt.")
    served.add("refund")
    click(dialog, "Publish")
    expect_toast(page, "Not published")
    expect(dialog).to_contain_text("The refund gets 1 attempt.")
    assert host.remote.git("branch", "--list", BRANCH) == ""


def test_with_no_approval_there_is_nothing_to_confirm(panel):
    html = panel.view("publish")
    assert "Nothing to publish" in html
    assert "data-do" not in html


def test_a_remote_that_is_gone_gives_the_cause(host, served, panel):
    served.add("upload")
    served.git("remote", "set-url", "origin", host.remote.path.with_name("gone.git"))
    assert "gone.git" in panel.call("/view/publish")["error"]
