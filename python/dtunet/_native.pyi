from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

def version() -> str: ...

class Volume:
    def __init__(
        self, voxels: NDArray[Any], affine: Sequence[float], slope: float, intercept: float
    ) -> None: ...

class Model:
    @staticmethod
    def load(source: bytes, is_content: bool) -> Model: ...

class Context:
    @staticmethod
    def create(device: str, precision: str, threads: int, memory_limit: int) -> Context: ...
    def device(self) -> str: ...
    def cancel(self) -> None: ...
    def extract(
        self,
        scan: Volume,
        lumen: Volume,
        centerline: Volume,
        models: Sequence[Model],
        mask: Volume | None,
        brain_mask: bool,
        overlap: float | None,
        mirror: bool,
        centerline_from: str,
        method: str,
        bridge_gaps: bool,
        force: bool,
        progress: Callable[[int, int], object] | None,
    ) -> tuple[dict[str, Any], dict[str, Any]]: ...
    def logits(self, model: Model, input: Volume, output: Volume) -> None: ...
    def thin(
        self, mask: Volume, skeleton: Volume, method: str, iterations: int, fill_cavities: bool
    ) -> None: ...
    def graph(self, mask: Volume, bridge_gaps: bool) -> dict[str, Any]: ...
    def evaluate(
        self,
        predicted: Volume,
        truth: Volume,
        predicted_is: str | None,
        truth_is: str | None,
        thresholds_mm: Sequence[float],
        region: Volume | None,
        by_radius: bool,
    ) -> dict[str, dict[str, float]]: ...
