"""What a long-lived server loads ahead of need, and what its tools share with the hooks that it answers."""

import gc
import threading
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from engram.serving.model import installed_model
from engram.stores.session import open_session


class Warmth:
    def __init__(self, folder: Path, profile: str | None) -> None:
        self.folder = folder
        self.profile = profile
        self.turn = threading.Lock()
        """Held for each tool call and each hook, since a hook brings its own working folder and variables."""
        self.hooks_answered = 0

    def warm_up(self) -> None:
        """It opens no index: building one here would hold on to that memory for the whole chat."""
        with suppress(Exception):  # the first call meets the same failure, and reports it
            import_module("engram.app.inject")
            model = installed_model(open_session(self.folder, self.profile).settings)
            if model:
                import_module("engram.serving.embedding").embedder(model).embed("warm up")
        gc.freeze()  # later collections then look only at what a call made
