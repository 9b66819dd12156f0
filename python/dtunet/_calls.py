"""What the native module asks of Python around each call."""

import inspect
import logging
import os
import warnings
from typing import NoReturn

from . import errors

# By dtunet_status.
_ERRORS = {
    1: errors.InvalidArgumentError,
    2: errors.ModelError,
    3: errors.NewerModelError,
    4: errors.DeviceError,
    5: errors.OutOfMemoryError,
    6: errors.CancelledError,
    7: errors.BusyError,
}


def raise_error(status: int, message: bytes) -> NoReturn:
    raise _ERRORS.get(status, errors.Error)(os.fsdecode(message))


def tell(is_warning: bool, message: bytes) -> None:
    if is_warning:
        warnings.warn(os.fsdecode(message), errors.ResultWarning, stacklevel=_callers_level())
    else:
        logging.getLogger("dtunet").info("%s", os.fsdecode(message))


def _callers_level() -> int:
    """The first frame outside this package, so that a warning names the user's line."""
    level, frame = 0, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level
