"""Protected paths, branches, required steps and a large guidance file, in every real client."""

import pytest

from tests.clients import driving, more_driving
from tests.support import memory_file

pytestmark = pytest.mark.clients
CLIENTS = driving.CLIENTS | more_driving.CLIENTS
DUE = "src/app.py changed, so"


def only(*names):
    return pytest.mark.parametrize("unlinked", names, indirect=True)


@pytest.fixture(params=CLIENTS)
def unlinked(request, programs, project, home):
    project.commit({"src/app.py": "x = 1\n", "dist/app.js": "x = 1\n", "CHANGELOG.md": "None\n", "check.sh": "true\n"})
    return CLIENTS[request.param](programs, project, home)


def add_rule(project, text, fields):
    project.commit_memories({"rules/checked.md": memory_file("checked", text, fields=fields)})


def change(client, name):
    return client.read(name), client.edit(name, "x = 1", "x = 2")


def test_a_protected_file_is_written_by_a_generator_and_not_by_an_edit(client, project):
    add_rule(project, "The build writes dist.", "protect: ['dist/**']\n")
    client.approve()
    last = client.chat("Go on", *change(client, "dist/app.js"), client.shell("cp src/app.py dist/built.js"))[-1]
    assert "dist/app.js is protected: The build writes dist." in last
    assert (project.path / "dist/app.js").read_text() == "x = 1\n"
    assert (project.path / "dist/built.js").exists()


def test_an_edit_is_refused_on_main_and_made_on_a_branch(client, project):
    add_rule(project, "Never work on main.", "protect: ['**']\non_branch: [main]\n")
    client.approve()
    last = client.chat("Go on", *change(client, "src/app.py"))[-1]
    assert "src/app.py is protected: Never work on main." in last
    assert (project.path / "src/app.py").read_text() == "x = 1\n"

    project.git("switch", "-c", "side")
    client.chat("Go on", *change(client, "src/app.py"))
    assert (project.path / "src/app.py").read_text() == "x = 2\n"


def test_a_command_waits_once_for_the_step_that_is_due_before_it(client, project):
    add_rule(project, "Check before you ship.", "require_command: ['^sh check']\nbefore: ['^mkdir']\n")
    client.approve()
    steps = [client.shell(command) for command in ("mkdir early", "sh check.sh", "mkdir late")]
    requests = client.chat("Go on", *change(client, "src/app.py"), *steps)
    assert [DUE in request for request in requests[2:4]] == [False, True]
    assert requests[-1].count(DUE) == requests[3].count(DUE)
    assert not (project.path / "early").exists()
    assert (project.path / "late").exists()


@pytest.mark.parametrize("fields", ["require_command: ['^sh check']\n", "require_change: [CHANGELOG.md]\n"])
def test_a_turn_that_owes_a_step_is_handed_back_once(client, project, fields):
    add_rule(project, "Finish the job.", fields)
    client.stay_open()
    client.approve()
    requests = client.chat("Go on", *change(client, "src/app.py"))
    assert [DUE in request for request in requests] == [False, False, False, True]


def test_a_turn_that_took_its_steps_ends_in_silence(client, project):
    add_rule(project, "Finish the job.", "require_command: ['^sh check']\nrequire_change: [CHANGELOG.md]\n")
    client.stay_open()
    client.approve()
    noting = client.read("CHANGELOG.md"), client.edit("CHANGELOG.md", "None", "Two")
    requests = client.chat("Go on", *change(client, "src/app.py"), *noting, client.shell("sh check.sh"))
    assert len(requests) == 6
    assert "changed, so" not in requests[-1]


@only("claude")
@pytest.mark.parametrize("isolation", [{}, {"isolation": "worktree"}], ids=["in place", "worktree"])
def test_a_background_subagent_answers_for_its_own_work(client, project, isolation):
    add_rule(project, "Finish the job.", "forbid: ['print\\(']\nrequire_command: ['^sh check']\n")
    client.approve()
    ((tool, task),) = client.delegate()
    del task["run_in_background"]
    work = [client.shell("sleep 3"), client.shell("sed -i 's/x = /print(/' src/app.py")]
    client.chat("Go on", (tool, task | isolation), subagent=work)
    assert ["src/app.py:1: Finish the job." in request for request in client.subagent_requests] == [False] * 3 + [True]
    assert DUE in client.subagent_requests[-1]


def test_a_moved_root_file_of_sixty_kilobytes_has_come_in_order_before_an_edit_lands(client, project):
    lines = [
        f"- Ledger {number // 20} keeps column {number} in the order that the auditors once gave."
        for number in range(900)
    ]
    sections = [f"## Ledger {start // 20}\n\n" + "\n".join(lines[start : start + 20]) for start in range(0, 900, 20)]
    guidance = "\n\n".join(sections) + "\n"
    assert len(guidance) > 60_000
    project.commit({"CLAUDE.md": guidance})
    project.engram("take-control", "--move", "--accept-all", "--file", "CLAUDE.md")
    assert lines[0] not in (project.path / "CLAUDE.md").read_text()
    client.approve()
    reading, editing = change(client, "src/app.py")
    requests = client.chat("Go on", reading, editing)
    tries = 0
    while (project.path / "src/app.py").read_text() == "x = 1\n":
        tries += 3
        assert tries < 12
        requests = client.chat("Go on", reading, *[editing] * tries)
    assert {requests[-1].count(line) for line in lines} == {1}
    places = [requests[-1].index(line) for line in lines]
    assert places == sorted(places)
    if client.name == "claude":
        assert lines[-1] in requests[0]
