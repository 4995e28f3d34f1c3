"""Candidates written as lines, and read back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engram.approval.lines import candidate_line, parse_candidates
from engram.approval.requests import Candidate
from engram.errors import UsageError
from tests.memory.strategies import TEXTS


@settings(max_examples=400)
@given(
    text=TEXTS.filter(lambda text: text.count("```") + text.count("~~~") == 0), context=st.sampled_from(["", "a | b"])
)
def test_candidate_lines_round_trip(text, context):
    candidate = Candidate(
        "rule", text, context=context, fields={"forbid": ["a{1,2}|b", "[x]"], "applies_to": ["*.{ts,tsx}", "b/"]}
    )
    assert parse_candidates(f"{candidate_line(candidate)}\n{candidate_line(candidate)}") == [candidate] * 2


def test_candidate_lines_take_other_spellings_and_keep_code_whole():
    code = "Use this:\n```yaml\ntype: rule\nx | TEXT: y\n```"
    first = "- kind: Workflows | why: because | memory: `a | TAGS: b` | Depends On: [a, b]"
    text = f"{first}\nTYPE: rule\nTEXT: {code}\nTAGS: c"
    assert parse_candidates(text) == [
        Candidate("skill", "`a | TAGS: b`", context="because", fields={"depends_on": ["a", "b"]}),
        Candidate("rule", code, fields={"tags": ["c"]}),
    ]


def test_candidate_text_is_not_mistaken_for_structure():
    text = "Add this:\nrules:\n  semi: error\n2. Workflow: trigger release.yml"
    assert parse_candidates(f"TYPE: skill | TEXT: {text} | APPLIES_TO: [abc]*.py, *.[ch]") == [
        Candidate("skill", text, fields={"applies_to": ["[abc]*.py", "*.[ch]"]})
    ]
    for faulty in ("rule: x | Updaet: y", "rule: x\n```\ny\nTYPE: rule | TEXT: z"):
        with pytest.raises(UsageError):
            parse_candidates(faulty)
