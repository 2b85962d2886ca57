"""Keras's fit on ready arrays. Prints the parameter count and the images a second of each epoch."""

import ctypes
import json
import os
import sys
import time

import numpy as np


def main(name, arrays, batch_size, epochs, variant):
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(
        int("onednn" in variant)
    )  # off by default on some CPUs
    if "malloc" in variant:  # as adbench does
        for option, value in ((-4, 0), (-1, -1)):
            ctypes.CDLL(None).mallopt(option, value)
    import keras
    import keras_nets

    keras.mixed_precision.set_global_policy("mixed_bfloat16" if "bf16" in variant else "float32")
    with np.load(arrays) as stored:
        images, labels = (
            np.repeat(stored["images"][..., None] / np.float32(255), 3, 3),
            stored["labels"],
        )
    inputs = keras.Input(images.shape[1:])
    features, optimizer = getattr(keras_nets, name)(inputs)
    model = keras.Model(inputs, keras.layers.Dense(4, dtype="float32")(features))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(optimizer, loss, jit_compile="xla" in variant)
    marks = [time.perf_counter()]
    clock = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: marks.append(time.perf_counter())
    )
    model.fit(images, labels, int(batch_size), int(epochs), verbose=0, callbacks=[clock])
    parameters = sum(w.numpy().size for w in model.weights if "moving_" not in w.path)
    print(json.dumps({"parameters": parameters, "speeds": (len(images) / np.diff(marks)).tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
