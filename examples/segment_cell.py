"""Segment one drawn cell with the array functions, and save the result."""

from pathlib import Path

from otsuseg.images import read_image, write_png
from otsuseg.segmentation import apply_mask, parasite_mask

image = read_image(Path(__file__).parents[1] / "in/drawn-2.png")
mask = parasite_mask(image)
write_png(Path("out/example.png"), apply_mask(image, mask))
print(f"The parasite covers {mask.mean():.1%} of the picture; see out/example.png")
