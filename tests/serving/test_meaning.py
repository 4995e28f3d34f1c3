"""Routing with the real embedding model. These skip where it cannot be fetched."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from filelock import FileLock

from benchmarks.agents import Server, hook_output
from benchmarks.quality import labelled
from benchmarks.stores import ROUTING, files_of, read_jsonl
from engram.serving.meaning import has_all_vectors
from engram.stores.session import open_session
from tests.support import Project

_OUTSIDE = dict(os.environ) | {"HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))}
FACTS = (
    "knowledge: Each shopper may buy a limited sneaker once; we lock the stock row. | TITLE: Overselling\n"
    "knowledge: The office dog is called Biscuit and visits on Fridays. | TITLE: Dog\n"
    "rule: Never commit secrets to the repository. | TITLE: Secrets"
)


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    command = [sys.executable, "-m", "engram", "rebuild-index"]
    fetched = subprocess.run(
        command, cwd=folder, env=_OUTSIDE | {"ENGRAM_CONFIG_DIR": str(folder)}, capture_output=True, text=True
    )
    if not list(folder.glob("models/*/tokenizer.json")):
        pytest.skip(f"the model is not available: {fetched.stderr.strip()}")
    return folder / "models"


@pytest.fixture
def with_model(project, home, model_folder):
    (home / ".engram/models").symlink_to(model_folder)
    return project


def wait_for_vectors(project):
    for _ in range(600):
        if has_all_vectors(open_session(project.path)):
            return
        time.sleep(0.1)
    pytest.fail("the vectors never came")


def vector_file(project):
    (file,) = (project.path / ".git/engram").glob("*.vectors")
    return file


def test_the_team_set_meets_the_routing_targets(with_model, tmp_path):
    memories, cases = labelled("team")
    with_model.commit(files_of(memories))
    (tmp_path / "cases.json").write_text(json.dumps([case._asdict() for case in cases]))
    bars = ("--min-recall=0.68", "--min-precision=0.35", "--min-silence=0.8")
    figures = with_model.data("benchmark", tmp_path / "cases.json", *bars)
    assert figures["recall_with_see_also"] >= 0.8
    assert figures["by_kind"]["korean"]["recall"] >= 0.8


def test_meaning_alone_points_and_searches_but_loads_nothing(with_model, home):
    with_model.engram("ss", "-a", FACTS)
    wait_for_vectors(with_model)
    data = with_model.data("load", "what is the puppy's name")
    assert (data["entries"], data["see_also"][0]["id"]) == ([], "dog")
    assert with_model.data("search", "puppy")["results"][0]["id"] == "dog"
    assert "no shared word" in with_model.engram("load", "--dry-run", "what is the puppy's name").stdout
    assert not list(home.rglob("*onnxruntime*")), "onnxruntime's usage reporting must be off"
    with_model.engram("config", "set", "vector.enabled", "false")
    assert with_model.data("search", "puppy")["count"] == 0


def test_decisive_words_and_small_talk_leave_the_model_asleep(with_model):
    with_model.engram("ss", "-a", FACTS)
    wait_for_vectors(with_model)
    for task, wakes in (("office dog", False), ("thanks, go on", False), ("a puppy", True)):
        imports = with_model.run(sys.executable, "-X", "importtime", "-m", "engram", "load", task).stderr
        assert (" onnxruntime" in imports) == wakes


def test_a_paraphrase_is_a_duplicate_hint(with_model):
    with_model.save("Purchases can be sent back within a fortnight.")
    wait_for_vectors(with_model)
    with_model.engram("save", "-a", "rule", "A purchase may be returned within a fortnight of delivery.", code=3)


def test_vectors_are_shared_by_worktrees_and_mend_themselves(with_model, tmp_path):
    with_model.engram("ss", "-a", FACTS)
    wait_for_vectors(with_model)
    whole = vector_file(with_model).read_bytes()
    with_model.git("worktree", "add", "-b", "side", tmp_path / "side")
    side = Project(tmp_path / "side")
    side.engram("archive", "-a", "--reason", "Gone.", "dog")
    wait_for_vectors(side)
    assert (vector_file(with_model).read_bytes(), side.data("search", "puppy")["count"]) == (whole, 0)
    for damaged in (whole[:500], b"\xff" * len(whole)):
        with FileLock(vector_file(with_model).with_suffix(".lock")):  # the last round's embedder may still be writing
            vector_file(with_model).write_bytes(damaged)
        assert with_model.loaded("office dog") == ["dog"]
        with_model.engram("rebuild-index")
        assert with_model.data("search", "puppy")["results"][0]["id"] == "dog"


def test_offline_and_with_a_damaged_model_words_still_work(repository, tmp_path):
    assert "words only" in repository.engram("init").stdout
    assert "words only" in repository.engram("status").stdout
    repository.write({"model/tokenizer.json": "{", "model/model.onnx": "x"})
    repository.engram("config", "set", "vector.model", "model")
    assert repository.loaded(f"{repository.save('Sign release tags.')} for the fleet") == ["sign-release-tags"]
    assert "is damaged" in repository.engram("rebuild-index", code=1).stderr


def test_benchmark_guards_routing(project, tmp_path):
    name = project.save("Sign release tags.")
    cases = [
        {"query": "release", "expect": [f"rules/{name}.md"]},
        {"query": "zebra", "expect": [name]},
        {"query": "hi", "expect": []},
    ]
    (tmp_path / "cases.jsonl").write_text("\ufeff" + "\r\n".join(map(json.dumps, cases)))
    figures = project.data("benchmark", tmp_path / "cases.jsonl", "--min-recall=0.6", code=4)
    assert (figures["recall"], figures["precision"], figures["silence"]) == (0.5, 0.5, 1)


def test_one_form_with_other_names_is_no_paraphrase(with_model):
    with_model.save("Gadget1 needs widget1.")
    wait_for_vectors(with_model)
    with_model.engram("save", "-a", "rule", "Gadget2 needs widget2.")


def test_a_server_whose_chat_ends_while_the_model_loads_exits_cleanly(with_model):
    for seconds in (0.25, 0.3, 0.35, 0.4):
        with Server(with_model.path) as server:
            time.sleep(seconds)
        assert server.process.returncode == 0


def test_a_warm_server_answers_by_meaning_as_a_cold_hook_does(with_model, patient):
    with_model.commit_memories(files_of(read_jsonl(ROUTING / "team/memories.jsonl"), prefix=""))
    with_model.engram("rebuild-index")
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "the basket sum is a penny off"}
    cold = hook_output(with_model.path, prompt)
    with Server(with_model.path) as server:
        before = server.warmed().hooks_answered()
        assert hook_output(with_model.path, prompt) == cold
        assert server.hooks_answered() == before + 1
    with_model.engram("config", "set", "--user", "vector.enabled", "false")
    assert hook_output(with_model.path, prompt) != cold
