"""Reading and writing candidate lines."""

import pytest

from engram.approval.lines import BATCH_LIMIT, candidate_line, parse_candidates, parse_one
from engram.approval.requests import Candidate
from engram.errors import EngramError, UsageError
from engram.memory.wording import guess_type
from engram.text import BOM

BATCH = "TYPE: rule | TEXT: Pin images.\nSign them too. | TAGS: a, b\nskill: Build first.\n"


def test_a_line_that_opens_nothing_continues_the_field_before():
    assert parse_candidates(BATCH) == [
        Candidate("rule", "Pin images.\nSign them too.", fields={"tags": ["a", "b"]}),
        Candidate("skill", "Build first."),
    ]


def test_a_byte_order_mark_and_crlf_change_nothing():
    assert parse_candidates(BOM + BATCH.replace("\n", "\r\n")) == parse_candidates(BATCH)
    assert parse_one("rule", BOM + "One.\r\nTwo.") == Candidate("rule", "One.\nTwo.")


def test_a_batch_may_come_in_a_code_block():
    assert parse_candidates(f"```text\n{BATCH}```") == parse_candidates(BATCH)


def test_one_memory_takes_only_fields_in_capitals():
    candidate = parse_one("rule", "Write a | title: b | TITLE: Tables")
    assert candidate.text == "Write a | title: b"
    assert candidate.title == "Tables"


@pytest.mark.parametrize(
    "text", ["Write a | TITLE: b", "One.\nrule: two", "Run `a | TEXT: b`.", "Run:\n```\nTYPE: rule | TEXT: x\n```"]
)
def test_text_that_looks_like_fields_is_read_back_as_text(text):
    candidate = Candidate("rule", text, title="Odd", fields={"forbid": ["a,b", "[c]"]})
    assert parse_candidates(candidate_line(candidate)) == [candidate]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rule: One.\nrule: Two. | titel: x", "line 2: titel is not a field of a candidate. Did you mean TITLE"),
        ("rule: One. | TITLE: a | TITLE: b", "TITLE is given twice"),
        ("TYPE: law | TEXT: One.", "TYPE is rule, skill, workflow or knowledge"),
        ("TYPE: rule | TITLE: a", "has no TEXT"),
        ("rule: Run:\n```\nTYPE: rule | TEXT: Two.", "a code fence is not closed"),
    ],
)
def test_a_malformed_candidate_is_refused_with_its_cause(text, message):
    with pytest.raises(UsageError, match=message):
        parse_candidates(text)


def test_a_batch_is_refused_only_above_the_limit():
    assert len(parse_candidates("rule: One.\n" * BATCH_LIMIT)) == BATCH_LIMIT
    with pytest.raises(EngramError, match="at most"):
        parse_candidates("rule: One.\n" * (BATCH_LIMIT + 1))


@pytest.mark.parametrize(
    ("text", "memory_type"),
    [("Never log tokens.", "rule"), ("To release, run make.", "skill"), ("The API is in Go.", "knowledge")],
)
def test_a_missing_type_is_guessed_from_the_wording(text, memory_type):
    assert guess_type(text) == memory_type
