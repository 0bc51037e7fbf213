"""Serve the app with waitress."""

import json
import logging
import signal
import socket
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import quote

from platformdirs import user_data_path
from waitress import create_server
from waitress.channel import HTTPChannel
from waitress.utilities import RequestEntityTooLarge

from otsuseg.datasets.drawn import draw_cell
from otsuseg.errors import OtsusegError
from otsuseg.explanations.explainer import Explainer
from otsuseg.images import find_images
from otsuseg.progress import log
from otsuseg.samples.model import remembered_model
from otsuseg.samples.opening import opened, warn_of_missing_photos
from otsuseg.smears.fields import model_version
from otsuseg.web.access import Access, folder_secret
from otsuseg.web.app import create_app
from otsuseg.web.limits import Limits
from otsuseg.web.service import FIELD_THREADS, Service
from otsuseg.workflows.count.steps import add_control
from otsuseg.workflows.explain import language_model


class Server:
    """Listens once it is made, and answers during `run`.

    The arguments are those of `otsuseg serve`. `url` opens all samples, and `visitors_url` only a
    visitor's own.
    """

    def __init__(
        self,
        results: str | Path | None = None,
        *,
        host: str = "127.0.0.1",
        port: int = 8000,
        token: str | None = None,
        model: str | Path | None = None,
        control: str | Path | None = None,
        photos: str | Path | None = None,
        keep_hours: float | None = None,
        llm: str | None = None,
        llm_model: str | None = None,
    ) -> None:
        default = user_data_path("otsuseg", appauthor=False) / "results"
        self.folder = Path(results or default).absolute()
        until = f", or {keep_hours:g} h after your last request" if keep_hours else ""
        self.storage_notice = (
            "Photos of fields and your corrections are kept on the computer that runs otsuseg, "
            f"until you delete them{until}. Single cells are not kept."
        )
        rewriter = language_model(llm, llm_model)
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(host, port))
            moved = find_images(Path(photos)) if photos else None
            store = stack.enter_context(opened(self.folder, photos=moved, create=True))
            access = Access(host, token, folder_secret(self.folder))
            explainer = Explainer(model or remembered_model(store))
            model_version(explainer.classifier)
            # Loads what the first request would have waited for.
            explainer.explain(draw_cell(0, infected=True).image, in_field=(1.0, 0.5))
            negative = add_control(store, Path(control), explainer.classifier) if control else None
            life = keep_hours and 3600 * keep_hours
            self._service = Service(store, explainer, Limits(), rewriter, negative, life)
            self._service.keeper.expire(time.time())
            stack.callback(self._service.keeper.stop)
            store.sweep()
            warn_of_missing_photos(store)
            self._server: Any = create_server(
                create_app(self._service, access, storage_notice=self.storage_notice),
                sockets=[listener],
                # More than both lanes can hold, so that a refusal never waits in line.
                threads=FIELD_THREADS + 2 * Limits.waiting + 8,
                max_request_body_size=Limits.upload_bytes + 1,
                recv_bytes=2**18,
                ident="otsuseg",
            )
            self._server.channel_class = _Channel
            stack.callback(self._server.close)
            self._cleanup = stack.pop_all()
        self.token = access.token
        shown = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(host, host)
        address = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}/"
        # A browser never sends the part after the hash.
        self.url = f"{address}#token={access.owner_token}"
        self.visitors_url = f"{address}#token={quote(self.token)}" if self.token else address
        if not access.local:
            log.warning("Traffic is not encrypted: use this only on a network that you trust.")

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(self) -> None:
        """Answer requests until Ctrl-C or a signal to end. Call it on the main thread."""
        for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):  # Windows and POSIX each lack one.
            if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
                signal.signal(getattr(signal, name), signal.default_int_handler)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._service.keeper.start()
        self._server.run()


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
