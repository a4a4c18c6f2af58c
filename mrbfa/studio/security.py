"""The guard in front of every request: Host, Origin, token and body size.

The token is the first segment of the path. Unlike a cookie, it is not sent to other ports.
"""

from secrets import compare_digest

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 1_000_000_000
MAX_JSON_BYTES = 4_000_000

_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; frame-src 'self'; frame-ancestors 'none'; "
    "base-uri 'none'; form-action 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class RequestGuard:
    """ASGI middleware that passes to `app` only same-origin requests to `port` with `token`."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Reject the request in `scope`, or forward it with `receive` and `send`."""

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._find_rejection(scope) or self._app)(scope, receive, send_with_headers)

    def _find_rejection(self, scope: Scope) -> PlainTextResponse | None:
        headers = Headers(scope=scope)
        if (host := headers.get("host")) not in self._hosts:
            return _reject(403, "The Host header does not name this studio.")
        # Browsers send Origin with every request but GET, which changes nothing here.
        default_origin = f"http://{host}" if scope["method"] == "GET" else None
        if headers.get("origin", default_origin) != f"http://{host}":
            return _reject(403, "The Origin header does not name this studio.")
        token = scope["path"].removeprefix("/").partition("/")[0]
        if not compare_digest(token.encode(errors="replace"), self._token.encode()):
            return _reject(403, "The token is wrong. Open the address that `mrbfa studio` printed.")
        if "transfer-encoding" in headers:
            return _reject(411, "The request needs a Content-Length header.")
        max_bytes = MAX_UPLOAD_BYTES if scope["method"] == "PUT" else MAX_JSON_BYTES
        if int(headers.get("content-length", 0)) > max_bytes:
            return _reject(413, f"The request exceeds the limit of {max_bytes // 10**6:,} MB.")
        return None


def _reject(status: int, message: str) -> PlainTextResponse:
    return PlainTextResponse(message, status, {"Connection": "close"})
