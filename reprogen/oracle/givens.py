"""Follow what a failure turns on, such as an offset, a box's corners or a mask, to where it comes from.

To leave out the call that is given such a value cures the failure, and so may another size. Yet the line
to mend is as likely one that worked the value out.
"""

from collections import Counter
from collections.abc import Iterable

import libcst as cst

from ..model import Atom, Container, is_model_part, tensors
from ..syntax.tree import last_name
from .operations import given_to
from .origins import is_input
from .steps import Step
from .trace import Trace

_READS = ("float", "int", "item", "tolist")  # a tensor's values, as opposed to its sizes


def numbers_given(calls: Iterable[Step], trace: Trace) -> list[Step]:
    """The steps that make the plain numbers which these calls take, the nearest first."""
    found = list(calls)
    start = len(found)
    for step in found:
        found += [each for each in trace.needs(step) if _is_plain(each) and each not in found]
    return found[start:]


def moving(numbers: list[Step], trace: Trace) -> set[Step]:
    """Of those, the ones that add up turn by turn or are read from data, with the steps behind that data."""
    counts = Counter(step.node for step in numbers)
    sums = [step for step in numbers if counts[step.node] > 1 and _feeds_itself(step, trace)]
    reads = [step for step in numbers if isinstance(step.node, cst.Call) and last_name(step.node) in _READS]
    reads = [step for step in reads if trace.inputs(step)]
    return {*_with_their_data(reads, trace), *sums, *(set(numbers) & trace.ahead({*reads, *sums}))}


def selectors(calls: Iterable[Step], trace: Trace) -> set[Step]:
    """The masks and indices that these calls apply to their first tensor, with the steps behind them."""
    given = (trace.source(each) for call in calls for each in given_to(trace, call)[1:])
    return _with_their_data([each for each in given if not getattr(each.value, "floating", True)], trace)


def _with_their_data(steps: list[Step], trace: Trace) -> set[Step]:
    """Back to the inputs, or to the model."""
    found = list(steps)
    for step in found:
        given = () if is_input(trace, step) else trace.inputs(step)
        found += [each for each in given if not is_model_part(each.value) and each not in found]
    return set(found)


def _is_plain(step: Step) -> bool:
    if isinstance(step.value, Atom):
        return type(step.value.value) in (int, float)
    is_unseen = step.value is None  # as an assignment and a literal are
    is_a_list = isinstance(step.value, Container) and step.value.keys is None
    return is_unseen or (is_a_list and not (tensors(step.value) or is_model_part(step.value)))


def _feeds_itself(step: Step, trace: Trace) -> bool:
    return any(each.node is step.node for each in numbers_given([step], trace))
