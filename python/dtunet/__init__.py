"""From a brain CTA or MRA to vessel lumens, centerlines and a measured graph.

>>> result = dtunet.extract(nibabel.load("head.nii.gz"))
>>> result.graph.totals.length_mm
"""

from . import _native
from ._volumes import Image
from .errors import (
    BusyError,
    CancelledError,
    DeviceError,
    Error,
    InvalidArgumentError,
    ModelError,
    NewerModelError,
    OutOfMemoryError,
    ResultWarning,
)
from .extraction import Extractor, extract
from .masks import evaluate, graph, thin
from .network import logits
from .results import Branches, Evaluation, Extraction, Graph, Nodes, Summary, Totals

__version__ = _native.version()

__all__ = [
    "Branches",
    "BusyError",
    "CancelledError",
    "DeviceError",
    "Error",
    "Evaluation",
    "Extraction",
    "Extractor",
    "Graph",
    "Image",
    "InvalidArgumentError",
    "ModelError",
    "NewerModelError",
    "Nodes",
    "OutOfMemoryError",
    "ResultWarning",
    "Summary",
    "Totals",
    "evaluate",
    "extract",
    "graph",
    "logits",
    "thin",
]
