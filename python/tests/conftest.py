"""Synthetic scans, and the command line whose results the package must repeat."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import pytest

PROGRAM = Path(__file__).parents[2] / "build/dtunet"


@pytest.fixture(scope="session")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("dtunet")


@pytest.fixture(scope="session")
def program(folder: Path) -> Callable[[str], Any]:
    def run(arguments: str) -> Any:
        call = [str(PROGRAM), *arguments.split(), "--json", "--quiet", "--device", "cpu"]
        return json.loads(subprocess.check_output(call, cwd=folder))

    return run


@pytest.fixture(scope="session")
def load(folder: Path) -> Callable[[str], Any]:
    return lambda name: nibabel.load(folder / name)


@pytest.fixture(scope="session")
def lumen(folder: Path) -> Any:
    """lumen.nii: a fork on an oblique grid, with no two axes alike and one of them flipped."""
    affine = np.array([[0, -0.5, 0.04, 9], [0.45, 0, 0, -7], [0, 0.04, 0.55, 3], [0, 0, 0, 1]])
    voxels = np.moveaxis(np.indices((40, 48, 56)), 0, -1)
    inside = np.zeros(voxels.shape[:3], bool)
    centre = np.array([20, 24, 26])
    for end, radius in [((20, 22, 4), 3.2), ((8, 10, 48), 2.2), ((30, 40, 50), 2.6)]:
        axis = np.array(end) - centre
        share = np.clip((voxels - centre) @ axis / (axis @ axis), 0, 1)
        inside |= np.linalg.norm(voxels - centre - share[..., None] * axis, axis=-1) <= radius
    nibabel.save(nibabel.Nifti1Image(inside.astype(np.uint8), affine), folder / "lumen.nii")
    return nibabel.load(folder / "lumen.nii")


@pytest.fixture(scope="session")
def scan(folder: Path, lumen: Any) -> Any:
    """scan.nii: the fork as an MRA, stored as integers with a slope and an intercept."""
    noise = np.random.default_rng(0).normal(100, 8, lumen.shape)
    image = nibabel.Nifti1Image(noise + 300 * lumen.get_fdata(), lumen.affine, dtype=np.int16)
    nibabel.save(image, folder / "scan.nii")
    return nibabel.load(folder / "scan.nii")


@pytest.fixture(scope="session")
def small_model(folder: Path, program: Callable[[str], Any]) -> Path:
    """small.safetensors: the built-in MR weights, in windows that are quick and many."""
    program("export mr -o weights.safetensors")
    program("import weights.safetensors -o small.safetensors --like mr --patch 32,32,32")
    return folder / "small.safetensors"
