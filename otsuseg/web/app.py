"""The Flask application: the page, the API, and errors as JSON."""

import mimetypes
import secrets
from datetime import timedelta

from flask import Flask, Response, jsonify, render_template, request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from otsuseg.errors import ImageError, OtsusegError, UsageError
from otsuseg.web.access import Access, add_headers
from otsuseg.web.analyser import Analyser
from otsuseg.web.api import api
from otsuseg.web.downloads import downloads
from otsuseg.web.records import for_visitors

# Windows may have these down as plain text, which a browser refuses to run.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")


def create_app(analyser: Analyser, access: Access, *, storage_notice: str, port: int = 0) -> Flask:
    app = Flask(__name__)
    app.extensions["otsuseg"] = analyser
    app.config.update(
        SECRET_KEY=secrets.token_bytes(32),
        # Browsers share cookies between the ports of a host.
        SESSION_COOKIE_NAME=f"otsuseg-{port}",
        SESSION_COOKIE_SAMESITE="Strict",
        PERMANENT_SESSION_LIFETIME=timedelta(seconds=analyser.store.keep_seconds),
        MAX_CONTENT_LENGTH=analyser.limits.upload_bytes,
        STORAGE_NOTICE=storage_notice,
    )
    app.before_request(access.check)
    app.after_request(add_headers)
    app.register_blueprint(api)
    app.register_blueprint(downloads)
    app.add_url_rule("/", "page", lambda: render_template("index.html"))

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> tuple[Response, int, list[tuple[str, str]]]:
        message = error.description
        if isinstance(error, RequestEntityTooLarge):
            is_upload = request.max_content_length == analyser.limits.upload_bytes
            message = analyser.limits.too_large if is_upload else "the JSON body is too long"
        headers = [pair for pair in error.get_headers() if pair[0] != "Content-Type"]
        return jsonify(error=message), error.code or 500, headers

    @app.errorhandler(OtsusegError)
    def fail(error: OtsusegError) -> tuple[Response, int]:
        status = {UsageError: 400, ImageError: 422}.get(type(error), 500)
        return jsonify(error=for_visitors(str(error))), status

    return app
