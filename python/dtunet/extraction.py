"""From a scan to its vessels."""

import os
from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from numpy.typing import ArrayLike

from . import _native
from ._volumes import VolumeLike, placed_volume_of, volume_of
from .errors import InvalidArgumentError
from .results import Extraction, Summary, _graph_of

ModelLike: TypeAlias = str | os.PathLike[str] | bytes
Precision: TypeAlias = Literal["auto", "fp32", "bf16"]
Progress: TypeAlias = Callable[[int, int], object]


class Extractor:
    """Keeps models and their prepared networks from one scan to the next.

    It serves one call at a time; give each thread its own.

    Args:
        model: "ct", "mr", a model file's path or its bytes; a list of them is an ensemble.
            By default each scan's intensities choose "ct" or "mr".
        device: "auto", "cpu", "cuda" or "cuda:N".
        precision: "auto" is bf16 where the device has it.
        threads: Of the CPU; all cores by default.
        memory_limit: The most bytes of tensors on the device.
    """

    def __init__(
        self,
        model: ModelLike | Sequence[ModelLike] | None = None,
        *,
        device: str = "auto",
        precision: Precision = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        models = [model] if isinstance(model, str | os.PathLike | bytes) else model or []
        self._models = [_load(each) for each in models]
        self._context = _native.Context.create(device, precision, threads or 0, memory_limit or 0)

    @property
    def device(self) -> str:
        """The one in use: "cpu" or "cuda:N"."""
        return self._context.device()

    def cancel(self) -> None:
        """From any thread, makes the call that is under way raise CancelledError."""
        self._context.cancel()

    def extract(
        self,
        scan: VolumeLike,
        affine: ArrayLike | None = None,
        *,
        mask: VolumeLike | None = None,
        brain_mask: bool = True,
        overlap: float | None = None,
        mirror: bool = False,
        centerline: Literal["thinning", "network"] = "thinning",
        method: Literal["parallel", "lee"] = "parallel",
        bridge_gaps: bool = False,
        force: bool = False,
        progress: Progress | None = None,
    ) -> Extraction:
        """Finds the lumen, centerline and graph of a CTA or MRA.

        Args:
            scan: A 3D array, or an image with `dataobj` and `affine`. A CT is in Hounsfield units.
            affine: Of an array: 4x4, from its three indices to RAS millimetres.
            mask: The voxels to search: an array like the scan's, or an image on its grid.
            brain_mask: Without `mask`, whether to search only the brain of a CT.
            overlap: The share by which windows overlap; the model's by default.
            mirror: Average the eight mirror images of each window.
            centerline: Whether it is the lumen's skeleton or the network's own output.
            method: Of thinning.
            bridge_gaps: Let the graph rejoin vessels across short gaps.
            force: Keep a result that no angiogram of a head gives.
            progress: Called with the network's runs done and their total, on the calling thread.
                An exception in it ends the call, and is raised from here.
        """
        volume = placed_volume_of("scan", scan, affine)
        lumen, skeleton = volume.new_mask(), volume.new_mask()
        graph, summary = self._context.extract(
            volume.native(),
            lumen.native(),
            skeleton.native(),
            self._models,
            mask=None if mask is None else volume_of("mask", mask).native(),
            brain_mask=bool(brain_mask),
            overlap=overlap,
            mirror=bool(mirror),
            centerline_from=centerline,
            method=method,
            bridge_gaps=bool(bridge_gaps),
            force=bool(force),
            progress=progress,
        )
        return Extraction(lumen.voxels, skeleton.voxels, _graph_of(graph), Summary(**summary))


def extract(
    scan: VolumeLike,
    affine: ArrayLike | None = None,
    *,
    model: ModelLike | Sequence[ModelLike] | None = None,
    mask: VolumeLike | None = None,
    brain_mask: bool = True,
    overlap: float | None = None,
    mirror: bool = False,
    centerline: Literal["thinning", "network"] = "thinning",
    method: Literal["parallel", "lee"] = "parallel",
    bridge_gaps: bool = False,
    force: bool = False,
    progress: Progress | None = None,
    device: str = "auto",
    precision: Precision = "auto",
    threads: int | None = None,
    memory_limit: int | None = None,
) -> Extraction:
    """`Extractor(...).extract(...)`, for one scan. They explain the arguments."""
    extractor = Extractor(
        model, device=device, precision=precision, threads=threads, memory_limit=memory_limit
    )
    return extractor.extract(
        scan,
        affine,
        mask=mask,
        brain_mask=brain_mask,
        overlap=overlap,
        mirror=mirror,
        centerline=centerline,
        method=method,
        bridge_gaps=bridge_gaps,
        force=force,
        progress=progress,
    )


def _load(model: ModelLike) -> _native.Model:
    if isinstance(model, bytes):
        return _native.Model.load(model, is_content=True)
    # Path("ct") is a file, not the built-in model.
    name = os.fsencode(model if isinstance(model, str) else os.path.abspath(model))
    if b"\0" in name:
        raise InvalidArgumentError(f"the model's path {model!r} holds a null character")
    return _native.Model.load(name, is_content=False)
