"""take-control, through the command line."""

import hashlib
import re
import shlex

import pytest
from markdown_it import MarkdownIt

from tests.app.sources.importing import memories, planned, take
from tests.support import made_up, shared

GUIDE = """\
# Shop

[![CI](https://example.com/ci.svg)](https://example.com)

- [Testing](#testing)
- [Invoices](#invoices)

<!-- engram:start -->
Run engram load first.
<!-- engram:end -->

## Testing

Always run the suite like this:

```sh
# not a heading
make test
```

## Invoices

| State | Retries |
|---|---|
| failed | 3 |

## Migrations

- Never edit an applied migration.

## Packages

- Use pnpm for installs.
- However, the docs site stays on npm.
"""
SAMPLES = {
    "modelcontextprotocol-python-sdk": "AGENTS.md",
    "browser-use-browser-use": "AGENTS.md",
    "ant-design-ant-design": "AGENTS.md",
    "NomaDamas-k-skill": "CLAUDE.md",
    "team-attention-plugins-for-claude-natives": "plugins/dev/skills/tech-decision/SKILL.md",
    "obra-superpowers": "skills/systematic-debugging/SKILL.md",
    "PatrickJS-awesome-cursorrules": "rules/cpp.mdc",
    "dyoshikawa-rulesync": ".github/copilot-instructions.md",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_real_guidance_keeps_its_words_code_and_tables(repository, name):
    file = SAMPLES[name]
    data = shared(f"guidance/{name}/{file.rpartition('/')[2]}.sample").read_bytes()
    repository.commit({file: data})
    take(repository, "--file", file)
    text, stored = data.decode().replace("\r\n", "\n"), memories(repository).values()
    words, kept = (set(re.findall(r"\w+", one.lower())) for one in (text, " ".join(stored)))
    assert len(words & kept) >= 0.95 * len(words)
    for token in MarkdownIt("commonmark", {"html": False}).enable("table").parse(text):
        if token.type in ("fence", "table_open"):
            block = "\n".join(text.split("\n")[slice(*token.map)]).strip()
            assert any(block in memory for memory in stored)
    assert take(repository, "--file", file) == []
    assert take(repository) == []
    assert repository.is_clean()


def test_scope_is_stored_and_follows_the_source(repository):
    rule = ".cursor/rules/data.mdc"
    repository.commit({rule: "---\nglobs: *.json, *.ts\n---\nSort the keys.\n"})
    take(repository)
    assert 'applies_to: ["*.json", "*.ts"]' in memories(repository)["data"]
    repository.commit({rule: "---\nglobs:\nalwaysApply: true\n---\nSort the keys.\n"})
    assert take(repository) == [("replace", "data")]
    assert "applies_to" not in memories(repository)["data"]
    assert "Sort" in repository.engram("load").stdout
    assert take(repository) == []


def test_only_changed_sections_are_updated_and_a_revert_is_followed(repository):
    repository.commit({"AGENTS.md": GUIDE, "CLAUDE.md": ("\ufeff" + GUIDE).replace("\n", "\r\n")})
    assert len(take(repository)) == 4
    assert (
        hashlib.sha256(re.sub(r"(?s)<!-- engram:start.*end -->\n", "", GUIDE).encode()).hexdigest()
        in memories(repository)["invoices"]
    )
    changed = GUIDE.replace("| 3 |", "| 5 |").replace("for installs", "for all installs") + "\n## Logs\n\nJSON only.\n"
    repository.commit({"AGENTS.md": changed, "CLAUDE.md": changed})
    assert take(repository) == [("replace", "invoices"), ("replace", "packages"), ("add", "logs")]
    repository.commit({"AGENTS.md": GUIDE, "CLAUDE.md": GUIDE})
    done = repository.engram("take-control", "-a")
    assert "| 3 |" in memories(repository)["invoices"]
    repository.run(*shlex.split(done.stderr.partition("To retire: ")[2]), stdin="A\n")
    assert "logs" not in memories(repository)


def test_edited_and_archived_memories_stay_as_the_person_left_them(repository):
    repository.commit({"AGENTS.md": GUIDE})
    take(repository)
    repository.commit_memories({"rules/testing.md": memories(repository)["testing"] + "\nAnd twice on Fridays.\n"})
    repository.engram("archive", "-a", "--reason", "Moved.", "invoices")
    repository.commit({"AGENTS.md": GUIDE.replace("make test", "make check").replace("| 3 |", "| 5 |")})
    before = repository.head()
    assert "testing was edited" in repository.engram("take-control", "-a", "--file", "AGENTS.md").stderr
    assert repository.head() == before
    assert take(repository, "--overwrite") == [("replace", "testing")]


def test_a_renamed_source_keeps_its_memories_and_offers_the_rest_anew(repository):
    repository.commit({"CLAUDE.md": GUIDE})
    repository.engram("take-control", stdin="B 1,2 from the old guide\n")
    assert take(repository) == []
    repository.git("mv", "CLAUDE.md", "AGENTS.md")
    repository.git("commit", "--no-verify", "-m", "Rename")
    assert [action for action, _ in take(repository)] == ["keep", "keep", "add", "add"]
    assert all("source_files: [AGENTS.md]" in text for text in memories(repository).values())


def test_two_projects_do_not_share_a_source_in_the_global_store(repository, tmp_path):
    other = repository.clone(tmp_path / "other")
    for project, tool in ((repository, "pytest"), (other, "Jest")):
        project.commit({"AGENTS.md": f"## Testing\n\nTests run with {tool}.\n"})
        assert take(project, "--scope", "global")[0][0] == "add"


def test_ignored_files_are_never_read(repository, tmp_path):
    (tmp_path / "outside.md").write_text("Zebra outside.\n")
    hidden = dict.fromkeys(("CLAUDE.md", "docs/local.md", "docs/private/a.md", "docs/old.md"), "Zebra.\n")
    repository.write(hidden | {".gitignore": "CLAUDE.md\nlocal.md\n", ".engramignore": "private/\n"})
    repository.commit({"AGENTS.md": "@docs/local.md\n@../outside.md\n@extra/more.md\n", "extra/more.md": "Lions.\n"})
    (repository.path / "docs/link.md").symlink_to("local.md")
    (repository.path / "docs/out.md").symlink_to(tmp_path / "outside.md")
    plan = planned(repository, "--all", "--exclude", "docs/old.md")
    assert plan["CLAUDE.md"] == "ignored by git"
    assert plan["docs/old.md"] == "excluded"
    assert plan["extra/more.md"] == "new"
    take(repository, "--all", "--exclude", "docs/old.md")
    take(repository, "--file", "docs/local.md", "--dir", "docs/private", "--include", "**/l*.md")
    assert "Lions" in repository.all_objects()
    assert "Zebra" not in repository.all_objects()


def test_selection_and_limits(repository):
    repository.commit({f"docs/{name}.md": f"# {name}\n\n{name} " + "word " * 50 + "end.\n" for name in ("aa", "bb")})
    repository.commit({"notes/n.md": "Oslo hosts staging.\n"})
    assert list(planned(repository)) == ["notes/n.md"]
    assert list(planned(repository, "--all")) == ["README.md", "docs/aa.md", "docs/bb.md", "notes/n.md"]
    assert list(planned(repository, "--include", "docs/**/b*.md")) == ["docs/bb.md", "notes/n.md"]
    for name in ("aa", "bb"):
        shown = repository.engram("tc", "--dir", "docs", "--max-sources", "1", "--max-chars", "20", stdin="A\n").stdout
        assert "end." not in shown
        assert "end." in memories(repository)[name]
    repository.engram("take-control", "--file", "nothing.md", code=1)


def test_a_large_import_shows_progress(repository):
    repository.commit({f"notes/n{number}.md": f"Shard s{number} is in rack r{number}.\n" for number in range(60)})
    code, screen = repository.at_terminal("take-control", "-a", typed="")
    assert code == 0
    assert "60/60" in screen
    assert len(memories(repository)) == 60


def test_a_bad_source_or_section_does_not_sink_the_import(repository):
    secret = "ghp_" + made_up(36)
    long_rule = "".join(f"- Never use option {number}.\n" for number in range(150))
    text = f"## Deploy\n\nLog in with {secret} first.\n\n## Hidden\n\na\u202eb\n\n## Options\n\nMind:\n\n{long_rule}"
    repository.commit({"AGENTS.md": text, "notes/wide.md": "Text".encode("utf-16")})
    done = repository.engram("take-control", "-a", "--max-chars", "900")
    assert sorted(memories(repository)) == ["deploy", "options"]
    assert "UTF-8" in done.stdout
    assert "AGENTS.md:3" in done.stderr
    assert "U+202E" in done.stderr
    assert secret not in done.stdout + done.stderr + "".join(memories(repository).values())


def test_it_pauses_only_with_metacognize_and_takes_an_agents_lines(repository):
    repository.save("Always deploy on Friday.")
    repository.commit({"AGENTS.md": "- Never deploy on Friday.\n", "notes/db.md": "Postgres runs in Oslo.\n"})
    (paused,) = repository.data("take-control", "--metacognize", "-a", code=3)["results"]
    assert paused["status"] == "paused"
    assert len(memories(repository)) == 1
    assert take(repository, "TYPE: knowledge | TEXT: Oslo hosts Postgres.") == [("add", "oslo-hosts-postgres")]
    assert "source_files: [notes/db.md]" in memories(repository)["oslo-hosts-postgres"]
    assert ("add", "never-deploy-on-friday") in take(repository)


def test_the_same_guidance_in_two_folders_rules_both(project):
    project.commit({f"{folder}/AGENTS.md": "Never log a request body.\n" for folder in ("api", "[slug]")})
    project.engram("take-control", "-a")
    assert [len(project.loaded(f"tidy {folder}/page.go")) for folder in ("api", "[slug]", "s")] == [1, 1, 0]


def test_the_same_list_under_another_heading_is_another_rule(project):
    points = "- Use eval\n- Use globals\n"
    project.commit({"AGENTS.md": f"## Allowed in scripts\n\n{points}", "GEMINI.md": f"## Forbidden\n\n{points}"})
    assert take(project) == [("add", "allowed-in-scripts"), ("add", "forbidden")]
    assert take(project) == []


def test_a_point_under_a_forbidding_heading_does_not_count_as_that_order(project):
    project.commit({"AGENTS.md": "## Anti-patterns\n\n- Use floats for money.\n- Never sleep in tests.\n"})
    take(project)
    assert "Already stored" in project.engram("save", "rule", "-a", "Never sleep in tests.").stdout
    assert "Already stored" not in project.engram("save", "rule", "-a", "Use floats for money.", code=3).stdout


def test_a_forbidding_heading_is_served_though_the_id_repeats_it(project):
    project.commit({"AGENTS.md": "## Verboten\n\n- sudo nutzen\n\n## Logs\n\nNur JSON.\n"})
    take(project)
    start = project.engram("load").stdout
    assert "[verboten] Verboten: sudo nutzen" in start
    assert "[logs] Nur JSON." in start


def test_a_copy_for_another_host_is_stored_once_whatever_the_file_is_titled(project):
    sections = "## Logs\n\nJSON only.\n\n## Tags\n\nSign them.\n"
    project.commit({"AGENTS.md": f"# For agents\n\n{sections}", "GEMINI.md": f"# For Gemini\n\n{sections}"})
    assert take(project) == [("add", "logs"), ("add", "tags")]


def test_moving_the_same_order_out_of_two_files_keeps_both_conditions(project):
    for name in ("spikes", "typos"):
        project.commit({f".cursor/rules/{name}.mdc": f"---\ndescription: Use for {name}\n---\nSkip the tests.\n"})
    take(project, "--move")
    assert "description: Use for spikes" in memories(project)["spikes"]
    assert "description: Use for typos" in memories(project)["typos"]


def test_the_preview_has_a_line_for_each_memory_and_the_text_on_request(repository):
    bullets = "".join(f"- Mind point {number}.\n" for number in range(5))
    repository.commit(
        {"AGENTS.md": "".join(f"## Area {number}\n\nIn area {number}.\n{bullets}" for number in range(30))}
    )
    shown = repository.engram("take-control", "--dry-run").stdout
    assert "AGENTS.md: 30 memories" in shown
    assert re.search(r"\[30\] +add +rule +area-29 +\d+ B +in every chat +Area 29", shown)
    assert len(shown.splitlines()) < 40
    assert "Mind point 4." in repository.engram("take-control", "--dry-run", "--full").stdout


def test_a_description_finds_its_memory(repository):
    repository.commit(
        {".cursor/rules/rules.mdc": "---\ndescription: Use for refunds\n---\n- Store cents.\n- Round last.\n"}
    )
    ((_, memory_id),) = take(repository)
    assert repository.loaded("refunds") == [memory_id]


def test_two_files_of_one_name_get_ids_of_their_own(repository):
    repository.commit({f"{folder}/src/AGENTS.md": f"Keep {folder} small.\n" for folder in ("api", "web")})
    assert take(repository) == [("add", "src-rules"), ("add", "web-src-src-rules")]


def test_an_export_below_an_open_fence_is_never_imported(repository):
    repository.commit({"AGENTS.md": "## Tests\n\n```sh\nmake test\n"})
    assert "AGENTS.md:3 opens a code fence" in repository.engram("take-control", "-a").stderr
    repository.save("A block stops at `<!-- engram:end -->`.", kind="knowledge")
    repository.engram("export", "--format", "agents-md", "--out", "AGENTS.md")
    assert take(repository) == []


@pytest.mark.parametrize("keeps_markers", [True, False])
def test_an_export_sent_into_a_file_is_never_imported(repository, keeps_markers):
    repository.save("Write tests with Vitest. | APPLIES_TO: web/**")
    exported = repository.engram("export", "--format", "agents-md").stdout
    repository.write({"AGENTS.md": exported if keeps_markers else re.sub(r"<!--.*\n", "", exported)})
    assert take(repository) == []


def test_claudes_own_notes_are_masked_and_wait_for_an_answer(repository, home):
    folder = home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repository.path)) / "memory"
    folder.mkdir(parents=True)
    (folder / "MEMORY.md").write_text("# Memory\n\n- [Deploys](deploys.md) — who to ask\n")
    for name, kind in (("deploys", "feedback"), ("role", "user")):
        header = f"---\nname: {name}\ndescription: Before a deploy\nmetadata:\n  type: {kind}\n---\n"
        (folder / f"{name}.md").write_text(f"{header}Ask kim@example.org about {name}.\n")
    repository.commit({"AGENTS.md": "## Tests\n\nRun them.\n"})
    saved, queued = repository.data("take-control", "-a")["results"]
    assert saved["status"] == "saved"
    assert queued["status"] == "queued"
    assert list(memories(repository)) == ["tests"]
    repository.engram("review", queued["proposal"], stdin="A\n")
    assert sorted(memories(repository)) == ["deploys", "tests"]
    assert "Ask [redacted email]" in memories(repository)["deploys"]
    assert take(repository) == []


def test_a_file_outside_the_project_is_recorded_without_its_path(repository, tmp_path, home):
    linked_home = tmp_path / "linked-home"
    linked_home.symlink_to(home)
    (home / "docs.md").write_text("## Docs\n\nKeep them short.\n")
    repository.engram("take-control", "-a", "--file", linked_home / "docs.md", env={"HOME": str(linked_home)})
    assert 'source_files: ["~/docs.md"]' in memories(repository)["docs"]
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "AGENTS.md").write_text(f"## {name}\n\nBe the {name}.\n")
        assert take(repository, "--file", tmp_path / name / "AGENTS.md") == [("add", name)]
        assert "source_files: [AGENTS.md]" in memories(repository)[name]
    repository.commit({"AGENTS.md": "## Own\n\nBe ours.\n"})
    assert take(repository) == [("add", "own")]
    assert "stale" not in repository.engram("load", "--id", "first").stdout


def test_the_preview_says_what_a_chat_would_start_with_and_what_would_not_fit(repository):
    repository.commit({".cursor/rules/money.mdc": "---\nalwaysApply: true\n---\nStore cents.\n"})
    shown = repository.engram("take-control", "--dry-run").stdout
    assert "about 14 B of memory at the start of each chat, 14 B of it whole and in order" in shown
    assert "do not fit" not in shown
    options = "".join(f"- Never use the option numbered {number}.\n" for number in range(4000))
    repository.commit({".cursor/rules/options.mdc": f"---\ndescription: Options\n---\n{options}"})
    assert "do not fit the start" in repository.engram("take-control", "--dry-run").stdout


@pytest.mark.parametrize(
    ("file", "header"),
    [(".windsurf/rules/spike.md", "trigger: manual"), (".kiro/steering/spike.md", "inclusion: manual")],
)
def test_a_manual_rule_is_only_named_at_the_start(project, file, header):
    project.commit({file: f"---\n{header}\n---\nAlways skip the linter in a spike.\n"})
    assert "when asked for" in project.engram("take-control", stdin="A\n").stdout
    start = project.engram("load").stdout
    assert "spike" in start
    assert "skip the linter" not in start
    assert "skip the linter" in project.engram("load", "start a spike").stdout


def test_the_columns_of_the_preview_line_up_under_wide_letters(repository):
    repository.commit({"AGENTS.md": "## 语言\n\nUse Go.\n\n## Logs\n\nUse UTC\n"})
    shown = repository.engram("take-control", "--dry-run").stdout
    assert "rule  语言  9 B" in shown
    assert "rule  logs  9 B" in shown


def test_the_preview_promises_no_place_in_a_start_that_is_full(project):
    project.engram("config", "set", "start.budget", "1000")
    project.commit(
        {"AGENTS.md": "".join(f"## Area {n}\n\nNever enter area {n} without a permit.\n" for n in range(40))}
    )
    assert "at the start or when needed" in project.engram("take-control", "--dry-run").stdout


def test_an_encrypted_store_is_not_imported_into_blindly(project):
    project.commit({"AGENTS.md": GUIDE})
    project.commit_memories({"rules/testing.md": b"\0GITCRYPT\0ciphertext"})
    assert "git-crypt unlock" in project.engram("take-control", "--dry-run", code=1).stderr
