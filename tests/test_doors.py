"""The same input gives the same memory through the command line, the MCP server and the panel."""

import re

import anyio
import pytest
from mcp import Client

from benchmarks.panel import running_panel
from engram.app.warm import Warmth
from engram.mcp.server import server_with
from tests.panel.test_approvals import hidden_fields


def call_tool(project, tool, **arguments):
    async def call():
        async with Client(server_with(Warmth(project.path, None))) as client:
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result

    anyio.run(call)


def approve_in_panel(project, text, memory_type):
    with running_panel(project.path) as panel:
        form = hidden_fields(panel.view("change", about="new")) | {"0.text": text, "0.type": memory_type}
        form |= hidden_fields(panel.view("preview", **form))
        panel.call("/do/approve", **form)


def take_back(project, start):
    """The files that were committed since `start`, without their dates. The branch goes back to `start`."""
    names = project.git("diff", "--name-only", start).splitlines()
    files = {name: re.sub(r"(?m)^(created|updated): .*\n", "", (project.path / name).read_text()) for name in names}
    project.git("reset", "--hard", start)
    return files


@pytest.mark.parametrize(
    ("memory_type", "text"),
    [("", "rule: Pin every image."), ("knowledge", "TYPE: is a column of the 청구서 table; run a | b")],
)
def test_one_memory_is_stored_exactly_through_every_door(project, memory_type, text):
    start = project.head()
    project.engram("save", "-a", *memory_type.split(), text)
    from_cli = take_back(project, start)
    [stored] = from_cli.values()
    assert f"- {text}\n" in stored

    call_tool(project, "engram_save", text=text, type=memory_type or None)
    project.engram("review", "-a")
    assert take_back(project, start) == from_cli

    approve_in_panel(project, text, memory_type)
    assert take_back(project, start) == from_cli


def test_a_batch_is_read_as_lines_by_the_command_line_and_the_mcp_server(project):
    lines = "rule: Pin every image.\r\nTYPE: knowledge | TEXT: Staging is in Oslo. | ROLE: ops"
    start = project.head()
    project.engram("save-session", "-a", "--role", "web", lines)
    from_cli = take_back(project, start)
    assert len(from_cli) == 2

    call_tool(project, "engram_save_session", text=lines, role="web")
    project.engram("review", "-a")
    assert take_back(project, start) == from_cli
