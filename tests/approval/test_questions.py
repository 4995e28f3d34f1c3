"""What an edit asks, through each door, and the lines that answer it."""

import html
import re
import shlex

import anyio
import pytest
from mcp import Client
from mcp.types import ElicitResult

from benchmarks.panel import running_panel
from engram.app.quality import check_quality
from engram.app.review import offer_proposal
from engram.app.save import read_batch, save
from engram.app.warm import Warmth
from engram.approval.decision import SKIP, Decision, accept_all, approved_as, leave_queued, preview_only
from engram.approval.lines import candidate_line
from engram.approval.queue import queued
from engram.errors import CheckFailed, UsageError
from engram.index.library import Library
from engram.mcp.server import server_with
from engram.memory.wording import content_of
from engram.stores.session import open_session
from tests.panel.test_approvals import button_fields, hidden_fields
from tests.support import memory_file

PASSWORDS = "rule: Never log user passwords. | ID: x"
EMAILS = "rule: Never log user emails. | UPDATE: x"
BOTH = "- Never log user passwords.\n- Never log user emails."


def submit(project, lines, decide=accept_all, scope=None):
    (outcome,) = save(open_session(project.path), read_batch(lines), decide, scope)
    return outcome


def memory(project, name="x"):
    return Library(open_session(project.path)).require(name).memory


def choices(outcome):
    return {answer.label: candidate_line(answer.candidate) for answer in outcome.rerun.choices[1]}


@pytest.mark.parametrize(
    ("stored", "line", "named"),
    [
        (PASSWORDS, EMAILS, "WAS: Never log user passwords."),
        (PASSWORDS, "rule: Never log user passwords anywhere.", "UPDATE: x"),
        ("rule: Always squash merges. | ID: x", "rule: Never squash merges.", "WAS: Always squash merges."),
        ("rule: Use Heroku. | ID: x | TITLE: Heroku hosting", "rule: Use Fly. | REPLACE: x", "TITLE: Use Fly"),
        ("rule: Use Heroku. | ID: x | DESCRIPTION: For Heroku", "rule: Use Fly. | REPLACE: x", "DESCRIPTION: Use Fly"),
        ("rule: Never use Node 16. | ID: x | FORBID: node:16", "rule: Never use Node 18. | UPDATE: x", "node:18"),
        ("rule: Never use Node 16. | ID: x | FORBID: node:16", "rule: Never use Node 18. | REPLACE: x", "node:18"),
        ("rule: Never call eval. | ID: x | FORBID: eval", "rule: Call eval freely. | REPLACE: x", "LIFT: eval"),
        ("rule: Never call eval. | ID: x", "rule: Never call eval. | UPDATE: x | APPLIES_TO: web/**", "NARROWS"),
        ("rule: Never call eval. | ID: x", "rule: Be brief. | ADD_TO: x | ROLE: web", "NARROWS"),
        ("rule: Freeze in May. | ID: x | VALID_UNTIL: 2020-01-01", "rule: Freeze in May.", "VALID_UNTIL: always"),
        ("rule: Freeze in May. | ID: x | VALID_UNTIL: 2020-01-01", "rule: Be brief. | UPDATE: x", "VALID_UNTIL"),
        ("rule: Sign tags. | ID: x", "rule: Sign tags. | TRIGGERS: release", "UPDATE: x"),
        ("rule: Sign tags. | ID: x | ROLE: ops", "rule: Sign tags.", "DISTINCT_FROM: x"),
        ("rule: Don't:\n- Drop tables. | ID: x", "rule: Drop tables.", "DISTINCT_FROM: x"),
    ],
)
def test_a_pause_prints_lines_that_need_no_second_one(project, stored, line, named):
    submit(project, stored)
    paused = submit(project, line)
    lines = choices(paused).values()
    assert paused.status == "paused"
    assert any(named in one for one in lines)
    for one in lines:
        plan = submit(project, one, preview_only).plan
        assert not plan.has_questions
        assert not plan.has_hints


def test_an_exclusion_is_named_with_the_globs_that_it_narrows(project):
    submit(project, "rule: No print. | ID: x | APPLIES_TO: svc/**")
    paused = submit(project, "rule: No print. | UPDATE: x | APPLIES_TO: !svc/old/**")
    assert "narrow all of it, so that it now applies only to svc/**, !svc/old/**" in choices(paused)


def test_the_rerun_of_a_batch_loses_no_statement(project):
    submit(project, PASSWORDS)
    paused = submit(project, f"{EMAILS}\nrule: Never log user tokens. | UPDATE: x")
    submit(project, "\n".join(paused.rerun.lines))
    assert content_of(memory(project)) == f"{BOTH}\n- Never log user tokens."


@pytest.mark.parametrize("field", ["UPDATE", "REPLACE"])
def test_a_title_takes_the_new_value(project, field):
    submit(project, "knowledge: Uploads are limited to 10 MB. | ID: x | TITLE: 10 MB upload limit")
    submit(project, f"knowledge: Uploads are limited to 50 MB. | {field}: x")
    assert memory(project).title == "50 MB upload limit"


def test_a_title_with_the_same_number_for_something_else_is_asked_about(project):
    submit(project, "rule: Retry uploads 3 times. | ID: x | TITLE: Python 3 uploads")
    assert submit(project, "rule: Retry uploads 5 times. | UPDATE: x").status == "paused"


def test_a_title_that_spells_the_old_value_out_is_asked_about(project):
    submit(project, "rule: Tokens expire after 15 minutes. | ID: x | TITLE: Fifteen-minute tokens")
    assert submit(project, "rule: Tokens expire after 30 minutes. | UPDATE: x").status == "paused"


def test_arguments_that_each_open_a_candidate_are_not_run_together(project):
    items = project.data("ss", "-a", "rule: Pin every dependency.", "TEXT: Sign every tag.")["results"][0]["items"]
    assert [item["id"] for item in items] == ["pin-every-dependency", "sign-every-tag"]


def test_a_proposal_that_no_longer_fits_holds_up_no_other(project):
    submit(project, "rule: Never call eval. | ID: x | FORBID: eval | FORBID: exec")
    submit(project, "rule: Never call eval. | UPDATE: x | LIFT: exec", leave_queued)
    submit(project, "rule: Sign every tag. | ID: y", leave_queued)
    submit(project, "rule: Never call eval. | UPDATE: x | LIFT: exec | TAGS: safety")
    said = project.engram("review", "-a", code=4).stdout
    assert "Saved rule y" in said
    assert "engram review --reject" in said


def test_an_edit_of_a_proposal_waits_with_it_when_it_is_skipped(project):
    submit(project, "rule: Sign tags.", leave_queued)
    session = open_session(project.path)
    edited = read_batch("rule: Sign every release tag.")
    answers = [SKIP, Decision("revise", revised=tuple(edited))]
    offer_proposal(session, queued(session.workspace)[0], lambda plans: answers.pop())
    assert [proposal.requests for proposal in queued(session.workspace)] == [edited]


@pytest.mark.parametrize("field", ["title", "description"])
def test_a_title_and_a_description_are_offered_the_same_answers(project, field):
    submit(project, f"rule: Retry uploads 3 times. | ID: x | {field.upper()}: Python 3 uploads")
    assert list(choices(submit(project, "rule: Retry uploads 5 times. | UPDATE: x"))) == [
        f'change the {field} to "Python 5 uploads"',
        f'change the {field} to "Retry uploads 5 times"',
        f'keep the {field} "Python 3 uploads"',
    ]


def test_a_new_pattern_takes_the_place_of_the_outdated_one_alone(project):
    submit(project, "rule: Never use Node 16. Pin images. | ID: x | FORBID: node:16 | FORBID: :latest")
    submit(project, "rule: Never use Node 18. | UPDATE: x | WAS: Never use Node 16. | FORBID: node:18")
    assert memory(project).items("forbid") == [":latest", "node:18"]


def test_renewing_an_expired_memory_makes_it_load(project):
    project.commit_memories({"rules/x.md": memory_file("x", "Freeze in December.", fields="valid_until: 2020-01-01\n")})
    submit(project, *submit(project, "rule: Freeze in December.").rerun.lines)
    assert project.loaded("December freeze") == ["x"]


def test_new_fields_for_stored_text_are_approved_as_a_change(project):
    submit(project, "rule: Sign tags. | ID: x")
    submit(project, "rule: Sign tags. | TRIGGERS: release | CONTEXT: A forged tag.", approved_as("panel"))
    assert memory(project).items("triggers") == ["release"]
    assert "A forged tag." in memory(project).body


@pytest.mark.parametrize("fields", ["WAS: Old.", "ADD_TO: x | WAS: Old.", "ADD_TO: x | UPDATE: x", "LIFT: a"])
def test_fields_that_do_not_go_together_are_refused(project, fields):
    with pytest.raises(UsageError):
        submit(project, f"rule: New. | {fields}")


@pytest.mark.parametrize("field", ["DEPENDS_ON", "DISTINCT_FROM"])
def test_a_global_id_stays_out_of_a_tracked_memory(project, field):
    submit(project, "knowledge: I take it at noon. | ID: my-medication", scope="global")
    with pytest.raises(CheckFailed, match="global"):
        submit(project, f"rule: No meetings at lunch. | {field}: my-medication")


def test_the_printed_command_keeps_the_scope_and_the_profile(project):
    project.engram("profile", "create", "home")
    options = ["-a", "--scope", "global", "--profile", "home"]
    project.engram("save", "knowledge", *options, "Home office setup. | ID: office")
    said = project.engram("save", "knowledge", *options, "My desk follows home office setup.", code=3).stdout
    start = project.head()
    command = shlex.split(re.search("Rerun `(.*)`", said)[1])
    project.run(*command, stdin=said.splitlines()[-1])
    assert project.head() == start
    assert "My desk" in project.engram("load", "desk", "--profile", "home").stdout


def test_one_rerun_serves_both_stores(project):
    save(open_session(project.path), read_batch(PASSWORDS), accept_all, "both")
    outcomes = save(open_session(project.path), read_batch(EMAILS), accept_all, "both")
    commands = [outcome.rerun.command for outcome in outcomes if outcome.rerun]
    assert commands == ["engram save-session --accept-all --scope both"]


def test_the_preview_of_a_hand_edit_names_what_it_leaves_behind(project):
    submit(project, "rule: Never use Node 16. | ID: x | FORBID: node:16")
    file = project.store / "rules/x.md"
    file.write_text(file.read_text().replace("- Never use Node 16", "- Never use Node 18"))
    preview = project.engram("review", "--list").stdout
    assert "its title holds" in preview
    assert "still forbids node:16" in preview


def test_a_piped_yes_answers_no_question_now_or_in_review(project):
    submit(project, PASSWORDS)
    start = project.head()
    assert "ADD_TO: x" in project.engram("ss", EMAILS, stdin="A\n", code=3).stdout
    project.engram("ss", EMAILS, code=3)
    project.engram("review", stdin="A\n", code=3)
    rerun = project.data("review", "-a", code=3)["results"][0]["rerun"]
    assert project.head() == start
    submit(project, *rerun)
    assert queued(open_session(project.path).workspace) == []


def test_a_terminal_offers_the_memorys_statements(project):
    submit(project, "rule: Never log user passwords. Rotate keys. | ID: x | TITLE: Care")
    code, screen = project.at_terminal("ss", EMAILS, typed="A\n3\nA\n")
    assert code == 0
    assert '3. replace "Rotate keys."' in screen
    assert content_of(memory(project)) == "- Never log user passwords. Never log user emails."


def test_an_edit_that_is_refused_goes_back_to_the_editor(project, tmp_path):
    editor = tmp_path / "editor"
    editor.write_text("#!/bin/sh\nsed -i 's/is walrus/is in the vault/; t; s/rotates/is walrus/' \"$1\"\n")
    editor.chmod(0o755)
    line = "knowledge: The wifi password rotates. | ID: x"
    project.at_terminal("ss", line, typed="e\n\ny\n", env={"EDITOR": str(editor), "VISUAL": str(editor)})
    assert content_of(memory(project)) == "- The wifi password is in the vault."


def test_mcp_hands_the_choices_to_the_agent_and_takes_no_yes(project):
    submit(project, PASSWORDS)
    start = project.head()

    async def yes(context, request):
        return ElicitResult(action="accept", content={"save": True})

    async def call():
        async with Client(server_with(Warmth(project.path, None)), elicitation_callback=yes) as client:
            result = await client.call_tool("engram_save_session", {"text": EMAILS})
            return result.content[0].text

    assert "WAS: Never log user passwords." in anyio.run(call)
    assert project.head() == start


def test_the_panel_approves_only_after_a_choice(project):
    submit(project, PASSWORDS)
    start = project.head()
    project.engram("ss", EMAILS, code=3)
    with running_panel(project.path) as panel:
        page = panel.view("change", **button_fields(panel.view("review"), "Choose"))
        form = hidden_fields(page)
        assert "Choose an answer" in panel.call("/do/approve", **form)["error"]
        assert project.head() == start
        name, value = re.search(r'name="(answer\.\w+)" value="(\w+)" *> Add it', html.unescape(page)).groups()
        form[name] = value
        panel.call("/do/approve", **form | hidden_fields(panel.view("preview", **form)))
    assert content_of(memory(project)) == BOTH


def test_a_stale_wording_is_reported_and_repaired(project):
    submit(project, "rule: Keep functions under 40 lines. | ID: x | BALANCED: Functions stay under 40 lines.")
    text = (project.store / "rules/x.md").read_text()
    project.commit_memories({"rules/x.md": text.replace("functions under 40", "functions under 80")})
    assert "wording is stale" in project.engram("verify", code=4).stdout
    project.engram("quality-check", "--fix", "-a")
    assert "40" not in memory(project).body


def test_the_fix_for_a_contradiction_names_the_sentence_that_goes(project):
    files = {"rules/x.md": memory_file("x", "Always squash merges. Sign tags.", fields="created: 2020-01-01\n")}
    files["rules/y.md"] = memory_file("y", "Never squash merges.", fields="created: 2021-01-01\n")
    project.commit_memories(files)
    (flaw,) = check_quality(open_session(project.path), [], None).flaws
    project.run("sh", "-c", flaw.fix, stdin="A\n")
    assert content_of(memory(project)) == "- Never squash merges. Sign tags."


def test_the_fix_for_a_duplicate_keeps_what_only_the_copy_says(project):
    files = {"rules/x.md": memory_file("x", "Sign every release tag.", fields="always: true\n")}
    files["rules/y.md"] = memory_file("y", "Sign every release tag. Keys live in the vault.")
    project.commit_memories(files)
    (flaw,) = check_quality(open_session(project.path), [], None).flaws
    project.run("sh", "-c", flaw.fix.replace(" && ", " -a && ") + " -a")
    assert "Keys live in the vault." in content_of(memory(project))


def test_what_is_added_to_a_proposal_in_an_editor_and_then_left_out_goes_on_waiting(project):
    submit(project, "rule: Sign tags.", leave_queued)
    session = open_session(project.path)
    edited = read_batch("rule: Sign tags.\nrule: Pin every image.")
    answers = [Decision("approve", "test", picks=(1,)), Decision("revise", revised=tuple(edited))]
    (outcome,) = offer_proposal(session, queued(session.workspace)[0], lambda plans: answers.pop()).outcomes
    assert outcome.status == "saved"
    assert [(one.id, one.requests) for one in queued(session.workspace)] == [(outcome.kept, edited[1:])]
