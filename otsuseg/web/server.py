"""Serve the app with waitress."""

import json
import logging
import math
import signal
import socket
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import quote

from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.utilities import RequestEntityTooLarge

from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import OtsusegError
from otsuseg.explanations.explainer import Explainer
from otsuseg.progress import log
from otsuseg.smears.pooling import with_control
from otsuseg.web.access import Access
from otsuseg.web.analyser import FIELD_THREADS, Analyser
from otsuseg.web.app import create_app
from otsuseg.web.limits import Limits
from otsuseg.web.store import Store
from otsuseg.web.uploads_folder import uploads_folder
from otsuseg.workflows.count import count
from otsuseg.workflows.explain import language_model

_SECONDS_BETWEEN_SWEEPS = 30


class Server:
    """Listens once it is made, and answers during `run`. Leaving `with` deletes every upload.

    The arguments are the options of `otsuseg serve`.
    """

    def __init__(
        self,
        *,
        host: str = "127.0.0.1",
        port: int = 8000,
        token: str | None = None,
        model: str | Path | None = None,
        control: str | Path | None = None,
        keep_hours: float = 12,
        llm: str | None = None,
        llm_model: str | None = None,
    ) -> None:
        access, limits = Access(host, token), Limits()
        rewriter, explainer = language_model(llm, llm_model), Explainer(model)
        # Loads what the first request would have waited for.
        explainer.explain(draw_cell(0, infected=True).image, field_probability=1.0)
        negative = None
        if control:
            negative = [f for sample in count(control, model=model).samples for f in sample.fields]
            with_control(None, negative)  # Fails now if the slide is unusable.
        self.storage_notice = (
            "Photos of fields are kept in a private temporary folder on the computer that runs "
            f"otsuseg, until you delete them, {keep_hours:g} h after your last request, or until "
            "it stops. Single cells are not kept."
        )
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(host, port))
            port = listener.getsockname()[1]
            self.folder = stack.enter_context(uploads_folder())
            self._store = Store(self.folder, limits, keep_seconds=3600 * keep_hours)
            # A photo that is still being analysed at the end must not be written afterwards.
            stack.callback(self._store.expire, math.inf)
            analyser = Analyser(explainer, self._store, limits, llm=rewriter, control=negative)
            app = create_app(analyser, access, storage_notice=self.storage_notice, port=port)
            self._server: Any = create_server(
                app,
                sockets=[listener],
                # More than both lanes can hold, so that a refusal never waits in line.
                threads=FIELD_THREADS + 2 * limits.waiting + 8,
                max_request_body_size=limits.upload_bytes + 1,
                recv_bytes=2**18,
                ident="otsuseg",
            )
            self._server.channel_class = _Channel
            stack.callback(self._server.close)
            self._cleanup = stack.pop_all()
        self.token = access.token
        shown = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(host, host)
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/"
        if self.token:
            self.url += f"#token={quote(self.token)}"  # A browser never sends this part.
        if not access.local:
            log.warning("Traffic is not encrypted: use this only on a network that you trust.")

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(self) -> None:
        """Answer requests until Ctrl-C or a signal to end. Call it on the main thread."""
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):  # Windows and POSIX each lack one.
            if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
                signal.signal(getattr(signal, name), signal.default_int_handler)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        threading.Thread(target=self._sweep, daemon=True).start()
        self._server.run()

    def _sweep(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_SWEEPS)
            self._store.expire(time.time())


class _TooLarge(RequestEntityTooLarge):
    def to_response(self, ident: object = None) -> tuple[str, list[tuple[str, str]], bytes]:
        body = json.dumps({"error": Limits().too_large}).encode()
        return f"{self.code} {self.reason}", [("Content-Type", "application/json")], body


class _Channel(HTTPChannel):
    """Waitress refuses an oversized body from its header alone, before Flask sees the request."""

    def send_continue(self) -> None:
        if self.request and not self.request.error:  # Or it would invite the body it has refused.
            super().send_continue()

    def service(self) -> None:
        if isinstance(self.requests[0].error, RequestEntityTooLarge):
            self.requests[0].error = _TooLarge("")
        super().service()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError is for a name that cannot be encoded.
        raise OtsusegError(
            f"cannot listen on {host}, port {port}: {error}; choose another --port or --host"
        ) from error
