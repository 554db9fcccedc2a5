"""Gradient descent that gets far in a few hundred steps."""

import numpy as np

from subwindow.detector.layers import Array, Weights

ADAM_RATE = 0.01
MOMENTUM, POWER_MEMORY = 0.9, 0.99
DECAY = 0.1
OUTPUT_LAYERS = ("shared_", "class")
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # The quintic of Jordan and others (2024).


class Optimizer:
    """Muon for the hidden matrices, and Adam for the output layers and the biases.

    Muon steps along the momentum with its singular values levelled, so that rare directions are
    learned as fast as common ones.
    """

    def __init__(self, weights: Weights, rate: float) -> None:
        self.weights, self.rate, self.done = weights, rate, 0
        self.momentum = {name: np.zeros_like(value) for name, value in weights.items()}
        self.power = {name: np.zeros_like(value) for name, value in weights.items()}

    def step(self, gradients: Weights, pace: float) -> None:
        """Change the weights in place, at a share `pace` of the full rate."""
        self.done += 1
        for name, gradient in gradients.items():
            weight, momentum, power = self.weights[name], self.momentum[name], self.power[name]
            momentum += (1 - MOMENTUM) * (gradient - momentum)
            if weight.ndim == 2 and not name.startswith(OUTPUT_LAYERS):
                rate = pace * self.rate
                direction = _levelled(MOMENTUM * momentum + (1 - MOMENTUM) * gradient)
            else:
                rate = pace * ADAM_RATE
                power += max(1 - POWER_MEMORY, 1 / self.done) * (gradient**2 - power)
                direction = np.divide(momentum, np.sqrt(power) + 1e-8)
            if weight.ndim == 2:
                weight *= 1 - rate * DECAY
            weight -= rate * direction


def _levelled(matrix: Array) -> Array:
    """The matrix with all but its tiniest singular values brought near 1."""
    if len(matrix) < matrix.shape[1]:
        return _levelled(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    x = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(4):
        gram = x.T @ x
        x = a * x + x @ (b * gram + c * gram @ gram)
    return np.asarray(x)
