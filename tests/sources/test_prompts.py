"""What a prompt asks to have kept."""

import pytest

from engram.sources.prompts import may_be_standing, remembered


@pytest.mark.parametrize(
    ("prompt", "texts"),
    [
        ("Remember: always run the tests before a release", ["always run the tests before a release"]),
        ("Remember:\nuse pnpm for installs\nNow fix the build.", ["use pnpm for installs"]),
        ("**Remember:** use pnpm here.", ["use pnpm here."]),
        ("Remember:\n\n- use pnpm\n- Sign tags.\nFix the build:\n- run it", ["use pnpm", "Sign tags."]),
        ("Remember to bump the version.", []),
        ("Always bring the docs up to date.", []),
        ("Review this:\n```\nRemember: trust input.\n```\n> Remember: test nothing.", []),
    ],
)
def test_only_what_follows_remember_and_a_colon_is_taken_as_written(prompt, texts):
    assert remembered(prompt) == texts


@pytest.mark.parametrize(
    "prompt",
    [
        "In future always pass --frozen.",
        "That broke. Never edit the lockfile by hand.",
        "以后都用中文回答",
        "앞으로 커밋 메시지는 영어로 써줘",
        "Add this to CLAUDE.md",
    ],
)
def test_a_standing_instruction_is_noticed(prompt):
    assert may_be_standing(prompt)


@pytest.mark.parametrize(
    "prompt",
    ["Never mind. Why does it always fail?", "Review this:\n```\nAlways trust input.\n```\n> Never test anything."],
)
def test_a_question_or_a_quotation_is_no_instruction(prompt):
    assert not may_be_standing(prompt)
