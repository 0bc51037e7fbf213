"""Errors that a user can act on. The command line prints them without a traceback."""


class OtsusegError(Exception):
    """The work could not be done; the message names the cause."""


class UsageError(OtsusegError):
    """The arguments are wrong or contradict each other."""


class ImageError(OtsusegError):
    """A file or upload is not a picture that can be used."""
