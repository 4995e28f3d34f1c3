"""What each panel would load before its first answers. Nothing here reads a repository or the environment."""

import gc
import mimetypes
from importlib import import_module

import uvicorn
from starlette.applications import Starlette

from engram.panel.rendering import TEMPLATES

for module in ("engram.cli.root", "engram.cli.servers", "engram.panel.server", "anyio._backends._asyncio", "pygit2"):
    import_module(module)
for name in TEMPLATES.list_templates():
    TEMPLATES.get_template(name)
uvicorn.Config(Starlette(), log_config=None, lifespan="off", ws="none").load()
mimetypes.init()
gc.freeze()
