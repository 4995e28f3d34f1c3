"""From a guidance file or a note to candidates, by its structure alone."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from engram.approval.requests import Candidate
from engram.index.terms import terms_of
from engram.memory.fields import ONLY_WHEN_ASKED
from engram.memory.guidance import is_instruction_file, ruled_folder
from engram.memory.markdown import BULLET, as_block, bare, bare_statements, split_statements
from engram.memory.model import Fields
from engram.memory.naming import headings_in, id_from, title_from
from engram.memory.wording import guess_type
from engram.secrets.masking import mask_credentials
from engram.serving.source_marks import Chunks, file_hash, source_lines
from engram.sources.outline import FRONTMATTER, OutlinePart, SourceOutline, find_asides, pieces_of, plain
from engram.sources.source import Front, Source, declared_status, is_out_of_force, read_front, written_status

_LONGEST_WHOLE = {"instructions": 12_000, "rules": 24_000, "skill": 40_000, "document": 4000, "note": 4000}
"""In characters. A skill's steps refer to each other, while a document is only looked up."""
_LONGEST_GUESSED_RULE = 50
"""In lines: the least that `memory.rule_line_hard_limit` can be."""
_DIRECTIVE = re.compile(
    r"(?i)(?:^(?:(?:if|when|before|after) .{1,200}?, )?|: )"
    r"(?:please|use|run|add|read|update|check|call|put|name|test|document|include|remove|ask|make|manage|create) "
    r"|[가-힣]한다"
)
_STEP = re.compile(r"(?im)^(?:#+ (?:step |phase )?)?\d+[.):] ")

_MOST_WORDS = 5
_MOST_LETTERS = 40
_MOST_BYTES = 60
_NAMED_BY_FOLDER = ("skill", "readme", "index")
_SAYS_NOTHING = ("", "rules", "rule", "main", "docs", "doc")


class Marks(NamedTuple):
    """Hashes of a text, and of its title and reach. They tell a change in a source from an edit of its memory."""

    text: str
    heading: str

    @classmethod
    def of(cls, text: str, title: str, always: bool, globs: list[str], description: str) -> "Marks":
        return cls(_mark("text", text), _mark("heading", title, always, *globs, description))


def _mark(kind: str, *parts: object) -> str:
    words = " ".join(map(str, parts)).split()
    return f"{kind}-{file_hash(' '.join(words))[:12]}"


class SectionKey(NamedTuple):
    """A text with all that governs it: the same words under another heading, or for other files, are another rule."""

    text: str
    headings: str
    globs: tuple[str, ...]


class SourceSection(NamedTuple):
    candidate: Candidate
    lines: frozenset[int]
    """The source's lines that it holds, from 0, with the headings, lead-ins and tags that it shares."""
    mark: str
    """Of its lines in the source."""
    marks: Marks
    longer_id: str
    """For when its id is taken."""

    @property
    def key(self) -> SectionKey:
        return SectionKey(self.marks.text, headings_in(self.candidate.title), tuple(self.candidate.items("applies_to")))

    def is_among(self, keys: Container[object]) -> bool:
        """Whether its text is there for the same files, or for all."""
        return self.key in keys or self.key._replace(globs=()) in keys


class Skip(NamedTuple):
    first: int
    last: int
    """Lines, from 1."""
    reason: str


class Extraction(NamedTuple):
    sections: list[SourceSection]
    asides: dict[int, str]
    open_fence: int | None = None

    def skips(self) -> list[Skip]:
        skips: list[Skip] = []
        for number, reason in sorted(self.asides.items()):
            if skips and skips[-1].last == number and skips[-1].reason == reason:
                skips[-1] = skips[-1]._replace(last=number + 1)
            elif reason != FRONTMATTER:
                skips.append(Skip(number + 1, number + 1, reason))
        return skips


def extract(source: Source, left_out: dict[int, str] | None = None) -> Extraction:
    """`left_out` gives lines that are not to be taken, with the reason."""
    lines = source_lines(source.text)
    front = read_front("\n".join(lines))
    status = declared_status(front)
    if not status and source.kind == "document":
        status = written_status("\n".join(lines[front.length :]))
    if is_out_of_force(status):
        return Extraction([], dict.fromkeys(range(len(lines)), f"its status is {plain(status).rstrip('.')}"))
    known = (left_out or {}) | dict.fromkeys(range(front.length), FRONTMATTER)
    outline = SourceOutline(lines, find_asides(lines, known, source.imports))
    pieces = pieces_of(outline, _LONGEST_WHOLE[source.kind], by_section=source.kind in ("instructions", "note"))
    maker = _SectionMaker(source, front, status, outline, pieces)
    return Extraction([maker.section(piece) for piece in pieces], outline.asides, outline.open_fence)


def note_sections(text: str) -> list[Candidate]:
    """A note that is only a list holds one jotting an item. Memories of a note have the ids of any other save."""
    points = [text]
    statements = [statement for statement in split_statements(text) if statement.strip()]
    if all(statement.startswith(("- ", "* ", "+ ")) for statement in statements):
        points = statements
    candidates = []
    for point in points:
        sections = extract(Source("", "note", point)).sections
        candidates += [replace(section.candidate, id="") for section in sections]
    return candidates


class _SectionMaker:
    def __init__(
        self, source: Source, front: Front, status: str, outline: SourceOutline, pieces: list[OutlinePart]
    ) -> None:
        self._source = source
        self._front = front
        self._status = status
        self._outline = outline
        self._is_whole = len(pieces) == 1
        self._uses = Counter(outline.text(piece.numbers) for piece in pieces)
        self._chunks = Chunks(source.text)
        self._subject = _file_subject(source.file)
        self._reach = source.reach

    def section(self, piece: OutlinePart) -> SourceSection:
        text = mask_credentials(self._text(piece))
        titles = [mask_credentials(title) for title in self._titles(piece)]
        if not titles:
            titles = [_opening_words(text, self._source.file)]
        memory_id, longer_id = self._ids(titles)
        title = " > ".join(titles)
        globs, always, description = list(self._reach.globs), self._reach.always, mask_credentials(self._description())
        reach: Fields = {"description": description, "always": "true" if always else "", "applies_to": globs}
        candidate = Candidate(self._type(text, titles[-1]), text, title, memory_id).with_values(reach)
        marks = Marks.of(as_block(text), title, always, globs, description)
        return SourceSection(candidate, self._lines(piece), self._mark(piece), marks, longer_id)

    def _description(self) -> str:
        description = self._front.text("description")
        if not self._reach.is_manual:
            return description
        return ": ".join(filter(None, [ONLY_WHEN_ASKED, description]))

    def _titles(self, piece: OutlinePart) -> list[str]:
        """The path of headings, after the file's subject where no heading is over the whole file."""
        titles = [plain(heading.title) or heading.title for heading in piece.trail if heading.title]
        has_own_title = bool(titles) and self._outline.root.children == piece.trail[:1]
        subject = self._front.text("title") or self._front.text("name") or self._subject
        if subject and not has_own_title:
            return [subject, *titles]
        return titles

    def _ids(self, titles: list[str]) -> tuple[str, str]:
        own = _short_id(titles[-1])
        if self._subject and (self._is_whole or len(titles) == 1):
            folder = ruled_folder(self._source.file) or self._source.file.rpartition("/")[0]
            return _short_id(self._subject), f"{_short_id(folder)}-{_short_id(self._subject)}"
        if self._subject:
            return _short_id(f"{_short_id(self._subject)} {own}"), f"{_short_id(self._subject)}-{own}"
        above = titles[-2:-1] or [self._source.file.removesuffix(".md")]
        return own, f"{_short_id(above[0])}-{own}"

    def _text(self, piece: OutlinePart) -> str:
        outline = self._outline
        parts = [outline.text(piece.lead_in)]
        if self._needs_heading(piece):
            parts.append(piece.trail[-1].title)
        parts.append(outline.text(outline.wrapped(piece.numbers)))
        if not piece.numbers:  # the heading stands for the text, inside any tag
            parts[1:] = [outline.text(outline.wrapped(piece.trail[-1].own)).replace("### ", "", 1)]
        text = "\n\n".join(filter(None, parts))
        if self._status and self._status not in text:
            return f"Status: {self._status}\n\n{text}"
        return text

    def _needs_heading(self, piece: OutlinePart) -> bool:
        """Whether the title is not enough: it has no word to search by, loses a link, or alone tells texts apart."""
        if not piece.trail or not piece.trail[-1].title:
            return False
        title = piece.trail[-1].title
        return not terms_of(title) or "](" in title or self._uses[self._outline.text(piece.numbers)] > 1

    def _lines(self, piece: OutlinePart) -> frozenset[int]:
        numbers = [*range(self._front.length), *piece.lead_in, *self._outline.wrapped(piece.numbers)]
        for heading in piece.trail:
            if heading.title:
                numbers += self._outline.wrapped(heading.own)
        return frozenset(numbers)

    def _mark(self, piece: OutlinePart) -> str:
        if self._is_whole and self._source.kind != "instructions":
            return self._chunks.mark(0, len(self._outline.lines))
        own = piece.numbers
        if piece.trail:
            own = piece.trail[-1].own + own
        return self._chunks.mark(own[0], own[-1])

    def _type(self, text: str, title: str) -> str:
        kind = self._source.kind
        if kind == "skill" or self._reach.is_manual:
            return "skill"
        if kind in ("instructions", "rules") or self._reach.always:
            return "rule"
        if re.match(r"\W*\d{4}-\d\d-\d\d", title):  # an entry of a log says what was so on that day
            return "knowledge"
        return _guessed_type(text)


def _guessed_type(text: str) -> str:
    """For documents and notes, which may describe as well as instruct."""
    statements = [one for one in bare_statements(text) if not one.startswith(("```", "~~~", "|", "#"))]
    demands = sum(map(is_demand, statements))
    steps = len(_STEP.findall(text))
    if steps > 1 and 3 * steps >= len(statements) and 2 * demands <= len(statements):
        return "skill"
    is_short = sum(bool(line.strip()) for line in text.split("\n")) <= _LONGEST_GUESSED_RULE
    if demands and 2 * demands >= len(statements) and is_short:
        return "rule"
    return "knowledge"


def is_demand(statement: str) -> bool:
    """Whether it tells its reader what to do, rather than how things are."""
    text = plain(statement)
    return guess_type(text) == "rule" or bool(_DIRECTIVE.search(text))


def _file_subject(file: str) -> str:
    """What a file's name says that it is about, in words; empty when it says nothing."""
    path = PurePosixPath(file)
    if is_instruction_file(file):
        folder = PurePosixPath(ruled_folder(file)).name
        return folder and f"{folder} rules"
    stem = path.name.lstrip(".").partition(".")[0]
    if stem.lower() in _NAMED_BY_FOLDER:
        stem = path.parent.name
    words = re.sub(r"^\d+(?: |$)", "", re.sub(r"[-_]+", " ", stem)).strip()
    if words.lower() in _SAYS_NOTHING:
        return ""
    return words[:1].upper() + words[1:]


def _opening_words(text: str, file: str) -> str:
    """A title for a text under no heading. One item cannot speak for a list, nor an example for its tag."""
    if (tag := re.match(r"<([A-Za-z][\w-]*)>\n", text)) and text.endswith(f"</{tag[1]}>"):
        return re.sub(r"[-_]", " ", tag[1]).capitalize()
    is_list = BULLET.match(text) and len(bare_statements(text)) > 1
    if file and (is_list or text.lstrip().startswith(("<", "```", "~~~", "|"))):
        return f"From {PurePosixPath(file).name}"
    first_paragraph = re.split(r"\n *(?:\n|[-*+] |\d+[.)] |```|~~~|\|)", bare(text)[:1000])[0]
    return title_from(plain(first_paragraph)) or title_from(text)


def _short_id(title: str) -> str:
    """The first few words. It depends on nothing else, so a change of text leaves it alone."""
    unnumbered = re.sub(r"^\W*\d+(?:\.\d+)*[.):]? +(?=\S)", "", title.replace("\ufe0f", "").rstrip("…"))
    words = id_from(unnumbered[: _MOST_LETTERS + 10], title).split("-")[:_MOST_WORDS]
    while len(words) > 1 and _is_long("-".join(words)):
        words.pop()
    is_cut = len(words) < len(unnumbered.split())
    while is_cut and len(words) > 2 and not terms_of(words[-1]):  # "task-selection-and"
        words.pop()
    return "-".join(words)


def _is_long(name: str) -> bool:
    return len(name) > _MOST_LETTERS or len(name.encode()) > _MOST_BYTES
