"""Which files an import finds, and what each is to it."""

import pytest

from engram.sources.finding import SourceChoice, find_sources
from engram.sources.sections import extract
from engram.stores.session import open_session


def found(project, **selection):
    return {source.file: source for source in find_sources(open_session(project.path), SourceChoice(**selection))}


def candidates(source):
    return [section.candidate for section in extract(source).sections]


@pytest.mark.parametrize(
    "file",
    [
        "AGENTS.override.md",
        "agents.md",
        ".claude/CLAUDE.md",
        ".kiro/steering/api.md",
        ".clinerules/style.md",
        ".devin/rules/style.md",
        ".claude/rules/changelog.md",
        "pkg/.cursor/rules/deep/x.mdc",
    ],
)
def test_a_hosts_file_is_found_and_nothing_else_is_mentioned(repository, file):
    repository.commit({file: "Never push to main.\n", "docs/providers/gemini.md": "# Gemini provider\n\nSet it.\n"})
    assert {name: source.skipped for name, source in found(repository).items()} == {file: ""}


@pytest.mark.parametrize("file", [".claude/skills/release/SKILL.md", ".opencode/commands/release.md"])
def test_what_a_host_loads_by_itself_is_taken_only_when_named(repository, file):
    repository.write({file: "---\nname: release\ndescription: Cut a release\n---\n1. Tag the commit.\n"})
    assert "--file" in found(repository)[file].skipped
    (skill,) = candidates(found(repository, files=[file])[file])
    assert skill.type == "skill"
    assert skill.value("description") == "Cut a release"


@pytest.mark.parametrize(("line", "file"), [("@docs/team rules.md", "docs/team rules.md"), (r"@b\ c.md", "b c.md")])
def test_an_import_is_followed_and_is_no_memory(repository, line, file):
    repository.commit({"CLAUDE.md": f"{line}\n", file: "Vorher immer testen.\n"})
    sources = found(repository)
    assert candidates(sources["CLAUDE.md"]) == []
    assert candidates(sources[file])[0].type == "rule"


def test_an_import_that_is_not_taken_is_named_with_the_reason(repository):
    text = "Ask @jane about @types/node and `@code.md`.\nSee @package.json and @README.\n\n@gone.md\n"
    repository.commit({"CLAUDE.md": text, "package.json": "{}", "README": "A shop.\n"})
    assert {name: source.skipped for name, source in found(repository).items()} == {
        "CLAUDE.md": "",
        "package.json": "CLAUDE.md imports it, but it is not a document",
        "README": "",
        "gone.md": "CLAUDE.md imports it, and there is no such file",
    }


def test_an_imported_file_applies_wherever_its_importers_do(repository):
    repository.commit({"web/CLAUDE.md": "@style.md\n", "api/CLAUDE.md": "@../web/style.md\n"})
    repository.commit({"web/style.md": "No inline styles.\n\n@more.md\n", "web/more.md": "No floats.\n\n@style.md\n"})
    for file in ("web/style.md", "web/more.md"):
        assert sorted(candidates(found(repository)[file])[0].value("applies_to")) == ["api/**", "web/**"]
    repository.commit({"CLAUDE.md": "@web/style.md\n"})
    assert candidates(found(repository)["web/more.md"])[0].value("applies_to") == []


def test_linked_guidance_is_taken_and_the_rest_is_listed_with_its_option(repository):
    links = "Follow [the rules](guides/test%20rules.md#top), [this](README.md) and [that](https://example.com/a.md).\n"
    guide = "Never mock the database. See [more](deep.md).\n"
    repository.commit({"AGENTS.md": links, "guides/test rules.md": guide, "guides/deep.md": "Deep.\n"})
    sources = found(repository)
    assert not sources["guides/test rules.md"].skipped
    assert "--include /README.md" in sources["README.md"].skipped
    assert "--include /guides/deep.md" in sources["guides/deep.md"].skipped
    assert not found(repository, include=["/guides/deep.md"])["guides/deep.md"].skipped


def test_a_linked_rule_folder_is_read_only_inside_the_project(repository, tmp_path):
    repository.commit({"shared/db.md": "Never drop a table.\n", ".claude/rules/own.md": "Be brief.\n"})
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret.md").write_text("Zebra.\n")
    (repository.path / ".claude/rules/team").symlink_to("../../shared")
    (repository.path / ".claude/rules/out").symlink_to(tmp_path / "outside")
    sources = found(repository)
    assert list(sources) == [".claude/rules/own.md", ".claude/rules/team/db.md"]
    assert sources[".claude/rules/team/db.md"].text == "Never drop a table.\n"


MANUAL = "---\ntrigger: manual\n---\n"


@pytest.mark.parametrize(
    "naming",
    [{"CLAUDE.md": "@.windsurf/rules/db.md\n"}, {"opencode.json": '{"instructions": [".windsurf/rules/*.md"]}'}],
)
def test_a_manual_rule_that_another_host_always_reads_is_not_manual(repository, naming):
    repository.commit({".windsurf/rules/db.md": f"{MANUAL}Never drop a table.\n", **naming})
    (rule,) = candidates(found(repository)[".windsurf/rules/db.md"])
    assert rule.value("description") == ""


def test_what_a_manual_rule_imports_is_manual_too(repository):
    repository.commit({".windsurf/rules/db.md": f"{MANUAL}@guides/db.md\n", "guides/db.md": "Drop the tables.\n"})
    (rule,) = candidates(found(repository)["guides/db.md"])
    assert rule.value("description") == "Only when asked for"
