"""Finding a project's guidance files. An ignored file is never opened, however it is named or linked to."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from engram.errors import EngramError, explain
from engram.git.commits import changed_paths
from engram.git.discovery import worktree_roots
from engram.git.repo import run_git
from engram.index.globs import matcher
from engram.memory.guidance import (
    is_host_rule_file,
    is_host_skill,
    is_instruction_file,
    is_read_by_a_host,
    is_readme,
    is_text,
)
from engram.memory.naming import fingerprint
from engram.secrets.masking import mask
from engram.serving.floor import opencode_instructions
from engram.serving.references import imported_names, linked_names
from engram.serving.source_marks import own_text
from engram.sources.source import Reach, Source, joined, kind_of
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import decode_loosely, exact_bytes, read_json, read_source, source_text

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

_ENGRAMS_OWN = "Engram's own"
UNTRACKED = "it is not committed; commit it, or name it with --file"
_OWN_FILES = (f"/{WORKSPACE_PREFIX}", "/.*/**/engram{,.*}", ".git/")

_LONGEST_FOLDER_NAME = 200
AUTO_MEMORY = "claude-auto-memory/"
_INDEX_LINE = re.compile(r"(?m)^[-*] \[[^\[\]]*\]\([^()/]+\.md\).*\n?")
_TYPE = re.compile(r"(?m)^ *type: *[\"']?(\w+)")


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


class Project:
    """The files that may be read, for one store."""

    def __init__(self, session: Session, selection: SourceChoice, store: Store | None) -> None:
        self._is_tracked_store = bool(store and store.prefix)
        self._takes_drafts = bool(store and store.is_private)  # nobody else will see them
        self._agreed = set(selection.untracked)
        self.root = session.root.resolve()
        self._repo = session.project
        self._is_excluded = matcher(selection.exclude)
        self.is_engrams_own = matcher(_OWN_FILES)
        self._engram_ignores = matcher(_patterns(self.root / ".engramignore"))
        if self._repo:
            self._files = set(self._repo.unignored_files())
        else:
            self._git_ignores = matcher(_patterns(self.root / ".gitignore"))
            self._files = {self.name_of(path) for path in _walk(self.root)}
        self._linked = self._in_linked_rule_folders()
        self.text_files = list(filter(is_text, self._files | self._linked))
        has_opencode = "opencode.json" in self._files and not self.read("opencode.json").skipped
        self.is_listed = matcher(opencode_instructions(self.root) if has_opencode else [])
        """Whether OpenCode's settings name a file."""

    def name_of(self, path: Path) -> str:
        whole = Path(os.path.realpath(path.parent), path.name)
        if whole.is_relative_to(self.root):
            return whole.relative_to(self.root).as_posix()
        return whole.as_posix()

    def _target_of(self, file: str) -> str:
        return self.name_of(Path(os.path.realpath(self.root / file)))

    def _in_linked_rule_folders(self) -> set[str]:
        """Git lists a link to a folder as one file. Hosts read through it."""
        found = set()
        for link in self._files:
            if "/." not in f"/{link}":  # far cheaper than the patterns, and this runs for every file
                continue
            is_rule_folder = is_host_rule_file(f"{link}/") or is_host_rule_file(f"{link}/rules/")
            if is_rule_folder and os.path.isdir(self.root / link):
                folder = self._target_of(link) + "/"
                inner = [file.removeprefix(folder) for file in self._files if file.startswith(folder)]
                found |= {f"{link}/{file}" for file in inner}
        return found

    def ignored_at_top(self) -> list[str]:
        """So that a plan can say why one is skipped."""
        names = set(os.listdir(self.root)) - self._files
        return [name for name in names if is_text(name) and (self.root / name).is_file()]

    def files_under(self, folder: Path) -> list[str]:
        if not folder.is_dir():
            raise EngramError(f"{folder} is not a folder. Check the path, or use --file for a file.")
        if not folder.is_relative_to(self.root):
            return [path.as_posix() for path in _walk(folder) if is_text(path.name)]
        return [file for file in self.text_files if (self.root / file).is_relative_to(folder)]

    def find(self, name: str, referrer: str) -> str | None:
        """The file that another one means by a name: beside itself, else from the top."""
        if "\0" in name:
            return None
        written = os.path.expanduser(name)
        beside = (self.root / self._target_of(referrer)).parent
        for place in (beside / written, self.root / written.lstrip("/")):
            if os.path.isfile(place):
                return self.name_of(place)
        return None

    def _why_unread(self, file: str, may_be_outside: bool) -> str:
        if Path(file).is_absolute():
            return "" if may_be_outside else "outside the project"
        if self.is_engrams_own(file):
            return _ENGRAMS_OWN
        if self._is_excluded(file):
            return "excluded"
        if self._engram_ignores(file):
            return "ignored by .engramignore"
        if self._is_ignored_by_git(file):
            return "ignored by git"
        return ""

    def _is_ignored_by_git(self, file: str) -> bool:
        if not self._repo:
            return self._git_ignores(file)
        return file not in self._files and file not in self._linked and bool(self._repo.ignore_rule(f"./{file}"))

    def read(self, file: str, is_named: bool = False) -> Source:
        path = self.root / file
        target = self._target_of(file)
        if reason := self._why_unread(file, may_be_outside=is_named):
            return Source(file, skipped=reason)
        if target != file and (reason := self._why_unread(target, may_be_outside=is_named)):
            return Source(file, skipped=f"it links to a file that is {reason}")
        if self._is_tracked_store and any(name.lower().endswith(".local.md") for name in (file, target)):
            return Source(file, skipped="it is one person's own; --scope global takes it")
        if decode_loosely(exact_bytes(file)) != file:  # a memory names its source
            return Source(file, skipped="its name is not UTF-8; rename it")
        try:
            if not path.is_file():
                return Source(file, skipped="not a file")
            source = Source(file, kind_of(file), read_source(path), target=target, is_named=is_named)
            return source if is_named or file in self._agreed else self._as_committed(source)
        except (EngramError, OSError) as error:
            if is_named:
                raise
            return Source(file, skipped=explain(error).replace(str(path), "it"))

    @cached_property
    def _uncommitted(self) -> dict[str, str]:
        if not self._repo or self._takes_drafts:
            return {}
        return changed_paths(self._repo, [])

    def _as_committed(self, source: Source) -> Source:
        """A draft is not the project's yet, and a memory would be committed before it."""
        if not self._repo or source.target not in self._uncommitted:
            return source
        if not self._repo.resolve(f"HEAD:{source.target}"):
            return Source(source.file, skipped=UNTRACKED)
        committed = run_git(self.root, "cat-file", "--filters", f"HEAD:{source.target}", inherit=True)
        text = source_text(committed, source.file)
        return source._replace(text=text, has_uncommitted_edit=own_text(text).split() != own_text(source.text).split())


def find_sources(
    session: Session, selection: SourceChoice, known: Collection[str] = (), store: Store | None = None
) -> list[Source]:
    """`known` are files that were imported before, which count among the usual ones. `store` is to take them."""
    project = Project(session, selection, store or session.workspace)
    for file in selection.files:
        if not (session.folder / file).is_file():
            raise EngramError(f"{file} is not a file. Check the path, or use --dir for a folder.")
    named = [project.name_of(session.folder / file) for file in selection.files]
    chosen = set(filter(matcher(selection.include), project.text_files))
    for folder in selection.folders:
        chosen.update(project.files_under((session.folder / folder).resolve()))

    search = _Finder(project)
    for file in named:
        search.take(file, is_named=True)
    if selection.is_usual:
        chosen |= _usual_files(project, selection.everything)
        chosen |= set(project.text_files).intersection(known)
    for file in sorted(chosen, key=_priority):
        search.take(file, is_named=Path(file).is_absolute())
    if not selection.is_usual and not chosen.union(named).isdisjoint(known):
        search.keep_inherited(find_sources(session, SourceChoice(), known, store))
    search.follow_imports()
    if selection.is_usual:
        search.follow_links()
        search.list_host_skills()
    search.list_links()
    return [source for source in search.sources() if source.skipped != _ENGRAMS_OWN or source.file in named]


def _usual_files(project: Project, everything: bool) -> set[str]:
    is_wanted = matcher(_NOTES + _DOCUMENTS if everything else _NOTES)
    is_unwanted = matcher(_NOT_GUIDANCE)
    is_others = matcher(_OTHERS_CODE)
    usual = set()
    for file in [*project.text_files, *project.ignored_at_top()]:
        if is_host_skill(file) or is_others(file.lower()):
            continue
        is_a_note = is_wanted(file.lower()) and not is_unwanted(file.lower())
        if is_read_by_a_host(file) or project.is_listed(file) or is_a_note:
            usual.add(file)
    return usual


def _priority(file: str) -> tuple[bool, int, str]:
    """Of two files with the same text, the first is the source."""
    return not is_instruction_file(file), file.count("/"), file


def _is_guidance(source: Source) -> bool:
    return source.kind in ("instructions", "rules") and not source.skipped


class _Finder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._found: dict[str, Source] = {}

    def sources(self) -> list[Source]:
        """Guidance first, so that a document which repeats it does not become the source."""
        return sorted(self._found.values(), key=lambda source: source.kind == "document" and not source.skipped)

    def take(self, file: str, is_named: bool = False) -> Source:
        if file not in self._found:
            source = self._project.read(file, is_named)
            if self._project.is_listed(file):
                source = source._replace(is_pulled_in=True, kind="rules" if source.kind == "document" else source.kind)
                if source.reach.is_manual:  # OpenCode pays no heed to another host's fields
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
        after = after._replace(is_pulled_in=after.is_pulled_in or not reach.is_manual)
        self._found[file] = after
        return after != before and _is_guidance(after)

    def _links_of(self, source: Source) -> list[str]:
        if "](" not in source.text and "]:" not in source.text:
            return []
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
        for file in sorted(filter(is_host_skill, self._project.text_files)):
            if not self._project.is_engrams_own(file):
                self._skip(file, "its host loads it when it is needed; --file or --dir takes it")


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in (".git", "node_modules"))
        for name in sorted(names):
            yield Path(parent, name)


def _patterns(file: Path) -> list[str]:
    if not file.is_file():
        return []
    return read_source(file).split("\n")


def auto_memory_sources(session: Session, store: Store, exclude: Sequence[str]) -> list[Source]:
    folder = _auto_memory_folder(session)
    # The folder's name holds the user's, which has no place in a team's store.
    label = f"{AUTO_MEMORY}{fingerprint(str(folder))}"
    is_excluded = matcher(exclude)
    sources = []
    for path in sorted(folder.glob("*.md")):
        name = f"{label}/{path.name}"
        if not is_excluded(name):
            sources.append(_read_auto_memory(path, name, store))
    return sources


def _auto_memory_folder(session: Session) -> Path:
    """All worktrees share the folder of the main one."""
    top = worktree_roots(session.project)[0] if session.project else session.root
    home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    # The project's shared settings may not move it, since a repository could then name any folder.
    for settings in (session.root / ".claude/settings.local.json", home / "settings.json"):
        with suppress(EngramError):
            moved = read_json(settings).get("autoMemoryDirectory")
            if moved and isinstance(moved, str):
                return Path(moved).expanduser()
    name = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME") or re.sub(r"[^A-Za-z0-9]", "-", str(top.resolve()))
    if len(name) > _LONGEST_FOLDER_NAME:  # a hash follows the cut
        return next((home / "projects").glob(f"{name[:_LONGEST_FOLDER_NAME]}-*/memory"), home / "projects/memory")
    return home / "projects" / name / "memory"


def _read_auto_memory(path: Path, name: str, store: Store) -> Source:
    try:
        text = mask(read_source(path))
    except (EngramError, OSError) as error:
        return Source(name, skipped=explain(error).replace(str(path), "it"))
    if path.name == "MEMORY.md":
        text = _INDEX_LINE.sub("", text)
        if all(line.startswith("#") for line in text.split("\n") if line.strip()):
            return Source(name, skipped="it only lists the other notes")
    types = _TYPE.findall(text.partition("\n---")[0])
    if "user" in types and store.prefix:
        return Source(name, skipped="it is about you, not the project; --scope global takes it")
    return Source(name, "rules" if "feedback" in types else "document", text, is_personal=True)
