"""Count two drawn fields with the built-in model, without writing any file."""

from pathlib import Path

from otsuseg.images import find_images, read_image
from otsuseg.inference import load_classifier
from otsuseg.smears import analyse_field, pool_fields

model = load_classifier()
photos = find_images(Path(__file__).with_name("fields"))
fields = [analyse_field(read_image(path), model, name=path.name) for path in photos]
sample = pool_fields("drawn", fields, errors=model.info.errors)
print(f"{sample.infected_cells} of {sample.red_cells} cells: {sample.parasitaemia_percent:.1f}%")
