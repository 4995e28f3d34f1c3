"""What a secret value looks like, as against a name, a technical term, a placeholder or a reference."""

import re
from functools import cache
from typing import NamedTuple

MASK = "[redacted "
# Printable ASCII, up to a quote or a tag. `;`, `,` and `&` end it only where the next setting starts.
_VALUE_CHARACTER = r"""(?:[^\x00-\x20\x7f-\U0010ffff"'`<;,&\\]|[;,&](?![\w ]{1,30}=|\s)|\\(?![nr"])|<(?![/\w]\w*>))"""
_QUOTED = r"""(["'`])([^"'`\n]{1,200})\1"""
_LONGEST_JUDGED = 120

_PLACEHOLDER = (
    r"^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+\d?|[a-z]+(?:[A-Z][a-z]+)+)(?!\w)|^%\w+%$|^%\(|^@\w+@$|^__\w+__$|^\[.*\]$"
    r"|^[<{\[(*&:@!#]+[A-Za-z_:.-]*(?:$|[\s<>{}\])=])|[<{][\w .-]+[>}]|[$#]\{|\$\(|^\{[{a-z]|\{\{|^<|\*{3}|\.{3}|…"
    r"|(?i:^\$env:|x{5}|your[_-]?[a-z]{3}|change[_-]?(?:me|it|this)|replace[_-]?(?:me|with)|placeholder|redacted"
    r"|example|dummy|^(?:fake|mock|sample)|[_-]here$|^(?:test|my)?[_-]?(?:password|secret)[12]?$|abcdefgh|0123456789)"
)
_REFERENCE = "|".join(
    (
        r"[A-Za-z_][A-Za-z_.:]{2}[\w.:]*[(\[<][\w.$,= -]*(?:[)\]>(\[]|$)",  # a call, an index or a generic type
        r"[a-z][\w+]*://|arn:|(?:vault|env|ssm|file|ref|secrets?|keychain)[:+]",
        r"(?:~|\.\.?)?/[a-z._-]{2,}[\w.-]*(?:/|$)|[A-Z]:\\|[a-z\d_.-]+(?:/[a-z\d_.#*@-]*)+$",  # a path
        r"[\w.+-]+@[a-z\d-]+(?:\.[a-z\d-]+)*\.[a-z]{2,}$",  # an email address
        r"[\w/-]+(?:\.[a-z\d-]+)*\.(?:[a-z]{2,10}|7z|p12|bz2)(?::\d+)?$",  # a host or a file
        r"[a-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]++\d{0,3}[A-Za-z_]*+)+!?$",  # an attribute
        r"[a-z]+(?:_[a-z]+){2,}\d{0,2}$",  # a function
        r"[A-Z][A-Z\d]*(?:_[A-Z\d]{1,12})+$|[A-Z]{2,10}(?:-\d+)+[A-Z]?$",  # a variable or a ticket
        r"[@#][a-z][a-z\d_-]*$|[A-Z]{0,4}#\d+$",  # a person, a channel or an issue
        r"\d{4}-\d\d-\d\d|\d\d?-?[A-Z][a-z]{2}-?\d{4}$",  # a date
        r"--?[a-z][a-z\d-]*(?:=|$)|[a-z_]+[=<>]=?\w{1,5}$|[\w/-]+[@:=]=?[v^~]?\d+\.\d",  # an option or a version
        r"pk[_.]|ssh-|AAAA[A-Z]\w[A-Z]|(?i:sha\d+[-:])|age1|\$(?:2[aby]|argon2\w*|\d)\$|ENC[(\[]",  # public or hashed
        r"\^|\[\w-\w|\(\?",  # a regular expression
    )
)
# Words whose digits belong to them.
_TERM = (
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    r"(?i:(?:aes|sha|rsa|md|des|rc|hs|rs|es|ps|ed|x|p|ec|curve|secp|chacha|salsa|poly|blake|argon|pbkdf|[sb]crypt|crc"
    r"|pkcs|tls|ssl|fips|nist|rfc|iso|soc|pci|cve|wpa|fido|oauth|auth|saml|ntlm|krb|kerberos|ipv|https?|base|utf|latin"
    r"|u?int|float|bytes?|char|n?varchar|str|string|uuid|[uiv]|s|route|win|windows|python|node|java|port|log"
    r"|zxcvbn|office|debian|ubuntu|postgres|mysql|gpg|sm)"
    r"[-#]?\d{1,5}(?:\.\d+)*(?:[bs]|id?|d|[kr]1|mb4|gcm|cbc|ctr)?(?!\d)"
    r"|1password|2fa|3des|u2f|k[38]s|i18n|l10n|a11y|e2e|b2[bc]"
    r"|\d{1,5}\+?-?(?:bits?|bytes?|char[a-z]*|digits?|days?|hours?|min[a-z]*|months?|words?|[kmg]b))(?![a-z])"
)
_RUN = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"
# A word has a vowel, and its consonants stand alone, doubled or in a usual pair.
_WORD = (
    r"(?i)(?=.*[aeiouy])(?>[aeiouy]|qu|[^aeiouyq\d](?=[aeiouy]|$)|(?=bb|cc|dd|ff|gg|ll|mm|nn|pp|rr|ss|tt|zz)."
    r"|[lnrs](?=[b-df-hk-npr-tvw])"
    r"|[b-df-hkmptw](?=[lrs])|[cgptw](?=h)|[cfhpx](?=t)|c(?=k)|m(?=[bp])|[dghpw](?=[mn])|x(?=[cp])|[pt](?=[cdw])){3,}$"
    r"|(?:id|by|to|of|or|is|in|my|on|at|as|db)$"
)
_CAMEL_CASE = r"(?:[a-z]{3,})?(?:[A-Z][a-z]{2,})+$"
_ABBREVIATION = r"[A-Z]{2,4}$|HTTPS$|(?=.*[dgrst])[A-Za-z][b-df-hk-npr-tvwx]{2}$"
_PIECE = r"[A-Za-z\d]+"
_HEX = r"(?i)(?:0x)?[\da-f]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}"
_BASE32 = r"(?=.*\d[A-Z])[A-Z2-7]{16,}=*"
# Such as `Kerberos5-protected`, `12-stellig` or `db2-admin-password`: it describes a secret, or labels one.
_DESCRIPTION = (
    r"(?i)-[a-z]{2,}(?:ed|ing|ble|ant|ent|ive|only|safe|style|side|specific)$|^\d{1,3}(?:-[a-z]+)+$"
    r"|^(?=[a-z\d_-]+$)(?:.*[_-])(?:passwords?|secrets?|creds|credentials|keys?|tokens?|vault)(?:[_-]|$)"
)
_PLAIN_WORDS = (
    r"(?i)pass|secret|token|string|requir|option|config|stor|hash|crypt|manag|generat|rotat|sensitiv|protect|environ"
    r"|credential|vault|invalid|incorrect|default|postgres|develop|admin|authent|unknown|undefin"
    r"|\b(?:the|an?|is|are|be|in|on|at|of|to|for|per|not|no|and|or|by|from|with|as|must|ask|see|use|only|once|db|prod)\b"
    r"|(?:ed|(?<!f)ly|tion|able|ible|ig|ant|bar|lich|isch|iert)$"
)


class Credential(NamedTuple):
    kind: str
    start: int
    end: int


class Value(NamedTuple):
    text: str
    start: int
    is_quoted: bool


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def value_at(text: str, start: int) -> Value:
    """What stands there, without its quotes or the punctuation after it. Of a long value, only the beginning."""
    quoted = compiled(_QUOTED).match(text, start)
    if quoted:
        return Value(quoted[2], start + 1, True)
    if text.startswith(('"', "'", "`"), start):
        start += 1
    bare = compiled(_VALUE_CHARACTER + "+").match(text, start, start + _LONGEST_JUDGED)
    if not bare:
        return Value("", start, False)
    if bare[0].endswith("..."):
        return Value(bare[0], start, False)
    return Value(bare[0].removesuffix("**").rstrip(".,;:)]}>|"), start, False)


def as_credential(kind: str, text: str, value: Value) -> Credential:
    end = value.start + len(value.text)
    if len(value.text) > _LONGEST_JUDGED - 10:
        rest = compiled(_VALUE_CHARACTER + "+").match(text, end)
        if rest:
            end = rest.end()
    return Credential(kind, value.start, end)


def is_placeholder(value: str) -> bool:
    return bool(compiled(_PLACEHOLDER).search(value))


def _stands_for_something_else(value: str) -> bool:
    if len(set(value)) < 4 or not value.isascii():
        return True
    return is_placeholder(value) or bool(compiled(_REFERENCE).match(value))


def _without_terms(value: str) -> str:
    return compiled(_TERM).sub("-", value)


def _switches(value: str) -> int:
    """How often it changes between letters, capitals and digits with no separator between them."""
    return len(compiled(_RUN).findall(value)) - len(compiled(_PIECE).findall(value))


def _share_of_words(value: str) -> float:
    """By length. An abbreviation counts neither for nor against."""
    if compiled(_CAMEL_CASE).match(value):
        return 1
    in_words, total = 0, 0
    for run in compiled(_RUN).findall(value):
        if compiled(_ABBREVIATION).match(run):
            continue
        total += len(run)
        if compiled(_WORD).match(run):
            in_words += len(run)
    if total < 4:
        return 1
    return in_words / total


def is_hex(value: str) -> bool:
    """Also the form of a commit, a checksum or a UUID."""
    return bool(compiled(_HEX).fullmatch(value))


def is_generated(value: str) -> bool:
    """Long and random, as a key or a token is."""
    if len(value) < 16 or " " in value or not compiled(r"[\dA-Z]").search(value) or _stands_for_something_else(value):
        return False
    if is_hex(value):
        return not value.isdigit()
    if compiled(_BASE32).fullmatch(value):
        return True
    rest = _without_terms(value)
    return _switches(rest) >= 4 and _share_of_words(rest) < 0.6


def could_be_password(value: str) -> bool:
    """Letters with digits or signs. Enough where the text says that this is the password."""
    if len(value) < 6 or " " in value or not compiled(r"[\dA-Z!@#$%^&*?~]").search(value):
        return False
    if _stands_for_something_else(value):
        return False
    if is_generated(value):
        return True
    if compiled(_DESCRIPTION).search(value) or not compiled("[A-Za-z]{2}|[A-Za-z].*[A-Z]").search(value):
        return False
    rest = _without_terms(value)
    if compiled(r"\d|[A-Za-z][!@#$%^&*?~]+[A-Za-z]|[A-Za-z][@#$%]$").search(rest):
        return True
    return _switches(rest) >= 2 and _share_of_words(rest) < 0.5


def is_surely_password(value: str) -> bool:
    """Too jumbled for the name of a host, a user or a product. Enough where a password is only spoken of."""
    if len(value) < 8 or not could_be_password(value) or compiled(r"[\da-f-]+$|[a-z]{2,8}_|.*[/=]").match(value):
        return False
    rest = _without_terms(value)
    if compiled(r"\d").search(rest) and compiled(r"[!@#$%^&*]").search(rest):
        return True
    if len(compiled(r"\d[A-Za-z]").findall(rest)) >= 2 and not value.islower():
        return True
    is_one_case = value.islower() or value.isupper()
    if is_one_case and _switches(rest) < 4:
        return False
    return _switches(rest) >= 3 and _share_of_words(rest) < 0.5


def is_passphrase(value: str) -> bool:
    """Four or more unrelated words, apart or run together."""
    if not compiled(r"[A-Za-z]{19,}$|[A-Za-z]{3,}(?:[ -][A-Za-z]{3,}){3,}$").match(value):
        return False
    return is_chosen_word(value)


def is_chosen_word(value: str) -> bool:
    """Letters alone, and none of the words that forms, types and local defaults use."""
    if not compiled(r"[A-Za-z]{10,}$|[A-Za-z]{3,}(?:[ -][A-Za-z]{3,}){2,}$").match(value):
        return False
    is_a_label = value.istitle() and len(value) < 16
    return not is_a_label and not is_placeholder(value) and not is_usual_word(value)


def is_usual_word(value: str) -> bool:
    """One that talk about passwords uses."""
    return bool(compiled(_PLAIN_WORDS).search(value))
