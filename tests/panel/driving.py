"""What the browser tests do to a page, and to the store behind it."""

import html
import re

from playwright.sync_api import expect

from engram.app.save import read_batch, save
from engram.approval.decision import leave_queued
from engram.approval.queue import queued
from engram.stores.session import open_session


def settled(page):
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")


def press(page, *keys):
    for key in keys:
        settled(page)
        page.keyboard.press(key)


def click(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def expect_toast(page, text):
    expect(page.locator("#toasts")).to_contain_text(text)


def return_to_window(page):
    settled(page)
    page.evaluate("dispatchEvent(new Event('focus'))")
    settled(page)


def actions_sent(page):
    """A list that grows with each call that would change something."""
    sent = []
    page.on("request", lambda request: "/do/" in request.url and sent.append(request.url))
    return sent


def queue(project, *proposals):
    for lines in proposals:
        save(open_session(project.path), read_batch(lines), leave_queued)


def waiting(project):
    return queued(open_session(project.path).workspace)


def open_editor(page, key="e"):
    press(page, key)
    expect(page.locator("#dialog")).to_be_visible()
    return page.locator("#dialog")


def approve_once_shown(page, text):
    expect(page.locator("[data-preview]:not([aria-busy])")).to_contain_text(text)
    press(page, "Control+Enter")
    expect_toast(page, "Committed")


def try_out(page, kind, text):
    page.get_by_label("What to try").select_option(kind)
    page.get_by_label("Try a prompt").fill(text)


def hidden_fields(page):
    fields = re.findall(r'<input type="hidden" name="(\w+)" value="(.*?)">', page)
    return {name: html.unescape(value) for name, value in fields}
