"""Cures that cast, move, clamp, detach or reshape a tensor."""

import re
from collections.abc import Iterator, Sequence

import libcst as cst

from ...knowledge import torch_errors
from ...knowledge.torch_api import CASTS
from ...model import Tensor
from ...syntax.tree import Expression, last_name
from ..cures import Converted, Cure
from ..fault import FaultProperty, differences
from ..origins import is_input, origin
from ..steps import Step
from ..trace import Trace
from ..trial import tensor_operands
from .case import Case


def conversions(case: Case) -> Iterator[Cure]:
    """Convert each operand of the failing call where it first has the property."""
    trace = case.trace
    for operand in case.operands if trace else ():
        tensor = operand.value
        assert trace and isinstance(tensor, Tensor)
        for fault, call in _conversions(case, tensor):
            if fault is FaultProperty.SHAPE or (
                call == ".long()" and not re.search(torch_errors.WHOLE_NUMBERS, case.message)
            ):
                continue
            first = _in_the_program(case, origin(trace, operand, lambda step: _is_alike(step, tensor, fault)))  # noqa: B023
            is_mended_there = fault is not FaultProperty.VALUES or (first and is_input(trace, first))
            if first and is_mended_there and (fault is case.fault or case.fault is not FaultProperty.SHAPE):
                yield Converted(case.site(first.node), call, fault=fault)
    for step in trace.slice if trace and case.fault is FaultProperty.SHAPE else ():
        if trace and is_input(trace, step) and isinstance(step.value, Tensor):
            for call in _other_axes(step.value, [each.value for each in case.operands if each is not step]):
                yield Converted(case.site(step.node), call, fault=FaultProperty.SHAPE)


def casts_of_inputs(case: Case) -> Iterator[Cure]:
    """A library may go by the dtype of an input, and then fail over a shape."""
    for step in case.operands:
        if case.trace and is_input(case.trace, step) and getattr(step.value, "dtype", "") == "int64":
            yield Converted(case.site(step.node), ".float()", fault=FaultProperty.DTYPE)


def symptoms(case: Case) -> Iterator[Cure]:
    """Convert each operand at the failing call. That shows which one is faulty, and in what."""
    given = tensor_operands(case.trial, case.trial.stack[-1])
    found = [
        Converted(case.site(node), call, fault=fault, is_symptom=True)
        for node, tensor in given.items()
        for fault, call in _conversions(case, tensor, is_alone=len(given) == 1)
    ]
    if re.search(torch_errors.SHAPE_CLASH, case.message) and case.fault is FaultProperty.SHAPE:
        found = [cure for cure in found if cure.fault is FaultProperty.SHAPE]  # a cast mask is no mask
    yield from sorted(found, key=lambda cure: list(FaultProperty).index(cure.fault))


def _conversions(
    case: Case, tensor: Tensor, *, is_alone: bool = False
) -> Iterator[tuple[FaultProperty, str]]:
    """In the order of the properties, since a cast also detaches, and rounds a NaN away."""
    seen = {kind for record in case.trial.records.values() for kind in record.kinds}
    if not tensor.contiguous:
        yield FaultProperty.LAYOUT, ".contiguous()"
    for device in sorted({"cpu", *(kind.device for kind in seen)} - {tensor.device}):
        yield FaultProperty.DEVICE, f'.to("{device}")'
    if (
        tensor.requires_grad
        and case.fault is FaultProperty.GRADIENT
        and not re.search(torch_errors.WIRING, case.message)
    ):
        yield FaultProperty.GRADIENT, ".detach()"
    if case.fault in (FaultProperty.VALUES, FaultProperty.OTHER) and tensor.dtype != "bool":
        yield FaultProperty.VALUES, ".nan_to_num().clamp(0, 1)" if tensor.floating else ".clamp(0, 1)"
    others = {kind.dtype for kind in seen if kind.floating and tensor.floating}
    for dtype in sorted({"float32", "int64", *others} - {tensor.dtype}):
        if dtype in CASTS and case.fault is not FaultProperty.VALUES:
            yield FaultProperty.DTYPE, f".{CASTS[dtype]}()"
    operands = [each.value for each in case.operands]
    yield from ((FaultProperty.SHAPE, call) for call in _other_axes(tensor, operands))
    if is_alone and tensor.shape and last_name(case.trial.stack[-1]) == "backward":
        yield FaultProperty.SHAPE, ".sum()"


def _other_axes(tensor: Tensor, others: Sequence[object]) -> Iterator[str]:
    """None of these changes the batch's size, or leaves one item in each sample."""
    shape, shapes = tensor.shape, [other.shape for other in others if isinstance(other, Tensor)]
    yield from (f".squeeze({dim})" for dim, size in enumerate(shape) if dim and size == 1)
    if (*shape, 1) in shapes:
        yield ".unsqueeze(-1)"
    if len(shape) > 2 and tensor.floating:
        yield from (".movedim(-1, 1)", ".unsqueeze(1)", ".flatten(1)")


def _is_alike(step: Step, tensor: Tensor, fault: FaultProperty) -> bool:
    assert isinstance(step.value, Tensor)
    same = FaultProperty.DTYPE if fault is FaultProperty.VALUES else fault
    return same not in differences(step.value, tensor)


def _in_the_program(case: Case, step: Step) -> Step | None:
    """For a layer inside a `Sequential`, the call of that."""
    trace: Trace | None = case.trace
    found: Step | None = step
    while trace and found and found.node not in case.program.parent:
        found = trace.caller(found.frame)
    if found and isinstance(found.node, cst.Assign) and case.program.mark(found.node).planted:
        return None
    is_a_value = (
        found and isinstance(found.node, Expression) and found.is_seen and found.node in case.trial.records
    )
    return found if is_a_value and found and not isinstance(found.node, cst.Name) else None
