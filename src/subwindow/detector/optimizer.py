"""Gradient descent that gets far in a few hundred steps."""

import numpy as np

from subwindow.detector.network import Array, Weights

RATE = 0.05
PLAIN_RATE = 0.01
MOMENTUM = 0.9
DECAY = 0.4


class Optimizer:
    """Muon for the hidden matrices, and Adam for the output layer and the biases.

    Muon steps along the momentum with its singular values levelled, so that rare directions are
    learned as fast as common ones.
    """

    def __init__(self, weights: Weights, steps: int) -> None:
        self.weights, self.steps, self.done = weights, steps, 0
        self.momentum = {name: np.zeros_like(value) for name, value in weights.items()}
        self.power = {name: np.zeros_like(value) for name, value in weights.items()}

    def step(self, gradients: Weights) -> None:
        """Change the weights in place, at a rate that warms up and then falls to zero."""
        self.done += 1
        pace = min(self.done / 15, 1, 1.4 * (1 - self.done / (self.steps + 1)))
        for name, gradient in gradients.items():
            weight, momentum, power = self.weights[name], self.momentum[name], self.power[name]
            momentum += (1 - MOMENTUM) * (gradient - momentum)
            if weight.ndim == 2 and name != "out":
                weight *= 1 - pace * RATE * DECAY
                weight -= pace * RATE * _levelled(MOMENTUM * momentum + (1 - MOMENTUM) * gradient)
            else:
                power += max(0.01, 1 / self.done) * (gradient**2 - power)
                weight -= pace * PLAIN_RATE * momentum / (np.sqrt(power) + 1e-12)


def _levelled(matrix: Array) -> Array:
    """The matrix with all but its tiniest singular values brought near 1."""
    squares, directions = np.linalg.eigh(matrix.T @ matrix)
    scales = (np.abs(squares) + 1e-4 * squares[-1] + 1e-30) ** -0.5
    return np.asarray(matrix @ ((directions * scales) @ directions.T), np.float32)
