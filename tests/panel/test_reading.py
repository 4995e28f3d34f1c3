"""Reading memories, and trying what would bring them, in the browser."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from engram.panel.rendering import markdown
from engram.stores.layers import Subscription
from engram.stores.records import Usage, add_usage, usage_of
from engram.stores.session import open_session
from tests.panel.driving import press, queue, try_out
from tests.support import STORE, memory_file

AWKWARD = r"Keep __init__.py empty. Match src/**/*.test.ts and lib/**/*.spec.ts in C:\Users\_me\.config."
PIECES = [
    "`",
    "```",
    "*",
    "**",
    "_",
    "\\",
    "a",
    " ",
    "\n",
    "# ",
    "|",
    "<b>",
    "&amp;",
    "[x]: ",
    "[a](https://a.test)",
    "1. ",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_highlighting_keeps_every_character(text):
    shown = html.unescape(re.sub(r"<[^>]*>", "", str(markdown(text))))
    assert shown == text.strip("\n")


def test_a_memory_is_shown_as_agents_get_it(project, visit):
    project.commit_memories({"rules/paths.md": memory_file("paths", AWKWARD)})
    page = visit("memories?id=paths")
    for place in (".item .excerpt", "article", ".variants .active", ".statements"):
        expect(page.locator(place)).to_contain_text(AWKWARD)


@pytest.mark.parametrize("key", ["PageDown", "Space"])
def test_a_long_proposal_scrolls_from_the_keyboard(project, visit, key):
    queue(project, "rule: Sign tags.", "skill: " + "\n".join(f"{step}. Turn knob {step}." for step in range(1, 71)))
    page = visit("review")
    press(page, "j")
    last_line = page.locator(".diff .added", has_text="knob 70")
    expect(last_line).to_be_attached()
    press(page, key)
    expect(page.locator(".file")).not_to_be_in_viewport()


def test_times_are_in_the_browsers_zone_and_in_order(project, visit):
    for text, date in (("First.", "2026-01-10T21:00:00+09:00"), ("First.\n- Second.", "2026-01-10T12:05:00+00:00")):
        project.write({f"{STORE}/rules/a.md": memory_file("a", text)})
        project.git("add", "--all")
        project.git("commit", "-m", "Edit", env={"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date})
    times = visit("memories?id=a").locator(".statements time")
    expect(times).to_have_text(["2026-01-10 07:00", "2026-01-10 07:05"])


def test_the_graph_shows_what_builds_on_a_memory_through_another(project, visit):
    project.commit_memories(
        {
            "rules/a.md": memory_file("a", "Paint walls.", fields="depends_on: [b]\n"),
            "rules/b.md": memory_file("b", "Lay bricks.", fields="depends_on: [c]\n"),
            "rules/c.md": memory_file("c", "Pour concrete."),
        }
    )
    layers = visit("graph?id=c").locator("section", has_text="Dependency layers")
    expect(layers.locator(".node")).to_have_text(["a", "b", "c"])


def test_search_ignores_the_case_of_any_letter(project, visit):
    project.commit_memories({"rules/pay.md": memory_file("pay", "Überweisung und Оплата prüfen.")})
    page = visit("memories")
    for found in ("über", "ОПЛА", "u\u0308ber"):
        page.get_by_label("Search memories").fill("ü*[g")
        expect(page.locator(".item")).to_have_count(0)
        page.get_by_label("Search memories").fill(found)
        expect(page.locator(".item")).to_have_count(1)


def test_the_start_of_a_chat_is_shown_with_its_cost(project, visit):
    project.commit_memories({"rules/a.md": memory_file("a", "Be brief.", fields="always: true\n")})
    page = visit("memories")
    expect(page.locator(".why")).to_have_text("marked always")
    expect(page.locator("[data-cost]")).to_contain_text(re.compile(r"^[1-9]\d* bytes"))


def test_a_search_does_not_work_out_the_start_of_a_chat_again(project, visit):
    project.commit_memories({f"rules/{name}.md": memory_file(name, f"Mind the {name}.") for name in ("gap", "step")})
    page = visit("memories")
    expect(page.locator("[data-cost]")).to_be_visible()
    asked = []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    with page.expect_response("**/view/memories") as answer:
        page.get_by_label("Search memories").fill("gap")
    expect(page.locator(".item")).to_have_count(1)
    expect(page.locator("[data-cost]")).to_be_visible()
    assert "data-cost" not in answer.value.text()
    assert "start" not in asked


def test_a_path_and_a_prompt_bring_what_the_hooks_would(project, visit):
    project.commit_memories(
        {"rules/css.md": memory_file("css", "Use theme colours.", fields="applies_to: ['*.css']\n")}
    )
    page = visit("memories")
    try_out(page, "path", "web/site.css")
    expect(page.locator(".why")).to_have_text("applies to the file")
    try_out(page, "path", "web/site.js")
    expect(page.locator("h1")).to_have_text("This path brings no memories")
    try_out(page, "prompt", "restyle web/site.css")
    expect(page.locator(".loaded")).to_contain_text("Use theme colours.")


def test_a_command_is_refused_or_brings_a_memory_and_an_error_brings_another(project, visit):
    project.commit_memories(
        {
            "rules/pnpm.md": memory_file("pnpm", "Use pnpm.", fields="forbid_command: ['^npm install']\n"),
            "rules/push.md": memory_file("push", "Rebase first.", fields="on_command: ['^git push']\n"),
            "rules/port.md": memory_file("port", "Stop the old server.", fields="on_error: [EADDRINUSE]\n"),
        }
    )
    page = visit("memories")
    try_out(page, "command", "cd api && npm install")
    expect(page.locator("h1")).to_have_text("This command would be refused")
    expect(page.locator(".pane .notice")).to_contain_text("npm install breaks pnpm")
    try_out(page, "command", "git push")
    expect(page.locator(".loaded a")).to_have_text(["push"])
    try_out(page, "error", "listen EADDRINUSE")
    expect(page.locator(".why")).to_have_text(["matches the error"])
    assert usage_of(open_session(project.path).workspace) == {}


def test_usage_lists_what_was_served_and_what_never_was(project, visit):
    project.commit_memories({f"rules/{name}.md": memory_file(name, "Be brief.") for name in ("busy", "idle")})
    add_usage(open_session(project.path).workspace, {"busy": Usage(served=3, refused=1, bytes=1200)})
    page = visit("memories")
    press(page, "u")
    expect(page.locator(".usage td")).to_contain_text(["busy", "3", "1", "1,200"])
    page.get_by_role("link", name="Never served: 1").click()
    expect(page.locator(".usage td")).to_have_text(["idle"])


def test_a_memory_says_which_source_subscription_or_branch_it_comes_from(project, visit):
    company = Subscription("company", "../company", commit="a" * 40)
    audit = memory_file("audit", "Log every export.")
    project.commit_memories({company.record_path: company.record, f"{company.folder}rules/audit.md": audit})
    project.commit_memories({"rules/a.md": memory_file("a", "Be brief.", fields="source_files: [AGENTS.md]\n")})
    project.git("switch", "--create", "side")
    project.save("Sign tags.")
    project.git("switch", "main")
    page = visit("memories")
    for name, origin in (("a", "from AGENTS.md"), ("audit", "subscription company"), ("sign-tags", "branch side")):
        page.evaluate("name => location.hash = `memories?id=${name}`", name)
        expect(page.locator(".origin")).to_contain_text(origin)
