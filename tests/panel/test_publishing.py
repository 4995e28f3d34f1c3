"""Publishing the memory branch, in the browser."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.app.publish.team import BRANCH, Host
from tests.git.servers import PASSWORD, WRONG_PASSWORD, http_server, ssh_server
from tests.panel.driving import approve_once_shown, click, expect_toast, hidden_fields, open_editor
from tests.support import STORE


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


def test_a_clash_goes_to_review_and_is_committed_as_typed(host, served, visit):
    served.add("upload")
    served.publish()
    host.merge()
    served.pull()
    served.reword("upload", "The upload gets 2 attempts.")
    host.change("upload", "1 attempt", "5 attempts")
    page = visit("review")
    click(page, "Publish…")
    click(page.locator("#dialog"), "Decide in Review")
    expect(page.locator(".question")).to_contain_text("is in conflict")
    editor = open_editor(page)
    expect(editor.get_by_role("radio")).to_have_count(3)
    file = editor.locator("textarea")
    file.fill(file.input_value().replace("2 attempts", "3 attempts"))
    approve_once_shown(page, "3 attempts")
    assert re.findall(r"\d attempts?", served.git("show", f"{BRANCH}:{STORE}/rules/upload.md")) == ["3 attempts"]


def test_a_push_that_runs_shows_progress_and_cannot_be_cancelled(host, served, visit):
    gate = host.remote.path / "gate"
    os.mkfifo(gate)
    hook = host.remote.path / "hooks/pre-receive"
    hook.write_text("#!/bin/sh\ncat gate\n")
    hook.chmod(0o755)
    served.add("upload")
    page = visit("review")
    dialog = page.locator("#dialog")
    click(page, "Publish…")
    click(dialog, "Publish")
    expect(dialog).to_contain_text("Sending to origin")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(dialog).to_be_visible()
    gate.write_text("")
    expect(dialog).to_contain_text("Pushed")


def publish_through(panel):
    return panel.call("/do/publish", **hidden_fields(panel.view("publish")))


def test_the_answer_links_to_the_page_that_opens_a_pull_request(host, served, panel):
    # In place of ssh, this runs git's command on the folder that stands for the host.
    (host.remote.path / "org").mkdir()
    (host.remote.path / "org/app.git").symlink_to(host.remote.path)
    served.git("config", "ssh.variant", "simple")
    served.git("config", "core.sshCommand", f"""sh -c 'cd {host.remote.path} && eval "$2"' --""")
    served.git("remote", "set-url", "origin", "git@github.com:org/app.git")
    served.add("upload")
    assert f'href="https://github.com/org/app/compare/main...{served.branch}' in publish_through(panel)["html"]


def test_over_http_a_refused_sign_in_is_named_and_the_right_one_publishes(host, served, panel):
    served.add("upload")
    with http_server(host.remote.path.parent) as address:
        served.git("remote", "set-url", "origin", f"http://me:{WRONG_PASSWORD}@{address}/remote.git")
        error = panel.call("/view/publish")["error"]
        assert "Authentication failed" in error
        assert WRONG_PASSWORD not in error
        served.git("remote", "set-url", "origin", f"http://me:{PASSWORD}@{address}/remote.git")
        assert "Pushed" in publish_through(panel)["html"]


def test_over_ssh_a_refused_key_is_named_and_a_good_one_publishes(host, served, panel, tmp_path_factory):
    served.add("upload")
    with ssh_server(tmp_path_factory.mktemp("ssh")) as ssh:
        served.git("remote", "set-url", "origin", ssh.url(host.remote.path))
        served.git("config", "core.sshCommand", ssh.environment("bad")["GIT_SSH_COMMAND"])
        assert "Permission denied" in panel.call("/view/publish")["error"]
        served.git("config", "core.sshCommand", ssh.environment("good")["GIT_SSH_COMMAND"])
        assert "Pushed" in publish_through(panel)["html"]
