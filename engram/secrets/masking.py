"""Finding credentials and personal data in text, and masking them. A finding never carries the value."""

import re
from collections.abc import Callable, Iterable

from engram.secrets.formats import (
    find_by_format,
    find_in_addresses,
    find_in_commands,
    find_in_logins,
    find_unnamed_keys,
)
from engram.secrets.names import find_by_name, find_plain_passwords
from engram.secrets.values import MASK, Credential
from engram.text import cut, normalised

MASKING_MARGIN = 16_000
"""Kept beyond what is shown until masking is done, so that a cut cannot hide a credential from it."""


def find_credentials(text: str) -> list[Credential]:
    """In order, and without overlaps."""
    # `İ` is the one letter that grows in lower case, which would shift every position after it.
    lowered = text.replace("İ", "i").lower()
    found = [
        *find_by_format(text),
        *find_in_addresses(text),
        *find_in_commands(text, lowered),
        *find_by_name(text, lowered),
        *find_in_logins(text, lowered),
        *find_plain_passwords(text, lowered),
        *find_unnamed_keys(text),
    ]
    merged: list[Credential] = []
    for credential in sorted(found, key=lambda one: one.start):
        if merged and credential.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, credential.end))
        else:
            merged.append(credential)
    return merged


def credential_values(texts: Iterable[str | None]) -> set[str]:
    """For telling a credential that is committed already from a new one."""
    values: set[str] = set()
    for text in texts:
        plain = normalised(text or "")
        values.update(plain[start:end] for _, start, end in find_credentials(plain))
    return values


def mask_credentials(text: str) -> str:
    pieces, position = [], 0
    for kind, start, end in find_credentials(text):
        pieces += [text[position:start], f"{MASK}{kind}]"]
        position = end
    return "".join([*pieces, text[position:]])


def _is_card(number: str) -> bool:
    """Luhn's check, which one in ten other numbers passes too."""
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    total = sum(digits[0::2])
    for digit in digits[1::2]:
        tens, ones = divmod(2 * digit, 10)
        total += tens + ones
    return total % 10 == 0


def _is_remote_address(address: str) -> bool:
    parts = [int(part) for part in address.split(".")]
    return max(parts) < 256 and parts[0] not in (0, 127, 255)


_START = r"(?<![A-Za-z0-9_.-])"
_END = r"(?![A-Za-z0-9_-]|\.\d)"
# `git@host:path` is a remote, `logo@2x.png` a file and `pkg@1.2.3` a version.
_PERSONAL: dict[str, tuple[str, Callable[[str], bool]]] = {
    "email": (r"(?<![A-Za-z0-9_.%+-])(?!git@)[\w.%+-]{1,64}+@(?!\d+x\.)(?:[\w-]{1,63}\.){1,6}[A-Za-z]{2,24}", bool),
    "id number": (rf"{_START}(?:\d{{3}}-\d\d-\d{{4}}|\d\d[01]\d[0-3]\d-[1-8]\d{{6}}){_END}", bool),
    "card number": (rf"{_START}[2-6]\d{{3}}(?:[ -]?\d){{11,12}}{_END}", _is_card),
    "phone": (
        rf"{_START}(?:\+\d{{1,3}}[ .-]?\(?\d\)?(?:[ .)-]{{0,2}}\d){{6,11}}"
        rf"|(?:\(\d{{3}}\) ?|\d{{3}}[.-])\d{{3}}[.-]\d{{4}}"
        rf"|0\d\d?[ -]\d{{3,4}}[ -]\d{{4}}|010\d{{8}}){_END}",
        bool,
    ),
    "IP address": (rf"{_START}\d{{1,3}}(?:\.\d{{1,3}}){{3}}{_END}", _is_remote_address),
}


def _without(kind: str, text: str) -> str:
    pattern, is_real = _PERSONAL[kind]

    def replacement(found: re.Match[str]) -> str:
        if is_real(found[0]):
            return f"{MASK}{kind}]"
        return found[0]

    return re.sub(pattern, replacement, text, flags=re.ASCII)


def mask(text: str) -> str:
    """Without credentials and personal data. Bytes that are not UTF-8 become `?`."""
    text = mask_credentials(text.encode(errors="replace").decode())
    for kind in _PERSONAL:
        text = _without(kind, text)
    return text


def masked_line(text: str, most: int) -> str:
    """The start of a text, masked, on one line that a terminal can print."""
    return "".join(filter(str.isprintable, cut(mask(text[: most + MASKING_MARGIN]), most)))
