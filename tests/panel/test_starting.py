"""A project's first steps, and reviewing an import, in the browser."""

import pytest
from playwright.sync_api import expect

from engram.app.save import save
from engram.approval.decision import leave_queued
from engram.approval.requests import Candidate
from engram.stores.session import open_session
from tests.panel.driving import approve_once_shown, click, expect_toast, open_editor, press, waiting


@pytest.fixture
def served(repository):
    return repository


def test_the_first_page_offers_to_set_up_import_and_link(repository, visit):
    repository.commit({"AGENTS.md": "# Tests\n\nAlways run the tests before a release.\n"})
    page = visit("")
    expect(page.get_by_role("link", name="Link…")).to_have_attribute("href", "#connect")
    click(page, "Set up…")
    expect(page.locator("#dialog")).to_contain_text(".gitattributes")
    assert not repository.store.exists()
    page.get_by_label("Download the model").uncheck()
    click(page.locator("#dialog"), "Set up")
    expect(page.locator(".steps .ok")).to_have_text("Set up this project")
    assert "engram" in (repository.path / ".git/hooks/pre-commit").read_text()
    click(page, "Import")
    expect(page.locator(".diff")).to_contain_text("Always run the tests before a release.")
    press(page, "a")
    expect_toast(page, "Committed")
    assert repository.is_clean()


def queue_import(repository, counts):
    candidates = []
    for source, count in counts.items():
        for number in range(count):
            text = f"Port {len(candidates)} is open."
            candidates.append(Candidate("knowledge", text, f"{source[0]} {number}", fields={"source_files": [source]}))
    save(open_session(repository.path), candidates, leave_queued)


def test_a_large_import_is_reviewed_by_source(repository, visit):
    queue_import(repository, {"a.md": 2, "b.md": 3, "c.md": 510})
    page = visit("review")
    expect(page.locator(".source summary .mono")).to_have_text(["a.md", "b.md", "c.md"])
    expect(page.locator(".item.part").last).to_contain_text("c.md (11 of 11)")
    expect(page.locator("#count")).to_have_text("1")

    press(page, "j")
    expect(page.locator(".change")).to_have_count(2)
    open_editor(page).get_by_label("Text", exact=True).first.fill("The gate is shut.")
    approve_once_shown(page, "The gate is shut.")
    expect(page.locator("h1")).to_have_text("b.md")
    press(page, "r", "Enter")
    expect_toast(page, "Rejected this part")
    assert len(waiting(repository)[0].requests) == 510

    press(page, "k")
    expect(page.locator(".source")).to_have_count(1)
    press(page, "a")
    expect_toast(page, "510 memories")
    assert len(list(repository.store.glob("knowledge/*.md"))) == 512
    assert waiting(repository) == []
