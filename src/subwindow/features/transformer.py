"""DINOv2's transformer blocks as an ONNX graph, built from the published weights."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Weights = Mapping[str, NDArray[np.float32]]

WIDTH, HEADS, BLOCKS = 384, 6, 12
EPSILON = 1e-6
LARGEST_WEIGHT = (
    63  # Of 8-bit weights: AVX2 adds pairs of products in 16 bits, which must not fill.
)
FUSED = "com.microsoft"  # The domain of ONNX Runtime's fused operators.


def build_graph(weights: Weights, layers: Sequence[int], quantized: bool) -> bytes:
    """A model from (1, N, WIDTH) `tokens` to the normalised output of each of some blocks."""
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    constants: list[Any] = []

    def apply(operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else constant(each) for each in inputs]
        nodes.append(helper.make_node(operator, names, [f"value{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def constant(array: NDArray[Any]) -> str:
        constants.append(numpy_helper.from_array(array, f"constant{len(constants)}"))
        return str(constants[-1].name)

    def normalize(x: str, name: str) -> str:
        scale, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return apply("LayerNormalization", x, scale, bias, epsilon=EPSILON)

    def linear(x: str, name: str, gain: NDArray[np.float32] | float = 1.0) -> str:
        matrix, bias = weights[f"{name}.weight"].T * gain, weights[f"{name}.bias"] * gain
        if not quantized:
            return apply("Add", apply("MatMul", x, matrix), bias)
        step = np.abs(matrix).max(axis=0) / LARGEST_WEIGHT + np.finfo(np.float32).tiny
        whole = np.rint(matrix / step).astype(np.int8)
        return apply("DynamicQuantizeMatMul", x, whole, step, "", bias, domain=FUSED)

    state, outputs = "tokens", {}
    for block in range(max(layers)):
        at = f"encoder.layer.{block}"
        x = normalize(state, f"{at}.norm1")
        parts = (linear(x, f"{at}.attention.attention.{n}") for n in ("query", "key", "value"))
        x = apply("MultiHeadAttention", *parts, num_heads=HEADS, domain=FUSED)
        x = linear(x, f"{at}.attention.output.dense", weights[f"{at}.layer_scale1.lambda1"])
        state = apply("Add", state, x)
        x = apply("Gelu", linear(normalize(state, f"{at}.norm2"), f"{at}.mlp.fc1"), domain=FUSED)
        x = linear(x, f"{at}.mlp.fc2", weights[f"{at}.layer_scale2.lambda1"])
        outputs[block + 1] = state = apply("Add", state, x)

    def declare(name: str) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, "count", WIDTH])

    wanted = [declare(normalize(outputs[layer], "layernorm")) for layer in layers]
    graph = helper.make_graph(nodes, "dinov2", [declare("tokens")], wanted, constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
