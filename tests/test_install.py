"""The package as others get it: from a wheel, from a git URL, with pipx or uv, and through the pre-commit framework."""

import json
import os
import shutil
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from benchmarks.stores import ROUTING, read_jsonl
from engram.approval.lines import candidate_line
from engram.approval.requests import Candidate
from tests.support import ROOT, STORE, Project

pytestmark = pytest.mark.install
# Read before the home is sealed, so that each run does not download everything again.
CACHES = {"PIP_CACHE_DIR": str(Path.home() / ".cache/pip"), "UV_CACHE_DIR": str(Path.home() / ".cache/uv")}


@pytest.fixture
def source(tmp_path):
    """The files of this checkout as they are now, committed to a repository of their own."""
    copy = Project.create(tmp_path / "source", commit=False)
    for name in Project(ROOT).git("-c", f"safe.directory={ROOT}", "ls-files", "-co", "--exclude-standard").split("\n"):
        if (ROOT / name).is_file():
            (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy.path / name)
    copy.git("add", ".")
    copy.git("commit", "-m", "Source")
    return copy


@pytest.mark.parametrize("form", ["wheel", "git URL"])
def test_the_main_job_runs_from_an_install(source, repository, tmp_path, monkeypatch, form):
    target = f"git+{source.path.as_uri()}"
    if form == "wheel":
        source.run(sys.executable, "-m", "build", "--wheel", env=CACHES)
        (target,) = (source.path / "dist").iterdir()
    repository.run(sys.executable, "-m", "venv", tmp_path / "venv")
    repository.run(tmp_path / "venv/bin/pip", "install", target, env=CACHES)
    assert not list((tmp_path / "venv").glob("lib/*/site-packages/git_hooks"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'venv/bin'}:{Path(shutil.which('git')).parent}")

    repository.engram("init", "--no-model")
    repository.engram("link", "opencode")
    repository.engram("install-hooks", "--pre-commit")
    memories = read_jsonl(ROUTING / "team/memories.jsonl")
    lines = "\n".join(candidate_line(Candidate("", "").with_values(memory)) for memory in memories)
    repository.engram("save-session", "--accept-all", stdin=lines)
    clone = repository.clone(tmp_path / "clone")
    cases = [case for case in read_jsonl(ROUTING / "team/queries.jsonl") if case["relevant"]]
    recalls = [len(set(clone.loaded(case["query"])) & set(case["relevant"])) / len(case["relevant"]) for case in cases]
    assert sum(recalls) / len(cases) >= 0.55
    assert json.loads(clone.engram("verify", "--json").stdout)["data"]["checked"] == 200


def mcp_tools(project, command):
    """The names that a server gives, when it is started as a host would start it."""

    async def ask():
        server = StdioServerParameters(command=command, env=dict(os.environ), cwd=project.path)
        async with Client(server) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    return anyio.run(ask)


@pytest.mark.parametrize("installer", ["pipx install --backend pip", "uv tool install"])
def test_hooks_and_the_server_start_from_a_tool_install(source, repository, tmp_path, monkeypatch, installer):
    tools, programs = tmp_path / "my tools", tmp_path / "my programs"
    places = {"PIPX_HOME": tools, "PIPX_BIN_DIR": programs, "UV_TOOL_DIR": tools, "UV_TOOL_BIN_DIR": programs}
    env = CACHES | {name: str(place) for name, place in places.items()}
    source.run(sys.executable, "-m", *installer.split(), "--python", sys.executable, ".", env=env)
    assert list(tools.glob("**/site-packages/onnxruntime"))
    system = f"{Path(shutil.which('git')).parent}:{Path(shutil.which('sh')).parent}"
    monkeypatch.setenv("PATH", f"{programs}:{system}")

    repository.engram("init", "--no-model")
    repository.engram("link", "claude")
    repository.save(r"No debugger statements. | FORBID: \bdebugger\b")
    hooks = json.loads((repository.path / ".claude/settings.json").read_text())["hooks"]
    command = hooks["PreToolUse"][0]["hooks"][0]["command"]
    edit = {"tool_name": "Write", "tool_input": {"file_path": "app.js", "content": "debugger\n"}}
    event = edit | {"hook_event_name": "PreToolUse", "session_id": "one", "cwd": str(repository.path)}
    assert '"deny"' in repository.run("sh", "-c", command, stdin=json.dumps(event)).stdout
    server = json.loads((repository.path / ".mcp.json").read_text())["mcpServers"]["engram"]
    assert "engram_load" in mcp_tools(repository, server["command"])

    repository.write({"app.js": "debugger\n"})
    repository.git("add", "app.js")
    said = repository.run("git", "commit", "-m", "Debug", code=1, env={"PATH": system})  # as from a graphical client
    assert "No debugger" in said.stdout + said.stderr


def test_pre_commit_builds_and_runs_the_exported_hooks(source, project):
    project.save(r"No debugger statements. | FORBID: \bdebugger\b")
    project.write({f"{STORE}/rules/bad.md": "---\nopen", "app.js": "debugger\n"})
    project.git("add", ".")
    said = project.run("pre-commit", "try-repo", source.path, code=1, env=CACHES).stdout
    assert "bad.md:1: the frontmatter is not closed" in said
    assert "app.js:1: No debugger" in said


def test_the_demo_runs(home):
    said = Project(home).run("sh", ROOT / "docs/demo.sh")
    assert "engram: loaded" in said.stdout
    assert "memories arrived" in said.stdout
    assert "commit stopped" in said.stdout
