#!/usr/bin/env python3
"""Runs the commands, the C API and the Python package on synthetic inputs of growing size.

A cell has the CPU seconds and the peak memory. At scale 1 a scan has 42 million voxels, a mask
100,000 specks, and a folder 50 cases. The last column is the cost of a unit of work at the largest
scale over that at the one before, so about 1 where growth is linear. The inputs stay in the folder
for the next sweep; at scale 10 they take 5 GB. It needs GNU time, nibabel and the package.
"""

from __future__ import annotations

import argparse
import ctypes
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import nibabel
import numpy as np
from runs import FAILED, ROOT, print_table

HEAD_VOXELS = (375, 433, 259)
HEAD_MM = (187, 216, 155)
JOBS = {
    "phantom": "phantom -o {out} {size}",
    "info": "info {image}",
    "convert": "convert {image} {out}/image.nrrd",
    "mask": "mask {image} -o {out}/mask.nii.gz",
    "extract": "extract {image} -o {out}",
    "thin": "thin {lumen} -o {out}/line.nii.gz",
    "thin lee": "thin {lumen} -o {out}/line.nii.gz --method lee",
    "graph": "graph {lumen} -o {out} --scan {image} --bridge-gaps",
    "lumen": "lumen {image} {centerline} -o {out}/lumen.nii.gz",
    "evaluate": "evaluate {lumen} {lumen} --by-radius",
    "thin specks": "thin {specks} -o {out}/line.nii.gz",
    "graph specks": "graph {specks} -o {out} --bridge-gaps",
    "evaluate specks": "evaluate {specks} {specks} --truth-is lumen",
    "graph noise": "graph {noise} -o {out}",
    "extract folder": "extract {cases}/imagesTr -o {out} --model mr --overlap 0",
    "evaluate folder": "evaluate {cases}/labelsTr {cases}/labelsTr --against {cases}/labelsTr",
    "train": "train {cases} -o {out} --width 8 --patch 32,32,32 --batch 1 --steps 2",
    "C extract": "{plain_image}",
    "C graph": "{plain_lumen}",
    "Python extract": "{plain_image}",
    "Python graph": "{plain_lumen}",
}


class Inputs:
    """Makes each input of one scale when a job first names it."""

    def __init__(self, folder: Path, scale: float, dtunet: Path) -> None:
        self.folder, self.scale, self.dtunet = folder / f"{scale:g}", scale, dtunet
        self.folder.mkdir(parents=True, exist_ok=True)
        size = [round(side * scale ** (1 / 3)) | 1 for side in HEAD_VOXELS]
        spacing = [mm / side for mm, side in zip(HEAD_MM, size, strict=True)]
        self.size = f"--size {','.join(map(str, size))} --spacing {','.join(map(str, spacing))}"

    def __getitem__(self, name: str) -> object:
        if name in ("out", "size"):
            return self.folder / name if name == "out" else self.size
        if name == "cases":
            return self.made(name, self.make_cases)
        if name == "specks":  # of 3 x 2 x 2 voxels, on a lattice
            return self.made("specks.nii.gz", self.make_specks)
        if name == "noise":  # a million voxels, three in ten of them set
            return self.made("noise.nii.gz", self.make_noise)
        if name.startswith("plain_"):
            source = self[name.removeprefix("plain_")]
            return self.made(f"{name}.nii", lambda path: self.run(f"convert {source} {path}"))
        make_head = f"phantom -o {self.folder} {self.size}"
        return self.made(f"phantom_{name}.nii.gz", lambda _: self.run(make_head))

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        if not (self.folder / name).exists():
            make(self.folder / name)
        return self.folder / name

    def run(self, words: str) -> None:
        subprocess.run([self.dtunet, *words.split(), "--quiet"], check=True)

    def make_specks(self, path: Path) -> None:
        speck = np.pad(np.ones((3, 2, 2), np.uint8), [(1, 3), (1, 2), (1, 2)])
        mask = np.tile(speck, [round((1e5 * self.scale) ** (1 / 3))] * 3)
        nibabel.Nifti1Image(mask, np.eye(4)).to_filename(path)

    def make_noise(self, path: Path) -> None:
        mask = np.random.default_rng(0).random([round(100 * self.scale ** (1 / 3))] * 3) < 0.3
        nibabel.Nifti1Image(mask.astype(np.uint8), np.eye(4)).to_filename(path)

    def make_cases(self, path: Path) -> None:
        self.run(f"phantom -o {path}/one --modality mr --size 61,57,53 --spacing 0.9,0.9,0.9")
        for part, name in [("image", "imagesTr/{}_0000"), ("lumen", "labelsTr/{}")]:
            for case in range(max(5, round(50 * self.scale))):
                copy = path / f"{name.format(f'case{case}')}.nii.gz"
                copy.parent.mkdir(exist_ok=True)
                shutil.copy(path / "one" / f"phantom_{part}.nii.gz", copy)


class Volume(ctypes.Structure):
    """dtunet_volume."""

    _fields_ = (
        ("struct_size", ctypes.c_size_t),
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int32),
        ("memory", ctypes.c_int32),
        ("size", ctypes.c_int64 * 3),
        ("strides", ctypes.c_int64 * 3),
        ("affine", ctypes.c_double * 16),
        ("slope", ctypes.c_double),
        ("intercept", ctypes.c_double),
    )


def call_library(library: str, job: str, path: str) -> int:
    """Asks for the graph of a scan or a mask that lies in memory. Returns the status."""
    image = nibabel.Nifti1Image.from_filename(path)
    voxels = np.asanyarray(image.dataobj)
    kind = {"uint8": 1, "float32": 9}[voxels.dtype.name]
    layout = (voxels.shape, voxels.strides, tuple(image.affine.flat))
    volume = ctypes.byref(Volume(ctypes.sizeof(Volume), voxels.ctypes.data, kind, 0, *layout))
    api = ctypes.CDLL(library)
    context, graph = ctypes.c_void_p(), ctypes.byref(ctypes.c_void_p())
    api.dtunet_context_create(None, ctypes.byref(context))
    if job == "C graph":
        return int(api.dtunet_graph_from_mask(context, volume, None, graph))
    return int(api.dtunet_extract(context, volume, None, None, None, graph, None))


def measure(job: str, inputs: Inputs, build: Path) -> tuple[float, float] | None:
    """CPU seconds and peak MiB, or None if the job failed."""
    words = JOBS[job].format_map(inputs).split()
    if job.startswith("C "):
        command = [sys.executable, __file__, "--call", f"{build}/api/libdtunet.so", job, *words]
    elif job.startswith("Python "):
        call = f"import dtunet, nibabel, sys; dtunet.{job.split()[1]}(nibabel.load(sys.argv[1]))"
        command = [sys.executable, "-c", call, *words]
    else:
        command = [str(inputs.dtunet), *words, "--quiet"]
    # A child's peak starts at its parent's, and GNU time is a small parent.
    figures = inputs.folder / "figures.txt"
    timed = ["time", "--format", "%U %S %M", "--output", str(figures), *command]
    status = subprocess.run(timed, stdout=subprocess.DEVNULL, check=False).returncode
    shutil.rmtree(inputs.folder / "out", ignore_errors=True)
    if status != 0:
        return None
    user, system, kib = map(float, figures.read_text().split())
    return max(user + system, 0.01), kib / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs; no spaces in its path")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1, 10])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS), metavar="JOB")
    given = parser.parse_args()
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # a spinning thread would count as work
    inputs = [Inputs(given.folder, scale, given.build / "dtunet") for scale in given.scales]

    rows = []
    for job in given.jobs:
        costs = [measure(job, one, given.build) for one in inputs]
        cells = [FAILED if cost is None else "{:.2f} s, {:.0f} MiB".format(*cost) for cost in costs]
        growth = ""
        if len(costs) > 1 and (before := costs[-2]) and (last := costs[-1]):
            work = given.scales[-1] / given.scales[-2]
            growth = f"{last[0] / before[0] / work:.2f}, {last[1] / before[1] / work:.2f}"
        rows.append([job, *cells, growth])
    headings = ["Job", *(f"Scale {scale:g}" for scale in given.scales), "Growth of time, memory"]
    return print_table(headings, rows)


if __name__ == "__main__":
    sys.exit(call_library(*sys.argv[2:]) if sys.argv[1:2] == ["--call"] else main())
