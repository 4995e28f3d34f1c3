"""Protected paths, branches, required steps, patterns over several lines, and their examples and proof."""

import json

import pytest

from engram.rules.commands import hits_in
from tests.hooks.chat import Played

TESTS_FIRST = (
    "Test before each commit. | ID: tests | APPLIES_TO: src/** | REQUIRE_COMMAND: ^make test | BEFORE: ^git commit"
)
FORMAT = "Format your work. | ID: format | REQUIRE_COMMAND: ^make fmt"
CHANGELOG = "Note each change. | ID: notes | APPLIES_TO: src/** | REQUIRE_CHANGE: CHANGELOG.md"
NO_PRINT = r"Use the logger. | ID: logger | APPLIES_TO: *.py | FORBID: \bprint\("
SWALLOW = r"Do not swallow errors. | ID: errors | FORBID: except Exception:\s*\n\s*pass"


def chat_under(project, *rules):
    for rule in rules:
        project.engram("save", "-a", "rule", rule)
    project.engram("link", "claude")
    project.git("add", "--all")
    project.commit({"src/a.py": "x = 1\n", "CHANGELOG.md": "# Changes\n", ".gitignore": "dist/\n.worktrees/\n"})
    chat = Played(project).start()
    chat.prompt("Go on")
    return chat


def stats(project, name):
    return next(one for one in project.data("stats")["memories"] if one["id"] == name)


def test_a_protected_path_stops_edit_tools_and_not_a_generator(project):
    chat = chat_under(project, "Run make lock. | PROTECT: gen.lock, dist/**")
    assert not chat.write("gen.lock")
    assert not chat.write("dist/ignored.js")
    assert "Run make lock." in chat.refusals[0]
    assert chat.write("src/a.py")
    assert chat.run("make lock", {"gen.lock": "1\n"})
    assert chat.stop() == ""
    project.engram("check")


def test_a_rule_for_a_branch_counts_only_in_a_checkout_that_is_on_it(project):
    chat = chat_under(
        project, "Never work on main. | ON_BRANCH: main, release/* | PROTECT: ** | FORBID_COMMAND: ^git commit"
    )
    project.git("worktree", "add", "--quiet", "-b", "fix/main", ".worktrees/f")
    assert not chat.write("src/a.py")
    assert not chat.run("git commit -m x")
    assert chat.write(".worktrees/f/src/a.py")
    assert chat.run("cd .worktrees/f && git commit -m x")
    assert chat.run("git -C .worktrees/f commit -m x")
    assert chat.run("git switch -c other && git commit -m x")
    project.git("switch", "--quiet", "-c", "other")
    assert chat.write("src/a.py")
    assert "Never work" not in project.engram("load").stdout


@pytest.mark.parametrize("by_shell", [False, True])
def test_a_required_command_is_due_after_a_change_and_until_it_succeeds(project, by_shell):
    chat = chat_under(project, TESTS_FIRST)
    chat.write("README.md")
    assert chat.run("git commit -m docs")
    for line, result in (("make test", {"error": "1 failed"}), ("make test | tail", {}), ("make test || true", {})):
        if by_shell:
            chat.run("./generate", {"src/a.py": line})
        else:
            chat.write("src/a.py", line)
        chat.run(line, **result)
        assert not chat.run("git commit -m x"), line
    assert "run `make test`" in chat.refusals[-1]
    chat.write("src/a.py")
    chat.run("cd src && make test", {"src/report.txt": "passed\n"})
    assert chat.run("git commit -m x")
    assert stats(project, "tests")["overridden"] == 0


@pytest.mark.parametrize(
    ("line", "runs"),
    [
        ("make test && git commit -m x", True),
        ("(cd src && make test) && git add . && git commit -m \"$(cat <<'E'\nx\nE\n)\"", True),
        ("set -o pipefail; make test | tail && git commit -m x", True),
        ("make test; git commit -m x", False),
        ("make test | tail && git commit -m x", False),
        ("git commit -m x && make test", False),
    ],
)
def test_a_line_that_runs_the_step_first_goes_through(project, line, runs):
    chat = chat_under(project, TESTS_FIRST)
    chat.write("src/a.py")
    assert chat.run(line) == runs


def test_a_requirement_speaks_once_outlasts_a_turn_and_is_counted(project):
    chat = chat_under(project, TESTS_FIRST)
    for _ in range(3):
        chat.run("./generate", {"src/a.py": chat.seen})
        assert chat.stop() == ""
        chat.prompt("Commit it")
        assert not chat.run("git commit -m x")
        assert chat.run("git commit -m x")
    assert (stats(project, "tests")["refused"], stats(project, "tests")["overridden"]) == (3, 3)
    assert "usually overridden" in project.engram("quality-check").stdout


def test_the_persons_own_changes_make_nothing_due(project):
    chat = chat_under(project, TESTS_FIRST, FORMAT)
    chat.stop()
    project.write({"src/a.py": "x = 3\n"})
    chat.prompt("Commit my work")
    assert chat.run("git commit -am x")
    assert chat.stop() == ""


@pytest.mark.parametrize("obeys", [True, False])
def test_without_before_it_is_due_at_the_end_of_the_turn(project, obeys):
    chat = chat_under(project, FORMAT)
    chat.write("src/a.py")
    assert "run `make fmt`" in chat.stop()
    if obeys:
        chat.run("make fmt", {"src/a.py": "x = 2  # formatted\n"})
    assert chat.stop(stop_hook_active=True) == ""
    assert stats(project, "format")["overridden"] == (not obeys)
    chat.prompt("Thanks")
    chat.run("ls")
    assert chat.stop() == ""


def test_a_required_change_is_judged_at_the_end_of_a_turn_and_in_a_range(project):
    chat = chat_under(project, CHANGELOG)
    project.engram("install-hooks")
    base = project.head()
    chat.run("./generate", {"src/a.py": "x = 2\n"})
    project.git("commit", "-am", "Change a")
    assert "change CHANGELOG.md too" in chat.stop()
    assert "Engram-Allow: notes" in project.engram("check", "--range", f"{base}..HEAD", code=4).stdout
    project.git("commit", "--amend", "-m", "Change a\n\nEngram-Allow: notes")
    project.engram("check", "--range", f"{base}..HEAD")
    assert project.data("diff", f"{base}..HEAD")["waivers"][0]["ids"] == ["notes"]
    chat.prompt("More")
    chat.write("src/a.py", "x = 3\n")
    chat.write("CHANGELOG.md", "# Changes\n\n- a\n")
    assert chat.stop() == ""


def test_a_subagent_answers_for_its_own_worktree_after_its_parent_has_stopped(project):
    chat = chat_under(project, NO_PRINT, FORMAT)
    project.git("worktree", "add", "--quiet", ".worktrees/f")
    helper = Played(project, folder=project.path / ".worktrees/f", agent_id="a")
    helper.fire("SubagentStart")
    assert chat.stop() == ""
    helper.run("./generate", {".worktrees/f/src/a.py": "print(1)\n"})
    said = helper.stop()
    assert "src/a.py:1" in said
    assert "make fmt" in said


def test_each_worktree_that_a_turn_worked_in_is_checked_and_an_idle_chat_is_not(project):
    chat = chat_under(project, NO_PRINT)
    project.git("worktree", "add", "--quiet", ".worktrees/f")
    idle = Played(project, "two")
    idle.prompt("Explain it")
    chat.run("cd .worktrees/f && ./generate", {".worktrees/f/src/a.py": "print(1)\n", "top.py": "print(2)\n"})
    chat.prompt("Typed in the middle of the turn")
    assert idle.stop() == ""
    said = chat.stop()
    assert "src/a.py:1" in said
    assert "top.py:1" in said


def test_a_command_that_runs_outside_the_project_is_under_its_chats_rules(project, tmp_path):
    project.engram("save", "-a", "rule", "Use pnpm. | FORBID_COMMAND: ^npm install")

    def reply(event, folder, **fields):
        payload = {"hook_event_name": event, "session_id": "one", "cwd": str(folder), **fields}
        return project.engram("agent-hook", "--host", "codex", stdin=json.dumps(payload)).stdout

    reply("SessionStart", project.path)
    assert "deny" in reply("PreToolUse", tmp_path, tool_name="Bash", tool_input={"command": "npm install"})


@pytest.mark.parametrize(
    ("new", "line"),
    [
        ("except Exception:\n    pass\nexcept Exception:\n    log()\n    pass\nx = 1\n", None),
        ("  except Exception:\n      pass\nexcept Exception:\n    log()\n    pass\n", None),
        ("except Exception:\n    pass\nexcept Exception:\n    pass\n", 3),
        ("except Exception:\n    pass\nexcept Exception:\n\n    pass  # engram: allow errors\n", None),
    ],
)
def test_a_pattern_with_a_line_break_refuses_only_a_new_match(project, new, line):
    project.commit({"b.py": "except Exception:\n    pass\nexcept Exception:\n    log()\n    pass\n"})
    chat = chat_under(project, SWALLOW)
    assert chat.write("b.py", new) == (line is None)
    project.write({"b.py": new})
    found = project.data("check", code=4 if line else 0)
    assert ("b.py" in json.dumps(found)) == bool(line)


def test_no_other_pattern_spans_lines(project):
    chat = chat_under(project, r"Be brief. | FORBID: a\s+b | FORBID: c[^\n]*\sd")
    assert chat.write("x.txt", "a\nb\nc\nd\n")


@pytest.mark.parametrize(
    ("fields", "refused", "allowed"),
    [
        (r"FORBID: \bprint\( | APPLIES_TO: src/**", "print(a, b)", "pprint(a)"),
        (r"FORBID: except:\s*\n\s*pass", r"except:\n    pass", r"except:\n    raise"),
        (r"FORBID_COMMAND: curl .*\| *sh | ON_BRANCH: other", "curl x | sh", "curl x -o y"),
        ("PROTECT: dist/**", "dist/a.js", "src/a.js"),
        ("REQUIRE_COMMAND: ^make test | BEFORE: ^git commit", "git commit -m x", "make test && git commit -m x"),
        ("REQUIRE_COMMAND: ^make test", "make lint", "make test"),
        ("REQUIRE_COMMAND: ^make test | APPLIES_TO: src/**", "src/a.py", "docs/a.md"),
        ("REQUIRE_CHANGE: CHANGELOG.md | APPLIES_TO: src/**", "src/a.py", "src/a.py CHANGELOG.md"),
    ],
)
def test_a_check_is_saved_only_if_it_agrees_with_its_examples(project, fields, refused, allowed):
    for wrong in (f"REFUSES: {allowed}", f"ALLOWS: {refused}"):
        assert (
            "Nothing was written" in project.engram("save", "-a", "rule", f"Mind. | {fields} | {wrong}", code=4).stderr
        )
    project.engram("save", "-a", "rule", f"Mind. | {fields} | REFUSES: {refused} | ALLOWS: {allowed}")
    project.engram("verify")
    swapped = (project.store / "rules/mind.md").read_text().replace("refuses:", "was:").replace("allows:", "refuses:")
    project.commit_memories({"rules/mind.md": swapped})
    project.engram("verify", code=4)


@pytest.mark.parametrize(
    "change",
    ["ON_BRANCH: main", "BEFORE: ^git push", "REQUIRE_CHANGE: docs/**", "PROTECT: !dist/keep.js"],
)
def test_a_weaker_check_is_asked_about_and_reported(project, change):
    project.engram("save", "-a", "rule", f"{CHANGELOG} | REQUIRE_COMMAND: ^make | PROTECT: dist/**")
    base = project.head()
    project.engram("save", "-a", "rule", f"UPDATE: notes | {change}", code=3)
    project.engram("save", "-a", "rule", f"UPDATE: notes | {change} | NARROWS: true")
    assert [one["id"] for one in project.data("diff", f"{base}..HEAD")["weakened"]] == ["notes"]


def test_a_preview_shows_what_the_check_would_have_done(project, home):
    project.commit({"a.py": "print(1)\nx = 1\nprint(2)\n"})
    folder = home / ".claude/projects" / "".join(one if one.isalnum() else "-" for one in str(project.path))
    folder.mkdir(parents=True)
    use = {"type": "tool_use", "id": "1", "name": "Write", "input": {"file_path": "b.py", "content": "print(3)"}}
    messages = [("user", "Go"), ("assistant", [use]), ("user", [{"type": "tool_result", "tool_use_id": "1"}])]
    records = [{"type": role, "cwd": str(project.path), "message": {"content": content}} for role, content in messages]
    (folder / "chat.jsonl").write_text("\n".join(map(json.dumps, records)))
    preview = project.engram("save", "rule", NO_PRINT, "--dry-run").stdout
    assert "2 existing lines match" in preview
    assert "a.py:3: print(2)" in preview
    assert "stopped 1 of the last" in preview
    assert "spoken 1 time in 1 past chat (1 turn)" in preview
    (item,) = project.data("save", "rule", FORMAT, "--dry-run")["results"][0]["items"]
    assert item["proof"]["chats"]["count"] == 1
    project.engram("save", "-a", "rule", NO_PRINT)
    assert project.data("benchmark", "--chats", "1")["chats"][0]["refusals"][0]["id"] == "logger"


@pytest.mark.parametrize("move", [None, (), ("--move",)])
def test_a_sentence_gets_its_check_in_one_step_and_is_sent_once(project, move):
    sentence = "Never run npm publish by hand."
    points = "".join(
        f"- Step {number} of a release is described at some length in the handbook.\n" for number in range(9)
    )
    project.commit({"CLAUDE.md": f"## Workflow\n\n{points}- Tag first. {sentence}\n"})
    if move is not None:
        project.engram("take-control", "-a", *move)
    listed = project.data("enforce")
    assert {"text": sentence, "place": "CLAUDE.md:12" if move is None else "workflow"}.items() <= listed["orders"][
        0
    ].items()
    chat = chat_under(project, f"{sentence} | FORBID_COMMAND: ^npm publish")
    chat.prompt("How do I npm publish by hand?")
    assert chat.seen.count(sentence) == 1
    assert not chat.run("npm publish")
    assert sentence in chat.refusals[0]
    assert "Step 1" not in chat.refusals[0]
    assert project.data("enforce")["total"] == listed["total"] - 1
    assert "1 rule holds" in project.engram("status").stdout
    assert "duplicate" not in project.engram("quality-check").stdout


def test_enforce_comes_in_pages_that_miss_no_order(project):
    project.write({"AGENTS.md": "".join(f"- Never open door {number} on a weekday.\n" for number in range(500))})
    pages = project.data("enforce")["pages"]
    orders = [order for page in range(pages) for order in project.data("enforce", "--page", str(page + 1))["orders"]]
    assert [order["place"] for order in orders] == [f"AGENTS.md:{number + 1}" for number in range(500)]
    assert "REQUIRE_COMMAND" in project.engram("enforce").stdout
    project.engram("enforce", "--page", str(pages + 1), code=2)


def test_steps_under_a_demanding_heading_are_an_order(project):
    steps = "## Before every commit\n\nCI fails without these:\n\n```sh\nmake lint\nmake test\n```\n"
    project.write({"AGENTS.md": f"{steps}\n## 改动\n\n**不要重构没有问题的代码。** 请保持风格。\n"})
    first, second = project.data("enforce")["orders"][:2]
    assert (first["under"], first["example"]) == ("Before every commit", "make lint ↵ make test")
    assert second["text"].startswith("**不要重构没有问题的代码。**")


@pytest.mark.parametrize(
    ("pattern", "line", "is_refused"),
    [
        (r"^git commit .*-m [^:]*$", 'git commit -m "feat(api): add things"', False),
        (r"^git commit .*-m [^:]*$", 'git commit -am "Add things"', True),
        (r"^git commit -m .{0,9}$", 'git commit -m "A subject that is long enough"', False),
        (r"^gh pr create .*--title [^:]*( --|$)", 'gh pr create --title "feat: add" --body "a b"', False),
        (r"^gh pr create .*--title [^:]*( --|$)", 'gh pr create --title "Add it" --body "a: b"', True),
        (r"^git commit (-m|-am) .* --no-verify", 'git commit -am "Add things" --no-verify', True),
    ],
)
def test_a_pattern_about_what_a_message_lacks_judges_the_message(pattern, line, is_refused):
    assert bool(hits_in([pattern], line)) == is_refused


def test_a_manual_rules_orders_are_listed_as_such(project):
    project.write(
        {".cursor/rules/links.mdc": "---\ndescription:\nglobs:\nalwaysApply: false\n---\nNever run `bun link`.\n"}
    )
    (order,) = project.data("enforce")["orders"]
    assert (order["text"], order["under"]) == ("Never run `bun link`.", "Only when asked for")
