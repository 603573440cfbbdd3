"""What is known of a draft's fault."""

import re
from dataclasses import dataclass, replace
from enum import Enum

import libcst as cst

from ..model import Tensor
from ..syntax import build
from ..syntax.program import Mark, Program
from ..syntax.prune import is_target
from ..syntax.tree import Expression, Node, operands
from ..synth.edge_values import without_edge_values
from .signature import numbers_in
from .trial import Trial

# Errors that lie in how the graph is wired, whatever the shapes along it.
_WIRING = r"inplace operation|a second time|does not require grad|invalid gradient|finished reduction"


class FaultProperty(Enum):
    """Where several mends work, the first of these counts: a cast also detaches, and rounds a NaN away."""

    LAYOUT = "layout"
    DEVICE = "device"
    GRADIENT = "gradient"
    VALUES = "values"
    DTYPE = "dtype"
    SHAPE = "shape"
    COMPILER = "compiler"
    OTHER = "other"


@dataclass(frozen=True)
class Intervention:
    """A change to one expression, with which the failing call may pass."""

    mark: Mark
    fault: FaultProperty
    code: str  # with `it` for the expression
    wording: str  # for the report; empty where the mend would be bad advice
    is_option: bool = False  # the expression is a function, which gets a keyword argument

    def nodes(self, program: Program) -> list[Expression]:
        return [n for n in program.parent if program.marks.get(n) is self.mark and isinstance(n, Expression)]

    def applied(self, program: Program) -> Program:
        code = self.code.replace("torch.", '__import__("torch").')
        return program.edit({node: build.expression(code, it=node) for node in self.nodes(program)})


@dataclass(frozen=True)
class Cause:
    fault: FaultProperty
    message: str
    culprits: tuple[Tensor, ...] = ()  # the operands that a mend was found for
    innocent: frozenset[Mark] = frozenset()  # the failing call's other operands
    mend: Intervention | None = None
    planted: bool = False  # the failure goes when the planted oddities and the recorded scale do

    @property
    def is_wiring(self) -> bool:
        return self.fault is FaultProperty.GRADIENT and bool(re.search(_WIRING, self.message))

    @property
    def lacks_gradient(self) -> bool:
        return self.fault is FaultProperty.GRADIENT and "does not require grad" in self.message

    def shows(self, number: object) -> bool:
        """Whether the error quotes this size, so that its name helps to explain it."""
        return (
            type(number) is int and number > 2 and not self.is_wiring and number in numbers_in(self.message)
        )

    def following(self, old: Trial, new: Trial) -> "Cause":
        """If the operand that the mend is for has given way to another, the mend goes to that."""
        if self.mend is None or self.mend.nodes(new.program):
            return self
        before, after = _operand_marks(old), _operand_marks(new)
        if self.mend.mark not in before or len(before) != len(after):
            return self
        return replace(self, mend=replace(self.mend, mark=after[before.index(self.mend.mark)]))

    def control(self, program: Program) -> Program | None:
        """The program with the fault taken out. It must run to its end."""
        if self.planted:
            return without_edge_values(program)
        return self.mend.applied(program) if self.mend and self.mend.nodes(program) else None


def gets_through(control: Trial, failing: Trial) -> bool:
    """It passes, or fails only in a library that misses the result of a callback which was cut short."""
    ours, theirs = ([each.program.mark(node) for node in each.stack] for each in (control, failing))
    return control.outcome.passed or (0 < len(ours) < len(theirs) and ours == theirs[: len(ours)])


def _operand_marks(trial: Trial) -> list[Mark]:
    return [trial.program.mark(node) for node in tensor_operands(trial, trial.stack[-1])]


def tensor_operands(trial: Trial, node: Node) -> dict[Expression, Tensor]:
    """With a method's receiver, and the tensors in a list or tuple."""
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
