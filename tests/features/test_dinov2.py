from concurrent.futures import ThreadPoolExecutor

import huggingface_hub
import numpy as np
import onnxruntime
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from subwindow.features import Dinov2, dinov2
from tests.features.test_extractors import TEXTURE

PICTURE = 2 * TEXTURE[:84, :126]


def test_the_features_are_those_of_transformers(downloaded):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    network = transformers.Dinov2Model.from_pretrained(dinov2.REPOSITORY, revision=dinov2.REVISION)
    pixels = torch.from_numpy((PICTURE - dinov2.IMAGENET_MEAN) / dinov2.IMAGENET_STD)
    with torch.inference_mode():
        states = network(pixels.permute(2, 0, 1)[None], output_hidden_states=True).hidden_states
        layers = torch.stack([network.layernorm(states[i][0, 1:]) for i in Dinov2.layers], dim=1)
    expected = torch.nn.functional.normalize(layers, dim=-1).numpy()
    exact, quick = (Dinov2(quantized=q)(PICTURE).reshape(expected.shape) for q in (False, True))
    np.testing.assert_allclose(exact, expected, atol=1e-4)
    assert np.vecdot(quick, expected).mean(axis=0).min() > 0.97


def test_patches_lie_where_their_pixels_do_in_any_thread(downloaded):
    image = np.zeros((60, 115, 3), np.uint8)
    image[:, 56:] = PICTURE[:60, :59]
    with ThreadPoolExecutor(2) as pool:
        grid, again = pool.map(Dinov2(), [image] * 2)
    assert grid.shape == (4, 8, 4 * 384)
    assert (grid[:, :4] @ grid[1, 1]).mean() > (grid[:, 4:] @ grid[1, 1]).mean() + 0.5
    assert np.array_equal(grid, again)


def test_a_gpu_is_asked_for_first_and_gets_full_precision(downloaded, monkeypatch):
    asked = []
    offered = ["DmlExecutionProvider", dinov2.CPU]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: offered)
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *given: asked.extend(given))
    network = dinov2._Network((1,), quantized=True)
    assert asked[2] == offered
    assert b"DynamicQuantizeMatMul" not in asked[0]
    with network.turn:
        assert network.turn.locked()


def test_weights_that_cannot_be_had_get_one_sentence(monkeypatch):
    def offline(*arguments, **options):
        raise LocalEntryNotFoundError("a page of advice")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(OSError, match=r"connect to huggingface.co once, or .*--features sift"):
        dinov2._weights_file()


@pytest.mark.parametrize("layers", [(), (0, 3), (13,)])
def test_layers_are_counted_from_1_to_12(layers):
    with pytest.raises(ValueError, match="from 1 to 12"):
        Dinov2(layers=layers)
