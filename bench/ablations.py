#!/usr/bin/env python3
"""Trains the paper's ablations and its sweep of alpha on a data set, and prints one table.

Further options go to every `dtunet train`, such as --fold all, --width 8 or --steps 2000.
Called again, it resumes. A run that fails is marked in the table, and the others go on.
"""

from __future__ import annotations

import sys
from typing import Any

from runs import FAILED, NOT_VALIDATED, Runs, print_table

UNETS = ["unet-centerline", "unet-distance", "unet-heatmap", "unet-lumen", "unet-lumen-cldice"]
ALPHAS = ["0", "0.1", "0.2", "0.3", "0.4", "0.5", "0.6"]
RUNS = [
    *((recipe, None) for recipe in UNETS),
    ("dtunet-no-fusion", "0.2"),
    *(("dtunet", alpha) for alpha in ALPHAS),
]


def cell(outcome: dict[str, Any] | None, score: str) -> str:
    if outcome is None:
        return FAILED
    if "mean" not in outcome:
        return NOT_VALIDATED
    return f"{outcome['mean'][score]:.3f} +- {outcome['sd_of_cases'][score]:.3f}"


def main() -> int:
    runs = Runs(__doc__)
    rows = []
    for recipe, alpha in RUNS:
        name = f"{recipe}-alpha-{alpha}" if alpha else recipe
        outcome = runs.train(name, "--recipe", recipe, *(["--alpha", alpha] if alpha else []))
        rows.append([recipe, alpha or "", cell(outcome, "dice"), cell(outcome, "overlap")])
    return print_table(["Recipe", "alpha", "Dice", "Centerline overlap"], rows)


if __name__ == "__main__":
    sys.exit(main())
