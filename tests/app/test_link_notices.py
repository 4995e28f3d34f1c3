"""What `link`, `unlink` and `doctor` tell about a link, beyond the host's own files."""

import json
import os

import pytest

from engram.app.link import link, link_findings, unlink
from engram.stores.session import open_session

EXCLUDE = ".git/info/exclude"
LIVE_FILES = {
    "cursor": ".cursor/rules/engram-context.mdc",
    "windsurf": ".windsurf/rules/engram-context.md",
    "agents-md": ".agents/engram-context.md",
}


def actions(project, done):
    return {path.relative_to(project.path).as_posix(): action for path, action in done.changes}


def add_worktree(project):
    project.git("worktree", "add", "--quiet", str(project.path.parent / "side"))
    return project.path.parent / "side"


def commit_everything(project):
    project.git("add", "--all")
    project.git("commit", "--quiet", "-m", "Link")


@pytest.mark.parametrize("host", LIVE_FILES)
def test_the_context_file_and_its_exclusion_are_listed_and_taken_back(project, host):
    session = open_session(project.path)
    before = (project.path / EXCLUDE).read_bytes()
    planned = actions(project, link(session, [host], dry_run=True))
    assert planned[LIVE_FILES[host]] == "create"
    assert planned[EXCLUDE] == "update"
    assert actions(project, link(session, [host])) == planned
    planned = actions(project, unlink(session, [host], dry_run=True))
    assert planned[LIVE_FILES[host]] == "remove"
    assert planned[EXCLUDE] == "update"
    assert actions(project, unlink(session, [host])) == planned
    assert (project.path / EXCLUDE).read_bytes() == before


def test_an_exclude_file_with_no_last_line_ending_gets_its_bytes_back(project):
    session = open_session(project.path)
    (project.path / EXCLUDE).write_bytes(b"*.log")
    link(session, ["cursor"])
    assert project.git("check-ignore", "a.log", LIVE_FILES["cursor"]).split() == ["a.log", LIVE_FILES["cursor"]]
    unlink(session, ["cursor"])
    assert (project.path / EXCLUDE).read_bytes() == b"*.log"


def test_the_exclusion_stays_while_another_host_or_worktree_needs_it(project):
    session = open_session(project.path)
    link(session, ["cursor", "agents-md"])
    assert EXCLUDE not in actions(project, unlink(session, ["cursor"]))
    link(open_session(add_worktree(project)), ["cursor"])
    assert EXCLUDE not in actions(project, unlink(session, ["agents-md"]))


def test_link_names_the_files_that_git_ignores(project):
    project.commit({".gitignore": ".claude/\n"})
    told = project.engram("link", "claude", "cursor").stderr
    assert "Git ignores .claude/settings.json, .claude/rules/engram.md" in told
    assert ".gitignore:1:.claude/" in told
    assert ".mcp.json" not in told
    assert "engram-context" not in told


FAKE_CODEX = """\
#!/bin/sh
read initialize && read initialized && read list
cat "$0.reply"
read end
"""


def trust_in_codex(project, home):
    """Stores a hash for each of our hooks, as /hooks does. Returns their keys."""
    events = ("session_start", "subagent_start", "user_prompt_submit", "pre_tool_use", "post_tool_use", "stop")
    keys = [f"{project.path / '.codex/hooks.json'}:{event}:0:0" for event in (*events, "subagent_stop", "session_end")]
    lines = [f"projects.{json.dumps(str(project.path))}.trust_level = 'trusted'"]
    lines += [f"hooks.state.{json.dumps(key)}.trusted_hash = 'sha256:1'" for key in keys]
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text("\n".join(lines))
    return keys


@pytest.fixture
def codex_reply(home, monkeypatch):
    """The file that a stand-in for `codex app-server` prints once it has been asked."""
    (home / "bin").mkdir()
    (home / "bin/codex").write_text(FAKE_CODEX)
    (home / "bin/codex").chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    reply = home / "bin/codex.reply"
    reply.write_text('{"id": 2, "error": {"message": "No such method"}}\n')
    return reply


def test_doctor_finds_codexs_trust_in_the_main_checkout(project, home, codex_reply):
    link(open_session(project.path), ["codex"])
    commit_everything(project)
    side = open_session(add_worktree(project))
    assert [finding.severity for finding in link_findings(side)] == ["warning", "warning"]
    trust_in_codex(project, home)
    assert [finding.severity for finding in link_findings(side)] == ["ok"]


@pytest.mark.parametrize(
    ("state", "severity"),
    [
        ({"trustStatus": "trusted", "enabled": True}, "ok"),
        ({"trustStatus": "modified", "enabled": True}, "warning"),
        ({"trustStatus": "trusted", "enabled": False}, "warning"),
    ],
)
def test_doctor_asks_codex_whether_a_stored_hash_still_fits(project, home, codex_reply, state, severity):
    session = open_session(project.path)
    link(session, ["codex"])
    ours = {"key": trust_in_codex(project, home)[3], **state}
    theirs = {"key": "/elsewhere/hooks.json:stop:0:0", "trustStatus": "untrusted"}
    codex_reply.write_text(
        f'Noise\n{{"id": 1}}\n{json.dumps({"id": 2, "result": {"data": [{"hooks": [theirs, ours]}]}})}\n'
    )
    assert [finding.severity for finding in link_findings(session)] == [severity]


@pytest.mark.parametrize("program", ["#!/bin/sh\nexit 1\n", "#!/bin/sh\nexec sleep 600\n", "#!/no/such/shell\n"])
def test_doctor_goes_by_the_stored_hashes_when_codex_does_not_answer(project, home, codex_reply, monkeypatch, program):
    monkeypatch.setattr("engram.hosts.codex.ANSWER_SECONDS", 0.1)
    (home / "bin/codex").write_text(program)
    session = open_session(project.path)
    link(session, ["codex"])
    trust_in_codex(project, home)
    assert [finding.severity for finding in link_findings(session)] == ["ok"]


def test_doctor_says_that_codex_ignores_a_link_made_only_in_a_worktree(project):
    side = open_session(add_worktree(project))
    link(side, ["codex"])
    (finding,) = link_findings(side)
    assert finding.fix == f"Run `engram link codex` in {project.path}."


def test_doctor_names_the_command_that_adds_the_hooks_which_an_older_link_lacks(project):
    session = open_session(project.path)
    link(session, ["claude"])
    handler = {"type": "command", "command": "engram agent-hook --host claude ; exit 0", "timeout": 20}
    older = {event: [{"hooks": [handler]}] for event in ("SessionStart", "UserPromptSubmit")}
    project.write({".claude/settings.json": json.dumps({"hooks": older})})
    assert [finding.fix for finding in link_findings(session)] == ["engram doctor --fix"]
    link(session, ["claude"])
    assert [finding.severity for finding in link_findings(session)] == ["ok"]


def test_a_link_that_watches_only_bash_is_out_of_date_and_can_be_refreshed_or_removed(project):
    session = open_session(project.path)
    link(session, ["claude"])
    file = project.path / ".claude/settings.json"
    current = file.read_text()
    older = current.replace("|PowerShell|Monitor", "")
    file.write_text(older)
    assert [finding.fix for finding in link_findings(session)] == ["engram doctor --fix"]
    link(session, ["claude"])
    assert file.read_text() == current
    file.write_text(older)
    unlink(session, ["claude"])
    assert project.is_clean()


def test_link_calls_cursors_link_experimental(project):
    assert "experimental" in project.engram("link", "cursor").stdout


def test_doctor_offers_to_link_the_hosts_that_are_installed(repository, home, monkeypatch):
    session = open_session(repository.path)
    (home / ".vscode/extensions/github.copilot-chat-1.0").mkdir(parents=True)
    (home / "bin").mkdir()
    for name in ("qwen", "droid"):
        (home / "bin" / name).touch(0o755)
    monkeypatch.setenv("PATH", str(home / "bin"))
    assert link_findings(session)[0].fix == "engram link copilot qwen droid"
