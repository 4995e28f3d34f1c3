import json

import pytest

from engram.app.link import link, link_findings
from engram.hosts.host import find_host
from engram.hosts.transcripts import Compaction, ToolCall, Workspace
from engram.stores.session import open_session
from tests.hooks.calling import ALWAYS, ASK, BY_FILE, ROUTED, add_memories, context, hook


@pytest.fixture
def project(repository):
    return add_memories(repository)


def read_a_file(project, **fields):
    arguments = {"file_path": "src/app.py"}
    return context(project, "PostToolUse", host="qwen", tool_name="read_file", tool_input=arguments, **fields)


def test_the_start_comes_with_the_first_typed_prompt(project):
    assert hook(project, "SessionStart", "qwen", source="startup") == {}
    assert hook(project, "UserPromptSubmit", "qwen", prompt="") == {}
    assert ALWAYS in context(project, host="qwen", prompt="Go on")


def test_a_prompt_is_routed_as_it_was_typed(project):
    assert ROUTED not in context(project, host="qwen", prompt=f"Read this: {ASK}", submitted_prompt="Read @a.txt")
    assert ROUTED in context(project, host="qwen", prompt=ASK)


def test_the_start_comes_again_with_the_first_tool_after_a_summary(project):
    context(project, host="qwen", prompt="Go on")
    hook(project, "PostCompact", "qwen", trigger="auto")
    assert ALWAYS in read_a_file(project)


def test_a_subagent_gets_the_start_with_its_first_tool(project):
    context(project, host="qwen", prompt="Go on")
    assert ALWAYS in read_a_file(project, agent_id="sub")
    assert ALWAYS not in read_a_file(project)


def test_a_command_names_files_from_the_folder_that_it_runs_in(project):
    arguments = {"command": "cat app.py", "directory": str(project.path / "src")}
    assert BY_FILE in context(project, "PostToolUse", host="qwen", tool_name="run_shell_command", tool_input=arguments)


def test_what_it_reads_by_itself_is_not_sent(project):
    project.commit({"QWEN.md": "@docs/style.md\n", "docs/style.md": f"{ALWAYS}\n"})
    assert ALWAYS not in context(project, host="qwen", prompt="Go on")


def test_doctor_warns_of_what_is_not_approved_and_of_hooks_turned_off(repository, home):
    session = open_session(repository.path)
    link(session, ["qwen"])
    assert "qwen mcp approve engram" in link_findings(session)[-2].fix
    (home / ".qwen").mkdir()
    (home / ".qwen/mcpApprovals.json").write_text(
        json.dumps({str(repository.path): {"engram": {"status": "approved"}}})
    )
    assert "approve its hooks" in link_findings(session)[-1].fix
    (home / ".qwen/settings.json").write_text('{"security": {"folderTrust": {"enabled": true}}}')
    assert link_findings(session)[-1].severity == "ok"
    (home / ".qwen/settings.json").unlink()
    (home / ".qwen/hookApprovals.json").write_text(json.dumps({str(repository.path): {"status": "approved"}}))
    assert link_findings(session)[-1].severity == "ok"
    (home / ".qwen/settings.json").write_text('{"disableAllHooks": true}')
    assert "turned off" in link_findings(session)[-1].message


def test_a_transcript_gives_what_was_typed_and_done_in_this_project(repository, home):
    def line(kind, *parts, **fields):
        return json.dumps({"type": kind, "cwd": str(repository.path), "message": {"parts": parts}, **fields})

    lines = [
        line("user", {"text": "Use tabs."}, {"text": "<qwen:user-prompt-submit-context>\nA memory."}),
        line("user", {"text": "A timer."}, subtype="cron"),
        line("user", {"text": "Note: Stop."}, subtype="mid_turn_user_message", systemPayload={"displayText": "Stop."}),
        line("assistant", {"functionCall": {"id": "1", "name": "run_shell_command", "args": {"command": "make"}}}),
        line("tool_result", {"functionResponse": {"id": "1", "response": {"error": "No rule"}}}),
        line("system", subtype="chat_compression"),
        line("assistant", {"text": "Hm.", "thought": True}, {"text": "Done."}),
    ]
    path = home / ".qwen/projects/p/chats/one.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("\n".join(lines))
    (transcript,) = find_host("qwen").transcripts(Workspace([repository.path]))
    assert [said.text for said in transcript.read() if said.text] == ["Use tabs.", "Stop.", "Done."]
    assert [step.error for step in transcript.steps() if isinstance(step, ToolCall)] == ["No rule"]
    assert Compaction in map(type, transcript.steps())
    (foreign,) = find_host("qwen").transcripts(Workspace([home]))
    assert list(foreign.read()) == []
