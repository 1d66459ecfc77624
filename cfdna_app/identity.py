"""Telling browsers apart, by a random cookie. No address holds it, so a copied link is harmless."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE = "cfdna_bridge_browser"


class MarkBrowsers:
    """Middleware that gives the cookie to a browser without one. It lasts until that closes."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marking(message: Message) -> None:
            if message["type"] == "http.response.start":
                # With Strict, a link from the lab's intranet would arrive unmarked, and start anew.
                cookie = f"{COOKIE}={secrets.token_urlsafe()}; Path=/; HttpOnly; SameSite=Lax"
                secure = "; Secure" if scope["scheme"] == "https" else ""
                MutableHeaders(scope=message).append("set-cookie", cookie + secure)
            await send(message)

        is_new = scope["type"] == "http" and COOKIE not in HTTPConnection(scope).cookies
        await self.app(scope, receive, marking if is_new else send)


def browser(cookies: Mapping[str, str], headers: Mapping[str, str]) -> str | None:
    """The secret of the browser that opened a WebSocket, if it did so from the app's own page.

    Streamlit admits pages on any loopback port, and a browser adds the cookie for those too.
    """
    is_own_page = urlsplit(headers.get("Origin", "")).netloc == headers.get("Host")
    return cookies.get(COOKIE) if is_own_page else None
