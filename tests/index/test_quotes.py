"""A memory that quotes a command comes when the command is run."""

import pytest

from engram.index.terms import quoted_terms
from tests.hooks.calling import add_memories, context
from tests.support import memory_file

LESSON = "Staging is frozen on Fridays, and `make ship web` then fails without a word."


@pytest.fixture
def project(repository):
    texts = {f"note-{n}": f"We make and ship the web part of product {n}." for n in range(30)} | {"frozen": LESSON}
    files = {f"knowledge/{name}.md": memory_file(name, text, "knowledge") for name, text in texts.items()}
    add_memories(repository).commit_memories(files)
    return repository


def test_a_quoted_command_brings_its_memory_although_each_word_is_common(project):
    assert LESSON in context(project, "PreToolUse", tool_input={"command": "cd app && make ship web -j2"})


def test_the_same_words_in_another_order_do_not(project):
    assert context(project, "PreToolUse", tool_input={"command": "cd app && make web ship -j2"}) == ""


def test_a_quotation_that_was_edited_away_brings_nothing(project):
    context(project, "SessionStart")
    project.commit_memories({"knowledge/frozen.md": memory_file("frozen", "Staging is frozen.", "knowledge")})
    assert context(project, "PreToolUse", tool_input={"command": "make ship web"}) == ""


@pytest.mark.parametrize("code", ["git push --force", "git push <branch>", "git push ./other", "Git Push"])
def test_a_command_is_known_by_the_words_before_its_arguments(code):
    assert quoted_terms(f"Never `{code}`.") == quoted_terms("`git push`") != []


@pytest.mark.parametrize("text", ["Use `pytest`.", "See `src/app.py now`.", "Never git push."])
def test_other_code_and_plain_words_quote_no_command(text):
    assert quoted_terms(text) == []
