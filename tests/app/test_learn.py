"""Learning from prompts, and telling the person what waits."""

import json
import shutil

import pytest

from engram.app.learn import learn_from_prompt, line_for_correction, waiting_notice
from engram.approval.queue import queued, reject
from engram.sources.prompts import correction_in
from engram.stores.records import Chat
from engram.stores.session import open_session
from tests.support import made_up, memory_file, shared

INSTRUCTION = "Remember: sign every release tag."


def type_in(project, prompt, chat=None):
    return learn_from_prompt(open_session(project.path), chat or Chat.unrecorded(), prompt)


def proposals(project):
    return queued(open_session(project.path).workspace)


def queued_texts(project):
    return [proposal.requests[0].text for proposal in proposals(project)]


@pytest.mark.parametrize(
    ("prompt", "text"),
    [
        ("Fix the build.\nRemember: use pnpm for installs.", "use pnpm for installs."),
        ("记住：提交前先运行测试", "提交前先运行测试"),
    ],
)
def test_what_follows_remember_is_queued_at_once(project, prompt, text):
    assert "queued" in type_in(project, prompt)
    assert queued_texts(project) == [text]


@pytest.mark.parametrize(
    ("prompt", "memory_type"),
    [
        ("Remember: never push to main.", "rule"),
        ("Remember: staging is in Frankfurt.", "knowledge"),
    ],
)
def test_an_order_is_proposed_as_a_rule_and_a_fact_as_knowledge(project, prompt, memory_type):
    type_in(project, prompt)
    assert [proposal.requests[0].type for proposal in proposals(project)] == [memory_type]


def test_a_queued_instruction_is_masked_and_can_be_approved(project):
    secret = "ghp_" + made_up(36)
    type_in(project, f"Remember: the bot logs in with {secret} on staging.")
    project.engram("review", stdin="A\n")
    stored = project.engram("load", "bot staging").stdout
    assert "the bot logs in with" in stored
    assert secret not in stored


def test_a_repeat_is_queued_once(project):
    type_in(project, INSTRUCTION)
    assert type_in(project, "Remember: SIGN every  release tag") == ""
    assert len(proposals(project)) == 1


def test_a_stored_sentence_is_not_queued(project):
    project.commit_memories({"rules/tags.md": memory_file("tags", "Release on Mondays. Sign every release tag.")})
    type_in(project, INSTRUCTION)
    assert proposals(project) == []


def test_a_rejected_instruction_is_not_queued_again(project):
    type_in(project, INSTRUCTION)
    (proposal,) = proposals(project)
    reject(proposal.store, proposal.id)
    type_in(project, INSTRUCTION)
    assert proposals(project) == []


def test_outside_a_workspace_nothing_is_queued(home):
    session = open_session(home)
    assert learn_from_prompt(session, Chat.unrecorded(), INSTRUCTION) == ""
    assert not session.global_store.root.exists()


def test_a_queue_that_cannot_be_written_costs_only_the_proposal(project):
    queue = project.path / ".git/engram/queue"
    shutil.rmtree(queue, ignore_errors=True)
    queue.write_text("a file where the folder belongs")
    assert type_in(project, INSTRUCTION) == ""
    assert waiting_notice(open_session(project.path)) == ""


def test_each_kind_of_learning_can_be_turned_off(project):
    settings = {"learn": {"instructions": False, "corrections": False}}
    project.commit({".agents/.engram/engram.config.json": json.dumps(settings)})
    assert type_in(project, f"You forgot the tag. {INSTRUCTION}") == ""
    assert proposals(project) == []


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("No, use pnpm", "plain"),
        ("why didn’t you run the tests?", "plain"),
        ("Warum hast du auf main committet?", "plain"),
        ("pnpm 쓰라고 했잖아", "plain"),
        ("You edited the generated copy", "possible"),
        ("We indent with tabs, not spaces", "possible"),
        ("no", None),
        ("Can you add a retry? You need the new client for that.", None),
        ("Explain this:\n```\nerror: you forgot a semicolon\n```", None),
    ],
)
def test_a_correction_is_known_by_its_form(prompt, expected):
    assert correction_in(prompt) == expected


def test_only_a_plain_correction_repeats_a_fresh_line(project):
    chat = Chat.unrecorded()
    prompts = ["You edited the wrong copy", "You changed it again", "I told you to stop"]
    assert [bool(type_in(project, prompt, chat)) for prompt in prompts] == [True, False, True]


@pytest.mark.parametrize("name", ["minsky", "chef-chopsky"])
def test_few_real_prompts_get_the_line(project, name):
    session = open_session(project.path)
    lines = []
    for recorded in json.loads(shared(f"real/{name}.json").read_text(encoding="utf-8"))["chats"]:
        chat = Chat.unrecorded()
        prompts = [event["text"] for event in recorded["events"] if event["kind"] == "prompt"]
        lines += [bool(line_for_correction(session, chat, prompt)) for prompt in prompts]
    assert 0 < sum(lines) <= 0.15 * len(lines)


def test_the_person_is_told_once_of_new_proposals(project):
    session = open_session(project.path)
    told = [waiting_notice(session)]
    for prompt in (INSTRUCTION, "Go on", "Remember: never force a push."):
        type_in(project, prompt)
        told.append(waiting_notice(session))
    assert told == ["", "1 proposal waits: engram review", "", "2 proposals wait: engram review"]


@pytest.mark.parametrize(
    "prompt",
    [
        "Always use tabs. Except in YAML files, where spaces are required.",
        "Always run the linter. Actually no, scratch that.",
        "Here is the old handbook, which we are throwing out:\nAlways deploy on Fridays.",
        "Can you add this to CLAUDE.md?",
    ],
)
def test_any_other_wording_only_asks_the_agent_to_offer_a_memory(project, prompt):
    said = type_in(project, prompt)
    assert "offer" in said
    assert "Follow it" not in said
    assert proposals(project) == []


@pytest.mark.parametrize(
    "prompt",
    [
        "今後はどう進めればいいですか",
        "앞으로 뭘 하면 되는지 알려줘",
        "Remember that crash we had on Monday.",
        "Implement the following plan:\n\n# Exit codes\n\n1. Known errors → print one line\n2. Always → exit with 1",
    ],
)
def test_a_question_a_reminiscence_or_a_plan_queues_nothing(project, prompt):
    type_in(project, prompt)
    assert proposals(project) == []
