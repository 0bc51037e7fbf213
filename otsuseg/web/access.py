"""Who may use the app: the Host and Origin checks, the access token, and the visitor's identity."""

import hmac
import os
import secrets
import socket
from functools import partial
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from urllib.parse import urlsplit

from flask import Response, request, session
from werkzeug.exceptions import Forbidden, Unauthorized

from otsuseg.errors import UsageError
from otsuseg.samples.records import OWNER

SECRET_FILE = ".serve-key"
_SHORTEST_TOKEN, _SECRET_BYTES = 16, 32
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Patients' pictures must not outlive their deletion in a browser's cache.
    "Cache-Control": "no-store",
}


class Access:
    """The rules for a server that listens on `host`. Any but loopback gets a `token`.

    That token admits a visitor, who sees only their own samples. `owner_token` opens all. It comes
    from the folder's `secret`, as do the cookies' signatures, so both outlast a restart.
    """

    def __init__(self, host: str, token: str | None, secret: bytes) -> None:
        if token is not None and (len(token) < _SHORTEST_TOKEN or not _is_plain(token)):
            raise UsageError(
                f"the token must be at least {_SHORTEST_TOKEN} ASCII characters, without spaces"
            )
        self.local, self._secret = _is_loopback(host), secret
        self.token = token or (None if self.local else self.derived("visitors"))
        self.owner_token = self.derived("owner")
        own = socket.gethostname().lower()
        self._names = {host.lower(), own, f"{own}.local"}

    def derived(self, purpose: str) -> str:
        return hmac.new(self._secret, purpose.encode(), "sha256").hexdigest()[:32]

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
        given, ticket = request.headers.get("Authorization"), self.derived(f"pass {self.token}")
        if _is_bearer(given, self.owner_token):
            session["owner"] = True
        elif self.token and _is_bearer(given, self.token):
            session["admitted"] = ticket
        elif self.token and not session.get("owner") and session.get("admitted") != ticket:
            raise Unauthorized("the access token is missing or wrong")
        # The cookie is signed, so nobody can choose their identity.
        session.setdefault("visitor", secrets.token_hex(16))
        session.permanent = True


def visitor() -> str:
    """Whose the samples are that this request makes."""
    return OWNER if session.get("owner") else str(session["visitor"])


def folder_secret(folder: Path) -> bytes:
    """Only the account that made it can read it. Deleting it withdraws every link and cookie."""
    path = folder / SECRET_FILE
    if not path.exists() or path.stat().st_size < _SECRET_BYTES:
        with open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
            file.write(secrets.token_bytes(_SECRET_BYTES))
    return path.read_bytes()


def _is_bearer(header: str | None, token: str) -> bool:
    return hmac.compare_digest((header or "").encode(), f"Bearer {token}".encode())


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
