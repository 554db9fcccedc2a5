"""Torch's tensors, without importing torch."""

from typing import Any


def off_device(values: Any) -> Any:
    """A tensor as one that NumPy can view, whatever its device and type. Anything else as it is."""
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    is_half = values.is_floating_point() and values.element_size() < 4
    return values.float() if is_half else values  # NumPy has no bfloat16.
