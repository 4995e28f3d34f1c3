"""Splitting a POSIX or Bash line into the words of its simple commands. Nothing is expanded, and no line is an error.

tree-sitter's grammar would not do: it can join a pipeline with the next line, or take a heredoc's text for commands.
"""

import os
import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

_BLANKS = r"(?:[ \t]++|\\\n)*+(?:#[^\n]*+)?"
_REDIRECT = r"\d*+(?:<<<|<<-?|&>>?|[<>]&|>[>|]|<>|[<>](?!\())"
_SEPARATOR = r"\n|;;&?|;&?|&&?|\|[|&]?"
_PLAIN = r"""[^ \t\n;&|<>()'"`$\\]++"""
_ARITHMETIC = r"\(\((?:[^()\n]++|\((?:[^()\n]++|\([^()\n]*+\))*+\))*+\)\)"
_BEFORE_A_COMMAND = (
    r"(?:if|then|elif|else|fi|while|until|do|done|esac|[!{}])(?![^\s;&|<>()])"
    r"|function[ \t]+[\w.:-]++(?: *\(\))?|[\w.:-]++ *\(\)|time +(?=[{(])"
)
_PLAIN_WORD = rf"{_PLAIN}(?=[ \t\n;&|)]|\Z)"
_compiled = lru_cache(maxsize=200)(re.compile)
_WINDOWS_PATH = r"(?<![^\s\"'])(?:[A-Za-z]:|\.\.?)(?:\\[\w.-]+)+"
_SUBSTITUTED = "$(…)"
_DEEPEST = 40


class Command:
    def __init__(self, piped_from: "Command | None") -> None:
        self.words: list[str] = []
        """Without their quotes."""
        self.piped_from = piped_from
        self.fed: str | None = None
        """The text of its heredoc or here-string."""
        self.redirects: list[tuple[str, str]] = []
        """Each sign, such as `2>`, with the word after it."""
        self.separator = ""
        """What follows it, such as `&&` or `|`."""
        self.next: Command | None = None
        self.depth = 0
        """It grows inside a subshell or a substitution."""

    @property
    def input(self) -> str:
        """What it reads, if the line itself holds that text."""
        command = self
        while command.fed is None and command.piped_from and command.piped_from.passes_on:
            command = command.piped_from
        if command.fed is not None:
            return command.fed
        if command.piped_from:
            return _printed_by(command.piped_from.words)
        return ""

    @property
    def passes_on(self) -> bool:
        return self.words in (["cat"], ["cat", "-"]) or self.words[:1] == ["tee"]


def _printed_by(words: list[str]) -> str:
    if words[:1] == ["echo"]:
        return re.sub(r"\A-[neE]+ ", "", " ".join(words[1:])).replace("\\n", "\n")
    if words[:1] == ["printf"]:
        return "\n".join(words[1:]).replace("\\n", "\n")
    return ""


class _Heredoc(NamedTuple):
    command: Command
    last_line: str
    """A pattern for it."""
    is_expanded: bool


class _TooDeep(Exception):
    pass


@lru_cache(maxsize=64)
def simple_commands(line: str) -> list[Command]:
    """The commands of a line, in order. Several callers share the list, and none may change it."""
    commands: list[Command] = []
    if "\\" in line:
        line = re.sub(_WINDOWS_PATH, lambda path: path[0].replace("\\", "/"), line)
    try:
        _Reader(line.replace("\r\n", "\n"), commands, depth=0).read_commands()
    except _TooDeep:
        return commands
    for command, following in pairwise(commands):
        command.next = following
    return commands


class _Reader:
    def __init__(self, text: str, commands: list[Command], depth: int) -> None:
        self._text = text
        self._at = 0
        self._commands = commands
        self._depth = depth
        self._heredocs: list[_Heredoc] = []

    @property
    def _is_done(self) -> bool:
        return self._at >= len(self._text)

    def _take(self, pattern: str) -> str:
        """Moves past what the pattern matches here, and returns it."""
        found = _compiled(pattern).match(self._text, self._at)
        if not found:
            return ""
        self._at = found.end()
        return str(found[0])

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise _TooDeep

    def read_commands(self) -> None:
        """To the end of the text, or to the bracket that closes a subshell."""
        self._descend()
        piped_from = None
        while not self._is_done and not self._take(r"\)"):
            command = Command(piped_from)
            count_before = len(self._commands)
            self._read_command(command)
            separator = self._take(_SEPARATOR)
            # After a subshell, it follows the last command in that.
            if self._commands and (len(self._commands) > count_before or not self._commands[-1].separator):
                self._commands[-1].separator = separator
            if separator in ("|", "|&"):
                piped_from = command
            elif command.words:  # a pipeline goes on past a line break
                piped_from = None
            if separator == "\n":
                self._read_heredocs()
            elif separator in (";;", ";&", ";;&"):
                self._skip_case_pattern()
        self._depth -= 1

    def _read_command(self, command: Command) -> None:
        self._skip_keywords()
        if self._take(r"(?:for|select)\s"):
            self._read_words(command)
        elif self._take(r"case\s"):
            self._skip_case_pattern()
        elif self._take(r"\[\[\s"):
            self._skip_until(r"\]\]")
        elif self._take(_ARITHMETIC):
            return
        elif self._take(r"\("):
            self.read_commands()
        else:
            self._read_simple_command(command)

    def _skip_keywords(self) -> None:
        self._take(_BLANKS)
        while self._take(_BEFORE_A_COMMAND):
            self._take(_BLANKS)

    def _read_simple_command(self, command: Command) -> None:
        command.words = self._read_words(command)
        command.depth = self._depth
        if command.words:
            self._commands.append(command)

    def _read_words(self, command: Command) -> list[str]:
        words: list[str] = []
        while True:
            self._take(_BLANKS)
            if plain := self._take(_PLAIN_WORD):  # as most are
                words.append(plain)
                continue
            redirect = self._take(_REDIRECT)
            if redirect:
                self._read_target(command, redirect)
                continue
            start = self._at
            word = self._read_word()
            if self._at == start:
                return words
            words.append(word)

    def _read_target(self, command: Command, redirect: str) -> None:
        self._take(_BLANKS)
        start = self._at
        word = self._read_word()
        command.redirects.append((redirect, word))
        redirect = redirect.lstrip("0123456789")
        is_quoted = any(mark in self._text[start : self._at] for mark in "'\"\\")
        if redirect == "<<<":
            command.fed = word
        elif redirect == "<<":
            self._heredocs.append(_Heredoc(command, re.escape(word), not is_quoted))
        elif redirect == "<<-":
            self._heredocs.append(_Heredoc(command, rf"\t*+{re.escape(word)}", not is_quoted))

    def _read_heredocs(self) -> None:
        for heredoc in self._heredocs:
            body = self._take(rf"(?ms).*?(?=^{heredoc.last_line}$|\Z)")
            self._take(r".*\n?")
            if heredoc.is_expanded:
                body = _Reader(body, self._commands, self._depth)._read_quoted(closing="")
            heredoc.command.fed = body
        self._heredocs = []

    def _skip_case_pattern(self) -> None:
        self._skip_until(r"\)|esac\b")

    def _skip_until(self, closing: str) -> None:
        """Past words that are no command, although a substitution in them is."""
        while not self._is_done and not self._take(closing):
            if not self._take(_BLANKS) and not self._take(r"[\n;&|<>()]"):
                self._read_word()

    def _read_word(self) -> str:
        pieces = []
        while True:
            start = self._at
            pieces.append(self._read_piece())
            if self._at == start:
                return "".join(pieces)

    def _read_piece(self) -> str:
        plain = self._take(_PLAIN)
        if plain:
            return plain
        if self._take('"'):
            return self._read_quoted(closing='"')
        if self._take(r"[<>]\("):
            self.read_commands()
            return _SUBSTITUTED
        if self._take(r"(?<==)\("):
            self._skip_array()
            return "(…)"
        quoted = self._take(r"(?s)'[^']*+'?|\$'(?:[^'\\]++|\\.)*+'?")
        if quoted:
            return quoted.removeprefix("$")[1:].removesuffix("'")
        escaped = self._take(r"(?s)\\.?")
        if escaped:
            return escaped[1:].strip("\n")
        return self._read_expansion()

    def _skip_array(self) -> None:
        self._descend()
        self._skip_until(r"\)")
        self._depth -= 1

    def _read_quoted(self, closing: str) -> str:
        """Text in which only `$`, backticks and backslashes are special. With no closing mark, all the rest."""
        self._descend()
        pieces = []
        while not self._is_done and not self._take(closing):
            escaped = self._take(rf"\\[$`\\\n{closing}]")
            if escaped:
                pieces.append(escaped[1:].strip("\n"))
            else:
                pieces.append(self._take(rf"[^$`\\{closing}]++|\\") or self._read_expansion())
        self._depth -= 1
        return "".join(pieces)

    def _read_substitution(self) -> str:
        """`$(cat <<EOF ...)` is only a way to quote a text."""
        first = len(self._commands)
        self.read_commands()
        inner = self._commands[first:]
        if inner:
            inner[-1].separator = ""
        if len(inner) == 1 and inner[0].passes_on and inner[0].fed:
            return inner[0].fed.rstrip("\n")
        return _SUBSTITUTED

    def _read_expansion(self) -> str:
        if self._take(rf"\${_ARITHMETIC}"):
            return _SUBSTITUTED
        if self._take(r"\$\("):
            return self._read_substitution()
        if self._take(r"\$\{"):
            return "${" + self._read_quoted(closing="}") + "}"
        script = self._take(r"(?s)`(?:[^`\\]++|\\.)*+`?")
        if script:
            inner = re.sub(r"\\([`\\$])", r"\1", script[1:].removesuffix("`"))
            _Reader(inner, self._commands, self._depth).read_commands()
            return _SUBSTITUTED
        return self._take(r"\$")


def in_folders(commands: list[Command], start: str) -> list[tuple[Command, str]]:
    """Each command with the folder that it works in, by the `cd` before it or its own `git -C`."""
    placed = []
    by_depth = {0: start}
    for command in commands:
        by_depth = {depth: folder for depth, folder in by_depth.items() if depth <= command.depth}
        folder = by_depth[max(by_depth)]
        program, *arguments = command.words
        operands = [word for word in arguments if not word.startswith("-")]
        if program in ("cd", "pushd") and operands:
            folder = by_depth[command.depth] = _joined(folder, operands[0])
        elif program == "git" and arguments[:1] == ["-C"] and operands:
            folder = _joined(folder, operands[0])
        placed.append((command, folder))
    return placed


def _joined(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))
