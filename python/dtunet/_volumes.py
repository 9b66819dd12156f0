"""From arrays and images to the volumes that the library reads in place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .errors import InvalidArgumentError


class Image(Protocol):
    """Voxels that know their place, as nibabel's images do."""

    @property
    def dataobj(self) -> Any: ...

    @property
    def affine(self) -> Any: ...


VolumeLike: TypeAlias = ArrayLike | Image

_MILLIMETRES = {"meter": 1000.0, "micron": 0.001}


@dataclass(frozen=True)
class Volume:
    voxels: NDArray[Any]
    affine: NDArray[np.float64] | None
    slope: float = 1.0
    intercept: float = 0.0

    def native(self) -> _native.Volume:
        # To the library, zeros are the affine of the call's first volume.
        affine = [0.0] * 16 if self.affine is None else self.affine.ravel().tolist()
        return _native.Volume(self.voxels, affine, self.slope, self.intercept)

    def new_mask(self) -> "Volume":
        """For a result. In the same memory order, it is written without a transpose."""
        return Volume(np.empty_like(self.voxels, np.uint8, subok=False), None)


def volume_of(name: str, source: Any, affine: ArrayLike | None = None) -> Volume:
    """An image has an affine of its own; an array has the given one, or none."""
    if not (hasattr(source, "dataobj") and hasattr(source, "affine")):
        return Volume(_readable(name, source), _checked_affine(name, affine))
    if affine is not None:
        raise TypeError(f"{name} is an image with its own affine; leave out the affine")

    own = _checked_affine(name, source.affine)
    if own is not None and hasattr(getattr(source, "header", None), "get_xyzt_units"):
        _check_voxel_size(name, own, source.header.get_zooms(), source.shape)
        own[:3] *= _MILLIMETRES.get(source.header.get_xyzt_units()[0], 1.0)
    stored = source.dataobj
    if all(hasattr(stored, part) for part in ("get_unscaled", "slope", "inter")):
        # Scaled by nibabel, a CT's two bytes a voxel would become eight.
        voxels = _readable(name, stored.get_unscaled())
        return Volume(voxels, own, float(stored.slope), float(stored.inter))
    return Volume(_readable(name, stored), own)


def placed_volume_of(name: str, source: Any, affine: ArrayLike | None) -> Volume:
    volume = volume_of(name, source, affine)
    if volume.affine is None:
        raise TypeError(f"{name} has no affine; pass the 4x4 matrix from voxels to RAS millimetres")
    return volume


def _check_voxel_size(
    name: str, affine: NDArray[np.float64], zooms: Sequence[float], shape: Sequence[int]
) -> None:
    """As for a file. With a tilted gantry, pixdim may be the distance between slices' planes."""
    axes = affine[:3, :3]
    if not np.isfinite(axes).all() or np.linalg.det(axes) == 0:
        return  # The library refuses it.
    steps = np.linalg.norm(axes, axis=0)
    planes = 1 / np.linalg.norm(np.linalg.inv(axes), axis=1)
    for zoom, least, most, size in zip(zooms, planes, steps, shape, strict=False):
        if size > 1 and zoom != 0 and not 0.99 * least <= abs(zoom) <= 1.01 * most:
            raise InvalidArgumentError(
                f"{name} has a voxel side of {most:.4g} by its affine and of {zoom:.4g} by its "
                "pixdim; pass its array and the true affine"
            )


def _readable(name: str, source: Any) -> NDArray[Any]:
    """Copies only what the library cannot read as it lies."""
    voxels = np.asarray(source)
    if voxels.dtype.kind not in "biuf":
        what = type(source).__name__ if voxels.ndim == 0 else f"an array of {voxels.dtype}"
        raise TypeError(f"{name} is {what}; pass an array of real numbers or a nibabel image")
    if voxels.ndim < 3 or any(size != 1 for size in voxels.shape[3:]):
        raise InvalidArgumentError(f"{name} has the shape {voxels.shape}; pass one 3D volume")
    voxels = voxels.reshape(voxels.shape[:3])

    dtype = voxels.dtype
    if dtype.kind == "b":
        return voxels.view(np.uint8)
    if dtype.kind == "f" and dtype.itemsize not in (4, 8):
        dtype = np.dtype(np.float32 if dtype.itemsize < 4 else np.float64)
    return voxels.astype(dtype.newbyteorder("="), copy=not voxels.flags.aligned)


def _checked_affine(name: str, affine: ArrayLike | None) -> NDArray[np.float64] | None:
    if affine is None:
        return None
    matrix = np.array(affine, np.float64)
    if matrix.shape != (4, 4):
        raise InvalidArgumentError(f"{name} has an affine of shape {matrix.shape}; pass a 4x4 one")
    if not matrix.any():
        raise InvalidArgumentError(f"{name} has an affine of zeros; pass its true one")
    return matrix
