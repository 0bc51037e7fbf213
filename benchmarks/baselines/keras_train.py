"""Keras's folder loader, augmentation layers and fit: keras_train.py FOLDER EPOCHS [--hybrid]

The network, size, batch and split are those of the default recipe, or of the hybrid's with random
weights in its frozen EfficientNet-B7. Prints each epoch's seconds.
"""

import sys
import time
from itertools import pairwise

import keras
from keras import layers

folder, epochs, hybrid = sys.argv[1], int(sys.argv[2]), "--hybrid" in sys.argv
size = (64, 64) if hybrid else (56, 56)
train, held_out = keras.utils.image_dataset_from_directory(
    folder, image_size=size, batch_size=64, validation_split=0.4, subset="both", seed=0
)
validation = held_out.take(max(1, len(held_out) // 4))

image = keras.Input((*size, 3))
augmented = keras.Sequential(
    [
        layers.RandomFlip(),
        layers.RandomRotation(0.5),
        layers.RandomTranslation(0.04, 0.04),
        layers.RandomZoom(0.08),
    ]
)(image)
x = layers.Rescaling(1 / 255)(augmented)
for filters in (32, 64):
    x = layers.Conv2D(filters, 3, activation="relu")(x)
    x = layers.BatchNormalization()(layers.MaxPooling2D()(x))
x = layers.Flatten()(x)
if hybrid:
    backbone = keras.applications.EfficientNetB7(include_top=False, weights=None, pooling="avg")
    backbone.trainable = False
    x = layers.Concatenate()([x, backbone(augmented, training=False)])
x = layers.Dropout(0.5)(layers.Dense(128, activation="relu")(x))
model = keras.Model(image, layers.Dense(2, activation="softmax")(x))
model.compile("adamw", "sparse_categorical_crossentropy", metrics=["accuracy"])

ends = [time.perf_counter()]
clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
model.fit(train, validation_data=validation, epochs=epochs, callbacks=[clock], verbose=0)
print("Keras epochs:", [round(end - start, 1) for start, end in pairwise(ends)], file=sys.stderr)
