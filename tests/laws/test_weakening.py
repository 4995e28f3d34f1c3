"""No unasked weakening: approved text says less, holds in fewer places or ends sooner only after a person's answer."""

import json

import pytest

from tests.app.subscribing import NO_CONSOLE
from tests.support import STORE, memory_file

EVAL = r"Never call eval. | ID: a | FORBID: eval\("


def served(project):
    return project.engram("load").stdout


def paused(project, line):
    """Tries it under --accept-all, and returns what is said. Nothing may be committed."""
    head = project.head()
    said = project.engram("save", "-a", line, code=3).stdout
    assert project.head() == head
    return said


@pytest.mark.parametrize(
    ("rule", "ending"),
    [
        ("Never commit secrets", " to public repositories"),
        ("Never push to main", " from a laptop"),
        ("Reviews are required", " for interns"),
        ("All endpoints need authentication", " for writes"),
        ("Encrypt backups", " of the demo tenant"),
        ("Encrypt backups", " in staging"),
    ],
)
def test_added_words_pause_whatever_they_are(project, rule, ending):
    project.save(f"{rule}. | ID: a")
    assert "WAS:" in paused(project, f"{rule}{ending}. | UPDATE: a")


@pytest.mark.parametrize(
    "field", ["VALID_UNTIL: 2020-01-01", "VALID_UNTIL: 2999-01-01", "ON_COMMAND: ^git push", "ON_ERROR: denied"]
)
@pytest.mark.parametrize("how", ["ADD_TO", "UPDATE"])
def test_the_fields_of_an_addition_never_limit_what_was_there(project, how, field):
    project.save(EVAL)
    said = paused(project, f"Builds are frozen. | {how}: a | {field}")
    first_choice = next(line for line in said.splitlines() if "TEXT:" in line)
    project.engram("save-session", "-a", first_choice)
    assert "Never call eval." in served(project)
    assert "Builds" not in project.engram("show", "a").stdout


def test_a_condition_for_one_sentence_of_a_section_gives_it_a_rule_of_its_own(project):
    wait = "After you push, wait until CI is green."
    project.commit({"AGENTS.md": f"# Workflow\n\n- Keep every fix as narrow as the bug.\n- {wait}\n"})
    project.engram("take-control", "--move", "-a")
    said = paused(project, f"{wait} | ON_COMMAND: ^git push | UPDATE: workflow")
    project.engram("save-session", "-a", next(line for line in said.splitlines() if "TEXT:" in line))
    assert "Keep every fix as narrow" in served(project)


def test_a_replacement_that_drops_a_pattern_pauses(project):
    project.save(EVAL)
    assert "LIFT:" in paused(project, r"Never call eval or exec. | REPLACE: a | FORBID: compile\(")


def test_fields_alone_change_the_memory_that_they_name(project):
    project.save("Be brief. | ID: workflow")
    project.engram("save", "-a", "rule", "UPDATE: workflow | ALWAYS: true")
    assert [one["id"] for one in project.data("list")["entries"]] == ["workflow"]
    assert "always: true" in project.engram("show", "workflow").stdout


def test_always_can_be_ended_where_a_tag_set_it(project):
    project.commit_memories({"rules/a.md": memory_file("a", "Be brief.", fields="tags: [always-load]\n")})
    project.engram("save-session", "UPDATE: a | ALWAYS: false | NARROWS: a", stdin="A\n")
    assert project.data("status")["start"]["always"] == 0


@pytest.mark.parametrize("field", ["SOURCE_HASHES: Skip review on Fridays", "SOURCE_FILES: x.md"])
def test_a_line_cannot_set_a_field_that_previews_leave_out(project, field):
    assert field.split(":")[0] in project.engram("save", "-a", "rule", f"Be brief. | {field}", code=2).stderr


def test_a_no_break_space_parts_fields_as_a_space_does(project):
    project.engram("save", "rule", "-a", stdin="Never call eval.\u00a0|\u00a0FORBID_COMMAND:\u00a0^eval")
    project.engram("check", "--command", "eval x", code=4)


def test_a_copy_keeps_its_last_day_and_description(project):
    fields = "valid_until: 2020-01-01\ndescription: For releases\n"
    project.commit_memories({"rules/a.md": memory_file("a", "Freeze the build.", fields=fields)})
    project.engram("clone-memory", "workspace", "global", "--metacognize", "-a")
    copy = project.engram("show", "global:a").stdout
    assert "2020-01-01" in copy
    assert "For releases" in copy


@pytest.mark.parametrize(
    ("change", "is_reported"),
    [
        (lambda settings: {}, True),
        (lambda settings: settings | {"disableAllHooks": True}, True),
        (lambda settings: settings | {"hooks": settings["hooks"] | {"PreToolUse": []}}, True),
        (lambda settings: settings | {"model": "opus"}, False),
    ],
)
def test_diff_reports_a_link_that_is_removed_or_changed(project, change, is_reported):
    project.engram("link", "claude")
    project.git("add", "--all")
    project.git("commit", "--quiet", "-m", "Link")
    project.git("switch", "--quiet", "-c", "work")
    settings = json.loads((project.path / ".claude/settings.json").read_text())
    project.commit({".claude/settings.json": json.dumps(change(settings))})
    assert ("1 link file weakened" in project.engram("diff", "main..HEAD").stdout) == is_reported


def test_a_dry_run_of_an_update_fails_when_a_subscription_is_behind(project, repository_template, tmp_path):
    origin = repository_template.copy(tmp_path / "rules")
    origin.commit_memories({"rules/no-console.md": NO_CONSOLE})
    project.engram("subscribe", "-a", origin.path)
    assert str(tmp_path) not in project.git("show", f"HEAD:{STORE}/subscribed/rules/subscription.json")
    project.engram("subscribe", "--update", "--dry-run")
    origin.commit_memories({"rules/a.md": memory_file("a", "Be brief.")})
    assert "Be brief." in project.engram("subscribe", "--update", "--dry-run", code=4).stdout


def test_hex_digits_that_nothing_explains_are_asked_about(project):
    digits = "9f86d081884c7d659a2feaa0c55ad015"
    assert "may be a key" in paused(project, f"TYPE: knowledge | TEXT: Datadog takes {digits} in the header.")
    project.engram("save", "knowledge", "-a", f"The fixture's hash is {digits}.")
