#!/usr/bin/env python3
"""Times dtunet beside the PyTorch peer and scikit-image in one run, and prints a table.

Needs torch, safetensors, nibabel, scipy and scikit-image.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runs import PROGRAM, ROOT

PEER = ROOT / "bench" / "peer"


@dataclass
class Timing:
    ms: float
    mib: float | None = None

    def __str__(self) -> str:
        return f"{self.ms:.1f} ms" + (f", {self.mib:.0f} MiB" if self.mib else "")


@dataclass
class Setup:
    dtunet: list[str]
    device: str
    scan: str
    scratch: Path

    def part(self, name: str) -> str:
        return f"{self.scan}_{name}.nii.gz"

    def ours(self, *arguments: str) -> list[str]:
        return [*self.dtunet, *arguments, "--device", self.device, "--quiet"]

    def run(self, command: list[str]) -> tuple[str, Timing]:
        """A new process's output, wall time and peak host memory."""
        hidden = {"CUDA_VISIBLE_DEVICES": ""} if self.device == "cpu" else {}
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | hidden
        )
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise ChildProcessError(shlex.join(command))
        return output, Timing((time.perf_counter() - start) * 1e3, usage.ru_maxrss / 1024)

    def reported(self, command: list[str]) -> Timing:
        line: dict[str, Any] = json.loads(self.run(command)[0])
        return Timing(line["ms"], line.get("peak_mib"))


def network(case: str) -> Callable[[Setup], tuple[Timing, Timing]]:
    def measure(setup: Setup) -> tuple[Timing, Timing]:
        mode = "amp" if setup.device == "cpu" else "best"
        peer = [sys.executable, str(PEER / "timing.py"), f"{case}:{mode}"]
        return setup.reported(setup.ours("bench", case)), setup.reported(peer)

    return measure


def extraction(setup: Setup) -> tuple[Timing, Timing]:
    """We find the brain ourselves; the peer is given the cavity."""
    weights = str(ROOT / "models" / "pretrained" / "ct.safetensors")
    image, prefix = setup.part("image"), str(setup.scratch / "peer")
    peer = [
        sys.executable,
        str(PEER / "extract.py"),
        "ct",
        weights,
        image,
        prefix,
        setup.part("cavity"),
    ]
    return setup.run(setup.ours("extract", image, "-o", str(setup.scratch)))[1], setup.run(peer)[1]


def thinning(case: str) -> Callable[[Setup], tuple[Timing, Timing]]:
    """We get the whole volume; scikit-image gets the mask's bounding box."""

    def measure(setup: Setup) -> tuple[Timing, Timing]:
        mask = setup.part("lumen")
        peer = [sys.executable, str(PEER / "thin.py"), mask]
        return setup.reported(setup.ours("bench", case, "--mask", mask)), setup.reported(peer)

    return measure


CASES = {
    "dtunet-infer": network("dtunet-infer"),
    "dtunet-train": network("dtunet-train"),
    "unet-infer": network("unet-infer"),
    "cascade-train": network("cascade-train"),
    "soft-cldice": network("soft-cldice"),
    "thin": thinning("thin"),
    "thin-lee": thinning("thin-lee"),
    "extract": extraction,
}


def median(timings: tuple[Timing, ...]) -> Timing:
    return Timing(statistics.median(timing.ms for timing in timings), timings[0].mib)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--dtunet", default=shlex.quote(str(PROGRAM)), help="command")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--scan", help="prefix of make_cta.py's files; else a phantom of that size")
    parser.add_argument("--rounds", type=int, default=1, help="turns that each side takes")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"unknown cases: {', '.join(unknown)}")

    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        scan = arguments.scan or f"{scratch}/phantom"
        setup = Setup(shlex.split(arguments.dtunet), arguments.device, scan, Path(scratch))
        if not arguments.scan:
            size = ("--size", "375,433,259", "--spacing", "0.457,0.457,0.7")
            setup.run(setup.ours("phantom", "-o", scratch, *size))
        print("| Case | dtunet | Peer | Ratio |\n|---|---|---|---|")
        for name in arguments.cases:
            try:
                rounds = [CASES[name](setup) for _ in range(arguments.rounds)]
            except ChildProcessError as command:
                failed = True
                print(f"| {name} | failed: `{command}` | | |", flush=True)
                continue
            ours, peer = (median(side) for side in zip(*rounds, strict=True))
            print(f"| {name} | {ours} | {peer} | {peer.ms / ours.ms:.1f}x |", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
