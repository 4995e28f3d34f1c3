"""What an UPDATE replaces without a question, in several languages. `{old/new}` marks the part that changes."""

import re

import pytest

from engram.memory.points import points_of
from engram.related.placing import Doubt, FiledPoints, Placement, place_update

NEW_VALUES = """\
The request timeout is {30/60} seconds.
The pool holds {10/20} connections.
We run {3/5} replicas in production.
A pull request needs {two/three} approvals.
Coverage must stay above {80/90}%.
Files over {10/50} MB go to Git LFS.
Use a {30/60} second timeout.
The rate limit is {100/200} requests per minute.
Do not retry more than {3/5} times.
Tokens expire after {15/30} minutes and are never renewed.
Backups run nightly at {02:00/03:00} UTC.
The plan costs ${20/25} per month.
The certificate expires on {2027-03-01/2028-03-01}.
Each user may create {3/5} projects.
Die Logs werden {30/90} Tage aufbewahrt.
Die Sperre endet am {31.01.2027/14.02.2027}.
Le délai est de {30/60} secondes.
La sauvegarde tourne toutes les {5/10} minutes.
O token expira em {15/30} minutos.
Il timeout è di {30/60} secondi.
De sessie verloopt na {15/30} minuten.
Логи хранятся {30/90} дней.
Sesja wygasa po {15/30} minutach.
Kayıtlar {30/90} gün saklanır.
Phiên hết hạn sau {15/30} phút.
토큰은 {15/30}분 후에 만료된다.
{30/90}일마다 키를 교체한다.
タイムアウトは{30/60}秒です。
最大{3/5}回までリトライする。
The API allows {1,000/5,000} calls a day.
Passwords need {12/16}+ characters.
Die Frist endet am {1. März/15. April} 2027.
La fecha límite es el {1 de marzo/15 de abril} de 2027.
The outage on {2026-03-01/2026-04-02} in Oslo was caused by DNS.
We had an outage on {2027-01-03/2027-02-09}.""".splitlines()

NOT_KNOWN_FOR_AMOUNTS = """\
The pool size is {10/20}.
Page size defaults to {50/100}.
Set the worker count to {4/8} in production.
Keep the last {5/10} backups.
Use {2/4}-space indentation in YAML files.
The dev server runs on port {3000/4000}.
Lock the account after {3/5} failed logins.
The temperature is {0.2/0.7}.
Set `MAX_JOBS={4/8}` in CI.
Lines are capped at {100/120}.
Use a batch size of {32/64}.
The CI job has a {20/30} minute time limit.
Backups werden nach {30/60} Tagen automatisch gelöscht.
Dateien dürfen {10/20} MB nicht überschreiten.
Der Server läuft auf Port {3000/4000}.
Der Pool hat {10/20} Verbindungen.
Les fichiers ne doivent pas dépasser {10/20} Mo.
El límite es de {100/200} peticiones por minuto.
Размер пула равен {10/20}.
파일은 {10/20}MB를 넘지 않는다.
최대 연결 수는 {10/20}이다.
文件不得超过{10/20}MB。
连接池大小为{10/20}。
Use port {5432/5433} for the local database.
Connect to Redis on port {6379/6380}.
The dev server runs on localhost:{3000/3001}.
Never let a function grow past {40/60} lines.
Process records in batches of {100/500}.
Accounts are locked after {5/10} failed login attempts.
Aim for {80/90}% test coverage.
Billing runs on the {1st/15th} of each month.
서버는 {8080/9090} 포트를 사용한다.
サーバーはポート{8080/9090}で動作する。
测试覆盖率不得低于{80/90}%。""".splitlines()

NEW_SUBJECTS = """\
Open port {80/443}.
Allow traffic on port {8080/8443}.
Nginx listens on port {80/443}.
The load balancer forwards port {8080/9090} to the app.
Step {1/2} times out on CI.
Worker {1/2} retries on failure.
Log the body of HTTP {404/500} responses.
Show a friendly page for a {404/500}.
The {5/50} GB plan includes support.
Customers with {5/50} GB plans get support.
The {14/30}-day trial needs no card.
Our {02:00/04:00} job rebuilds the index.
The outage on {2026-03-01/2026-04-02} was caused by DNS.
Read the {2026-03-01/2026-04-02} postmortem.
The shim is needed on {3.11/3.12}.
This rule applies to {3.11/3.12}.
Run {0041/0042} before the deploy.
Run the tier {1/2} tests.
Put the {16/32}px icons in the assets folder.
Never indent with {3/8} spaces.
Never deploy at {5/6} pm.
code={1/2} means a usage error.
| Python | {3.11/3.12} | needs the shim |
See ticket: {123/456}
Read https://wiki.example.com/%E8%{84/85}%E5 first.
우리는 Java {17/21} 시스템을 지원한다.
步骤{1/2}分配内存。
Windows {10/11}日本語版を使う。
Der {14/30}-Tage-Test braucht keine Karte.
Der Tarif mit {5/50} GB enthält Support.
Der Fehler tritt auf {3.11/3.12} auf.
Le forfait de {5/50} Go inclut le support.
El plan de {5/50} GB incluye soporte.
Pasa a {3.11/3.12} las pruebas lentas.
Тариф на {5/50} ГБ включает поддержку.
Krok {1/2} wymaga zgody.
Käytä porttia {80/443}.
올해 {1/2}분기 목표를 문서에 적는다.
온보딩 {1/2}일차에 계정을 만든다.
무료 {5/50}GB 요금제는 지원을 포함한다.
研修の{1/2}日目にアカウントを作る。
無料の{5/50}GBプランはサポートを含む。
CSVの{1/2}行目を読み飛ばす。
购买{5/50}GB套餐的用户可获得支持。
Jobs that take {5/10} minutes run on the big runner.
Accounts with {2/3} owners need review.
The {10/20}% discount needs approval.
Allow CORS from localhost:{3000/4000}.
Never use localhost:{3000/4000}.
Die Störung am {1. März/2. April} war kurz.
{8080/9090} 포트는 관리자가 사용한다.""".splitlines()

EXTENSIONS = """\
Run the tests{/ before every release}.
Run the linter{/ locally}.
{Run/Always run} the linter.
Use pnpm{/, not npm}.
Use pnpm{/ instead of npm}.
Use pnpm{/ because npm is not deterministic}.
Never log passwords{/ or tokens}.
Never log passwords{/, even in tests}.
Never log passwords{/ in any environment}.
Never commit secrets{/ to the repository}.
Never edit an applied migration{/; add a new one}.
Wir signieren jeden Tag{/ mit dem Release-Schlüssel}.
Lancer les tests{/ avant chaque livraison}.
Ejecuta las pruebas{/ y el linter}.
Запускайте тесты{/ перед релизом}.
{/배포 전에 }테스트를 실행한다.
{/リリース前に}テストを実行する。
{/发布前}运行测试。
The API uses JWT{/, signed with RS256}.
The backend is written in Go{/ 1.22}.
Use Redis{/ (see the runbook)}.
We deploy on Fly{/, which is cheaper}.
Run the tests{/: `make test`}.
Run tests{/ against a real database}.
Never log passwords{/, tokens or emails}.
Never push to main{/, use a PR}.
Führe die Tests aus{/, bevor du pushst}.""".splitlines()

REVERSALS_AND_LIMITS = """\
{We/It is a myth that we} deploy on Fridays.
{Squash/Rarely squash} merges.
{Squash/Deprecated: squash} merges.
{We/Previously, we} deploy on Fridays.
{Sign/Except on forks, sign} every tag.
Squash merges{/ are a mistake}.
Squash merges{/ on main are a mistake}.
Squash merges{/ (obsolete)}.
Squash merges{./?}
Squash merges{/; this is outdated}.
Run the tests{/ only on CI}.
Run the tests{/ on CI only}.
Run the tests{/ if you feel like it}.
Run the tests{/, but not on forks}.
Run the tests{/, not on forks}.
Never push to main{/ on Fridays}.
Never push to main{/, except for hotfixes}.
Use tabs{/ or spaces}.
On déploie le vendredi{/ en aucun cas}.
{/이전에는 }테스트를 실행한다.
Never use Java{/ applets}.
Tabellen löschen{/ ist verboten}.
Tabellen löschen{/ in Produktion ist tabu}.
Wir signieren jeden Tag{/, außer in Forks}.
Wij deployen op vrijdag{/ niet}.
Vi deployar på fredagar{/ inte längre}.
{Käytä/Älä käytä} välimuistia.
{Gunakan/Jangan gunakan} cache.
{Dùng/Không dùng} bộ nhớ đệm.
{Utiliser/Inutile d'utiliser} le cache.
Lancer les tests{/ sauf le vendredi}.
Ejecuta las pruebas{/ en CI solamente}.
Cuma günü dağıtım{/ yasak}.
{Удалять/Запрещено удалять} таблицы.
{/لا }تستخدم الذاكرة المؤقتة.
{/ห้าม}ลบตาราง
{/别}记录用户密码。
{/无需}运行测试。
运行测试{/是多余的}。
テーブルを削除する{/な}。
テストを実行する{/のは無駄だ}。
{/CIでのみ}テストを実行する。
{/금요일에만 }테스트를 실행한다.
테스트를 실행한다{/는 규칙은 폐지됐다}.
Use mocks{/ as a last resort}.
Use Redis{/, which is forbidden}.
Use Redis{/, replaced by Valkey}.
Use Redis{/, use Valkey instead}.
Use Redis{/, Valkey or Memcached}.
Usa Redis{/, no en producción}.
Never use Node{/ 16}.
Never use eval{/ inside loops}.
Never push to main{/, unreviewed or untested}.
The row limit is 30{/ 000}.""".splitlines()


def placed(old, new):
    return place_update(FiledPoints(points_of(old)), new)


def placed_change(line):
    change = r"\{([^/]*)/([^}]*)\}"
    return placed(re.sub(change, r"\1", line), re.sub(change, r"\2", line))


@pytest.mark.parametrize("line", NEW_VALUES)
def test_a_new_amount_or_date_replaces_the_sentence(line):
    placement = placed_change(line)
    assert isinstance(placement, Placement)
    assert len(placement.swaps) == 1


@pytest.mark.parametrize("line", NOT_KNOWN_FOR_AMOUNTS + NEW_SUBJECTS + EXTENSIONS + REVERSALS_AND_LIMITS)
def test_any_other_change_is_a_question(line):
    assert isinstance(placed_change(line), Doubt)


@pytest.mark.parametrize("lead_in", ["Do:", "Anti-patterns:", "Älä tee näin:", "### Mistakes\n"])
def test_an_extension_under_a_lead_in_is_a_question(lead_in):
    assert isinstance(placed(f"{lead_in}\n- Drop tables.", "Drop tables after a backup."), Doubt)
