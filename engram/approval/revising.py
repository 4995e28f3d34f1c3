"""The edit that a candidate makes to a stored memory, or the question that must be answered first."""

from engram.approval import following
from engram.approval.drafting import with_fields
from engram.approval.questions import Answer, Question
from engram.approval.requests import Candidate
from engram.approval.targeting import placement_of
from engram.memory.edit import custom_wordings, edit_statements, replace_content, set_title, set_wordings
from engram.memory.model import Memory
from engram.memory.parse import parse_memory
from engram.memory.points import comparable
from engram.memory.stand_ins import sources_of
from engram.memory.wording import content_of
from engram.related.outdated import Outdated
from engram.related.placing import Placement
from engram.text import exact_bytes, in_style_of, normalised


def revised_file(candidate: Candidate, memory: Memory, original: str) -> str | Question:
    text = normalised(original)
    if candidate.replace:
        text = replace_content(text, candidate.text, candidate.variants)
        edited = _parsed(memory, text)
        outdated = Outdated(content_of(memory), content_of(edited), content_of(edited))
    else:
        placement = placement_of(candidate, memory.id, text)
        if isinstance(placement, Question):
            return placement
        wordings = custom_wordings(text)
        text = edit_statements(text, placement.swaps, placement.additions)
        edited = _parsed(memory, text)
        old = "\n\n".join(swap.old.text for swap in placement.swaps)
        new = "\n\n".join([swap.new for swap in placement.swaps] + placement.additions)
        outdated = Outdated(old, new, content_of(edited))
        kept = _wordings_that_hold(wordings, memory, placement, outdated)
        if edited.body != memory.body or candidate.variants:
            text = set_wordings(text, kept, candidate.variants)
    settled = _settled(candidate, edited, outdated)
    if isinstance(settled, Question):
        return settled
    text = set_title(text, " ".join(settled.title.split()))
    text = with_fields(text, settled, memory)
    return following.unasked_weakening(settled, memory, _parsed(memory, text)) or in_style_of(original, text)


def _parsed(memory: Memory, text: str) -> Memory:
    return parse_memory(memory.path, exact_bytes(text))


def _settled(candidate: Candidate, memory: Memory, outdated: Outdated) -> Candidate | Question:
    settled = following.with_patterns(candidate, memory, outdated)
    if isinstance(settled, Candidate) and memory.body.lstrip("\n").startswith("# "):
        settled = following.with_label("title", memory.title, settled, outdated)
    if isinstance(settled, Candidate):
        settled = following.with_label("description", memory.text("description"), settled, outdated)
    if isinstance(settled, Candidate):
        settled = following.with_term(settled, memory)
    return settled


def _wordings_that_hold(
    wordings: dict[str, str], memory: Memory, placement: Placement, outdated: Outdated
) -> dict[str, str]:
    """A wording takes a new value. After any other change to its statement, it gives way to the derived one."""
    replaced = "\n".join(comparable(swap.old.text)[1:] for swap in placement.swaps)
    kept = {}
    for name, wording in wordings.items():
        corrected = outdated.corrected(wording)
        if not corrected:
            continue
        sources = sources_of(wording, content_of(memory))
        lost_its_statement = bool(replaced) and any(comparable(one.text)[1:] in replaced for one in sources)
        if corrected != wording or not lost_its_statement:
            kept[name] = corrected
    return kept


def complete_answers(question: Question, memory: Memory, original: str) -> list[Answer]:
    """The likely answers, each with those to the questions that it leads to, so that none is asked again."""
    complete = []
    for answer in question.answers:
        if not answer.is_likely:
            continue
        further = answer.candidate.target and revised_file(answer.candidate, memory, original)
        if not isinstance(further, Question):
            complete.append(answer)
            continue
        for later in complete_answers(further, memory, original):
            complete.append(Answer(f"{answer.label}; {later.label}", later.candidate))
    return complete
