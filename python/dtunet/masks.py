"""Work on masks, in which every label but zero and NaN is vessel, and a probability from 0.5."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._volumes import VolumeLike, placed_volume_of, volume_of
from .results import Evaluation, Graph, _graph_of


def thin(
    mask: VolumeLike,
    affine: ArrayLike | None = None,
    *,
    method: Literal["parallel", "lee", "soft", "euler", "boolean"] = "parallel",
    iterations: int | None = None,
    fill_cavities: bool = False,
    device: str = "cpu",
    threads: int | None = None,
) -> NDArray[np.uint8]:
    """The mask's skeleton, as 0 and 1.

    Args:
        mask: A 3D array, or an image with `dataobj` and `affine`.
        affine: Of an array. It only breaks ties alike in every axis order; RAS by default.
        method: The last three are the skeletons that a loss sees.
        iterations: Of those three; by default, enough for the widest vessel.
        fill_cavities: Fill the holes that the mask encloses, which otherwise stay as shells.
    """
    volume = volume_of("mask", mask, affine)
    if volume.affine is None:
        volume = replace(volume, affine=np.eye(4))
    skeleton = volume.new_mask()
    _context(device, threads).thin(
        volume.native(), skeleton.native(), method, iterations or 0, bool(fill_cavities)
    )
    return skeleton.voxels


def graph(
    mask: VolumeLike,
    affine: ArrayLike | None = None,
    *,
    bridge_gaps: bool = False,
    device: str = "cpu",
    threads: int | None = None,
) -> Graph:
    """The measured branches and nodes of a lumen.

    Args:
        mask: A 3D array, or an image with `dataobj` and `affine`.
        affine: Of an array: 4x4, from its three indices to RAS millimetres.
        bridge_gaps: Rejoin vessels across short gaps.
    """
    volume = placed_volume_of("mask", mask, affine)
    return _graph_of(_context(device, threads).graph(volume.native(), bool(bridge_gaps)))


def evaluate(
    predicted: VolumeLike,
    truth: VolumeLike,
    affine: ArrayLike | None = None,
    *,
    predicted_is: Literal["lumen", "centerline"] | None = None,
    truth_is: Literal["lumen", "centerline"] | None = None,
    thresholds_mm: Sequence[float] = (),
    region: VolumeLike | None = None,
    by_radius: bool = False,
    threads: int | None = None,
) -> Evaluation:
    """Dice, clDice, centerline distances and topological errors of a prediction.

    Args:
        predicted: An array like the truth's, or an image on its grid in any axis order.
        truth: A 3D array, or an image with `dataobj` and `affine`.
        affine: Of a truth that is an array: 4x4, from its three indices to RAS millimetres.
        predicted_is: A lumen by default.
        truth_is: By default a lumen, or a centerline if it is one voxel thin.
        thresholds_mm: For OV and recall, instead of 1.0 and 1.5.
        region: Score only inside this mask.
        by_radius: Also score thin, middling and thick vessels apart.
    """
    groups = _context("cpu", threads).evaluate(
        volume_of("predicted", predicted).native(),
        placed_volume_of("truth", truth, affine).native(),
        predicted_is,
        truth_is,
        [float(threshold) for threshold in thresholds_mm],
        None if region is None else volume_of("region", region).native(),
        bool(by_radius),
    )
    return Evaluation(groups.pop(""), groups)


def _context(device: str, threads: int | None) -> _native.Context:
    return _native.Context.create(device, "auto", threads or 0, memory_limit=0)
