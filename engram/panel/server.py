"""The panel's web server: its routes, and the guard in front of them.

The printed address carries the token. The page moves it to storage and sends it with each call as a header. A browser
shows cookies to every port of a host, so the cookie is a second secret, which opens only the empty page and its files.
"""

import json
import mimetypes
import os
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from engram.errors import EngramError, UsageError, explain
from engram.git.address import with_hidden_password
from engram.panel import connect, construct, editor, graph, memories, review
from engram.panel.rendering import Form, PanelReply, render, sentence
from engram.stores.session import Session

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 14620

_Handler = Callable[[Session, Form], PanelReply | str]
"""A text is the HTML of a reply that has nothing else."""

_VIEWS: dict[str, _Handler] = {
    "status": review.status,
    "review": review.tab,
    "review-item": review.item,
    "change": editor.dialog,
    "preview": editor.preview,
    "spread": editor.spread,
    "file": review.file_editor,
    "steps": connect.steps,
    "setup": connect.setup_preview,
    "conflict": review.conflict_editor,
    "memories": memories.tab,
    "start": memories.start,
    "provenance": memories.provenance,
    "graph": graph.tab,
    "construct": construct.tab,
    "connect": connect.tab,
    "findings": connect.findings,
    "link": partial(connect.change_link, is_preview=True),
    "publish": construct.publish_preview,
}
_ACTIONS: dict[str, _Handler] = {
    "approve": editor.approve,
    "reject": review.reject,
    "save-file": review.save_file,
    "set-up": connect.set_up,
    "import": connect.import_guidance,
    "settle": review.settle_conflict,
    "finish-merge": review.finish,
    "set": construct.set_value,
    "create-profile": construct.create_named_profile,
    "use-profile": construct.switch_profile,
    "sync": construct.sync_now,
    "link": connect.change_link,
    "publish": construct.publish_shown,
}
_MOST_BYTES = 8 * 2**20

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server((_LOOPBACK, _USUAL_PORT))
        port = 0  # any that is free
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise EngramError(f"cannot listen on port {port}: {error.strerror}. Give another --port.") from None


class Panel:
    """It listens from the moment it is made, so its address may be opened before `serve` is called."""

    def __init__(self, session: Session, port: int | None) -> None:
        self._socket = _listen(port)
        self.port: int = self._socket.getsockname()[1]
        token = secrets.token_urlsafe(32)
        self.url = f"http://{_LOOPBACK}:{self.port}/?token={token}"
        self._app = Guard(make_app(session), token, self.port)

    def serve(self) -> None:
        # An access log would hold the token.
        config = uvicorn.Config(
            self._app, access_log=False, log_level="error", lifespan="off", ws="none", proxy_headers=False
        )
        uvicorn.Server(config).run([self._socket])


async def _form(request: Request) -> Form:
    size = request.headers.get("content-length", "")
    if not size.isdecimal() or int(size) > _MOST_BYTES:
        raise UsageError("a call holds at most 8 MiB, and states its length. Send less text.")
    try:
        fields = json.loads(await request.body())
    except ValueError:
        fields = None
    if not isinstance(fields, dict) or not all(isinstance(value, str) for value in fields.values()):
        raise UsageError("a call is a JSON object of texts. Reload the page.")
    return Form(fields)


def _json(document: object, status: int = 200) -> Response:
    body = json.dumps(document, ensure_ascii=False).encode(errors="replace")  # a file in git need not be UTF-8
    return Response(body, status, media_type="application/json")


def _answer_response(answer: PanelReply) -> Response:
    document = answer._asdict()
    document["messages"] = [sentence(message) for message in answer.messages]
    document["notices"] = [sentence(notice) for notice in dict.fromkeys(answer.notices)]
    return _json(document)


def _error_response(error: Exception, status: int) -> Response:
    return _json({"error": sentence(with_hidden_password(explain(error)))}, status)


def _calls(start: Session, prefix: str, handlers: dict[str, _Handler], turn: AbstractContextManager[object]) -> Route:
    """The route of a table of handlers. Each runs inside `turn`, which may be a lock."""

    def run(name: str, form: Form) -> PanelReply:
        if name not in handlers:
            raise UsageError(f"there is no call {name!r}. Reload the page.")
        with turn:
            session = start.refreshed()  # the user commits, and switches branch, from a shell meanwhile
            answer = handlers[name](session, form)
        return PanelReply(answer) if isinstance(answer, str) else answer

    async def endpoint(request: Request) -> Response:
        try:
            form = await _form(request)
            answer = await run_in_threadpool(run, request.path_params["name"], form)
        except (EngramError, OSError) as error:
            return _error_response(error, 400)
        except Exception as error:
            if os.environ.get("ENGRAM_DEBUG"):
                raise
            return _error_response(error, 500)
        return _answer_response(answer)

    return Route(f"/{prefix}/{{name}}", endpoint, methods=["POST"])


def make_app(session: Session) -> Starlette:
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may say text/plain, which browsers refuse
    return Starlette(
        routes=[
            Route("/", lambda request: HTMLResponse(render("page"))),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            _calls(session, "view", _VIEWS, nullcontext()),
            _calls(session, "do", _ACTIONS, threading.Lock()),
        ]
    )


def _matches(given: str | None, secret: str) -> bool:
    return secrets.compare_digest((given or "").encode(), secret.encode())


def _own_hosts(port: int) -> list[str]:
    """What a browser sends as the Host header. It leaves out the default port."""
    if port == 80:
        return ["127.0.0.1", "localhost"]
    return [f"127.0.0.1:{port}", f"localhost:{port}"]


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app = app
        self._token = token
        self._hosts = _own_hosts(port)
        self._cookie = f"engram-{port}"
        self._page_key = secrets.token_urlsafe(32)

    def _is_foreign(self, request: Request) -> bool:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return True
        return request.headers.get("origin") not in (None, f"http://{host}")

    def _is_admitted(self, request: Request) -> bool:
        if request.method == "POST":
            return _matches(request.headers.get("authorization"), f"Bearer {self._token}")
        if "token" in request.query_params:
            return _matches(request.query_params["token"], self._token)
        return _matches(request.cookies.get(self._cookie), self._page_key)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        answer = self._app
        headers = dict(_HEADERS)
        if self._is_foreign(request):
            answer = PlainTextResponse("The panel answers only its own page, at the address it printed.", 403)
        elif not self._is_admitted(request):
            answer = PlainTextResponse("Open the whole address that `engram entry` printed. Each run has its own.", 403)
        elif "token" in request.query_params:
            headers["Set-Cookie"] = f"{self._cookie}={self._page_key}; Path=/; HttpOnly; SameSite=Strict"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await answer(scope, receive, send_with_headers)
