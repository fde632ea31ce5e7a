"""TensorFlow on three GPUs: lists them, sets memory growth, and computes eagerly on each."""

import numpy as np
import tensorflow as tf

gpus = tf.config.list_physical_devices("GPU")
assert len(gpus) == 3, gpus
for gpu in gpus:
    tf.config.experimental.set_memory_growth(gpu, True)
tf.config.set_soft_device_placement(False)

a, b = np.random.default_rng(0).integers(-8, 8, (2, 40, 40)).astype(np.float32)
for index in range(3):
    with tf.device(f"/GPU:{index}"):
        results = [tf.add(a, b), tf.matmul(a, b)]
    assert all(result.device.endswith(f"GPU:{index}") for result in results)
    np.testing.assert_array_equal(results, [a + b, a @ b])
print("add and matmul are exact on three GPUs")
