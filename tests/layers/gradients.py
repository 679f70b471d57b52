"""Numerical gradients."""

import numpy as np


def estimate_gradient(compute_loss, array, step=1e-6):
    gradient = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        value = array[index]
        array[index] = value + step
        above = compute_loss()
        array[index] = value - step
        gradient[index] = (above - compute_loss()) / (2 * step)
        array[index] = value
    return gradient
