"""Where a sentence ends."""

import pytest

from engram.memory.points import split_sentences


@pytest.mark.parametrize(
    "sentence",
    [
        "Use a queue, e.g. Celery.",
        "Start approx. 5 workers.",
        "Allow max. 3 retries.",
        "Nutze z. B. Redis bzw. Valkey.",
        "Die Frist endet am 15. März 2027.",
        "Usa una cola, p. ej. Celery.",
    ],
)
def test_an_abbreviation_or_a_date_ends_no_sentence(sentence):
    assert split_sentences(f"{sentence} Then stop.") == [f"{sentence} ", "Then stop."]


@pytest.mark.parametrize("first", ["The port is 80. ", "It is written in C. ", "Wait 5 min. ", "先测试。"])
def test_a_sentence_may_end_in_a_number_or_a_short_word(first):
    assert split_sentences(f"{first}Then stop.") == [first, "Then stop."]
