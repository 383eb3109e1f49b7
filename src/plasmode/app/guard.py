"""What every request must pass, whatever its route.

The token is the first part of the path. A cookie would not do: the browser would send it to every
port of 127.0.0.1, and so to other users' servers.
"""

import re
from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

# Any port, since an SSH tunnel may change it.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = {
    # No inline script runs. Shiny's one, which turns on its spinners, is not missed.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "Open the whole address that `plasmode app` printed. It is new at each launch.\n"


class Guard:
    def __init__(self, site: ASGIApp, token: str) -> None:
        self._site, self._token = site, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        site, root = self._site, f"/{self._token}"
        if scope["type"] == "websocket" and not self._admits(scope):
            site = WebSocketClose()
        elif scope["type"] == "http" and not self._admits(scope):
            site = PlainTextResponse(_REFUSAL, 403)
        elif scope["type"] == "http" and scope["path"] == root:
            site = RedirectResponse(f"{root}/")
        await site({**scope, "root_path": root}, receive, send_with_headers)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, given = headers.get("host", ""), scope["path"][1:].partition("/")[0]
        return (
            compare_digest(given.encode(errors="replace"), self._token.encode())
            and _LOOPBACK.fullmatch(host) is not None
            and headers.get("origin") in (None, f"http://{host}")
        )
