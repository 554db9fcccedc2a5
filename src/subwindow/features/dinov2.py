"""Patch features of DINOv2, a vision transformer trained without labels."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

log = logging.getLogger(__name__)

BACKBONE = "facebook/dinov2-small"
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_loading = threading.Lock()


def deep_extra_installed() -> bool:
    """Whether `Dinov2` can run."""
    return all(find_spec(package) for package in ("torch", "transformers"))


@dataclass(frozen=True)
class Dinov2:
    """DINOv2's patch tokens, computed on CUDA or MPS when there is one.

    The network is loaded once per process, on first use, and downloaded if need be.

    Parameters
    ----------
    layers : sequence of int
        The blocks whose outputs are joined, counted from 1. Early ones know where edges are, and
        late ones what things are.
    """

    name: ClassVar[str] = "dinov2"
    stride: ClassVar[int] = 14
    last_layer: ClassVar[slice] = slice(-384, None)  # Its place in a descriptor.
    layers: Sequence[int] = (3, 6, 9, 12)

    def __call__(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        with _loading:
            network = _load()
        import torch

        rows, columns = image.shape[0] // self.stride, image.shape[1] // self.stride
        pixels = torch.from_numpy((image - IMAGENET_MEAN) / IMAGENET_STD).permute(2, 0, 1)
        with torch.inference_mode():
            states = network(pixels[None].to(network.device), output_hidden_states=True)
            patches = [network.layernorm(states.hidden_states[i][0, 1:]) for i in self.layers]
            tokens = torch.nn.functional.normalize(torch.stack(patches, dim=1), dim=-1)
        return np.asarray(tokens.cpu().numpy()).reshape(rows, columns, -1)


@contextmanager
def one_thread_per_image() -> Iterator[None]:
    """Keep torch from starting threads of its own in threads that are started meanwhile."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@cache
def _load() -> Any:
    if not deep_extra_installed():
        raise ImportError(
            "DINOv2 features need the deep extra: run `pip install '.[deep]'` in subwindow's "
            "folder, or train with --features sift"
        )
    import torch
    from transformers import Dinov2Model

    load = partial(Dinov2Model.from_pretrained, BACKBONE, use_safetensors=True)
    try:  # The copy on disk spares a request, which can hang where there is no network.
        with _without_progress_bars():
            network = load(local_files_only=True)
    except OSError:
        log.info(f"Downloading {BACKBONE} (88 MB), once")
        try:
            network = load()
        except OSError as error:
            raise OSError(
                f"{BACKBONE} could not be downloaded: connect to huggingface.co once, "
                "or train with --features sift"
            ) from error
    device = "mps" if torch.backends.mps.is_available() else "cpu"
    return network.to("cuda" if torch.cuda.is_available() else device).eval()


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    """Transformers draws a bar for a load that takes no time, and even into a pipe."""
    from transformers.utils import logging as bars

    enabled = bars.is_progress_bar_enabled()
    bars.disable_progress_bar()
    try:
        yield
    finally:
        if enabled:
            bars.enable_progress_bar()
