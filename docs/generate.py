"""Writes docs/reference.md from the commands and settings in the code. `make docs` runs it, and a test checks it."""

from collections.abc import Iterator
from pathlib import Path

import click

from engram.cli.base import common_options
from engram.cli.catalog import COMMANDS, GROUPS, REPLACED
from engram.cli.root import root
from engram.settings.schema import SETTINGS

PAGE = Path(__file__).with_name("reference.md")
_OPENING = """\
# Reference

Generated from the code by `make docs`. `engram <command> --help` gives the same, with examples.

## Every command

`--json` and `--profile NAME` go before or after a command's name.

| Exit code | Meaning |
|---|---|
| 0 | Done, or cancelled |
| 1 | Error |
| 2 | Usage |
| 3 | Waiting for a decision: queued, or paused on related memories |
| 4 | A check failed, or a conflict remains |

JSON is `{"contract_version": "1", "ok": …, "data": …, "diagnostics": […]}`, plus `error: {code, message}` when the exit
code is not 0. Previews and questions then go to standard error.

| Command | `data` |
|---|---|
| `load` | `selected`, `total_related`, `omitted`, \
`entries: [{id, scope, type, file, summary, text, prerequisite, stale}]`, \
and `see_also`, `titles`, `over_budget`, each `[{id, summary}]` |
| `search` | `query`, `count`, `results: [{id, scope, type, file, summary, score}]`, best first |
| Writing commands | `results: [{scope, status, commit, proposal, cause, rerun, items: [{action, id, type, file, diff, \
related, warnings}]}]`; `status` is `saved`, `unchanged`, `cancelled`, `queued`, `paused` or `previewed` |

| Variable | Effect |
|---|---|
| `ENGRAM_CONFIG_DIR` | Replaces `~/.engram` |
| `ENGRAM_GLOBAL_DIR` | The folder of the default global store |
| `ENGRAM_PROFILE` | The same as `--profile` |
| `ENGRAM_NO_AUTO_UPGRADE=1` | Skips the once-per-version refresh, as `--no-auto-upgrade` does |
| `ENGRAM_DEBUG=1` | Shows the traceback of a failure |
"""
_SETTINGS = """\
## Settings

Later layers win: defaults, `user` (`config set --user`), `profile`, `shared` (the store's committed
`engram.config.json`, `config set --shared`) and `clone` (where `config set` writes inside a workspace). A committed
file cannot choose a path, remote, model or save target. `global_git.*` belongs to the profile in use.

| Key | Default | Values | Layers | Meaning |
|---|---|---|---|---|"""


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def _rows(command: click.Command, name: str, aliases: tuple[str, ...] = ()) -> Iterator[str]:
    context = click.Context(command, info_name=name)
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            yield from _rows(inner, f"{name} {inner.name}")
        return
    common = {option.name for option in common_options()}
    records = [
        one.get_help_record(context)
        for one in command.params
        if isinstance(one, click.Option) and one.name not in common
    ]
    options = "<br>".join(f"`{record[0]}` {record[1]}" for record in records if record)
    usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
    short = f" ({', '.join(f'`{alias}`' for alias in aliases)})" if aliases else ""
    yield f"| `{_cell(usage)}`{short} | {_cell(command.help or '')} | {_cell(options)} |"


def reference() -> str:
    lines = [_OPENING]
    for group in GROUPS:
        lines += [f"## Commands: {group.lower()}\n", "| Command | What it does | Options |", "|---|---|---|"]
        for name, listing in COMMANDS.items():
            if listing.group == group:
                lines += _rows(root.get_command(click.Context(root), name), name, listing.aliases)
        lines.append("")
    lines.append(_SETTINGS)
    for one in SETTINGS.values():
        default = str(one.default).lower() if isinstance(one.default, bool) else one.default
        shown = f"`{default}`" if default not in ("", []) else "none"
        lines.append(f"| `{one.key}` | {shown} | {one.describe_range()} | {', '.join(one.layers)} | {one.help} |")
    lines += ["", "## Commands of the TypeScript engram that are left out\n", "| Command | Instead |", "|---|---|"]
    lines += [f"| {', '.join(f'`{name}`' for name in names)} | {instead} |" for names, instead in REPLACED.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
