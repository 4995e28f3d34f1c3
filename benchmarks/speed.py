"""Times every interface at several sizes: `python -m benchmarks.speed [--sizes 100,1000] [--only reading,agents]`."""

import argparse
import sys
from pathlib import Path

from benchmarks import agents, commands, features, intake, long_texts, panel, peers, reading, writing
from benchmarks.stores import make_store
from benchmarks.timing import BARE, in_starts, print_table, run, sealed_home

# In the order that they run: later parts add to the store.
PARTS = {
    "reading": reading.rows,
    "profile": reading.rows_with_profile,
    "agents": agents.rows,
    "peers": peers.rows,
    "panel": panel.rows,
    "model": reading.rows_with_model,
    "features": features.rows,
    "writing": writing.rows,
    "large": writing.rows_in_a_large_repository,
    "commands": commands.rows,
    "quality": intake.quality_rows,
    "intake": intake.rows,
    "texts": long_texts.rows,
}
# The largest store for a part that would take minutes with a larger one, and show nothing new.
_LARGEST = dict.fromkeys(("profile", "peers", "model", "large", "commands", "intake"), 10_000) | {"texts": 100}


def measure(scratch: Path, size: int, parts: list[str], table: dict[str, dict[str, str]]) -> None:
    store = make_store(scratch / f"store-{size}", size)
    for part in parts:
        if size > _LARGEST.get(part, size):
            continue
        run(["engram", "config", "set", "--user", "vector.enabled", str(part == "model")], store)
        if part == "model":
            run(["engram", "rebuild-index"], store)
        for name, timing in PARTS[part](store, size):
            table.setdefault(name, {})[f"{size:,}"] = str(timing)
            print(f"{size:>7,}  {name}: {timing}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="100,1000,10000,100000")
    parser.add_argument("--only", default=",".join(part for part in PARTS if part != "commands"), help=", ".join(PARTS))
    options = parser.parse_args()
    sizes = [int(size) for size in options.sizes.split(",")]
    table: dict[str, dict[str, str]] = {}
    with sealed_home() as scratch:
        print(f"F = {in_starts(lambda _: run(BARE, scratch), 21).seconds * 1000:.1f} ms\n")
        for size in sizes:
            measure(scratch, size, [part for part in PARTS if part in options.only.split(",")], table)
    print_table(table)


if __name__ == "__main__":
    main()
