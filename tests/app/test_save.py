"""`save` and `save-session`: the text, the answers, and what the checks refuse."""

import json
import string

import pytest

from engram.app.save import read_batch, read_one
from engram.approval.requests import Candidate
from tests.hooks.test_imports import by_engram
from tests.support import STORE, made_up, memory_file

THREE = "TYPE: rule | TEXT: Pin every image.\nTYPE: knowledge | TEXT: Staging is in Oslo.\nworkflow: Tag, then publish."


def ids(project):
    return sorted(entry["id"] for entry in project.data("list")["entries"])


def test_one_approval_is_one_small_commit_with_trailers(project):
    shown = project.engram("save", "rule", "Pin every image.", stdin="A\n").stdout
    assert "\n    Pin every image.\n" in shown
    assert project.git("log", "-1", "--format=%an%n%B").split("\n")[:5] == [
        "Test User",
        "docs(engram): add rule pin-every-image",
        "",
        "Engram-Memory: pin-every-image",
        "Engram-Approval: piped",
    ]
    assert project.git("show", "--format=", "--name-only") == f"{STORE}/rules/pin-every-image.md"
    assert len((project.store / "rules/pin-every-image.md").read_text().split("\n")) < 20
    assert project.is_clean()


@pytest.mark.parametrize(
    ("answer", "code", "saved"),
    [
        ("yes", 0, 3),
        ("Y", 0, 3),
        ("y 2", 0, 1),
        ("N", 0, 0),
        ("reject", 0, 0),
        ("a 1,3", 0, 2),
        ("B 2 only in winter", 0, 1),
        ("C", 0, 0),
        ("A 0", 2, 0),
        ("B 1,2", 2, 0),
        ("ok", 2, 0),
    ],
)
def test_each_answer_saves_what_it_picks(project, answer, code, saved):
    project.engram("ss", THREE, stdin=f"{answer}\n", code=code)
    assert len(ids(project)) == saved
    assert not project.data("status")["stores"][0]["queued"]
    if "winter" in answer:
        assert "## Human Note\n\nonly in winter" in project.engram("load", "Oslo").stdout


@pytest.mark.parametrize("last_line", ["Yes", "A", "C"])
def test_the_last_line_of_piped_text_is_no_answer(project, last_line):
    queued = project.data("save", "knowledge", stdin=f"The reply was:\n{last_line}\n", code=3)["results"][0]
    assert queued["status"] == "queued"
    assert f"+{last_line}" in queued["items"][0]["diff"].split("\n")


def test_piped_text_is_stored_whole_under_accept_all(project):
    project.engram("save", "-a", "knowledge", stdin="The firmware is written in:\nC\n")
    assert "written in:\nC" in project.engram("load", "firmware").stdout


def test_a_terminal_asks_again_and_bare_b_edits(project):
    editor = {"VISUAL": "sed -i s/image/digest/"}
    code, screen = project.at_terminal("save", "rule", "Pin every image.", typed="A 0\nB\nA\n", env=editor)
    assert code == 0
    assert ids(project) == ["pin-every-digest"]
    assert "numbered 1 to 1" in screen
    assert "\x1b[32m" in screen
    assert "Engram-Approval: terminal" in project.git("log", "-1")


def test_dry_run_writes_nothing(project, home):
    before = project.head()
    assert "Oslo" in project.engram("ss", "-a", "--dry-run", "--scope", "both", THREE).stdout
    assert project.head() == before
    assert project.is_clean()
    assert not (home / ".engram/global").exists()


def test_every_character_and_candidate_is_stored(project):
    sentences = " ".join(f"Sentence {word} stands." for word in string.ascii_uppercase[:12])
    texts = [
        "-1 means unlimited",
        ".env is never committed",
        "run a | b",
        r"run c \| d",
        "배포는 화요일에만 한다",
        sentences,
    ]
    for text in texts:
        assert text in project.engram("load", "--id", project.save(text)).stdout
    batch = [f"TYPE: knowledge | TITLE: Same title | TEXT: Shard {number} is on host h{number}" for number in range(12)]
    items = project.data("ss", "-a", "\n".join(batch))["results"][0]["items"]
    assert len({item["id"] for item in items}) == 12
    served = project.engram("load", "--all", "shard").stdout
    assert all(f"Shard {number} is on host h{number}\n" in served for number in range(12))


def test_a_contradiction_pauses_the_batch_and_each_answer_goes_through(project):
    old = project.save("Always deploy on Friday")
    before = project.head()
    batch = "TYPE: rule | TEXT: Never deploy on Friday\nTYPE: knowledge | TEXT: Staging is in Oslo."
    assert f"contradiction of {old}" in project.engram("ss", "-a", batch, code=3).stdout
    assert project.head() == before
    for field in ("WAS: Always deploy on Friday | UPDATE", "ADD_TO", "REPLACE", "DEPENDS_ON", "DISTINCT_FROM"):
        project.engram("ss", "-a", f"TYPE: rule | TEXT: Never deploy on Friday | {field}: {old}")
        assert "Never deploy on Friday" in project.engram("load", "deploy").stdout
        project.git("reset", "--hard", before)
    project.engram("ss", "-a", "\n".join(project.data("ss", "-a", batch, code=3)["results"][0]["rerun"]))
    assert "Always deploy" not in project.engram("load", "deploy").stdout
    assert len(ids(project)) == 2


def test_a_shared_topic_is_no_hint_and_stored_text_is_skipped(project):
    project.save("Deploys go out from the main branch.")
    project.engram("save", "-a", "rule", "Announce deploys in the release channel.")
    before = project.head()
    assert "Already stored" in project.engram("save", "-a", "rule", "deploys go out from the main branch").stdout
    assert project.head() == before


def test_ordinary_technical_text_passes(project):
    texts = [
        "git@example.com:a/b.git",
        "logo@2x.png",
        "password: str",
        "Ignore generated files",
        f"commit {project.head()}",
        "TOKEN=$TOKEN",
    ]
    project.engram("ss", "-a", "\n".join(f"TYPE: knowledge | TEXT: {text}" for text in texts))
    served = project.engram("load", "--id", ",".join(ids(project))).stdout
    assert all(f"- {text}\n" in served for text in texts)


def test_credentials_are_refused_and_reach_no_git_object(project):
    secret = made_up(16, string.ascii_uppercase)
    for text in (
        f"The key is AKIA{secret}",
        f"eyJ{made_up(20)}.eyJ{secret}.{made_up(43)}",
        f"-----BEGIN RSA {'PRIVATE'} KEY-----\n{secret}{made_up(48)}\n-----END RSA {'PRIVATE'} KEY-----",
        f"postgres://app:{secret}@db.example.com/shop",
    ):
        refused = project.engram("save", "-a", "knowledge", text, code=4)
        assert "credential" in refused.stderr
        assert "line " in refused.stderr
        assert secret not in refused.stdout + refused.stderr
    project.engram("save", "rule", "Fine text", stdin=f"B see AKIA{secret}\n", code=4)
    project.write({f"{STORE}/rules/by-hand.md": f"Use AKIA{secret}\n"})
    assert "credential" in project.engram("review", "-a", code=4).stdout
    assert secret not in project.all_objects()
    assert not any(
        secret.encode() in file.read_bytes() for file in (project.path / ".git").rglob("*") if file.is_file()
    )


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("TYPE: rule | TEXT: a\u202eb", 4, "U+202E"),
        ("TYPE: rule | TEXT: x | DEPENDS_ON: nowhere", 4, "does not exist"),
        ("rule: First | DEPENDS_ON: second\nrule: Second | DEPENDS_ON: first", 4, "circle"),
        ("TYPE: rule | TEXT: " + "\n".join(f"- line {n}" for n in range(101)), 4, "over the limit of 100"),
        ("TYPE: rule | TEXT: x | DEPEND_ON: y", 2, "DEPENDS_ON"),
        ("TYPE: rul | TEXT: x", 2, "TYPE is"),
        ("TYPE: rule | TEXT: x | UPDATE: nowhere", 1, "no memory"),
        ("TYPE: knowledge | TEXT: " + "x " * 140_000, 1, "256 KiB"),
        ("rule: x\n" * 2001, 1, "2,000"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_failed_check_stops_the_whole_batch(project, line, code, cause):
    failed = project.engram("ss", "-a", "--json", stdin=f"rule: A good one\n{line}", code=code)
    answer = json.loads(failed.stdout)
    assert not answer["ok"]
    assert cause in answer["error"]["message"]
    assert ids(project) == []


def test_a_rule_over_the_target_only_warns(project):
    assert "71 lines" in project.engram("save", "-a", "rule", "\n".join(f"- line {n}" for n in range(71))).stdout


def test_update_changes_one_statement_in_every_variant(project):
    project.engram(
        "ss",
        "-a",
        "rule: Retry invoices 3 times. Log each failure. | TITLE: Retries | STRICT: Retry invoices exactly 3 times.",
    )
    preview = project.engram("ss", "rule: Retry invoices 5 times. | UPDATE: retries", stdin="A\n").stdout
    assert "-- Retry invoices 3 times. Log each failure." in preview
    project.engram("ss", "-a", "rule: Page the billing team after that. | UPDATE: retries")
    assert "- Retry invoices 5 times. Log each failure.\n- Page the billing" in project.data("show", "retries")["text"]
    for variant in ("light", "balanced", "strict"):
        project.engram("set-rule-variant", variant)
        served = project.engram("load", "--for-agents", "invoices").stdout
        assert "5 times" in served
        assert "Page the billing" in served
        assert "3 times" not in served
        assert f"## Rule variants (1/3 based on current: {variant.capitalize()})" in served
    project.engram("ss", "-a", "rule: Do not retry invoices. | REPLACE: retries")
    assert "times" not in project.data("show", "retries")["text"]


def test_nothing_outside_the_store_is_read_or_written(project, tmp_path):
    outside = tmp_path / "x.md"
    outside.write_text("Outside zebra secret.\n")
    project.save("X")
    project.engram("ss", "-a", "rule: changed | UPDATE: ../../x", code=1)
    assert project.save("Escape | TITLE: ../../../escape") == "escape"
    (project.store / "rules/link.md").symlink_to(outside)
    assert "link" in project.engram("review", "-a", code=4).stdout
    project.git("add", STORE)
    project.commit_memories({"rules/bad.md": memory_file("../../x", "Zebra.")})
    served = project.engram("load", "zebra")
    assert "loaded 0" in served.stdout
    assert "rules/link.md" in served.stderr
    assert "rules/bad.md" in served.stderr
    (project.store / "knowledge").rmdir()
    (project.store / "knowledge").symlink_to(tmp_path)
    project.engram("save", "-a", "knowledge", "Through a link", code=3)
    assert list(tmp_path.glob("*.md")) == [outside]
    assert outside.read_text() == "Outside zebra secret.\n"


def test_saving_to_both_leaves_a_failed_second_commit_queued(project, home):
    project.engram("save", "-a", "--scope", "both", "rule", "Pin every image.")
    assert [entry["scope"] for entry in project.data("load", "image")["entries"]] == ["workspace"]
    blocker = home / ".engram/global/.git/MERGE_HEAD"
    blocker.touch()
    results = project.data("save", "-a", "--scope", "both", "rule", "Sign tags.", code=3)["results"]
    assert [(one["scope"], one["status"]) for one in results] == [("workspace", "saved"), ("global", "queued")]
    blocker.unlink()
    project.engram("review", "-a")
    assert project.loaded("tags", cwd=home) == ["sign-tags"]


def test_one_form_filled_in_for_another_subject_is_no_contradiction(project):
    project.save("The billing service listens on port 8080.")
    project.engram("save", "-a", "knowledge", "The search service listens on port 9200.")
    project.engram("save", "-a", "knowledge", "The billing service listens on port 9090.", code=3)


def test_a_type_beside_a_full_candidate_line_is_only_a_default():
    assert read_one("TYPE: rule | TEXT: Sign tags.", "knowledge") == [Candidate("rule", "Sign tags.")]
    assert read_batch("TEXT: Tag last.", "workflow") == [Candidate("skill", "Tag last.")]


def test_a_plain_save_loads_nothing_that_merges_syncs_or_reads_chats(project):
    project.save("Sign tags.")
    found = by_engram(project, "save", "-a", "rule", "Pin every image.")
    assert "engram.approval.gate" in found
    assert found & {"engram.merge", "engram.app.sync", "engram.app.chats", "engram.sources"} == set()
