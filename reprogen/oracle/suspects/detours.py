"""Cures that do without one step on the way: a call, a slice, an operator, or its effect in place."""

from collections.abc import Iterator

import libcst as cst

from ...knowledge import torch_errors
from ...knowledge.torch_api import MOVES, TAKES_ONLY_THE_KIND
from ...model import Array, Object, Tensor
from ...syntax.calls import positional, receiver
from ...syntax.tree import Node, last_name, operands
from ..cures import (
    Cure,
    LeftOut,
    OutOfPlace,
)
from ..fault import OF_VALUES, FaultProperty, differences
from ..origins import shape_of, unsoundness
from ..steps import Step
from ..trace import Trace
from .case import Case


def needless_calls(case: Case) -> Iterator[Cure]:
    """Leave out a call that changes the faulty property of a tensor on the way."""
    failing = case.trial.stack[-1]
    if isinstance(failing, cst.Call) and last_name(failing) in MOVES and receiver(failing):
        yield LeftOut(case.site(failing), is_argument=False, fault=FaultProperty.DEVICE)
    faults = [case.fault, *([FaultProperty.SHAPE] if torch_errors.OUT_OF_RANGE.search(case.message) else [])]
    for step, is_argument, changed in _calls(case, layers=False):
        assert case.trace
        is_plain = not (is_argument and len(case.trace.inputs(step)) > 1) and not case.trace.events.called(
            step.time
        )
        is_plain = is_plain and not (step.node is failing or _serves_both_sides(case, step))
        for fault in (fault for fault in faults if fault in changed and is_plain):
            yield LeftOut(case.site(step.node), is_argument, fault=fault)


def _serves_both_sides(case: Case, step: Step) -> bool:
    """Whether each of two sizes that clash passes through it in a run of its own.

    It treats both alike, so without it they would only differ where nothing checks them.
    """
    if case.fault is not FaultProperty.SHAPE or len(case.quoted) != 2 or case.trace is None:
        return False
    runs = [each for each in case.steps if each.node is step.node]
    given = [
        {*case.quoted} & {*shape_of(run)} & {*shape_of(part)}
        for run in runs
        for part in case.trace.inputs(run)
    ]
    return all({size} in given for size in case.quoted)


def intolerant_calls(case: Case) -> Iterator[Cure]:
    """Those of `needless_calls` that made a size too small for an index, or a NaN of an edge value."""
    is_an_index = torch_errors.OUT_OF_RANGE.search(case.message)
    is_unsound = case.trace and any(unsoundness(case.trace, operand) for operand in case.operands)
    for cure in needless_calls(case) if is_an_index or is_unsound else ():
        tensor = case.trial.tensor(cure.nodes(case.program)[0])
        if tensor and tensor.floating and (cure.fault is FaultProperty.VALUES) == bool(is_unsound):
            yield cure


def other_calls(case: Case) -> Iterator[Cure]:
    """Leave out a layer, or a call that changes another property than the error speaks of."""
    for step, is_argument, changed in (*_calls(case, layers=False), *_calls(case, layers=True)):
        may_matter = changed or case.fault in OF_VALUES
        if may_matter and not (step.node is case.trial.stack[-1] or _serves_both_sides(case, step)):
            fault = case.fault if case.fault in changed or not changed else changed[0]
            yield LeftOut(case.site(step.node), is_argument, fault=fault)


def arithmetic(case: Case) -> Iterator[Cure]:
    """Leave out an operator that scales or shifts data, whose values the failing call refuses."""
    for step in case.steps if case.trace and case.fault in OF_VALUES else ():
        assert case.trace
        if isinstance(step.node, cst.BinaryOperation) and isinstance(step.value, Tensor):
            left = case.trace.at(step.node.left, step).value
            if isinstance(left, Tensor) and not differences(left, step.value) and not step.value.computed:
                yield LeftOut(case.site(step.node), is_argument=False, fault=FaultProperty.VALUES)


def on_arrays(case: Case) -> Iterator[Cure]:
    """Leave out a NumPy call or slice that changes an array's dtype, strides or right to be written to."""
    for step in case.steps:
        node, after, mark = step.node, step.value, case.program.mark(step.node)
        if not (case.trace and isinstance(after, Array) and step.is_seen and mark.line):
            continue
        given = [receiver(node), *positional(node)[:1]] if isinstance(node, cst.Call) else operands(node)[:1]
        for index, operand in enumerate(given if isinstance(node, cst.Call | cst.Subscript) else ()):
            before = case.trace.at(operand, step).value if operand else None
            is_plain = not case.trace.events.called(step.time)
            if is_plain and isinstance(before, Array) and before.shape == after.shape and before != after:
                fault = FaultProperty.LAYOUT if before.dtype == after.dtype else FaultProperty.DTYPE
                yield LeftOut(case.site(node), is_argument=bool(index), fault=fault)


def lasting_changes(case: Case) -> Iterator[Cure]:
    """Make a new tensor where one that outlives the step is given another shape in place, again and again."""
    for step, _, changed in _calls(case, layers=False):
        if case.fault in changed and last_name(step.node).endswith("_") and case.fault is FaultProperty.SHAPE:
            yield OutOfPlace(case.site(step.node), fault=case.fault)


def _calls(case: Case, *, layers: bool) -> Iterator[tuple[Step, bool, list[FaultProperty]]]:
    """The library calls and slices from tensor to tensor, with the properties that each changes.

    The flag says that the tensor is the first argument, and not the receiver.
    """
    trace = case.trace
    for step in case.steps:
        node = step.node
        if not (trace and isinstance(step.value, Tensor) and step.is_seen) or TAKES_ONLY_THE_KIND.fullmatch(
            last_name(node)
        ):
            continue
        given: list[tuple[Node | None, bool]] = []
        if isinstance(node, cst.Call) and layers == isinstance(trace.at(node.func, step).value, Object):
            given = [(receiver(node), False), *((first, True) for first in positional(node)[:1])]
        elif isinstance(node, cst.Subscript | cst.Attribute) and not layers:
            are_masks = all(getattr(each.value, "dtype", "") == "bool" for each in trace.inputs(step)[1:])
            given = [(node.value, False)] if trace.inputs(step) and are_masks else []
        steps = ((trace.at(operand, step), is_argument) for operand, is_argument in given if operand)
        for operand, is_argument in [pair for pair in steps if isinstance(pair[0].value, Tensor)][:1]:
            yield step, is_argument, _changed(case, trace, operand, step)


def _changed(case: Case, trace: Trace, before: Step, after: Step) -> list[FaultProperty]:
    assert isinstance(before.value, Tensor) and isinstance(after.value, Tensor)
    changed = differences(before.value, after.value)
    if after.value.requires_grad and FaultProperty.GRADIENT in changed:
        changed.remove(FaultProperty.GRADIENT)  # to do without a graph would be an empty cure
    is_spoilt = unsoundness(trace, after) > unsoundness(trace, before)
    old, new = trace.range(before), trace.range(after)
    if old and new and not any(unsoundness(trace, operand) for operand in case.operands):
        is_spoilt |= (
            new[0] < 0 <= old[0] or old[1] <= 1 < new[1] or (not after.value.floating and new[1] > old[1])
        )
    return [*changed, FaultProperty.VALUES] if is_spoilt else changed
