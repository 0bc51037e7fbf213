"""Reading users' text files, and writing any file so that it is whole or absent."""

from otsuseg.files.atomic import atomic_file, write_bytes, write_json, write_text
from otsuseg.files.tables import csv_writer, read_table, write_csv
from otsuseg.files.text import read_json, read_text, read_toml

__all__ = [
    "atomic_file",
    "csv_writer",
    "read_json",
    "read_table",
    "read_text",
    "read_toml",
    "write_bytes",
    "write_csv",
    "write_json",
    "write_text",
]
