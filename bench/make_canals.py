#!/usr/bin/env python3
"""A semi-synthetic CTA of the vessels that touch bone, painted into the GE head CT of dcm_qa_ct.

    make_canals.py HEAD_CT OUT_PREFIX [VESSEL_HU=350] [NOISE_HU=20]

Writes OUT_PREFIX_{image,labels}.nii.gz. Label 1 is the carotids, from the neck through the petrous
bone to the brain, and label 2 the sagittal and transverse sinuses on the skull, which are fainter.
The carotids' course fits that head alone. Needs nibabel and SciPy.
"""

from __future__ import annotations

import argparse

import nibabel as nib
import numpy as np
from make_cta import canonical
from scipy import interpolate, ndimage

SPACING = np.array([0.5, 0.5, 0.625])
# In the head's voxels, on canonical axes.
FIELD = np.s_[40:216, 25:230, :]
CENTRE = (92, 100, 28)
CAROTIDS = (
    ((54, 85, 0), (52, 94, 7), (65, 103, 8), (75, 108, 10), (79, 112, 13), (79, 122, 15),
     (81, 123, 17), (78, 118, 19), (62, 120, 20)),
    ((124, 82, 0), (126, 81, 9), (113, 93, 11), (106, 103, 12), (105, 111, 14), (104, 122, 16),
     (101, 121, 18), (104, 116, 20), (120, 117, 21)),
)  # fmt: skip


def tube(points_mm: np.ndarray, radius: float, shape: tuple[int, ...], smooth: float) -> np.ndarray:
    spline, _ = interpolate.splprep(points_mm.T, s=smooth * len(points_mm))
    axis = np.transpose(interpolate.splev(np.linspace(0, 1, 1000), spline)) / SPACING
    reach = np.ceil(radius / SPACING).astype(int) + 1
    ball = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    mask = np.zeros(shape, bool)
    for point in axis:
        near = point.round().astype(int) + ball
        near = near[(np.linalg.norm((near - point) * SPACING, axis=1) < radius)]
        mask[tuple(near[((near >= 0) & (near < shape)).all(1)].T)] = True
    return mask


def along_skull(hu: np.ndarray, centre_mm: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """3 mm before the bone that each ray from the centre meets."""
    steps = np.arange(45, 110, 0.25)
    points = []
    for direction in directions / np.linalg.norm(directions, axis=1, keepdims=True):
        ray = ndimage.map_coordinates(
            hu, ((centre_mm + steps[:, None] * direction) / SPACING).T, order=1
        )
        points.append(centre_mm + (steps[np.argmax(ray > 300)] - 3) * direction)
    return np.array(points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("head")
    parser.add_argument("prefix")
    parser.add_argument("vessel", type=float, nargs="?", default=350)
    parser.add_argument("noise", type=float, nargs="?", default=20)
    given = parser.parse_args()
    head, head_spacing = canonical(given.head)
    head = head[FIELD]
    shape = tuple((head.shape * head_spacing / SPACING).astype(int))
    hu = ndimage.affine_transform(head, SPACING / head_spacing, 0, shape, order=1, mode="nearest")

    labels = np.zeros(shape, np.uint8)
    centre = CENTRE * head_spacing
    up = np.radians(np.arange(35, 200, 5))
    around = np.radians(np.arange(-65, 66, 5))
    for directions in (
        np.stack([0 * up, np.cos(up), np.sin(up)], 1),
        np.stack([np.sin(around), -np.cos(around), 0 * around - 0.3], 1),
    ):
        labels[tube(along_skull(hu, centre, directions), 3.5, shape, 0.5)] = 2
    for course in CAROTIDS:
        labels[tube(course * head_spacing, 2.3, shape, 0)] = 1

    painted = np.choose(labels, [hu, np.float32(given.vessel), np.float32(0.75 * given.vessel)])
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    noise = ndimage.gaussian_filter(noise, 0.7)
    image = ndimage.gaussian_filter(painted, 0.45 / SPACING) + noise * (given.noise / noise.std())
    for name, volume in (("image", image.round().astype(np.int16)), ("labels", labels)):
        nib.save(nib.Nifti1Image(volume, np.diag([*SPACING, 1])), f"{given.prefix}_{name}.nii.gz")


if __name__ == "__main__":
    main()
