"""The results folder: the one store of counts and corrections, for the command line and the web."""

from otsuseg.samples.counted import Counted
from otsuseg.samples.records import Photo, Sample
from otsuseg.samples.results import Results, open_results

__all__ = ["Counted", "Photo", "Results", "Sample", "open_results"]
