"""A model's network alone, without the steps that `extract` puts around it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._volumes import Volume, volume_of
from .extraction import ModelLike, Precision, _load


def logits(
    array: ArrayLike,
    model: ModelLike,
    *,
    device: str = "auto",
    precision: Precision = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
) -> NDArray[np.float32]:
    """Runs the network once, and returns its first output before the sigmoid, shaped like `array`.

    This is `net(x[None, None])[0][0, 0]` of a PyTorch DTUNet in eval mode, where `x` is the array.
    `Extractor` explains the keyword arguments.

    Args:
        array: The network's own input [D, H, W], already resampled and scaled. Each side is a
            multiple of 8.
        model: "ct", "mr", a model file's path or its bytes.
    """
    volume = volume_of("array", array)
    result = np.empty_like(volume.voxels, np.float32, subok=False)
    loaded = _load(model)
    context = _native.Context.create(device, precision, threads or 0, memory_limit or 0)
    context.logits(loaded, volume.native(), Volume(result, None).native())
    return result.reshape(np.shape(array))
