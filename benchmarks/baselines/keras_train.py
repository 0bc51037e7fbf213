"""Keras's folder loader, augmentation layers and fit: keras_train.py FOLDER EPOCHS

The network, size, batch and split are those of the default recipe. Prints each epoch's seconds.
"""

import sys
import time

import keras
from keras import layers

folder, epochs = sys.argv[1], int(sys.argv[2])
train, held_out = keras.utils.image_dataset_from_directory(
    folder, image_size=(56, 56), batch_size=64, validation_split=0.4, subset="both", seed=0
)
validation = held_out.take(max(1, len(held_out) // 4))
model = keras.Sequential(
    [
        keras.Input((56, 56, 3)),
        layers.RandomFlip(),
        layers.RandomRotation(0.5),
        layers.RandomTranslation(0.04, 0.04),
        layers.RandomZoom(0.08),
        layers.Rescaling(1 / 255),
        layers.Conv2D(32, 3, activation="relu"),
        layers.MaxPooling2D(),
        layers.BatchNormalization(),
        layers.Conv2D(64, 3, activation="relu"),
        layers.MaxPooling2D(),
        layers.BatchNormalization(),
        layers.Flatten(),
        layers.Dense(128, activation="relu"),
        layers.Dropout(0.5),
        layers.Dense(2, activation="softmax"),
    ]
)
model.compile("adamw", "sparse_categorical_crossentropy", metrics=["accuracy"])
for epoch in range(epochs):
    start = time.perf_counter()
    model.fit(train, validation_data=validation, initial_epoch=epoch, epochs=epoch + 1, verbose=0)
    print(f"Keras epoch {epoch + 1}: {time.perf_counter() - start:.1f} s", file=sys.stderr)
