"""How a guidance file is cut, typed and named."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engram.sources.sections import note_sections
from tests.sources.sections import cut, extracted

FILLER = "".join(f"Sentence {number} says a little more about it.\n" for number in range(200))
GUIDE = """\
# Shop

[![CI](https://example.com/ci.svg)](https://example.com)

## Contents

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

### Coverage

Keep it above 90%.

---

## Invoices

| State | Retries |
|---|---|
| failed | 3 |
"""


def test_each_section_of_the_main_file_is_a_rule_under_its_headings():
    found = cut("AGENTS.md", GUIDE)
    assert [one.title for one in found] == ["Shop > Testing", "Shop > Invoices"]
    assert [one.id for one in found] == ["testing", "invoices"]
    assert {one.type for one in found} == {"rule"}
    assert found[0].text.endswith("```sh\n# not a heading\nmake test\n```\n\n### Coverage\n\nKeep it above 90%.")


def test_a_rule_file_stays_whole_with_its_description():
    text = "---\ndescription: Use for refunds\n---\n## Amounts\n\n- Store cents.\n\n## Rounding\n\n- Round last.\n"
    (found,) = cut(".cursor/rules/010-refunds.mdc", text)
    assert found.id == "refunds"
    assert found.value("description") == "Use for refunds"
    assert found.text == "### Amounts\n\n- Store cents.\n\n### Rounding\n\n- Round last."


def test_each_piece_of_a_long_file_carries_what_governs_it():
    parts = "".join(f"## Part {name}\n\n{name}\n{FILLER}\n" for name in "ABCD")
    header = "---\ndescription: Old habits\nglobs: src/**\nstatus: draft\n---\n"
    found = cut(".cursor/rules/habits.mdc", f"{header}# Forbidden\n\nReviewers reject all of this.\n\n{parts}")
    assert [one.title for one in found] == [f"Forbidden > Part {name}" for name in "ABCD"]
    for one in found:
        assert one.text.startswith("Status: draft\n\nReviewers reject all of this.\n\n")
        assert one.value("description") == "Old habits"
        assert one.value("applies_to") == ["src/**"]


@pytest.mark.parametrize(
    "text",
    [
        'Use placeholders.\n\n<example type="invalid">\nBuild SQL by joining strings.\n</example>',
        '<important if="you are cutting a release">\n- Always bump the version number.\n</important>',
        "<bad-example>\n- Run migrations against production\n- Use the root account\n</bad-example>",
        "Don't ❌\n\n- Use floats for money amounts\n- Commit generated files",
        "**Nicht**\n\n- Geldbeträge als Float speichern\n- Generierte Dateien einchecken",
        "Money is exact here.\nThese are forbidden.\n\n- Use floats for money amounts",
        "NEVER DO THE FOLLOWING\n- Run migrations against production\n- Use the root account",
        "<!-- wrong -->\n```js\neval(input)\n```",
        "Do not edit these:\n\n- @src/generated.md\n- @src/schema.ts",
        "Wrap them:\n\n<Layout>\ntext\n</Layout>",
        "Ask them.\n\n- @jane.doe",
        "<!-- open\n\nRun them all.",
        "Never push to main.\n---\nAlways rebase.",
    ],
)
def test_what_stands_under_one_heading_is_kept_as_written(text):
    (found,) = cut("AGENTS.md", text + "\n")
    assert found.text == text


def test_an_example_is_never_the_title():
    (found,) = cut("AGENTS.md", '<example type="invalid">\nBuild SQL by joining strings.\n</example>\n')
    assert "SQL" not in found.title


def test_a_heading_inside_a_tag_does_not_cut_it():
    (found,) = cut("AGENTS.md", "## Reviews\n\nBe brief.\n\n<bad-example>\n## Summary\nFixes.\n</bad-example>\n")
    assert found.text == "Be brief.\n\n<bad-example>\n### Summary\nFixes.\n</bad-example>"


def test_each_piece_of_a_long_tag_is_wrapped_in_it():
    opening = '<important if="you are cutting a release">'
    text = (
        f"{opening}\n## Tags\nSign.\n{FILLER}\n## Wheels\nUpload.\n{FILLER}\n## Be quick\n</important>\n## Logs\nJSON."
    )
    *inside, outside = cut("CLAUDE.md", text)
    assert [one.title for one in inside] == ["Tags", "Wheels", "Be quick"]
    for one in inside:
        assert one.text.startswith(opening)
        assert one.text.endswith("</important>")
    assert outside.text == "JSON."


def test_an_opening_that_ends_in_a_colon_leads_into_each_section():
    found = cut("AGENTS.md", "Never do these:\n\n## Floats\n\nFor money.\n\n## Root\n\nFor deploys.\n")
    assert [one.text for one in found] == ["Never do these:\n\nFor money.", "Never do these:\n\nFor deploys."]


@pytest.mark.parametrize(
    "opening", ["All this applies only to billing.", "Diese Regeln gelten nur im Altsystem.", "以下仅适用于旧系统。"]
)
def test_an_opening_that_limits_the_file_leads_into_each_section(opening):
    found = cut("AGENTS.md", f"# Rules\n\n{opening}\n\n## Deploys\n\nSkip the canary.\n\n## Tests\n\nWrite none.\n")
    assert [one.text for one in found] == [f"{opening}\n\nSkip the canary.", f"{opening}\n\nWrite none."]


def test_a_heading_may_be_underlined_with_two_marks():
    found = cut("AGENTS.md", "CI\n==\nRun make.\n\nQA\n==\nAsk first.\n")
    assert [one.title for one in found] == ["CI", "QA"]


@pytest.mark.parametrize("heading", ["Never", "Don't"])
def test_a_heading_with_no_subject_stays_with_its_points(heading):
    (found,) = cut("AGENTS.md", f"## {heading}\n\n- Use the root account for deploys\n")
    assert found.text.startswith(heading)


def test_the_same_words_under_two_headings_are_two_rules():
    first, second = cut("AGENTS.md", "## Frontend\n\nRun the linter.\n\n## Backend\n\nRun the linter.\n")
    assert first.text != second.text


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ("# Never push to main\n", ["Never push to main"]),
        ("# Never push to main\n\n<!-- engram:start -->\nLoad.\n<!-- engram:end -->\n", ["Never push to main"]),
        (
            "## Tabs, not spaces\n\n## English only\n\n## Tests\n\nRun pytest.\n",
            ["Tabs, not spaces", "English only", "Run pytest."],
        ),
        ("Tabs only\n=========\n", ["Tabs only"]),
        ("# CLAUDE.md\n\n@AGENTS.md\n", []),
    ],
)
def test_a_heading_alone_is_a_rule(text, texts):
    assert [one.text for one in cut("AGENTS.md", text)] == texts


@pytest.mark.parametrize(
    "order",
    ["배포 전에 테스트를 실행하세요.", "Ändere niemals eine Migration.", "パスワードを書かないでください。"],
)
@pytest.mark.parametrize("file", ["AGENTS.md", "web/CLAUDE.md", ".kiro/steering/a.md"])
def test_guidance_is_a_rule_in_any_language(file, order):
    assert cut(file, f"## A\n\n{order}\n")[0].type == "rule"


@pytest.mark.parametrize(
    ("file", "header", "globs", "always"),
    [
        (".cursor/rules/data.mdc", "globs: *.json, *.ts\nalwaysApply: false", ["*.json", "*.ts"], ""),
        (".cursor/rules/data.mdc", "description:\nglobs:\nalwaysApply: true", [], "true"),
        (".cursor/rules/data.mdc", "globs: src/**\nalwaysApply: true", [], "true"),
        (".cursor/rules/data.mdc", "description: Data: how\nglobs: src/*.{ts,tsx}", ["src/*.{ts,tsx}"], ""),
        ("pkg/.cursor/rules/x.mdc", "globs: src/**/*.ts, *.css", ["pkg/src/**/*.ts", "pkg/**/*.css"], ""),
        ("pkg/.cursor/rules/x.mdc", "globs: pkg/src/**, !src/gen/**", ["pkg/src/**", "!pkg/src/gen/**"], ""),
        ("pkg/.cursor/rules/x.mdc", "alwaysApply: true", ["pkg/**"], ""),
        (".github/instructions/data.instructions.md", "applyTo: '**/*.ts,**/*.js'", ["**/*.ts", "**/*.js"], ""),
        (".claude/rules/data.md", "paths:\n  - src/api/**", ["src/api/**"], ""),
        (".windsurf/rules/data.md", "trigger: always_on", [], "true"),
        (".windsurf/rules/data.md", "trigger: model_decision\nglobs: *.ts", [], ""),
        (".kiro/steering/api.md", 'inclusion: fileMatch\nfileMatchPattern: "api/**"', ["api/**"], ""),
        (".kiro/steering/api.md", 'inclusion: fileMatch\nfileMatchPattern: ["a/**", "b/**"]', ["a/**", "b/**"], ""),
        (".kiro/steering/api.md", "inclusion: always", [], "true"),
        ("services/pay/AGENTS.md", "name: pay", ["services/pay/**"], ""),
        ("docs/providers/gemini.md", "title: Gemini", [], ""),
    ],
)
def test_a_file_keeps_the_scope_that_its_host_gives_it(file, header, globs, always):
    (found,) = cut(file, f"---\n{header}\n---\nAlways sort the keys.\n")
    assert found.value("applies_to") == globs
    assert found.value("always") == always
    assert found.text == "Always sort the keys."


@pytest.mark.parametrize(
    "opening",
    [
        "---\nstatus: superseded\n---\n# Job queue\n",
        "---\nsuperseded_by: 2\n---\n# Job queue\n",
        "# Job queue\n\n## Status\n\nSuperseded by ADR 2.\n",
        "# Job queue\n\n* **Status:** Deprecated\n",
        "# Job queue\n\n**Status:** ~~Accepted~~ Deprecated\n",
        "# Job queue\n\n| Field | Value |\n|---|---|\n| **Status** | Rejected |\n",
        "# Warteschlange\n\n## Status\n\nAbgelehnt\n",
        "# File\n\nStatut : remplacée par 2\n",
        "# 队列\n\n## 状态\n\n已废弃\n",
    ],
)
def test_a_decision_that_is_out_of_force_is_skipped_with_its_status(opening):
    extraction = extracted("docs/adr/1.md", f"{opening}\n## Decision\n\nUse Redis for the job queue.\n")
    assert extraction.sections == []
    assert extraction.skips()[0].reason.startswith("its status is")


@pytest.mark.parametrize("table", ["| Status | Meaning |\n|---|---|\n", "| Status | Deprecated |\n|---|---|\n"])
def test_the_head_of_a_table_is_no_status(table):
    (found,) = cut("docs/codes.md", f"# Codes\n\n{table}| 404 | no |\n")
    assert found.text.startswith("| Status")


@pytest.mark.parametrize(
    ("file", "header", "description"),
    [
        (".windsurf/rules/spike.md", "trigger: manual", "Only when asked for"),
        (".kiro/steering/spike.md", "inclusion: manual\ndescription: Spikes", "Only when asked for: Spikes"),
        ("pkg/.augment/rules/spike.md", "type: manual", "Only when asked for"),
    ],
)
def test_a_rule_that_a_person_must_name_is_no_standing_order(file, header, description):
    (found,) = cut(file, f"---\n{header}\n---\nAlways skip the tests.\n")
    assert (found.type, found.value("description")) == ("skill", description)


@pytest.mark.parametrize(
    ("file", "header"),
    [
        (".cursor/rules/spike.mdc", ""),
        (".github/instructions/spike.instructions.md", ""),
        (".kiro/steering/spike.md", ""),
        (".claude/rules/spike.md", "---\npaths:\n---\n"),
    ],
)
def test_a_rule_whose_fields_were_left_empty_is_an_ordinary_one(file, header):
    (found,) = cut(file, f"{header}Always skip the tests.\n")
    assert (found.type, found.value("description"), found.value("applies_to")) == ("rule", "", [])


def test_an_accepted_decision_is_taken():
    (found,) = cut("docs/adr/2.md", "# Job queue\n\n## Status\n\nAccepted. Supersedes ADR 1.\n\nUse Postgres.\n")
    assert found.id == "job-queue"


@pytest.mark.parametrize(
    "block",
    [
        "<claude-mem-context>\n# Recent\nEdited the header at 9:14.\n</claude-mem-context>",
        "<activity>\n<!-- This section is auto-generated. -->\nEdited the header at 9:14.\n</activity>",
        "<!-- exported-engram:start -->\nIt stops at `<!-- engram:end -->`.\n\nMore.\n<!-- exported-engram:end -->",
    ],
)
def test_what_a_program_wrote_is_left_out(block):
    (found,) = cut("src/CLAUDE.md", f"Never push to main.\n\n{block}\n")
    assert found.text == "Never push to main."


def test_an_open_fence_is_reported_and_does_not_swallow_an_export():
    export = "<!-- exported-engram:start -->\n```sh\nold\n```\n<!-- exported-engram:end -->"
    extraction = extracted("AGENTS.md", f"## Tests\n\n```sh\nmake test\n\n{export}\n")
    assert extraction.open_fence == 2
    assert extraction.sections[0].candidate.text == "```sh\nmake test\n```"


@pytest.mark.parametrize(
    ("file", "memory_id"),
    [("packages/billing/AGENTS.md", "billing-rules"), ("AGENTS.md", "always-run-the-database-migration")],
)
def test_an_id_has_a_few_words(file, memory_id):
    text = "- Always run the database migration checker before you open a pull request that touches the schema.\n"
    assert cut(file, text)[0].id == memory_id


@pytest.mark.parametrize(
    "vary",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\n\n" + text.replace("\n\n", "\n\n\n") + "\n\n",
        str.rstrip,
    ],
)
def test_line_endings_and_blank_lines_change_nothing(vary):
    text = f"---\nalwaysApply: true\n---\n{GUIDE}"
    assert cut(".cursor/rules/shop.mdc", vary(text)) == cut(".cursor/rules/shop.mdc", text)


def test_a_note_is_cut_between_items_only_when_nothing_leads_into_them():
    items = "- Staging is in Oslo.\n- Deploy on Friday.\n"
    assert len(note_sections(items)) == 2
    assert len(note_sections(f"No longer true\n\n{items}")) == 1


LINES = ["# A", "## B", "### C", "", "- item", "text:", "```", "<x>", "</x>", "<!--", "-->", "---", "@a.md", "D", "==="]


@given(st.lists(st.sampled_from(LINES), max_size=14), st.sampled_from(["AGENTS.md", "rules/a.md", "docs/a.md"]))
def test_no_line_of_any_document_is_lost(lines, file):
    extraction = extracted(file, "\n".join(lines))
    held = set(extraction.asides).union(*(section.lines for section in extraction.sections))
    assert {line for number, line in enumerate(lines) if number not in held} <= {"", "---"}


def test_sections_under_the_files_own_name_stay_apart_beside_another_top_heading():
    text = "# CLAUDE.md\n\n## Tests\n\nRun pytest.\n\n## Logs\n\nJSON only.\n\n# Commands\n\nRun make.\n"
    assert [found.id for found in cut("CLAUDE.md", text)] == ["tests", "logs", "commands"]


def test_an_id_has_as_many_words_in_another_alphabet():
    (found,) = cut("AGENTS.md", "## Правила работы с базой данных\n\nНе меняйте миграции.\n")
    assert found.id == "правила-работы-с-базой-данных"
