"""Lets the core report long work without knowing who is watching."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
Display = Callable[[Sequence[Any], str], Iterable[Any]]

_displays: list[Display] = []


def show_with(display: Display) -> None:
    _displays[:] = [display]


def track(items: Sequence[T], label: str, long_from: int = 300) -> Iterable[T]:
    return _displays[0](items, label) if _displays and len(items) >= long_from else items
