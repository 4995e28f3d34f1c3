"""Routing quality on the labelled sets: `python -m benchmarks.quality [set ...] [--sizes 10,0,10000]`."""

import argparse
import hashlib
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from statistics import fmean

from benchmarks.stores import ROUTING, commit_files, files_of, made_up_memories, read_jsonl
from benchmarks.timing import sealed_home
from engram.app.benchmark import Case, run_cases, summary, summary_by_kind
from engram.app.config import configure
from engram.app.reindex import prepare, prepare_model, wait_for_vectors
from engram.index.library import Library
from engram.serving.meaning import Meaning
from engram.serving.ranking import search
from engram.stores.session import open_session

SETS = ("team", "pipelines", "devices")


def labelled(name: str) -> tuple[list[dict], list[Case]]:
    """With ids that carry no hint."""

    def hidden(ids: list[str]) -> list[str]:
        return [f"m{hashlib.sha256(one.encode()).hexdigest()[:8]}" for one in ids]

    memories = read_jsonl(ROUTING / name / "memories.jsonl")
    return (
        [one | {"id": hidden([one["id"]])[0], "depends_on": hidden(one["depends_on"])} for one in memories],
        [
            Case(one["query"], hidden(one["relevant"]), one["kind"])
            for one in read_jsonl(ROUTING / name / "queries.jsonl")
        ],
    )


def stores_of(name: str, size: int) -> list[tuple[list[dict], list[Case]]]:
    """Size 0 is the set as it is. A larger store is padded with made-up memories in another set's words."""
    memories, cases = labelled(name)
    if not size or size >= len(memories):
        return [
            (
                memories
                + made_up_memories(max(0, size - len(memories)), 1, ("pipelines" if name == "team" else "team",)),
                cases,
            )
        ]
    chance = random.Random(0)
    answerable, silent = [case for case in cases if case.expect], [case for case in cases if not case.expect]
    stores = []
    for start in range(0, len(answerable), 4):
        group = answerable[start : start + 4]
        needed = {name for case in group for name in case.expect}
        shuffled = sorted(chance.sample(memories, len(memories)), key=lambda one: one["id"] not in needed)
        stores.append((shuffled[: max(size, len(needed))], group + chance.sample(silent, 4)))
    return stores


def recall_at_8(cases: list[Case], find) -> float:
    return fmean(len(set(find(case.query)[:8]) & set(case.expect)) / len(case.expect) for case in cases if case.expect)


def search_recalls(library: Library, memories: list[dict], cases: list[Case]) -> str:
    """Beside two baselines: SQLite's own BM25 with Porter stems, and the model alone."""
    meaning = Meaning.of(library)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE docs USING fts5(id UNINDEXED, text, tokenize = porter)")
        rows = [(one["id"], " ".join([one["title"], one["text"], *one["tags"]])) for one in memories]
        database.executemany("INSERT INTO docs VALUES (?, ?)", rows)

        def plain(query: str) -> list[str]:
            terms = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
            return [name for (name,) in database.execute("SELECT id FROM docs(?) ORDER BY rank LIMIT 8", (terms,))]

        finders = {
            "search": lambda query: [match.id for match in search(library, query, 8)],
            "plain BM25": plain,
            "model alone": lambda query: [
                one.memory.id for one in library.fetch(list(meaning.nearest(meaning.embed(query), 8).cosines))
            ],
        }
        return ", ".join(f"{label} {recall_at_8(cases, find):.2f}" for label, find in finders.items())


def row(label: str, figures: dict, woken: str = "") -> str:
    cells = [figures[name] for name in ("recall", "recall_with_see_also", "precision", "silence")]
    shown = " | ".join("-" if cell is None else f"{cell:.2f}" for cell in cells)
    return f"| {label} | {shown} | {figures['tokens']} | {woken} |"


def measure(scratch: Path, name: str, size: int, by_kind: bool) -> None:
    results = {True: [], False: []}
    for number, (memories, cases) in enumerate(stores_of(name, size)):
        folder = scratch / f"{name}-{size}-{number}"
        commit_files(folder, files_of(memories))
        for with_model, found in results.items():
            configure(open_session(folder), {"vector.enabled": with_model})
            session = open_session(folder)
            prepare(session)
            wait_for_vectors(session)
            found.extend(run_cases(Library(session), cases))
            if with_model and not size:
                searched = search_recalls(Library(session), memories, cases)
    for with_model, found in results.items():
        label = f"{name}, {size or len(memories):,} memories{'' if with_model else ', words only'}"
        print(row(label, summary(found), f"{fmean(one.used_model for one in found):.0%}"), flush=True)
    for kind, figures in summary_by_kind(results[True]).items() if by_kind else ():
        print(row(f"  {kind}", figures))
    if not size:
        print(f"recall@8 on {name}: {searched}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--sizes", default="10,0,10000", help="0 is each set as it is")
    parser.add_argument("--by-kind", action="store_true")
    options = parser.parse_args()
    with sealed_home() as scratch:
        print(*prepare_model(open_session(scratch)))
        print("| Store | Recall | With see also | Precision | Silence | Tokens | Model woken |")
        for name in options.sets:
            for size in map(int, options.sizes.split(",")):
                measure(scratch, name, size, options.by_kind)


if __name__ == "__main__":
    main()
