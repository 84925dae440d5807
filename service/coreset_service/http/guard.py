"""Middleware that decides who may ask, and hardens and times every response."""

import base64
import binascii
import secrets
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coreset_service.metrics import Metrics
from coreset_service.settings import ServerSettings, is_loopback

PROBES = ("/healthz", "/readyz")
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")

_POLICY = b"default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
# Swagger UI starts from an inline script. Its page holds nothing that comes from a stream.
_DOCS_POLICY = _POLICY + b"; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
_HARDENING = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


class Guard:
    def __init__(self, app: ASGIApp, settings: ServerSettings, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics
        token = settings.api_token
        self._token = token.get_secret_value().strip().encode() if token else None
        self._hosts = {host.lower() for host in settings.allowed_hosts}
        self._checks_host = is_loopback(settings.host) or bool(self._hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500
        policy = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY

        async def send_hardened(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [*_HARDENING, (b"content-security-policy", policy)]
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            await (self._refusal(scope) or self._app)(scope, receive, send_hardened)
        finally:
            route = getattr(scope.get("route"), "path", "unmatched")
            seconds = time.perf_counter() - started
            self._metrics.observe_request(route, scope["method"], status, seconds)

    def _refusal(self, scope: Scope) -> Response | None:
        headers, path = Headers(scope=scope), scope["path"]
        # A probe is sent to the pod's address, which no list of names can foresee.
        is_probe = path in PROBES and bool(self._hosts)
        if self._checks_host and not is_probe and not self._knows(headers.get("host", "")):
            return _refuse(403, "foreign Host header; behind a proxy, set --allowed-hosts")
        if scope["method"] not in SAFE_METHODS and _is_cross_site(headers):
            return _refuse(403, "cross-site requests may not post")
        is_open = path in (*PROBES, "/") or path.startswith("/static/")
        if self._token and not is_open and not secrets.compare_digest(_token(headers), self._token):
            # A browser cannot send a bearer token to /docs, but it can prompt for a password.
            challenge = 'Basic realm="API token as password"' if path == "/docs" else "Bearer"
            detail = "send the API token: Authorization: Bearer TOKEN"
            return _refuse(401, detail, {"WWW-Authenticate": challenge})
        return None

    def _knows(self, host_header: str) -> bool:
        """Refusing other names keeps a web page from reaching loopback by rebinding its own."""
        try:
            host = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        return host in self._hosts or is_loopback(host)


def _is_cross_site(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _token(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    given = credentials.strip().encode("latin-1")
    if scheme.lower() != "basic":
        return given if scheme.lower() == "bearer" else b""
    try:
        return base64.b64decode(given).partition(b":")[2]
    except binascii.Error:
        return b""


def _refuse(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)
