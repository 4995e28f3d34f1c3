"""Made-up stores of any size, with the word frequencies of the routing sets."""

import json
import random
import subprocess
from pathlib import Path

from engram.memory.model import FOLDERS
from engram.stores.store import WORKSPACE_PREFIX

ROUTING = Path(__file__).parent / "routing"
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def read_jsonl(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> str:
    return subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True, check=True).stdout.decode()


def memory_file(memory: dict) -> str:
    lists = "".join(
        f"{name}: {json.dumps(memory[name], ensure_ascii=False)}\n"
        for name in ("tags", "depends_on")
        if memory.get(name)
    )
    header = f"id: {memory['id']}\ntype: {memory['type']}\nconfidence: high\ncreated: 2027-01-01\n{lists}"
    return f"---\n{header}---\n\n# {memory['title']}\n\n## Content\n\n- {memory['text']}\n"


def files_of(memories: list[dict], prefix: str = WORKSPACE_PREFIX) -> dict[str, str]:
    return {f"{prefix}{FOLDERS[memory['type']]}/{memory['id']}.md": memory_file(memory) for memory in memories}


def made_up_memories(count: int, seed: int = 0, sets: tuple[str, ...] = ("team", "pipelines")) -> list[dict]:
    """Words are drawn from real memories, so common ones stay common; one in eight is a name from a long tail."""
    chance = random.Random(seed)
    real = [memory for name in sets for memory in read_jsonl(ROUTING / name / "memories.jsonl")]
    words = [word.strip(".`") or "it" for memory in real for word in memory["text"].split()]
    tags = [tag for memory in real for tag in memory["tags"]]

    def word() -> str:
        if chance.random() > 0.125:
            return chance.choice(words)
        return "".join(random.Random(int(300_000 ** chance.random())).choices(_SYLLABLES, k=4))

    def sentence(length: int) -> str:
        return " ".join(word() for _ in range(length)).capitalize()

    return [
        {
            "id": f"made-{seed}-{number}",
            "type": chance.choice(list(FOLDERS)),
            "title": sentence(5),
            "text": " ".join(f"{sentence(chance.randint(8, 16))}." for _ in range(3)),
            "tags": chance.sample(tags, chance.randint(0, 2)),
            "depends_on": [f"made-{seed}-{chance.randrange(number)}"] if number and chance.random() < 0.1 else [],
        }
        for number in range(count)
    ]


def commit_files(folder: Path, files: dict[str, str], message: str = "Add files") -> None:
    """A commit made by fast-import, which takes seconds where `git add` would take minutes."""
    if not (folder / ".git").exists():
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "init", "--quiet", "--initial-branch=main")
    parent = git(folder, "rev-parse", "--revs-only", "HEAD").strip()
    stream = [f"commit refs/heads/main\ncommitter Bench <bench@example.com> now\ndata {len(message)}\n{message}\n"]
    stream += [f"from {parent}\n"] if parent else []
    stream += [f"M 100644 inline {path}\ndata {len(text.encode())}\n{text}\n" for path, text in files.items()]
    git(folder, "fast-import", "--quiet", "--date-format=now", stdin="".join(stream).encode())
    git(folder, "reset", "--quiet", "--hard")


def make_store(folder: Path, size: int, prefix: str = WORKSPACE_PREFIX, seed: int = 0) -> Path:
    """A repository of `size` memories: the team set first, so that its prompts have answers, then made-up ones."""
    real = (
        [] if seed else [memory | {"depends_on": []} for memory in read_jsonl(ROUTING / "team/memories.jsonl")[:size]]
    )
    commit_files(folder, files_of(real + made_up_memories(size - len(real), seed), prefix))
    return folder
