"""Work out which values carry a fault to the failure."""

from ..knowledge.torch_errors import OUT_OF_RANGE
from .cause import Cause
from .cures import (
    Converted,
    Cure,
    Edit,
    LeftOut,
    OneReplica,
    OneTurn,
    PlainValues,
    Replaced,
    Resized,
    WithOption,
)
from .fault import FaultProperty
from .givens import moving, numbers_given, selectors
from .messages import clashing_sizes
from .origins import carriers, shape_of
from .steps import Step
from .trace import Trace


def held_by(cause: Cause, trace: Trace) -> set[Step]:
    """The steps that may hold the fault, or the other party of a clash, and that no cure lies before."""
    return _tensors_held(cause, trace) | worked_out(cause, trace)


def worked_out(cause: Cause, trace: Trace) -> set[Step]:
    """The steps behind the suspect numbers that move, and behind the masks that a needless call takes."""
    needless = [cure for cure in cause.cures[:1] if isinstance(cure, LeftOut)]
    calls = [step for cure in needless for step in steps_of(cure, trace)]
    return moving(suspect_numbers(cause, trace), trace) | selectors(calls, trace)


def suspect_numbers(cause: Cause, trace: Trace) -> list[Step]:
    """Those that a needless call takes or, without a cure at a call, those that the failing one does."""
    if cause.is_found and isinstance(cause.cures[0], LeftOut):
        return numbers_given(steps_of(cause.cures[0], trace), trace)
    return [] if is_at_a_call(cause) or cause.is_a_check else numbers_given([trace.failing], trace)


def _tensors_held(cause: Cause, trace: Trace) -> set[Step]:
    if cause.is_a_check or cause.is_open or all(isinstance(cure, OneReplica) for cure in cause.cures):
        return set(trace.slice)
    if [type(cure) for cure in cause.cures] == [PlainValues] and OUT_OF_RANGE.search(cause.message):
        scores = (step for step in trace.inputs(trace.failing) if getattr(step.value, "floating", False))
        classes = {size for step in scores for size in shape_of(step)[1:2]}
        return set(carriers(trace, classes)) if classes else set()
    if indices := computed_indices(cause, trace):
        return indices
    if is_at_a_call(cause) or cause.fault is not FaultProperty.SHAPE:
        return set()
    return set(carriers(trace, set(clashing_sizes(cause.message))))


def computed_indices(cause: Cause, trace: Trace) -> set[Step]:
    """The tensors behind an index out of range: the other party, where the only cure is a larger table."""
    if not (all(isinstance(cure, Replaced) for cure in cause.cures) and OUT_OF_RANGE.search(cause.message)):
        return set()
    found = [step for step in trace.inputs(trace.failing) if not getattr(step.value, "floating", True)]
    for step in found:
        found += [each for each in trace.inputs(step) if each not in found]
    return set(found)


def steps_of(cure: Cure, trace: Trace) -> list[Step]:
    """The steps of the slice whose values the cure changes, the earliest first."""
    nodes = {trace.program.mark(node) for node in cure.nodes(trace.program)}
    steps = {step: step for step in trace.slice} | trace.sources
    found = {made for step, made in steps.items() if trace.program.marks.get(step.node) in nodes}
    return sorted(found, key=lambda step: step.time)


def changes_data(cure: Cure) -> bool:
    """Whether it gives an input other values or another shape."""
    is_an_input = isinstance(cure, Converted) and cure.site.mark.stands_for is not None
    return isinstance(cure, PlainValues | Resized) or (
        is_an_input and cure.fault in (FaultProperty.SHAPE, FaultProperty.VALUES)
    )


def is_at_a_call(cause: Cause) -> bool:
    """Whether the first cure takes the fault away where it arises, and does not just fit a size to it."""
    return cause.is_found and not (
        reshapes(cause) or isinstance(cause.cures[0], Replaced | Resized | OneTurn)
    )


def reshapes(cause: Cause) -> bool:
    """Whether the first cure changes how the user's code arranges a tensor's axes."""
    first = cause.cures[0] if cause.is_found else None
    is_of_axes = isinstance(first, Converted | WithOption) and first.fault is FaultProperty.SHAPE
    return is_of_axes and isinstance(first, Edit) and not first.site.mark.stands_for
