"""Reading the JSON that hosts write, in which anything may be missing or of another type."""

import json
from typing import Any


def value_at(data: Any, *keys: str | int) -> Any:
    for key in keys:
        if not isinstance(data, dict):
            return None
        data = data.get(key)
    return data


def list_at(data: Any, *keys: str | int) -> list[Any]:
    value = value_at(data, *keys)
    return value if isinstance(value, list) else []


def object_at(data: Any, *keys: str | int) -> dict[str, Any]:
    value = value_at(data, *keys)
    return value if isinstance(value, dict) else {}


def text_at(data: Any, *keys: str | int) -> str:
    value = value_at(data, *keys)
    return value if isinstance(value, str) else ""


def record_of(data: Any) -> dict[str, Any]:
    """The JSON object in a text; empty when there is none."""
    try:
        return object_at(json.loads(data))
    except (ValueError, TypeError, RecursionError):
        return {}
