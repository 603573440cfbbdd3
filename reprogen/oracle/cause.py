"""What is known of a draft's fault."""

import re
from dataclasses import dataclass, replace

import libcst as cst

from ..knowledge import torch_errors
from ..model import Tensor
from ..syntax.program import Mark, Program
from ..syntax.prune import is_target
from ..syntax.tree import Expression, Node, operands
from ..synth.edge_values import without_edge_values
from .fault import FaultProperty
from .intervention import Intervention
from .messages import numbers_in
from .trial import Trial


@dataclass(frozen=True)
class Cause:
    """The faulty property, the operands that have it, and an intervention that cures the failure."""

    fault: FaultProperty
    message: str
    culprits: tuple[Tensor, ...] = ()  # the operands that a cure was found for
    innocent: frozenset[Mark] = frozenset()  # the failing call's other operands
    cure: Intervention | None = None
    planted: bool = False  # the failure goes when the planted edge values and the recorded scale do

    @property
    def is_wiring(self) -> bool:
        """Whether the fault lies in how the graph is wired, whatever the shapes along it."""
        return self.fault is FaultProperty.GRADIENT and bool(re.search(torch_errors.WIRING, self.message))

    @property
    def lacks_gradient(self) -> bool:
        """Whether the failing tensor is not part of any graph."""
        return self.fault is FaultProperty.GRADIENT and bool(
            re.search(torch_errors.NO_GRADIENT, self.message)
        )

    def shows(self, number: object) -> bool:
        """Whether the error quotes this size, so that its name helps to explain it."""
        return (
            type(number) is int and number > 2 and not self.is_wiring and number in numbers_in(self.message)
        )

    def following(self, old: Trial, new: Trial) -> "Cause":
        """The cause in a new version. If the cured operand has given way to another, the cure goes there."""
        if self.cure is None or self.cure.nodes(new.program):
            return self
        before, after = _operand_marks(old), _operand_marks(new)
        if self.cure.mark not in before or len(before) != len(after):
            return self
        return replace(self, cure=replace(self.cure, mark=after[before.index(self.cure.mark)]))

    def control(self, program: Program) -> Program | None:
        """The program with the fault taken out. It must run to its end."""
        if self.planted:
            return without_edge_values(program)
        return self.cure.applied(program) if self.cure and self.cure.nodes(program) else None


def gets_through(control: Trial, failing: Trial) -> bool:
    """Whether it passes, or fails only in a library that misses the result of a callback cut short."""
    ours, theirs = ([each.program.mark(node) for node in each.stack] for each in (control, failing))
    return control.outcome.passed or (0 < len(ours) < len(theirs) and ours == theirs[: len(ours)])


def _operand_marks(trial: Trial) -> list[Mark]:
    return [trial.program.mark(node) for node in tensor_operands(trial, trial.stack[-1])]


def tensor_operands(trial: Trial, node: Node) -> dict[Expression, Tensor]:
    """The tensors that a node works on, with a method's receiver and those in a list or tuple."""
    found: dict[Expression, Tensor] = {}
    stored = (
        getattr(trial.program.statement_of(node), "value", None) if is_target(trial.program, node) else None
    )
    for operand in [*operands(node), *([stored] if stored else [])]:
        if isinstance(trial.program.parent[operand], cst.AugAssign) and operand is not getattr(
            node, "value", None
        ):
            continue
        if isinstance(value := trial.value(operand), Tensor):
            found[operand] = value
        elif isinstance(operand, cst.List | cst.Tuple) or _is_callee(node, operand):
            found |= tensor_operands(trial, operand)
    return found


def _is_callee(node: Node, operand: Node) -> bool:
    return isinstance(node, cst.Call) and operand is node.func
