"""An agent has all that its host would have given it from the same files, as early and in the same order."""

import json
import random
import re

import pytest

from engram.hosts.host import find_host
from tests.hooks.chat import Played
from tests.support import memory_file

CONTEXT = ".claude/rules/engram-context.md"


def guide(name, sections, points=3, padding=2):
    """Titles run against the alphabet, and each point has a tag such as `root-2-0`."""
    text = ""
    for section in range(sections):
        text += f"## Topic {99 - section} of {name}\n\n"
        text += "".join(f"- Point {name}-{section}-{n} holds{' at all times' * padding}.\n" for n in range(points))
        text += "\n"
    return text


def tags(text, name=r"\w+"):
    return re.findall(rf"Point ({name}-\d+-\d+) ", text)


def moved(project, files, move=True):
    project.commit(files)
    project.engram("take-control", "-a", *["--move"] * move)
    project.engram("link", "claude")
    return project


def random_tree(chance):
    """Files, and for each the path whose read brings it; None for those that are in every chat."""
    size = {"sections": chance.randint(1, 12), "points": chance.randint(1, 9), "padding": chance.choice([1, 20])}
    top = chance.choice(["CLAUDE.md", "AGENTS.md"])
    kinds = {
        top: ("", None),
        "docs/pulled.md": ("", None),
        ".claude/rules/plain.md": ("", None),
        ".cursor/rules/on.mdc": ("---\nalwaysApply: true\n---\n", None),
        ".kiro/steering/usual.md": ("", None),
        ".github/instructions/all.instructions.md": ("---\napplyTo: '**'\ndescription: All\n---\n", None),
        ".cursor/rules/sql.mdc": ("---\nglobs: '*.sql'\n---\n", "db/a.sql"),
        "lib/AGENTS.md": ("", "lib/pay/a.py"),
        "lib/pay/AGENTS.md": ("", "lib/pay/a.py"),
    }
    chosen = [top, *chance.sample(sorted(set(kinds) - {top}), chance.randint(2, 6))]
    files = {file: kinds[file][0] + guide(f"f{number}", **size) for number, file in enumerate(chosen)}
    if "docs/pulled.md" in files:
        files[top] += "@docs/pulled.md\n"
    return files, {file: kinds[file][1] for file in files}


@pytest.mark.parametrize("seed", range(8))
def test_each_line_of_any_guidance_has_come_before_an_edit_lands(project, seed):
    chance = random.Random(seed)
    files, brought_by = random_tree(chance)
    moved(project, files, move=seed % 4 > 0)
    if seed % 3 == 0:  # as in a fresh clone
        (project.path / CONTEXT).unlink()
    chat = Played(project).start()
    if "@docs/pulled.md" in chat.seen:
        chat.seen += (project.path / "docs/pulled.md").read_text()
    for path in (None, "db/a.sql", "lib/pay/a.py"):
        if path and chance.random() < 0.5:
            chat.read(path)
        chat.write_until_it_lands(path or "top.txt")
        for number, (file, text) in enumerate(files.items()):
            if brought_by[file] == path:
                assert tags(chat.seen, f"f{number}") == tags(text), file


@pytest.mark.parametrize("host", ["codex", "gemini", "qwen", "droid"])
def test_a_host_without_a_context_file_gets_all_of_it_over_its_first_events(project, host):
    text = guide("root", 60, points=8, padding=12)
    project.commit({"AGENTS.md": text})
    project.engram("take-control", "-a", "--move")
    events = {kind: name for name, kind in reversed(find_host(host).event_class.kinds.items())}
    seen = ""
    for kind in filter(events.get, ["start", *["prompt"] * 12]):
        payload = {"hook_event_name": events[kind], "session_id": "one", "cwd": str(project.path), "prompt": "Go on"}
        seen += project.engram("agent-hook", "--host", host, stdin=json.dumps(payload)).stdout
    assert tags(seen) == tags(text)


def test_a_large_root_file_is_in_the_context_file_whole_and_no_hook_repeats_it(project):
    text = guide("root", 60, points=8, padding=8)
    chat = Played(moved(project, {"AGENTS.md": text}))
    chat.read_own_files()
    assert tags(chat.seen) == tags(text)
    assert chat.fire("SessionStart", source="startup") == ""
    assert chat.write("a.py")
    assert CONTEXT not in project.git("status", "--porcelain", "--untracked-files=all")


def test_the_order_is_known_in_a_clone_without_history(project, tmp_path):
    text = guide("root", 5)
    moved(project, {"AGENTS.md": text})
    project.git("clone", "--quiet", "--depth", "1", f"file://{project.path}", str(tmp_path / "shallow"))
    assert tags(type(project)(tmp_path / "shallow").engram("load").stdout) == tags(text)


def test_a_linked_document_comes_after_the_guidance(project):
    style = "".join(f"- Never call `cache_{number}()` directly.\n" for number in range(900))
    text = "## Contributing\n\nPR titles are one imperative sentence. See [style](style.md).\n"
    seen = Played(moved(project, {"AGENTS.md": text, "style.md": style})).start().seen
    assert "PR titles are one imperative sentence." in seen.partition("cache_")[0]


def test_a_stale_context_file_is_disowned_and_rewritten(project):
    moved(project, {"AGENTS.md": "## Pins\n\nPin every image.\n\n## Tags\n\nSign tags.\n"})
    project.engram("save", "-a", "rule", "Deploy on Fridays. | ID: friday")
    project.git("reset", "--hard", "--quiet", "HEAD~1")
    chat = Played(project)
    chat.read_own_files()
    said = chat.fire("SessionStart", source="startup")
    assert "no longer holds" in said
    assert "friday" in said
    assert "Pin every image." not in said
    assert "Fridays" not in (project.path / CONTEXT).read_text()


def test_the_context_file_follows_a_switch_and_a_new_worktree(project, tmp_path):
    project.engram("install-hooks")
    project.git("branch", "before")
    moved(project, {"AGENTS.md": "Pin every image.\n"})
    project.git("add", "--all")
    project.git("commit", "-m", "Link")
    project.git("worktree", "add", "--quiet", str(tmp_path / "side"))
    assert "Pin every image." in (tmp_path / "side" / CONTEXT).read_text()
    project.git("switch", "--quiet", "before")
    assert not (project.path / CONTEXT).exists()


def test_a_subagent_is_sent_only_what_it_may_lack(project):
    moved(project, {"CLAUDE.md": "Pin every image.\n"})
    Played(project).start()
    project.engram("save", "-a", "rule", "Sign tags.")
    usual = Played(project, agent_id="a", agent_type="general-purpose").fire("SubagentStart")
    assert "Sign tags." in usual
    assert "Pin every image." not in usual


@pytest.mark.parametrize("hiding", ["CLAUDE.local.md", "../CLAUDE.md", "Explore"])
def test_nothing_is_withheld_where_the_host_may_not_read_the_file(project, hiding):
    moved(project, {"AGENTS.md": "Pin every image.\n"}, move=False)
    if hiding == "Explore":
        assert "Pin every image." in Played(project, agent_id="a", agent_type="Explore").fire("SubagentStart")
    else:
        assert "Pin every image." not in Played(project, "before").fire("SessionStart")
        (project.path / hiding).write_text("Be brief.\n")
        assert "Pin every image." in Played(project).fire("SessionStart")


def test_a_real_chat_that_had_no_start_gets_it_with_its_first_prompt(project, tmp_path):
    project.commit_memories({"rules/tags.md": memory_file("tags", "Sign tags.", fields="always: true\n")})
    project.engram("link", "claude")
    (project.path / CONTEXT).unlink()
    assert Played(project, "by hand").prompt("Go on") == ""
    assert "Sign tags." in Played(project, transcript_path=str(tmp_path / "chat.jsonl")).prompt("Go on")


def test_what_came_in_a_turn_that_was_taken_back_comes_again(project, tmp_path):
    moved(project, {"lib/AGENTS.md": "Never log a card.\n"})
    transcript = tmp_path / "chat.jsonl"
    chat = Played(project, transcript_path=str(transcript)).start()
    seen = []
    for prompt, parent in (("first", None), ("second", "first"), ("third", None)):
        with transcript.open("a") as file:
            print(json.dumps({"uuid": prompt, "parentUuid": parent, "promptId": prompt}), file=file)
        chat.fields["prompt_id"], chat.seen = prompt, ""
        chat.read("lib/a.py")
        seen.append("Never log a card." in chat.seen)
    assert seen == [True, False, True]


def test_a_read_brings_the_nearest_folder_first_and_an_edit_waits_for_the_rest(project):
    outer, inner = guide("outer", 30, points=8, padding=8), guide("inner", 3)
    chat = Played(moved(project, {"warehouse/AGENTS.md": outer, "warehouse/m/AGENTS.md": inner})).start()
    chat.read("warehouse/m/a.sql")
    assert tags(chat.seen)[: len(tags(inner))] == tags(inner)
    assert chat.write_until_it_lands("warehouse/m/a.sql") > 0
    assert tags(chat.seen) == tags(inner) + tags(outer)


def test_an_edit_is_never_held_where_nothing_can_be_noted(project):
    chat = Played(moved(project, {"lib/AGENTS.md": "Never log a card.\n"}))
    (project.path / ".git/engram/chats.sqlite").mkdir()
    assert chat.write("lib/a.py")


def test_a_folders_rules_wait_until_something_points_to_it(project):
    files = {"AGENTS.md": "Test with `make test`.\n", "ios/AGENTS.md": "Do not use `make test` here; run `check`.\n"}
    chat = Played(moved(project, files)).start()
    chat.run("make test")
    chat.prompt("Why does make test check nothing?")
    assert "Do not use" not in chat.seen
    assert "Do not use" in Played(project, "two", folder=project.path / "ios").start().seen


@pytest.mark.parametrize(
    "command", ["cd models/a && cat orders.sql", "cat models/a/*.sql", "cat > models/a/new.sql <<EOF\nselect 1\nEOF"]
)
def test_a_command_brings_the_rules_of_the_files_that_it_names(project, command):
    project.commit({"models/a/orders.sql": "select 1\n"})
    project.engram("save", "-a", "rule", "Qualify columns. | APPLIES_TO: models/**/*.sql")
    project.engram("link", "claude")
    chat = Played(project)
    chat.run(command)
    assert "Qualify columns." in chat.seen


def test_a_failure_that_a_pipe_hides_brings_its_lesson(project):
    project.engram("save", "-a", "knowledge", "Start the database first. | ON_ERROR: ECONNREFUSED")
    project.engram("link", "claude")
    chat = Played(project)
    chat.run("cat notes.txt", output="ECONNREFUSED")
    assert "database" not in chat.seen
    chat.run("make 2>&1 | tail -3", output="ECONNREFUSED")
    assert "Start the database first." in chat.seen


def test_the_text_being_written_brings_its_rule(project):
    project.engram("config", "set", "start.budget", "0")
    project.engram("save", "-a", "rule", "Give each retry loop an exponential backoff with jitter.")
    project.engram("link", "claude")
    chat = Played(project).start()
    chat.write("a.py", "total = price * count\n")
    assert "jitter" not in chat.seen
    chat.write("b.py", "def retryLoop(max_backoff):\n    pass\n")
    assert "jitter" in chat.seen


def test_a_budget_cuts_no_list_from_its_lead_in_and_names_each_line_that_it_cuts(project):
    allowed = "".join(f"- `gh view {number}`{', which only reads' * 12}\n" for number in range(6))
    orders = "".join(f"- Never open door {number}{' on any day' * 5}.\n" for number in range(200))
    example = "```sql\n" + "select * from everything;\n" * 60 + "```"
    text = (
        f"## Doors\n\n{orders}\n## GitHub\n\nEvery `gh` command is forbidden, except these:\n\n"
        f"- `gh status`, which must never fail\n{allowed}\n"
        f"## Queries\n\nNever write a query like this one:\n\n{example}\n"
    )
    moved(project, {"AGENTS.md": text})
    assert project.data("load", "--dry-run")["cut"] == []
    for budget in ("3000", "12000"):
        project.engram("config", "set", "start.budget", budget)
        start = project.engram("load").stdout
        assert start.count("`gh view") == 6 * ("is forbidden" in start)
        assert ("like this one" in start) == ("select *" in start)
        listed = project.engram("load", "--dry-run").stdout
        assert all((line in start) != (line in listed) for line in orders.splitlines())


def test_an_opening_that_many_sections_share_is_sent_once(project):
    opening = "The following applies only to the services that the platform team runs."
    start = moved(project, {"AGENTS.md": f"# Guide\n\n{opening}\n\n{guide('root', 5)}"}).engram("load").stdout
    assert start.count(opening) == 1


def test_a_task_loads_the_matching_passages_of_long_guidance(project):
    line = "- Log each request body at debug level.\n"
    files = {f"{name}/AGENTS.md": line + guide(name, 1, points=180, padding=5).partition("\n\n")[2] for name in "abc"}
    loaded = moved(project, files).engram("load", "--for-agents", "log the request body").stdout
    assert loaded.count(line.strip()) == 3
    assert len(loaded) < 3000
    assert len(tags(project.engram("load", "--id", "a-rules").stdout)) == 180


def test_a_question_in_a_script_without_spaces_finds_its_section(project):
    text = "## 备份\n\n- 每天凌晨备份数据库。\n\n## 接口\n\n- 所有接口都要分页。\n\n## 日志\n\n- 每个服务都要写日志。\n"
    assert moved(project, {"AGENTS.md": text}).data("load", "这个服务多久做一次备份？")["entries"][0]["id"] == "备份"


@pytest.mark.parametrize(
    ("file", "text", "arrives"),
    [
        (".ruler/AGENTS.md", "Never push to main.", "in every chat"),
        (".ruler/testing.md", "Never push to main.", "in every chat"),
        (".rulesync/rules/overview.md", "---\nroot: true\nglobs: ['**/*']\n---\nNever push.", "in every chat"),
        (".github/CLAUDE.md", "Pin each action.", "with .github/**"),
        (".github/workflows/AGENTS.md", "Pin each action.", "with .github/workflows/**"),
        (".cursor/rules/a.mdc", "---\ndescription:\nglobs:\nalwaysApply: false\n---\nSkip tests.", "only when asked"),
        ("knowledge/log.md", "## 2026-05-10\n\n* Worker 10 must never share a cache.", "when asked for"),
    ],
)
def test_a_file_keeps_the_meaning_that_its_host_gave_it(project, file, text, arrives):
    project.commit({file: f"{text}\n"})
    assert f"B  {arrives}" in project.engram("take-control", "--dry-run").stdout


def test_an_older_link_says_so_until_it_is_upgraded(project):
    project.engram("link", "claude")
    settings = project.path / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("|PowerShell", ""))
    assert "engram doctor --fix" in Played(project).start().messages[0]
    project.engram("upgrade")
    assert Played(project, "two").start().messages == []


def test_without_engram_a_hook_says_nothing(project):
    project.engram("link", "claude")
    (group,) = json.loads((project.path / ".claude/settings.json").read_text())["hooks"]["SessionStart"]
    (hook,) = group["hooks"]
    done = project.run("/bin/sh", "-c", f"PATH=/nowhere; {hook['command']}")
    assert done.stdout + done.stderr == ""
