"""The commands that start a server: `mcp` and the panel."""

import os
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from engram.app.warm import Warmth
from engram.cli.base import Reply, command, invocation, print_envelope
from engram.cli.options import flag
from engram.git.discovery import stay_warm
from engram.hooks.listener import Listener
from engram.index.library import Library
from engram.stores.session import Session

_HANDSHAKE_SECONDS = 0.2
_LAST_HOOK_SECONDS = 1


@command("mcp", "engram mcp", needs_session=False)
def mcp_command() -> Reply:
    """Run the MCP server on standard input and output.

    The agent's host starts it, as `engram-mcp`; `engram link` sets that up. It also answers the chat's hooks.
    """
    from engram.mcp.server import server_with

    stay_warm()
    warmth = Warmth(Path.cwd(), invocation().profile)
    listener = Listener(warmth)
    server = server_with(warmth)
    # The host's first request is waiting already, and must not have to compete with the model's loading.
    listening = threading.Timer(_HANDSHAKE_SECONDS, listener.serve)
    listening.daemon = True
    listening.start()
    server.run()
    warmth.turn.acquire(timeout=_LAST_HOOK_SECONDS)
    os._exit(0)  # an orderly exit would crash while the other thread is inside onnxruntime


@command("entry", "engram entry", "engram entry --host-only --port 8080")
@flag("--host-only", help="Print the address, and open no browser.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="Listen on this port; 0 takes any free one.")
def entry_command(session: Session, host_only: bool, port: int | None) -> Reply:
    """Review, browse and configure in a browser.

    The panel answers only on this machine, and only to the address that is printed. Ctrl-C stops it.
    """
    from engram.panel.server import Panel  # the web libraries are heavy, and `engram --help` imports this module

    panel = Panel(session, port)
    Library(session)  # a first index is built here, where its progress shows
    if invocation().json:
        print_envelope({"url": panel.url, "port": panel.port}, invocation().notices)
    else:
        click.echo(f"Engram panel: {panel.url}\nPress Ctrl-C to stop.")
    if not host_only:
        # A browser in the terminal does not return until it is closed.
        threading.Thread(target=webbrowser.open, args=[panel.url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        panel.serve()
    click.get_current_context().exit()  # the reply was printed before serving
