import json

import pytest

from engram.app.link import link, link_findings, unlink
from engram.hosts.host import find_host
from engram.hosts.transcripts import Compaction, ToolCall, Workspace
from engram.stores.session import open_session
from tests.hooks.calling import ALWAYS, RULE, add_memories, context, hook, whole_answer, write_by_shell
from tests.support import memory_file

LESSON = "Start the database first."
FAILURE = "Error: Command failed (exit code: 2)\nREFUSED"
USERS_HOOKS = [{"hooks": [{"type": "command", "command": "lint"}]}]
PATCH = "*** Begin Patch\n*** Update File: src/app.py\n@@\n-x = 1\n+print(1)\n*** End Patch\n"


@pytest.fixture
def project(repository):
    return add_memories(repository)


def record(home, *records):
    path = home / ".factory/sessions/p/one.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(one, separators=(",", ":")) + "\n" for one in records)
    return str(path)


def message(role, block, **fields):
    return {"type": "message", "message": {"role": role, "content": [block], **fields}}


def result(content, is_error):
    return message("user", {"type": "tool_result", "tool_use_id": "1", "is_error": is_error, "content": content})


def after_a_tool(project, transcript):
    arguments = {"command": "true"}
    return whole_answer(project, "PostToolUse", "droid", tool_input=arguments, transcript_path=transcript).stdout


def hooks_in_force(folder):
    """As Droid puts them together."""
    found = {}
    if (folder / "settings.json").exists():
        found = json.loads((folder / "settings.json").read_text())["hooks"]
    for name in ("hooks.json", "hooks/hooks.json"):
        if (folder / name).exists():
            return found | json.loads((folder / name).read_text())
    return found


@pytest.mark.parametrize(
    "arguments",
    [
        {"file_path": "src/app.py", "old_str": "x = 1", "new_str": "print(1)"},
        {"file_path": "src/new.py", "content": "print(1)\n"},
        {"input": PATCH},
    ],
    ids=["Edit", "Create", "ApplyPatch"],
)
def test_each_editing_tool_is_refused_a_forbidden_line(project, arguments):
    reply = hook(project, "PreToolUse", "droid", tool_input=arguments)
    assert RULE in reply["hookSpecificOutput"]["permissionDecisionReason"]


@pytest.mark.parametrize(
    ("results", "is_brought"),
    [
        ([result(FAILURE, True)], True),
        ([result(FAILURE, True), result("Error: no such file to read", True)], True),
        ([result(FAILURE, True), result("Fine", False)], False),
        ([result(FAILURE, False)], False),
    ],
    ids=["last", "before another failure", "before a success", "quoted"],
)
def test_a_failure_is_answered_for_by_the_next_tool_that_succeeds(project, home, results, is_brought):
    project.commit_memories({"knowledge/db.md": memory_file("db", LESSON, "knowledge", "on_error: ['REFUSED']\n")})
    assert (LESSON in after_a_tool(project, record(home, *results))) == is_brought


def test_with_nothing_to_add_it_is_told_nothing(project):
    assert whole_answer(project, "UserPromptSubmit", "droid", prompt="Go on").stdout == ""


def test_the_start_comes_again_after_a_summary(project, home):
    transcript = record(home, {"type": "session_start"})
    assert ALWAYS in context(project, "SessionStart", host="droid", source="startup", transcript_path=transcript)
    assert ALWAYS not in after_a_tool(project, transcript)
    record(home, {"type": "compaction_state"})
    assert ALWAYS in after_a_tool(project, transcript)


def test_a_turn_with_no_prompt_event_is_checked(project):
    hook(project, "SessionStart", "droid", source="startup")
    write_by_shell(project, {"new.py": "print(1)\n"}, "droid")
    assert RULE in hook(project, "Stop", "droid")["reason"]


def test_a_subagent_gets_the_start_and_its_task_is_not_taken_for_the_users_words(project, home):
    transcript = record(home, {"type": "session_start", "callingSessionId": "parent"})
    assert ALWAYS in context(project, "SessionStart", host="droid", source="startup", transcript_path=transcript)
    whole_answer(project, "UserPromptSubmit", "droid", prompt="Remember: always use tabs.", transcript_path=transcript)
    assert list((project.path / ".git/engram/queue").glob("*.json")) == []


@pytest.mark.parametrize(
    "files",
    [
        {"hooks.json": {"Stop": USERS_HOOKS}},
        {"hooks/hooks.json": {"Stop": USERS_HOOKS}},
        {"settings.json": {"hooks": {"Stop": USERS_HOOKS}}},
        {"settings.json": {"hooks": {"Stop": USERS_HOOKS}}, "hooks.json": {"PreToolUse": USERS_HOOKS}},
    ],
    ids="+".join,
)
def test_the_users_hooks_stay_in_force_wherever_they_are(repository, files):
    repository.commit({f".factory/{name}": json.dumps(content) for name, content in files.items()})
    session = open_session(repository.path)
    link(session, ["droid"])
    hooks = hooks_in_force(repository.path / ".factory")
    assert hooks["Stop"][:1] == USERS_HOOKS
    assert [json.dumps(entries).count("agent-hook") for entries in hooks.values()] == [1] * 6
    assert link(session, ["droid"]).changes == []
    unlink(session, ["droid"])
    assert repository.is_clean()


def test_doctor_warns_of_a_prompt_hook_whose_text_would_take_the_place_of_ours(repository):
    repository.commit({".factory/hooks.json": json.dumps({"UserPromptSubmit": USERS_HOOKS})})
    session = open_session(repository.path)
    link(session, ["droid"])
    assert "only the first text" in link_findings(session)[-1].message


def test_a_transcript_gives_what_was_typed_and_done_in_this_project(repository, home):
    record(
        home,
        {"type": "session_start", "cwd": str(repository.path)},
        message("user", {"type": "text", "text": "A memory."}, visibility="llm_only"),
        message("user", {"type": "text", "text": "Use tabs."}),
        message("assistant", {"type": "tool_use", "id": "1", "name": "Execute", "input": {"command": "make"}}),
        result(FAILURE, True),
        {"type": "compaction_state"},
        message("assistant", {"type": "text", "text": "Done."}),
    )
    (transcript,) = find_host("droid").transcripts(Workspace([repository.path]))
    assert [said.text for said in transcript.read() if said.text] == ["Use tabs.", "Done."]
    assert [step.error for step in transcript.steps() if isinstance(step, ToolCall)] == [FAILURE]
    assert Compaction in map(type, transcript.steps())
    (foreign,) = find_host("droid").transcripts(Workspace([home]))
    assert list(foreign.read()) == []
