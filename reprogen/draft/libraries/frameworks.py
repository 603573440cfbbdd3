"""Say in plain torch what a framework does on the user's behalf."""

import libcst as cst

from ...knowledge.adapters import known
from ...model import Tensor, is_model_part, tensors
from ...syntax import build
from ...syntax.program import Program
from ...syntax.tree import Expression, Node, Statement, dotted, last_name
from ..outside import Outside

_BACKWARD = known(lambda adapter: adapter.backward_methods)
_WRAPPING = known(lambda adapter: adapter.wrapping_methods)
_RUNS = known(lambda adapter: adapter.run_methods)
_LOADER_KEYWORDS = known(lambda adapter: adapter.loader_keywords)
_BATCH = known(lambda adapter: adapter.batch_parameters)


def plain_backward(program: Program, node: Node, outside: Outside) -> Expression | None:
    """`loss.backward()` for a call such as `accelerator.backward(loss)`; None for other code."""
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
    """The targets and arguments of a call such as `model, loader = x.prepare(model, loader)`, less data."""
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
    names = [param.name for param in program.find(cst.Param) if param.name.value.endswith(_BATCH)]
    times = {
        name: record.time for name in names if (record := program.mark(name).record) and tensors(record.value)
    }
    return max(times, key=times.__getitem__, default=None)


def starts_a_run(node: Node) -> bool:
    """Whether it is a call such as `trainer.fit(...)`."""
    return last_name(node) in _RUNS


def holds_the_loaders(argument: Node) -> bool:
    """Whether it is an argument of such a call that gives way to a plain loader."""
    return isinstance(argument, cst.Arg) and dotted(argument.keyword) in _LOADER_KEYWORDS
