"""Other tools on the same memories, where they are on PATH."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Timing, in_starts, run, time_command
from engram.stores.store import WORKSPACE_PREFIX

_QUERY = "stripe webhooks"


def _memory_server(store: Path, program: str) -> Iterator[tuple[str, Timing]]:
    graph = store.with_name(f"{store.name}-graph.jsonl")
    files = (store / WORKSPACE_PREFIX).glob("*/*.md")
    entities = (
        {"type": "entity", "name": file.stem, "entityType": "memory", "observations": [file.read_text()]}
        for file in files
    )
    graph.write_text("\n".join(map(json.dumps, entities)))

    def ask(server: subprocess.Popen, method: str, **params: object) -> float:
        started = time.perf_counter()
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), file=server.stdin, flush=True
        )
        if "result" not in json.loads(server.stdout.readline()):
            raise RuntimeError(f"the memory server failed {method}")
        return time.perf_counter() - started

    def start() -> subprocess.Popen:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        server = subprocess.Popen(
            [program], env=os.environ | {"MEMORY_FILE_PATH": str(graph)}, encoding="utf-8", **pipes
        )
        ask(
            server,
            "initialize",
            protocolVersion="2025-11-25",
            capabilities={},
            clientInfo={"name": "bench", "version": "1"},
        )
        return server

    def search(server: subprocess.Popen) -> float:
        return ask(server, "tools/call", name="search_nodes", arguments={"query": _QUERY})

    def cold(_: int) -> float:
        started = time.perf_counter()
        with start() as server:
            search(server)
            return time.perf_counter() - started

    yield "Peer: MCP memory server, start and search", in_starts(cold, 5)
    with start() as server:
        search(server)
        yield "Peer: MCP memory server, warm search", in_starts(lambda _: search(server))


def rows(store: Path, size: int) -> Iterator[tuple[str, Timing]]:
    # A copy, since these tools pass over hidden folders.
    memories = shutil.copytree(store / WORKSPACE_PREFIX, store.with_name(f"{store.name}-plain"))
    if shutil.which("rg"):
        yield "Peer: `rg`, one phrase, unranked", time_command(["rg", "-il", _QUERY, "."], memories, codes=(0, 1))
    if shutil.which("qmd"):
        qmd = ["qmd", "--index", f"bench-{size}"]
        yield (
            "Peer: qmd, index from nothing",
            in_starts(lambda _: run([*qmd, "collection", "add", str(memories), "--name", "m"], memories), 1),
        )
        if ".md" not in subprocess.check_output([*qmd, "search", _QUERY], cwd=memories, text=True):
            raise RuntimeError("qmd found nothing")
        yield "Peer: `qmd search`", time_command([*qmd, "search", _QUERY], memories, runs=5)
    if program := shutil.which("mcp-server-memory"):
        yield from _memory_server(store, program)
