"""Writes docs/reference.md from the commands and settings in the code. `make docs` runs it, and a test checks it."""

from collections.abc import Iterator
from pathlib import Path

import click

from engram.cli.base import common_options
from engram.cli.catalog import COMMANDS, GROUPS, REPLACED_COMMANDS, commands_in
from engram.cli.root import load_command
from engram.settings import SETTINGS, Setting

PAGE = Path(__file__).with_name("reference.md")
_OPENING = """\
# Reference

Generated from the code by `make docs`. `engram <command> --help` gives the same, with examples.

## Every command

`--json` and `--profile NAME` go before or after a command's name.

| Exit code | Meaning |
|---|---|
| 0 | Done, cancelled or skipped |
| 1 | Error |
| 2 | Usage |
| 3 | Waiting for a decision: queued, or paused on related memories |
| 4 | A check failed, a conflict remains, or `review` could not approve something |
| 130 | Interrupted with Ctrl-C |

JSON is `{"contract_version": "1", "ok": …, "data": …, "diagnostics": […]}`, plus `error: {code, message}` when the exit
code is not 0. Previews and questions then go to standard error.

| Command | `data` |
|---|---|
| `load` | `selected`, `total_related`, `omitted`, \
`entries: [{id, scope, type, file, summary, branch, text, prerequisite, stale}]`, \
and `see_also`, `titles`, `over_budget`, each `[{id, summary}]` |
| `search` | `query`, `count`, `results: [{id, scope, type, file, summary, score}]`, best first |
| Writing commands | `results: [{scope, branch, status, commit, proposal, kept, cause, rerun, rerun_command, choices, \
items: [{action, id, type, file, diff, related, question, warnings}]}]`; `status` is `saved`, `unchanged`, \
`cancelled`, `queued`, `paused` or `previewed` |
| `review` | The same, and `refused`, `conflicts`, and `branches` by proposal |
| `status` | `profile`, `routing`, `start: {always, others}` in bytes, `changed_sources`, \
`next: {command, effect}`, and \
`stores: [{scope, path, private, branch, memories, by_type, invalid, hand_edits, hand_edit_texts, queued, \
unheld_approvals, memory_branch, unpublished, from_other_branches}]` |
| `stats` | `memories: [{id, scope, served, refused, bytes, last_used}]`, `never_used` |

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


def _quoted(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _options(command: click.Command, context: click.Context) -> str:
    common = {option.name for option in common_options()}
    described = []
    for parameter in command.params:
        if isinstance(parameter, click.Option) and not parameter.hidden and parameter.name not in common:
            names, meaning = parameter.get_help_record(context)
            described.append(f"`{names}` {meaning}")
    return "<br>".join(described)


def _rows(command: click.Command, name: str, aliases: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            yield from _rows(inner, f"{name} {inner.name}")
        return
    context = click.Context(command, info_name=name)
    _options_placeholder, *arguments = command.collect_usage_pieces(context)
    usage = f"`{_cell(' '.join([name, *arguments]))}`"
    if aliases:
        usage += f" ({_quoted(aliases)})"
    yield f"| {usage} | {_cell(command.help or '')} | {_cell(_options(command, context))} |"


def _default(setting: Setting) -> str:
    if isinstance(setting.default, bool):
        return f"`{str(setting.default).lower()}`"
    if setting.default in ("", []):
        return "none"
    return f"`{setting.default}`"


def reference() -> str:
    lines = [_OPENING]
    for group in GROUPS:
        lines += [f"## Commands: {group.lower()}\n", "| Command | What it does | Options |", "|---|---|---|"]
        for name in commands_in(group):
            lines += _rows(load_command(name), name, COMMANDS[name].aliases)
        lines.append("")
    lines.append(_SETTINGS)
    for one in SETTINGS.values():
        layers = ", ".join(one.layers)
        lines.append(f"| `{one.key}` | {_default(one)} | {one.describe_range()} | {layers} | {one.help} |")
    lines += ["", "## Commands of the TypeScript engram that are left out\n", "| Command | Instead |", "|---|---|"]
    for names, instead in REPLACED_COMMANDS.items():
        lines.append(f"| {_quoted(names)} | {instead} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
