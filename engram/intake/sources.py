"""Finding a project's guidance files, and the files that they refer to."""

import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from engram.errors import EngramError
from engram.index.globs import matcher
from engram.intake.kinds import is_host_rule_file, is_host_skill, is_instruction_file, is_readme, is_text
from engram.intake.project import ENGRAMS_OWN, Project
from engram.intake.reach import Reach, joined
from engram.intake.references import imported_names, linked_names
from engram.intake.source import Source
from engram.routing.source_marks import own_text
from engram.stores.session import Session
from engram.stores.store import Store

_NOTES = ("/{memory-bank,project-memory,.memory,.ai-memory,rules,skills,workflows,knowledge,notes}/",)
_DOCUMENTS = ("/{readme,contributing,architecture,development}{,.*}", "/{doc,docs,documentation}/")
_OTHERS_CODE = ("**/{node_modules,vendor,third_party}/",)
_NOT_GUIDANCE = ("{licen[cs]e,changelog}{,.md,.txt,.rst}",)
_FOR_PEOPLE = (
    *_DOCUMENTS,
    *_OTHERS_CODE,
    *_NOT_GUIDANCE,
    "{readme,contributing,security,code_of_conduct}{,.*}",
    "/.github/",
)


class SourceChoice(NamedTuple):
    files: Sequence[str] = ()
    folders: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    everything: bool = False
    untracked: Sequence[str] = ()
    """Files that are not committed, and that a person has agreed to take."""

    @property
    def is_usual(self) -> bool:
        """--file and --dir replace the usual places; --include adds to either."""
        return not self.files and not self.folders


def find_sources(
    session: Session, selection: SourceChoice, known: Collection[str] = (), store: Store | None = None
) -> list[Source]:
    """`known` are files that were imported before, which count among the usual ones. `store` is to take them."""
    project = Project(session, selection.exclude, store or session.workspace, selection.untracked)
    for file in selection.files:
        if not (session.folder / file).is_file():
            raise EngramError(f"{file} is not a file. Check the path, or use --dir for a folder.")
    named = [project.name_of(session.folder / file) for file in selection.files]
    chosen = set(filter(matcher(selection.include), project.text_files()))
    for folder in selection.folders:
        chosen.update(project.files_under((session.folder / folder).resolve()))

    search = _Search(project)
    for file in named:
        search.take(file, is_named=True)
    if selection.is_usual:
        chosen |= _usual_files(project, selection.everything)
        chosen |= set(project.text_files()).intersection(known)
    for file in sorted(chosen, key=_priority):
        search.take(file, is_named=Path(file).is_absolute())
    if not selection.is_usual and not chosen.union(named).isdisjoint(known):
        search.keep_inherited(find_sources(session, SourceChoice(), known, store))
    search.follow_imports()
    if selection.is_usual:
        search.follow_links()
        search.list_host_skills()
    search.list_links()
    return [source for source in search.sources() if source.skipped != ENGRAMS_OWN or source.file in named]


def _usual_files(project: Project, everything: bool) -> set[str]:
    patterns = [*_NOTES]
    if everything:
        patterns += _DOCUMENTS
    is_wanted = matcher(patterns)
    is_unwanted = matcher(_NOT_GUIDANCE)
    is_others = matcher(_OTHERS_CODE)
    is_listed = matcher(project.opencode_instructions())
    usual = set()
    for file in [*project.text_files(), *project.ignored_at_top()]:
        if is_host_skill(file) or is_others(file.lower()):
            continue
        is_read_by_a_host = is_instruction_file(file) or is_host_rule_file(file) or is_listed(file)
        if is_read_by_a_host or (is_wanted(file.lower()) and not is_unwanted(file.lower())):
            usual.add(file)
    return usual


def _priority(file: str) -> tuple[bool, int, str]:
    """Of two files with the same text, the first is the source."""
    return not is_instruction_file(file), file.count("/"), file


def _is_guidance(source: Source) -> bool:
    return source.kind in ("instructions", "rules") and not source.skipped


class _Search:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._found: dict[str, Source] = {}
        self._is_listed = matcher(project.opencode_instructions())

    def sources(self) -> list[Source]:
        """Guidance first, so that a document which repeats it does not become the source."""
        return sorted(self._found.values(), key=lambda source: source.kind == "document" and not source.skipped)

    def take(self, file: str, is_named: bool = False) -> Source:
        if file not in self._found:
            source = self._project.read(file, is_named)
            if self._is_listed(file) and source.kind == "document":
                source = source._replace(kind="rules")
            if self._is_listed(file) and source.reach.is_manual:  # OpenCode pays no heed to another host's fields
                source = source._replace(inherited=Reach())
            self._found[file] = source
        return self._found[file]

    def _skip(self, file: str, reason: str) -> None:
        self._found.setdefault(file, Source(file, skipped=reason))

    def keep_inherited(self, usual: list[Source]) -> None:
        """A file that is taken again without the one that refers to it keeps the reach that it has from that one."""
        for source in usual:
            own = self._found.get(source.file)
            if own and not own.skipped and source.inherited is not None:
                self._found[source.file] = source._replace(is_named=own.is_named)

    def follow_imports(self) -> None:
        """A host puts an imported file wherever it puts the importing one, so it takes that one's reach."""
        waiting = [source.file for source in self._found.values() if _is_guidance(source)]
        while waiting:
            importer = self._found[waiting.pop(0)]
            reach = importer.reach
            followed = set()
            for name in self._imported_names(importer):
                file = self._project.find(name, importer.file)
                if not file:
                    self._skip(name, f"{importer.file} imports it, and there is no such file")
                elif not is_text(file):
                    self._skip(file, f"{importer.file} imports it, but it is not a document")
                else:
                    followed.add(name)
                    if self._import(file, importer, reach):
                        waiting.append(file)
            self._found[importer.file] = self._found[importer.file]._replace(imports=frozenset(followed))

    def _imported_names(self, importer: Source) -> list[str]:
        if "@" not in importer.text and "#[[" not in importer.text:
            return []
        return list(imported_names(own_text(importer.text), lambda name: bool(self._project.find(name, importer.file))))

    def _import(self, file: str, importer: Source, reach: Reach) -> bool:
        """Whether the file is new or its reach has grown, so that its own imports are to be followed."""
        is_new = file not in self._found
        before = self.take(file)
        after = before
        if before.inherited is not None:
            after = before._replace(inherited=joined(before.inherited, reach))
        elif before.kind == "document" and not is_readme(file):
            after = before._replace(kind="rules", referrer=importer.file, inherited=reach)
        elif before.reach.is_manual:  # the importer names it
            after = before._replace(referrer=importer.file, inherited=reach)
        elif is_new:
            after = before._replace(referrer=importer.file, inherited=reach._replace(always=False))
        self._found[file] = after
        return after != before and _is_guidance(after)

    def _links_of(self, source: Source) -> list[str]:
        files = [self._project.find(name, source.file) for name in linked_names(own_text(source.text))]
        return [file for file in files if file]

    def follow_links(self) -> None:
        """One step from the guidance, and not into what is written for people."""
        is_for_people = matcher(_FOR_PEOPLE)
        reaches: dict[str, Reach] = {}
        for source in list(filter(_is_guidance, self._found.values())):
            for file in self._links_of(source):
                if is_for_people(file.lower()) or is_host_skill(file) or _is_guidance(self.take(file)):
                    continue
                reach = source.reach._replace(always=False)
                reaches[file] = joined(reaches.get(file, reach), reach)
                self._found[file] = self._found[file]._replace(referrer=source.file, inherited=reaches[file])

    def list_links(self) -> None:
        for source in list(self._found.values()):
            if _is_guidance(source) or source.referrer:
                for file in self._links_of(source):
                    self._skip(file, f"{source.file} links to it; `--include {shlex.quote('/' + file)}` takes it")

    def list_host_skills(self) -> None:
        for file in sorted(filter(is_host_skill, self._project.text_files())):
            if self._project.is_engrams_own(file):
                continue
            self._skip(file, "its host loads it when it is needed; --file or --dir takes it")
