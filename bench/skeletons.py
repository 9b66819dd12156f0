#!/usr/bin/env python3
"""Thins every mask in a folder by each method, and prints one table of times and errors.

The errors are those of the skeleton's topology against the mask's own. Times leave out reading and
writing. Further options go to every `dtunet thin`, such as --device cuda or --threads 1.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from runs import PROGRAM, print_table

DIFFERENTIABLE = ["soft", "euler", "boolean"]
METHODS = [*DIFFERENTIABLE, "parallel", "lee"]
COLUMNS = {
    "ms": "Time (ms)",
    "betti0_error": "b0 error",
    "betti1_error": "b1 error",
    "euler_error": "Euler error",
}
Scores = dict[str, float]


def call(dtunet: Path, *arguments: str | Path) -> dict[str, Any]:
    command = [dtunet, *arguments, "--json", "--quiet"]
    outcome: dict[str, Any] = json.loads(
        subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
    return outcome


def measure(mask: Path, method: str, given: argparse.Namespace, further: list[str]) -> Scores:
    options = ["--method", method, *further]
    if given.iterations is not None and method in DIFFERENTIABLE:
        options += ["--iterations", str(given.iterations)]
    with tempfile.TemporaryDirectory() as folder:
        skeleton = Path(folder) / "skeleton.nii.gz"
        seconds = min(
            call(given.dtunet, "thin", mask, "-o", skeleton, *options)["skeleton_seconds"]
            for _ in range(given.repeats)
        )
        scores = call(given.dtunet, "evaluate", skeleton, mask, "--truth-is", "lumen")
    scores["ms"] = 1000 * seconds
    return {key: scores[key] for key in COLUMNS}


def spread(values: list[float]) -> str:
    deviation = f" +- {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{statistics.mean(values):.1f}{deviation}"


def row(method: str, cases: list[dict[str, Scores]]) -> list[str]:
    return [method, *(spread([case[method][key] for case in cases]) for key in COLUMNS)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path, help="of masks; comes before the further options")
    parser.add_argument("--iterations", type=int, help="of soft, euler and boolean")
    parser.add_argument("--repeats", type=int, default=3, help="the best time of these counts")
    parser.add_argument("--dtunet", type=Path, default=PROGRAM)
    given, further = parser.parse_known_args()
    if not given.folder.is_dir():
        parser.error(f"{given.folder} is not a folder")
    if not given.dtunet.is_file():
        parser.error(f"{given.dtunet} is missing: run scripts/build, or name it with --dtunet")
    if given.repeats < 1:
        parser.error(f"--repeats must be at least 1, not {given.repeats}")
    given.dtunet = given.dtunet.resolve()

    # The .img of a pair is read through its .hdr.
    files = sorted(path for path in given.folder.iterdir() if ".img" not in path.suffixes)
    cases = []
    skipped = []
    for mask in filter(Path.is_file, files):
        print(mask.name, file=sys.stderr)
        try:
            cases.append({method: measure(mask, method, given, further) for method in METHODS})
        except subprocess.CalledProcessError as error:
            print(error.stderr, end="", file=sys.stderr)
            if error.returncode != 1:  # a wrong call would fail for every mask
                return error.returncode
            skipped.append(mask.name)
    if not cases:
        print(f"{given.folder} holds no mask that could be thinned", file=sys.stderr)
        return 1
    print_table(["Skeleton", *COLUMNS.values()], [row(method, cases) for method in METHODS])
    print(f"\nMean +- standard deviation. Masks: {len(cases)}.")
    if skipped:
        print(f"Skipped: {', '.join(skipped)}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
