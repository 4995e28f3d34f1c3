from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """One thing that `doctor` looked at."""

    severity: Literal["ok", "warning", "error"]
    subject: str
    message: str
    fix: str = ""
    """What to run or do. Everything that is not ok has one."""
