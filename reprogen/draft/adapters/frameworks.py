"""What Lightning and accelerate do on the user's behalf, said in plain torch."""

import libcst as cst

from ...model import Tensor, is_model_part, tensors
from ...syntax import build
from ...syntax.program import Program
from ...syntax.tree import Expression, Node, Statement, last_name
from ..outside import Outside

_BACKWARD = ("backward", "manual_backward")
_WRAPPING = ("prepare", "prepare_model", "prepare_optimizer", "prepare_scheduler", "setup", "setup_module")


def plain_backward(program: Program, node: Node, outside: Outside) -> Expression | None:
    """`accelerator.backward(loss)` is `loss.backward()`."""
    if not (isinstance(node, cst.Call) and last_name(node) in _BACKWARD and node.args):
        return None
    if not (
        outside.has(program.recorded(node.func)) and isinstance(program.recorded(node.args[0].value), Tensor)
    ):
        return None
    return build.call(
        build.expression("it.backward", program.marks.carry, it=node.args[0].value), node.args[1:]
    )


def unwrapped(
    program: Program, statement: Statement, outside: Outside
) -> list[tuple[Expression, Expression]] | None:
    """For `model, loader = accelerator.prepare(model, loader)`: targets and arguments, less the data."""
    match statement:
        case cst.Assign([cst.AssignTarget(target)], cst.Call(function, given)) if last_name(
            function
        ) in _WRAPPING and outside.has(program.recorded(function)):
            targets = (
                [element.value for element in target.elements] if isinstance(target, cst.Tuple) else [target]
            )
            pairs = zip(targets, (argument.value for argument in given), strict=False)
            return [(name, value) for name, value in pairs if is_model_part(program.recorded(value))]
    return None


def last_batch(program: Program) -> cst.Name | None:
    """The parameter in which a callback last got data."""
    names = [param.name for param in program.find(cst.Param) if param.name.value.endswith("batch")]
    times = {
        name: record.time for name in names if (record := program.mark(name).record) and tensors(record.value)
    }
    return max(times, key=times.__getitem__, default=None)
