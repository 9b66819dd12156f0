"""The network alone, against the logits that PyTorch gave."""

import json
from pathlib import Path

import dtunet
import numpy as np
import pytest
from numpy.testing import assert_allclose

FIXTURES = Path(__file__).parents[2] / "tests/fixtures"


def from_pytorch(name):
    """The first sample of a float32 tensor [N, 1, D, H, W] in the safetensors file."""
    content = (FIXTURES / "dtunet4.values.safetensors").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    entry = json.loads(content[8:start])[name]
    begin, end = entry["data_offsets"]
    return np.frombuffer(content[start + begin : start + end], "<f4").reshape(entry["shape"])[0, 0]


@pytest.fixture(scope="module")
def model(folder, program):
    (folder / "dtunet4.weights.safetensors").symlink_to(FIXTURES / "dtunet4.weights.safetensors")
    program("import dtunet4.weights.safetensors -o dtunet4.safetensors --modality ct")
    return folder / "dtunet4.safetensors"


@pytest.mark.parametrize("order", ["C", "F"])
def test_logits_are_pytorchs_in_either_memory_order(model, order):
    array = from_pytorch("input").copy(order)
    result = dtunet.logits(array, model, device="cpu", precision="fp32")
    assert (result.shape, result.dtype) == (array.shape, np.float32)
    assert_allclose(result, from_pytorch("eval/lumen_logits"), rtol=1e-4, atol=1e-5)


def test_a_size_that_the_network_cannot_halve_is_refused():
    with pytest.raises(dtunet.InvalidArgumentError, match=r"8 x 12 x 16 .* multiple of 8"):
        dtunet.logits(np.zeros((8, 12, 16)), "mr", device="cpu")
