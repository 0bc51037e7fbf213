"""The Flask application: the page, the API, and errors as JSON."""

import mimetypes
from datetime import timedelta

from flask import Flask, Response, jsonify, render_template, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from otsuseg.errors import ImageError, OtsusegError, UsageError
from otsuseg.samples.expiry import keep_alive
from otsuseg.samples.photo_files import MissingPhotoError
from otsuseg.samples.results import NoSuchSampleError
from otsuseg.web.access import Access, add_headers, visitor
from otsuseg.web.api import api
from otsuseg.web.downloads import downloads
from otsuseg.web.explanations import explanations
from otsuseg.web.photos import photos
from otsuseg.web.records import for_visitors
from otsuseg.web.review import review
from otsuseg.web.service import Service
from otsuseg.web.teaching import teaching

_STATUSES = {UsageError: 400, NoSuchSampleError: 404, MissingPhotoError: 404, ImageError: 422}

# Windows may have these down as plain text, which a browser refuses to run.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")


def create_app(service: Service, access: Access, *, storage_notice: str) -> Flask:
    app = Flask(__name__)
    app.extensions["otsuseg"] = service
    app.config.update(
        SECRET_KEY=access.derived("cookies"),
        # Browsers share cookies between the ports of a host, so each folder has its own.
        SESSION_COOKIE_NAME=f"otsuseg-{access.derived('name')[:8]}",
        SESSION_COOKIE_SAMESITE="Strict",
        PERMANENT_SESSION_LIFETIME=timedelta(days=400),  # The longest that browsers allow.
        MAX_CONTENT_LENGTH=service.limits.upload_bytes,
        STORAGE_NOTICE=storage_notice,
    )
    app.after_request(add_headers)
    for part in (api, photos, review, explanations, downloads, teaching):
        app.register_blueprint(part)
    app.add_url_rule("/", "page", lambda: render_template("index.html"))

    @app.before_request
    def admit() -> None:
        access.check()
        if request.blueprint:
            keep_alive(service.results, visitor())

    @app.teardown_request
    def note_change(_: object) -> None:
        if request.method not in ("GET", "HEAD"):
            service.keeper.changed()

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[Response, int, list[tuple[str, str]]]:
        message = error.description
        if isinstance(error, RequestEntityTooLarge):
            is_upload = request.max_content_length == service.limits.upload_bytes
            message = service.limits.too_large if is_upload else "the JSON body is too long"
        headers = [pair for pair in error.get_headers() if pair[0] != "Content-Type"]
        return jsonify(error=message), error.code or 500, headers

    @app.errorhandler(OtsusegError)
    def fail(error: OtsusegError) -> tuple[Response, int]:
        return jsonify(error=for_visitors(str(error))), _STATUSES.get(type(error), 500)

    return app
