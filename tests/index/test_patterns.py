"""Patterns mean what RE2 says, for letters of every script."""

import random
import sys
import unicodedata

import pytest
import re2

from engram.index.patterns import first_matches, line_matcher, pattern_fault
from tests.support import Project

SYNTAX = r"""
a b A ab ba 1 _ - , & ~ < > # { } {} {2} {1,2} {,2} {1,} {01} ] . ^ $ | * + ? *? ( ) (a|b) (?:ab) (ab|) (?i)
(?i:a) (?s) (?P<n>a) \b \B \d \D \s \S \w \W \. \< \> \{ \- \_ \( \t \x61 \x{62} \141 \pL \p{^L} \PL \A \z \Qa.\E \Q(
[ab] [^a] []a] [^]a] [a-] [-a] [a-b-1] [[a] [a&&b] [a~~b] [+--] [\d-a] [[:alpha:]] [[:^digit:]_] [\]a] [\x61-b]
"""
PIECES = SYNTAX.split()
LETTERS = "aaabbbAB12_-,&~<>#{}[]().+ \t"


def is_matched(pattern, line):
    return line_matcher([pattern])(line) == [pattern]


def compiled_by_re2(pattern):
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error:
        return None


def test_every_pattern_that_re2_takes_matches_the_same_ascii_lines():
    chance = random.Random(1)
    lines = ["".join(chance.choices(LETTERS, k=chance.randint(0, 8))) for _ in range(60)]
    compared = 0
    for _ in range(1200):
        pattern = "".join(chance.choices(PIECES, k=chance.randint(1, 4)))
        reference = compiled_by_re2(pattern)
        if not reference or all(map(reference.search, ("", "a", "0"))):
            continue
        compared += 1
        assert pattern_fault(pattern) is None
        assert list(filter(line_matcher([pattern]), lines)) == list(filter(reference.search, lines)), pattern
    assert compared > 600


@pytest.mark.parametrize("pattern_form", ["NFC", "NFD"])
@pytest.mark.parametrize("line_form", ["NFC", "NFD"])
@pytest.mark.parametrize("word", ["café", "고객"])
def test_composed_and_decomposed_letters_match_alike(word, pattern_form, line_form):
    assert is_matched(unicodedata.normalize(pattern_form, word), unicodedata.normalize(line_form, f"a {word}"))


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        (r"\b고객\b", "a 고객 b", True),
        (r"\b고객\b", "고객센터", False),
        (r"\bété\b", "un été chaud", True),
        (r"\bsum\b", "résumé", False),
        (r"^\w+$", "résumé", True),
        (r"[\w.]{1,300}@\w{1,300}", "me@example.com", True),
        ("(?i)ÉTÉ", "un été", True),
        ("(?i)οδος", "ΟΔΟΣ", True),
        ("eval", "\udcff eval", True),
        ("(a+)+$", "a" * 50_000 + "!", False),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_what_a_pattern_matches(pattern, line, expected):
    assert is_matched(pattern, line) == expected


@pytest.mark.parametrize("pattern", ["(", "a)", "[a", "[]", "a\\", r"(a)\1", "(?=a)", "(?x)a b", "x*", "(" * 5000])
def test_a_faulty_pattern_is_named_with_its_field_and_matches_nothing(pattern):
    assert pattern_fault(pattern, "on_command").startswith("the on_command pattern")
    assert not is_matched(pattern, f"aa ab {pattern}")


def test_matching_lines_are_counted():
    assert first_matches(["^a", "b$"], ["ba", "cb", "ab"]) == {"b$": "cb", "^a": "ab"}


def test_the_engine_is_not_loaded_for_lines_that_cannot_match(home):
    program = (
        "import sys; from engram.index.patterns import line_matcher;"
        r"line_matcher([r'console\.log', r'(?i)\b(todo|fixme)\b'])('print(1)'); print('pydantic_core' in sys.modules)"
    )
    assert Project(home).run(sys.executable, "-c", program).stdout == "False\n"
