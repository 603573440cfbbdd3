"""The property of a tensor, or of a run, that a failure lies in."""

from enum import Enum

from ..model import Tensor, Value


class FaultProperty(Enum):
    """The properties, by precedence where several cures work: a cast also detaches, and rounds a NaN away."""

    LAYOUT = "layout"
    DEVICE = "device"
    GRADIENT = "gradient"
    VALUES = "values"
    DTYPE = "dtype"
    SHAPE = "shape"
    MEMORY = "memory"
    COMPILER = "compiler"
    OTHER = "other"


OF_VALUES = (FaultProperty.VALUES, FaultProperty.OTHER)  # where a tensor's kind is not at fault


def differences(one: Tensor, other: Tensor) -> list[FaultProperty]:
    """The properties in which two kinds of tensor differ."""
    differs = {
        FaultProperty.SHAPE: one.shape != other.shape,
        FaultProperty.DTYPE: one.dtype != other.dtype,
        FaultProperty.DEVICE: one.device != other.device,
        FaultProperty.GRADIENT: one.requires_grad != other.requires_grad,
        FaultProperty.LAYOUT: (one.contiguous, one.layout) != (other.contiguous, other.layout),
    }
    return [fault for fault, does in differs.items() if does]


def traits_of(value: Value | None, fault: FaultProperty) -> frozenset[object]:
    """What a tensor has of that property: its sizes, its dtype, and so on."""
    if not isinstance(value, Tensor):
        return frozenset()
    traits = {
        FaultProperty.SHAPE: value.shape,
        FaultProperty.DTYPE: (value.dtype,),
        FaultProperty.DEVICE: (value.device,),
        FaultProperty.GRADIENT: (value.requires_grad,),
        FaultProperty.LAYOUT: ((value.contiguous, value.layout),),
    }
    return frozenset(traits.get(fault, ()))
