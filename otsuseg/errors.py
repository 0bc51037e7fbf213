"""Errors that a user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable


class OtsusegError(Exception):
    """The work could not be done; the message names the cause."""


class UsageError(OtsusegError):
    """The arguments are wrong or contradict each other."""


class ImageError(OtsusegError):
    """A file or upload is not a picture that can be used."""


def few(names: Iterable[str], *, shown: int = 5) -> str:
    """The first names, and how many more there are."""
    names = list(names)
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


NO_MEMORY = "not enough memory for this; close other programs, or use a smaller picture"


def is_out_of_memory(error: BaseException) -> bool:
    """OpenCV and ONNX Runtime have errors of their own for it."""
    signs = ("Insufficient memory", "Failed to allocate", "bad_alloc", "can't start new thread")
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in signs)
