"""The panel's answers, timed over HTTP from a running `engram entry`."""

import http.client
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from benchmarks.stores import ROUTING, read_jsonl
from benchmarks.timing import Timing, in_starts, run
from engram.stores.store import WORKSPACE_PREFIX


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Client:
    def __init__(self, url: str) -> None:
        self.url = url
        self.port = urlsplit(url).port
        self.token = parse_qs(urlsplit(url).query)["token"][0]
        self.authorised = {"Authorization": f"Bearer {self.token}"}

    def request(self, method: str, path: str, headers: dict[str, str], body: str | None = None) -> Response:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read().decode())

    def call(self, path: str, /, **fields: str) -> dict:
        return json.loads(self.request("POST", path, self.authorised, json.dumps(fields)).text)

    def view(self, name: str, /, **fields: str) -> str:
        answer = self.call(f"/view/{name}", **fields)
        if "error" in answer:
            raise RuntimeError(f"{name} failed: {answer['error']}")
        return answer["html"]


@contextmanager
def running_panel(folder: Path, *options: str) -> Iterator[Client]:
    command = ["engram", "entry", "--host-only", "--json", "--port", "0", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            yield Client(json.loads(server.stdout.readline())["data"]["url"])
        finally:
            server.terminate()


@contextmanager
def _something_to_review(store: Path) -> Iterator[None]:
    """A proposal and a hand edit. The store is left as it was found."""
    file = min((store / WORKSPACE_PREFIX / "rules").iterdir())
    text = file.read_bytes()
    command = ["engram", "--json", "save", "rule", "Run a migration on staging before production."]
    queued = subprocess.run(command, cwd=store, input=b"", capture_output=True, check=False)
    file.write_bytes(text + b"- Say so in the pull request.\n")
    try:
        yield
    finally:
        file.write_bytes(text)
        run(["engram", "review", "--reject", json.loads(queued.stdout)["data"]["results"][0]["proposal"]], store)


def _timed(panel: Client, view: str, cases: list[dict[str, str]]) -> Timing:
    def measure(number: int) -> float:
        started = time.perf_counter()
        html = panel.view(view, **cases[number % len(cases)])
        if "data-refused" in html:
            raise RuntimeError(f"{view} refused: {html[-2000:]}")
        return time.perf_counter() - started

    measure(0)
    return in_starts(measure, runs=11)


def rows(store: Path, size: int) -> Iterator[tuple[str, Timing]]:
    ids = [{"id": memory["id"]} for memory in read_jsonl(ROUTING / "team/memories.jsonl")[:11]]
    prompts = [query["query"] for query in read_jsonl(ROUTING / "team/queries.jsonl")[::10]]
    with running_panel(store) as panel:
        with _something_to_review(store):
            yield "Panel: Review", _timed(panel, "review", [{}])
        for label, view, cases in (
            ("Memories", "memories", [{}]),
            ("Memories, the start of a chat", "start", [{}]),
            ("Memories, search while typing", "memories", [{"query": prompt[:18]} for prompt in prompts]),
            ("Memories, what a prompt loads", "memories", [{"prompt": prompt} for prompt in prompts]),
            ("Memories, one memory", "memories", ids),
            ("Memories, who approved it", "provenance", ids),
            ("Graph", "graph", [{}]),
            ("Graph, around a memory", "graph", ids),
            ("Graph, around a topic", "graph", [{"topic": prompt} for prompt in prompts]),
            ("Construct", "construct", [{}]),
            ("Connect", "connect", [{}]),
            ("Connect, doctor's findings", "findings", [{}]),
        ):
            yield f"Panel: {label}", _timed(panel, view, cases)
