"""`why`, `log`, `undo`, `archive` and `restore`."""

import pytest

from engram.app.archive import list_archived
from engram.stores.session import open_session
from tests.support import STORE, memory_file


def methods(project, name):
    return {one["statement"]: (one["author"], one["method"]) for one in project.data("why", name)["statements"]}


def test_why_names_who_and_how_for_each_statement(project):
    name = project.save("Retry invoices.")
    project.engram("ss", "-a", f"rule: Log each failure. | UPDATE: {name}", env={"GIT_AUTHOR_NAME": "Second User"})
    assert methods(project, name) == {
        "Retry invoices.": ("Test User", "piped"),
        "Log each failure.": ("Second User", "accept-all"),
    }
    file = project.store / f"rules/{name}.md"
    file.write_text(file.read_text() + "- Slipped in.\n")
    project.git("commit", "-a", "--amend", "--no-edit")
    assert methods(project, name)["Slipped in."] == ("Second User", "unknown")
    assert project.head()[:8] in project.engram("why", name).stdout


def test_log_follows_a_memory_into_the_archive(project):
    name = project.save("Retry invoices.")
    project.save("Sign tags.")
    project.engram("archive", "-a", "--reason", "Old.", name)
    subjects = [one["subject"] for one in project.data("log", name)["entries"]]
    assert subjects == [f"docs(engram): {verb} rule {name}" for verb in ("archive", "add")]
    assert len(project.data("log")["entries"]) == 4
    project.engram("undo", "-a")
    assert project.loaded("invoices") == [name]


def test_undo_reverses_store_paths_only_and_keeps_later_changes(project):
    name = project.save("Retry invoices.")
    file = project.store / f"rules/{name}.md"
    project.commit({f"{STORE}/rules/{name}.md": file.read_text() + "- Mistaken.\n", "app.py": "pass\n"})
    mixed = project.head()
    project.engram("ss", "-a", f"rule: Log each failure. | UPDATE: {name}")
    project.engram("undo", mixed[:10], stdin="A\n")
    assert file.read_text().endswith("- Retry invoices.\n- Log each failure.\n")
    assert (project.path / "app.py").exists()
    assert project.is_clean()
    assert "changed again" in project.engram("undo", "-a", f"{mixed}~1", code=4).stderr


def test_verify_signed_passes_only_commits_by_allowed_signers(project, tmp_path):
    project.save("Unsigned at first.")
    start = project.head()
    key = tmp_path / "key"
    project.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    for name, value in {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key}.items():
        project.git("config", name, value)
    name = project.save("Sign tags.")
    assert "is unsigned" in project.engram("verify", "--signed", code=4).stdout
    project.engram("verify", "--signed", "--range", f"{start}..HEAD")
    signers = tmp_path / "signers"
    signers.write_text(f"test@example.com {key.with_suffix('.pub').read_text()}")
    project.git("config", "gpg.ssh.allowedSignersFile", signers)
    assert project.data("why", name)["statements"][0]["signature"] == "verified"
    signers.write_text("")
    project.engram("verify", "--signed", "--range", f"{start}..HEAD", code=4)


def test_archive_names_dependants_and_restore_returns_the_bytes(project):
    base = project.save("Use pnpm.")
    user = project.save(f"Commit the lockfile. | DEPENDS_ON: {base}")
    original = (project.store / f"rules/{base}.md").read_bytes()
    assert user in project.engram("archive", "--reason", "Moved to npm.", f"rules/{base}.md", stdin="A\n").stdout
    assert project.loaded("pnpm lockfile") == [user]
    assert project.data("list", "--archived")["entries"][0]["reason"] == "Moved to npm."
    assert "does not exist" in project.engram("verify", code=4).stdout
    project.engram("restore", "-a", base)
    assert (project.store / f"rules/{base}.md").read_bytes() == original
    assert project.is_clean()
    assert project.data("list", "--archived")["count"] == 0


def test_approvals_that_no_branch_holds_are_listed_and_restored(project):
    start = project.head()
    name = project.save("Pin every image.")
    project.git("commit", "--amend", "-m", "Squashed")
    assert project.data("status")["stores"][0]["unheld_approvals"] == []
    project.git("reset", "--hard", start)
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("gc", "--prune=now")
    assert f"engram restore {name}" in project.engram("status").stdout
    project.engram("restore", "-a")
    assert project.loaded("image") == [name]
    assert project.data("status")["stores"][0]["unheld_approvals"] == []


def test_restoring_a_lost_update_keeps_what_was_approved_since(project):
    name = project.save("Retry invoices.")
    project.engram("ss", "-a", f"rule: Log each failure. | UPDATE: {name}")
    project.git("reset", "--hard", "HEAD~1")
    project.engram("ss", "-a", f"rule: Page the owner. | UPDATE: {name}")
    project.engram("restore", "-a", name)
    assert project.data("show", name)["text"].endswith("- Retry invoices.\n- Page the owner.\n- Log each failure.\n")


def test_undo_with_an_id_leaves_the_rest_of_its_commit(project):
    lines = ("TYPE: rule | TEXT: Pin every dependency. | ID: pin", "TYPE: rule | TEXT: Sign every tag. | ID: sign")
    project.engram("ss", "-a", *lines)
    project.engram("undo", "-a", "pin")
    assert not (project.store / "rules/pin.md").exists()
    assert (project.store / "rules/sign.md").exists()


def test_undo_with_an_id_brings_one_memory_back_from_a_shared_archival(project):
    project.commit_memories({f"rules/{name}.md": memory_file(name, f"Keep {name}.") for name in ("pin", "sign")})
    project.engram("archive", "-a", "--reason", "Old.", "pin", "sign")
    project.engram("undo", "-a", "pin")
    assert (project.store / "rules/pin.md").exists()
    assert [one["id"] for one in project.data("list", "--archived")["entries"]] == ["sign"]


def test_undo_takes_the_id_of_a_removed_memory_before_a_branch_of_that_name(project):
    project.commit_memories({"rules/deploy.md": memory_file("deploy", "Deploy on Monday.")})
    project.engram("undo", "-a")
    project.commit_memories({"rules/sign.md": memory_file("sign", "Sign tags.")})
    project.git("branch", "deploy")
    project.engram("undo", "-a", "deploy")
    assert (project.store / "rules/sign.md").exists()
    assert (project.store / "rules/deploy.md").exists()


def test_undo_of_a_global_id_leaves_its_workspace_namesake(project):
    project.save("Answer briefly. | ID: style", "--scope", "global")
    project.commit_memories({"rules/style.md": memory_file("style", "Use tabs.")})
    project.engram("undo", "-a", "global:style")
    assert (project.store / "rules/style.md").exists()


@pytest.mark.parametrize("target", [(), ("pin",), ("HEAD",)])
def test_undo_refuses_history_that_a_shallow_clone_lacks(project, tmp_path, target):
    for name in ("pin", "sign"):
        project.commit_memories({f"rules/{name}.md": memory_file(name, f"Keep {name}.")})
    clone = project.clone(tmp_path / "shallow", "--depth", "1")
    assert "git fetch --unshallow" in clone.engram("undo", "-a", *target, code=1).stderr
    assert clone.head() == project.head()


def test_undo_names_what_depends_on_a_memory_that_it_removes(project):
    project.commit_memories({"rules/pin.md": memory_file("pin", "Pin every dependency.")})
    project.commit_memories({"rules/lock.md": memory_file("lock", "Lock it.", fields="depends_on: [pin]\n")})
    assert "these depend on it: lock" in project.engram("undo", "-a", "pin").stdout


def archive_copies(project, *folders):
    for number, folder in enumerate(folders, 1):
        project.commit_memories({f"{folder}/cache.md": f"The cache is copy {number}.\n"})
        project.engram("archive", "-a", "cache", "--reason", "Old.")


@pytest.mark.parametrize("folders", [("knowledge", "knowledge", "knowledge"), ("knowledge", "rules")])
def test_restore_brings_back_the_copy_archived_last_and_names_the_others(project, folders):
    archive_copies(project, *folders)
    shown = project.engram("restore", "-a", "cache").stdout
    assert (project.store / folders[-1] / "cache.md").read_text() == f"The cache is copy {len(folders)}.\n"
    assert "archive/knowledge/cache.md" in shown


def test_restore_with_a_path_brings_back_that_file(project):
    archive_copies(project, "knowledge", "knowledge")
    project.engram("restore", "-a", f"{STORE}/archive/knowledge/cache.md")
    assert (project.store / "knowledge/cache.md").read_text() == "The cache is copy 1.\n"


def test_why_answers_though_the_list_of_commits_to_ignore_is_missing(project):
    name = project.save("Sign tags.")
    project.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs")
    assert methods(project, name) == {"Sign tags.": ("Test User", "piped")}


def test_a_file_whose_lines_end_in_cr_alone_reads_as_a_clean_one(project):
    project.write({f"{STORE}/rules/cr.md": memory_file("tags", "Sign tags.").replace("\n", "\r")})
    project.engram("review", "-a")
    assert project.loaded("sign tags") == ["tags"]
    assert methods(project, "tags") == {"Sign tags.": ("Test User", "accept-all")}


def test_undo_takes_other_line_endings_for_no_change(project):
    text = memory_file("pin", "Pin every dependency.")
    project.commit_memories({"rules/pin.md": text})
    project.commit_memories({"rules/pin.md": "\ufeff" + text.replace("\n", "\r\n")})
    project.engram("undo", "-a", "HEAD~1")
    assert not (project.store / "rules/pin.md").exists()


def test_undo_of_what_is_undone_says_so(project):
    project.save("Sign tags.")
    project.engram("undo", "-a")
    assert "taken back already" in project.engram("undo", "-a", "HEAD~1", code=1).stderr


def test_undo_with_an_empty_id_undoes_nothing(project):
    project.save("Sign tags.")
    assert "the id is empty" in project.engram("undo", "-a", "", code=2).stderr


def test_a_shallow_clone_credits_nobody_with_what_it_cannot_see(project, tmp_path):
    for name in ("pin", "sign"):
        project.commit_memories({f"rules/{name}.md": memory_file(name, f"Keep {name}.")})
    clone = project.clone(tmp_path / "shallow", "--depth", "1")
    assert methods(clone, "pin") == {"Keep pin.": ("unknown", "shallow")}
    assert "git fetch --unshallow" in clone.engram("log", "pin").stdout


def test_archive_takes_one_memory_under_two_names(project):
    project.commit_memories({"rules/pin.md": memory_file("pin", "Pin every dependency.")})
    project.engram("archive", "-a", "--reason", "Old.", "PIN", "rules/pin.md")
    assert (project.store / "archive/rules/pin.md").exists()


def test_archive_of_a_global_id_leaves_an_invalid_workspace_namesake(project):
    project.engram("save", "rule", "-a", "--scope", "global", "Pin every dependency. | ID: pin")
    project.commit_memories({"rules/pin.md": "---\nunclosed\n"})
    project.engram("archive", "-a", "--reason", "Old.", "global:pin")
    assert (project.store / "rules/pin.md").exists()
    assert [one.scope for one in list_archived(open_session(project.path), None)] == ["global"]


@pytest.mark.parametrize(("path", "name"), [("workflows/ship.md", "ship"), ("rules/ci/Ship.md", "rules/ci/Ship.md")])
def test_undo_finds_a_deleted_memory_that_was_put_in_place_by_hand(project, path, name):
    project.commit_memories({path: "Ship on Monday.\n"})
    project.git("rm", "--quiet", f"{STORE}/{path}")
    project.git("commit", "--quiet", "-m", "Delete it")
    project.engram("undo", "-a", name)
    assert (project.store / path).read_text() == "Ship on Monday.\n"
