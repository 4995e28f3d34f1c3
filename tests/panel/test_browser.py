"""Each tab, driven in real Chromium."""

import pytest
from playwright.sync_api import expect

from engram.settings import SETTINGS
from tests.panel.driving import click, expect_toast, press
from tests.support import STORE, Project, memory_file


def test_proposals_are_approved_edited_and_rejected_by_keyboard(project, visit):
    project.commit_memories({"rules/pnpm.md": memory_file("pnpm", "Always install packages with pnpm.")})
    for text in ("Never install packages with pnpm.", "배포는 화요일에만 한다.", "Logs are JSON."):
        project.engram("save", "rule", text, code=3)
    start = project.head()
    page = visit("review")
    expect(page.locator("#count")).to_have_text("3")
    expect(page.locator(".pane")).to_contain_text("Likely contradiction of pnpm")

    press(page, "j")
    expect(page.locator(".diff")).to_contain_text("배포는 화요일에만 한다.")
    shown = [line[1:] for line in page.locator(".stored pre").text_content().split("\n")]
    press(page, "a")
    expect(page.locator("#count")).to_have_text("2")
    path = project.git("diff", "--name-only", start)
    assert project.git("show", f"HEAD:{path}").split("\n") == shown
    assert project.git("rev-parse", "HEAD^") == start
    assert project.data("log")["entries"][0]["method"] == "panel"

    press(page, "e")
    page.get_by_label("Text", exact=True).fill("Logs are JSON lines.")
    expect(page.locator("[data-preview]")).to_contain_text("- Logs are JSON lines.")
    press(page, "Control+Enter")
    expect(page.locator("#count")).to_have_text("1")
    assert "+- Logs are JSON lines." in project.git("show")

    head = project.head()
    press(page, "r", "Enter")
    expect(page.locator("main")).to_contain_text("Nothing waits for you")
    assert project.head() == head
    assert project.data("review", "--list")["results"] == []
    assert project.is_clean()


def test_a_hand_edit_that_changes_after_it_is_shown_is_shown_again(project, visit):
    project.commit_memories({"rules/port.md": memory_file("port", "The server listens on 8080.")})
    project.write({f"{STORE}/rules/port.md": memory_file("port", "The server listens on 9090.")})
    head = project.head()
    page = visit("review")
    expect(page.locator(".diff mark")).to_have_text(["8080", "9090"])
    project.write({f"{STORE}/rules/port.md": memory_file("port", "The server listens on 7070.")})
    press(page, "a")
    expect_toast(page, "Not approved")
    expect(page.locator(".diff mark")).to_have_text(["8080", "7070"])
    assert project.head() == head
    press(page, "a")
    expect_toast(page, "Committed")
    assert "7070" in project.engram("show", "port").stdout
    assert project.is_clean()


def test_conflicts_stand_side_by_side_and_are_settled(project, visit):
    def set_day(day):
        project.commit_memories({f"rules/{name}.md": memory_file(name, f"We {name} on {day}.") for name in names})

    names = ("deploy", "release")
    set_day("Monday")
    project.git("switch", "--quiet", "-c", "other")
    set_day("Friday")
    project.git("switch", "--quiet", "main")
    set_day("Tuesday")
    project.git("merge", "other", code=1)
    page = visit("review")
    ours, theirs = page.locator(".ours"), page.locator(".theirs")
    expect(ours).to_have_text("- We deploy on Tuesday.")
    expect(theirs).to_have_text("- We deploy on Friday.")
    assert ours.bounding_box()["y"] == theirs.bounding_box()["y"]
    press(page, "t")
    expect(ours).to_contain_text("release")
    press(page, "e")
    expect(page.locator("#dialog")).to_be_visible()
    press(page, "Control+Enter")
    expect(page.locator("[data-problem]")).to_contain_text("conflict markers")
    page.locator("#dialog textarea").fill(memory_file("release", "We release on Sunday."))
    press(page, "Control+Enter")
    expect_toast(page, "git merge --continue")
    project.git("commit", "--quiet", "--no-edit")
    assert "Friday" in project.engram("show", "deploy").stdout
    assert "Sunday" in project.engram("show", "release").stdout


def test_memories_are_searched_read_archived_and_brought_back(project, visit):
    project.commit_memories({"knowledge/pay.md": "# 결제 구조\n\n결제는 **토스**를 쓴다.\n"})
    name = project.save("Never edit an applied migration.")
    page = visit("memories")
    items = page.locator(".item strong")
    press(page, "/")
    page.keyboard.type("결제")
    expect(items).to_have_text(["결제 구조"])
    press(page, "Enter")
    expect(page.locator("article strong")).to_have_text("토스")
    press(page, "/")
    page.keyboard.type("migr")
    expect(items).to_have_text(["Never edit an applied migration"])
    press(page, "Enter")
    expect(page.locator(".variants .card").last).to_contain_text("Mandatory")
    expect(page.locator("[data-load=provenance]")).to_contain_text("Test User")
    expect(page.locator("[data-load=provenance]")).to_contain_text("via piped")

    press(page, "x")
    page.get_by_label("Why does it no longer hold?").fill("We squash them now.")
    expect(page.locator("[data-preview]")).to_contain_text("We squash them now.")
    click(page.locator("#dialog"), "Approve")
    expect(page.locator("h1")).to_have_text("Recent approvals")
    assert project.data("list", "--archived")["entries"][0]["reason"] == "We squash them now."
    click(page, "Undo…")
    click(page.locator("#dialog"), "Approve")
    expect(items).to_have_count(1)
    assert project.loaded("applied migration") == [name]


def test_the_prompt_box_says_what_would_load_and_why(project, visit):
    project.commit_memories(
        {
            "rules/base.md": memory_file("base", "Tag every build.", fields="applies_to: [ci/**]\n"),
            "rules/oauth.md": memory_file(
                "oauth", "Rotate OAuth keys monthly.", fields="depends_on: [base]\napplies_to: [auth/**]\n"
            ),
            "rules/css.md": memory_file("css", "Colours come from the theme."),
        }
    )
    page = visit("memories?id=css")
    page.get_by_label("Try a prompt").fill("rotate the oauth keys")
    expect(page.locator(".loaded a")).to_have_text(project.loaded("rotate the oauth keys"))
    expect(page.locator(".why")).to_contain_text(["prerequisite of oauth", "matches"])
    page.get_by_label("Try a prompt").fill("take the colours from the theme")
    expect(page.locator("section", has_text="in the chat already").locator("a")).to_have_text("css")
    assert "oauth" not in page.url


def test_an_empty_store_takes_its_first_memory(project, visit):
    page = visit("graph")
    expect(page.locator("main")).to_contain_text("No dependencies yet")
    press(page, "2")
    click(page, "Write a memory")
    page.get_by_label("Text", exact=True).fill("Staging resets on Sunday.")
    press(page, "Escape")
    click(page.locator("#confirm"), "Cancel")
    expect(page.locator("[data-preview]")).to_contain_text("- Staging resets on Sunday.")
    click(page.locator("#dialog"), "Approve")
    expect(page.locator("article")).to_contain_text("Staging resets on Sunday.")
    assert project.data("list")["count"] == 1


def test_the_graph_draws_layers_and_neighbourhoods(project, visit):
    needs = {"base": "", "left": "base", "right": "base", "top": "left, right"}
    project.commit_memories(
        {
            f"rules/{name}.md": memory_file(name, f"Release {name}.", fields=f"depends_on: [{needs[name]}]\n")
            for name in needs
        }
    )
    page = visit("graph")
    expect(page.locator(".edge")).to_have_count(4)
    boxes = {node.inner_text(): node.bounding_box() for node in page.locator(".node").all()}
    assert boxes["base"]["x"] < boxes["left"]["x"] == boxes["right"]["x"] < boxes["top"]["x"]
    assert abs(boxes["left"]["y"] - boxes["right"]["y"]) > boxes["left"]["height"]
    page.get_by_role("link", name="top", exact=True).click()
    expect(page.locator("h1")).to_have_text("top")
    page.get_by_label("Topic or id").fill("release")
    expect(page.locator(".graph .centre")).to_have_text(["“release”"])
    expect(page.locator(".edge.related")).to_have_count(4)


def test_settings_show_and_choose_their_layer(project, visit):
    page = visit("construct")
    expect(page.locator(".setting label")).to_have_count(len(SETTINGS))
    row = page.locator("[data-region='load.limit']")
    row.get_by_label("load.limit").fill("5")
    press(page, "Enter")
    expect(row.locator(".pill")).to_have_text("clone")
    page.get_by_label("graph.enabled").uncheck()
    expect(page.locator("[data-region='graph.enabled'] .pill")).to_have_text("clone")
    page.get_by_role("radio", name="Shared").check()
    expect(page.get_by_label("vector.model")).to_be_disabled()
    row.get_by_label("load.limit").fill("3")
    press(page, "Enter")
    expect_toast(page, "the clone setting wins")
    expect(row.get_by_label("load.limit")).to_have_value("3")
    expect(row).to_contain_text("In force: 5")
    click(row, "Reset")
    expect(row.locator(".pill")).to_have_text("shared")
    values = project.data("config", "view")["settings"]
    assert values["load.limit"] == 3
    assert values["graph.enabled"] is False
    assert project.is_clean()


def test_profiles_are_made_chosen_and_synced(project, visit, tmp_path):
    remote = Project.create(tmp_path / "remote", "--bare", commit=False)
    page = visit("construct")
    page.get_by_text("New profile").click()
    page.get_by_label("Name", exact=True).fill("work")
    click(page, "Create")
    click(page, "Make default")
    expect(page.locator("#where")).to_contain_text("profile work")
    project.save("Answer briefly.", "--scope", "global")
    page.get_by_label("global_git.remote_url").fill(str(remote.path))
    press(page, "Enter")
    expect(page.locator("[data-region=sync]")).to_contain_text("not pushed")
    click(page, "Sync now")
    expect(page.locator("[data-region=sync]")).to_contain_text("Everything is pushed")
    assert "answer-briefly" in remote.git("log", "--all", "--format=%s")


def test_hosts_are_linked_and_unlinked_beside_findings(project, visit):
    page = visit("connect")
    card, dialog, findings = page.get_by_label("Claude Code"), page.locator("#dialog"), page.locator(".findings")
    expect(findings).to_contain_text("No agent is linked")
    click(card, "Link")
    expect(dialog).to_contain_text(".mcp.json")
    assert project.is_clean()
    click(dialog, "Link")
    expect(findings).to_contain_text("claude (workspace)")
    assert (project.path / ".mcp.json").exists()
    press(page, "Escape")
    click(card, "Unlink")
    click(dialog, "Unlink")
    expect(findings).to_contain_text("No agent is linked")
    assert project.is_clean()
    project.commit_memories({"rules/a.md": memory_file("a", "Be brief.", fields="depends_on: [gone]\n")})
    click(page, "Run the full check")
    expect(findings).to_contain_text("gone")


def test_markup_in_a_memory_stays_text_and_fetches_nothing(project, panel, visit):
    bait = f"http://127.0.0.1:{panel.port}/bait"
    tag = f'"><img src={bait} onerror=window.ran=1>'
    body = f"{tag}\n\n<script>window.ran=1</script>\n\n![alt]({bait})\n\n[a](javascript:window.ran=1) [b](/bait)"
    text = f"---\ntags: ['{tag}']\ndepends_on: [base]\n---\n\n# {tag}\n\n{body}\n\n| a |\n|--:|\n| 1 |\n"
    project.commit({f"{STORE}/rules/odd.md": text, f"{STORE}/rules/base.md": "Be brief.\n"}, tag)
    project.engram("config", "set", "commit.prefix", tag)
    project.engram("save", "rule", f"Other {tag}", code=3)
    page = visit("connect")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for place, text_at in (("review", ".diff"), ("graph", ".graph"), ("memories?id=odd", "[data-load]")):
        page.evaluate("place => location.hash = place", place)
        expect(page.locator(text_at)).to_contain_text(tag)
        assert page.locator("main :is(img, script), main article a[href]").count() == 0
    expect(page.locator("article")).to_contain_text("<script>window.ran=1</script>")
    press(page, "4")
    expect(page.get_by_label("commit.prefix")).to_have_value(tag)
    assert page.evaluate("window.ran") is None
    assert [url for url in asked if "/bait" in url] == []


def test_the_token_leaves_the_address_and_a_reload_still_works(panel, visit):
    page = visit("memories")
    assert page.url == f"http://127.0.0.1:{panel.port}/#memories"
    assert panel.token not in str(page.context.cookies())
    page.reload()
    expect(page.locator("main")).to_contain_text("No memories yet")


@pytest.mark.parametrize("width", [360, 1280])
def test_no_tab_scrolls_sideways(project, visit, width):
    project.commit_memories({"rules/long.md": memory_file("long", "배포" * 200, fields="depends_on: [base]\n")})
    project.commit_memories({"rules/base.md": memory_file("base", "x" * 400)})
    project.write({f"{STORE}/rules/{'y' * 120}.md": "z" * 400})
    page = visit("construct")
    page.set_viewport_size({"width": width, "height": 700})
    marks = {"review": ".diff", "memories?id=long": "article", "graph": ".graph", "connect": ".findings"}
    for place, mark in (*marks.items(), ("construct", ".columns")):
        page.evaluate("place => location.hash = place", place)
        expect(page.locator(mark)).to_be_visible()
        spare = "parts => Math.max(...parts.map(part => part.scrollWidth - part.clientWidth))"
        assert page.locator("html, nav, main, .pane, .scrolls").evaluate_all(spare) == 0, place
