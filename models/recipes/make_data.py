#!/usr/bin/env python3
"""Makes the data sets that the built-in models learn from. docs/models.md names the scans.

    make_data.py ct OUT HEAD_CT
    make_data.py mr OUT HEAD_MRA... --teacher MR_OF_0.3.0 [--dtunet build/dtunet]

The MR labels are model-labelled, and the rules that correct them fit the ICBM scans alone: 8 bits,
brain near 110, voxels of 0.6 mm. Needs nibabel and SciPy.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy import ndimage

CORNERS = np.ones((3, 3, 3), bool)


def save(path: Path, volume: np.ndarray, affine: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    stored = volume.astype(np.uint8 if volume.dtype == bool else np.int16)
    nib.save(nib.Nifti1Image(stored, affine), path)


def save_case(out: Path, name: str, affine: np.ndarray, *volumes: np.ndarray) -> None:
    files = (f"imagesTr/{name}_0000", f"labelsTr/{name}", f"regionsTr/{name}")
    for file, volume in zip(files, volumes, strict=True):
        save(out / f"{file}.nii.gz", volume, affine)


def largest(mask: np.ndarray) -> np.ndarray:
    parts, _ = ndimage.label(mask)
    return parts == 1 + np.bincount(parts.ravel())[1:].argmax()


def make_ct(out: Path, path: Path) -> None:
    """The skull and what lies around it, and once more its base, where bone is most like blood."""
    image = nib.as_closest_canonical(nib.load(path))
    hu, spacing = image.get_fdata(dtype=np.float32), image.header.get_zooms()
    core = largest(ndimage.distance_transform_edt((hu > -15) & (hu < 100), spacing) > 6)
    away = ndimage.distance_transform_edt(~core, spacing)
    heights = np.flatnonzero(core.any((0, 1)))
    low = np.arange(hu.shape[2]) < heights[0] + 0.55 * (heights[-1] - heights[0])
    inner = ndimage.distance_transform_edt(ndimage.binary_closing(hu > -300, iterations=4), spacing)
    nothing = np.zeros(hu.shape, bool)
    save_case(out, "head", image.affine, hu, nothing, away < 28)
    save_case(out, "base", image.affine, hu, nothing, (away > 0) & (away < 40) & low & (inner > 9))


def rough_brain(scan: np.ndarray) -> np.ndarray:
    def depth_mm(mask: np.ndarray) -> np.ndarray:
        return ndimage.distance_transform_edt(mask, 1.24)

    half = ndimage.gaussian_filter(scan[::2, ::2, ::2], 0.7)
    core = largest(depth_mm(np.pad(half > 72, 12)) > 6)
    brain = ndimage.binary_fill_holes(depth_mm(depth_mm(~core) <= 16) > 7.5)[12:-12, 12:-12, 12:-12]
    return brain.repeat(2, 0).repeat(2, 1).repeat(2, 2)[tuple(map(slice, scan.shape))]


def ask_teacher(given: argparse.Namespace, path: Path, brain: np.ndarray) -> np.ndarray:
    """The teacher scales by percentiles, which clipping has spoilt, so it gets a fixed range."""
    model = given.teacher.read_bytes()
    length = int.from_bytes(model[:8], "little")
    header = json.loads(model[8 : 8 + length])
    settings = json.loads(header["__metadata__"]["dtunet.settings"])
    settings["intensity"] = {"kind": "fixed", "low": 0, "high": 400}
    header["__metadata__"]["dtunet.settings"] = json.dumps(settings)
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model").write_bytes(len(text).to_bytes(8, "little") + text + model[8 + length :])
        save(folder / "brain.nii", brain, nib.load(path).affine)
        options: list[str | Path] = [
            "--model",
            folder / "model",
            "--mask",
            folder / "brain.nii",
            "-o",
            folder,
        ]
        subprocess.run([given.dtunet, "extract", "--quiet", path, *options], check=True)
        return np.asarray(nib.load(next(folder.glob("*_lumen.nii.gz"))).dataobj) > 0


def grown(mask: np.ndarray, steps: int) -> np.ndarray:
    return ndimage.binary_dilation(mask, iterations=steps)


def corrected(scan: np.ndarray, taught: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lumen, and the region in which it is known."""
    smooth = ndimage.gaussian_filter(scan, 0.6)
    base = np.zeros(scan.shape, bool)
    base[100:220, 70:230, :110] = True
    bright = base & (smooth > 212)
    trunks = grown(ndimage.binary_erosion(bright, iterations=2), 4) & bright

    # The teacher also takes the cavernous sinus, and cortex where the coil makes it bright.
    tissue = ((smooth > 70) & (smooth < 225)).astype(np.float32)
    around = ndimage.gaussian_filter(smooth * tissue, 4) / (
        ndimage.gaussian_filter(tissue, 4) + 1e-3
    )
    contrast = smooth / np.maximum(around, 70)
    lumen = taught & ~(grown(trunks, 4) & (smooth < 170)) & grown(contrast > 1.1, 1)
    dull = ndimage.binary_opening(lumen & (contrast < 1.22), np.ones((2, 2, 2)))
    wide = grown(ndimage.binary_erosion(lumen, iterations=2), 4)
    lumen &= ~((grown(dull, 2) | wide) & (contrast < 1.22))
    # It was not shown the carotids and vertebrals below the brain.
    lumen |= trunks
    lumen |= ndimage.binary_propagation(trunks, mask=bright & ndimage.binary_opening(bright))
    # Pinholes in a sinus would each become a loop.
    lumen |= ndimage.gaussian_filter(lumen.astype(np.float32), 0.9) > 0.5
    parts, _ = ndimage.label(lumen, CORNERS)
    lumen &= (np.bincount(parts.ravel()) >= 40)[parts]

    head = grown(ndimage.binary_fill_holes(ndimage.gaussian_filter(scan, 3) > 35), 3)
    return lumen, head & ~(grown(bright & ~grown(lumen, 2), 1) & ~lumen) | lumen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modality", choices=["ct", "mr"])
    parser.add_argument("out", type=Path)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--teacher", type=Path)
    parser.add_argument("--dtunet", default="build/dtunet")
    given = parser.parse_args()
    if given.modality == "ct":
        make_ct(given.out, given.scans[0])
        return
    if given.teacher is None:
        parser.error("mr needs --teacher")
    for path in given.scans:
        image = nib.load(path)
        scan = image.get_fdata(dtype=np.float32)
        labels = corrected(scan, ask_teacher(given, path, rough_brain(scan)))
        save_case(given.out, path.name.split(".")[0], image.affine, scan, *labels)


if __name__ == "__main__":
    main()
