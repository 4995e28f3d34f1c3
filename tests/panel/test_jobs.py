"""Whole jobs in the browser, with a shell changing the repository meanwhile."""

import json
import re
from itertools import product

from playwright.sync_api import expect

from tests.panel.driving import approve_once_shown, click, expect_toast, open_editor, press, queue, try_out, waiting
from tests.support import STORE, made_up, memory_file

RULE_FILES = {
    "AGENTS.md": "# Tests\n\nAlways run the tests before a release.\n",
    ".claude/rules/css.md": "# Colours\n\nAlways take colours from the theme.\n",
    ".claude/rules/sql.md": "# Queries\n\nNever build a query from strings.\n",
}


def ids(project):
    return sorted(entry["id"] for entry in project.data("list")["entries"])


def choose(page, title):
    page.locator("[data-list] a", has_text=title).click()
    expect(page.locator("h1")).to_have_text(title)


def test_a_setting_goes_to_the_layer_that_is_shown_even_after_a_refusal(project, visit):
    head = project.head()
    page = visit("construct")
    row = page.locator("[data-region='load.limit']")
    page.get_by_role("radio", name="Shared").check()
    expect(row).to_have_attribute("data-layer", "shared")
    row.get_by_label("load.limit").fill("99")
    press(page, "Enter")
    expect(row).to_contain_text("Not saved")
    page.get_by_role("radio", name="Clone").check()
    expect(row).not_to_contain_text("Not saved")
    row.get_by_label("load.limit").fill("12")
    press(page, "Enter")
    expect(row.locator(".pill")).to_have_text("clone")
    assert project.head() == head


def test_a_switch_shows_and_sets_the_chosen_layers_value(project, visit):
    project.engram("config", "set", "graph.enabled", "false")
    page = visit("construct")
    page.get_by_role("radio", name="Shared").check()
    expect(page.get_by_label("graph.enabled")).to_be_checked()
    expect(page.locator("[data-region='graph.enabled']")).to_contain_text("In force: false, from the clone layer")
    page.get_by_label("graph.enabled").click()
    expect_toast(page, "in the shared layer")
    assert '"enabled": false' in (project.store / "engram.config.json").read_text()


def test_a_memory_that_is_left_out_of_a_move_stays_in_its_file(project, visit):
    project.commit(RULE_FILES)
    project.engram("take-control", "--move", code=3)
    page = visit("review")
    editor = open_editor(page)
    editor.locator("fieldset", has_text="from the theme").get_by_label("Leave out and reject").check()
    expect(editor.locator("[data-preview]:not([aria-busy])")).not_to_contain_text("from the theme")
    press(page, "Control+Enter")
    expect_toast(page, "2 memories")
    assert (project.path / ".claude/rules/css.md").read_text() == RULE_FILES[".claude/rules/css.md"]
    assert not (project.path / ".claude/rules/sql.md").exists()
    assert "css" not in (project.path / "AGENTS.md").read_text()
    assert project.is_clean()


def test_the_same_holds_for_a_queued_move_at_the_terminal(project):
    project.commit(RULE_FILES)
    (result,) = project.data("take-control", "--move", code=3)["results"]
    picks = [str(number) for number, item in enumerate(result["items"], 1) if item["id"] != "css"]
    project.engram("review", result["proposal"], stdin=f"A {','.join(picks)}\n")
    assert ids(project) == ["sql", "tests"]
    assert (project.path / ".claude/rules/css.md").read_text() == RULE_FILES[".claude/rules/css.md"]


def test_typed_text_outlives_a_commit_of_its_hand_edit_and_a_reload(project, visit):
    project.commit_memories({"rules/a.md": memory_file("a", "Be brief.")})
    project.write({f"{STORE}/rules/a.md": memory_file("a", "Be very brief.")})
    page = visit("review")
    open_editor(page).locator("textarea").fill(memory_file("a", "Be brief and kind."))
    expect(page.locator("[data-preview]:not([aria-busy])")).to_contain_text("and kind")
    project.git("commit", "--quiet", "--no-verify", "-am", "Work")
    page.reload()
    expect(page.locator("#dialog textarea")).to_have_value(re.compile("and kind"))
    expect(page.locator("[data-preview] pre")).to_contain_text("Be very brief.")
    page.get_by_label("Apply what I typed").click()
    approve_once_shown(page, "and kind")
    assert "Be brief and kind." in project.engram("show", "a").stdout


def test_a_typed_fix_outlives_a_stash_and_replaces_only_what_was_seen(project, visit):
    file = f"{STORE}/rules/a.md"
    project.commit({file: memory_file("a", "Be brief.")})
    project.write({file: "---\nopen"})
    page = visit("review")
    open_editor(page).locator("textarea").fill(memory_file("a", "Be kind."))
    project.git("stash")
    press(page, "Control+Enter")
    expect(page.locator("#dialog pre")).to_contain_text("Be brief.")
    page.reload()
    expect(page.locator("#dialog textarea")).to_have_value(re.compile("Be kind"))
    press(page, "Control+Enter")
    expect_toast(page, "not approved yet")
    assert "Be kind." in (project.path / file).read_text()


def test_there_is_one_waiting_import_without_what_was_rejected(project, panel, visit):
    project.commit(RULE_FILES)
    panel.call("/do/import")
    queue(project, "rule: Pin every image.")
    page = visit("review")
    choose(page, ".claude/rules/css.md")
    click(page, "Reject")
    click(page, "Confirm")
    expect(page.locator("h1")).to_have_text(".claude/rules/sql.md")
    press(page, "a")
    expect_toast(page, "Committed")
    expect(page.locator("[data-list] a strong")).to_have_text(["AGENTS.md", "Pin every image."])
    assert panel.call("/do/import")["messages"] == ["Nothing new to import."]
    assert [len(proposal.requests) for proposal in waiting(project)] == [1, 1]


def test_a_waiting_import_follows_its_source(project, panel, visit):
    project.commit(RULE_FILES)
    panel.call("/do/import")
    page = visit("review")
    expect(page.locator(".pane")).to_contain_text("before a release")
    project.commit({"AGENTS.md": RULE_FILES["AGENTS.md"].replace("a release", "each push")})
    press(page, "a")
    expect_toast(page, "Not approved")
    expect(page.locator(".pane")).to_contain_text("before each push")
    press(page, "a")
    expect_toast(page, "3 memories")
    assert "before each push" in project.engram("show", "tests").stdout


def test_a_masked_credential_in_an_import_is_to_be_rotated(project, panel):
    project.commit({"AGENTS.md": f"# Deploys\n\nDeploy with the token ghp_{made_up(36)}.\n"})
    panel.call("/do/import")
    assert "Rotate it" in panel.view("review")


def test_a_hand_edit_that_is_left_out_is_rejected(project, visit):
    project.commit_memories({f"rules/{name}.md": memory_file(name, f"Tag {name}.") for name in "abc"})
    project.write({f"{STORE}/rules/{name}.md": memory_file(name, f"Tag {name}. Sign {name}.") for name in "abc"})
    page = visit("review")
    editor = open_editor(page)
    editor.get_by_label("Leave out and reject").nth(1).check()
    expect(editor.locator("[data-preview]:not([aria-busy]) .change")).to_have_count(2)
    press(page, "Control+Enter")
    expect_toast(page, "Your text is kept")
    assert project.is_clean()
    assert "Sign" not in project.engram("show", "b").stdout


def test_a_hand_edit_cannot_set_a_value_that_a_field_does_not_have(project, panel):
    project.write({f"{STORE}/rules/a.md": memory_file("a", "Be brief.", fields="confidence: hgh\n")})
    assert "high, medium or low" in panel.view("review")


def test_what_an_agent_reads_by_itself_is_shown_as_that(project, panel, visit):
    project.commit({"CLAUDE.md": RULE_FILES["AGENTS.md"]})
    project.engram("take-control", "-a")
    project.engram("link", "claude")
    page = visit("memories")
    expect(page.locator("h1")).to_have_text("Engram adds nothing to the start of a chat")
    expect(page.locator(".pane")).to_contain_text("Claude Code reads CLAUDE.md")
    assert "Read in CLAUDE.md by Claude Code" in panel.view("memories", pane="unused")
    form = {"about": "archive", "id": "tests", "0.reason": "Outdated"}
    assert "CLAUDE.md still has this text" in panel.view("preview", **form)
    project.engram("link", "codex")
    page.reload()
    page.get_by_role("radio", name="Codex").check()
    expect(page.locator(".loaded a")).to_have_text("Tests")


def test_with_reading_off_nothing_starts_a_chat_and_rules_still_hold(project, visit):
    project.save("Use pnpm. | FORBID_COMMAND: ^npm")
    project.engram("set-read", "off")
    page = visit("memories")
    expect(page.locator("h1")).to_have_text("Engram adds nothing to the start of a chat")
    try_out(page, "command", "npm install")
    expect(page.locator("h1")).to_have_text("This command would be refused")


def test_the_link_in_a_refusal_opens_the_rule_that_refused(project, visit):
    project.save("Never force a push. | ID: git | FORBID_COMMAND: push.*--force", "--scope", "global")
    project.commit_memories({"knowledge/git.md": memory_file("git", "The remote is a mirror.", "knowledge")})
    page = visit("memories")
    try_out(page, "command", "git push --force")
    page.locator(".notice.error a").click()
    expect(page.locator("article")).to_contain_text("Never force a push.")


def test_a_path_meets_its_checks_a_folder_its_guidance_and_a_path_elsewhere_a_cause(project, visit):
    project.commit({"web/site.css": "", "gen/api.py": ""})
    project.save("Use theme colours. | APPLIES_TO: web/**")
    project.save("Never edit generated code. | PROTECT: gen/**")
    page = visit("memories")
    try_out(page, "path", str(project.path / "gen/api.py"))
    expect(page.locator("h1")).to_have_text("An edit of this file would be refused")
    try_out(page, "path", "web")
    expect(page.locator(".loaded a")).to_have_text("Use theme colours")
    try_out(page, "path", "/srv/other/site.css")
    expect(page.locator(".pane")).to_contain_text("is not inside")


def test_a_new_check_is_shown_with_its_examples_and_its_proof(project, visit):
    project.commit({"app.py": "print(1)\n"})
    queue(project, r"rule: Use the logger. | FORBID: print\( | REFUSES: print(x) | ALLOWS: log(x)")
    pane = visit("review").locator(".pane")
    expect(pane.locator(".diff")).to_contain_text("print(x)")
    expect(pane.locator(".proof")).to_contain_text("app.py:1: print(1)")


def test_the_rules_view_says_which_hold_and_how_often_they_refused(project, visit):
    project.save("Be brief.")
    project.save("Use pnpm. | FORBID_COMMAND: ^npm")
    event = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "npm i"},
        "session_id": "s",
    }
    project.engram("agent-hook", "--host", "claude", stdin=json.dumps(event | {"cwd": str(project.path)}))
    page = visit("memories")
    press(page, "r")
    expect(page.locator("h1")).to_have_text("1 of 2 rules holds")
    rows = page.locator(".usage tr")
    expect(rows.nth(1).locator("td")).to_contain_text(["^npm", "1", "0"])
    expect(rows.nth(2)).to_contain_text("only prose")


def test_no_line_of_the_graph_passes_behind_a_box(project, visit):
    needs = {"a": "b", "c": "a, d", "b": "", "d": "", "e": "c, b"}
    project.commit_memories(
        {f"rules/{one}.md": memory_file(one, f"Tag {one}.", fields=f"depends_on: [{needs[one]}]\n") for one in needs}
    )
    page = visit("graph")
    expect(page.locator(".edge")).to_have_count(5)
    along = "line => [...Array(99).keys()].map(step => line.getPointAtLength(line.getTotalLength() * (step + 1) / 100))"
    points = page.evaluate(f"[...document.querySelectorAll('.edge')].flatMap({along}).map(at => [at.x, at.y])")
    frames = "[...document.querySelectorAll('foreignObject')].map(one => one.getBBox())"
    boxes = page.evaluate(f"{frames}.map(at => [at.x, at.y, at.width, at.height])")
    for (x, y), (left, top, width, height) in product(points, boxes):
        assert not (left + 1 < x < left + width - 1 and top < y < top + height)


def test_a_memory_with_many_dependants_opens_in_sight_and_lists_them_all(project, visit):
    users = {f"rules/u{n}.md": memory_file(f"u{n}", f"Tag {n}.", fields="depends_on: [base]\n") for n in range(60)}
    project.commit_memories(users | {"rules/base.md": memory_file("base", "Be brief.", fields="depends_on: [old]\n")})
    page = visit("graph?id=base")
    expect(page.locator("main")).to_contain_text("It builds on old, which is archived or missing")
    page.get_by_text("Dependency layers").evaluate("heading => heading.scrollIntoView()")
    expect(page.locator(".canvas .centre").last).to_be_in_viewport()
    page.get_by_role("link", name="its page").click()
    page.get_by_text("and 30 more").click()
    expect(page.locator(".facts a:visible")).to_have_count(60)


def test_a_rename_keeps_its_usage_and_its_type(project, visit):
    base = memory_file("base", "The queue is durable.", "knowledge")
    user = memory_file("user", "Retry jobs.", fields="depends_on: [base]\n")
    project.commit_memories({"knowledge/base.md": base, "rules/user.md": user})
    project.engram("load", "--id", "base")
    page = visit("memories?id=base")
    open_editor(page).locator("textarea").fill(base.replace("id: base", "id: queue"))
    approve_once_shown(page, "renames base")
    assert "knowledge" in project.git("log", "-1", "--format=%s")
    assert {one["id"]: one["served"] for one in project.data("stats")["memories"]}["queue"] == 1


def test_an_undo_stays_on_the_memorys_page(project, visit):
    name = project.save("Wait 30 seconds.")
    project.save(f"Wait 60 seconds. | UPDATE: {name}")
    page = visit(f"memories?id={name}")
    click(page, "Undo…")
    approve_once_shown(page, "30")
    expect(page.locator("article")).to_contain_text("Wait 30 seconds.")
