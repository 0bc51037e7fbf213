"""Who may use the app: the Host and Origin checks, the access token, and the visitor's identity."""

import hmac
import secrets
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from flask import Response, request, session
from werkzeug.exceptions import Forbidden, Unauthorized

from otsuseg.errors import UsageError

_SHORTEST_TOKEN = 16
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Patients' pictures must not outlive their deletion in a browser's cache.
    "Cache-Control": "no-store",
}


class Access:
    """The rules for a server that listens on `host`. Any but loopback gets a `token`."""

    def __init__(self, host: str, token: str | None) -> None:
        if token is not None and (len(token) < _SHORTEST_TOKEN or not _is_plain(token)):
            raise UsageError(
                f"the token must be at least {_SHORTEST_TOKEN} ASCII characters, without spaces"
            )
        self.local = _is_loopback(host)
        self.token = token or (None if self.local else secrets.token_urlsafe(24))
        own = socket.gethostname().lower()
        self._names = {host.lower(), own, f"{own}.local"}

    def check(self) -> None:
        """Raise unless the current request may go on."""
        # A web page can point its own name at this machine, and then read it as its own origin.
        name = urlsplit(f"//{request.host}").hostname or ""
        known = not self.local and (name in self._names or _address(name) is not None)
        if not (known or _is_loopback(name)):
            raise Forbidden("unknown Host; open the address that `otsuseg serve` printed")
        if request.blueprint is None:
            return  # The page itself and its files hold no data.
        own_origin = f"{request.scheme}://{request.host}"
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if foreign or request.headers.get("Origin", own_origin) != own_origin:
            raise Forbidden("requests from other web pages are refused")
        if self.token and not session.get("admitted"):
            given = request.headers.get("Authorization", "")
            if not hmac.compare_digest(given.encode(), f"Bearer {self.token}".encode()):
                raise Unauthorized("the access token is missing or wrong")
            session["admitted"] = True
        # The cookie is signed with a key made at start-up, so nobody can choose their identity.
        session.setdefault("visitor", secrets.token_hex(16))
        session.permanent = True


def visitor() -> str:
    return str(session["visitor"])


def add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _is_plain(token: str) -> bool:
    return all("!" <= character <= "~" for character in token)


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower() == "localhost"


def _address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None
