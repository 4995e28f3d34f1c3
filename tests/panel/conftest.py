import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.panel import running_panel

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
    with running_panel(served.path) as client:
        yield client


@pytest.fixture(scope="package")  # Playwright holds this thread's event loop, which other packages need
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    environment = os.environ | {"HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE, env=environment)


@pytest.fixture
def visit(browser, panel):
    """Opens a place in the panel. A script error, a blocked load or a request to anywhere else fails the test."""
    context = browser.new_context(timezone_id="America/New_York")
    context.set_default_timeout(MOST_MILLISECONDS)
    faults = []

    def open_page(place):
        page = context.new_page()
        own = f"http://127.0.0.1:{panel.port}/"
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(f"{panel.url}#{place}")
        expect(page.locator("#where strong")).to_be_attached()
        return page

    yield open_page
    context.close()
    assert faults == []
