"""The property of a tensor, or of a run, that a failure lies in."""

from enum import Enum


class FaultProperty(Enum):
    """The properties, by precedence where several cures work: a cast also detaches, and rounds a NaN away."""

    LAYOUT = "layout"
    DEVICE = "device"
    GRADIENT = "gradient"
    VALUES = "values"
    DTYPE = "dtype"
    SHAPE = "shape"
    COMPILER = "compiler"
    OTHER = "other"
