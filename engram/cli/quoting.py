"""Other people's text in Markdown. All of it goes into code, where no mention, link, image or HTML is live."""

import re

from engram.approval.credentials import mask_credentials
from engram.approval.preview import visible

_LONGEST_INLINE = 200
# Parsers count a run of backticks only so far, and past that a shorter run would close the code.
_LONG_RUN = re.compile("`{21,}")


def _harmless(line: str) -> str:
    shortened = _LONG_RUN.sub(lambda run: f"<{len(run[0])} backticks>", line)
    return visible(shortened)


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def inline(text: str) -> str:
    line = re.sub(r"\s*\n\s*", " ", mask_credentials(text)).strip()
    if len(line) > _LONGEST_INLINE:
        line = line[:_LONGEST_INLINE] + "…"
    line = _harmless(line) or "(empty)"
    ticks = "`" * (_longest_run(line) + 1)
    if "`" in line:
        return f"{ticks} {line} {ticks}"
    return f"{ticks}{line}{ticks}"


def fenced_diff(lines: list[str]) -> str:
    text = "\n".join(map(_harmless, lines))
    fence = "`" * max(3, _longest_run(text) + 1)
    return f"{fence}diff\n{text}\n{fence}"
