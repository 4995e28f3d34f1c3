"""No door shows the password in a remote's address."""

import json

import anyio
import pytest
from mcp import Client

from benchmarks.panel import running_panel
from engram.app.config import configure
from engram.app.warm import Warmth
from engram.errors import UsageError
from engram.mcp.server import server_with
from engram.stores.profiles import user_settings_path
from engram.stores.session import open_session
from tests.support import STORE, made_up

KEY = "global_git.remote_url"
PASSWORD = made_up(14)
ADDRESS = f"https://me:{PASSWORD}@git.invalid/memory.git"
MASKED = "https://***@git.invalid/memory.git"


def set_address(project, address):
    configure(open_session(project.path), {KEY: address})


def stored_address(project):
    return open_session(project.path).settings.text(KEY)


@pytest.mark.parametrize(
    "address", [ADDRESS, f"ssh://me:{PASSWORD}@git.invalid/m.git", f"https://git.invalid/m.git?token={PASSWORD}"]
)
def test_settings_and_findings_hide_it(project, address):
    project.save("Be brief.", "--scope", "global")
    shown = [project.engram("config", "set", KEY, address).stdout]
    shown += [project.engram("--json", *command).stdout for command in (["config"], ["doctor"])]
    with running_panel(project.path) as panel:
        shown += [panel.view("construct"), panel.view("findings")]
    for text in shown:
        assert "git.invalid" in text
        assert PASSWORD not in text


@pytest.mark.parametrize("words", [("set", ADDRESS, KEY), ("view", KEY, ADDRESS, "--json")])
def test_an_error_that_quotes_it_hides_it(project, words):
    done = project.engram("config", *words, code=2)
    assert MASKED in done.stdout + done.stderr
    assert PASSWORD not in done.stdout + done.stderr


def test_the_panel_hides_it_in_an_error(project):
    with running_panel(project.path) as panel:
        assert MASKED in panel.call("/do/set", key=ADDRESS, value=KEY)["error"]


def test_saving_the_field_as_it_was_shown_keeps_the_password(project):
    set_address(project, ADDRESS)
    with running_panel(project.path) as panel:
        assert f'value="{MASKED}"' in panel.view("construct")
        assert "error" not in panel.call("/do/set", key=KEY, value=MASKED)
    assert stored_address(project) == ADDRESS


def test_a_changed_address_gets_neither_the_mask_nor_the_password(project):
    set_address(project, ADDRESS)
    with pytest.raises(UsageError, match="hidden password"):
        set_address(project, MASKED.replace("git.invalid", "other.invalid"))
    assert stored_address(project) == ADDRESS


@pytest.mark.parametrize("options", [["--dry-run"], ["--dry-run", "--json"], []])
def test_adopting_a_store_hides_it(repository, options):
    settings = json.dumps({"global_git": {"remote_url": ADDRESS}})
    repository.write({f"{STORE}/memory.hashes.json": "{}", f"{STORE}/engram.config.json": settings})
    done = repository.engram("init", "--no-model", "--no-hooks", *options)
    assert MASKED in done.stdout
    assert PASSWORD not in done.stdout + done.stderr


def test_the_notice_of_an_ignored_setting_hides_it(project):
    user_settings_path().parent.mkdir(exist_ok=True)
    user_settings_path().write_text(json.dumps({KEY: f"-{ADDRESS}"}))
    findings = project.engram("doctor").stdout
    assert "ignored a user setting" in findings
    assert PASSWORD not in findings


def test_an_mcp_tool_hides_it_in_an_error(project):
    async def load():
        async with Client(server_with(Warmth(project.path, None))) as client:
            return await client.call_tool("engram_load", {"ids": [ADDRESS]})

    (error,) = anyio.run(load).content
    assert MASKED in error.text
    assert PASSWORD not in error.text
