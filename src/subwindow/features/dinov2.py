"""Patch features of DINOv2, a vision transformer trained without labels."""

import logging
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from subwindow.features.transformer import BLOCKS, WIDTH, build_graph

log = logging.getLogger(__name__)

REPOSITORY, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
PATCH = 14
TRAINED_SIDE = 37  # The position embeddings are those of a square of this many patches.
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
IMAGENET_STD = np.array([0.229, 0.224, 0.225], np.float32) * 255
CPU = "CPUExecutionProvider"
GPUS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")
_loading = threading.Lock()


@dataclass(frozen=True)
class Dinov2:
    """DINOv2's patch tokens, computed by ONNX Runtime, on a GPU if it has a provider for one.

    The network is loaded once per process, on first use, and downloaded if need be.

    Parameters
    ----------
    layers : sequence of int
        The blocks whose outputs are joined, counted from 1. Early ones know where edges are, and
        late ones what things are.
    quantized : bool
        Whether a CPU multiplies in 8 bits, which is faster and all but as good.
    """

    name: ClassVar[str] = "dinov2"
    stride: ClassVar[int] = PATCH
    last_layer: ClassVar[slice] = slice(-WIDTH, None)  # Its place in a descriptor.
    cells_per_megapixel: ClassVar[int] = 36**2  # What a detector may spend on a picture.
    layers: Sequence[int] = (3, 6, 9, 12)
    quantized: bool = True

    def __post_init__(self) -> None:
        if not self.layers or not set(self.layers) <= set(range(1, BLOCKS + 1)):
            raise ValueError(f"layers must be from 1 to {BLOCKS}, but got {self.layers}")

    def __call__(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        with _loading:
            network = _network(tuple(self.layers), self.quantized)
        return network(image)


class _Network:
    """The embeddings are computed outside the graph, so that one graph serves every size."""

    def __init__(self, layers: tuple[int, ...], quantized: bool) -> None:
        import onnxruntime
        from safetensors.numpy import load_file

        weights = load_file(_weights_file())
        kernel = weights["embeddings.patch_embeddings.projection.weight"]
        self.projection = kernel.transpose(2, 3, 1, 0).reshape(-1, WIDTH)
        positions = weights["embeddings.position_embeddings"][0]
        self.class_token = weights["embeddings.cls_token"][0] + positions[:1]
        self.positions = positions[1:] + weights["embeddings.patch_embeddings.projection.bias"]

        gpus = [name for name in GPUS if name in onnxruntime.get_available_providers()]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Callers give each core an image or a tile.
        options.enable_mem_pattern = False  # Sizes vary, and DirectML forbids it.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        graph = build_graph(weights, layers, quantized and not gpus)  # 8 bits are for CPUs only.
        self.session = onnxruntime.InferenceSession(graph, options, [*gpus[:1], CPU])
        self.turn = (
            threading.Lock() if gpus else nullcontext()
        )  # DirectML takes one call at a time.

    def __call__(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        pixels = (image[: rows * PATCH, : columns * PATCH] - IMAGENET_MEAN) / IMAGENET_STD
        patches = (
            pixels.reshape(rows, PATCH, columns, -1).swapaxes(1, 2).reshape(rows * columns, -1)
        )
        positions = _bicubic(rows) @ self.positions.reshape(TRAINED_SIDE, -1)
        positions = _bicubic(columns) @ positions.reshape(rows, TRAINED_SIDE, WIDTH)
        tokens = np.vstack(
            [self.class_token, patches @ self.projection + positions.reshape(-1, WIDTH)]
        )
        with self.turn:
            outputs = self.session.run(None, {"tokens": tokens[None]})
        descriptors = np.stack([each[0, 1:] for each in outputs], axis=1)
        descriptors /= np.sqrt(np.vecdot(descriptors, descriptors))[..., None]
        return descriptors.reshape(rows, columns, -1)


_network = cache(_Network)


@lru_cache(maxsize=256)
def _bicubic(length: int) -> NDArray[np.float32]:
    """The matrix that resizes one axis of the position embeddings."""
    identity = np.eye(TRAINED_SIDE, dtype=np.float32)
    resized = cv2.resize(identity, (TRAINED_SIDE, length), interpolation=cv2.INTER_CUBIC)
    return np.asarray(resized, np.float32)


def _weights_file() -> str:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    fetch = partial(hf_hub_download, REPOSITORY, "model.safetensors", revision=REVISION)
    try:  # The copy on disk spares a request, which can hang where there is no network.
        return str(fetch(local_files_only=True))
    except LocalEntryNotFoundError:
        log.info(f"Downloading {REPOSITORY} (88 MB), once")
    try:
        return str(fetch())
    except Exception as error:  # The hub passes on the errors of its HTTP and storage clients.
        raise OSError(
            f"{REPOSITORY} could not be downloaded: connect to huggingface.co once, "
            "or train with --features sift"
        ) from error
