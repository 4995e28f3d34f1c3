"""From a guidance file or a note to candidates, by its structure alone.

The file is read as a tree of headings, and cut into pieces that each carry what governs them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from pathlib import PurePosixPath
from typing import NamedTuple

from engram.approval.requests import Candidate
from engram.index.terms import terms_of
from engram.memory.fields import ONLY_WHEN_ASKED
from engram.memory.guidance import is_instruction_file, ruled_folder
from engram.memory.markdown import (
    BULLET,
    announces,
    as_block,
    bare,
    bare_statements,
    heading_title,
    scan_fences,
    split_statements,
)
from engram.memory.model import Fields
from engram.memory.naming import headings_in, id_from, title_from
from engram.memory.wording import guess_type
from engram.secrets.masking import mask_credentials
from engram.serving.source_marks import Chunks, file_hash, source_lines
from engram.sources.source import (
    BOILERPLATE,
    DECORATION,
    FENCED,
    FRONTMATTER,
    HELD,
    IMPORT,
    Front,
    Source,
    find_asides,
    is_out_of_force,
    read_front,
    read_without,
    status_of,
)

_LONGEST_WHOLE = {"instructions": 12_000, "rules": 24_000, "skill": 40_000, "document": 4000, "note": 4000}
"""In characters. A skill's steps refer to each other, while a document is only looked up."""

_OPENING_TAG = re.compile(r"\s*<([A-Za-z][\w:.-]*)(?=[\s>]|$)")
_CLOSING_TAG = re.compile(r"</([A-Za-z][\w:.-]*)[^<>]*>")
_LONGEST_SEALED = 12_000
"""In characters. A longer tag is cut at its headings, and each piece is wrapped in it."""
_INNER_LEVEL = 3
"""A memory's own sections have level 2."""

_FILE_NAME = re.compile(r"(?i)\W*(?:agents?|claude|gemini|qwen|copilot-instructions)(?:\.\w+)?\.md\W*(?:v\w* ?[\d.]+)?")
_LIMITS_THE_REST = re.compile(
    r"(?i)\b(?:appl(?:y|ies) only|only appl(?:y|ies)|not apply|(?:is|are) only for|(?:gilt|gelten) (?:nur|nicht)"
    r"|s.applique(?:nt)? (?:qu|uniquement|seulement)|s[oó](?:lo)? (?:se )?aplica|aplica[mn]?(?:-se)? (?:solo|apenas))"
    r"|[仅只]适用|のみ適用|에만 적용"
)
_LONGEST_LEAD_IN = 300
"""In characters."""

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
    status = status_of(source.kind, front, "\n".join(lines[front.length :]))
    if is_out_of_force(status):
        return Extraction([], dict.fromkeys(range(len(lines)), f"its status is {_plain(status).rstrip('.')}"))
    known = (left_out or {}) | dict.fromkeys(range(front.length), FRONTMATTER)
    outline = _HeadingTree(lines, find_asides(lines, known, source.imports))
    pieces = outline.pieces(_LONGEST_WHOLE[source.kind], by_section=source.kind in ("instructions", "note"))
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


@dataclass
class _Heading:
    title: str
    level: int = 0
    own: list[int] = field(default_factory=list)
    """The heading's line, and its underline."""
    body: list[int] = field(default_factory=list)
    children: list["_Heading"] = field(default_factory=list)

    def below(self) -> list[int]:
        numbers = list(self.body)
        for child in self.children:
            numbers += child.own + child.below()
        return numbers


class _Cut(NamedTuple):
    trail: list[_Heading]
    """The headings above it, outermost first."""
    numbers: list[int]
    """Its own lines. There are none when its heading is all that it says."""
    lead_in: list[int]
    """Lines that introduce it, and its siblings too."""


class _HeadingTree:
    """A file's tree of headings. Lines are given by their numbers, from 0."""

    def __init__(self, lines: list[str], asides: dict[int, str]) -> None:
        self.lines = lines
        self.asides = asides
        self._kinds = read_without(lines, asides)
        self._wrappers: list[tuple[int, int]] = []
        sealed: set[int] = set()
        offsets = [0, *accumulate(map(len, lines))]
        for start, end in self._tag_spans():
            if offsets[end] - offsets[start] <= _LONGEST_SEALED:
                sealed.update(range(start, end + 1))
            else:
                self._wrappers.append((start, end))
        self._wrapper_lines = set(chain(*self._wrappers))
        self.root = self._tree(sealed)
        self._prune(self.root)

    @property
    def open_fence(self) -> int | None:
        """The line of a fence that is never closed."""
        if self._kinds[-1].kind != "code":
            return None
        return max(number for number, line in enumerate(self._kinds) if line.kind == "fence")

    def _tag_spans(self) -> list[tuple[int, int]]:
        spans = []
        open_tags: defaultdict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(self.lines):
            if "<" not in line or number in self.asides or self._kinds[number].kind in FENCED:
                continue
            opening = _OPENING_TAG.match(line)
            if opening and not line.rstrip().endswith("/>"):
                open_tags[opening[1].lower()].append(number)
            for name in _CLOSING_TAG.findall(line):
                if open_tags[name.lower()]:
                    spans.append((open_tags[name.lower()].pop(), number))
        return spans

    def _tree(self, sealed: set[int]) -> _Heading:
        path = [_Heading("")]
        for number, (kind, text, level) in enumerate(self._kinds[:-1]):
            if number in sealed or kind not in ("heading", "underline"):
                path[-1].body.append(number)
            elif kind == "underline":
                path[-1].own.append(number)
            else:
                while path[-1].level >= level:
                    path.pop()
                heading = _Heading(heading_title(text), level, [number])
                path[-1].children.append(heading)
                path.append(heading)
        return path[0]

    def _prune(self, parent: _Heading) -> None:
        """Drops the headings that head nothing but asides, and those that only give the file's name."""
        kept = []
        for heading in parent.children:
            everything = heading.below()
            self._prune(heading)
            is_bare = not heading.children and not self._trimmed(heading.body)
            if is_bare and (reason := _why_bare(heading.title, set(map(self.asides.get, everything)))):
                self.asides |= dict.fromkeys(heading.own, reason)
                parent.body += heading.body
                continue
            if _FILE_NAME.fullmatch(heading.title):
                self.asides |= dict.fromkeys(heading.own, BOILERPLATE)
                heading.title = ""
            kept.append(heading)
        parent.children = kept

    def pieces(self, longest: int, by_section: bool) -> list[_Cut]:
        """Whatever has at most `longest` characters stays whole, unless the file is to be taken `by_section`."""

        def cut(heading: _Heading, trail: list[_Heading], lead_in: list[int], is_due: bool) -> Iterator[_Cut]:
            """One that `is_due` is cut at its sub-headings whatever its size."""
            numbers = self._trimmed(heading.below())
            if not heading.children or (not is_due and self._size(numbers) <= longest):
                if numbers or heading.title:
                    yield _Cut(trail, numbers, lead_in)
                return
            opening = self._trimmed(heading.body)
            if self._can_lead_in(opening, by_section):
                lead_in = [*lead_in, *opening]
            elif opening:
                yield _Cut(trail, opening, lead_in)
            for child in heading.children:
                # Neither "# CLAUDE.md" nor a whole guide's title is a subject that would hold its sections together.
                is_no_subject = not child.title or (child.level == 1 and self._size(child.below()) > longest)
                yield from cut(child, [*trail, child], lead_in, is_due and is_no_subject and not lead_in)

        if len(self.root.children) == 1 and not self._trimmed(self.root.body):  # one heading is over the whole file
            (top,) = self.root.children
            return list(cut(top, [top], [], is_due=by_section and top.level == 1))
        return list(cut(self.root, [], [], is_due=by_section))

    def _can_lead_in(self, opening: list[int], by_section: bool) -> bool:
        """A little prose, which costs less to repeat than to lose."""
        text = self.text(opening)
        if self._size(opening) > _LONGEST_LEAD_IN or re.search(r"(?m)^\s*(?:[-*+] |\d+[.)] |```|~~~|\|)", text):
            return False
        # The opening of a project's main file is mostly about the project, and too costly to repeat in each section.
        return not by_section or announces(text) or bool(_LIMITS_THE_REST.search(text))

    def _says_something(self, number: int) -> bool:
        if number in self.asides or number in self._wrapper_lines:
            return False
        line = self.lines[number]
        return bool(line.strip()) and (self._kinds[number].kind != "ruler" or "=" in line)

    def _trimmed(self, numbers: Iterable[int]) -> list[int]:
        """From the first line that says something to the last."""
        kept = [number for number in numbers if number not in self.asides]
        saying = [position for position, number in enumerate(kept) if self._says_something(number)]
        if not saying:
            return []
        return kept[saying[0] : saying[-1] + 1]

    def wrapped(self, numbers: list[int]) -> list[int]:
        """With the opening and closing lines of each long tag that holds any of them."""
        whole = set(numbers)
        for start, end in self._wrappers:
            if any(start <= number <= end for number in numbers):
                whole |= {start, end}
        return sorted(whole)

    def text(self, numbers: list[int]) -> str:
        """The lines as written, but for the level of headings and runs of blank lines."""
        levels = [self._kinds[number].depth for number in numbers if self._kinds[number].kind == "heading"]
        shift = _INNER_LEVEL - min(levels, default=0)
        written: list[str] = []
        for number in numbers:
            kind, line, level = self._kinds[number]
            if kind == "heading":
                written.append(f"{'#' * min(level + shift, 6)} {heading_title(line)}")
            elif kind not in ("blank", "underline"):
                written.append(self.lines[number])
            elif written and written[-1]:
                written.append("")
        text = "\n".join(written).rstrip()
        fences = [after for _, _, after in scan_fences(text)]
        if fences and fences[-1]:  # the last one is still open
            return f"{text}\n{fences[-1]}"
        return text

    def _size(self, numbers: list[int]) -> int:
        return sum(len(self.lines[number].strip()) for number in numbers)


def _why_bare(title: str, reasons: set[str | None]) -> str:
    """`reasons` are those of the asides below a heading. Empty when the heading was written to stand alone."""
    if HELD in reasons:
        return HELD
    if _FILE_NAME.fullmatch(title):
        return BOILERPLATE
    if guess_type(title) == "rule":
        return ""
    for reason in (DECORATION, IMPORT, BOILERPLATE):
        if reason in reasons:
            return reason
    return ""


def _plain(markdown: str) -> str:
    """For a title: no emphasis, link targets or anchors."""
    unlinked = re.sub(r"!?\[([^\[\]]*)\]\([^()]*\)", r"\1", markdown[:1000])
    return " ".join(re.sub(r"(?<![/`])\*\*(?![/`*])|(?<=`)\*\*|\*\*(?=`)|\{#[\w-]+\}", "", unlinked).split())


class _SectionMaker:
    """Gives each piece of one file its text, title, id, type and reach."""

    def __init__(self, source: Source, front: Front, status: str, outline: _HeadingTree, pieces: list[_Cut]) -> None:
        self._source = source
        self._front = front
        self._status = status
        self._outline = outline
        self._is_whole = len(pieces) == 1
        self._uses = Counter(outline.text(piece.numbers) for piece in pieces)
        self._chunks = Chunks(source.text)
        self._subject = _file_subject(source.file)
        self._reach = source.reach
        self._description = mask_credentials(front.text("description"))
        if self._reach.is_manual:
            self._description = ": ".join(filter(None, [ONLY_WHEN_ASKED, self._description]))

    def section(self, piece: _Cut) -> SourceSection:
        text = mask_credentials(self._text(piece))
        titles = list(map(mask_credentials, self._titles(piece))) or [_opening_words(text, self._source.file)]
        memory_id, longer_id = self._ids(titles)
        title = " > ".join(titles)
        globs, always = list(self._reach.globs), self._reach.always
        reach: Fields = {"description": self._description, "always": "true" if always else "", "applies_to": globs}
        candidate = Candidate(self._type(text, titles[-1]), text, title, memory_id).with_values(reach)
        marks = Marks.of(as_block(text), title, always, globs, self._description)
        return SourceSection(candidate, self._lines(piece), self._mark(piece), marks, longer_id)

    def _titles(self, piece: _Cut) -> list[str]:
        """The path of headings, after the file's subject where no heading is over the whole file."""
        titles = [_plain(heading.title) or heading.title for heading in piece.trail if heading.title]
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

    def _text(self, piece: _Cut) -> str:
        outline = self._outline
        parts = [outline.text(piece.lead_in)]
        if not piece.numbers:  # the heading stands for the text, inside any tag
            parts.append(outline.text(outline.wrapped(piece.trail[-1].own)).replace("### ", "", 1))
        else:
            parts += [self._needed_heading(piece), outline.text(outline.wrapped(piece.numbers))]
        text = "\n\n".join(filter(None, parts))
        if self._status and self._status not in text:
            return f"Status: {self._status}\n\n{text}"
        return text

    def _needed_heading(self, piece: _Cut) -> str:
        """Where the title is not enough: it has no word to search by, loses a link, or alone tells texts apart."""
        title = piece.trail[-1].title if piece.trail else ""
        if not terms_of(title) or "](" in title or self._uses[self._outline.text(piece.numbers)] > 1:
            return title
        return ""

    def _lines(self, piece: _Cut) -> frozenset[int]:
        numbers = [*range(self._front.length), *piece.lead_in, *self._outline.wrapped(piece.numbers)]
        for heading in piece.trail:
            if heading.title:
                numbers += self._outline.wrapped(heading.own)
        return frozenset(numbers)

    def _mark(self, piece: _Cut) -> str:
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
    text = _plain(statement)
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
    return title_from(_plain(first_paragraph)) or title_from(text)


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
