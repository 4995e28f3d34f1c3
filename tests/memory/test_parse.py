"""Memory files as people really save them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engram.app.save import save
from engram.approval.decision import approved_as
from engram.approval.requests import Candidate
from engram.errors import InvalidMemory
from engram.index.library import Library
from engram.memory.parse import parse_memory
from engram.serving.loading import LoadOptions, load_ids
from engram.stores.session import open_session
from tests.memory.strategies import TEXTS
from tests.support import memory_file


@settings(max_examples=120)
@given(text=TEXTS, kind=st.sampled_from(["rule", "knowledge"]))
def test_any_approved_text_loads_back_exactly(project, text, kind):
    (outcome,) = save(open_session(project.path), [Candidate(kind, text)], approved_as("test"))
    (item,) = outcome.plan.items
    if outcome.status == "saved":
        (served,) = load_ids(Library(open_session(project.path)), [item.id], LoadOptions(for_agents=True)).served
        assert text in served.text.partition("\n## ")[2]
        project.git("reset", "--hard", "HEAD~1")
    assert outcome.status == "saved"


def test_bom_crlf_and_autocrlf_change_nothing(project, tmp_path):
    clean = memory_file("images", "Pin every image.", fields="tags: [docker]\n")
    project.commit_memories({"rules/images.md": clean})
    expected = project.engram("load", "image").stdout
    clone = project.clone(tmp_path / "windows", "--config", "core.autocrlf=true")
    assert b"\r\n" in (clone.store / "rules/images.md").read_bytes()
    project.commit_memories({"rules/images.md": "\ufeff" + clean.replace("\n", "\r\n")})
    for place in (project, clone):
        served = place.engram("load", "image")
        assert served.stdout == expected
        assert served.stderr == ""
        place.engram("verify")
        place.engram("ss", "-a", "rule: Scan them too. | UPDATE: images")
        assert place.git("show", "--format=", "--numstat").split()[:2] == ["1", "0"]
        assert place.is_clean()


def test_a_file_saved_again_with_other_line_endings_verifies(project):
    file = project.store / f"rules/{project.save('Sign tags.')}.md"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    project.engram("verify")
    assert project.engram("load", "tags").stderr == ""


@pytest.mark.parametrize("written", ["2020-01-31", "2020/1/31", "31.01.2020", "Jan 31, 2020", "2020-01-31T10:00:00Z"])
def test_dates_are_read_in_any_clear_spelling(written):
    memory = parse_memory("rules/x.md", memory_file("x", "Text.", fields=f"valid_until: {written}\n").encode())
    assert memory.text("valid_until") == "2020-01-31"


def test_a_bad_file_is_named_and_the_others_load(project):
    bad = {
        "rules/broken.md:4: the frontmatter is not valid": memory_file(
            "broken", "Zebra.", fields="tags: [a\n"
        ).encode(),
        "rules/open.md:1: the frontmatter is not closed": b"---\nid: open\n\nZebra.\n",
        "rules/wide.md:1: it is not UTF-8": memory_file("wide", "Zebra.").encode("utf-16"),
        "rules/marked.md:2: it holds git conflict": b"Zebra.\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> side\n",
        "rules/huge.md:1: it is over the limit": b"Zebra. " * 40_000,
    }
    files = {message.partition(":")[0]: data for message, data in bad.items()}
    project.commit_memories(files | {"rules/good.md": "Zebra\n=======\n\nStripes are fine.\n"})
    assert project.loaded("zebra") == ["good"]
    for report in (
        project.engram("load", "zebra").stderr,
        project.engram("repair").stdout,
        project.engram("verify", code=4).stdout,
    ):
        assert [message for message in bad if message not in report] == []
    assert all((project.store / path).read_bytes() == data for path, data in files.items())
    project.engram("archive", "-a", "--reason", "Unreadable.", "wide")
    assert (project.store / "archive/rules/wide.md").read_bytes().endswith(files["rules/wide.md"])


def test_korean_is_saved_and_loaded_under_a_locale_that_is_not_utf8(project):
    legacy = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "latin-1"}
    project.engram("ss", "-a", stdin="TYPE: rule | TEXT: 배포는 화요일에만 한다", env=legacy)
    project.engram("save", "-a", "knowledge", "정산은 새벽에 돈다", env=legacy)
    assert "- 배포는 화요일에만 한다" in project.engram("load", "배포", env=legacy).stdout
    assert (project.store / "knowledge/정산은-새벽에-돈다.md").exists()


def with_field(line):
    return parse_memory("rules/x.md", f"---\n{line}\n---\nSign tags.\n".encode())


@pytest.mark.parametrize(
    "written", ["20270105", "2027년 1월 5일", "2027年1月5日", "5th January 2027", "Jan 5th, 2027", "2027-01-05t10:00"]
)
def test_a_date_is_read_as_people_write_it(written):
    assert with_field(f"valid_until: {written}").text("valid_until") == "2027-01-05"


@pytest.mark.parametrize("written", ["2027111", "01/02/2027"])
def test_a_date_that_could_mean_two_days_is_refused(written):
    with pytest.raises(InvalidMemory, match="not one clear date"):
        with_field(f"valid_until: {written}")


@pytest.mark.parametrize("value", ["NULL", "Null", "None", "false"])
def test_a_memory_that_nothing_supersedes_is_not_retired(value):
    assert not with_field(f"superseded_by: {value}").retired


def test_a_null_in_capitals_is_no_scope():
    assert with_field("applies_to: NULL").items("applies_to") == []


def test_the_tag_for_always_is_read_in_any_case():
    assert with_field("tags: [Always-Load]").always


def test_blank_lines_that_hold_spaces_hide_neither_fields_nor_title():
    clean = parse_memory("rules/x.md", b"---\nid: y\n---\n\n# Title\n\nSign tags.\n")
    assert parse_memory("rules/x.md", b" \n---\nid: y\n---\n\t\n# Title\n\nSign tags.\n") == clean
