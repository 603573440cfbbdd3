"""Read a run back onto the nodes of its program."""

from collections.abc import Mapping
from functools import cached_property

import libcst as cst

from ..model import Built, Record, Span, Tensor, Value
from ..runner.pool import Outcome
from ..syntax.program import Program
from ..syntax.prune import is_target
from ..syntax.sites import node_of, records_of, spans_in
from ..syntax.tree import Expression, Node, operands, walk


class Trial:
    """One run of one program."""

    def __init__(
        self, program: Program, outcome: Outcome, *, same_error: bool, eager: Outcome | None = None
    ) -> None:
        """Probes are silent in compiled code, so the values of such a program come from an `eager` run."""
        self.program = program
        self.outcome = outcome
        self.same_error = same_error  # as the original's, wherever it was raised
        self._recorded = eager or outcome

    @property
    def objects(self) -> Mapping[int, Built]:
        """The modules and optimizers that it built, by serial."""
        return self._recorded.recording.objects if self._recorded.recording else {}

    @cached_property
    def spans(self) -> dict[Node, Span]:
        """The place of each node in the program's text."""
        return spans_in(self.program)

    @cached_property
    def records(self) -> dict[Node, Record]:
        """What each node that ran yielded."""
        recording = self._recorded.recording
        return records_of(self.program, self.spans, recording, 0) if recording else {}

    @cached_property
    def stack(self) -> list[Node]:
        """Where the program's own frames stood, outermost first."""
        frames = (
            [frame for frame in self.outcome.error.frames if frame.file == 0] if self.outcome.error else []
        )
        return [node for frame in frames if (node := node_of(frame, self.program, self.spans))]

    @cached_property
    def open(self) -> set[Node]:
        """The stack and all that encloses it."""
        return {outer for node in self.stack for outer in (node, *self.program.ancestors(node))}

    @cached_property
    def checks(self) -> set[Node]:
        """The parts of the conditions, if the failure is the program's own `raise` or `assert`."""
        last = self.program.statement_of(self.stack[-1]) if self.stack else None
        if not isinstance(last, cst.Raise | cst.Assert):
            return set()
        tests = [
            node.test
            for node in (last, *self.program.ancestors(last))
            if isinstance(node, cst.If | cst.Assert)
        ]
        return {part for test in tests for part in walk(test)}

    def value(self, node: Node | None) -> Value | None:
        """The node's latest value in this run."""
        record = self.records.get(node) if node else None
        return record.value if record else None

    def tensor(self, node: Node | None) -> Tensor | None:
        """The node's latest value in this run, if that is a tensor."""
        value = self.value(node)
        return value if isinstance(value, Tensor) else None

    @cached_property
    def expressions(self) -> list[Expression]:
        """The program's expressions, outermost first, without the insides of random tensors and plants."""
        program = self.program
        roots = [n for n in program.parent if program.mark(n).stands_for or program.mark(n).planted]
        generated = {inner for root in roots for inner in walk(root)}
        return [node for node in program.parent if isinstance(node, Expression) and node not in generated]


def tensor_operands(trial: Trial, node: Node) -> dict[Expression, Tensor]:
    """The tensors that a node works on, with a method's receiver and those in a list or tuple."""
    found: dict[Expression, Tensor] = {}
    program = trial.program
    stored = getattr(program.statement_of(node), "value", None) if is_target(program, node) else None
    for operand in [*operands(node), *([stored] if stored else [])]:
        if isinstance(program.parent[operand], cst.AugAssign) and operand is not getattr(node, "value", None):
            continue
        if isinstance(value := trial.value(operand), Tensor):
            found[operand] = value
        elif isinstance(operand, cst.List | cst.Tuple) or (
            isinstance(node, cst.Call) and operand is node.func
        ):
            found |= tensor_operands(trial, operand)
    return found
