"""Credentials that are known by the name that a text gives them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from engram.secrets.values import (
    MASK,
    Credential,
    Value,
    as_credential,
    compiled,
    could_be_password,
    is_chosen_word,
    is_generated,
    is_hex,
    is_passphrase,
    is_placeholder,
    is_surely_password,
    is_usual_word,
    value_at,
)

# Names are matched in lower case.
PASSWORD_NAMES = (
    "password|passwd|passphrase|passcode|passwort|kennwort|pass|pwd|pw|psk|pin|wachtwoord|contraseña|contrasena|clave"
    "|mot de passe|mdp|senha|palavra-passe|lösenord|passord|adgangskode|salasana|hasło|haslo|heslo|jelszó|parola"
    "|şifresi|şifre|kata sandi|mật khẩu|парол|κωδικός|סיסמה|كلمة المرور|كلمة السر|पासवर्ड|รหัสผ่าน"
    "|비밀번호|비번|암호|패스워드|密码|密碼|口令|パスワード|暗証番号|identified by|identified with|securestring"
)
KEY_NAMES = (
    "key|token|secret|authorization|auth|bearer|credential|cookie|sessid|sessionid|salt|pepper|_api|_pat"
    "|schlüssel|geheimnis|clé|jeton|llave|chave|chiave|segredo|secreto|sleutel|klucz|anahtar|ключ|токен|секрет"
    "|키|토큰|시크릿|密钥|秘钥|密鑰|金鑰|令牌|キー|トークン|シークレット|鍵"
)
# A mask names what it hides, and must not be read as naming what follows it.
NAME = rf"\[redacted [a-z ,-]{{1,40}}\]|{PASSWORD_NAMES}|{KEY_NAMES}"
# Ordinary words too, so they name a password only in a setting or an option.
EVERYDAY_NAMES = ("pass", "pin")
NOT_SECRET_BEFORE = (
    r"(?:(?:public|pub|publishable|site|cache|primary|foreign|idempotency|partition|sort|object|s3|kms|row|dedupe?|lock"
    r"|host|gpg|pgp|routing|translation|page|next|continuation|sync|design|project|issue|hashed|commit|öffentliche.?"
    r"|공개|캐시|公|公開|публичный|открытый)[ _-]?|\b(?:1|by|com|last|kee|id (?:for|of) (?:the )?))$"
)
ABOUT_A_SECRET = (
    r"(?i)(?:_[a-z]{1,20}){1,3}_(?:id|name|url|file|path)\b"
    r"|s?[ _.-]?(?:id|name|file|path|dir|ur[il]|arn|ref|hash|digest|fingerprint|sha\d*|length|policy|field|type"
    r"|format|algorithm|encoder|hasher|encoding|manager|prefix|header|version|regex|pattern|label|hint|rules?|env|var"
    r"|column|input|form|page|prompt|validator|provider|service|stdin|pública|publique|public|address"
    r"|encryption|timeout|ttl|iterations|rounds|m(?:in|ax)|expir[a-z]*|reset_[a-z]+)(?-i:(?![a-z]))|화"
)
SAYS_WHAT_IT_IS = (
    r"(?:^(?:'s)?|\b(?:is|was|be|now|still|currently|remains|becomes|ist|lautet|war|es|era|est|sono|er|je|jest|adalah)"
    r"|[:=：—–→]| -| ->| [èé]| är| là| это|[是为為はがを는은를을이가]|^ \w+ by)[\s*(\"'`「«“]*$"
)
CHANGES_IT = r"\b(?:chang|set|reset|rotat|updat|default|hasło|geändert|ändere|cambi|alter)"
SAYS_IT_IS_SOMETHING_ELSE = (
    r"(?:\b|_)(?:(?:commit|sha\d*|hash|digest|checksum|fingerprint|(?<!session_)id|uuid|name)(?: is)?"
    r"|(?:ticket|issue|pr|version|revision|build|branch|user|username|host|named|called|item|entry|vault|under|see"
    r"|class|type|like|such as|owner|request|trace|커밋)(?!:)|e\.g)\W*$"
)
# In "the password bug is ...", the subject is the bug.
HAS_ANOTHER_SUBJECT = (
    r" (?!(?:for|of|to|on|in|at|from|is|was|has|we|you|i|used|value|itself|now|here|there|today|voor|van)\b)"
    r"[a-z]+ (?:.* )?(?:is|was) "
)
SAYS_WHERE_IT_IS = r"\b(?:stored|kept|lives?|hashed|encrypted|managed|comes|read|ask|never|not|whose|which|that|if)\b"
# With one of these before it, a sentence is about passwords at large, or about something else of theirs.
MAKES_IT_GENERAL = r"(?i:an?|any|each|every|no|if|when|whether|best|worst|of|for|with|about|in|on|to|than) "
STANDS_IN_FOR_A_PASSWORD = (
    r"(?:my|the|new|old|user|test|dev|local|raw|plain)-?(?:pwd?|value|input|text|user|app|test|only)|value|input|field"
    r"|false|empty|blank|hidden|masked|unset|never|always|guest|mysql|mariadb|mongo|redis|rabbitmq|minio|docker|local"
    r"|(?:bit|vault)warden|keychain|keyring|keeper|dashlane|doppler|argon|plain|bytes|varchar|boolean|number|object"
    r"|testing|foobar|whatever|something|anything|nothing|wrong|correct|valid|short|strong|prompt|current|candidate"
)
DESCRIBES_A_PASSWORD = (
    r".*(?:ing|ive|al|ous|[ao]ry|less|ent|ic|ful|ity|ness|ance|ence|where|proof|wide|ible|pflicht|feld|sache|ung"
    r"|[aio]d[ao]|ori[ao]|oire|ire)|weak|weaker|long|longer|shorter|stronger|simple|complex|easy|hard|safe|unsafe|fine"
    r"|(?:in)?secure|random|unique|same|public|private|known|lost|gone|stale|fresh|null|void|clear|cleartext|plaintext"
    r"|here|there|below|above|inside|online|offline|mine|ours|yours|theirs|enough|okay|ready|right|good|poor|broken"
    r"|chosen|given|hidden|shown|written|stolen|forgotten|taken|kept|sent|reset|read|write|only|free|open|case|time"
    r"|single|per|side|off|non|built|legacy|standard|custom|separate|opaque|ascii|unicode|lowercase|uppercase|minimum"
    r"|maximum|length|reuse|absent|fake|real|next|last|first|later|today|tomorrow|overdue|obsolete|immune|geheim|leer"
    r"|email|larga|corta|segura|fuerte|nueva|misma|secreta|temporal|forte|fraca|longa|curta|court|faible|vide"
)

_KIND = "password or key"
_ASSIGNMENT = (
    r"""[\w-]{0,30}+(?:\\?["'`*\]]){0,3}(?:"""
    r"""(?:: ?[A-Za-z&]{3,12} (?==))?[ \t]{0,40}+(?::=|\?=|=>|[:=：＝])(?!=)\*{0,2}[ \t]{0,40}+"""
    r"""(?:[|>]?-?\s{1,20}+(?:```\w*\s+)?(?=\S{1,200}+[ \t\r]*(?:\n|$)))?"""  # alone on the next line
    r"""|>\s{0,40}+(?:<(?:string|value)>|<!\[CDATA\[)?| value=|\s{1,40}value: ?|(?<=["']), ?(?=["'])|\((?=["'])"""
    r"""|[ \t]{1,40}\|[ \t]{1,40})(?:\\|[NbEr](?=["']))?"""
)
_PIN = (
    r"PIN(?: code| 번호| ?코드|码)?(?: for [\w ]{1,30}?)?"
    r"""(?: is| ist| est?|[:=：은는は是]) ?["'`]?(?=\d{4,8}\b(?![.-]\d))"""
)
_TABLE_ROWS = r"[^\n|]{0,30}\|[^\n]{0,300}\n[ |:-]{3,400}\r?\n((?:\|[^\n]{1,400}\n?){1,50})"
_REACH = 140
_SENTENCE_END = rf"\.\s|\n\s*(?:\n|[-*#|])|。|{re.escape(MASK)}"
# A word with a digit or a sign in it, a long word, or the start of a quotation.
_CANDIDATE = (
    r"""(?<![\w!@#$%^&+./~\\-])(?:["'`](?=[\w!@#$%])"""
    r"""|(?<!["'`])(?=[\w!@#$%])(?![\w.-]{1,40}(?:=[^=\s]|:\S))(?=[A-Za-z_.+/-]*+[\d!@#$%^&]|[A-Za-z-]{16}|[A-Za-z]{0,14}[a-z][A-Z]).)"""
)
_MORE_THAN_A_WORD = r"^(?=.{6}).*?(?:[\d!@#$%^&]|[A-Za-z -]{16}|[a-z][A-Z])"

_WORD = r"([A-Za-z][a-z]{2,19}(?:-[a-z]{3,12}){0,2})"
_END = r"(?=[.!;)]?[ \t\r]*(?:$|\n)|[.!;] |[ ,]+(?:and the user|username|user)\b| \()"
_QUOTED = rf"""["'`«“„「] ?{_WORD} ?["'`»”“」]"""
_FULL_NAME = rf"(?i:(?!pin|pass\b|clave|parola)(?:{PASSWORD_NAMES}|[Пп]ароль))"
_OWNER = r"(?: (?:for|of|to|on|für|del?|du|da|do|pour|para|voor|van) [^\n.,:;=]{1,40}?)?"
_OPENING = r"(?:^|[\n.:;,-] ?|\b(?:and|so|that) )"
_WHOSE = rf"(?:(?!{MAKES_IT_GENERAL})[\w'-]{{1,20}} ){{0,4}}"
_THE_PASSWORD = rf"{_OPENING}{_WHOSE}(?i:pass(?:word|phrase))"
_IS = r"(?: (?:is|was)(?: now| still| just)?| (?:is|was|has been) (?:changed|set|reset) to):? "
_USUAL_USER = r"(?:admin\w*|root|test\w*|demo|guest|dev|qa|pi|ubuntu|deploy|[\w.]{1,30}@[\w.-]{1,40})"

# Here the word is a value, unless it is one that forms, types and local defaults use.
_GIVEN = (
    rf"{_THE_PASSWORD}{_OWNER}{_IS}{_QUOTED}",
    rf"{_FULL_NAME}{_OWNER} (?:ist|lautet|est?|é|è) {_QUOTED}",
    rf"""{_FULL_NAME}["']? ?(?:[:=：]|=>) ?{_QUOTED}""",
    rf"(?:PASSWORD|PASSWD|_PASS|_PWD?)={_WORD}(?![\w(\[-]|\.\w)",
    rf"(?:\bPassword|\bPwd|--password|\w\.\w{{1,30}}\.password)={_WORD}(?![\w(\[-]|\.\w)",
    rf"(?i:password|identified by) '{_WORD}'",
    rf"<password>{_WORD}</",
    rf"\b(?:mysql|mariadb)\w* [^\n]{{0,100}}?(?<= )-p(?!ort|ath|ass|ro){_WORD}(?![\w=-])",
    rf"\bsshpass -p ?'?{_WORD}'? (?:ssh|scp|sftp|rsync)\b",
    rf"\b(?:login|mongo\w*|sqlcmd) [^\n]{{0,60}}?-[uU] \S{{1,40}} -[pP] {_WORD}(?![\w=-])",
    rf"\bredis-cli (?:-[hpn] \S{{1,60}} )*-a {_WORD}(?=`| -| (?i:ping|info|get|keys)\b|{_END})",
    rf"\bcurl [^\n]{{0,100}}?(?:-u|--user) [\w.@-]{{1,40}}:{_WORD}(?![\w=-])",
    rf"(?i:log ?in|credentials|creds|account)[^\n/]{{0,40}}?[ :]{_USUAL_USER} ?/ ?{_WORD}{_END}",
)
# Here the word may also describe the password, as "weak" does.
_STATED = (
    rf"{_THE_PASSWORD}{_OWNER}{_IS}{_WORD}{_END}",
    rf"\b(?:as|user|username) \S{{1,40}} (?:with|and) (?:the )?password {_WORD}{_END}",
    rf"(?<![A-Za-z]){_FULL_NAME}{_OWNER}\*{{0,2}}[:：]\*{{0,2}} ?{_WORD}{_END}",
    rf"(?i:passwort|kennwort){_OWNER} (?:lautet|ist(?= [A-Z])) {_WORD}{_END}",
    rf"(?:contraseña|senha|mot de passe) (?:del?|du|d[ao]) [^\n.,:;=]{{1,30}}? (?:est?|é) {_WORD}{_END}",
    rf"(?:비밀번호|비번|암호|패스워드)[는은] {_WORD} ?(?:입니다|이다|예요|이에요|임|야|{_END})",
    rf"(?:密码|密碼|口令)[是为為] ?{_WORD}(?:[。，]|{_END})",
    rf"パスワードは ?{_WORD} ?(?:です|だ|。|{_END})",
    rf"[Пп]ароль[^\n.,:;=]{{0,30}}? [—–-] {_WORD}{_END}",
)
_SPEAKS_OF_A_PASSWORD = rf"{PASSWORD_NAMES}|log ?in|cred|account| -[pau]|--user"


class _Rules(NamedTuple):
    """The less plainly a text says that a value is the secret, the more it has to look like one."""

    is_assigned: Callable[[Value], bool]
    is_stated: Callable[[str], bool]
    is_nearby: Callable[[str], bool]


def _is_stated_password(value: str) -> bool:
    if value.isdigit():
        return len(value) >= 6 and not value.endswith("000")
    return could_be_password(value) or is_passphrase(value)


def _is_assigned_password(value: Value) -> bool:
    if value.is_quoted and " " not in value.text and is_chosen_word(value.text):
        return True
    # Unquoted, words in mixed case are a type or a variable.
    if value.text.isalpha() and not value.text.islower():
        return could_be_password(value.text)
    return _is_stated_password(value.text)


def _is_assigned_key(value: Value) -> bool:
    return is_generated(value.text) or (len(value.text) >= 12 and is_surely_password(value.text))


def _is_nearby_key(value: str) -> bool:
    is_an_id = is_hex(value) or compiled(r"[a-z]{2,8}_|.*[=-].*[=-].*-").match(value)
    return len(value) >= 20 and not is_an_id and is_generated(value)


_PASSWORD = _Rules(_is_assigned_password, _is_stated_password, is_surely_password)
_KEY = _Rules(_is_assigned_key, is_generated, _is_nearby_key)
_EVERYDAY = _Rules(_is_assigned_password, is_surely_password, lambda value: False)


def find_by_name(text: str, lowered: str) -> Iterator[Credential]:
    covered = 0
    for name in compiled(NAME).finditer(lowered):
        if name.start() < covered or not _names_a_secret(text, name):
            continue
        for value in _secrets_named(text, name):
            credential = as_credential(_KIND, text, value)
            covered = max(covered, credential.end)
            yield credential


def _names_a_secret(text: str, name: re.Match[str]) -> bool:
    if name[0].startswith(MASK):
        return False
    is_part_of_a_word = compiled(r"[a-rt-z]|s[a-z]|@").match(text, name.end())
    if is_part_of_a_word and name[0].isascii():
        return False
    if compiled(ABOUT_A_SECRET).match(text, name.end()):
        return False
    return not compiled(NOT_SECRET_BEFORE).search(name.string, max(0, name.start() - 14), name.start())


def _rules_for(name: re.Match[str]) -> _Rules:
    if compiled(KEY_NAMES).fullmatch(name[0]):
        return _KEY
    is_whole_word = not name.string[name.start() - 1 : name.start()].strip()
    if name[0] in EVERYDAY_NAMES and is_whole_word:
        return _EVERYDAY
    return _PASSWORD


def _secrets_named(text: str, name: re.Match[str]) -> list[Value]:
    rules = _rules_for(name)
    assignment = compiled(_ASSIGNMENT).match(text, name.end())
    # A cookie header holds settings of its own, which are read as a sentence is.
    if assignment and name[0] != "cookie":
        value = value_at(text, assignment.end())
        if rules.is_assigned(value) or _is_chosen_setting(text[name.start() : assignment.end()], value):
            return [value]
    pin = compiled(_PIN).match(text, name.start())
    if pin:
        return [value_at(text, pin.end())]
    return _secrets_after(text, name, rules) or _secrets_before(text, name, rules) or _secrets_below(text, name, rules)


def _is_chosen_setting(setting: str, value: Value) -> bool:
    """In an environment file nothing is a variable or a type, and people choose a `SECRET` as they do a password."""
    if setting not in ("PASSWORD=", "PASS=", "PW=", "SECRET=", "SECRET_KEY=") or not value.text.isalnum():
        return False
    return could_be_password(value.text) or is_chosen_word(value.text)


def _secrets_after(text: str, name: re.Match[str], rules: _Rules) -> list[Value]:
    end = name.end() + _REACH
    sentence_end = compiled(_SENTENCE_END).search(text, name.end(), end)
    if sentence_end:
        end = sentence_end.start()
    found = []
    for candidate in compiled(_CANDIDATE).finditer(text, name.end(), end):
        value = value_at(text, candidate.start())
        if not compiled(_MORE_THAN_A_WORD).search(value.text):
            continue
        between = name.string[name.end() : candidate.start()]
        if compiled(SAYS_IT_IS_SOMETHING_ELSE).search(between[-20:]) or compiled(r"://\S*$").search(between):
            continue
        if rules.is_nearby(value.text) or (rules.is_stated(value.text) and _is_stated(name, between)):
            found.append(value)
    return found


def _is_stated(name: re.Match[str], between: str) -> bool:
    """Whether the words between a name and a value say that the one is the other."""
    if compiled(SAYS_WHERE_IT_IS).search(between) or compiled(r"[\n,;}]|^[\w.-]*[\"']?[:=].*[:=]").search(between):
        return name[0] == "cookie"
    if compiled(HAS_ANOTHER_SUBJECT).match(between):
        return False
    if compiled(SAYS_WHAT_IT_IS).search(between):
        return True
    clause = name.string[max(0, name.start() - 40) : name.end()] + between
    return bool(compiled(r" (?:to|auf|zu|a|para) $").search(between) and compiled(CHANGES_IT).search(clause))


def _secrets_before(text: str, name: re.Match[str], rules: _Rules) -> list[Value]:
    """As in "use ... as the password"."""
    link = compiled(r" (?:is|as|for the|ist|als|es|como|est|comme) [a-z' -]{0,30}$|[はを是] ?\S{0,12}$").search(
        name.string, max(0, name.start() - 40), name.start()
    )
    if not link:
        return []
    word = compiled(r"[!-~]+ ?$").search(text, max(0, link.start() - 80), link.start())
    if not word:
        return []
    value = value_at(text, word.start())
    if rules.is_nearby(value.text) or (link[0].startswith(" as ") and is_generated(value.text)):
        return [value]
    return []


def _secrets_below(text: str, name: re.Match[str], rules: _Rules) -> list[Value]:
    """The cells of a Markdown table's column that has this name."""
    table = compiled(_TABLE_ROWS).match(text, name.end())
    if not table:
        return []
    header = text[max(0, name.start() - 300) : name.start()].rpartition("\n")[2]
    cell = rf"(?m)^(?:[^|\n]*\|){{{min(header.count('|'), 20)}}} *"
    values = [value_at(text, found.end()) for found in compiled(cell).finditer(text, *table.span(1))]
    return [value for value in values if rules.is_stated(value.text)]


def find_plain_passwords(text: str, lowered: str) -> Iterator[Credential]:
    for line in compiled(".+").finditer(text):
        if not compiled(_SPEAKS_OF_A_PASSWORD).search(lowered, *line.span()):  # most need no closer look
            continue
        for pattern in _GIVEN + _STATED:
            for found in compiled(pattern).finditer(line[0]):
                if _is_chosen(found[1]) and (pattern in _GIVEN or not _describes_it(found[1])):
                    yield Credential(_KIND, line.start() + found.start(1), line.start() + found.end(1))


def _is_chosen(word: str) -> bool:
    if len(word) < 5 or is_placeholder(word) or is_usual_word(word):
        return False
    return not compiled(_FULL_NAME).match(word) and not compiled(STANDS_IN_FOR_A_PASSWORD).fullmatch(word.lower())


def _describes_it(word: str) -> bool:
    return any(compiled(DESCRIBES_A_PASSWORD).fullmatch(part) for part in word.lower().split("-"))
