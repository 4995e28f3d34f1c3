"""Measuring routing against labelled prompts."""

import json
from collections.abc import Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

from engram.app.load import loaded_text
from engram.app.reindex import prepare, wait_for_vectors
from engram.errors import EngramError
from engram.index.library import Library
from engram.progress import track
from engram.serving.loading import LoadOptions, estimate_tokens, load_for_task
from engram.stores.session import Session

Figures = dict[str, float | None]

MOST_LISTED = 10


class Case(NamedTuple):
    query: str
    expect: list[str]
    """Empty when nothing should load."""
    kind: str = "all"
    forbid: Sequence[str] = ()

    @property
    def short_query(self) -> str:
        return repr(self.query[:60])


class Result(NamedTuple):
    case: Case
    loaded: list[str]
    missed: list[str]
    forbidden: list[str]
    recall: float
    recall_with_see_also: float
    precision: float
    tokens: int
    used_model: bool


class Benchmark(NamedTuple):
    results: list[Result]
    overall: Figures
    by_kind: dict[str, Figures]
    failures: list[str]
    notices: list[str]


def benchmark(session: Session, cases: list[Case], minimums: Mapping[str, float | None]) -> Benchmark:
    """`minimums` are by the name of the figure. Falling below one fails, and so does loading a forbidden memory."""
    library = Library(session)
    notices = prepare(session)
    wait_for_vectors(session)  # so that the figures do not depend on how far the vectors have got
    expected = set(chain.from_iterable(case.expect for case in cases))
    unknown = [name for name in sorted(expected) if not library.find(name)]
    if unknown:
        notices.append(f"expected, but not in the store: {', '.join(unknown[:MOST_LISTED])}")
    results = run_cases(library, cases)
    overall = summary(results)
    return Benchmark(results, overall, summary_by_kind(results), _failures(results, overall, minimums), notices)


def _failures(results: list[Result], overall: Figures, minimums: Mapping[str, float | None]) -> list[str]:
    failures = []
    for name, minimum in minimums.items():
        figure = overall[name]
        if minimum and figure is not None and figure < minimum:
            failures.append(f"{name} {figure} is below {minimum}")
    for result in results:
        if result.forbidden:
            failures.append(f"{', '.join(result.forbidden)} loaded for {result.case.short_query}")
    return failures


def parse_cases(text: str, name: str) -> list[Case]:
    """A JSON list, or one object a line."""
    rows = _json_or_json_lines(text, name)
    if isinstance(rows, dict):
        rows = rows.get("cases", rows)
    if not isinstance(rows, list):
        rows = [rows]
    if not rows:
        raise EngramError(f"{name} holds no cases. Add some.")
    return [_parse_case(row, f"{name}, case {number}") for number, row in enumerate(rows, 1)]


def _json_or_json_lines(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        complaint = f"{name}:{error.lineno}: not valid JSON ({error.msg}). Correct it."
    try:
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    except json.JSONDecodeError:
        raise EngramError(complaint) from None


def _parse_case(row: Any, place: str) -> Case:
    malformed = EngramError(f'{place}: write it as {{"query": "…", "expect": ["id"]}}; [] expects silence.')
    if not isinstance(row, dict) or not isinstance(row.get("query"), str):
        raise malformed
    expect = _id_list(row.get("expect", row.get("relevant")))
    forbid = _id_list(row.get("forbid", []))
    if expect is None or forbid is None:
        raise malformed
    kind = row.get("kind") or row.get("category") or "all"
    return Case(row["query"], expect, str(kind), forbid)


def _id_list(value: Any) -> list[str] | None:
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        return list(map(str, value))
    return None


def run_cases(library: Library, cases: list[Case]) -> list[Result]:
    return [_run(library, case) for case in track(cases, "Routing", long_from=100)]


def _run(library: Library, case: Case) -> Result:
    """Prerequisites count for recall, and not against precision."""
    expected = _ids_of(library, case.expect)
    result = load_for_task(library, case.query, LoadOptions(for_agents=True))
    loaded = [one.entry.memory.id for one in result.served]
    found = expected.intersection(loaded)
    judged = found | {one.entry.memory.id for one in result.served if not one.prerequisite}
    pointed_to = expected.intersection(entry.memory.id for entry in result.see_also)
    tokens = 0
    if loaded or result.see_also:
        tokens = estimate_tokens(loaded_text(result))
    return Result(
        case,
        loaded,
        missed=sorted(expected - found),
        forbidden=sorted(_ids_of(library, case.forbid).intersection(loaded)),
        recall=len(found) / max(1, len(expected)),
        recall_with_see_also=len(found | pointed_to) / max(1, len(expected)),
        precision=len(found) / max(1, len(judged)),
        tokens=tokens,
        used_model=bool(result.ranking and result.ranking.used_model),
    )


def _ids_of(library: Library, names: Sequence[str]) -> set[str]:
    """A case may name a memory by its file. A name that the store lacks stays, and counts as missed."""
    ids = set()
    for name in names:
        entry = library.find(name)
        ids.add(entry.memory.id if entry else name)
    return ids


def summary(results: Sequence[Result]) -> Figures:
    """Recall and precision are means over prompts that have an answer; silence is a share of those that have none."""
    answerable = [result for result in results if result.case.expect]
    return {
        "prompts": len(results),
        "recall": _mean([result.recall for result in answerable]),
        "recall_with_see_also": _mean([result.recall_with_see_also for result in answerable]),
        "precision": _mean([result.precision for result in answerable]),
        "silence": _mean([not result.loaded for result in results if not result.case.expect]),
        "tokens": round(fmean(result.tokens for result in results)),
    }


def _mean(values: Sequence[float]) -> float | None:
    if not values:
        return None
    return round(fmean(values), 3)


def summary_by_kind(results: Sequence[Result]) -> dict[str, Figures]:
    by_kind: dict[str, list[Result]] = {}
    for result in results:
        by_kind.setdefault(result.case.kind, []).append(result)
    return {kind: summary(of_kind) for kind, of_kind in by_kind.items()}
