"""Follow a faulty property back through a trace, to where it first appears."""

import math
from collections.abc import Set

from ..knowledge.torch_api import TAKES_ONLY_THE_KIND
from ..model import Atom, Tensor
from ..syntax.tree import last_name
from .fault import FaultProperty, differences
from .steps import Step
from .trace import Trace


def origin(trace: Trace, step: Step, fault: FaultProperty) -> Step:
    """The first of the tensors that handed this property on to the step's."""
    return handed_on(trace, step, fault)[0]


def handed_on(trace: Trace, step: Step, fault: FaultProperty) -> list[Step]:
    """All of those and the step itself, the earliest first. Values go with their dtype."""
    tensor, way = step.value, [step]
    same = FaultProperty.DTYPE if fault is FaultProperty.VALUES else fault

    def has_it(other: Step) -> bool:
        assert isinstance(tensor, Tensor) and isinstance(other.value, Tensor)
        return other not in way and same not in differences(other.value, tensor)

    while not (TAKES_ONLY_THE_KIND.fullmatch(last_name(way[-1].node)) or is_input(trace, way[-1])):
        if (earlier := next(filter(has_it, trace.inputs(way[-1])), None)) is None:
            break
        way.append(earlier)
    return way[::-1]


def carriers(trace: Trace, sizes: Set[int]) -> list[Step]:
    """The tensors that bring these sizes to the failing call, back to where the sizes are defined."""
    given = trace.inputs(trace.failing)
    named = [(step, frozenset(sizes & set(shape_of(step)))) for step in given]
    pending = [pair for pair in named if pair[1]] or [(step, frozenset(shape_of(step))) for step in given]
    for step, wanted in pending:
        inputs = [] if is_input(trace, step) else trace.inputs(step, sizes_too=True)
        made = wanted - {size for each in inputs for size in shape_of(each)} - sizes_stated(trace, step)
        left = set(wanted)
        for each in inputs:  # the first that has a size gave it, and the others only agree
            shape = frozenset(shape_of(each))
            is_a_weight = each is not inputs[0] and getattr(each.value, "parameter", False)
            carried = shape & left | (
                shape - set(shape_of(step)) if made and not is_a_weight else frozenset()
            )
            left -= shape
            if carried and (each, carried) not in pending:
                pending.append((each, carried))
    return list(dict.fromkeys(step for step, _ in pending))


def sizes_stated(trace: Trace, step: Step) -> set[object]:
    """The plain numbers given to a call, or to the constructor of the layer that it calls."""
    needs = [each for each in trace.needs(step) if not isinstance(each.value, Tensor)]
    needs += [inner for each in needs if not isinstance(each.value, Atom) for inner in trace.needs(each)]
    return {
        each.value.value
        for each in needs
        if isinstance(each.value, Atom) and not trace.inputs(each, sizes_too=True)
    }


def shape_of(step: Step) -> tuple[int, ...]:
    """Its tensor's shape; empty for any other value."""
    return step.value.shape if isinstance(step.value, Tensor) else ()


def is_input(trace: Trace, step: Step) -> bool:
    """Whether it is a random tensor that stands for one of the user's."""
    return trace.program.mark(step.node).stands_for is not None


def unsoundness(trace: Trace, step: Step) -> int:
    """2 if its tensor has a NaN, 1 if it has only infinities, which masks have too, and otherwise 0."""
    ends = trace.range(step) or ()
    return 2 if any(map(math.isnan, ends)) else int(any(map(math.isinf, ends)))
