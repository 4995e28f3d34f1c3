"""Picking out the words that differ."""

from hypothesis import given
from hypothesis import strategies as st

from engram.panel.rendering import marked_lines


@given(st.lists(st.tuples(st.sampled_from("+- "), st.text("ab 배.<", max_size=12)), max_size=8))
def test_marking_words_loses_no_character(lines):
    marked = marked_lines([sign + text for sign, text in lines])
    assert ["".join(piece for piece, _ in line.spans) for line in marked] == [text for _, text in lines]
