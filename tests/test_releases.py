"""What each earlier release stored still works. That release is run to make it."""

import json
import shutil
import subprocess
import sys
import tarfile
from functools import partial

import pytest

from tests.app.publish.team import BRANCH, Host
from tests.conftest import seal
from tests.support import ROOT, STORE, Project, memory_file

RELEASES = {"format 1": "42b0a4f", "format 2": "eadb844"}
GUIDE = "## Testing\n\nRun make test.\n\n## Database\n\nNever drop a table.\n"


def unpack_release(folder, commit):
    archive = folder / "release.tar"
    done = subprocess.run(["git", "-C", ROOT, "archive", "-o", archive, commit], capture_output=True)
    if done.returncode:
        pytest.skip(f"this copy of the repository does not have commit {commit}")
    with tarfile.open(archive) as files:
        files.extraction_filter = getattr(tarfile, "data_filter", None)
        files.extractall(folder / "release")
    return {"PYTHONPATH": str(folder / "release")}


def run_release(project, release, *arguments, **options):
    return project.run(sys.executable, "-m", "engram", *arguments, env=release, **options)


def use_release(project, release):
    engram = partial(run_release, project, release)
    found = project.run(sys.executable, "-c", "import engram; print(engram.__file__)", env=release).stdout
    assert found.startswith(release["PYTHONPATH"])
    engram("init", "--no-model")
    rule = r"Never call console.log. | ID: nolog | APPLIES_TO: src/** | FORBID: console\.log"
    engram("save", "rule", "-a", rule)
    engram(
        "save", "rule", "-a", "Keep functions under 40 lines. | ID: short | BALANCED: Functions stay under 40 lines."
    )
    engram("ss", "-a", "TEXT: Split longer ones by task. | UPDATE: short")
    engram("save", "knowledge", "-a", "Refunds settle after 9 days. | ID: refunds")
    engram("save", "knowledge", "-a", "The cache is Memcached. | ID: cache")
    engram("archive", "-a", "cache", "--reason", "Replaced.")
    engram("save", "knowledge", "배포는 화요일에 한다. | ID: deploys", code=3)
    engram("save", "knowledge", "Refunds settle after 5 days. | UPDATE: refunds", code=3)
    engram("profile", "create", "personal", "--use")
    engram("save", "rule", "-a", "--scope", "global", "Answer in plain prose. | ID: prose")
    project.commit({"AGENTS.md": GUIDE})
    engram("take-control", "-a")
    engram("link", "claude")


@pytest.fixture(scope="module", params=RELEASES.values(), ids=RELEASES)
def made_by_release(request, tmp_path_factory):
    """The folder where it was made, and a copy to start each test from. The files hold absolute paths."""
    folder = tmp_path_factory.mktemp("release")
    room = folder / "room"
    room.mkdir()
    with pytest.MonkeyPatch.context() as monkeypatch:
        seal(room, monkeypatch)
        use_release(Project.create(room / "project"), unpack_release(folder, request.param))
    shutil.rmtree(folder / "release")
    return room, shutil.copytree(room, folder / "copy", symlinks=True)


@pytest.fixture
def old(made_by_release, monkeypatch):
    room, copy = made_by_release
    shutil.rmtree(room)
    shutil.copytree(copy, room, symlinks=True)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(room / "home"))
    return Project(room / "project")


def test_its_store_verifies_and_is_served_as_it_was(old):
    old.engram("verify")
    served = old.engram("load", "--id", "refunds", "--id", "short").stdout
    assert "Refunds settle after 9 days." in served
    assert "Functions stay under 40 lines." in served


def test_its_history_can_be_read_undone_and_restored(old):
    assert old.data("why", "refunds")["statements"][0]["method"] == "accept-all"
    old.engram("restore", "-a", "cache")
    old.engram("undo", "-a", "refunds")
    assert "cache" in old.loaded("Memcached")
    assert not (old.store / "knowledge/refunds.md").exists()


def test_its_queue_can_be_approved(old):
    old.engram("review", stdin="A\nA\n")
    assert "배포는 화요일에 한다." in old.data("show", "deploys")["text"]
    refunds = old.data("show", "refunds")["text"]
    assert "after 5 days" in refunds
    assert "after 9 days" not in refunds


def test_its_profile_is_in_use_and_takes_saves(old):
    old.engram("save", "knowledge", "-a", "--scope", "global", "My editor is Helix. | ID: editor")
    assert "prose" in old.loaded("plain prose")
    assert "editor" in old.loaded("--profile", "personal", "Helix")
    assert "editor" not in old.loaded("--profile", "default", "Helix")


def test_its_linked_hook_command_answers(old):
    (settings,) = [file for file in old.path.glob(".claude/settings*.json") if "hooks" in file.read_text()]
    command = json.loads(settings.read_text())["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    event = {"session_id": "one", "cwd": str(old.path), "hook_event_name": "UserPromptSubmit"}
    done = old.run("sh", "-c", command, stdin=json.dumps(event | {"prompt": "When do refunds settle?"}))
    assert "Refunds settle after 9 days." in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_its_linked_server_command_answers(old):
    server = json.loads((old.path / ".mcp.json").read_text())["mcpServers"]["engram"]
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client})
    command = [server["command"], *server["args"]]
    with subprocess.Popen(command, cwd=old.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(request, file=process.stdin, flush=True)
        answer = json.loads(process.stdout.readline())
    assert "tools" in answer["result"]["capabilities"]


def test_its_git_hook_enforces_its_rule(old):
    old.write({"src/app.js": "console.log(1)\n"})
    old.git("add", "src")
    assert "nolog" in old.run("git", "commit", "-m", "Log", code=1).stderr


def test_its_merge_driver_merges(old):
    path = f"{STORE}/knowledge/refunds.md"
    start = (old.path / path).read_text()
    old.git("switch", "--quiet", "-c", "other")
    old.commit({path: f"{start}- Fees are kept.\n"})
    old.git("switch", "--quiet", "main")
    old.commit({path: f"{start}- Cards only.\n"})
    old.git("merge", "--no-edit", "other")
    assert (old.path / path).read_text() == f"{start}- Cards only.\n- Fees are kept.\n"


def test_a_statement_that_it_added_to_a_custom_wording_is_served_once(old):
    assert old.engram("load", "--for-agents", "--id", "short").stdout.count("Split longer ones by task.") == 1


def test_doctor_as_the_first_command_names_only_fixes_that_refresh_its_skill_file(old):
    findings = old.data("doctor")["findings"]
    fixes = {finding["fix"] for finding in findings if "SKILL.md" in finding["message"]}
    assert fixes == {"engram doctor --fix"}
    old.engram("doctor", "--fix", code=None)
    assert not [finding for finding in old.data("doctor")["findings"] if "SKILL.md" in finding["message"]]


def test_its_import_is_whole_and_follows_its_source(old):
    assert "Never drop a table." in old.engram("load", "--id", ",".join(imported_ids(old))).stdout
    old.engram("review", stdin="A\nA\n")
    old.commit({"AGENTS.md": GUIDE.replace("make test", "make check")})
    old.engram("take-control", "-a")
    served = old.engram("load", "--id", ",".join(imported_ids(old))).stdout
    assert (served.count("Run make check."), served.count("Never drop a table.")) == (1, 1)
    assert "make test" not in served


def imported_ids(project):
    files = project.git("grep", "-l", "source_files", "--", f"{STORE}/rules", f"{STORE}/knowledge", f"{STORE}/skills")
    return [file.removeprefix(f"{STORE}/") for file in files.split()]


def test_an_upgrade_gives_every_memory_file_the_merge_driver(old):
    old.engram("upgrade")
    assert old.git("check-attr", "merge", f"{STORE}/rules/U.MD").endswith("engram")


@pytest.fixture
def second(tmp_path):
    """Runs the release of format 2, which brought subscriptions and the memory branch."""
    release = unpack_release(tmp_path, RELEASES["format 2"])
    return lambda project, *arguments, **options: run_release(project, release, *arguments, **options)


def test_a_subscription_is_updated_and_an_override_still_overrides(project, repository_template, tmp_path, second):
    origin = repository_template.copy(tmp_path / "rules")
    rules = {"wait": "Wait 30 seconds.", "tags": "Tag every build."}
    origin.commit_memories({f"rules/{name}.md": memory_file(name, text) for name, text in rules.items()})
    second(project, "subscribe", "-a", origin.path)
    second(project, "save", "-a", "Wait 60 seconds. | UPDATE: wait")
    origin.commit_memories({"rules/tags.md": memory_file("tags", "Tag and sign every build.")})
    project.engram("subscribe", "--update", "-a")
    served = project.engram("load").stdout
    assert "Tag and sign every build." in served
    assert "Wait 60 seconds." in served
    assert "Wait 30 seconds." not in served


def test_approvals_on_the_shared_memory_branch_go_to_their_approvers_own(project, second):
    host = Host(project)
    one, two = host.member("one"), host.member("two")
    for member, name in ((two, "theirs"), (one, "sent")):
        second(member, "save", "rule", "-a", f"The {name} job gets 1 attempt. | ID: {name}")
        second(member, "publish")
    second(one, "save", "rule", "-a", "Pin every image. | ID: unsent")
    assert {"sent", "unsent"} <= set(one.ids())
    one.engram("publish")
    assert host.proposed_files(one.branch) == ["rules/sent.md", "rules/unsent.md"]
    assert host.proposed_files(BRANCH) == ["rules/sent.md", "rules/theirs.md"]


def test_moved_guidance_starts_every_chat_whole_and_in_order(project, second):
    project.commit({"AGENTS.md": GUIDE})
    second(project, "take-control", "--move", "-a")
    served = project.engram("load").stdout
    assert served.index("Run make test.") < served.index("Never drop a table.")


def test_a_pattern_that_is_now_too_large_is_named_as_that(project):
    project.commit_memories({"rules/a.md": memory_file("a", "Be brief.", fields="forbid: ['\\pL{1000}']\n")})
    assert "too large" in project.engram("verify", code=4).stdout
