"""Nothing committed to a project can select, read or alter a person's global memory or profiles."""

import json

import pytest

from engram.app.config import configure
from engram.app.profiles import create_profile, make_default_profile, pin_profile
from engram.app.save import save
from engram.approval.decision import approved_as
from engram.approval.requests import Candidate
from engram.errors import EngramError, UsageError
from engram.index.library import Library
from engram.stores.session import open_session
from tests.support import STORE, Project, memory_file


def share(project, **settings):
    project.commit_memories({"engram.config.json": json.dumps(settings)})


def save_globally(project, memory_id, profile=None, **fields):
    candidate = Candidate("rule", f"Mind {memory_id}.", id=memory_id).with_values(fields)
    save(open_session(project.path, profile), [candidate], approved_as("test"), "global")


def served(project):
    library = Library(open_session(project.path))
    return [f"{entry.store.scope}:{entry.memory.id}" for entry in library.only_servable(library.entries())]


@pytest.fixture
def two_profiles(project):
    create_profile(open_session(project.path), "personal", None)
    save_globally(project, "plain")
    save_globally(project, "private", "personal")
    return project


def test_a_committed_profile_counts_only_once_this_clone_is_pinned_to_it(two_profiles):
    share(two_profiles, default_profile="personal")
    assert served(two_profiles) == ["global:plain"]
    assert "engram profile use personal --workspace" in open_session(two_profiles.path).notices[0]
    pin_profile(open_session(two_profiles.path), "personal")
    assert served(two_profiles) == ["global:private"]
    assert open_session(two_profiles.path).notices == ()


@pytest.mark.parametrize("text", ['{"default_profile": "default"}', '{"default_profile": "absent"}', "{broken"])
def test_a_committed_file_does_not_take_the_active_profile_away(two_profiles, text):
    make_default_profile(open_session(two_profiles.path), "personal")
    two_profiles.commit_memories({"engram.config.json": text})
    assert served(two_profiles) == ["global:private"]


def test_a_projects_prefix_shapes_only_its_own_commits(project, home):
    share(project, commit={"prefix": "ACME-1"})
    save_globally(project, "first")
    configure(open_session(project.path), {"commit.prefix": "ACME-2"})
    save(open_session(project.path), [Candidate("rule", "Sign tags.")], approved_as("test"), "both")
    assert "ACME" not in Project(home / ".engram/global").git("log")
    assert project.git("log", "-1", "--format=%s").startswith("ACME-2:")


def test_committed_roles_and_ignores_leave_global_memory_alone(project):
    save_globally(project, "mine", role=["backend"])
    share(project, roles=["design"])
    project.commit({".engramignore": "rules/\n"})
    assert served(project) == ["global:mine"]
    configure(open_session(project.path), {"roles": "design"})
    assert served(project) == []


@pytest.mark.parametrize(("own", "committed", "expected"), [("off", "always", "off"), ("auto", "manual", "manual")])
def test_a_project_cannot_have_more_injected_than_the_person_allows(project, own, committed, expected):
    configure(open_session(project.path), {"read": own}, "user")
    share(project, read=committed)
    assert open_session(project.path).settings.text("read") == expected


@pytest.mark.parametrize(("fields", "expected"), [("", "workspace:mine"), ("valid_until: 2001-01-01\n", "global:mine")])
def test_a_workspace_memory_hides_a_global_one_only_by_being_served(project, fields, expected):
    save_globally(project, "mine")
    project.commit_memories(
        {"rules/mine.md": memory_file("mine", "Mind mine.", fields=fields).replace("# mine", "# Mind mine")}
    )
    assert served(project) == [expected]


@pytest.mark.parametrize("target", ["home/.engram/profiles/personal", "other"])
def test_a_committed_link_opens_no_store_outside_the_project(two_profiles, tmp_path, target):
    Project.create(tmp_path / "other").commit({"rules/other.md": memory_file("other", "Elsewhere.")})
    linked = Project.create(tmp_path / "linked")
    linked.store.parent.mkdir()
    linked.store.symlink_to(tmp_path / target)
    linked.git("add", STORE)
    linked.git("commit", "-m", "Link")
    assert served(linked) == ["global:plain"]


@pytest.mark.parametrize("inside", ["", "notes"])
def test_the_global_store_cannot_be_put_in_a_project(project, home, inside):
    for folder in (project.path, home):
        with pytest.raises(EngramError, match="inside the project"):
            configure(open_session(folder), {"global_path": str(project.path / inside)})


def test_a_project_is_never_opened_as_the_global_store(project, monkeypatch):
    monkeypatch.setenv("ENGRAM_GLOBAL_DIR", str(project.path))
    with pytest.raises(UsageError, match="is this project"):
        save_globally(project, "mine")


@pytest.mark.parametrize("folder", ["~/.gitconfig", "~/.gitconfig/below", "~nouser/x"])
def test_a_global_path_that_is_no_folder_is_refused_and_can_be_unset(project, home, folder):
    with pytest.raises(UsageError):
        configure(open_session(project.path), {"global_path": folder})
    with pytest.raises(UsageError):
        create_profile(open_session(project.path), "work", folder)
    (home / ".engram/engram.config.json").write_text(json.dumps({"global_path": folder}))
    assert "No global memory loads" in project.engram("config", "unset", "global_path").stderr
    assert open_session(project.path).global_store.root == home / ".engram/global"


def test_the_remote_of_a_missing_profile_is_not_given_to_the_default_one(project):
    configure(open_session(project.path), {"default_profile": "company"})
    with pytest.raises(UsageError, match="engram profile create company"):
        configure(open_session(project.path), {"global_git.remote_url": "git@example.com:company.git"})


def test_a_worktree_that_has_lost_its_clone_saves_nowhere(project, tmp_path, home):
    project.git("worktree", "add", "../tree")
    project.path.rename(tmp_path / "renamed")
    failed = Project(tmp_path / "tree").engram("save", "knowledge", "-a", "The client is Acme.", code=1)
    assert "git worktree repair" in failed.stderr
    assert not (home / ".engram/global").exists()


def test_a_damaged_repository_is_not_taken_for_no_project(project):
    (project.path / ".git/HEAD").unlink()
    with pytest.raises(EngramError, match="damaged"):
        open_session(project.path)


def test_the_git_folder_belongs_to_its_project(project):
    assert open_session(project.path / ".git/objects").root == project.path


def test_locked_settings_are_said_to_be_locked(project):
    project.commit_memories({"engram.config.json": "\0GITCRYPT\0abc"})
    assert "git-crypt unlock" in open_session(project.path).notices[0]


def test_a_refused_address_is_not_repeated(project):
    with pytest.raises(UsageError, match="cannot be that value"):
        configure(open_session(project.path), {"global_git.remote_url": "https://me:word@example.com/a\tb"})


def test_a_global_memory_that_only_shares_an_id_loads_too(project, home):
    project.save("Hash user ids in logs. | TITLE: Privacy")
    project.engram("save", "-a", "rule", "Never paste my home address. | TITLE: Privacy", cwd=home)
    start = project.engram("load").stdout
    assert "Hash user ids" in start
    assert "home address" in start


def test_a_copy_loads_once_however_it_is_edited(project):
    project.engram("save", "-a", "rule", "Hash user ids in logs. | TITLE: Privacy", "--scope", "both")
    project.engram("save", "-a", "Drop addresses. | REPLACE: privacy | TITLE: Data")
    assert served(project) == ["workspace:privacy"]
