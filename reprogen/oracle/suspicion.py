"""Choose the operations that stay because no cure has cleared them.

| What the cures show | What stays |
| --- | --- |
| Where the fault arises | Nothing more |
| That other data or sizes would fit | Of the lineage: slices, stray writes, and what is made of that data |
| Nothing, or that an earlier turn has a part | The lineage, with its numbers, tests, callers and options |
"""

from collections.abc import Iterator

import libcst as cst

from ..syntax.tree import Node, last_name
from .cause import Cause
from .fault import OF_VALUES, FaultProperty, traits_of
from .lineage import Lead, Lineage
from .oracle import Oracle
from .path import changes_data, is_at_a_call, reshapes, steps_of
from .suspects import Case
from .trace import Trace
from .trial import Trial

_NEAREST = 16
_MAX_STATEMENTS = 120  # in a longer program, most tests and numbers on the way are a library's options
_DEPTH = 6  # operations on any one way back


def lineage_of(cause: Cause, case: Case, trace: Trace, depth: int = _DEPTH) -> Lineage | None:
    """None where a cure shows the fault, and for a check, whose sides stay anyway."""
    is_shown = (is_at_a_call(cause) and not changes_data(cause.cures[0])) or reshapes(cause)
    if not cause.is_open and (is_shown or cause.is_a_check):
        return None
    is_wide = cause.is_open and len(case.program.statements) <= _MAX_STATEMENTS
    return Lineage(case, cause.fault, _leads(cause, case, trace), depth, is_wide=is_wide)


def suspected(cause: Cause, lineage: Lineage, trace: Trace) -> Iterator[Node]:
    """Its nearest operations, and their options."""
    found, is_wide, is_of_values = lineage.operations, lineage.is_wide, cause.fault in OF_VALUES
    if is_of_values and not cause.is_open and changes_data(cause.cures[0]):
        changed = trace.ahead(set(steps_of(cause.cures[0], trace)))
        found = {node: step for node, step in found.items() if step in changed}
    for node in [node for node in found if node is not trace.failing.node][:_NEAREST]:
        if last_name(node) != "register_buffer":  # which may become an assignment
            yield node
        if isinstance(node, cst.Call) and (is_wide or is_of_values):
            yield from (argument for argument in node.args if argument.keyword)


def leads_to_the_failure(cause: Cause, trial: Trial, oracle: Oracle) -> bool:
    """Whether the suspects still have a part in it. An edit may leave one to run for nothing."""
    trace = oracle.trace(trial)
    lineage = lineage_of(cause, Case(trial, trace, cause.fault), trace, 2 * _DEPTH) if trace else None
    return lineage is not None and cause.suspects <= lineage.marks


def _leads(cause: Cause, case: Case, trace: Trace) -> Iterator[Lead]:
    """The error's words are only a hint, so without any cure the values of indices and masks count too."""
    traits = frozenset(trait for step in case.operands for trait in traits_of(step.value, cause.fault))
    quoted = frozenset(case.quoted if cause.fault is FaultProperty.SHAPE else ())
    yield Lead(trace.failing, (quoted if quoted & traits else traits | quoted) if traits else None)
    if not cause.cures:
        yield from (Lead(step) for step in case.operands if not getattr(step.value, "floating", True))
