"""Credentials with no issuer's prefix, known by the words around them, and the harmless texts that resemble them."""

import random
import string

import pytest

from engram.secrets.masking import find_credentials, mask, mask_credentials
from tests.support import made_up

JUMBLED = f"{made_up(2)}7inert4{made_up(3)}"
CHOSEN = f"{made_up(7, string.ascii_lowercase).title()}2031"
KEYS = [made_up(32), made_up(32, "0123456789abcdef"), made_up(40, string.ascii_lowercase + string.digits)]

PASSWORD_TEXTS = """\
The password for the staging database is @@.
Log in as admin with password @@.
The admin password was changed to @@.
Set the root password to @@ after the restore.
Staging login: admin / @@
docker login -u ci -p @@ registry.example.com
redis-cli -a @@
mongosh -u admin -p @@
sqlcmd -U sa -P @@
7z x -p@@ backup.7z
ldapsearch -D cn=admin -w @@
smbclient //files/share -U backup%@@
keytool -list -storepass @@
htpasswd -b .htpasswd ci @@
echo @@ | docker login -u ci --password-stdin
db:5432:shop:app:@@
CREATE USER app WITH PASSWORD '@@';
CREATE USER app IDENTIFIED BY '@@';
DB_PW=@@
Server=db;User Id=sa;Password=@@;Encrypt=true
<password>@@</password>
<property name="password" value="@@"/>
define('DB_PASSWORD', '@@');
password: str = "@@"
- name: DB_PASSWORD\\n  value: @@
Password:\\n@@
| Password | @@ |
DB 암호: @@
비밀번호는 @@입니다.
数据库密码是 @@
数据库密码是@@。
パスワードは @@ です。
Das Passwort ist @@.
La contraseña es @@.
Le mot de passe est @@.
Пароль: @@
İİİ password: @@""".splitlines()

KEY_TEXTS = """\
The API key for billing is @@.
Use the token @@ for staging.
MAILER_KEY=@@
export APP_KEY=@@
Authorization: Token @@
authorization: bearer @@
Authorization: @@
Cookie: session=@@
Cookie: theme=dark; sid=@@; lang=en
curl 'https://maps.example.com/v1?key=@@&zoom=3'
git clone https://@@@git.example.com/shop.git
API 키는 @@ 입니다.""".splitlines()

PLAIN_WORD_TEXTS = """\
The wifi password is @@.
the jenkins password is @@
The password for the staging database is @@.
The root password was changed to @@.
The keystore password is `@@`.
Log in as admin with password @@.
Staging login: admin / @@
Password for Grafana: @@
user: admin, password: @@
"password": "@@"
PGPASSWORD=@@ psql -h db
spring.datasource.password=@@
Server=db;User Id=sa;Password=@@;
<password>@@</password>
CREATE USER app WITH PASSWORD '@@';
mysql -u root -p@@ shop
sshpass -p @@ ssh pi@host
curl -u admin:@@ https://ci.example.com
docker login -u ci -p @@ registry.example.com
redis-cli -a @@ ping
Das WLAN-Passwort lautet @@.
La contraseña del wifi es @@.
Le mot de passe est « @@ ».
Пароль: @@
비밀번호는 @@ 입니다.
数据库密码是 @@。
パスワードは @@ です。""".splitlines()

UNNAMED_KEY_TEXTS = [
    "@@",
    "Use @@ for the billing API.",
    "Staging: @@",
    "MAILER=@@",
    'curl -H "X-Acme: @@" https://api.example.com',
    "스테이징은 @@를 쓴다.",
]

HARMLESS = f"""\
The admin password is optional.
The staging password is weak.
The password is case-sensitive.
The master password is irrecoverable.
The biggest problem with passwords is reuse.
The best password is length.
password: string
password = candidate
connect(host=host, password=secret)
POSTGRES_PASSWORD=postgres
Password: Bitwarden
"password": "Passwort"
Login: email / password
curl -u user:password https://ci.example.com
Das Passwort ist Pflicht.
La contraseña del wifi es larga.
密码是 bcrypt 哈希。
The sheet id is {KEYS[0]}.
The client id for password login is {KEYS[0]}.
The public key is {KEYS[0]}.
See https://docs.example.com/d/{KEYS[0]}/edit
Deployment dpl_{KEYS[0]} failed.
Reverted in {KEYS[1]}.
AbstractSingletonProxyFactoryBean2Impl is gone.
The password is AES256-encrypted.
The password is 2FA-protected.
The password is RSA2048-wrapped at rest.
The password is scrypt64-derived.
The password is 1Password-managed.
The password is X-Auth-V2-Password in the request headers.
password: Uint8Array
password: &SecretString
password: "Password"
password: 1Password
apiKey: Ed25519PublicKeyV2
mysql -h db -port3306
mysql -u app -p shop2031
비밀번호는 AES256으로 암호화한다.
비밀번호는 1Password에 보관한다.
The password for db01prod is in the vault.
The password is stored in Vault at secret/prod/db2.
The token leak was fixed in commit {KEYS[1]}.
The cache key is {KEYS[1]}.
KMS_KEY_ID={KEYS[1]}
password: "Enter your password"
docker run -u 1000:1000 -p 8080:80 app
mkdir -p build2031
7z a -p backup2031.7z reports/
password = dbPwdCfg
password = models.CharField(max_length=128)
PASSWORD_ITERATIONS=1048576
The password step is step10 in the wizard.
Users with iPhone15ProMax see a blank login page.
Das Passwort ist sicherheitsrelevant.""".splitlines()


def check_that_only_the_secret_is_masked(template, secret):
    before, after = template.replace("\\n", "\n").split("@@", 1)
    text = before + secret + after
    assert [text[start:end] for _, start, end in find_credentials(text)] == [secret]
    assert secret not in mask(text)
    assert find_credentials(mask_credentials(text)) == []


@pytest.mark.parametrize("template", PASSWORD_TEXTS)
def test_a_password_is_found_by_the_words_around_it(template):
    check_that_only_the_secret_is_masked(template, JUMBLED)
    check_that_only_the_secret_is_masked(template, CHOSEN)


@pytest.mark.parametrize("template", KEY_TEXTS)
def test_a_key_is_found_by_the_words_around_it(template):
    for key in KEYS:
        check_that_only_the_secret_is_masked(template, key)


@pytest.mark.parametrize("template", PLAIN_WORD_TEXTS)
def test_a_plain_word_is_found_where_the_text_gives_it_as_the_password(template):
    check_that_only_the_secret_is_masked(template, "walrus")


@pytest.mark.parametrize("template", UNNAMED_KEY_TEXTS)
def test_a_long_random_word_is_found_with_no_name(template):
    check_that_only_the_secret_is_masked(template, KEYS[0])


def test_a_certificate_is_not_an_unnamed_key():
    body = f"{made_up(64)}\n{made_up(65)[1:]}\n{made_up(40)}"
    assert find_credentials(f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----") == []


def test_a_passphrase_of_letters_alone_is_found():
    check_that_only_the_secret_is_masked("The wifi password is @@.", made_up(25, string.ascii_lowercase))


def test_a_random_password_needs_no_digit():
    check_that_only_the_secret_is_masked("keyPassword=@@", made_up(12, string.ascii_letters))


def test_a_password_is_found_under_its_column_heading():
    check_that_only_the_secret_is_masked("| User | Password |\n|---|---|\n| deploy2031 | @@ |", CHOSEN)


def test_nearly_every_random_key_is_found():
    chance = random.Random(0)
    keys = ["".join(chance.choices(string.ascii_letters + string.digits, k=32)) for _ in range(1000)]
    missed = [key for key in keys if not find_credentials(f"MAILER_KEY={key}")]
    assert len(missed) <= 5


def test_a_jumbled_password_is_found_before_its_name():
    check_that_only_the_secret_is_masked("Use @@ as the admin password.", JUMBLED)


def test_a_long_token_is_masked_to_its_end():
    check_that_only_the_secret_is_masked("token=@@ works", made_up(3000))


@pytest.mark.parametrize("text", HARMLESS)
def test_talk_about_secrets_is_not_a_credential(text):
    assert find_credentials(text) == []
