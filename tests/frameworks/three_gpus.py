"""TensorFlow lists three GPUs, sets memory growth, and trains a small convolutional net on each as on the CPU."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

gpus = tf.config.list_physical_devices("GPU")
assert len(gpus) == 3, gpus
for gpu in gpus:
    tf.config.experimental.set_memory_growth(gpu, True)
# Otherwise XLA's autotuner may choose TF32 products, whose 11 bits would hide a small fault.
tf.config.experimental.enable_tensor_float_32_execution(False)

random = np.random.default_rng(0)
images, labels = random.standard_normal((8, 28, 28, 1), np.float32), random.integers(0, 10, 8)


def train(device):
    """The losses of three steps, by Keras's `fit` with its defaults."""
    keras.utils.set_random_seed(0)
    with tf.device(device):
        convolutions = [layers.Conv2D(8, 3, activation="relu"), layers.MaxPooling2D(), layers.Conv2D(16, 3)]
        model = keras.Sequential([keras.Input(images.shape[1:]), *convolutions, layers.Flatten(), layers.Dense(10)])
        start = np.random.default_rng(1)
        model.set_weights([start.normal(0, 0.1, weights.shape) for weights in model.get_weights()])
        model.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        losses = model.fit(images, labels, batch_size=8, epochs=3, shuffle=False, verbose=0).history["loss"]
    assert all(weights.value.device.endswith(device) for weights in model.weights)
    return np.array(losses)


expected = train("CPU:0")
assert expected[-1] < expected[0], expected
errors = [np.abs(train(f"GPU:{index}") / expected - 1).max() for index in range(3)]
assert max(errors) <= 1e-5, errors
print(f"on each of three GPUs, three losses are within {max(errors):.1g} of the CPU's")
