"""The try box: what one agent gets at the start of a chat, or for a prompt, a command, a path or an error."""

from engram.app.link import linked_hosts
from engram.app.load import unreadable_note
from engram.app.trials import try_command, try_error, try_path, try_prompt, try_start
from engram.hosts.host import Host
from engram.index.library import Library
from engram.panel.rendering import Form, render
from engram.text import size_of

_TRIALS = {"prompt": try_prompt, "command": try_command, "path": try_path, "error": try_error}
_MOST_LISTED = 20


def _own_files(library: Library, host: Host | None) -> dict[str, int]:
    """Their sizes."""
    root = library.session.root
    names = host.instruction_files(root) if host else []
    return {name: (root / name).stat().st_size for name in names if (root / name).is_file()}


def tried(library: Library, form: Form) -> str:
    session = library.session
    text = form["prompt"].strip()
    if not library.size and not text:
        return render("no_memories", unreadable=unreadable_note(library))
    hosts = linked_hosts(session)
    host = next((one for one in hosts if one.name == form["agent"]), hosts[0] if hosts else None)
    kind = "start"
    if text:
        kind = form["as"] if form["as"] in _TRIALS else "prompt"
    trial = _TRIALS[kind](session, host, text) if text else try_start(session, host)
    return render(
        "tried",
        kind=kind,
        trial=trial,
        size=size_of(trial.text),
        host=host,
        hosts=[(one.name, one.title) for one in hosts],
        own_files=_own_files(library, host),
        mode=library.settings.text("read"),
        most=_MOST_LISTED,
    )
