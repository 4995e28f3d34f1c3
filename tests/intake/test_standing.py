"""Which words of a prompt are a standing instruction."""

import pytest


@pytest.mark.parametrize(
    ("prompt", "instruction"),
    [
        ("Remember:\nuse pnpm for installs\nNow fix the build.", "Use pnpm for installs"),
        ("**Remember:** use pnpm here.", "Use pnpm here."),
        ("In future always pass --frozen.", "Always pass --frozen."),
        ("Always bring the docs up to date.", "Always bring the docs up to date."),
        ("以后都用中文回答", "用中文回答"),
    ],
)
def test_an_instruction_is_found_however_it_is_laid_out(prompt, instruction):
    assert [found.text for found in standing_instructions(prompt)] == [instruction]


@pytest.mark.parametrize(
    "prompt",
    [
        "Always the same error. Why?",
        "Never works on my machine",
        "Always failing tests in CI, please fix",
        "Going forward with option B.",
        "In future versions the API changes.",
    ],
)
def test_a_remark_that_opens_like_an_order_is_none(prompt):
    assert list(standing_instructions(prompt)) == []
