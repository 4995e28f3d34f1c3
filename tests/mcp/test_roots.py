"""Which project the server takes a call to be about."""

import pytest
from mcp.types import ListRootsResult, Root

from engram.mcp.server import session_for
from tests.mcp.test_server import ROUTED, both_versions, talk
from tests.support import Project, memory_file

pytestmark = pytest.mark.filterwarnings("ignore:The roots capability is deprecated")


@both_versions
def test_a_server_started_at_home_follows_the_roots_into_a_worktree(project, home, mode, version):
    worktree = Project(project.path.parent / "work tree 배포")
    project.git("worktree", "add", "--quiet", "-b", "side", worktree.path)
    worktree.commit_memories({"knowledge/refunds.md": memory_file("refunds", ROUTED, "knowledge")})
    folders = []

    async def list_roots(_):
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in folders])

    async def conversation(client, call):
        assert "No project is open" in await call("load", task="refunds settle")
        assert "nothing was queued" in await call("save", True, text="Tag last.", type="rule")
        assert "(global: all your projects)" in await call("save", text="Tag last.", type="rule", scope="global")
        folders.append(project.path)
        assert ROUTED not in await call("load", task="refunds settle")
        assert "(workspace: this project)" in await call("save", text="Bake the bread first.", type="rule")
        folders[0] = worktree.path
        assert ROUTED in await call("load", task="refunds settle")

    talk(Project(home), mode, version, conversation, list_roots_callback=list_roots)


def test_a_home_that_is_a_repository_is_no_project(home):
    Project(home).git("init", "--quiet")
    assert session_for([home.as_uri()], home, None).workspace is None


def test_among_several_roots_the_servers_own_repository_wins(project, tmp_path):
    other = Project.create(tmp_path / "other")
    roots = [other.path.as_uri(), project.path.as_uri()]
    assert session_for(roots, project.path, None).root == project.path


def test_roots_that_are_no_projects_leave_the_server_where_it_started(project, home):
    roots = [home.as_uri(), (home / "gone").as_uri(), "file://elsewhere/srv"]
    assert session_for(roots, project.path, None).root == project.path
