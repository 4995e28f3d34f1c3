"""Every commit waits for two hooks, and nearly all of their time goes on imports."""

import pytest

from tests.hooks.test_imports import by_engram
from tests.support import memory_file

FOR_JUDGING = {"engram.rules.lines", "engram.app.reindex", "engram.rules.checks", "pygit2", "yaml"}


@pytest.fixture
def project(repository, monkeypatch):
    """One memory cites a folder, a rule guards another, and the index is up to date."""
    for name in ("COVERAGE_PROCESS_START", "COVERAGE_PROCESS_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    repository.commit({"src/api/routes.py": "x = 1\n", "src/other.py": "y = 1\n"})
    repository.commit_memories({"knowledge/api.md": memory_file("api", "The API is in `src/api/`.", "knowledge")})
    guard = memory_file("eval", "Never call eval.", fields="applies_to: [web/**]\nforbid: [eval]\n")
    repository.commit_memories({"rules/eval.md": guard})
    repository.engram("rebuild-index")
    return repository


@pytest.mark.parametrize("hook", ["pre-commit", "post-commit"])
def test_a_commit_that_concerns_no_memory_loads_nothing_to_judge_it(project, hook):
    project.commit({"src/other.py": "y = 3\n"})
    project.write({"src/other.py": "y = 2\n"})
    project.git("add", "src")
    found = by_engram(project, "git-hook", hook)
    assert "engram.index.library" in found
    assert found & FOR_JUDGING == set()


def test_a_commit_that_empties_a_cited_folder_is_judged(project):
    project.git("rm", "src/api/routes.py")
    assert "memory api may be stale" in project.engram("git-hook", "pre-commit").stderr
