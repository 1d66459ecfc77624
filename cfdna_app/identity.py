"""Telling browsers apart, by a random cookie. No address holds it, so a copied link is harmless."""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

COOKIE = "cfdna_bridge_browser"
# With Strict, a link from the lab's intranet would arrive unmarked, and start anew.
ATTRIBUTES = "Path=/; HttpOnly; SameSite=Lax"


class MarkBrowsers:
    """Middleware that gives the cookie to a browser without one. It lasts until that closes."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marking(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                is_asset = "public" in headers.get("cache-control", "")
                if not is_asset and COOKIE not in HTTPConnection(scope).cookies:
                    secure = "; Secure" if scope["scheme"] == "https" else ""
                    cookie = f"{COOKIE}={secrets.token_urlsafe()}; {ATTRIBUTES}{secure}"
                    headers.append("set-cookie", cookie)
                # A shared cache would hand one browser's cookie, and so its work, to the next.
                if "set-cookie" in headers:
                    headers["cache-control"] = "no-store"
            await send(message)

        await self.app(scope, receive, marking)


def browser(cookies: Mapping[str, str], headers: Mapping[str, str]) -> str | None:
    """The secret of the browser that opened a WebSocket, if it did so from the app's own page.

    Streamlit admits pages on any loopback port, and a browser adds the cookie for those too.
    """
    is_own_page = urlsplit(headers.get("Origin", "")).netloc == headers.get("Host")
    return cookies.get(COOKIE) if is_own_page else None
