"""Work out which values carry a fault to the failure, and which code must stay although no cure is there."""

from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from ..knowledge.torch_errors import OUT_OF_RANGE
from ..model import Atom, Object, Tensor
from ..syntax.calls import receiver
from ..syntax.tree import Node, last_name, operands
from .cause import Cause
from .cures import Converted, Cure, LeftOut, OneTurn, PlainValues, Replaced, Resized
from .fault import FaultProperty
from .kinds.mismatch import compares_results
from .messages import clashing_sizes
from .origins import carriers, is_input, shape_of
from .steps import Step
from .suspects import Case
from .trace import Trace


def with_its_path(cause: Cause, case: Case) -> Cause:
    """The cause with its `path`, `anchors` and `inputs`."""
    trace, program = case.trace, case.program
    cause = replace(cause, is_a_check=compares_results(case.trial))
    of_data = [node for cure in cause.cures if _changes_data(cure) for node in cure.nodes(program)]
    inputs = [program.mark(node) for node in of_data if program.mark(node).origin]
    if trace is None:
        is_known = cause.is_found and bool(inputs)
        return replace(cause, inputs=tuple(inputs), path=frozenset() if is_known else None)
    held = held_by(cause, trace)
    anchors = (
        [*_chained(cause, case)]
        if is_at_a_call(cause)
        else [*_picked_layers(case), *_worked_out(cause, case)]
    )
    if cause.is_a_check:
        anchors += _of_one_side(case, trace)
    inputs += [program.mark(step.node) for step in held if is_input(trace, step)]
    steps = held | trace.ahead({step for cure in cause.cures for step in steps_of(cure, trace)})
    return replace(
        cause,
        anchors=tuple(map(case.site, dict.fromkeys(anchors))),
        path=None
        if held == set(trace.slice)
        else {program.mark(step.node) for step, source in trace.sources.items() if source in steps},
        inputs=tuple(inputs),
    )


def held_by(cause: Cause, trace: Trace) -> set[Step]:
    """The steps that may hold the fault, or the other party of a clash, and that no cure lies before."""
    if cause.is_a_check or not cause.is_found or all(isinstance(cure, OneTurn) for cure in cause.cures):
        return set(trace.slice)
    if (
        len(cause.cures) == 1
        and isinstance(cause.cures[0], PlainValues)
        and OUT_OF_RANGE.search(cause.message)
    ):
        sizes = {
            size
            for step in trace.inputs(trace.failing)
            if getattr(step.value, "floating", False)
            for size in shape_of(step)[1:2]
        }
        return set(carriers(trace, sizes)) if sizes else set()
    if is_at_a_call(cause) or cause.fault is not FaultProperty.SHAPE:
        return set()
    return set(carriers(trace, set(clashing_sizes(cause.message))))


def steps_of(cure: Cure, trace: Trace) -> list[Step]:
    """The steps of the slice whose values the cure changes, the earliest first."""
    nodes = {trace.program.mark(node) for node in cure.nodes(trace.program)}
    steps = {step: step for step in trace.slice} | trace.sources
    found = {made for step, made in steps.items() if trace.program.marks.get(step.node) in nodes}
    return sorted(found, key=lambda step: step.time)


def _changes_data(cure: Cure) -> bool:
    is_an_input = isinstance(cure, Converted) and cure.site.mark.stands_for is not None
    return isinstance(cure, PlainValues | Resized) or (
        is_an_input and cure.fault in (FaultProperty.SHAPE, FaultProperty.VALUES)
    )


def is_at_a_call(cause: Cause) -> bool:
    """Whether the first cure takes the fault away where it arises, and does not just fit a size to it."""
    return cause.is_found and not isinstance(cause.cures[0], Replaced | Resized | OneTurn)


def _chained(cause: Cause, case: Case) -> Iterator[Node]:
    """The methods that are called before a needless one in the same expression. They may belong with it."""
    for node in (
        node for cure in cause.cures if isinstance(cure, LeftOut) for node in cure.nodes(case.program)
    ):
        while isinstance(node, cst.Call) and isinstance(inner := receiver(node), cst.Call):
            if not case.trial.tensor(receiver(node := inner)):
                break
            yield node


def _worked_out(cause: Cause, case: Case) -> Iterator[Node]:
    """The product behind a size that the error quotes. Without a cure, any of its parts may be wrong."""
    for step in case.steps if not cause.is_found else ():
        is_quoted = isinstance(step.value, Atom) and cause.shows(step.value.value)
        if (
            is_quoted
            and isinstance(step.node, cst.BinaryOperation)
            and isinstance(step.node.operator, cst.Multiply)
        ):
            yield step.node
            return


def _picked_layers(case: Case) -> Iterator[Node]:
    """A slice of a `Sequential` chooses the layers that run. It stays, with all that it chose from."""
    trial = case.trial
    for pick in case.program.find(cst.Subscript):
        whole, part = trial.value(pick.value), trial.value(pick)
        if not (
            isinstance(pick.slice[0].slice, cst.Slice)
            and isinstance(whole, Object)
            and isinstance(part, Object)
        ):
            continue
        if whole.cls.role == "sequential":
            yield pick
            for call in case.program.find(cst.Call):
                made = trial.value(call)
                if (
                    isinstance(made, Object)
                    and made.serial == whole.serial
                    and last_name(call) == "Sequential"
                ):
                    yield from (argument.value for argument in call.args)


def _of_one_side(case: Case, trace: Trace) -> Iterator[Node]:
    """The calls that only one side of a check makes. Without one, the sides would differ for a new reason."""
    sides = [set(trace.behind(step)) for step in sides_of(trace)]
    nodes = [{step.node for step in side} for side in sides]
    shared = set.intersection(*nodes) if len(nodes) > 1 else set()
    for step in case.steps:
        is_an_effect = (
            isinstance(step.node, cst.Call)
            and not isinstance(step.value, Tensor | None)
            and trace.is_effect(step)
        )
        computes = isinstance(step.value, Tensor) and isinstance(
            step.node, cst.Call | cst.BinaryOperation | cst.UnaryOperation
        )
        if is_an_effect or (computes and step.node not in shared and operands(step.node)):
            yield step.node


def sides_of(trace: Trace) -> list[Step]:
    """The results that a check compares: the first two tensors that lie behind it."""
    step = trace.failing
    while len(given := trace.inputs(step)) == 1:
        step = given[0]
    return given[:2]
