"""Names that the memory branch cannot have."""

import json

import pytest

from engram.app.config import configure
from engram.app.publish import publish
from engram.errors import UsageError
from engram.stores.session import open_session

UNFIT = ["HEAD", "memory/", "memory.lock", "main/memory", "origin/main", "refs/heads/memory"]


@pytest.fixture
def with_remote(project):
    project.git("remote", "add", "origin", "../origin.git")
    return project


def set_by_hand(project, name):
    project.write({".git/engram/settings.json": json.dumps({"commit": {"branch": name}})})


@pytest.mark.parametrize("name", UNFIT)
def test_the_setting_refuses_it(with_remote, name):
    with pytest.raises(UsageError, match="another name"):
        configure(open_session(with_remote.path), {"commit.branch": name})


@pytest.mark.parametrize("name", UNFIT)
def test_publish_names_the_setting(with_remote, name):
    set_by_hand(with_remote, name)
    with pytest.raises(UsageError, match=r"commit\.branch"):
        publish(open_session(with_remote.path), timeout=None)


def test_no_local_branch_is_made_that_hides_a_remote_one(with_remote):
    set_by_hand(with_remote, "origin/main")
    with_remote.engram("save", "rule", "Bake the bread first.", "--accept-all", code=3)
    assert with_remote.git("branch", "--format=%(refname)") == "refs/heads/main"
