import json
import re
import tomllib

import pytest

from engram.app.link import host_links, link, link_findings, refresh_links, unlink
from engram.app.live_context import refresh_live_context
from engram.errors import EngramError
from engram.hosts import jsonc, texts
from engram.hosts.host import HOSTS
from engram.stores.session import open_session
from tests.support import memory_file

OTHER_HOOK = '{"hooks": [{"type": "command", "command": "lint"}]}'
HOOKS = f'{{\n\t// mine\n\t"hooks": {{\n\t\t"PreToolUse": [{OTHER_HOOK}], /* too */\n\t}},\n}}'
USERS_FILES = {
    **dict.fromkeys((".claude/settings.json", ".codex/hooks.json", ".gemini/settings.json"), HOOKS),
    ".mcp.json": '{"mcpServers": {}}\n',
    ".cursor/hooks.json": '{\n    "version": 1,\n    "hooks": {}\n}\n',
    ".cursor/mcp.json": "",
    ".codex/config.toml": '#:schema x\n# mine\nmodel = "m"\n\n[mcp_servers.other]\ncommand = "배포"',
    "opencode.jsonc": '{\n  "instructions": ["docs/a.md"] // mine\n}\n',
    "AGENTS.md": "# Agents\n\n배포는 화요일에만 한다.\n\n",
    "GEMINI.md": "No last line ending",
    "CLAUDE.md": "",
}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if not {".git", ".engram"} & set(path.relative_to(folder).parts))
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in paths}


def states(session):
    return {(one.host, one.scope): one.state for one in host_links(session) if one.state != "not linked"}


@pytest.fixture
def session(repository):
    return open_session(repository.path)


@pytest.mark.parametrize("user_level", [False, True], ids=["workspace", "global"])
@pytest.mark.parametrize("host", HOSTS)
def test_link_stays_at_its_level_and_unlink_leaves_nothing(repository, session, home, host, user_level):
    inside, outside = (home, repository.path) if user_level else (repository.path, home)
    before = files_in(inside), files_in(outside)
    assert link(session, [host], user_level=user_level, dry_run=True).changes
    assert files_in(inside) == before[0]
    assert files_in(outside) == before[1]
    link(session, [host], user_level=user_level)
    assert states(session) == {(host, "global" if user_level else "workspace"): "linked"}
    assert files_in(outside) == before[1]
    if not user_level:
        assert not [name for name, data in files_in(inside).items() if data and str(home.parent).encode() in data]
    assert link(session, [host], user_level=user_level).changes == []
    unlink(session, [host], user_level=user_level)
    assert files_in(inside) == before[0]
    assert states(session) == {}


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")], ids=["lf", "crlf", "bom"])
def test_only_our_entries_change_and_unlink_restores_the_bytes(repository, session, mark, newline):
    repository.commit({name: mark + text.replace("\n", newline) for name, text in USERS_FILES.items()})
    before = files_in(repository.path)
    repository.engram("link", "all")
    linked = files_in(repository.path)
    assert "Already linked" in repository.engram("link", "all").stdout
    assert files_in(repository.path) == linked
    for name, text in USERS_FILES.items():
        now = linked[name].decode()
        assert now.startswith(mark)
        assert "\ufeff" not in now[1:]
        assert "\n" not in text or set(re.findall(r"\r?\n", now)) == {newline}
        letters = iter(now)
        assert all(letter in letters for letter in text)
    settings = jsonc.parse(linked[".gemini/settings.json"].decode("utf-8-sig"))
    assert settings["hooks"]["PreToolUse"] == [json.loads(OTHER_HOOK)]
    assert settings["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 20_000
    assert list(tomllib.loads(linked[".codex/config.toml"].decode("utf-8-sig"))["mcp_servers"]) == ["other", "engram"]
    for host in HOSTS:
        unlink(session, [host])
    assert files_in(repository.path) == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".codex/hooks.json", '{\n  "hooks": {\n    oops\n', "hooks.json:3: not valid JSON"),
        (".codex/hooks.json", '{"hooks": []}', "hooks must be an object"),
        (".codex/hooks.json", '{"hooks": {"SessionStart": 3}}', "SessionStart must be an array"),
        (".codex/hooks.json", "[" * 100_000, "nested too deeply"),
        (".codex/hooks.json", "{}".encode("utf-16"), "UTF-16"),
        (".codex/config.toml", "a = 1\nb = = 2\n", "config.toml:2: not valid TOML"),
        (".codex/config.toml", '[mcp_servers.engram]\ncommand = "other"\n', "another MCP server"),
        ("AGENTS.md", "Mine\n<!-- engram:start -->\nAlso mine\n", "AGENTS.md:2: this block has no"),
        (".agents/skills/engram/SKILL.md", "My own skill\n", "--force"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_edited_is_named_and_nothing_is_written(repository, name, content, cause):
    repository.commit({name: content})
    assert cause in repository.engram("link", "codex", code=1).stderr
    assert repository.is_clean()


def test_another_hosts_broken_file_does_not_stop_unlink(repository):
    repository.commit({".cursor/mcp.json": "{oops"})
    repository.engram("link", "claude")
    repository.engram("unlink", "all")
    assert repository.is_clean()


def test_a_symbolic_link_out_of_the_project_is_not_followed(repository, session, home):
    (repository.path / "AGENTS.md").symlink_to(home / ".gitconfig")
    with pytest.raises(EngramError, match="out of the project"):
        link(session, ["agents-md"])
    assert "engram" not in (home / ".gitconfig").read_text()


def test_files_that_hosts_share_stay_until_the_last_is_unlinked(repository, session):
    repository.commit({"AGENTS.md": "Mine\n"})
    for name in ("CLAUDE.md", "GEMINI.md"):
        (repository.path / name).symlink_to("AGENTS.md")
    hosts = ["codex", "claude", "agents-md", "gemini"]
    link(session, hosts)
    assert (repository.path / "AGENTS.md").read_text().count("## Engram memory") == 1
    while hosts:
        assert states(session) == {(host, "workspace"): "linked" for host in hosts}
        unlink(session, [hosts.pop(0)])
    assert (repository.path / "GEMINI.md").is_symlink()
    assert (repository.path / "GEMINI.md").read_text() == "Mine\n"


def copies_in(repository):
    files = files_in(repository.path)
    return {name for name, data in files.items() if data and texts.BOOTSTRAP.encode() in data}


@pytest.mark.parametrize("host", ["claude", "opencode", "copilot", "qwen", "droid", "cursor", "windsurf"])
def test_a_host_that_reads_agents_md_has_its_own_instructions_only_without_codex(repository, session, host):
    link(session, [host])
    alone = files_in(repository.path)
    link(session, ["codex"])
    assert copies_in(repository) == {"AGENTS.md"}
    assert set(states(session).values()) == {"linked"}
    assert link(session, [host]).changes == []
    assert refresh_links(session, everything=True).changes == []
    unlink(session, ["codex"])
    assert files_in(repository.path) == alone


@pytest.mark.parametrize("hosts", [["codex", "opencode", "qwen"], ["opencode", "qwen", "agents-md"]], ids=str)
def test_hosts_that_are_linked_at_once_get_the_instructions_once(repository, session, hosts):
    link(session, hosts)
    assert copies_in(repository) == {"AGENTS.md"}


@pytest.mark.parametrize(("text", "has_own"), [("Mine\n", True), ("@AGENTS.md\n", False)])
def test_claude_code_keeps_its_instructions_while_claude_md_hides_agents_md(repository, session, text, has_own):
    repository.commit({"CLAUDE.md": text})
    link(session, ["codex", "copilot"])
    link(session, ["claude"])
    assert (".claude/rules/engram.md" in copies_in(repository)) == has_own
    assert set(states(session).values()) == {"linked"}
    unlink(session, ["claude"])
    assert copies_in(repository) == {"AGENTS.md"}


def test_what_the_user_adds_after_linking_survives(repository, session):
    link(session, ["codex", "cursor"])
    additions = {
        ".codex/config.toml": "\n[tui]\nx = 1\n",
        "AGENTS.md": "\nMine\n",
        ".cursor/rules/engram.mdc": "Mine\n",
    }
    repository.write({name: (repository.path / name).read_text() + text for name, text in additions.items()})
    hooks = repository.path / ".cursor/hooks.json"
    hooks.write_text(jsonc.append(hooks.read_text(), ("hooks", "preToolUse"), {"command": "lint"}))
    assert link(session, ["codex", "cursor"]).changes == []
    unlink(session, ["codex", "cursor"])
    assert {name: (repository.path / name).read_text() for name in additions} == {
        name: text.lstrip() for name, text in additions.items()
    }
    assert json.loads(hooks.read_text()) == {"version": 1, "hooks": {"preToolUse": [{"command": "lint"}]}}


@pytest.mark.parametrize(
    "config",
    [
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nmodel = "m"\n',
        '[mcp_servers.engram]\ncommand = "npx"\nargs = ["engram-mcp"]\n[mcp_servers.other]\nc = 1\n',
    ],
)
def test_codex_servers_written_in_any_style_are_kept(repository, session, config):
    repository.write({".codex/config.toml": config})
    file, old = repository.path / ".codex/config.toml", tomllib.loads(config)
    link(session, ["codex"])
    ours = old["mcp_servers"].pop("engram", {}) | {"command": "engram-mcp", "args": []}
    assert tomllib.loads(file.read_text())["mcp_servers"] == old["mcp_servers"] | {"engram": ours}
    unlink(session, ["codex"])
    assert tomllib.loads(file.read_text()) == old


def test_entries_of_the_typescript_engram_are_replaced(repository, session):
    def old(host):
        return {"name": "engram-auto-load", "command": f"engram agent-hook --host {host}", "timeout": 10000}

    mixed = {"hooks": [old("claude"), {"command": "lint"}]}
    repository.commit(
        {
            ".claude/settings.json": json.dumps({"hooks": {"SessionStart": [mixed]}}),
            ".cursor/hooks.json": json.dumps({"sessionStart": [old("cursor")]}),
            ".mcp.json": json.dumps({"mcpServers": {"engram": {"command": "npx", "args": ["-y", "engram-mcp"]}}}),
            "CLAUDE.md": "<!-- engram:start -->\nOld\n<!-- engram:end -->\n",
            ".claude/engram.md": "<!-- Generated by Engram. -->\nOld\n",
        }
    )
    assert states(session) == {("claude", "workspace"): "outdated", ("cursor", "workspace"): "outdated"}
    link(session, ["claude", "cursor"])
    now = files_in(repository.path)
    assert not re.search(rb"auto-load|\"npx|Old|10000", b"".join(filter(None, now.values())))
    assert json.loads(now[".claude/settings.json"])["hooks"]["SessionStart"][0] == {"hooks": [{"command": "lint"}]}
    assert set(json.loads(now[".cursor/hooks.json"])) == {"version", "hooks"}
    assert "CLAUDE.md" not in now


def test_codex_reads_the_block_of_a_long_or_overriding_file(repository, session):
    repository.commit({"AGENTS.md": "A long line.\n" * 3000, "AGENTS.override.md": "Mine\n"})
    link(session, ["codex"])
    assert all(b"engram:end" in files_in(repository.path)[name][:32768] for name in ("AGENTS.md", "AGENTS.override.md"))
    unlink(session, ["codex"])
    assert repository.is_clean()


def test_moved_homes_are_followed_and_the_home_folder_is_no_project(repository, home, tmp_path):
    variables = ("CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME")
    env = {name: str(tmp_path / name) for name in variables}
    repository.engram("link", "codex", "claude", "gemini", "opencode", "--global", env=env)
    expected = ("hooks.json", ".claude.json", ".gemini/settings.json", "opencode/plugins/engram.js")
    assert all((tmp_path / name / file).is_file() for name, file in zip(variables, expected, strict=True))
    assert "--global" in repository.engram("link", "claude", cwd=home, code=2).stderr


def test_findings_name_what_is_amiss_until_a_refresh_mends_it(repository, session):
    def faults():
        return [f"{one.message} {one.fix}" for one in link_findings(session) if one.severity != "ok"]

    assert "No agent is linked" in faults()[0]
    assert "/hooks" in repository.engram("link", "codex").stdout
    assert ["trust" in fault for fault in faults()] == [True, True]
    unlink(session, ["codex"])
    link(session, ["claude"])
    assert faults() == []
    skill, hooks = repository.path / ".claude/skills/engram/SKILL.md", repository.path / ".claude/settings.json"
    current = skill.read_text()
    skill.write_text(current.replace("Recall", "Old words") + "Mine\n")
    hooks.write_text(hooks.read_text().replace(": 20", ": 5"))
    assert "SKILL.md" in faults()[0]
    assert "engram doctor --fix" in faults()[0]
    assert [change.path for change in refresh_links(session, dry_run=True).changes] == [skill]
    assert refresh_links(session).changes
    assert skill.read_text() == current + "Mine\n"
    assert [change.path for change in refresh_links(session, everything=True).changes] == [hooks]
    assert faults() == []
    hooks.write_text("{oops")
    assert "settings.json:1" in faults()[0]


def test_one_guide_serves_llm_skills_and_commands(repository, session):
    guide = repository.engram("llm").stdout.strip()
    link(session, list(HOSTS))
    now = files_in(repository.path)
    assert guide in tomllib.loads(now[".gemini/commands/engram.toml"].decode())["prompt"]
    assert all(guide.encode() in data for name, data in now.items() if re.search("SKILL.md|(commands|flows)/.", name))
    assert now["GEMINI.md"].count(b"\n") < 15
    assert len(texts.GUIDE) < 12_000  # what Windsurf reads of a file
    for line in re.findall(r"(?m)^TYPE: .*", guide):
        assert repository.data("save-session", "--dry-run", line)["results"][0]["status"] == "previewed"


def test_take_control_passes_over_what_engram_wrote(project):
    project.save("Ship on Tuesdays.")
    project.engram("link", "all")
    project.engram("export", "--out", "CLAUDE.md")
    head = project.head()
    project.engram("take-control", "--accept-all")
    assert project.head() == head


def test_an_approval_refreshes_the_live_context(project):
    project.engram("link", "cursor")
    project.save("Ship on Tuesdays.")
    assert "Ship on Tuesdays." in (project.path / ".cursor/rules/engram-context.mdc").read_text()


def test_live_context_holds_approved_workspace_memory_and_is_never_tracked(project):
    project.save("Keep the diary private.", "--scope", "global")
    project.engram("link", "cursor", "windsurf", "agents-md")
    project.git("add", "--all")
    project.git("commit", "--quiet", "-m", "Link")
    project.commit_memories({"rules/ship.md": memory_file("ship", "Ship on Tuesdays.")})
    refresh_live_context(open_session(project.path))
    names = (".cursor/rules/engram-context.mdc", ".windsurf/rules/engram-context.md", ".agents/engram-context.md")
    written = [project.path / name for name in names]
    for path in written:
        assert "Ship on Tuesdays." in path.read_text()
        assert "diary" not in path.read_text()
    assert project.is_clean()
    assert "engram-context" not in project.git("ls-files")
    project.engram("unlink", "cursor")
    assert [path.exists() for path in written] == [False, True, True]
    project.engram("config", "set", "live_sync.enabled", "false")
    refresh_live_context(open_session(project.path))
    assert not any(path.exists() for path in written)


def test_a_tracked_context_file_is_left_alone(project):
    project.commit({".agents/engram-context.md": "Mine\n"})
    assert "git tracks it" in project.engram("link", "agents-md").stderr
    assert (project.path / ".agents/engram-context.md").read_text() == "Mine\n"


def test_export_writes_approved_memory_into_one_block_of_a_users_file(project):
    project.save("Keep the diary private.", "--scope", "global")
    ship = memory_file(
        "ship", "배포는 화요일에만 한다.\n\n<!-- exported-engram:end -->", fields="applies_to: [ops/**]\n"
    )
    retired = memory_file("old", "Ship on Fridays.", fields="lifecycle: superseded\n")
    project.commit_memories({"rules/ship.md": ship, "rules/old.md": retired})
    project.write({"AGENTS.md": "Mine\n", ".agents/.engram/rules/ship.md": "An unapproved edit\n"})
    assert [one["content"] for one in json.loads(project.engram("export").stdout)["memories"]] == [ship]
    assert len(project.data("export", "--scope", "both")["memories"]) == 2
    for _ in range(2):
        project.engram("export", "--out", "AGENTS.md")
    text = (project.path / "AGENTS.md").read_text(encoding="utf-8")
    assert text.startswith("Mine\n")
    assert text.count("배포는") == 1
    assert "`ops/**`" in text
    assert text.count("\n<!-- exported-engram:end") == 1
    assert not re.search("diary|Fridays|unapproved", text)
    assert "--force" in project.engram("export", "--format", "json", "--out", "README.md", code=1).stderr


def test_an_mcp_entry_that_someone_has_customised_is_theirs(repository, session):
    own = json.dumps({"mcpServers": {"engram": {"command": "/opt/engram-mcp", "env": {"ENGRAM_PROFILE": "work"}}}})
    repository.commit({".mcp.json": own})
    for step in (link, unlink):
        step(session, ["claude"])
        assert (repository.path / ".mcp.json").read_text() == own


@pytest.mark.parametrize(("names", "cause"), [([","], "name an agent"), (["all", "clod"], "no agent 'clod'")])
def test_a_faulty_list_of_hosts_links_nothing(repository, names, cause):
    assert cause in repository.engram("link", *names, code=2).stderr
    assert repository.is_clean()


def test_a_memory_that_git_commits_reaches_the_context_file(project):
    project.engram("install-hooks")
    project.engram("link", "claude")
    project.commit_memories({"rules/tabs.md": "---\nalways: true\n---\n\nIndent with tabs.\n"})
    assert "Indent with tabs." in (project.path / ".claude/rules/engram-context.md").read_text()
