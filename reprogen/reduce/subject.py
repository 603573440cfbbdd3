"""What a pass knows of the best program so far."""

from collections.abc import Callable, Iterator
from functools import cached_property

import libcst as cst

from ..oracle.cause import Cause
from ..oracle.cures import Edit, Replaced
from ..oracle.protection import Protection
from ..oracle.trial import Trial, tensor_operands
from ..syntax.names import WorkingNames
from ..syntax.tree import Expression, Node, Proposal, statements, walk
from ..synth.redactor import Redactor
from ..synth.values import Synthesiser
from .facts import Facts, Run, by_marks
from .own_values import OwnValues


class Subject(Facts):
    """The best program, with its own run and its cause."""

    def __init__(self, trial: Trial, cause: Cause, redactor: Redactor) -> None:
        self.trial, self.cause, self.redactor = trial, cause, redactor
        self.protection, program = Protection(trial, cause), trial.program
        self.records, self.stack, self.open = trial.records, trial.stack, trial.open
        self.expressions, self.tensor, self.failing = trial.expressions, trial.tensor, trial.stack[-1]
        self.names = WorkingNames(program)
        protected = [*filter(self.protection.keeps_statement, program.statements), *trial.checks]
        protected += self.protection.anchors
        run = Run(
            records=by_marks(program, trial.records),
            definitions={
                ("__main__", program.qualified_name(d)): program.mark(d) for d in program.definitions
            },
            stack={program.mark(node): depth for depth, node in enumerate(trial.stack)},
            protected=set(map(program.mark, protected)),
            message=cause.message,
        )
        super().__init__(program, run)

    def resolved(self, node: Expression) -> Expression:
        """The expression that a variable is assigned, once or just before; otherwise the node itself."""
        program = self.program
        variable = program.scopes.variable.get(node)
        for write in variable.writes if variable else ():
            match program.statement_of(write):
                case cst.Assign([cst.AssignTarget(target)], value) as assignment if (
                    variable and target is write
                ):
                    siblings = statements(program.parent[assignment])
                    following = siblings[siblings.index(assignment) + 1 :][:1]
                    if len(variable.writes) == 1 or following == [program.statement_of(node)]:
                        return value
        return node

    def is_discarded(self, node: Expression) -> bool:
        """Whether it is a function's result that none of its callers uses."""
        is_a_result = isinstance(self.program.parent[node], cst.Return)
        function = self.program.enclosing(node, cst.FunctionDef) if is_a_result else None
        calls = [site.call for site in self.calls.get(function, [])] if function else []
        others = (call for call in calls if self.program.enclosing(call, cst.FunctionDef) is not function)
        return bool(calls) and all(
            isinstance(self.program.parent[call], cst.Expr) or self.is_run_for_effect(call) for call in others
        )

    def is_run_for_effect(self, node: Expression) -> bool:
        """Whether it is the value of an unread variable, or an item of a list that nothing uses."""
        match holder := self.program.parent[node]:
            case cst.ListComp(elt) if elt is node:
                return self.is_discarded(holder) or self.is_run_for_effect(holder)
            case cst.Assign([cst.AssignTarget(target)]):
                variable = self.program.scopes.variable.get(target)
                return variable is not None and not variable.reads
        return False

    @cached_property
    def failing_layers(self) -> set[int]:
        """The serials of the modules and optimizers whose methods are on the failing stack."""
        error = self.trial.outcome.error
        return {frame.owner for frame in error.frames if frame.owner} if error else set()

    @cached_property
    def homes_of_cures(self) -> set[cst.FunctionDef | None]:
        """The functions that hold the cause."""
        edits = [cure for cure in self.cause.cures[:1] if isinstance(cure, Edit) and not cure.is_symptom]
        nodes = (node for cure in edits for node in cure.nodes(self.program) if not cure.site.mark.stands_for)
        return {self.program.enclosing(node, cst.FunctionDef) for node in nodes}

    @cached_property
    def terms_of_cures(self) -> set[Node]:
        """The parts of the sums and products in which a number is the cause, or that fail themselves."""
        numbers = (
            node
            for cure in self.cause.cures[:1]
            if isinstance(cure, Replaced)
            for node in cure.nodes(self.program)
        )
        around = [outer for node in numbers for outer in (node, *self.program.ancestors(node))]
        around += [] if tensor_operands(self.trial, self.failing) else [self.failing]
        return {
            part
            for outer in around
            if isinstance(outer, cst.BinaryOperation) and not self.tensor(outer)
            for part in walk(outer)
        }

    def synthesiser(self) -> Synthesiser:
        """A writer of this run's values."""
        return OwnValues.of(self.program, self.trial.objects, self.redactor)


Pass = Callable[[Subject], Iterator[Proposal]]
