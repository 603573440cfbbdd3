"""Tell the steps that compute something from those that hand a value on, or call the user's code."""

import libcst as cst

from ..knowledge.torch_api import PLUMBING
from ..model import Definition, Object, Value, tensors
from ..syntax.calls import receiver
from ..syntax.prune import is_target
from ..syntax.tree import Node, find, last_name
from .steps import Step
from .trace import Trace


def is_an_operation(trace: Trace, step: Step) -> bool:
    """Whether it is an operator, a slice or a library's call. To build or to call a layer is none."""
    match node := step.node:
        case cst.Call():
            callee = _callee(trace, step)
            is_special = callee and (callee.role or callee.module == "__main__")
            return not (is_special or last_name(node) in PLUMBING)
        case cst.Subscript():
            return is_a_slice(node) and not is_target(trace.program, node)
        case cst.UnaryOperation(expression=operand):
            return not isinstance(operand, cst.BaseNumber)
    return isinstance(node, cst.AugAssign | cst.BinaryOperation | cst.Comparison)


def is_a_slice(node: Node) -> bool:
    """Whether it is a subscript with a range."""
    return isinstance(node, cst.Subscript) and any(find(part, cst.Slice) for part in node.slice)


def is_learnt(trace: Trace, step: Step) -> bool:
    """Whether a library's layer made its tensor with weights, which hide the values that came before."""
    layer = _called(trace, step) if tensors(step.value) else None
    built = trace.events.objects.get(layer.serial or 0) if isinstance(layer, Object) else None
    return bool(built and built.has_parameters)


def calls_own_code(trace: Trace, step: Step, *, as_a_stack: bool = True) -> bool:
    """Whether it calls a function or an object of the user's or, `as_a_stack`, a `Sequential`."""
    callee = _callee(trace, step)
    is_a_stack = (
        as_a_stack and isinstance(_called(trace, step), Object) and callee and callee.role == "sequential"
    )
    is_own = is_a_stack or (callee and callee.module == "__main__")
    return bool(is_own and trace.events.called(step.time, step.frame))


def given_to(trace: Trace, step: Step, *, with_results: bool = True) -> list[Step]:
    """Its items or operands, with a method's object in the method's place, and its callbacks' results."""
    parts, owner = trace.parts(step), receiver(step.node) if isinstance(step.node, cst.Call) else None
    if owner and parts and isinstance(parts[0].value, Definition) and not trace.program.scopes.path(owner):
        parts[0] = trace.at(owner, step)
    return [*trace.items(step), *parts, *(trace.callback_results(step) if with_results else ())]


def _called(trace: Trace, step: Step) -> Value | None:
    return trace.at(step.node.func, step).value if isinstance(step.node, cst.Call) else None


def _callee(trace: Trace, step: Step) -> Definition | None:
    called = _called(trace, step)
    return called.cls if isinstance(called, Object) else called if isinstance(called, Definition) else None
