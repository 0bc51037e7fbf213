"""Read and check what a request sends."""

from typing import Any

from flask import request

from otsuseg.errors import UsageError
from otsuseg.files.tables import parse_number

_LONGEST_NAME = 200


def upload() -> tuple[bytes, str]:
    """The picture and its file name, from the body itself or from a form with one file."""
    name = request.args.get("name", "")
    if request.mimetype == "multipart/form-data":
        files = [file for _, file in request.files.items(multi=True)]
        if len(files) != 1:
            raise UsageError("send one file in each request")
        data, name = files[0].read(), name or files[0].filename or ""
    else:
        data = request.get_data(cache=False)
    return data, file_name(name)


def file_name(path: str) -> str:
    name = _printable(path.replace("\\", "/").rpartition("/")[2])[-_LONGEST_NAME:]
    return name if name.strip(". ") else "photo"


def json_body(*keys: str, largest: int = 4096) -> dict[str, Any]:
    """The request's JSON object, which may be absent, and may have only these keys."""
    request.max_content_length = largest
    try:
        body = request.get_json(force=True, silent=True) if request.get_data() else {}
    except RecursionError:
        body = None
    if not isinstance(body, dict) or not set(body) <= set(keys):
        raise UsageError(f"send a JSON object with no keys but {', '.join(keys)}")
    return body


def number(value: object, name: str) -> float:
    try:
        return parse_number(str(value))
    except ValueError:
        raise UsageError(f"{name} must be a number") from None


def sample_name(value: object) -> str:
    name = _printable(value).strip() if isinstance(value, str) else ""
    if not 0 < len(name) <= _LONGEST_NAME:
        raise UsageError(f"a sample's name must be text of 1 to {_LONGEST_NAME} characters")
    return name


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
