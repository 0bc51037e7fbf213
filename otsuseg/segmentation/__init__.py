"""Classical parasite segmentation: plain functions from arrays to arrays."""

from otsuseg.segmentation.edges import canny_edges, draw_contours, find_contours
from otsuseg.segmentation.masking import apply_mask
from otsuseg.segmentation.methods import (
    METHODS,
    REVISION,
    method_histogram,
    parasite_mask,
    segment_image,
)
from otsuseg.segmentation.otsu import grayscale, histogram, otsu_threshold

__all__ = [
    "METHODS",
    "REVISION",
    "apply_mask",
    "canny_edges",
    "draw_contours",
    "find_contours",
    "grayscale",
    "histogram",
    "method_histogram",
    "otsu_threshold",
    "parasite_mask",
    "segment_image",
]
