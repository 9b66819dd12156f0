"""The library's failures. Each carries its message: the subject, the cause and the way out."""


class Error(Exception):
    """The base of the others, and itself a job that cannot be done, as for a blank scan."""


class InvalidArgumentError(Error, ValueError):
    """A wrong size, affine or option."""


class ModelError(Error):
    """A model file is missing or damaged, or is no model."""


class NewerModelError(ModelError):
    """A model's format needs a later dtunet."""


class DeviceError(Error):
    """The device that was asked for is not there."""


class OutOfMemoryError(Error, MemoryError):
    """The machine's memory or `memory_limit` is too small."""


class CancelledError(Error):
    """`Extractor.cancel` ended the call."""


class BusyError(Error):
    """The extractor is in another call."""


class ResultWarning(UserWarning):
    """The call succeeded, but its result may not be what was meant."""
