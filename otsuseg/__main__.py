"""``python -m otsuseg``."""

from otsuseg.cli import main

main(prog_name="otsuseg")
