"""The three-way merge of one memory."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engram.memory.edit import set_wordings
from engram.memory.header import split_header
from engram.memory.markdown import split_sections
from engram.memory.wording import stored_variants
from engram.merge.files import merge_memory
from tests.merge.documents import body, document, statements_in

WORDS = "alpha bravo charlie delta echo foxtrot golf hotel india juliet 배포 일정".split()  # noqa: SIM905


@st.composite
def three_sides(draw):
    pool = st.sampled_from(WORDS)
    base = draw(st.lists(pool, max_size=5, unique=True))
    base_tags = draw(st.lists(pool, max_size=3, unique=True))

    def side():
        statements, tags = list(base), list(base_tags)
        for action, position, word in draw(
            st.lists(st.tuples(st.sampled_from("iderms"), st.integers(0, 5), pool), max_size=3)
        ):
            at = position % (len(statements) or 1)
            if action == "i":
                statements.insert(position, f"new {word}")
            elif action == "s":
                tags = [tag for tag in tags if tag != word] if word in tags else [*tags, word]
            elif statements:
                old = statements.pop(at)
                statements[at:at] = {"e": [f"{old} {word}"], "r": [f"other {word}"]}.get(action, [])
                statements += [old] if action == "m" else []
        return document(
            statements, tags, rest=draw(st.sampled_from(["", "\n## Origin\n\nOne.\n", "\n## Origin\n\nTwo.\n"]))
        )

    return document(base, base_tags), side(), side()


@settings(max_examples=600)
@given(three_sides())
def test_the_laws_of_the_merge(sides):
    base, ours, theirs = sides
    merged, swapped = merge_memory(base, ours, theirs), merge_memory(base, theirs, ours)
    assert bool(merged.conflicts) == bool(swapped.conflicts)
    assert sorted(statements_in(merged.text("ours"))) == sorted(statements_in(swapped.text("theirs")))
    assert merge_memory(base, base, theirs).text() == theirs
    assert merge_memory(base, theirs, base).text() == theirs
    added = {*statements_in(ours), *statements_in(theirs)} - set(statements_in(base))
    assert [one for one in added if one not in merged.text()] == []
    tags = [set(split_header(side).fields.get("tags", [])) for side in (base, ours, theirs, merged.text("ours"))]
    assert tags[3] == (tags[1] | tags[2]) - (tags[0] - (tags[1] & tags[2]))
    if not merged.conflicts:
        removed = set(statements_in(base)) - (set(statements_in(ours)) & set(statements_in(theirs)))
        assert not removed.intersection(statements_in(merged.text()))


@settings(max_examples=600)
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                [
                    "---\n",
                    "a: 1\n",
                    "a: [2]\n",
                    "# c\n",
                    "## S\n",
                    "### T\n",
                    "- x\n",
                    "- y. Z\n",
                    "```\n",
                    "\n",
                    "  z\n",
                    "\r\n",
                    "é",
                ]
            ),
            max_size=9,
        ).map("".join),
        min_size=3,
        max_size=3,
    )
)
def test_any_three_texts_merge_without_losing_an_added_word(sides):
    base, ours, theirs = sides
    text = merge_memory(base, ours, theirs).text()
    assert [word for word in "xyzZé" if word in ours + theirs and word not in base and word not in text] == []


def test_separate_changes_all_survive_with_comments_and_line_endings():
    base = document(["One.", "Two."], ["a"], "# keep me\nupdated: 2026-01-01\n")
    ours = document(["One, amended.", "Two.", "Ours."], ["a", "b"], "# keep me\nupdated: 2026-02-01\nlevel: deep\n")
    theirs = document(["One.", "Theirs."], ["c"], "# keep me\nupdated: 2026-03-01\n").replace(
        "- Theirs", "- Two.\n- Theirs"
    )
    merged = merge_memory(base, ours.replace("\n", "\r\n"), theirs)
    expected = document(
        ["One, amended.", "Two.", "Ours.", "Theirs."], ["b", "c"], "# keep me\nupdated: 2026-03-01\nlevel: deep\n"
    )
    assert merged.text() == expected.replace("\n", "\r\n")


def test_edits_to_different_sentences_of_one_statement_fit():
    sides = (document([f"Retry {a} times. Wait {b} seconds."]) for a, b in ((3, 1), (5, 1), (3, 9)))
    assert merge_memory(*sides).text() == document(["Retry 5 times. Wait 9 seconds."])


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected"),
    [
        (
            "Staging: /  / - Restart. /  / Production: /  / - Page.",
            "Staging: /  / - Restart. / - Back up. /  / Production: /  / - Page.",
            "Staging: /  / - Restart. /  / Production: /  / - Page. / - Back up.",
            "Staging: /  / - Restart. / - Back up. /  / Production: /  / - Page. / - Back up.",
        ),
        ("- A. / - B.", "- Same. / - A. / - B.", "- A. / - B. / - Same.", "- Same. / - A. / - B."),
        (
            "1. A. / 2. B.",
            "1. Test. / 2. A. / 3. B.",
            "1. A. / 2. B. / 3. Test.",
            "1. Test. / 2. A. / 3. B. / 4. Test.",
        ),
        (
            "X: /  / - S. / - A. /  / Y: /  / - S. / - B.",
            "X: /  / - A. /  / Y: /  / - S. / - B.",
            "X: /  / - S. / - A. /  / Y: /  / - B.",
            "X: /  / - A. /  / Y: /  / - B.",
        ),
        (
            "- Go /   - b /   - c",
            "- Go /   - a /   - b /   - c",
            "- Go /   - b /   - c /   - d",
            "- Go /   - a /   - b /   - c /   - d",
        ),
        ("``` / a / b / c / ```", "``` / A / b / c / ```", "``` / a / b / C / ```", "``` / A / b / C / ```"),
        ("``` / a / b / ```", "``` / A / b / ```", "``` / a / B / ```", None),
        ("- Go /   - b /   - wipe", "- Go /   - b /   - erase", "- Go /   - b /     - wipe", None),
    ],
)
def test_statements_are_known_by_their_place_and_shape(base, ours, theirs, expected):
    merged = merge_memory(body(base), body(ours), body(theirs))
    if expected is None:
        assert merged.conflicts
    else:
        assert not merged.conflicts
        assert merged.text() == body(expected)


def test_a_scope_that_the_merge_would_empty_goes_to_a_person():
    assert merge_memory(
        *(document(["A."], fields=f"applies_to: [{globs}]\n") for globs in ("a, b", "a", "b"))
    ).conflicts


def test_a_scope_that_one_side_lifted_and_the_other_widened_goes_to_a_person():
    scopes = ("applies_to: [a]\n", "", "applies_to: [a, b]\n")
    assert merge_memory(*(document(["A."], fields=scope) for scope in scopes)).conflicts


def test_numbers_that_do_not_count_steps_are_never_changed():
    base = "404. Missing. / 200. Fine."
    merged = merge_memory(body(base), body(f"500. Broken. / {base}"), body(f"{base} / 301. Moved."))
    assert merged.text() == body(f"500. Broken. / {base} / 301. Moved.")


@pytest.mark.parametrize("field", ["superseded_by: other\n", "lifecycle: superseded\n"])
def test_an_addition_to_a_memory_that_the_other_side_retired_goes_to_a_person(field):
    base, retired, extended = document(["A."]), document(["A."], fields=field), document(["A.", "B."])
    assert merge_memory(base, extended, retired).conflicts
    assert merge_memory(base, retired, extended).text("theirs") == extended
    assert not merge_memory(base, retired, document(["A."], tags=["new"])).conflicts


def test_nobody_is_asked_about_the_checksums_of_wordings():
    plain = document(["Sign tags."])
    base = set_wordings(plain, {}, {"balanced": "Sign all tags."})
    reworded = set_wordings(plain, {}, {"balanced": "Sign your tags."})
    extended = set_wordings(plain, {}, {"balanced": "Sign all tags.", "strict": "Always sign tags."})
    merged = merge_memory(base, reworded, extended)
    assert not merged.conflicts
    wordings, _ = stored_variants(split_sections(merged.text()))
    assert wordings == {"balanced": "Sign your tags.", "strict": "Always sign tags."}
