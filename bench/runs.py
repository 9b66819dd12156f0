"""What the scripts share that call dtunet for several methods and print a row for each."""

from __future__ import annotations

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = ROOT / "build" / "dtunet"
SIGNALLED = 128
FAILED = "failed"
NOT_VALIDATED = "not validated"


def call(command: Iterable[object]) -> bytes | None:
    """What the command printed, or None if its job failed."""
    process = subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE)
    try:
        output = process.communicate()[0]
    except KeyboardInterrupt:
        process.communicate()  # it is saving its checkpoint
        sys.exit(SIGNALLED + 2)
    # A wrong call would fail every run, and a signal is meant for them all.
    if process.returncode not in (0, 1):
        sys.exit(process.returncode)
    return output if process.returncode == 0 else None


def result_of(command: Iterable[object]) -> dict[str, Any] | None:
    output = call([*command, "--json"])
    return None if output is None else json.loads(output)


class Runs:
    """The script's command line: a data set, a folder for the runs, and options for them all."""

    def __init__(self, description: str | None) -> None:
        parser = argparse.ArgumentParser(description=description, allow_abbrev=False)
        parser.add_argument("dataset", type=Path, help="comes before the further options")
        parser.add_argument("-o", "--output", type=Path, required=True, help="folder for the runs")
        parser.add_argument(
            "--dtunet",
            default=shlex.quote(str(PROGRAM)),
            help="the command, such as 'mpirun -n 2 build/dtunet'",
        )
        given, self.further = parser.parse_known_args()
        self.dataset: Path = given.dataset
        self.output: Path = given.output
        self.dtunet = shlex.split(given.dtunet)

    def train(self, name: str, *options: str) -> dict[str, Any] | None:
        """Begins or resumes the run in the folder of this name."""
        command = [*self.dtunet, "train", self.dataset, "-o", self.output / name, *options]
        return result_of([*command, "--resume", *self.further])


def print_table(headings: list[str], rows: list[list[str]]) -> int:
    """Returns the script's exit status."""
    for row in [headings, ["---"] * len(headings), *rows]:
        print(f"| {' | '.join(row)} |")
    return int(any(FAILED in row for row in rows))
