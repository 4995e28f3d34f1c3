"""Finding credentials in text, by span so that they can be masked whole. A finding never carries the value."""

import re
from collections import Counter
from functools import cache
from math import log2
from typing import NamedTuple

_B = r"(?<![A-Za-z0-9_])"
_KEY = r"[A-Za-z0-9_-]"
_ALNUM = r"[A-Za-z0-9]"
_BASE64 = r"[A-Za-z0-9+/=]"
_PEM_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PEM_GAP = r"""(?:[\s>#"',]|\\[rn]|[\w-]{1,20}: [^\n]{1,80}\n){0,60}+"""
# Each format is the issuer's documented prefix and the least length that it issues. Group 1, if any, is the secret.
_FORMATS = {
    # Up to its END line; when that was cut off, up to its last line of base64.
    "private key": rf"-----BEGIN {_PEM_LABEL}(?={_PEM_GAP}{_BASE64}{{16}})"
    rf"(?:(?:[^-]++|-(?!----))*+-----END {_PEM_LABEL}"
    rf"|(?:{_PEM_GAP}{_BASE64}{{16,}}+)++(?:(?:\n|\\n){_BASE64}++(?![ \w]))?)",
    "AWS access key": rf"{_B}(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{{16}}\b|{_B}ABSK[A-Za-z0-9+/]{{100,}}=*",
    "GitHub token": rf"{_B}(?:gh[pousr]_{_ALNUM}{{30,}}|github_pat_\w{{40,}})",
    "GitLab token": rf"{_B}gl(?:pat|dt|rt|ptt|cbt|oas|soat|ft|imt|agent)-{_KEY}{{20,}}(?:\.\w+)*",
    "Anthropic key": rf"{_B}sk-ant-[a-z]+\d\d-{_KEY}{{20,}}",
    "OpenAI-style key": rf"{_B}sk-(?:(?:proj|svcacct|admin|or-v1)-{_KEY}{{30,}}|{_ALNUM}{{32,}})",
    "Google key": rf"{_B}(?:AIza{_KEY}{{30,}}|GOCSPX-{_KEY}{{20,}}|ya29\.{_KEY}{{30,}})",
    "Slack token": rf"{_B}(?:xox[abeoprs]|xapp)-\d[A-Za-z0-9-]{{15,}}",
    "webhook address": r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)"
    r"/([\w/-]{30,})",
    "Stripe key": rf"{_B}(?:[sr]k_(?:live|test)_{_ALNUM}{{16,}}|whsec_[A-Za-z0-9+/]{{24,}}=*)",
    "npm token": rf"{_B}npm_{_ALNUM}{{30,}}",
    "PyPI token": rf"{_B}pypi-Ag{_KEY}{{40,}}",
    "Hugging Face token": rf"{_B}hf_{_ALNUM}{{30,}}",
    "SendGrid key": rf"{_B}SG\.{_KEY}{{16,64}}\.{_KEY}{{30,}}",
    "Twilio key": rf"{_B}SK[0-9a-f]{{32}}\b",
    "Mailchimp or Mailgun key": rf"{_B}(?:[0-9a-f]{{32}}-us\d\d?|key-[0-9a-f]{{32}})\b",
    "Telegram bot token": rf"(?<!\d)\d{{8,12}}:AA{_KEY}{{30,}}",
    "Discord bot token": rf"{_B}[MNO]{_ALNUM}{{23,27}}\.{_KEY}{{6}}\.{_KEY}{{27,}}",
    "Azure key": r"(?:AccountKey|SharedAccessKey)=([A-Za-z0-9+/]{40,}=*)|[?&]sig=([A-Za-z0-9%+/]{40,})"
    rf"|{_B}[\w~.]{{3}}\dQ~[\w~.-]{{31,34}}",
    "age key": r"AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "service token": rf"{_B}(?:do[opr]_v1_|shp(?:at|ss|ca|pa)_|dapi|sbp_|sb_secret_|lin_api_|ntn_|secret_|gsk_|xai-"
    r"|pplx-|r8_|dckr_pat_|hv[sbr]\.|glsa_|glc_|sntry[su]_|dp\.(?:pt|st|sa|ct)\.(?:\w{1,20}\.)?|pul-|PMAK-|NRAK-"
    r"|ATATT3|sq0(?:atp|csp)-|rubygems_|pscale_(?:tkn|pw)_|figd_|nfp_|tskey-[a-z]{3,6}-|lsv2_(?:pt|sk)_"
    r"|pcsk_|ops_eyJ|AKCp|vc[pkia]_|fo1_|tvly-)"
    rf"(?={_KEY}{{0,40}}\d)(?={_KEY}{{0,40}}{_ALNUM}{{16}})[A-Za-z0-9_+/=-]{{24,}}",
    "Terraform token": rf"{_B}{_ALNUM}{{14}}\.atlasv1\.{_KEY}{{40,}}",
    "JSON Web Token": rf"(?<!{_KEY})eyJ{_KEY}{{8,}}\.eyJ{_KEY}{{5,}}\.{_KEY}{{10,}}",
}
_URL_PASSWORD = r"://([^\s:/@]{0,100}):(?!\d+/)([^\s/]{1,200}|[^\s@]{1,200})@[\w\[]"
_ASSIGNED = (
    r"(?i)(passw(?:or)?d|passphrase|(?<=_)pass(?![a-z])|pwd|secret|token|api[_ -]?key"
    r"|(?:access|private|secret|auth|signing|encryption)[_ -]?key"
    r"|비밀번호)(?:_\w{1,20})?[\"'`*]{0,2}(?:[ \t]{0,9}(?::=|=>|[:=])(?:\*\*)?[ \t]{0,9}| is |는 )"
    r"([\"'`]?)([^\s\"'`,;]{8,400})"
)
_ON_A_COMMAND_LINE = (
    r"(?:\bcurl\b[^\n]{0,200}? (?:-u|--user)[ =]?[\"']?[^\s:]{1,100}:|\b(?:mysql\w*|mariadb)\b[^\n]{0,200}? -p"
    r"|\bsshpass -p ?|--password )([\"']?)([^\s\"'`,;]{6,400})"
)
_AUTHORIZATION = r"\b(?:Bearer|Basic) ([A-Za-z0-9._~+/-]{16,}=*)"
_PLACEHOLDER = (
    r"^\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+)(?!\w)|(?i:^[%<{\[(*]|^\$env:"
    r"|[<{]\w+[>}]|\$[{(]|x{5}|\*{3}|\.{3}|…|your[_-]|change[_-]?me|placeholder|redacted|^example|^dummy)"
)
_STAND_IN_PASSWORDS = frozenset(("password", "pass", "passwd", "pwd", "pw", "secret", "token", "test", "x-oauth-basic"))


class Credential(NamedTuple):
    kind: str
    start: int
    end: int


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _entropy(value: str) -> float:
    return -sum(count / len(value) * log2(count / len(value)) for count in Counter(value).values())


def _looks_random(value: str) -> bool:
    """Unlike a name, a path or a call, a generated secret keeps switching between letters, capitals and digits."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", value)
    return len(value) >= 16 and _entropy(value) > 3 and sum(map(len, runs)) < 3.2 * len(runs) and len(runs) > 5


def _is_secret_value(name: str, quote: str, value: str) -> bool:
    if re.search(_PLACEHOLDER, value) or re.match(r"[\w.]+[(\[]|\w+://|[./~]{1,3}/?[a-z]+/", value):
        return False
    if not name.lower().startswith(("pass", "pwd", "비밀")):
        return _looks_random(value)
    is_name = re.fullmatch(
        r"[A-Za-z]\w*(?:[./]\w+)+|[A-Z]+(?:_[A-Z0-9]+)+|(?i:argon2|sha|pbkdf2|base64|utf|bcrypt).*"
        r"|\d+(?:-[a-z]+)+|[a-z_]+=\w+",
        value.rstrip("."),
    )
    mixed = re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#$%^&*]", value.rstrip("!"))
    return not is_name and bool(
        mixed or _looks_random(value) or (quote == '"' and value.isalnum() and not value.islower())
    )


def find_credentials(text: str) -> list[Credential]:
    """In order, and without overlaps."""
    found = [
        Credential(kind, *match.span(match.lastindex or 0))
        for kind, pattern in _FORMATS.items()
        for match in _compiled(pattern).finditer(text)
        if not re.search(r"(?i)x{12}|0{12}", match[0]) or kind == "private key"
    ]
    for match in _compiled(_URL_PASSWORD).finditer(text):
        user, password = match.groups()
        if password != user and password.lower() not in _STAND_IN_PASSWORDS and not re.search(_PLACEHOLDER, password):
            found.append(Credential("password in a URL", *match.span(2)))
    for match in _compiled(_ASSIGNED).finditer(text):
        if _is_secret_value(*match.groups()):
            found.append(Credential("password or key", *match.span(3)))
    for match in _compiled(_ON_A_COMMAND_LINE).finditer(text):
        if _is_secret_value("password", *match.groups()):
            found.append(Credential("password on a command line", *match.span(2)))
    for match in _compiled(_AUTHORIZATION).finditer(text):
        if _looks_random(match[1]):
            found.append(Credential("authorization header", *match.span(1)))
    merged: list[Credential] = []
    for credential in sorted(found, key=lambda one: one.start):
        if merged and credential.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, credential.end))
        else:
            merged.append(credential)
    return merged


def masked(text: str, credentials: list[Credential]) -> str:
    pieces, position = [], 0
    for kind, start, end in credentials:
        pieces += [text[position:start], f"[redacted {kind}]"]
        position = end
    return "".join([*pieces, text[position:]])


def mask_credentials(text: str) -> str:
    return masked(text, find_credentials(text))
