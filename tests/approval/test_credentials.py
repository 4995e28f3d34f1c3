"""Made-up credentials in current formats, built here so that the repository trips no scanner."""

import string

import pytest

from engram.approval.soundness import text_faults
from engram.secrets.masking import mask, mask_credentials
from tests.support import made_up

HEX, UPPER, URL_SAFE = (
    "0123456789abcdef",
    string.ascii_uppercase + "234567",
    string.ascii_letters + string.digits + "-_",
)
KEY = "PRIVATE" + " KEY-----"

# What stands before the secret, the secret, and what follows it.
CREDENTIALS = [
    *((prefix, made_up(16, UPPER), "") for prefix in ("AKIA", "ASIA")),
    *((prefix, made_up(36), "") for prefix in ("ghp_", "gho_", "ghs_", "ghu_", "npm_")),
    ("github_pat_", f"{made_up(22)}_{made_up(59)}", ""),
    *((prefix, made_up(20, URL_SAFE), "") for prefix in ("glpat-", "glrt-")),
    ("sk-ant-api03-", made_up(93, URL_SAFE), "AA"),
    *((prefix, made_up(156, URL_SAFE), "") for prefix in ("sk-proj-", "sk-svcacct-", "ya29.", "pypi-AgEIcHlwaS5vcmc")),
    ("sk-or-v1-", made_up(64, HEX), ""),
    ("AIza", made_up(35, URL_SAFE), ""),
    ("GOCSPX-", made_up(28, URL_SAFE), ""),
    *((prefix, f"{made_up(12, string.digits)}-{made_up(24)}", "") for prefix in ("xoxb-", "xoxp-", "xapp-1-")),
    ("https://hooks.slack.com/services/", f"T{made_up(8, UPPER)}/B{made_up(9, UPPER)}/{made_up(24)}", ""),
    ("https://discord.com/api/webhooks/", f"{made_up(18, string.digits)}/{made_up(68)}", ""),
    *((prefix, made_up(32), "") for prefix in ("sk_live_", "rk_live_", "whsec_", "tvly-", "sb_secret_")),
    ("hf_", made_up(34, string.ascii_letters), ""),
    ("SG.", f"{made_up(22)}.{made_up(43)}", ""),
    *((prefix, made_up(32, HEX), "") for prefix in ("SK", "shpat_", "dapi", "key-")),
    ("", made_up(32, HEX), "-us21"),
    (f"{made_up(10, string.digits)}:AA", made_up(33), ""),
    ("DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=", made_up(86), "=="),
    ("AGE-SECRET-KEY-1", made_up(58, UPPER), ""),
    ("dop_v1_", made_up(64, HEX), ""),
    *((prefix, made_up(52), "") for prefix in ("gsk_", "xai-", "pplx-", "lin_api_", "ntn_", "hvs.", "dckr_pat_")),
    (f"{made_up(14)}.atlasv1.", made_up(67), ""),
    (f"eyJ{made_up(17)}.eyJ", f"{made_up(60)}.{made_up(43)}", ""),
    (f"-----BEGIN OPENSSH {KEY}\n", f"{made_up(70)}\n{made_up(69)}\n{made_up(9)}", f"\n-----END OPENSSH {KEY}"),
    (f'"private_key": "-----BEGIN {KEY}\\n', made_up(64), f'\\n-----END {KEY}\\n"'),
    (f"> -----BEGIN EC {KEY}\n> ", made_up(64), f"\n> -----END EC {KEY}"),
    (f"-----BEGIN RSA {KEY}\nProc-Type: 4,ENCRYPTED\n\n", f"{made_up(64)}\n{made_up(11)}", ""),
    *((f"{scheme}://app:", made_up(14), "@db.example.com/shop") for scheme in ("postgres", "mongodb+srv")),
    ("redis://:", made_up(20), "@cache:6379"),
    ("aws_secret_access_key = ", f"{made_up(19)}/{made_up(20)}", ""),
    ("DB_PASSWORD=", f"{made_up(9)}7!", ""),
    ('{"api_key": "', made_up(32, HEX), '"}'),
    ("Authorization: Bearer ", made_up(40), ""),
]

HARMLESS = [
    "git@example.com:a/b.git",
    "logo@2x.png",
    "password: str",
    "TOKEN=$TOKEN",
    "api_key = os.environ['API_KEY']",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "password = getpass.getpass()",
    "API_KEY=<your-api-key>",
    "OPENAI_API_KEY=sk-...",
    "Tokens start with ghp_ or github_pat_.",
    "ghp_" + "x" * 36,
    "postgres://user:password@localhost:5432/app",
    "postgres://app:${DB_PASSWORD}@db/app",
    "https://example.com:8443/users/@me",
    f"Fixed in commit {made_up(40, HEX)}.",
    f"image: nginx@sha256:{made_up(64, HEX)}",
    f"integrity sha512-{made_up(86)}==",
    "Request 123e4567-e89b-12d3-a456-426614174000 failed.",
    f"ssh-ed25519 AAAAC3NzaC1lZDI1NTE5{made_up(48)} deploy",
    f"-----BEGIN PUBLIC KEY-----\n{made_up(64)}\n-----END PUBLIC KEY-----",
    f"A key file starts with -----BEGIN {KEY} and must stay out of git.",
    f"pk_live_{made_up(24)} is the publishable key.",
    "sk-learn-compatible-estimators-live-in-the-models-folder",
    "Use hf_hub_download_with_retries_and_backoff for weights.",
    "npm_config_registry and npm_package_version are set by npm.",
    "secret_name: payments-production-database-credentials",
    "secret: arn:aws:secretsmanager:eu-west-1:123456789012:secret:payments",
    "private_key: /etc/ssl/private/server.key",
    "max_tokens: 128000",
    "access_token_ttl = 3600000000",
    "The password is hashed with Argon2id.",
    "The token is refreshed automatically.",
    "password_hash = bcrypt.hashpw(password, salt)",
    "token = response.json()['access_token']",
    "Authorization: Bearer <token>",
    "Basic authentication/authorization is handled by the gateway.",
    "PWD=/home/app/releases/2027",
    "passwordResetTokenExpiry: Date",
    "secret_key = settings.SECRET_KEY_V2",
    "비밀번호는 환경변수에서 읽는다",
]


@pytest.mark.parametrize(("before", "secret", "after"), CREDENTIALS, ids=range(len(CREDENTIALS)))
def test_credentials_are_refused_and_wholly_masked(before, secret, after):
    text = f"Set up like this:\n{before}{secret}{after}\n\nThen restart."
    (fault, *_) = text_faults(text)
    assert fault.kind == "credential"
    assert fault.line == 2
    assert secret not in fault.cause
    masked = mask(text)
    assert [secret[at : at + 6] for at in range(len(secret) - 5) if secret[at : at + 6] in masked] == []
    assert masked.endswith("restart.")
    assert text_faults(masked) == []


def test_look_alikes_pass():
    assert min(len(CREDENTIALS), len(HARMLESS)) >= 40
    assert [text for text in HARMLESS if text_faults(text)] == []


@pytest.mark.parametrize(
    "value",
    ["kim@example.org", "+82 10-1234-5678", "010-1234-5678", "(415) 555-0134", "4111 1111 1111 1111", "10.2.30.4"],
)
def test_personal_data_is_masked(value):
    masked = mask(f"Ask {value}.")
    assert not any(map(str.isdigit, masked))
    assert "@" not in masked


def test_technical_text_is_not_personal_data():
    text = "git@example.com:a/b.git logo@2x.png react@18.2.0 2027-01-01 12:30:45 127.0.0.1 1798781105194 v1.2.3.4"
    assert mask(text) == text


def test_a_password_on_a_command_line_is_masked():
    password = f"7{made_up(9)}"
    for line in (f"curl -s -u admin:{password} host", f"mysql -h db -p{password}", f"login --password {password}"):
        assert password not in mask_credentials(line)
    for line in ("curl -u user:$TOKEN host", "mysql -p database_name", "login --password followed by the value"):
        assert mask_credentials(line) == line


def test_a_password_is_masked_however_it_is_assigned():
    password = f"7{made_up(15)}"
    for line in (
        f"DB_PASS={password}",
        f"**Password:** {password}",
        f"pg://app:a/{password}@db/x",
        f"pg://app:$k{password}@db/x",
    ):
        assert password not in mask_credentials(line)
    for line in (
        "The password is 8-character minimum",
        "password: min_length=12",
        "http://host:80/a@b",
        "pg://app:$DB_PASS@db",
    ):
        assert mask_credentials(line) == line
