"""Cutting a long text into passages that each keep their sense."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram.memory.markdown import blocks_of
from engram.memory.passages import outline_of

FILLER = "".join(f"- Point {number} says something of its own at length.\n" for number in range(30))
CODE = "```sh\n" + "make everything again\n" * 12 + "```\n"
LINES = st.sampled_from(
    [
        "# A",
        "### B",
        "Don't:",
        "**Note**",
        "Prose.",
        "- item",
        "  - inner",
        "1. step",
        "",
        "```",
        "| a |",
        "|---|",
        '<if a="b">',
        "</if>",
        "<example>",
        "</example>",
        "---",
        "긴 " * 700,
        "  indented",
    ]
)


def served_with(text, wanted):
    outline = outline_of(text)
    own = [outline.joined(passage.own) for passage in outline.passages]
    (number,) = [number for number, one in enumerate(own) if wanted in one]
    return outline.text_of([number])


@given(st.lists(LINES, max_size=40))
def test_all_the_passages_together_are_the_text(lines):
    text = "\n".join(lines)
    outline = outline_of(text)
    assert "".join(block.text for block in blocks_of(text)) == text
    assert outline.text_of(range(len(outline.passages))) == text.strip("\n")


def test_a_point_comes_with_its_headings_and_lead_in():
    served = served_with(f"## Money\n\n### Sums\n\nThese are forbidden.\n\n{FILLER}- Floats\n", "Floats")
    assert served == "## Money\n\n### Sums\n\nThese are forbidden.\n…\n- Floats"


def test_a_point_never_comes_under_the_lead_in_of_another_list():
    served = served_with(f"Do:\n{FILLER}Don't:\n- Drop tables\n{FILLER.replace('Point', 'Item')}", "Drop tables")
    assert "Don't:" in served
    assert "Do:" not in served


def test_a_point_stays_inside_its_tag():
    served = served_with(f'<important if="releasing">\n{FILLER}- Bump it\n</important>\n\nOther text.\n', "Bump it")
    assert served.startswith('<important if="releasing">')
    assert served.endswith("- Bump it\n</important>\n…")


def test_a_row_comes_with_the_head_of_its_table():
    rows = "".join(f"| environment {number} | {8000 + number} |\n" for number in range(60))
    assert served_with(f"| Env | Port |\n|---|---|\n{rows}", "8059").startswith("| Env | Port |\n|---|---|\n")


def test_a_long_example_is_never_served_without_its_rule():
    text = f"{FILLER}\nThis is how a release must never be built, whatever happens:\n\n{CODE}"
    assert "must never be built" in served_with(text, "make everything")


def test_an_exception_stays_with_the_paragraph_before_it():
    assert "Except on staging." in served_with(f"{FILLER}\nNever drop a table.\n\nExcept on staging.\n", "Never drop")


def test_an_example_stays_under_the_bold_label_that_marks_it_as_wrong():
    text = f"**Don't:**\n\n{FILLER}\nFor example:\n\n{CODE}\n**Do:**\n\n- Build once.\n"
    assert served_with(text, "make everything").startswith("**Don't:**")
    assert served_with(text, "Build once") == "**Do:**\n\n- Build once."


def test_a_label_in_underscores_governs_the_paragraphs_below_it():
    text = f"__Never__\n\n{'Long prose. ' * 50}\n\nDrop tables.\n"
    assert served_with(text, "Drop tables").startswith("__Never__")


@pytest.mark.parametrize("between", ["", "\n", "\n\n  "])
def test_folded_text_comes_with_its_summary(between):
    text = f"<details>{between}<summary>Obsolete</summary>\n\n{FILLER}\nDeploy by hand.\n</details>\n\nSign tags.\n"
    assert "<summary>Obsolete</summary>" in served_with(text, "Deploy by hand")
    assert served_with(text, "Sign tags") == "Sign tags."
