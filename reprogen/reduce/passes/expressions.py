"""Replace an expression by one of its parts."""

from collections.abc import Iterator

import libcst as cst

from ...knowledge.torch_api import RESHAPES
from ...model import Atom, Container, Object, Record, Tensor, Value
from ...oracle.fault import FaultProperty
from ...oracle.judge import agree
from ...syntax import build
from ...syntax.prune import is_target
from ...syntax.tree import Comprehension, Expression, Node, Proposal, code_of, last_name, operands
from ..subject import Subject

_MAX_PARTS = 4
_NEUTRAL: dict[type, tuple[str, str]] = {
    **{cst.Add: ("0", "0"), cst.Subtract: ("", "0")},
    **{cst.Multiply: ("1", "1"), cst.FloorDivide: ("", "1")},
}


def unwrap_expressions(subject: Subject) -> Iterator[Proposal]:
    """Replace `f(g(x))` by `x` or `g(x)`, where these hold the same kind of value."""
    for node in subject.expressions:
        if is_target(subject.program, node) or isinstance(node, cst.BaseString | cst.StarredElement):
            continue
        if node in subject.open:
            if node not in subject.trial.stack:  # it never got the failing part's result
                yield from (
                    {node: part}
                    for part in map(_unstarred, operands(node))
                    if part in subject.open and not isinstance(part, cst.BaseString)
                )
            continue
        if subject.protection.is_anchored(node):
            continue
        value = subject.value(node)
        parts = [part for part in _parts(node) if _can_stand_in(subject, node, value, part)]
        if subject.is_discarded(node):
            parts = [part for part in _parts(node) if subject.tensor(part) or isinstance(part, cst.ListComp)]
        elif subject.is_run_for_effect(node):
            parts += [part for part in _parts(node) if isinstance(part, cst.Call) and subject.callee(part)][
                ::-1
            ]
        for part in parts[:_MAX_PARTS]:
            yield {node: part}
    for statement in subject.program.find(cst.Assign):
        if statement.value in subject.open or subject.is_run_for_effect(statement.value):
            yield {statement: cst.Expr(statement.value)}


def skip_steps(subject: Subject) -> Iterator[Proposal]:
    """Those of `unwrap_expressions` that should hold: each time, the part was just like the whole."""
    for changes in unwrap_expressions(subject):
        ((node, part),) = changes.items()
        whole, inner = (
            subject.records.get(node),
            subject.records.get(part) if isinstance(part, Node) else None,
        )
        if whole is None or inner is None or _looks(whole) == _looks(inner):
            yield changes


def _looks(record: Record) -> object:
    if record.kinds:
        return {(kind.shape, kind.dtype, kind.contiguous) for kind in record.kinds}
    return record.value, record.changed and record.earlier


def drop_neutral_operands(subject: Subject) -> Iterator[Proposal]:
    """Replace `0 + n`, `n - 0` and `1 * n` by `n`."""
    for node in subject.program.find(cst.BinaryOperation):
        left, right = _NEUTRAL.get(type(node.operator), ("", ""))
        if code_of(node.left) == left or code_of(node.right) == right:
            yield {node: node.right if code_of(node.left) == left else node.left}


def sum_the_loss(subject: Subject) -> Iterator[Proposal]:
    """Replace a loss that only has to start a backward pass by `.sum()`."""
    if subject.cause.fault is FaultProperty.SHAPE and last_name(subject.failing) == "backward":
        return
    if subject.cause.fault is FaultProperty.VALUES and ".step(" in subject.program.code:
        return  # training on another loss would go wrong for another reason
    for node in subject.expressions:
        loss = subject.tensor(node)
        in_graph = not subject.cause.lacks_gradient
        if (
            loss
            and loss.floating
            and loss.computed == in_graph
            and not loss.shape
            and last_name(node) not in ("sum", "mean")
        ):
            parts = [
                p
                for p in _parts(node)
                if (t := subject.tensor(p)) and t.floating and t.computed == in_graph and t.shape
            ]
            for part in parts[:_MAX_PARTS]:
                yield {node: build.expression("it.sum()", subject.program.marks.carry, it=part)}


def _unstarred(part: Expression) -> Expression:
    return part.value if isinstance(part, cst.StarredElement) else part


def _parts(node: Node) -> list[Expression]:
    """All the expressions inside, the deepest first."""
    if isinstance(node, Comprehension | cst.Lambda):
        return []
    direct = operands(node)
    return [inner for part in direct for inner in _parts(part)] + direct


def _can_stand_in(subject: Subject, node: Expression, value: Value | None, part: Expression) -> bool:
    other = subject.value(part)
    match value, other:
        case Tensor(), Tensor():
            if subject.cause.fault is FaultProperty.GRADIENT and value.requires_grad != other.requires_grad:
                return False
            if value.parameter != other.parameter and isinstance(node, cst.Call):
                return False
            return agree(subject.cause, value, other) and not _would_adapt(subject, node, part)
        case Object(), Object() if value.cls.is_layer and other.cls.is_layer:
            if isinstance(node, cst.Subscript):  # a slice of a list of layers
                return value.cls == other.cls and value.cls.name == "ModuleList"
            # `model.to(device)` returns the model, and a wrapper may be as good as what it wraps.
            return isinstance(node, cst.Call) and (
                value.serial == other.serial or _is_only_argument(node, part)
            )
        case Atom(), Atom() if (
            isinstance(node, cst.Call) and value.value is not None
        ):  # as `default(None, 64)` picks an argument
            is_own = subject.definition(subject.value(node.func)) is not None
            return is_own and value == other and subject.program.parent[subject.program.parent[part]] is node
        case Container(), Container() | Tensor():
            return value == other and isinstance(node, cst.Call | cst.BinaryOperation)
    return False


def _would_adapt(subject: Subject, node: Expression, part: Expression) -> bool:
    """A slice or reshape that changes nothing at the failure may be needed once the sizes are fixed."""
    program = subject.program
    if subject.cause.fault is not FaultProperty.SHAPE or program.statement_of(node) not in subject.open:
        return False
    between = [
        outer for outer in program.ancestors(part) if outer is node or node in program.ancestors(outer)
    ]
    return any(isinstance(outer, cst.Subscript) or last_name(outer) in RESHAPES for outer in between)


def _is_only_argument(call: cst.Call, part: Expression) -> bool:
    positional = [argument.value for argument in call.args if not argument.keyword]
    return positional == [part]
