"""What every tab and call must do, over plain HTTP."""

import re

from benchmarks.panel import running_panel
from benchmarks.stores import make_store
from tests.support import Project, made_up, memory_file


def test_bad_input_gets_a_cause_and_changes_nothing(project, panel):
    project.commit_memories({"rules/a.md": memory_file("a", "Be brief.")})
    head = project.head()
    for body in ("", "[]", '{"id": 1}'):
        assert panel.request("POST", "/view/review", panel.authorised, body).status == 400
    assert "8 MiB" in panel.request("POST", "/view/review", panel.authorised | {"Content-Length": "9999999"}).text
    for path, fields, cause in (
        ("/view/nothing", {}, "no call"),
        ("/do/approve", {"about": "waiting", "id": "gone"}, "no longer waits"),
        ("/do/approve", {"about": "edit", "id": "../../README.md"}, "no memory"),
        ("/do/approve", {"about": "edit", "id": "a", "version": "old"}, "changed elsewhere"),
        ("/do/approve", {"about": "archive", "id": "a"}, "no longer holds"),
        ("/do/approve", {"about": "new", "0.text": f"Use ghp_{made_up(36)}"}, "Nothing was written"),
        ("/do/set", {"key": "load.limit", "value": "99"}, "1 to 32"),
        ("/do/set", {"key": "vector.model", "value": "x", "layer": "shared"}, "cannot be committed"),
        ("/do/link", {"host": "claude", "verb": "link", "scope": "everywhere"}, "one of workspace, global"),
    ):
        assert cause in panel.call(path, **fields)["error"], fields
    assert panel.call("/do/approve", about="new", **{"0.text": "Never shown."})["stale"]
    for text in ('"', "%_^\\", "\0", "a " * 5000, "-1"):
        panel.view("memories", query=text, prompt=text, page=text)
        panel.view("graph", topic=text)
        for kind in ("command", "path", "error"):
            panel.view("memories", prompt=text, **{"as": kind})
    assert project.head() == head
    assert project.is_clean()


def test_every_tab_works_outside_a_project(home):
    Project(home).save("Answer briefly.")
    with running_panel(home) as panel:
        pages = {tab: panel.view(tab) for tab in ("status", "review", "memories", "graph", "construct", "connect")}
    assert "Answer briefly" in pages["memories"]
    assert "Global memory" in pages["status"]


def test_no_tab_sends_a_large_store_and_paging_reaches_all_of_it(tmp_path):
    with running_panel(make_store(tmp_path / "large", 1000)) as panel:
        for tab, fields in (("review", {}), ("memories", {}), ("memories", {"query": "e"}), ("graph", {})):
            assert len(set(re.findall(r"%2F([\w-]+)\.md", panel.view(tab, **fields)))) <= 160, tab
        pages = (panel.view("memories", page=str(page), id="pnpm-only") for page in range(25))
        assert len({name for page in pages for name in re.findall(r'class="item" href="(.*?)"', page)}) == 1000
        assert "at most 500" in panel.view("change", about="undo", id="HEAD")
