"""What a chat starts with, and what a prompt, a command, a path or an error would bring."""

from engram.app.load import load, pack_text, start_cost
from engram.app.trial import try_command, try_error, try_path, try_prompt
from engram.app.unreadable import unreadable_note
from engram.errors import UsageError
from engram.index.library import Library
from engram.panel.calls import Answer, Form
from engram.panel.rendering import render
from engram.routing.budget import start_budget
from engram.routing.pack import LoadOptions, estimate_tokens
from engram.routing.reasons import narrowing_tags, reasons
from engram.stores.session import Session

_MOST_LISTED = 20
_TRIALS = {"command": try_command, "path": try_path, "error": try_error}


def tried(library: Library, form: Form) -> str:
    if library.settings.text("read") == "off":
        raise UsageError("reading is off, so nothing is loaded. Change `read` in Construct.")
    text = form["prompt"].strip()
    if not text or form["as"] not in _TRIALS:
        return _loaded(library, text)
    trial = _TRIALS[form["as"]](library.session, text)
    mode = library.settings.text("read")
    return render("tried", kind=form["as"], trial=trial, tokens=estimate_tokens(trial.text), mode=mode)


def _loaded(library: Library, prompt: str) -> str:
    pack = load(library, prompt, LoadOptions(for_agents=True))
    text = pack_text(pack)
    return render(
        "loaded",
        pack=pack,
        prompt=prompt,
        why=reasons(library, pack),
        tags=narrowing_tags(library, pack),
        text=text,
        tokens=estimate_tokens(text),
        cost=None if prompt else start_cost(pack),
        budget=start_budget(library),
        is_empty=not library.size,
        unreadable=unreadable_note(library),
        most=_MOST_LISTED,
    )


def hook_reply(session: Session, form: Form) -> Answer:
    trial = try_prompt(session, form["prompt"])
    return Answer(render("hook_reply", trial=trial, tokens=estimate_tokens(trial.text)))
