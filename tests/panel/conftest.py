import os
import shutil
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.panel.forked import forked_panel

OFFLINE = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
MOST_MILLISECONDS = 60_000
expect.set_options(timeout=MOST_MILLISECONDS)


@pytest.fixture
def served(project):
    """Where the panel is started."""
    return project


@pytest.fixture
def panel(served):
    with forked_panel(served.path) as client:
        yield client


@pytest.fixture(scope="package")  # Playwright holds this thread's event loop, which other packages need
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    environment = os.environ | {"HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE, env=environment)


def new_profile(browser):
    context = browser.new_context(timezone_id="America/New_York")
    context.set_default_timeout(MOST_MILLISECONDS)
    return context


@pytest.fixture(scope="package")
def shared_profile(browser):
    """A new one costs as much as a test does. Each panel has its own port, and so its own storage."""
    return new_profile(browser)


@pytest.fixture
def visit(browser, shared_profile, panel):
    """Opens a place in the panel. A script error, a blocked load or a request to anywhere else fails the test.

    A clock that is set holds for the whole browser profile, so a test that sets one asks for its `own_clock`.
    """
    shared_profile.clear_cookies()
    faults = []

    def open_page(place, own_clock=False):
        profile = opened.enter_context(closing(new_profile(browser))) if own_clock else shared_profile
        page = opened.enter_context(profile.new_page())
        own = f"http://127.0.0.1:{panel.port}/"
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(f"{panel.url}#{place}")
        expect(page.locator("#where strong")).to_be_attached()
        return page

    with ExitStack() as opened:
        yield open_page
    assert faults == []
