"""Reference masks: LabelMe files and mask pictures."""

from otsuseg.labels.export import write_labelme
from otsuseg.labels.labelme import Annotation, read_labelme
from otsuseg.labels.shapes import Shape, rasterize

__all__ = ["Annotation", "Shape", "rasterize", "read_labelme", "write_labelme"]
