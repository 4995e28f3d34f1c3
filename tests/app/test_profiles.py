"""Profiles, and copying between stores."""

import itertools

import pytest

from engram.app.save import save
from engram.app.sync import sync
from engram.approval.decision import approved_as
from engram.approval.requests import Candidate
from engram.index.library import Library
from engram.stores.session import open_session
from tests.app.subscribing import NO_CONSOLE, subscribe, tracked_copies
from tests.support import Project, memory_file


def in_profile(project, name, *arguments, **options):
    return project.engram("--profile", name, *arguments, **options)


def test_no_mix_of_flag_variable_pin_and_default_crosses_profiles(project, tmp_path, monkeypatch):
    project.save("Workspace marker.")
    project.engram("profile", "create", "own", "--global-path", tmp_path / "own")
    project.engram("profile", "create", "branch")
    remotes = {
        name: Project.create(tmp_path / f"{name}.git", "--bare", commit=False) for name in ("default", "own", "branch")
    }
    for name, remote in remotes.items():
        in_profile(project, name, "config", "set", "global_git.remote_url", remote.path)
    for pin, user in itertools.product([None, "own", "branch"], remotes):
        project.engram("profile", "use", user)
        if pin:
            project.engram("profile", "use", pin, "--workspace")
        else:
            project.engram("config", "unset", "default_profile")
        for number, (flag, variable) in enumerate(itertools.product([None, "own", "branch"], repeat=2)):
            monkeypatch.setenv("ENGRAM_PROFILE", variable or "")
            expected = flag or variable or pin or user
            session = open_session(project.path, flag)
            save(
                session,
                [Candidate("rule", f"secret-of-{expected} {pin} {user} {number}")],
                approved_as("test"),
                "global",
            )
            titles = [entry.memory.title.split()[0] for entry in Library(session.refreshed()).entries()]
            workspace_is_on = not pin or expected == pin
            assert set(titles) == {f"secret-of-{expected}", *(["Workspace"] * workspace_is_on)}
            sync(session.refreshed(), 30)
        monkeypatch.delenv("ENGRAM_PROFILE")
    for name, remote in remotes.items():
        held = remote.all_objects()
        assert [
            other for other in (*remotes, "marker") if f"secret-of-{other}" in held or f"Workspace {other}" in held
        ] == [name]
    assert "secret-of" not in project.all_objects()


def test_another_profile_than_the_pin_takes_the_saves(project):
    for name in ("work", "home"):
        project.engram("profile", "create", name)
    project.engram("profile", "use", "work", "--workspace")
    before = project.head()
    project.engram("save", "-a", "rule", "Sign tags.", "--profile", "home")
    assert project.head() == before
    assert project.loaded("tags") == []
    assert project.loaded("tags", "--profile", "home") == ["sign-tags"]
    in_profile(project, "home", "save", "rule", "Queued at home.", code=3)
    assert "Nothing waits" in project.engram("review").stdout


def test_a_pin_that_this_machine_lacks_loads_no_global_memory(project):
    project.save("Sign tags.", "--scope", "global")
    project.engram("config", "set", "default_profile", "company")
    served = project.engram("load", "tags")
    assert "loaded 0" in served.stdout
    assert "engram profile create company" in served.stderr
    project.engram("save", "-a", "--scope", "global", "rule", "Pin images.", code=2)
    project.engram("profile", "create", "company")
    assert project.data("profile", "status")["profile"] == "company"


def test_removing_a_profile_keeps_its_memories(project):
    project.engram("profile", "create", "work", "--use")
    project.save("Sign tags.", "--scope", "global")
    project.engram("profile", "remove", "work")
    assert [one["name"] for one in project.data("profile", "list")["profiles"]] == ["default"]
    assert project.loaded("tags") == []
    project.engram("profile", "create", "work", "--use")
    assert project.loaded("tags") == ["sign-tags"]
    project.engram("profile", "create", "../x", code=2)


def test_profile_merge_is_three_way_and_carries_no_history(project, tmp_path):
    for name in ("a", "b"):
        project.engram("profile", "create", name, "--global-path", tmp_path / name)

    def approve(name, line):
        in_profile(project, name, "ss", "-a", "--scope", "global", line)

    approve("a", "rule: Invoices get 3 attempts. | TITLE: Retries\nrule: Embarrassing secret.\nrule: Sign tags.")
    in_profile(project, "a", "archive", "-a", "--reason", "No.", "embarrassing-secret")
    project.engram("profile", "merge", "a", "b", "--dry-run")
    assert project.loaded("invoices", "--profile", "b") == []
    project.engram("profile", "merge", "a", "b")
    assert "Embarrassing" not in Project(tmp_path / "b").all_objects()
    approve("a", "rule: Log each failure. | UPDATE: retries")
    in_profile(project, "a", "archive", "-a", "--reason", "No.", "sign-tags")
    approve("b", "rule: Invoices get 5 attempts. | UPDATE: retries")
    project.engram("profile", "merge", "a", "b")
    assert "5 attempts.\n- Log each failure." in in_profile(project, "b", "load", "invoices").stdout
    assert project.loaded("tags", "--profile", "b") == []
    approve("a", "rule: Invoices get 7 attempts. | UPDATE: retries")
    project.engram("profile", "merge", "a", "b", code=4)
    project.engram("resolve-conflicts", stdin="ours\n")
    project.engram("profile", "merge", "a", "b")
    assert "5 attempts" in in_profile(project, "b", "load", "invoices").stdout
    project.engram("profile", "merge", "a", "b", "--force")
    assert "7 attempts" in in_profile(project, "b", "load", "invoices").stdout


def test_clone_memory_both_ways(project, home):
    name = project.save("Invoices get 3 attempts. | TITLE: Retries")
    project.engram("clone-memory", "workspace", "global")
    project.engram("ss", "-a", f"rule: Invoices get 5 attempts. | UPDATE: {name}")
    assert project.data("clone-memory", "global", "workspace")["skipped"] == [name]
    project.engram("clone-memory", "global", "workspace", "--force")
    assert (project.store / "rules/retries.md").read_bytes() == (home / ".engram/global/rules/retries.md").read_bytes()
    project.save("Invoices get 9 attempts. | TITLE: Other | TAGS: billing")
    assert (
        "contradiction of retries"
        in project.engram("clone-memory", "workspace", "global", "--metacognize", stdin="A\n").stdout
    )
    assert project.data("show", "other", cwd=home)["fields"]["tags"] == ["billing"]


def test_a_forced_copy_overwrites_no_memory_with_another_id(project):
    project.save("Sign tags. | ID: tags", "--scope", "global")
    project.commit_memories({"rules/tags.md": memory_file("labels", "Label each issue.")})
    assert project.data("clone-memory", "workspace", "global", "--force")["skipped"] == ["labels"]


@pytest.mark.parametrize("damage", ["garbage", "folder"])
def test_a_broken_database_stops_only_the_workspace_list(project, home, damage):
    assert [one["path"] for one in project.data("workspace", "list")["workspaces"]] == [str(project.path)]
    database = home / ".engram/engram.db"
    database.unlink()
    if damage == "folder":
        database.mkdir()
    else:
        database.write_bytes(b"garbage" * 999)
    for line in ("init --no-model", "profile create work --use", "config set load.limit 3", "upgrade"):
        project.engram(*line.split())
    assert project.loaded("tags") == []
    name = project.save("Sign tags.")
    assert project.loaded("tags") == [name]
    assert "unavailable" in project.engram("workspace", "list", code=1).stderr


def test_the_home_folder_is_no_store(project, home):
    project.engram("profile", "create", "work", "--use")
    project.engram("config", "set", "--user", "load.limit", "3")
    for line in ("load x", "status", "verify", "repair", "upgrade", "init --no-model", "doctor"):
        project.engram(*line.split(), cwd=home)
    assert project.data("profile", "status", cwd=home)["profile"] == "work"
    assert project.data("config", cwd=home)["settings"]["load.limit"] == 3
    assert not (home / ".engram/.git").exists()


@pytest.fixture
def origin(repository_template, tmp_path):
    made = repository_template.copy(tmp_path / "origin")
    made.commit_memories({"rules/no-console.md": NO_CONSOLE})
    return made


def test_clone_memory_leaves_subscribed_copies_behind(project, origin):
    subscribe(project, origin)
    assert "Nothing to copy" in project.engram("clone-memory", "workspace", "global").stdout


def test_a_merge_of_profiles_leaves_subscribed_copies_behind(project, origin):
    project.engram("subscribe", origin.path, "--scope", "global", "-a")
    project.engram("profile", "create", "work")
    assert "work has all of default" in project.engram("profile", "merge", "default", "work").stdout


def test_a_forced_copy_overrides_a_subscribed_memory_and_does_not_delete_it(project, origin):
    subscribe(project, origin, name="acme")
    project.engram("save", "-a", "--scope", "global", "rule", "Print freely. | TITLE: no console")
    project.engram("clone-memory", "global", "workspace", "--force")
    assert "acme/rules/no-console.md" in tracked_copies(project)
    assert "Print freely" in Library(open_session(project.path)).require("workspace:no-console").memory.body


def test_a_new_profile_can_be_both_the_default_and_the_pin(project):
    project.engram("profile", "create", "work", "--use", "--workspace")
    _, work = project.data("profile", "list")["profiles"]
    assert work["pinned"]
    assert work["user_default"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("profile create DEFAULT", "`engram profile use default`"),
        ("profile remove default", "always there"),
        ("workspace forget nowhere", "is not on the list"),
    ],
)
def test_a_name_that_cannot_be_meant_is_refused(project, command, message):
    assert message in project.engram(*command.split(), code=None).stderr
