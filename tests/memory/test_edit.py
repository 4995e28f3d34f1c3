"""UPDATE replaces a statement unasked only when nothing is lost by it."""

import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from engram.approval.change import Question
from engram.approval.edit import new_file, revised_file
from engram.approval.requests import Candidate
from engram.memory.edit import edit_statements, with_addition
from engram.memory.parse import parse_memory
from engram.memory.passages import outline_of
from engram.memory.points import points_of
from engram.memory.wording import content_of, render_body, wordings
from engram.related import placing
from tests.memory.strategies import TEXTS

DO_AND_DONT = "Do:\n- Use transactions.\n\nDon't:\n- Drop tables."


def parsed(file):
    return parse_memory("rules/x.md", file.encode())


def stored(text, **variants):
    file = new_file(Candidate("rule", text, **variants), "x", "Title")
    return file, parsed(file)


def edited(text, candidate, **variants):
    """The memory afterwards, or the question."""
    file, memory = stored(text, **variants)
    after = revised_file(candidate, memory, file)
    return after if isinstance(after, Question) else parsed(after)


def updated(text, statement, was="", **variants):
    return edited(text, Candidate("rule", statement, update="x", was=was), **variants)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Uploads are limited to 10 MB.", "Uploads are limited to 50 MB."),
        ("Keep logs for 1 day.", "Keep logs for 30 days."),
        ("Backups run nightly at 02:00.", "Backups run nightly at 03:30."),
        ("The freeze ends on 2027-01-31.", "The freeze ends on 2027-02-14."),
        ("The freeze ends on 3 March.", "The freeze ends on 14 April."),
        ("Never keep more than 5 branches.", "Never keep more than 8 branches."),
        ("Python 3.11 jobs time out after 5 minutes.", "Python 3.11 jobs time out after 9 minutes."),
        ("청구서는 3회 재시도한다.", "청구서는 5회 재시도한다."),
        ("令牌在15分钟后过期。", "令牌在30分钟后过期。"),
        ("ログは7日間保存する。", "ログは30日間保存する。"),
        ("Die Sitzung endet nach 15 Minuten.", "Die Sitzung endet nach 30 Minuten."),
    ],
)
def test_a_new_amount_replaces_the_old_one(old, new):
    assert content_of(updated(old, new)) == f"- {new}"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Never log user passwords.", "Never log user emails."),
        ("Access tokens expire after 15 minutes.", "Refresh tokens expire after a week."),
        ("Backups run nightly at 02:00 and are kept for 30 days.", "Backups run nightly at 03:00."),
        ("We deploy on Heroku.", "We deploy on Fly."),
        ("Use tabs for indentation.", "Use spaces for indentation."),
        ("Production runs on port 443.", "Preview runs on port 3000."),
        ("Python 3.11 needs the shim.", "Python 3.12 needs the shim."),
        ("We support Python 3.11.", "We support Python 3.12."),
        ("Never use Node 16 images.", "Never use Node 18 images."),
        ("Max retries: 50", "Max retries: 5"),
        ("The api listens on port 80.", "The api listens on port 81."),
        ("Run the smoke tests.", "Run the smoke tests on preview."),
        ("Sign every tag.", "Before a release, sign every tag."),
        ("提交前运行测试。", "提交前运行测试和代码检查。"),
        ("Shard 1 is in Oslo.", "Shard 2 is in Oslo."),
        ("Never open port 22.", "Never open port 23."),
        ("Retry on 502.", "Retry on 503."),
        ("The v1 api is frozen.", "The v2 api is frozen."),
        ("Orders over 100 EUR need 2 approvals.", "Orders over 500 EUR need 3 approvals."),
        ("Never squash merges", "squash merges"),
        ("Squash merges.", "Never squash merges."),
        ("Tabellen löschen.", "Niemals Tabellen löschen."),
        ("사용자 비밀번호를 로그에 남기지 않는다.", "사용자 이메일을 로그에 남기지 않는다."),
        ("1번 서버는 서울에 있다.", "2번 서버는 서울에 있다."),
        ("不要记录用户密码。", "不要记录用户邮箱。"),
        ("记录用户密码。", "不要记录用户密码。"),
        ("パスワードをログに出力しない。", "トークンをログに出力しない。"),
        ("- Wait 5 seconds.\n- Wait 9 seconds.", "Wait 7 seconds."),
        (DO_AND_DONT, "Drop tables."),
        (DO_AND_DONT, "Drop tables after a backup."),
    ],
)
def test_any_other_resemblance_is_a_question(old, new):
    assert isinstance(updated(old, new), Question)


@pytest.mark.parametrize(
    ("old", "statement", "was", "expected"),
    [
        ("Use tabs for indentation.", "Use spaces.", "use tabs for indentation", "- Use spaces."),
        (
            "Invoices retry 3 times.",
            "Invoice retries use exponential backoff.",
            "",
            "- Invoices retry 3 times.\n- Invoice retries use exponential backoff.",
        ),
        ("Retry invoices 3 times.", "Log each failure.", "", "- Retry invoices 3 times.\n- Log each failure."),
        (
            "- read timeout is 5 seconds\n  - except for exports, which get 60\n- write timeout is 9 seconds",
            "read timeout is 8 seconds",
            "",
            "- read timeout is 8 seconds\n  - except for exports, which get 60\n- write timeout is 9 seconds",
        ),
        (
            "1. Build it.\n2. Run the smoke tests.",
            "2. Run the smoke tests on preview.",
            "Run the smoke tests.",
            "1. Build it.\n2. Run the smoke tests on preview.",
        ),
        (
            "```\nmake deploy region=a\n```\n\nThen tell us.",
            "```\nmake deploy region=b\n```",
            "```\nmake deploy region=a\n```",
            "```\nmake deploy region=b\n```\n\nThen tell us.",
        ),
        ("| dev | 3000 |\n| web | 80 |", "| dev | 3001 |", "| dev | 3000 |", "| dev | 3001 |\n| web | 80 |"),
        ("| dev | 3000 |\n| web | 80 |", "| docs | 90 |", "", "| dev | 3000 |\n| web | 80 |\n| docs | 90 |"),
        (
            "The cache lasts 5 minutes. Keys are hashed. Eviction is LRU.",
            "The cache lasts 10 minutes. Eviction is LFU.",
            "Eviction is LRU.",
            "- The cache lasts 10 minutes. Keys are hashed. Eviction is LFU.",
        ),
        (DO_AND_DONT, "Drop live tables.", "Drop tables.", DO_AND_DONT.replace("Drop", "Drop live")),
        (DO_AND_DONT, "Never drop live tables.", "Drop tables.", "Do:\n- Use transactions.\n\nNever drop live tables."),
        ("Don't:\n- Guess.\n- Shout.", "Guess.", "Guess.", "Don't:\n- Shout.\n\nGuess."),
        (
            "Shard 1 keeps 5 days. Shard 2 keeps 6 days.",
            "Shard 2 keeps 9 days.",
            "",
            "- Shard 1 keeps 5 days. Shard 2 keeps 9 days.",
        ),
        ("Build it. Tag it. Ship it.", "Release it.", "Tag it. Ship it.", "- Build it. Release it."),
        ("Dev:\n- Seed it.\n\nCI:\n- Seed it.", "Wipe it.", "CI: Seed it.", "Dev:\n- Seed it.\n\nCI:\n- Wipe it."),
    ],
)
def test_what_an_update_replaces(old, statement, was, expected):
    assert content_of(updated(old, statement, was)) == expected


@pytest.mark.parametrize("was", ["Seed it.", "Something that it never said."])
def test_a_was_that_names_no_one_statement_is_a_question(was):
    assert isinstance(updated("Dev:\n- Seed it.\n\nCI:\n- Seed it.", "Wipe the cache.", was), Question)


@pytest.mark.parametrize("field", ["update", "add_to"])
@pytest.mark.parametrize("old", [DO_AND_DONT, "### Never\n\n- Drop tables.", "금지:\n- 테이블 삭제"])
@pytest.mark.parametrize("new", ["Take a backup first.", "- Take a backup first.\n- Tell the team."])
def test_an_addition_stands_under_no_lead_in(field, old, new):
    points = points_of(content_of(edited(old, Candidate("rule", new, **{field: "x"}))))
    lead_ins = {point.text: point.lead_ins for point in points}
    assert lead_ins.pop("Take a backup first.") == ()
    assert all(lead_ins[point.text] == point.lead_ins for point in points_of(old))


def test_a_long_text_against_a_long_memory_makes_few_comparisons(monkeypatch):
    compared = []
    monkeypatch.setattr(placing, "likeness", lambda first, second: compared.append(first) or 0)
    old = " ".join(f"Queue q{number} holds jobs." for number in range(400))
    updated(old, " ".join(f"Worker w{number} drains each queue." for number in range(400)))
    assert 0 < len(compared) <= 400 * 100


@pytest.mark.parametrize(
    ("text", "wording", "served"),
    [
        ("Retry reads. Do not retry writes.", "Do retry reads that do not block writes.", "Do not retry writes."),
        ("Retry reads. Do not retry writes.", "Writes: do not retry.", "Retry reads."),
        (DO_AND_DONT, "Do use transactions, and drop no tables.", DO_AND_DONT),
    ],
)
def test_a_custom_wording_hides_no_other_statement(text, wording, served):
    assert served in wordings(stored(text, balanced=wording)[1])["balanced"]


@pytest.mark.parametrize(
    ("old", "new"), [("Keep functions under 40", "Keep functions under 80"), ("Keep f", "Keep no f")]
)
def test_a_custom_wording_lapses_when_its_statement_is_edited_by_hand(old, new):
    file, _ = stored("Keep functions under 40 lines.", balanced="Functions stay under 40 lines.")
    assert wordings(parsed(file.replace(old, new)))["balanced"].startswith(f"- {new}")


def test_a_custom_wording_that_is_edited_with_its_statement_holds():
    file, _ = stored("Keep functions under 40 lines.", balanced="Functions stay under 40 lines.")
    assert wordings(parsed(file.replace(" 40 ", " 80 ")))["balanced"] == "Functions stay under 80 lines."


def test_a_wording_written_by_hand_lapses_when_its_number_is_not_the_rules():
    file = "# T\n\n## Content\n\n- Wait 80 seconds.\n\n## Rule Variants\n\n### Balanced\n\nHold on for 40 seconds.\n"
    assert wordings(parsed(file))["balanced"] == "- Wait 80 seconds."


def test_a_custom_wording_goes_with_a_replaced_statement():
    after = updated("Use npm.", "Use pnpm.", was="Use npm.", balanced="Stick to the default package manager.")
    assert wordings(after)["balanced"] == "- Use pnpm."


def test_a_custom_variant_neither_hides_a_sentence_nor_outlives_its_own():
    text, strict = "Keep functions under 40 lines. Tag every release.", "Reject anything longer than 40 lines."
    assert wordings(stored(text, strict=strict)[1])["strict"] == f"{strict}\n- Tag every release."
    assert "40" not in "".join(wordings(updated(text, "Keep functions under 60 lines.", strict=strict)).values())


def test_plain_markdown_is_updated_under_its_heading():
    file = "# Old\n\n## Ports\n\n- The api waits 80 ms.\n"
    candidate = Candidate("rule", "The api waits 81 ms.", title="New", update="x")
    after = revised_file(candidate, parse_memory("rules/x.md", file.encode()), file)
    assert after == "# New\n\n## Ports\n\n- The api waits 81 ms.\n"


@settings(max_examples=500)
@given(old=TEXTS, new=TEXTS, plain=st.booleans())
def test_an_update_stores_its_text_and_keeps_what_it_does_not_reword(old, new, plain):
    assume(not plain or not old.startswith("---"))
    text = f"{old}\n" if plain else new_file(Candidate("knowledge", old, context="Why."), "x", "Title")
    updated = parse_memory("knowledge/x.md", edit_statements(text, [], [new]).encode())
    served = render_body(updated, "balanced", for_agents=True)
    assert new in served
    if not plain:
        # An addition goes before the first heading.
        assert all(part in served for part in re.split(r"(?m)^(?=#)", old))
        assert served.endswith("## Origin\n\nWhy.")


@settings(max_examples=300)
@given(old=TEXTS, new=TEXTS)
def test_each_answer_gives_a_valid_file_with_the_new_text_and_its_side_sections(old, new):
    file = new_file(Candidate("rule", old, context="Why."), "x", "Title")
    candidates = [Candidate("rule", new, title="Title", update="x", was=point.full_text) for point in points_of(old)]
    for candidate in candidates[:3]:
        after = revised_file(candidate, parsed(file), file)
        if isinstance(after, Question):
            continue
        served = render_body(parsed(after), "balanced", for_agents=True)
        assert served.endswith("## Origin\n\nWhy.")
        assert set(re.findall(r"[^\W\d]+", new.lower())) <= set(re.findall(r"[^\W\d]+", served.lower()))


def test_case_and_indentation_are_changes_and_accept_all_shows_them(project):
    project.save("Use -m for messages.")
    assert "Saved" in project.engram("save", "rule", "Use -M for messages.", stdin="A\n").stdout
    name = project.save("Config:\n```yaml\na:\nb: 1\n```")
    assert "+  b: 1" in project.engram("ss", "-a", f"TEXT: Config:\n```yaml\na:\n  b: 1\n``` | REPLACE: {name}").stdout


@pytest.mark.parametrize(
    "text",
    [
        "Never:\n\nDrop tables.",
        "**Never**\n\nDrop tables.",
        "❌ Bad\n\nDrop tables.",
        "禁止\uff1a\n\n本番を消す。",
        "Never:\n\n```\nrm -rf data\n```",
        "**Never**\n\nIn SQL:\n- Drop tables.",
    ],
)
def test_a_divider_parts_an_addition_from_a_lead_in_that_is_still_open(text):
    assert with_addition(text, "Back up.") == f"{text}\n\n---\n\nBack up."


def test_an_addition_does_not_go_on_with_a_list_whose_lead_in_is_an_item():
    assert with_addition("- Never:\n- Drop tables.", "Back up.") == "- Never:\n- Drop tables.\n\nBack up."


@pytest.mark.parametrize("lead_in", ["Never:", "**Never**", "Never do these."])
@pytest.mark.parametrize("addition", ["Back up.", "- Back up."])
def test_an_addition_to_a_long_memory_is_served_without_the_lead_in_above_it(lead_in, addition):
    points = "".join(f"\n- Drop the table number {number}." for number in range(60))
    outline = outline_of(with_addition(lead_in + points, addition))
    assert outline.text_of([len(outline.passages) - 1]) == addition


def test_an_addition_goes_above_an_underlined_heading():
    assert with_addition("Never\n-----\n\nDrop tables.", "Back up.") == "- Back up.\n\nNever\n-----\n\nDrop tables."
