"""Store files pass through git's clean and smudge filters, like any committed file."""

import codecs
import shutil
import sys
import time

import pytest

from engram.git.filters import Attributes, repository_at
from tests.support import STORE, memory_file

ROT13 = "tr A-Za-z N-ZA-Mn-za-m"
CACHE = f"{STORE}/knowledge/cache.md"


def set_up_filter(project, name="rot"):
    project.git("config", f"filter.{name}.clean", ROT13)
    project.git("config", f"filter.{name}.smudge", ROT13)


@pytest.fixture
def filtered(project):
    set_up_filter(project)
    project.commit({".gitattributes": f"{STORE}/*/**/*.md filter=rot\n"})
    project.commit_memories({"knowledge/cache.md": memory_file("cache", "The cache is Redis.", "knowledge")})
    return project


def stored(project, path=CACHE):
    return codecs.decode(project.git("cat-file", "blob", f"HEAD:{path}"), "rot13")


def test_a_save_is_cleaned_in_the_commit_and_plain_in_the_work_tree(filtered):
    filtered.save("The queue is Kafka. | ID: queue", kind="knowledge")
    assert "The queue is Kafka." in stored(filtered, f"{STORE}/knowledge/queue.md")
    assert "The queue is Kafka." in (filtered.store / "knowledge/queue.md").read_text()
    assert "Kafka" not in filtered.all_objects()
    assert filtered.is_clean()
    assert filtered.data("why", "queue")["statements"][0]["method"] == "piped"


def test_a_file_that_git_committed_is_served_as_its_text(filtered):
    assert "The cache is Redis." in filtered.engram("load", "cache").stdout


@pytest.mark.parametrize("has_driver", [True, False])
def test_a_merge_reads_and_writes_through_the_filter(filtered, has_driver):
    if has_driver:
        filtered.engram("install-hooks")
    start = (filtered.path / CACHE).read_text()
    filtered.git("switch", "--quiet", "-c", "other")
    filtered.commit({CACHE: f"{start}- Keys are hashed.\n"})
    filtered.git("switch", "--quiet", "main")
    filtered.commit({CACHE: f"{start}- It runs alone.\n"})
    filtered.git("merge", "--no-commit", "other", code=int(not has_driver))
    filtered.engram("resolve-conflicts", "-a")
    filtered.git("commit", "--no-edit")
    assert stored(filtered) == f"{start}- It runs alone.\n- Keys are hashed."
    assert filtered.is_clean()


def test_a_clone_without_the_filter_commits_no_bare_text(filtered, tmp_path):
    clone = filtered.clone(tmp_path / "clone")
    done = clone.engram("save", "knowledge", "-a", "The queue is Kafka.", code=None)
    assert "git filter 'rot'" in done.stdout + done.stderr
    assert "Kafka" not in clone.all_objects()


def test_encrypted_text_is_not_archived_in_the_clear(project):
    set_up_filter(project, "crypt")
    project.commit({".gitattributes": f"{STORE}/knowledge/*.md filter=crypt\n"})
    project.save("The queue is Kafka. | ID: queue", kind="knowledge")
    done = project.engram("archive", "-a", "queue", "--reason", "Old.", code=None)
    assert "would not be encrypted" in done.stdout + done.stderr
    assert "Kafka" not in project.all_objects()


def test_settings_are_read_through_the_filter(project):
    set_up_filter(project)
    project.commit(
        {".gitattributes": "*.json filter=rot\n", f"{STORE}/engram.config.json": '{"commit": {"prefix": "ACME"}}'}
    )
    project.save("Sign tags.")
    assert project.git("log", "-1", "--format=%s").startswith("ACME")


@pytest.mark.parametrize(
    ("file", "pattern"),
    [
        (".gitattributes", "*.md"),
        (".gitattributes", "/.agents/**"),
        (".gitattributes", "**/knowledge/**/c[[:alpha:]]che.md"),
        (".gitattributes", f'"{CACHE}"'),
        (f"{STORE}/knowledge/.gitattributes", "/cache.md"),
        (".git/info/attributes", "cache.*"),
        ("../home/.config/git/attributes", "*"),
        ("../home/mine", "*.md"),
    ],
)
def test_a_filter_is_noticed_wherever_git_finds_it(repository, home, file, pattern):
    if file.endswith("mine"):
        (home / "included").write_text("[core]\n\tattributesFile = ~/mine\n")
        repository.git("config", "--global", "include.path", "included")
    repository.write({file: f"{pattern} filter=rot\n"})
    assert repository.git("check-attr", "filter", CACHE).endswith("rot")
    assert Attributes(repository_at(repository.path)).may_filter(CACHE)


def test_filters_on_other_files_need_no_question_to_git(repository):
    repository.write({".gitattributes": "*.psd filter=lfs\nassets/** filter=lfs\n# *.md filter=lfs\n*.md text\n"})
    assert not Attributes(repository_at(repository.path)).may_filter(CACHE)


@pytest.mark.parametrize(
    ("program", "set_up", "stored_start"),
    [("git-crypt", ("init",), b"\0GITCRYPT"), ("git-lfs", ("install", "--local"), b"version https://git-lfs")],
)
def test_the_real_filters(project, program, set_up, stored_start):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    project.run(program, *set_up)
    name = program.replace("git-lfs", "lfs")
    project.commit({".gitattributes": f"{STORE}/**/*.md filter={name} diff={name}\n"})
    project.save("The queue is Kafka. | ID: queue", kind="knowledge")
    blob = project.git("rev-parse", f"HEAD:{STORE}/knowledge/queue.md")
    assert (project.path / project.git("unpack-file", blob)).read_bytes().startswith(stored_start)
    assert "The queue is Kafka." in project.engram("load", "queue").stdout
    assert project.data("why", "queue")["statements"][0]["method"] == "piped"


def test_asking_for_a_locked_memory_names_the_lock(project):
    project.commit_memories({"rules/fridays.md": b"\0GITCRYPT\0ciphertext"})
    assert "git-crypt unlock" in project.engram("load", "--id", "fridays", code=1).stderr


def test_a_hand_edit_is_approved_and_undone_through_the_filter(filtered):
    filtered.write({CACHE: memory_file("cache", "The cache is Valkey.", "knowledge")})
    filtered.engram("review", "-a")
    assert "The cache is Valkey." in stored(filtered)
    filtered.engram("undo", "-a", "cache")
    assert "The cache is Redis." in stored(filtered)
    assert filtered.is_clean()


def test_show_update_archive_restore_and_verify_see_the_text(filtered):
    filtered.engram("save", "knowledge", "-a", "Keys are hashed. | ADD_TO: cache")
    filtered.engram("archive", "-a", "cache", "--reason", "Old.")
    filtered.engram("restore", "-a", "cache")
    filtered.engram("verify")
    assert stored(filtered).endswith("- The cache is Redis.\n- Keys are hashed.")
    assert "The cache is Redis." in filtered.engram("export", "--format", "json").stdout


def test_show_gives_the_text(filtered):
    assert "- The cache is Redis." in filtered.engram("show", "cache").stdout


def test_memories_are_read_again_once_the_filter_is_set_up(filtered, tmp_path):
    clone = filtered.clone(tmp_path / "clone")
    assert "Redis" not in clone.engram("load", "--id", "cache").stdout
    set_up_filter(clone)
    assert "The cache is Redis." in clone.engram("load", "--id", "cache").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_during_a_slow_checkout_leaves_no_lock_behind(filtered):
    interrupted = (
        "import os, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "os.environ['CALLER'] = str(os.getpid()); from engram.main import main; main()"
    )
    while_locked = "[ ! -e .git/index.lock ] || { kill -INT $CALLER; sleep 2; }"
    filtered.git("config", "filter.rot.smudge", f"{while_locked}; {ROT13}")
    filtered.run(sys.executable, "-c", interrupted, "save", "-a", "knowledge", "Mail goes out hourly.", code=130)
    lock = filtered.path / ".git/index.lock"
    deadline = time.monotonic() + 30
    while lock.exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not lock.exists()
    set_up_filter(filtered)
    filtered.engram("list")
    assert filtered.is_clean()
