"""A small change to a program, made to see how the failure responds."""

from dataclasses import KW_ONLY, dataclass, field

from ..syntax import build
from ..syntax.program import Mark, Program
from ..syntax.tree import Expression, Proposal
from .fault import FaultProperty


@dataclass(frozen=True, eq=False)
class Intervention:
    """A change. One that goes by a `mark` fits every version of the program; `changes` fit only one."""

    wording: str  # for the report; empty where the change would be bad advice
    changes: Proposal = field(default_factory=dict)
    _: KW_ONLY
    mark: Mark | None = None
    code: str = ""  # takes the place of each expression with the mark, and has `it` for that expression
    first: tuple[str, ...] = ()  # statements to put behind the imports
    is_eager: bool = False  # run with the compilers off
    fault: FaultProperty = FaultProperty.OTHER  # the property that it changes
    is_option: bool = False  # the marked expression is a function, which gets a keyword argument

    def nodes(self, program: Program) -> list[Expression]:
        """The expressions that have the mark."""
        if self.mark is None:
            return []
        return [n for n in program.parent if program.marks.get(n) is self.mark and isinstance(n, Expression)]

    def applied(self, program: Program) -> Program:
        """The program with the change."""
        code = self.code.replace("torch.", '__import__("torch").')
        wrapped = {node: build.expression(code, it=node) for node in self.nodes(program)}
        changed = program.edit({**self.changes, **wrapped})
        return changed.with_first([build.statement(line) for line in self.first]) if self.first else changed
