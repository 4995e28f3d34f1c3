"""Libraries that take longer to import than most commands take to run."""

from importlib import import_module
from typing import Any


class OnFirstUse:
    """Stands for a module until one of its names is asked for. `importlib.util.LazyLoader` is not safe in threads."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        value = getattr(import_module(self._name), attribute)
        setattr(self, attribute, value)
        return value
