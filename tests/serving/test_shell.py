"""Which commands a shell line runs."""

import json
import random

import pytest

from engram.rules.commands import command_forms, matching_commands
from engram.rules.shell_syntax import simple_commands
from tests.support import shared

RUNS_IT = [
    "npm install",
    "cd api && X=1 npm install",
    "false || npm   install left-pad; ls",
    "a | b | c\nnpm install > log 2>&1",
    "ls\r\nnpm install\r\n",
    "npm \\\n  install",
    "'npm' \"install\"",
    "\\npm install",
    ">log npm 2>&1 install",
    "A='x y' B=\"$(date)\" npm install &",
    "npm.cmd install",
    "bash.exe -c 'npm install'",
    "sudo -Eu root -- env -u A B=1 /usr/bin/npm install",
    "time -p nohup nice -n 5 timeout -k 1 60s npm install",
    "ls | xargs -n1 -I {} npm install {}",
    "command npm install",
    "exec npm install",
    "eval 'npm install'",
    "find . -name api -exec npm install \\;",
    "bash -c 'cd api; npm install'",
    '/bin/sh -lc "bash -euo pipefail -c \\"npm install\\""',
    "(cd api; npm install)",
    "((cd api; npm install) | tee log)",
    "time { npm install; }",
    'echo "done: $(npm install)"',
    "echo `npm install`",
    "echo ${A:-$(npm install)}",
    "diff <(npm install) old",
    "for d in a b; do npm install; done",
    "while ! npm install; do sleep 1; done",
    "if [[ -f a && ( b < c ) ]]; then npm install; fi",
    "case $1 in a|b) ls;; *) npm install;; esac",
    "setup() { npm install; }; setup",
    "cat <<EOF && npm install\ntext\nEOF",
    "cat <<-'A' <<B\n\tit's\n\tA\n(\nB\nnpm install",
    "cat <<EOF\n$(npm install)\nEOF",
    "echo $((1 << 2)) a#b\nnpm install",
    "ls # it's\nnpm install",
    "find . -exec ls {} \\; -exec npm install {} +",
    "bash <<EOF\ncd api\nnpm install\nEOF",
    "sudo -u web bash -es -- one <<-'EOF'\n\tnpm install\n\tEOF",
    "bash <<'A'\nsh <<B\nnpm install\nB\nA",
    "cat <<EOF | bash\nnpm install\nEOF",
    "cat <<EOF |\nnpm install\nEOF\ntee log | sh -",
    "sh <<< 'npm install'",
    "echo -e 'ls\\nnpm install' | sh",
    "printf '%s\\n' 'npm install' | bash /dev/stdin",
    "source /dev/stdin <<< 'npm install'",
    "bash -c \"$(cat <<'EOF'\nnpm install\nEOF\n)\"",
]
ONLY_MENTIONS_IT = [
    'git commit -m "npm install"',
    "git commit -m 'Fix it; npm install'",
    'git commit -m "First\n\nnpm install"',
    "git commit -m \"$(cat <<'EOF'\nIt's (so)\nnpm install\nEOF\n)\"",
    "gh pr create --body='run npm install'",
    "echo '$(npm install)'",
    'echo "\\`npm install\\`"',
    "echo $'it\\'s; npm install'",
    "echo npm\\ install",
    "ls # ; npm install",
    "cat <<EOF\nEOF is no end\n  EOF\nnpm install\nEOF",
    "cat <<'EOF'\n$(npm install)\nEOF",
    "cat <<A >a && cat <<B >b\nx\nA\nnpm install\nB",
    "cat <<EOF\nnpm install",
    "grep x <<< 'npm install'",
    "steps=(npm install)",
    "for word in npm install; do :; done",
    "bash script.sh -c 'npm install'",
    "echo 'unclosed; npm install",
    "pnpm install",
    "bash script.sh <<EOF\nnpm install\nEOF",
    "bash -n <<EOF\nnpm install\nEOF",
    "bash -c cat <<< 'npm install'",
    'bash <<EOF\ngit commit -m \'npm install\'\necho "\\"; npm install"\nEOF',
    "cat <<EOF >notes; bash\nnpm install\nEOF",
    "cat <<EOF | wc -l | sh\nnpm install\nEOF",
    "python3 - <<EOF\nnpm install\nEOF",
    "NOTE='npm install' ls",
    "grep -r 'npm install' docs",
]


@pytest.mark.parametrize("line", RUNS_IT)
def test_a_command_is_found_wherever_it_would_run(line):
    assert matching_commands(["^npm install"], line)


@pytest.mark.parametrize("line", ONLY_MENTIONS_IT)
def test_a_mention_matches_not_even_a_pattern_without_an_anchor(line):
    assert not matching_commands([r"\bnpm install"], line)


@pytest.mark.parametrize(
    ("pattern", "line", "matches"),
    [
        ("^sudo ", "X=1 sudo ls", True),
        ("^HUSKY=0 git", "HUSKY=0 git commit", True),
        (r"^\./deploy\.sh", "./deploy.sh prod", True),
        ("^git push.* --force", "git -C api -c a=b push origin --force", True),
        ("^git commit.* --no-verify", 'git commit -m "Two words" --no-verify', True),
        ("^git commit.* --no-verify", 'git commit -am "--no-verify"', False),
        ("^git push.* --force", "git push; rm --force x", False),
        (r"^npm\b", "command -v npm", False),
        ("^git commit.*--no-verify", 'git commit -m"--no-verify"', False),
        ("^git commit.*--no-verify", "git commit --message=--no-verify", False),
        ("^git commit.*--no-verify", "git commit -m -m --no-verify", True),
        (r"^git push.* main$", 'git push origin "main"', True),
        ("^curl .*Authorization: Bearer", "sudo curl -H 'Authorization: Bearer x' host", True),
        ("python3? .*import os", 'python3 -c "import\tos"', True),
        ("(?i)drop table", "psql -c 'DROP\n  TABLE users'", True),
        ("(?i)drop table", "echo 'DROP TABLE users'", False),
        ("^gh .*merge", "gh pr create --title 'Do not merge' --body='merge later'", False),
        ("^git .*--force", "git stash push -m 'before --force'", False),
        ("git.*push", "git log -S 'git push'", False),
    ],
)
def test_a_pattern_sees_the_words_of_one_command(pattern, line, matches):
    assert bool(matching_commands([pattern], line)) == matches


@pytest.mark.parametrize("opening", ["$(", "(", '"${', "a=(", "sudo ", "eval "])
def test_endless_nesting_does_not_hide_an_earlier_command(opening):
    assert matching_commands(["^npm install"], "npm install; " + opening * 5000)


def test_any_text_is_read_to_its_end():
    marks = [
        *"()<>{}'\"`$\\#;&|=\n \0é",
        "<<",
        "((",
        "[[ ",
        "case ",
        "for ",
        "esac",
        "sh -c ",
        "sudo -u ",
        "a",
        "|sh",
        "cat ",
    ]
    chance = random.Random(1)
    for _ in range(3000):
        line = "".join(chance.choices(marks, k=12))
        assert ["npm", "install"] in [form.words for form in command_forms(f"npm install\n{line}")], line


def test_the_first_word_of_each_real_command_is_read_as_its_program():
    for name in ("minsky.json", "chef-chopsky.json"):
        for chat in json.loads(shared(f"real/{name}").read_text(encoding="utf-8"))["chats"]:
            for line in [event["text"] for event in chat["events"] if event["kind"] == "command"]:
                first = line.split()[0]
                if first.isalpha() and first not in ("for", "if", "while"):
                    assert first in [command.words[0] for command in simple_commands(line)], line


@pytest.mark.parametrize(
    "line",
    [
        "npx --yes npm@10 install",
        "pnpm exec npm install",
        "python -m npm install",
        "uv run --with x npm install",
        "docker compose -f a.yml exec -T web npm install",
        'docker exec -u root c bash -c "npm install"',
        "kubectl -n prod exec pod -- npm install",
        'ssh -p 22 host "cd app && npm install"',
        'pwsh -Command "npm install"',
        "cmd /c npm install",
        "$out = NPM install",
        r"C:\tools\npm.cmd install",
        'su app -c "npm install"',
        'env -S "npm install"',
        "npm --prefix web install",
        "npm -s -w api install",
    ],
)
def test_a_command_is_found_behind_a_runner_or_an_option(line):
    assert matching_commands([r"^npm install\b"], line)


@pytest.mark.parametrize(
    ("pattern", "line", "matches"),
    [
        (r"^pip install", "uv pip install x", False),
        (r"^npm publish", "npm -s run publish", False),
        (r"^pytest$", "pytest -k slow", False),
        (r"(?i)DROP TABLE", "psql app <<SQL\nDROP TABLE users;\nSQL", True),
        (r"DROP TABLE", 'echo "DROP TABLE t" | psql app', True),
        (r"DROP TABLE", 'psql <<< "DROP TABLE t"', True),
        (r"DROP TABLE", 'docker compose exec db psql -c "DROP TABLE t"', True),
        (r"DROP TABLE", 'echo "DROP TABLE t" | wc', False),
        (r"--no-verify", "grep -rn -- --no-verify .", False),
        (r"--no-verify", 'git log --grep="--no-verify"', False),
        (r"--no-verify", "git commit --no-verify", True),
        (r"\.env$", "grep KEY .env", True),
        (r"curl .*\| *sh", "curl x | sudo sh", True),
        (r"curl .*\| *sh", 'echo "curl x | sh"', False),
        (r"curl .*sh", "curl x | sh", False),
        (r"> */etc/", "echo 1 >/etc/hosts", True),
        (r"^cd prod && make", "cd prod && make all", True),
        (r"^git commit.*Co-Authored-By", 'git commit -m "x Co-Authored-By: Bot"', False),
        (r"^git commit.* -m .*Co-Authored-By", 'git commit -am "x\n\nCo-Authored-By: Bot"', True),
        (r"^git commit.* -m x Co-Authored-By", "git commit -m \"$(cat <<'E'\nx\n\nCo-Authored-By: Bot\nE\n)\"", True),
        (r"^git commit.* -m .*Co-Authored-By", "git commit -F - <<E\nx\nCo-Authored-By: Bot\nE", True),
        (r"^gh pr create.*--title fix:", 'gh pr create --title="fix: a bug"', True),
        (r"^gh pr create.*--title fix:", 'gh pr create -t "fix: a bug"', True),
        (r"^gh pr create.*--title .*fix:", 'gh pr create --title "A bug" --body "the fix: this"', False),
    ],
)
def test_a_pattern_sees_what_is_run_and_what_it_spells(pattern, line, matches):
    assert bool(matching_commands([pattern], line)) == matches
