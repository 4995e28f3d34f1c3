"""What a chat starts with."""

import re

import pytest

from tests.hooks.calling import context
from tests.support import memory_file

EXAMPLE = "```sh\n" + "pg_dump --schema-only orders > before.sql\n" * 30 + "```"


def areas(count, fields="", size=1):
    texts = {f"area-{n:03}": f"Area {n:03} keeps its ledger apart{' from the others' * size}." for n in range(count)}
    return {f"rules/{name}.md": memory_file(name, text, fields=fields) for name, text in texts.items()}


def test_a_store_that_fits_is_sent_whole_but_for_what_has_a_condition(repository):
    repository.commit_memories(
        {
            "rules/tabs.md": memory_file("tabs", "Use tabs."),
            "knowledge/refunds.md": memory_file("refunds", "Refunds settle in nine days.", "knowledge"),
            "rules/web.md": memory_file("web", "Export by name.", fields="applies_to: [web/**]\n"),
        }
    )
    assert context(repository, "SessionStart").split("\n\n")[1:] == [
        "[tabs] Use tabs.",
        "[refunds] Refunds settle in nine days.",
        "More, with `engram load --id <id>`:\n- web: web (for files web/**)",
    ]


def test_with_one_start_hook_the_rest_follows_with_the_next_events(repository):
    repository.commit_memories(areas(30, "always: true\n", size=45))
    replies = [context(repository, "SessionStart"), context(repository, prompt="hello")]
    replies += [context(repository, "PostToolUse", tool_input={"file_path": "README.md"}) for _ in range(2)]
    assert "".join(replies).count("keeps its ledger") == 30
    assert replies[-1] == ""


def test_a_sub_agent_gets_the_start_once(repository):
    repository.commit_memories(areas(1, "always: true\n"))
    context(repository, "SessionStart")
    assert "Area 000" in context(repository, "SubagentStart", agent_id="helper")
    assert context(repository, "PostToolUse", agent_id="helper", tool_input={"file_path": "README.md"}) == ""


def test_an_always_memory_approved_during_a_chat_comes_with_the_next_prompt(repository):
    repository.commit_memories(areas(1))
    context(repository, "SessionStart")
    repository.commit_memories({"rules/prose.md": memory_file("prose", "Be brief.", fields="always: true\n")})
    assert context(repository, prompt="thanks").endswith("[prose] Be brief.")


@pytest.mark.parametrize("budget", [2000, 6000])
def test_the_budget_bounds_the_start_which_takes_the_most_binding_and_counts_the_rest(repository, budget):
    repository.commit_memories(areas(200) | {"rules/zone.md": memory_file("zone", "NEVER commit `.env`.")})
    repository.engram("config", "set", "start.budget", str(budget))
    start = repository.engram("load").stdout
    named = len(set(re.findall(r"area-\d+", start))) + 1
    assert 0.9 * budget - 400 < len(start.encode()) <= budget
    assert "NEVER commit `.env`." in start
    assert f"{201 - named} more in the store" in start
    assert "`engram list`" in start


def test_a_long_example_waits_until_the_agent_does_that(repository):
    advice = "".join(f"- Habit {number} is worth keeping in most cases.\n" for number in range(40))
    guidance = f"# Database\n\nALWAYS keep a copy of the schema before a migration.\n\n{EXAMPLE}\n\n{advice}"
    repository.commit({".cursor/rules/db.mdc": f"---\ndescription: Changing tables\n---\n{guidance}"})
    repository.engram("take-control", "-a")
    repository.engram("config", "set", "start.budget", "1500")
    start = context(repository, "SessionStart")
    assert "(Changing tables; in part)\nALWAYS keep a copy" in start
    assert "pg_dump" not in start
    assert "most binding" in repository.engram("load", "--dry-run").stdout
    later = context(repository, "PreToolUse", tool_input={"command": "pg_dump --schema-only orders"})
    assert EXAMPLE in later


def test_status_says_what_always_memories_cost(repository):
    repository.commit_memories(areas(10, "always: true\n", size=60))
    assert 9600 < repository.data("status")["start"]["always"] < 10_500
    assert "are marked always" in repository.engram("status").stdout


def test_an_order_that_quotes_code_outweighs_a_definition_of_a_name(repository):
    names = "".join(f"- `option_{n}` (default: `{n}`): seconds to wait at stage {n} of a run\n" for n in range(40))
    text = f"# Runs\n\n## Content\n\n{names}- Start a run with `make run`.\n"
    repository.commit_memories({"rules/runs.md": text, "engram.config.json": '{"start": {"budget": 900}}'})
    assert "Start a run with" in context(repository, "SessionStart")
