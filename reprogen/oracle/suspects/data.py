"""Cures that give the code data on which it is known to work."""

from collections.abc import Iterator

from ...model import tensors
from ...syntax.program import Mark
from ..cures import Cure, Resized
from ..fault import FaultProperty
from .case import Case


def earlier_shapes(case: Case) -> Iterator[Cure]:
    """The shapes that the inputs had in the last good step."""
    shapes = {}
    for node, tensor in case.inputs.items():
        record = (case.program.mark(node).origin or Mark()).record
        pairs = zip(tensors(record.value), tensors(record.earlier), strict=False) if record else ()
        for new, old in pairs:
            if new == tensor and old.shape != new.shape and len(old.shape) == len(new.shape):
                shapes[case.site(node)] = old.shape
                break
    if shapes:
        yield Resized(shapes, fault=FaultProperty.SHAPE, is_earlier=True)
