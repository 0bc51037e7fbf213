"""UTF-8 text, JSON and TOML, with errors that name the file."""

import json
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from otsuseg.errors import OtsusegError

MAX_TEXT_BYTES = 256 * 2**20


def read_text(path: Path, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise OtsusegError(f"{path}: larger than the limit of {max_bytes // 2**20} MB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise OtsusegError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise OtsusegError(
            f"{path}: the encoding is not UTF-8 (byte {error.start}); save it again as UTF-8"
        ) from error


def read_json(path: Path, *, max_bytes: int = MAX_TEXT_BYTES) -> Any:
    return _parse(path, json.loads, "JSON", max_bytes)


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    return _parse(path, tomllib.loads, "TOML", 2**20)


def _parse(path: Path, parse: Callable[[str], Any], language: str, max_bytes: int) -> Any:
    try:
        return parse(read_text(path, max_bytes=max_bytes))
    except ValueError as error:
        raise OtsusegError(f"{path}: not valid {language}: {error}") from error
    except RecursionError as error:
        raise OtsusegError(f"{path}: nested too deeply") from error


def composed(name: str) -> str:
    """macOS stores accents apart from their letters, and most other systems do not."""
    return unicodedata.normalize("NFC", name)


def name_key(name: str) -> str:
    """Equal for two spellings of one name."""
    return composed(name).casefold()
