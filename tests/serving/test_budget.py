"""How large a start is."""

import pytest

from tests.support import memory_file

IMPORTED = "source_files: [.cursor/rules/ledgers.mdc]\n"
"""A rule that its host left to the agent's request."""


def rules(kilobytes, fields, name="area"):
    files = {}
    for number in range(kilobytes):
        text = f"The {name} {number} keeps its ledger apart{' from the others' * 58}."
        files[f"rules/{name}-{number}.md"] = memory_file(f"{name}-{number}", text, fields=fields)
    return files


def kilobytes_beside_always(project):
    return project.data("status")["start"]["others"] / 1000


@pytest.mark.parametrize(("imported", "start"), [(25, 19), (70, 46), (200, 65)])
def test_a_chat_starts_with_two_thirds_of_the_imported_rules_within_limits(repository, imported, start):
    repository.commit_memories(rules(imported, IMPORTED))
    assert 0.85 * start < kilobytes_beside_always(repository) <= start


@pytest.mark.parametrize("fields", ["", f"{IMPORTED}applies_to: [web/**]\n"], ids=["saved", "with a condition"])
def test_other_rules_do_not_make_the_start_larger(repository, fields):
    repository.commit_memories(rules(25, IMPORTED) | rules(70, fields, "zone"))
    assert kilobytes_beside_always(repository) <= 19


def test_imported_rules_marked_always_count_toward_that_share(repository):
    repository.commit_memories(rules(70, IMPORTED) | rules(10, f"{IMPORTED}always: true\n", "zone"))
    assert 37 < kilobytes_beside_always(repository) <= 43


def test_a_number_bounds_the_start_until_it_is_set_to_auto_again(repository):
    repository.commit_memories(rules(70, IMPORTED))
    repository.engram("config", "set", "start.budget", "19000")
    assert kilobytes_beside_always(repository) <= 19
    repository.engram("config", "set", "start.budget", "Auto")
    assert kilobytes_beside_always(repository) > 30


def test_the_preview_of_an_import_tells_of_the_larger_start(repository):
    sections = [f"## Area {number}\n\nKeep ledger {number} apart{' from the others' * 60}.\n\n" for number in range(70)]
    repository.commit({"AGENTS.md": "# Guide\n\n" + "".join(sections)})
    assert "get about 68." in repository.engram("take-control", "--dry-run").stdout
