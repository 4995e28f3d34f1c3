"""Keys that nothing names: a long random word, where the text does not call it an id, a hash or a public key."""

import re
from collections.abc import Iterator

from engram.approval.credential_values import Credential, compiled, is_generated, is_hex

UNNAMED = "long random word"
# An issuer's secret says `live` or `test` in its prefix. Any other prefix, as in `price_…`, is that of an id.
_UNNAMED_WORD = (
    r"(?<![\w/.+%#@$\\-])(?:[a-z]{2,12}_(?:live|test|prod|sk)_)?"
    r"(?![a-z]{1,12}[_-])([A-Za-z0-9][\w+/-]{31,199}={0,2})(?![\w/+=@%\\(-]|\.\w)"
)
_IS_SOMETHING_ELSE = (
    r"(?:\b|_|(?<=[a-z])(?=[A-Z]))(?i:ids?|[a-z]{1,2}id|uuid|identifier|hash\w*|sha\d*|md5|h1|checksum|digest|integrity"
    r"|fingerprint|thumbprint|signature|etag|nonce|cursor|commit|revision|version|build|trace|request|pub|public\w*"
    r"|publishable|site|cache|idempotency|page|wallet|address|base64|encode[ds]|decodes?|example|sample|fixture"
    r"|folder|sheet|spreadsheet|document|file|bucket|verification|ssh|ecdsa|cert\w*|pin\w*|alphabet|charset)(?![a-z])"
    r"|공개|해시|公钥|公開|哈希|ハッシュ|ffentlich|Prüfsumme|publique|pública|публичн|хеш"
)
_PUBLIC_FORMS = r"Qm\w{44}$|baf[ky]|eyJ|MII|LS0t|iVBOR|R0lGOD|[13][a-km-zA-HJ-NP-Z1-9]{33}$|bc1"
_ENCODED_LINE = r"(?m)^[ \t>]*[A-Za-z0-9+/=]{60,}\r?$"
_REACH = 80


def find_unnamed_keys(text: str) -> Iterator[Credential]:
    for found in compiled(_UNNAMED_WORD).finditer(text):
        if _is_random(found[1]) and not _is_explained(text, *found.span()):
            yield Credential(UNNAMED, *found.span(1))


def _is_random(word: str) -> bool:
    """Hex alone is more often a commit or a checksum, and many separators make a path or a name."""
    if is_hex(word) or compiled(_PUBLIC_FORMS).match(word) or not compiled(r"\d").search(word):
        return False
    pieces = compiled(r"[_/+-]").split(word)
    longest = max(pieces, key=len)
    if len(longest) < 16 or is_hex(longest):
        return False
    return is_generated(word) and is_generated(longest)


def _is_explained(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - _REACH) : start]
    after = text[end : end + _REACH]
    if "-----" in before or compiled(_ENCODED_LINE).search(f"{before}.\n.{after}"):  # a line of a certificate
        return True
    if compiled(r"://\S*$").search(before):
        return True
    opening = compiled(r"\. |\n(?!\s*$)").split(before)[-1]
    ending = compiled(r"\. |\n|\S*://").split(after)[0]
    return bool(compiled(_IS_SOMETHING_ELSE).search(f"{opening} {ending}"))


def has_unexplained_hex(text: str) -> bool:
    """Keys and hashes look alike in hex, so these are asked about and not refused."""
    runs = re.finditer(r"(?i)(?<![\w/@=-])[0-9a-f]{32,}(?![\w/-])", text)
    return any(len(set(run[0])) > 4 and not _is_explained(text, *run.span()) for run in runs)
