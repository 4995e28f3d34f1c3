"""What loads, in what order and in what form."""

import pytest

from engram.index.library import Library
from engram.serving.loading import LoadOptions, load_for_task
from engram.stores.session import open_session
from tests.support import memory_file

FACTS = {
    "app": "The entry point is src/app.py.",
    "cpp": "The decoder is written in C++.",
    "ubuntu": "Runners use Ubuntu 20.04.",
    "owner": "Billing belongs to the Müller account.",
    "korean": "배포는 화요일에만 한다",
    "japanese": "請求書は月末に発行する",
    "chinese": "数据库迁移必须可以回滚",
    "ci": "CI is slow on Mondays.",
    "remove": "Confirm before rm -rf.",
    "camel": "Call mergeGuestCart after login.",
    "hooks": "Webhooks are retried for three days.",
}


def test_any_string_is_a_query(project):
    project.commit_memories({f"knowledge/{name}.md": f"{text}\n" for name, text in FACTS.items()})
    library = Library(open_session(project.path))
    expected = {
        **dict.fromkeys(("don't", '"', "NOT", "???", "rules", "workflow", "a AND (b*", "thanks, continue", "C#"), None),
        "src/app.py": "app",
        "C++": "cpp",
        "20.04": "ubuntu",
        "Müller": "owner",
        "muller": "owner",
        "CI": "ci",
        "배포": "korean",
        "請求書": "japanese",
        "数据库": "chinese",
        "rm -rf": "remove",
        "guest_cart": "camel",
        "retrying a webhook": "hooks",
        "webhoks": "hooks",
    }
    found = {
        query: [one.entry.memory.id for one in load_for_task(library, query, LoadOptions()).served]
        for query in expected
    }
    assert found == {query: [name] if name else [] for query, name in expected.items()}
    for query in ("-rf", "--force", '"', "-1 x"):
        assert project.data("search", query)["query"] == query


@pytest.fixture
def layered(project):
    project.engram(
        "ss",
        "-a",
        "rule: Keep main green. | TITLE: Base\n"
        "rule: Write notes first. | TITLE: Notes | LEVEL: advanced | DEPENDS_ON: base\n"
        "rule: Tag from main. | TITLE: Tagging | DEPENDS_ON: rules/Base.md\n"
        "rule: Rotate OAuth keys at release. | TITLE: Rotation | TAGS: auth | DEPENDS_ON: notes, tagging\n"
        "rule: Answer in English. | TITLE: Language | ALWAYS: true",
    )
    return project


def test_prerequisites_come_first_and_never_push_out_the_best_match(layered):
    data = layered.data("load", "oauth")
    assert [(entry["id"], entry["prerequisite"]) for entry in data["entries"]] == [
        ("base", True),
        ("tagging", True),
        ("notes", True),
        ("rotation", False),
    ]
    assert layered.data("graph", "oauth")["layers"] == [["base"], ["tagging", "notes"], ["rotation"]]
    assert "-->" in layered.engram("graph", "--format", "mermaid").stdout
    layered.engram("set-load-limit", "2")
    assert layered.loaded("oauth") == ["notes", "rotation"]
    assert len(layered.loaded("oauth", "--all")) == 4


def test_forms_of_load(layered):
    compact = layered.engram("load", "--for-agents", "oauth").stdout
    assert compact.startswith("engram: loaded 4 memory files / 4 total related memories (workspace: 4, global: 0)\n")
    assert "---\nid: rotation\ntype: rule\ntags: [auth]\nconfidence: high\n---" in compact
    explained = layered.engram("load", "--dry-run", "oauth").stdout
    assert "matches oauth" in explained
    assert "prerequisite of rotation" in explained
    assert "Rotate" not in explained
    tight = layered.data("load", "oauth", "--budget-tokens", "60")
    assert [entry["id"] for entry in tight["entries"]] == ["rotation"]
    assert {entry["id"] for entry in tight["over_budget"]} == {"base", "notes", "tagging"}
    start = layered.engram("load").stdout
    assert start.index("Answer in English.") < start.index("Keep main green")
    layered.engram("set-read", "off")
    assert layered.engram("load", "oauth").stdout == ""


def test_what_must_not_load(project):
    withheld = {
        "old": "lifecycle: superseded\n",
        "past": "valid_until: 2001-01-01\n",
        "design": "role: [Design]\n",
        "private": "",
    }
    kept = {
        "plain": "",
        "mine": "role: backend, design\n",
        "future": "valid_until: 2999-01-01\n",
        "orphan": "depends_on: [gone]\n",
    }
    project.commit_memories(
        {f"rules/{name}.md": memory_file(name, "Zebra.", fields=fields) for name, fields in (withheld | kept).items()}
    )
    assert {"design", "private"} < set(project.loaded("zebra"))
    project.write({".engramignore": "# not for agents\r\nrules/priv*\r\n"})
    project.engram("set-role", "Backend")
    assert (
        set(project.loaded("zebra"))
        == {result["id"] for result in project.data("search", "zebra")["results"]}
        == set(kept)
    )
    assert set(project.loaded()) == set(kept)
    project.engram("load", "--id", "private", code=1)


def test_workflow_favours_skills(project):
    project.commit_memories({"knowledge/a.md": "Release on Monday.\n", "skills/b.md": "Release on Sunday.\n"})
    assert (project.loaded("release"), project.loaded("release workflow")) == (["a", "b"], ["b", "a"])


def test_files_of_the_typescript_engram_keep_their_text(project):
    lead = "- Consider this rule when the task context matches:"
    rule = "# 배포\n\n## Content\n\n- \n\n## Rule Variants\n\n"
    rule += f"### Light\n\n{lead} 화요일에 한다.\n\n### Balanced\n\n- 화요일에 한다.\n"
    project.commit_memories(
        {"rules/memory-1.md": rule, "knowledge/memory-2.md": "# 정산은 새벽에 돈다\n\n## Content\n\n- \n"}
    )
    assert project.engram("load", "화요일").stdout.endswith("## Content\n\n- 화요일에 한다.\n")
    assert project.engram("load", "정산").stdout.endswith("## Content\n\n- 정산은 새벽에 돈다\n")


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("Keep each PR under 400 lines.", "PRs"),
        ("Keep each PR under 400 lines.", "prs"),
        ("Both UIs share one theme.", "UI"),
        ("数据库迁移必须先在测试环境运行。", "迁移的时候需要注意什么？"),
        ("部署前必须备份数据。", "我应该怎么部署呢？"),
        ("The backend is written in Go.", "Go"),
        ("The backend is written in Go.", "add a Go module"),
        ("Builds need the vendored toolchain. | TRIGGERS: Go, make", "run make"),
    ],
)
def test_a_memory_is_found_by_a_word_that_looks_like_grammar(project, text, task):
    name = project.save(text)
    assert project.loaded(task) == [name]
    assert [result["id"] for result in project.data("search", task)["results"]] == [name]


@pytest.mark.parametrize("reply", ["ok, please fix it", "yes, go ahead and fix it", "Go on and fix that."])
def test_a_reply_that_names_no_subject_loads_nothing(project, reply):
    project.commit_memories({"rules/bugs.md": memory_file("bugs", "Every bug fix in Go needs a regression test.")})
    assert project.loaded(reply) == []


@pytest.mark.parametrize(
    ("task", "is_loaded"),
    [
        ("write tests for api/users.py", False),
        ("write tests for README.md", False),
        ("write tests for api/users.py and web/app.ts", True),
        ("write tests for Button.tsx", True),
        ("write tests for parts/Button.tsx", True),
        ("write tests for web/(auth)/[...slug]/page.tsx", True),
        ("write tests", True),
    ],
)
def test_a_scope_keeps_a_memory_from_a_task_that_is_plainly_about_other_files(project, task, is_loaded):
    project.commit({"web/parts/Button.tsx": ""})
    project.commit_memories(
        {"rules/vitest.md": memory_file("vitest", "Write tests with Vitest.", fields="applies_to: [web/**]\n")}
    )
    assert bool(project.loaded(task)) == is_loaded
