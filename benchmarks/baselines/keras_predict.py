"""Keras's folder loader and model.predict: keras_predict.py FOLDER MODEL.keras OUT.csv"""

import sys

import keras

folder, model_file, table = sys.argv[1:]
model = keras.saving.load_model(model_file)
images = keras.utils.image_dataset_from_directory(
    folder, labels=None, image_size=model.input_shape[1:3], batch_size=64, shuffle=False
)
probabilities = model.predict(images, verbose=0)
with open(table, "w") as file:
    for path, row in zip(images.file_paths, probabilities, strict=True):
        print(path, *row, sep=",", file=file)
