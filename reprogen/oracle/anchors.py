"""Work out which code must stay although no cure is there, and complete the cause with that."""

import re
from collections.abc import Iterator
from dataclasses import replace

import libcst as cst

from ..knowledge.torch_api import MOVES
from ..model import Atom, Object, Tensor
from ..syntax.calls import keywords, receiver
from ..syntax.program import Mark
from ..syntax.tree import Node, code_of, last_name
from .callbacks import calling_back
from .cause import Cause
from .cures import LeftOut, Renamed
from .fault import OF_VALUES, FaultProperty
from .kinds import kind_of
from .kinds.mismatch import Mismatch
from .operations import is_an_operation
from .origins import is_input, unsoundness
from .path import (
    changes_data,
    computed_indices,
    held_by,
    is_at_a_call,
    reshapes,
    steps_of,
    suspect_numbers,
    worked_out,
)
from .steps import Step
from .suspects import Case
from .suspects.names import misspellings
from .suspicion import lineage_of, suspected
from .trace import Trace

_MEASURING_STEPS = 6  # as in `(a - b).abs().max()`
_MEASURES = re.compile("close|equal|^eq$|dist|loss|similar")
_OPERATIONS = (cst.Call, cst.BinaryOperation, cst.UnaryOperation)


def with_its_path(cause: Cause, case: Case) -> Cause:
    """The cause with its `path`, `anchors` and `inputs`."""
    trace, program, sides = case.trace, case.program, _sides(case)
    is_a_check = bool(sides) or isinstance(kind_of(case.error), Mismatch)
    of_data = [node for cure in cause.cures if changes_data(cure) for node in cure.nodes(program)]
    inputs = [program.mark(node) for node in of_data if program.mark(node).origin]
    cause = replace(cause, is_a_check=is_a_check, inputs=tuple(inputs))
    if trace is None:
        return replace(cause, path=frozenset()) if cause.is_found and inputs else cause
    held, marks = held_by(cause, trace), (program.mark(step.node) for step in trace.slice)
    in_doubt = {program.mark(step.node) for step in suspect_numbers(cause, trace)}
    numbers = [mark for mark in marks if mark.derived and _may_be_wrong(mark, cause, in_doubt)]
    steps = held | trace.ahead({step for cure in cause.cures for step in steps_of(cure, trace)})
    path = {program.mark(step.node) for step, source in trace.sources.items() if source in steps}
    path |= {program.mark(call.node) for call in _returning(trace, held)}
    stand_ins = [*(program.mark(step.node) for step in held if is_input(trace, step)), *numbers]
    lineage = lineage_of(cause, case, trace)
    anchors = [
        *_anchors(cause, case, trace, sides),
        *calling_back(cause, case, lineage.marks if lineage else set()),
    ]
    if lineage:
        anchors += suspected(cause, lineage, trace)
        stand_ins = [mark for mark in stand_ins if cause.is_found or mark in lineage.marks]
        suspects = {program.mark(node) for node in anchors if node in lineage.operations and lineage.is_wide}
        cause = replace(cause, suspects=suspects)
    return replace(
        cause,
        anchors=tuple(map(case.site, dict.fromkeys(anchors))),
        refused=() if cause.is_found or cause.fault not in OF_VALUES else _stand_ins(case.operands, trace),
        path=None if held == set(trace.slice) else path,
        inputs=() if reshapes(cause) else (*inputs, *stand_ins),
    )


def _stand_ins(steps: list[Step], trace: Trace) -> tuple[Mark, ...]:
    marks = (trace.program.mark(step.node) for step in steps)
    return tuple(mark for mark in marks if mark.stands_for or mark.plants_in)


def _may_be_wrong(literal: Mark, cause: Cause, suspects: set[Mark]) -> bool:
    """A size that fits is no proof against a number that moved during the run, such as a pointer."""
    number = literal.origin
    if number is None or not cause.is_found:
        return number is not None
    is_a_count = number.record and number.record.changed and isinstance(number.record.value, Atom)
    return bool(is_a_count and (literal in suspects or not is_at_a_call(cause)))


def _returning(trace: Trace, steps: set[Step]) -> Iterator[Step]:
    """The calls of the user's code that return one of these tensors. Its later uses do not lead to them."""
    frames = list({step.frame for step in steps})
    for frame in frames:
        if (call := trace.caller(frame)) and call.is_seen and trace.source(call) in steps:
            frames += [call.frame] * (call.frame not in frames)
            yield call


def _anchors(cause: Cause, case: Case, trace: Trace, sides: list[Step]) -> list[Node]:
    anchors = list(_chained(cause, case) if is_at_a_call(cause) else _picked_layers(case))
    anchors += _of_one_side(case, trace, sides) if cause.is_a_check else ()
    anchors += _working_out(cause, case, trace)
    return [*anchors, *_failing_to_move(cause, case), *_quoted(case), *_spoiling(case), *_meant(cause, case)]


def _working_out(cause: Cause, case: Case, trace: Trace) -> Iterator[Node]:
    """What makes the numbers and masks that a cure leaves in doubt, and the flags behind a stray index."""
    for step in sorted(worked_out(cause, trace), key=lambda step: step.time):
        if case.is_users(step.node) and case.program.mark(step.node).line and is_an_operation(trace, step):
            yield step.node
    for step in computed_indices(cause, trace) if cause.is_found else ():
        if isinstance(step.node, cst.Call) and not is_input(trace, step):
            yield from (flag for flag in keywords(step.node).values() if last_name(flag) in ("True", "False"))


def _meant(cause: Cause, case: Case) -> Iterator[Node]:
    """The definitions that a name in the error, or a misspelt one, stands for."""
    meant = {cure.name for cure in cause.cures if isinstance(cure, Renamed)}
    meant.update(re.findall(r"has no attribute '(\w+)'", cause.message))  # a property that fails inside
    names = (each.name.value for each in case.program.definitions if not cause.is_found)
    meant.update(name for _, name in misspellings(cause.message, names))
    return (each for each in case.program.definitions if each.name.value in meant)


def _quoted(case: Case) -> Iterator[Node]:
    """The class that holds the line which a post's traceback quotes, so that its author knows that again."""
    program, prepared = case.program, case.program.marks.prepared
    for node in case.trial.stack if prepared else ():
        mark, home = program.mark(node), program.enclosing(node, cst.ClassDef)
        if home and prepared and not mark.file and mark.line in prepared.quoted:
            yield home


def _failing_to_move(cause: Cause, case: Case) -> Iterator[Node]:
    """The move that missed a tensor: a helper's that goes by type, or a model's with a plain container."""
    program = case.program
    for step in case.steps if cause.fault is FaultProperty.DEVICE else ():
        if isinstance(step.node, cst.Call) and last_name(step.node) in MOVES and step.node in program.parent:
            home = program.enclosing(step.node, cst.FunctionDef)
            is_choosy = home and re.search("isinstance|is_tensor|hasattr", code_of(home))
            yield from [step.node] if is_choosy else ()
    cures = (cure for cure in cause.cures[:1] if cure.fault is FaultProperty.DEVICE)
    for node in (node for cure in cures for node in cure.nodes(program)):
        if (home := program.enclosing(node, cst.FunctionDef)) and home.name.value == "__init__":
            holders = (cst.List, cst.Dict, cst.ListComp, cst.DictComp)
            yield from (outer for outer in program.ancestors(node) if isinstance(outer, holders))
            moves = (call for call in program.find(cst.Call) if last_name(call) in MOVES)
            yield from (call for call in moves if isinstance(case.trial.value(call), Object))


def _chained(cause: Cause, case: Case) -> Iterator[Node]:
    """The methods that are called before a needless one in the same expression. They may belong with it."""
    needless = (cure for cure in cause.cures if isinstance(cure, LeftOut))
    for node in [node for cure in needless for node in cure.nodes(case.program)]:
        while isinstance(node, cst.Call) and isinstance(inner := receiver(node), cst.Call):
            if not case.trial.tensor(receiver(node := inner)):
                break
            yield node


def _spoiling(case: Case) -> Iterator[Node]:
    """The operations that make the first infinity or NaN. A later one could make its own."""
    trace = case.trace
    if trace and (trace.updates or any(unsoundness(trace, operand) for operand in case.operands)):
        for step in (step for step in case.steps if isinstance(step.node, _OPERATIONS)):
            given = [unsoundness(trace, each) for each in trace.inputs(step)]
            yield from [step.node] if given and unsoundness(trace, step) > max(given) else ()


def _picked_layers(case: Case) -> Iterator[Node]:
    """A slice of a `Sequential` chooses the layers that run. It stays, with those and their calls."""
    stacks = {
        made.serial: call
        for call in case.program.find(cst.Call)
        if last_name(call) == "Sequential" and isinstance(made := case.trial.value(call), Object)
    }
    for pick in case.program.find(cst.Subscript):
        whole = case.trial.value(pick.value)
        if (
            isinstance(pick.slice[0].slice, cst.Slice)
            and isinstance(whole, Object)
            and whole.serial in stacks
        ):
            layers = [argument.value for argument in stacks[whole.serial].args]
            serials = {made.serial for made in map(case.trial.value, layers) if isinstance(made, Object)}
            yield from (pick, *layers)
            for call in case.program.find(cst.Call):
                callee = case.trial.value(call.func)
                yield from [call] if isinstance(callee, Object) and callee.serial in serials else ()


def _sides(case: Case) -> list[Step]:
    """The two results that a failing check compares, itself or through a measure of their difference."""
    trace = case.trace
    if trace is None or not (case.trial.checks or isinstance(kind_of(case.error), Mismatch)):
        return []
    step = trace.failing
    for _ in range(_MEASURING_STEPS):
        if len(given := trace.inputs(step)) != 1:
            is_a_difference = isinstance(getattr(step.node, "operator", None), cst.Subtract)
            is_a_comparison = isinstance(step.node, cst.Comparison) or _MEASURES.search(last_name(step.node))
            return given[:2] if step is trace.failing or is_a_difference or is_a_comparison else []
        step = given[0]
    return []


def _of_one_side(case: Case, trace: Trace, sides: list[Step]) -> Iterator[Node]:
    """The steps that only one side takes. Without one, the sides would differ for a new reason."""
    nodes = [{step.node for step in trace.behind(side)} for side in sides]
    shared = set.intersection(*nodes) if len(nodes) > 1 else set()
    for step in (step for step in trace.slice if step.node in case.program.parent):
        computes = isinstance(step.node, _OPERATIONS) and isinstance(step.value, Tensor)
        if trace.is_effect(step) or (computes and step.node not in shared and not is_input(trace, step)):
            yield step.node
