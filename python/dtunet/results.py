"""What the calls return. Lengths are millimetres, and places are RAS."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray


class Nodes(TypedDict):
    """The columns of a table with a row for each node."""

    component: NDArray[np.int64]
    degree: NDArray[np.int64]
    x_mm: NDArray[np.float64]
    y_mm: NDArray[np.float64]
    z_mm: NDArray[np.float64]
    radius_mm: NDArray[np.float64]


class Branches(TypedDict):
    """The columns of a table with a row for each branch. A measure that it lacks is NaN."""

    component: NDArray[np.int64]
    from_node: NDArray[np.int64]
    to_node: NDArray[np.int64]
    length_mm: NDArray[np.float64]
    radius_mm: NDArray[np.float64]
    least_radius_mm: NDArray[np.float64]
    greatest_radius_mm: NDArray[np.float64]
    tortuosity: NDArray[np.float64]
    from_angle_degrees: NDArray[np.float64]
    to_angle_degrees: NDArray[np.float64]
    cut_by_border: NDArray[np.bool_]
    too_thin: NDArray[np.bool_]
    bridged: NDArray[np.bool_]


@dataclass(frozen=True)
class Totals:
    branches: int
    junctions: int
    ends: int
    components: int
    loops: int
    bridged: int
    length_mm: float
    mean_radius_mm: float


@dataclass(frozen=True, eq=False)
class Graph:
    """`pandas.DataFrame` takes `nodes` and `branches` as they are."""

    totals: Totals
    nodes: Nodes = field(repr=False)
    branches: Branches = field(repr=False)
    points: list[NDArray[np.float64]] = field(repr=False)
    """Each branch's path, of shape (n, 3)."""
    radii_mm: list[NDArray[np.float64]] = field(repr=False)
    """Each branch's radius at those n points."""


@dataclass(frozen=True)
class Summary:
    modality: Literal["ct", "mr"]
    mask: Literal["none", "given", "brain", "no_skull"]
    resampled: bool
    windows: int
    skipped_windows: int
    components: int
    lumen_voxels: int
    centerline_voxels: int
    lumen_mm3: float


@dataclass(frozen=True, eq=False)
class Extraction:
    """The masks hold 0 and 1, and are indexed like the scan."""

    lumen: NDArray[np.uint8] = field(repr=False)
    centerline: NDArray[np.uint8] = field(repr=False)
    graph: Graph
    summary: Summary


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, float]
    """By name, as "dice" or "ov_1.0". A score that the case lacks is NaN."""
    groups: dict[str, dict[str, float]]
    """With `by_radius`, the scores of each range of radii."""


def _graph_of(native: dict[str, Any]) -> Graph:
    ends = np.cumsum(native["point_counts"]).tolist()
    rows = [slice(begin, end) for begin, end in zip([0, *ends], ends, strict=False)]
    points, radii_mm = native["points"].reshape(-1, 3), native["radii_mm"]
    return Graph(
        Totals(**native["totals"]),
        native["nodes"],
        native["branches"],
        [points[row] for row in rows],
        [radii_mm[row] for row in rows],
    )
