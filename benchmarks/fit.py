"""Fits `engram/serving/tuning.py`: `python -m benchmarks.fit [delivery] [ranking] [--rounds N]`.

It moves one parameter at a time by its step, for as long as that gains on the fitting sets, and then scores the sets
that were left out. It prints the values; it does not write them. `--rounds 0` only scores.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from benchmarks.quality import labelled
from benchmarks.replay import Chats, Edits, Lessons, Player, read_set
from benchmarks.stores import commit_files, files_of
from benchmarks.timing import sealed_home
from engram.app.benchmark import run_cases, summary
from engram.app.reindex import prepare_model
from engram.serving import tuning
from engram.stores.session import open_session

DELIVERY_STEPS = {
    "START_SHARE": 0.05,
    "ENOUGH_WHEN_FULL": 0.1,
    "FULL_SHARE": 0.02,
    "EASING": 5,
    "LABEL_SHARE": 0.25,
    "QUOTE_WEIGHT": 0.5,
    "EXTRA_FOR_AN_ACTION": 0.3,
    "EXTRA_FOR_A_FOLLOW_UP": 0.5,
    "demands": 0.3,
    "quotes_code": 0.3,
    "has_emphatic_lead": 0.25,
    "is_first": 0.25,
    "lateness": 0.15,
    "bulk": 0.15,
}
RANKING_STEPS = {
    "ENOUGH_BY_WORDS": 0.1,
    "SHARE_BY_WORDS": 0.04,
    "WORD_WEIGHT": 0.03,
    "ENOUGH_WITH_MEANING": 0.05,
    "SHARE_WITH_MEANING": 0.04,
}
LEAST_GAIN = 0.004
"""A smaller gain is one need or one prompt, which is chance."""
MOST_COST = 0.75
MOST_IDLE = 400


class Prompts(Player):
    def __init__(self, folder: Path, name: str) -> None:
        memories, self.cases = labelled(name)
        commit_files(folder, files_of(memories))
        super().__init__(folder)

    def score(self) -> dict:
        return summary(run_cases(self.library, self.cases))


def value_of(name: str) -> float:
    return getattr(tuning if name.isupper() else tuning.WEIGHTS, name)


def set_value(name: str, value: float) -> None:
    if name.isupper():
        setattr(tuning, name, round(value, 3))
    else:
        tuning.WEIGHTS = tuning.WEIGHTS._replace(**{name: round(value, 3)})


def climb(steps: dict[str, float], worth: Callable[[], float], rounds: int) -> None:
    best = worth()
    for _ in range(rounds):
        before = best
        for name, step in steps.items():
            kept = value_of(name)
            for tried in (kept + step, kept - step):
                set_value(name, tried)
                if (found := worth()) > best + LEAST_GAIN:
                    best, kept = found, tried
                    break
            set_value(name, kept)
        if best == before:
            break
    print(", ".join(f"{name} = {value_of(name)}" for name in steps))


def delivery_worth(figures: dict) -> float:
    """A need met in time comes first. Bytes count only past the target."""
    return figures["in_time"] - 3 * max(0, figures["cost"] - MOST_COST) - max(0, figures["idle"] - MOST_IDLE) / 3000


def ranking_worth(figures: dict) -> float:
    """A memory that is missed costs more than one that is not needed."""
    return figures["recall"] + figures["precision"] / 8 - 2 * max(0, 0.9 - figures["silence"])


def report(label: str, sets: dict) -> None:
    for name, played in sets.items():
        print(f"{label}: {name}", {figure: round(value, 3) for figure, value in played.score().items()}, flush=True)


def fit_delivery(scratch: Path, rounds: int) -> None:
    """Only rules that a host left to the agent's request compete for the budget, and minsky has the most."""
    fitting = Chats(scratch / "minsky", read_set("minsky"))
    climb(DELIVERY_STEPS, lambda: delivery_worth(fitting.score()), rounds)
    report("fitted on", {"minsky": fitting})
    others = ("chef-chopsky", "entire-cli", "cipher-box")
    report("left out", {name: Chats(scratch / name, read_set(name)) for name in others})
    report("left out", {"overstory": Lessons(scratch / "overstory", read_set("overstory"))})
    reviewed = enumerate(read_set("edits/reviews")["projects"])
    report("fitted on", {f"edits {number}": Edits(scratch / f"edits{number}", one) for number, one in reviewed})


def fit_ranking(scratch: Path, rounds: int) -> None:
    fitting = {name: Prompts(scratch / name, name) for name in ("team", "pipelines")}
    climb(RANKING_STEPS, lambda: fmean(ranking_worth(prompts.score()) for prompts in fitting.values()), rounds)
    report("fitted on", fitting)
    report("left out", {"devices": Prompts(scratch / "devices", "devices")})


def main() -> None:
    parts = {"delivery": fit_delivery, "ranking": fit_ranking}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with sealed_home() as scratch:
        prepare_model(open_session(scratch))
        for name in options.parts:
            parts[name](scratch, options.rounds)


if __name__ == "__main__":
    main()
