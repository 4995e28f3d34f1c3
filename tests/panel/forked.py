"""Starts `engram entry` in a copy of a process that has it loaded already. Loading is most of what a start costs."""

import json
import multiprocessing
import os
import socket
import sys
from contextlib import contextmanager

from benchmarks.panel import Client
from engram.main import main

PROCESSES = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
PROCESSES.set_forkserver_preload(["pytest", __name__, "tests.panel.preloaded"])


def run_entry(folder, environment, output):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    sys.stdout = output.makefile("w")
    sys.argv = ["engram", "entry", "--host-only", "--json", "--port", "0"]
    main()


@contextmanager
def forked_panel(folder):
    ours, theirs = socket.socketpair()
    server = PROCESSES.Process(target=run_entry, args=(folder, dict(os.environ), theirs))
    with theirs:
        server.start()
    try:
        with ours, ours.makefile() as output:
            yield Client(json.loads(output.readline())["data"]["url"])
    finally:
        server.terminate()
        server.join()
