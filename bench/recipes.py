#!/usr/bin/env python3
"""Trains the cascade and its baselines on a data set, and prints the cascade paper's table.

Each fold's best model extracts its validation scans, and `dtunet evaluate` scores them.
Further options go to every `dtunet train`, such as --fold all, --width 8 or --steps 2000.
Called again, it resumes. A run that fails is marked in the table, and the others go on.
"""

from __future__ import annotations

import argparse
import glob
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

from runs import FAILED, NOT_VALIDATED, Runs, call, print_table, result_of

RECIPES = [
    "unet",
    "unet-cldice-soft",
    "unet-cldice-euler",
    "unet-cldice-boolean",
    "unet-skeleton-recall",
    "cascade",
]
# Each score's heading and decimals.
SCORES = {
    "dice": ("Dice", 3),
    "cldice": ("clDice", 3),
    "betti0_error": ("b0 error", 1),
    "betti1_error": ("b1 error", 1),
    "euler_error": ("Euler error", 1),
}


def common_options(further: list[str]) -> list[str]:
    """Those that every command of dtunet takes."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--device")
    parser.add_argument("--threads")
    parser.add_argument("-q", "--quiet", action="store_const", const="true")
    given = vars(parser.parse_known_args(further)[0])
    return [f"--{name}={value}" for name, value in given.items() if value]


def files_of(folder: Path, name: str) -> list[Path]:
    return sorted(folder.glob(f"{glob.escape(name)}.*"))


def extract(runs: Runs, fold: dict[str, Any], predictions: Path) -> bool:
    """Extracts the validation scans that have no result since the model was saved."""
    model = Path(fold["folder"]) / "model.safetensors"
    scans = []
    for case in fold["cases"]:
        image = f"{case['name']}_0000"
        lumen = predictions / f"{image}_lumen.nii.gz"
        if not lumen.exists() or lumen.stat().st_mtime < model.stat().st_mtime:
            scans += files_of(runs.dataset / "imagesTr", image)
    command = [*runs.dtunet, "extract", *scans, "-o", predictions, "--model", model]
    return not scans or call([*command, *common_options(runs.further)]) is not None


def evaluate(runs: Runs, names: list[str], predictions: Path) -> dict[str, Any] | None:
    with tempfile.TemporaryDirectory() as subset:
        # Laid out as a data set, so that the ignore label and the coordinates count.
        truths = Path(subset) / "labelsTr"
        truths.mkdir()
        for description in runs.dataset.glob("dataset.json"):
            (Path(subset) / description.name).symlink_to(description.resolve())
        for name in names:
            for label in files_of(runs.dataset / "labelsTr", name):
                (truths / label.name).symlink_to(label.resolve())
        # Without any launcher, whose every rank would score all cases.
        command = [runs.dtunet[-1], "evaluate", predictions, truths, "--truth-is", "lumen"]
        command += ["--csv", predictions / "evaluation.csv", *common_options(runs.further)]
        regions = runs.dataset / "regionsTr"
        return result_of([*command, *(["--region", regions] if any(regions.glob("*")) else [])])


def cell(scores: dict[str, Any], score: str) -> str:
    decimals, spread = SCORES[score][1], scores["sd"][score]
    return f"{scores[score]:.{decimals}f}" + (
        "" if spread is None else f" +- {spread:.{decimals}f}"
    )


def cells(runs: Runs, recipe: str) -> list[str]:
    """The scores, the empty predictions and the step time."""
    count = len(SCORES) + 1
    outcome = runs.train(recipe, "--recipe", recipe)
    if outcome is None:
        return [FAILED] * (count + 1)
    step = f"{1000 * statistics.median(run['seconds_per_step'] for run in outcome['runs']):.1f}"
    folds = [run for run in outcome["runs"] if "cases" in run]
    if not folds:
        return [NOT_VALIDATED] * count + [step]
    predictions = runs.output / recipe / "validation"
    names = {case["name"] for fold in folds for case in fold["cases"]}
    extracted = all(extract(runs, fold, predictions) for fold in folds)
    scores = evaluate(runs, sorted(names), predictions) if extracted else None
    if scores is None:
        return [FAILED] * count + [step]
    empty = f"{len(scores['empty'])} of {len(scores['cases'])}"
    return [*(cell(scores, score) for score in SCORES), empty, step]


def main() -> int:
    runs = Runs(__doc__)
    headings = ["Recipe", *(heading for heading, _ in SCORES.values()), "Empty", "ms a step"]
    return print_table(headings, [[recipe, *cells(runs, recipe)] for recipe in RECIPES])


if __name__ == "__main__":
    sys.exit(main())
