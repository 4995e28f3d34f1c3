"""Options that several commands take, and telling an option from text that starts with a dash."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import click

from engram.errors import UsageError

_APPROVING_FLAGS = ("-a", "-f", "--force", "--accept-all")
_QUERY_COMMANDS = ("load", "search")
_TEXT_MARK = "\0"  # no real argument can hold it

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def stacked(*options: Decorator) -> Decorator:
    def apply(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


def flag(*names: str, help: str) -> Decorator:
    return click.option(*names, is_flag=True, help=help)


def choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


def comma_list(values: Sequence[str]) -> list[str]:
    items = ",".join(values).split(",")
    return [item.strip() for item in items if item.strip()]


def one_of(**given: object) -> str | None:
    """The name of the one option that was given, out of several that exclude each other."""
    names = [name for name, value in given.items() if value]
    if not names:
        return None
    if len(names) > 1:
        options = " and ".join("--" + name.replace("_", "-") for name in names)
        raise UsageError(f"give only one of {options}.")
    return names[0]


def _remember_full(ctx: click.Context, option: click.Parameter, value: bool) -> None:
    ctx.meta["engram.full"] = value


def wants_whole_files() -> bool:
    """Whether the command was given `full_option`."""
    return bool(click.get_current_context().meta.get("engram.full"))


full_option = click.option(
    "--full", is_flag=True, expose_value=False, callback=_remember_full, help="Preview each file as it is stored."
)
dry_run_option = flag("--dry-run", help="Show what would happen, and write nothing.")
accept_all_option = flag("--accept-all", "-a", help="Approve in advance.")
force_option = flag("--accept-all", "-a", "--force", "-f", "accept_all", help="Approve in advance.")
save_scope_option = click.option("--scope", type=choice("workspace", "global", "both"), help="Where to save.")
scope_option = click.option("--scope", type=choice("workspace", "global", "both"), help="Look in this scope only.")
scope_argument = click.argument("scope", type=choice("workspace", "global", "all"), required=False)


def mark_text(ctx: click.Context, arguments: list[str]) -> list[str]:
    """Marks each word of text that starts with a dash, so that click does not take it for an option."""
    end = len(arguments)
    if "--" in arguments:
        end = arguments.index("--")
    words = arguments[:end]
    options = _options_by_name(ctx)
    _refuse_approval_inside_text(words, options)

    unknown = [word for word in words if _is_unknown(word, options)]
    marked = []
    for word in words:
        if _is_unknown(word, options) and _is_dashed_text(word, ctx.command.name, len(unknown)):
            marked.append(_TEXT_MARK + word)
        else:
            marked.append(word)
    return marked + arguments[end:]


def unmarked(value: Any) -> Any:
    """A parsed value as it was typed."""
    if isinstance(value, tuple):
        return tuple(map(unmarked, value))
    if isinstance(value, str):
        return value.removeprefix(_TEXT_MARK)
    return value


def _options_by_name(ctx: click.Context) -> dict[str, click.Option]:
    options: dict[str, click.Option] = {}
    for parameter in ctx.command.get_params(ctx):
        if isinstance(parameter, click.Option):
            options |= dict.fromkeys(parameter.opts, parameter)
    return options


def _is_unknown(word: str, options: dict[str, click.Option]) -> bool:
    return word != "-" and word.partition("=")[0] not in options


def _is_dashed_text(word: str, command: str | None, unknown_words: int) -> bool:
    if not word.startswith("-"):
        return False
    looks_like_an_option = re.fullmatch(r"--?[A-Za-z][\w-]*(=\S*)?", word)
    if not looks_like_an_option:
        return True
    if command not in _QUERY_COMMANDS:
        return False
    # Beside other words, an unknown long option is more likely a slip than part of the query.
    return unknown_words == 1 or not word.startswith("--")


def _refuse_approval_inside_text(words: list[str], options: dict[str, click.Option]) -> None:
    """In `save rule never use --force here`, nobody meant to approve anything."""
    unquoted_words = 0
    approving_flag = None
    previous = ""
    for word in words:
        is_a_value = previous in options and not options[previous].is_flag
        if _is_unknown(word, options) and " " not in word and not is_a_value:
            if approving_flag:
                raise UsageError(
                    f"{approving_flag} stands in the middle of the text, and would approve it. Put the text in quotes."
                )
            unquoted_words += 1
        elif word in _APPROVING_FLAGS and word in options and unquoted_words > 1:
            approving_flag = approving_flag or word
        previous = word
