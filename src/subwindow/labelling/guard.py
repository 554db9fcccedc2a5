"""Who gets in: the holder of the address, and no other user of the machine or page of the web."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Serves an application under a secret path.

    The secret is not a cookie, as browsers send those to every port of a host.

    Attributes
    ----------
    address : str
    ticket : str
        An address that leads there once. Other users can read a browser's command line.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = [f"{HOST}:{port}", f"localhost:{port}"]
        self._token = secrets.token_urlsafe(24)
        self._tickets = [secrets.token_urlsafe(24)]
        self.address = f"http://{self._hosts[0]}/{self._token}/"
        self.ticket = f"http://{self._hosts[0]}/{self._tickets[0]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        app = self._diversion(scope) or self._app
        await app({**scope, "root_path": f"/{self._token}"}, receive, send_guarded)

    def _diversion(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host in self._hosts and headers.get("origin") in (None, f"http://{host}"):
            given, slash, _ = scope["path"][1:].partition("/")
            if _is_same(given, self._token):
                return None if slash else RedirectResponse(f"/{self._token}/")
            if any(_is_same(given, ticket) for ticket in self._tickets):
                self._tickets.clear()
                return RedirectResponse(f"/{self._token}/")
        return PlainTextResponse("Open the whole address that `subwindow label` printed.", 403)


def _is_same(given: str, secret: str) -> bool:
    return given.isascii() and secrets.compare_digest(given, secret)
