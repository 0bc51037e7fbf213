"""The local web app and its JSON API: a thin shell over the same calls as the command line."""

from otsuseg.web.server import Server

__all__ = ["Server"]
