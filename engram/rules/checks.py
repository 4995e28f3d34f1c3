"""The checks that a rule can have, each declared once, and what breaking one comes to."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from engram.errors import Problem
from engram.git.changes import FileChange, Span, changed_files, messages_in
from engram.git.repo import Repo
from engram.index.globs import matches
from engram.index.patterns import spans_lines
from engram.memory.fields import is_enforced
from engram.memory.model import Memory, fold
from engram.rules.commands import hits_in
from engram.rules.enforced import Rule, Violation
from engram.rules.lines import violations, violations_in, waived_by_trailers
from engram.rules.requirements import Ledger, unaccompanied
from engram.text import cut, first_lines

_MOST_LISTED = 10
_SHOWN_LENGTH = 200


class ShellLine(NamedTuple):
    text: str
    branch_at: Callable[[int], str | None] = lambda position: None
    """The branch of the checkout that the simple command at a position works in."""


class Check(NamedTuple):
    field: str
    reads: Literal["changes", "command", "edited paths", "changed paths", "work"]
    """The last is what a chat has done, which `requirements.Ledger` follows."""
    judge: Callable[[Sequence[Rule], Any], list[Violation]] | None
    """It is given the rules that have the field, and what it reads."""
    refuses: Callable[[Rule, str], bool]
    """Whether it refuses an example. It says so by way of `judge`, or of the code that enforces it."""


def _forbidden_commands(rules: Sequence[Rule], line: ShellLine) -> list[Violation]:
    """One for each rule that a shell line breaks."""
    hits = hits_in([pattern for rule in rules for pattern in rule.memory.items("forbid_command")], line.text)
    found = []
    for rule in rules:
        for hit in hits:
            is_its_own = hit.pattern in rule.memory.items("forbid_command")
            if is_its_own and rule.counts_on(partial(line.branch_at, hit.position)):
                found.append(Violation(rule.memory.id, rule.quotation, command=cut(hit.text, _SHOWN_LENGTH)))
                break
    return list(dict.fromkeys(found))  # two stores may have the same rule


def _protected_paths(rules: Sequence[Rule], paths: Sequence[str]) -> list[Violation]:
    found = []
    for rule in rules:
        protected = [path for path in paths if matches(rule.compiled["protect"], path)]
        found += [Violation(rule.memory.id, rule.quotation, path) for path in protected]
    return list(dict.fromkeys(found))


def _anywhere(rule: Rule, *lifted: str) -> Rule:
    """An example has no file or branch of its own."""
    fields = {name: value for name, value in rule.memory.fields.items() if name != "on_branch"}
    compiled = {name: globs for name, globs in rule.compiled.items() if name not in lifted}
    return Rule(rule.memory._replace(fields=fields), compiled)


def _refuses_lines(rule: Rule, example: str) -> bool:
    if any(map(spans_lines, rule.memory.items("forbid"))):
        example = example.replace("\\n", "\n")
    change = FileChange("example.code", "example.code", [], list(enumerate(example.split("\n"), 1)), lambda: example)
    return bool(violations([_anywhere(rule, "applies_to")], [change]))


def _refuses_command(rule: Rule, example: str) -> bool:
    return bool(_forbidden_commands([_anywhere(rule)], ShellLine(example)))


def _paths_in(example: str) -> list[str]:
    """An example of several words is taken for paths only if each looks like one."""
    words = [word.removeprefix("./") for word in example.replace(",", " ").split()]
    return words if len(words) == 1 or all(re.search(r"/|\w\.\w", word) for word in words) else []


def _refuses_edit(rule: Rule, example: str) -> bool:
    return bool(_protected_paths([rule], _paths_in(example)))


def _refuses_change(rule: Rule, example: str) -> bool:
    return bool(unaccompanied([rule], _paths_in(example)))


def _refuses_step(rule: Rule, example: str) -> bool:
    """A path is refused if changing it makes the command due. A command is, if that is still due when it is run."""
    memory = rule.memory
    is_command = hits_in([*memory.items("require_command"), *memory.items("before")], example)
    if not is_command and _paths_in(example) and (re.search(r"[/.]", example) or (rule.globs and rule.covers(example))):
        return any(map(rule.covers, _paths_in(example)))
    ledger = Ledger([Rule(memory, {})])
    ledger.note_changes({"changed": 1})
    if memory.items("before"):
        return bool(ledger.before_command(ledger.unmet_in(example), 2).violations)
    ledger.note_success(example, 2)
    return len(ledger.at_turn_end(0, 3, may_speak=True).violations) == len(memory.items("require_command"))


CHECKS = (
    Check("forbid", "changes", violations, _refuses_lines),
    Check("forbid_command", "command", _forbidden_commands, _refuses_command),
    Check("protect", "edited paths", _protected_paths, _refuses_edit),
    Check("require_change", "changed paths", unaccompanied, _refuses_change),
    Check("require_command", "work", None, _refuses_step),
)


def fields_reading(*kinds: str) -> list[str]:
    return [check.field for check in CHECKS if check.reads in kinds]


def judge(rules: Sequence[Rule], reads: str, subject: Callable[[], object]) -> list[Violation]:
    """Runs every check that reads one kind of thing. That is worked out only if a rule needs it."""
    found = []
    subject = cache(subject)
    for check in CHECKS:
        if check.reads != reads or not check.judge:
            continue
        if having := [rule for rule in rules if check.field in rule.memory.fields]:
            found += check.judge(having, subject())
    return found


def span_violations(repo: Repo, span: Span, rules: Sequence[Rule]) -> list[Violation]:
    """The forbidden lines, and the required changes that are missing. A trailer in any commit waives such a change."""
    missing = judge(rules, "changed paths", lambda: [file.path for file in changed_files(repo, span, span.parents[0])])
    waived = waived_by_trailers(messages_in(repo, span).values()) if missing else []
    found = violations_in(repo, span, rules)
    for one in dict.fromkeys(missing):
        if fold(one.id) not in waived:
            advice = f"To waive it, end a commit message with the trailer `Engram-Allow: {one.id}`."
            found.append(one._replace(due=f"{one.due} {advice}"))
    return found


def example_faults(memory: Memory) -> list[Problem]:
    """One of a memory's checks must refuse each `refuses`, and none an `allows`."""
    checks = [check for check in CHECKS if memory.items(check.field)]
    faults = []
    if memory.items("before") and not memory.items("require_command"):
        faults.append(Problem("pattern", 1, "BEFORE says when a REQUIRE_COMMAND is due; add one", field="before"))
    if not memory.items("refuses") and not memory.items("allows"):
        return faults
    rule = Rule.on_trial(memory)
    for example in memory.items("refuses"):
        if not any(check.refuses(rule, example) for check in checks):
            cause = f"no check of its own refuses the example {example!r}; {_advice(memory, example)}"
            faults.append(Problem("example", 1, cause, field="refuses"))
    for example in memory.items("allows"):
        for check in [check for check in checks if check.refuses(rule, example)]:
            cause = f"its {check.field.upper()} refuses {example!r}, which it should allow; correct one of the two"
            faults.append(Problem("example", 1, cause, field="allows"))
    return faults


def _advice(memory: Memory, example: str) -> str:
    if not is_enforced(memory):
        return "give it a check, such as FORBID_COMMAND"
    if memory.items("forbid_command") and re.search(r" -[a-z]*[mtb] | --(?:message|title|body)| [|>]", example):
        return "a command pattern sees a message, a pipe or a redirect only if it spells the option or the sign"
    return "correct the check or the example"


def listing(found: Sequence[Violation]) -> str:
    """Violations as an agent is told of them."""
    return "\n".join(first_lines(list(map(str, found)), _MOST_LISTED))
