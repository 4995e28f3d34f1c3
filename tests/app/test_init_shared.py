"""`init --shared`."""

import pytest

from tests.support import STORE, Project, memory_file

QUICK = ("--no-model", "--no-hooks")
FILE = f"{STORE}/rules/use-the-logger.md"


def start_privately(project):
    project.engram("init", "--private", *QUICK)
    project.save("Use the logger.")
    return project


@pytest.fixture
def private(repository):
    return start_privately(repository)


def is_private(project):
    return project.data("status")["stores"][0]["private"]


def test_approved_memory_is_committed_and_saves_follow_it(private):
    private.engram("init", "--shared", *QUICK, stdin="A\n")
    assert (private.git("ls-files", FILE), is_private(private), private.is_clean()) == (FILE, False, True)


def test_a_dry_run_shows_the_text_and_shares_nothing(private):
    assert "share  rule  use-the-logger" in private.engram("init", "--shared", "--dry-run").stdout
    assert "Use the logger." in private.engram("init", "--shared", "--dry-run", "--full").stdout
    assert (private.store.exists(), is_private(private)) == (False, True)


def test_with_no_answer_nothing_is_shared_or_queued(private):
    private.engram("init", "--shared", *QUICK, code=3)
    assert not list(private.path.glob(".git/engram/queue/*"))
    assert is_private(private)


def test_a_memory_that_is_left_out_stays_private_and_loads(private):
    private.save("Zip the backups.")
    private.engram("init", "--shared", *QUICK, stdin="A 1,3\n")
    assert private.git("ls-files", f"{STORE}/rules") == FILE
    assert private.loaded("zip the backups") == ["zip-the-backups"]


def test_waiting_proposals_move_over(private):
    private.engram("save", "rule", "Zip the backups.", code=3)
    private.engram("init", "--shared", "-a", *QUICK)
    assert len(private.data("status")["stores"][0]["queued"]) == 1


def test_an_ignore_rule_is_named(private):
    private.commit({".gitignore": ".agents/\n"})
    assert ".gitignore:1" in private.engram("init", "--shared", "-a", code=2).stderr


def test_a_store_that_is_older_than_the_repository_is_shared(tmp_path):
    (tmp_path / "folder").mkdir()
    project = start_privately(Project(tmp_path / "folder"))
    project.git("init", "--quiet")
    project.engram("init", "--shared", "-a", *QUICK)
    assert (project.git("ls-files", FILE), is_private(project), project.is_clean()) == (FILE, False, True)


def test_a_store_that_is_a_submodule_is_left_where_it_is(repository, tmp_path):
    memories = Project.create(tmp_path / "memories")
    memories.commit({"rules/brief.md": memory_file("brief", "Be brief.")})
    repository.git("submodule", "add", "--quiet", memories.path, STORE)
    repository.git("commit", "--quiet", "-m", "Add memory")
    assert "submodule" in repository.engram("init", "--shared", "-a", "--no-model", code=2).stderr
    assert repository.is_clean()
    assert repository.loaded("--id", "brief") == ["brief"]
