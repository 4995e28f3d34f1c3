"""`review`: queued proposals, hand edits and conflicts."""

import pytest

from tests.support import STORE, memory_file


def test_no_answer_queues_and_review_decides(project):
    project.engram("ss", stdin="rule: Pin every image.\nknowledge: Staging is in Oslo.\nworkflow: Tag last.", code=3)
    assert project.data("list")["entries"] == []
    assert project.is_clean()
    assert "Staging is in Oslo." in project.engram("review", "--list").stdout
    project.engram("review", code=3)
    project.engram("review", stdin="A 2\n")
    assert [entry["id"] for entry in project.data("list")["entries"]] == ["staging-is-in-oslo"]
    project.engram("review", stdin="reject\n")
    assert "Nothing waits" in project.engram("review").stdout


def test_a_hand_edit_of_an_executable_memory_is_approved(project):
    path = f"{STORE}/rules/brief.md"
    project.write({path: memory_file("brief", "Be brief.")})
    (project.path / path).chmod(0o755)
    project.git("add", path)
    project.git("commit", "-m", "Add a rule")
    project.write({path: memory_file("brief", "Be brief and kind.")})
    project.engram("review", "-a")
    assert "and kind" in project.git("show", f"HEAD:{path}")
    assert project.is_clean()


def test_an_update_waits_for_a_hand_edit_of_its_file(project):
    name = project.save("Retry invoices 3 times.")
    file = project.store / f"rules/{name}.md"
    edited = file.read_text() + "- Mine, by hand.\n"
    file.write_text(edited)
    before = project.head()
    assert (
        "uncommitted edit"
        in project.engram("ss", "-a", f"rule: Retry invoices 5 times. | UPDATE: {name}", code=3).stdout
    )
    assert project.head() == before
    assert file.read_text() == edited
    project.engram("review", stdin="A\nA\n")
    assert "- Retry invoices 5 times.\n- Mine, by hand.\n" in file.read_text()
    assert project.is_clean()


@pytest.mark.parametrize("command", [["review"], ["repair"], ["rebuild-index"], ["graph", "--rebuild"]])
def test_hand_edits_load_only_once_approved(project, command):
    name = project.save("Retry invoices 3 times.")
    file = project.store / f"rules/{name}.md"
    file.write_text(file.read_text().replace("3 times", "9 times"))
    project.write({f"{STORE}/knowledge/plain.md": "Invoices are sent at noon.\n"})
    served = project.engram("load", "invoices")
    assert "9 times" not in served.stdout
    assert "noon" not in served.stdout
    assert "edit waits" in served.stderr
    project.engram("verify", code=4)
    assert "9 times" in project.engram(*command, code=3 if command == ["review"] else 0).stdout
    project.engram(*command, stdin="A\n")
    served = project.engram("load", "invoices")
    assert "9 times" in served.stdout
    assert "noon" in served.stdout
    assert served.stderr == ""
    assert project.is_clean()
    project.engram("verify")


def test_reject_drops_only_the_named_proposal(project):
    dropped = project.data("save", "rule", "Pin every image.", code=3)["results"][0]["proposal"]
    kept = project.data("save", "rule", "Sign tags.", code=3)["results"][0]["proposal"]
    project.engram("review", "--reject", dropped)
    assert [result["proposal"] for result in project.data("review", "--list")["results"]] == [kept]
    assert "no proposal" in project.engram("review", dropped, code=1).stderr


def test_a_conflict_is_listed_and_the_other_sides_work_is_no_hand_edit(project):
    project.commit_memories({"rules/retries.md": memory_file("retries", "Retry 3 times.")})
    project.git("switch", "--create", "other")
    project.commit_memories(
        {"rules/retries.md": memory_file("retries", "Retry 5 times."), "rules/tags.md": memory_file("tags", "Sign.")}
    )
    project.git("switch", "main")
    project.commit_memories({"rules/retries.md": memory_file("retries", "Retry 7 times.")})
    project.git("merge", "other", code=1)

    listed = project.data("review", "--list")
    assert listed["conflicts"] == [f"{STORE}/rules/retries.md"]
    assert listed["results"] == []
    assert listed["refused"] == []
    assert "engram resolve-conflicts" in project.engram("review", "-a", code=4).stdout

    project.engram("resolve-conflicts", stdin="theirs\n")
    assert "A merge is in progress" in project.engram("review").stdout
    project.git("commit", "--no-edit")
    assert "Nothing waits" in project.engram("review").stdout


def test_two_new_files_with_one_id_hold_up_no_other_edit(project):
    project.save("Retry invoices 3 times.")
    files = {"first": ("twin", "Be brief."), "second": ("twin", "Pin images."), "other": ("other", "Tag last.")}
    project.write({f"{STORE}/rules/{name}.md": memory_file(*memory) for name, memory in files.items()})
    assert "rules/first.md has the same id" in project.engram("review", "-a", code=4).stdout
    assert "Tag last." in project.git("show", f"HEAD:{STORE}/rules/other.md")
