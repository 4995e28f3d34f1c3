"""`status`: the text of what waits, and the one next step."""

from engram.app.doctor import diagnose
from engram.app.first_steps import next_step
from engram.app.link import link
from engram.app.status import status, status_text
from engram.approval.queue import enqueue
from engram.approval.requests import Candidate
from engram.stores.session import open_session
from tests.support import STORE, made_up, memory_file


def step(project):
    session = open_session(project.path)
    found = next_step(session, status(session))
    return found and " ".join(found.command.split()[:2])


def text(project):
    return status_text(status(open_session(project.path)))


def queue(project, *texts):
    enqueue(open_session(project.path).workspace, [Candidate("rule", one) for one in texts], "asked")


def test_it_shows_what_waits_and_ends_with_the_next_step(project):
    queue(project, "Pin every image.")
    lines = project.engram("status").stdout.splitlines()
    assert "    rule: Pin every image." in lines
    assert lines[-1].startswith("Next: `engram review`")
    data = project.data("status")
    assert data["stores"][0]["queued"][0]["texts"] == ["rule: Pin every image."]
    assert data["next"]["command"] == "engram review"


def test_a_long_queue_is_cut_short(project):
    for number in range(30):
        queue(project, *(f"Rule {number}.{part} " + "word\n" * 500 for part in range(5)))
    shown = text(project)
    assert len(shown) < 7000
    assert "and 20 more" in shown


def test_a_hand_edit_shows_no_control_character_or_credential(project):
    token = "ghp_" + made_up(36)
    project.write({f"{STORE}/rules/odd.md": memory_file("odd", f"Clear \x1b[2J with {token} now.")})
    shown = text(project)
    assert "Clear <U+001B>[2J with" in shown
    assert token not in shown


def test_one_memory_is_counted_in_the_singular(project):
    project.commit_memories({"rules/pin.md": memory_file("pin", "Pin every image.")})
    assert text(project).startswith("workspace: 1 memory (1 rule)")


def test_a_bare_repository_needs_init(repository):
    assert step(repository) == "engram init"


def test_keeping_ones_files_is_a_finished_set_up(project):
    project.commit({"CLAUDE.md": "## Testing\n\nAlways run the tests before a push.\n"})
    assert step(project) == "engram link"
    link(open_session(project.path), ["claude"])
    assert step(project) is None


def test_an_import_is_the_next_step_only_for_an_agent_that_does_not_read_the_guidance(project):
    project.commit({"CLAUDE.md": "## Testing\n\nAlways run the tests before a push.\n"})
    link(open_session(project.path), ["claude", "codex"])
    assert step(project) == "engram take-control"
    project.engram("take-control", "-a")
    assert step(project) is None


def test_a_fresh_clone_needs_init(project, tmp_path):
    clone = project.clone(tmp_path / "clone")
    assert step(clone) == "engram init"
    clone.engram("init", "--no-model")
    assert step(clone) == "engram link"


def test_a_conflict_comes_before_the_queue(project):
    project.commit_memories({"rules/pin.md": memory_file("pin", "Retry 3 times.")})
    project.git("switch", "-c", "other")
    project.commit_memories({"rules/pin.md": memory_file("pin", "Retry 5 times.")})
    project.git("switch", "main")
    project.commit_memories({"rules/pin.md": memory_file("pin", "Retry 7 times.")})
    queue(project, "Pin every image.")
    project.git("merge", "other", code=1)
    assert step(project) == "engram resolve-conflicts"


def test_approvals_on_the_memory_branch_need_publishing(project, tmp_path):
    clone = project.clone(tmp_path / "clone")
    clone.engram("init", "--no-model")
    clone.engram("config", "set", "commit.branch", "memory")
    clone.save("Pin every image.")
    assert step(clone) == "engram publish"


def test_a_source_that_has_changed_since_its_import_is_named(project):
    project.commit({"AGENTS.md": "## Testing\n\nAlways run the tests before a push.\n"})
    project.engram("take-control", "-a")
    project.write({"AGENTS.md": "## Testing\n\nNever run the tests by hand.\n"})
    message = "AGENTS.md has changed since it was imported"
    assert message in text(project)
    assert step(project) == "engram take-control"
    assert message in [finding.message for finding in diagnose(open_session(project.path))]


def test_a_file_whose_text_was_moved_is_not_offered_again(project):
    project.commit({"AGENTS.md": "## Testing\n\nAlways run the tests.\n\n## Logs\n\nNever log emails.\n"})
    project.engram("take-control", "-a", "--move")
    assert project.git("log", "-1", "--format=%s").endswith("move guidance out of AGENTS.md")
    assert step(project) == "engram link"
