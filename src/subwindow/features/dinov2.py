"""Patch features of DINOv2, a vision transformer trained without labels."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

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
    backbone : str
        A name on the Hugging Face hub, or a folder.
    layers : sequence of int
        The blocks whose outputs are joined, counted from 1. Early ones know where edges are, and
        late ones what things are.
    """

    name: ClassVar[str] = "dinov2"
    stride: ClassVar[int] = 14
    backbone: str = "facebook/dinov2-small"
    layers: Sequence[int] = (3, 6, 9, 12)

    def __call__(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        with _loading:
            network = _load(self.backbone)
        import torch

        rows, columns = image.shape[0] // self.stride, image.shape[1] // self.stride
        pixels = torch.from_numpy((image - IMAGENET_MEAN) / IMAGENET_STD).permute(2, 0, 1)
        with torch.inference_mode():
            states = network(pixels[None].to(network.device), output_hidden_states=True)
            patches = [network.layernorm(states.hidden_states[i][0, 1:]) for i in self.layers]
            tokens = torch.nn.functional.normalize(torch.stack(patches, dim=1), dim=-1)
        return np.asarray(tokens.cpu().numpy()).reshape(rows, columns, -1)


@cache
def _load(backbone: str) -> Any:
    if not deep_extra_installed():
        raise ImportError(
            "DINOv2 features need the deep extra: run `pip install '.[deep]'` in subwindow's "
            "folder, or train with --features sift"
        )
    import torch
    from transformers import Dinov2Model

    try:  # The copy on disk spares every start a request, which can hang where there is no network.
        network = Dinov2Model.from_pretrained(backbone, use_safetensors=True, local_files_only=True)
    except OSError:
        try:
            network = Dinov2Model.from_pretrained(backbone, use_safetensors=True)
        except OSError as error:
            raise OSError(
                f"{backbone} could not be downloaded: connect to huggingface.co once, "
                "or train with --features sift"
            ) from error
    device = "mps" if torch.backends.mps.is_available() else "cpu"
    return network.to("cuda" if torch.cuda.is_available() else device).eval()
