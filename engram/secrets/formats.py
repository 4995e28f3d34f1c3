"""Credentials that are known by their form or their place, and keys that have neither."""

import re
from collections.abc import Iterator

from engram.secrets.values import (
    Credential,
    Value,
    as_credential,
    compiled,
    could_be_password,
    is_generated,
    is_hex,
    is_placeholder,
    is_surely_password,
    value_at,
)

_B = r"(?<![A-Za-z0-9_])"
_KEY = r"[A-Za-z0-9_-]"
_ALNUM = r"[A-Za-z0-9]"
_BASE64 = r"[A-Za-z0-9+/=]"
_PEM_LABEL = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PEM_GAP = r"""(?:[\s>#"',]|\\[rn]|[\w-]{1,20}: [^\n]{1,80}\n){0,60}+"""
# Up to its END line; when that was cut off, up to its last line of base64.
_PRIVATE_KEY = (
    rf"-----BEGIN {_PEM_LABEL}(?={_PEM_GAP}{_BASE64}{{16}})"
    rf"(?:(?:[^-]++|-(?!----))*+-----END {_PEM_LABEL}"
    rf"|(?:{_PEM_GAP}{_BASE64}{{16,}}+)++(?:(?:\n|\\n){_BASE64}++(?![ \w]))?)"
)
# Each format is the issuer's documented prefix and the least length that it issues. Group 1, if any, is the secret.
_FORMATS = {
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
# No format is shorter or holds a space, so most of a text needs no closer look.
_LONG_WORD = r"[!-~]{20,}"
_BLANKED_OUT = r"(?i)x{12}|0{12}"

_URL_PASSWORD = r"://([^\s:/@]{0,100}):(?!\d+/)([^\s/]{1,200}|[^\s@]{1,200})@[\w\[]"
_STAND_IN_PASSWORDS = frozenset(
    ("password", "pass", "passwd", "pwd", "pw", "secret", "token", "test", "x-oauth-basic", "postgres", "root", "guest")
)
# Go's and Oracle's drivers write an address with no scheme.
_DRIVER_PASSWORD = r"(?::(?=[^\s:]{6,64}@(?:tcp|unix)\()|(?:sqlplus |thin:|expdp |impdp )(?:-\w )?\w{1,64}/)(\S{6,64})@"
_URL_TOKEN = r"https?://([\w-]{20,200})(?::|:x-oauth-basic)?@(?![\w.-]*sentry)"

_OPTION = r" (?:-(?!p(?:ort|ath|ass|ro))[A-Za-z]|--(?:proxy-)?user|--auth|--creds)(?: (?!-)|=)?"
# Each option, and what must stand before it in the command for its value to be a password.
_PASSWORD_OPTIONS = {
    "-p": r"\b(?:mysql\w*|mariadb[\w-]*|mongo\w*|sshpass|7z[ar]?|(?:un)?rar|login|cqlsh|useradd)\b",
    "-P": r"\b(?:sqlcmd|bcp|[io]sql|tsql|(?:un)?zip|mosquitto_\w+|ipmitool|ssh-keygen)\b",
    "-a": r"\b(?:redis|valkey|keydb)-\w+",
    "-w": r"\b(?:ldap\w+|security)\b",
    "-k": r"\bopenssl\b",
    "-N": r"\bssh-keygen\b",
    "-A": r"\bsnmp\w+",
}
_NAMES_A_USER = r" (?:-u|-U|--user)"
_TAKE_USER_AND_PASSWORD = r"\b(?:curl|wget|https?|xh|smb\w+|rpcclient|lftp|skopeo|podman (?:pull|push))\b"
_USER_OPTIONS = ("-u", "-U", "-a", "--user", "--proxy-user", "--auth", "--creds")
_USER = r"""["']?[\w.@\\$-]{1,64}[:%,]"""
# What stands right before a password that no option names. Matched in lower case.
_ARGUMENTS = (
    r"htpasswd -\w*b\w* (?:\S{1,99} ){1,2}(?=\S+\s*(?:$|[\n`]))",
    r"(?:add_user|change_password|net user) \S{1,64} ",
    r":(?:5432|6432|\*):[\w*-]{1,64}:[\w*-]{1,64}:",
    r"""echo (?:-n )?(?:["']?\w{1,32}:)?(?=\S{6,200} ?\|.{0,120}(?:stdin|passwd|sudo -s))""",
)
_LOGIN = (
    r"(?:login|log ?in|logon|sign[ -]?in|cred|auth|account|user|admin|root|zugang|anmeld|benutzer"
    r"|usuario|acceso|identifiant|connexion|логин|доступ|로그인|계정|账号|帐号|账户|登录|ログイン|アカウント)"
)
# What leads from such a word to a password: plainly, as in `login: ci / `, or only perhaps, as in `admin:`.
_PLAIN_PAIR = (
    r"""(?:[^\n/]{0,50}?(?:[:：(은는は是]| is| are| as| with)[ *]*["'`]?[a-z][\w.@+-]{1,40}["'`]? / (?!\S{1,40} / )"""
    r"""|\w{0,20} ?[=(]\(?["'][\w.@-]{1,40}["'], ?(?=["']))"""
)
_LOOSE_PAIR = (
    r"""(?: ?[:/] ?(?=\S{8})|:[\w\\.-]{1,40} | (?=\S{8,200}\s*(?:$|\n))"""
    r"""|[^\n]{0,50}?(?:[ (`"'][\w.@-]{2,40}(?:[:/](?!/)| / )| (?:with|and|using) (?![\w.@-]{2,40}[:/])))"""
)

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


def find_by_format(text: str) -> Iterator[Credential]:
    if "PRIVATE KEY" in text:
        for found in compiled(_PRIVATE_KEY).finditer(text):
            yield Credential("private key", *found.span())
    for word in compiled(_LONG_WORD).finditer(text):
        for kind, pattern in _FORMATS.items():
            for found in compiled(pattern).finditer(text, *word.span()):
                if not compiled(_BLANKED_OUT).search(found[0]):
                    yield Credential(kind, *found.span(found.lastindex or 0))


def find_in_addresses(text: str) -> Iterator[Credential]:
    if "@" not in text:
        return
    for found in compiled(_DRIVER_PASSWORD).finditer(text):
        if could_be_password(found[1]):
            yield Credential("password in a URL", *found.span(1))
    for found in compiled(_URL_PASSWORD).finditer(text):
        user, password = found.groups()
        if password != user and password.lower() not in _STAND_IN_PASSWORDS and not is_placeholder(password):
            yield Credential("password in a URL", *found.span(2))
    for found in compiled(_URL_TOKEN).finditer(text):
        if is_generated(found[1]):
            yield Credential("password in a URL", *found.span(1))


def find_in_commands(text: str, lowered: str) -> Iterator[Credential]:
    values = []
    for option in compiled(_OPTION).finditer(text):
        values += _passwords_of_option(text, option)
    for lead in compiled("|".join(_ARGUMENTS)).finditer(lowered):
        value = value_at(text, lead.end())
        if could_be_password(value.text):
            values.append(value)
    for value in values:
        yield as_credential("password on a command line", text, value)


def _passwords_of_option(text: str, option: re.Match[str]) -> list[Value]:
    flag = option[0].strip(" =")
    user = compiled(_USER).match(text, option.end())
    if user and flag in _USER_OPTIONS:
        value, programs = value_at(text, user.end()), _TAKE_USER_AND_PASSWORD
    elif flag in _PASSWORD_OPTIONS:
        value, programs = value_at(text, option.end()), _PASSWORD_OPTIONS[flag]
    else:
        return []
    if not could_be_password(value.text):
        return []
    command = _command_before(text, option.start())
    # After `-p` and a space, these ask for the password and read the next word as a database or a file.
    asks_for_it = option[0] == " -p " and compiled(r"\b(?:mysql|mariadb|7z|(?:un)?rar\b)").search(command)
    if compiled(programs).search(command) and not asks_for_it:
        return [value]
    if is_surely_password(value.text) and (user or compiled(_NAMES_A_USER).search(command)):
        return [value]
    return []


def _command_before(text: str, position: int) -> str:
    before = text[max(0, position - 200) : position].replace("\\\r\n", " ").replace("\\\n", " ")
    return compiled(r"\n|&&|; | \| ").split(before)[-1]


def find_in_logins(text: str, lowered: str) -> Iterator[Credential]:
    """As in "Staging login: admin / ..."."""
    for login in compiled(_LOGIN).finditer(lowered):
        for pattern, is_password in ((_PLAIN_PAIR, could_be_password), (_LOOSE_PAIR, is_surely_password)):
            lead = compiled(pattern).match(text, login.end())
            if not lead:
                continue
            value = value_at(text, lead.end())
            if is_password(value.text):
                yield as_credential("password or key", text, value)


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
