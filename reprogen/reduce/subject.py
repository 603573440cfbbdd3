"""What a pass knows of the best program so far."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import libcst as cst

from ..model import Definition, Object, Value
from ..oracle.cause import Cause
from ..oracle.protection import Protection
from ..oracle.trial import Trial
from ..syntax.names import WorkingNames
from ..syntax.tree import Expression, Node, Proposal, last_name, method
from ..synth.redactor import Redactor
from ..synth.values import Synthesiser


@dataclass(frozen=True)
class CallSite:
    """One call of one of the program's functions."""

    call: cst.Call
    function: cst.FunctionDef
    bound: bool  # its first parameter is not among the arguments

    @property
    def implicit(self) -> int:
        """The number of leading parameters that the call has no arguments for."""
        return 1 if self.bound else 0

    def arguments(self, *, partly: bool = False) -> dict[cst.Param, cst.Arg] | None:
        """The argument for each parameter.

        None if `*` or `**` hide which argument goes where; with `partly`, those before them.
        """
        params = self.function.params
        positional = [*params.posonly_params, *params.params][self.implicit :]
        by_name = {param.name.value: param for param in (*positional, *params.kwonly_params)}
        given: dict[cst.Param, cst.Arg] = {}
        for i, argument in enumerate(self.call.args):
            param = (
                by_name.get(argument.keyword.value) if argument.keyword else next(iter(positional[i:]), None)
            )
            if argument.star or param is None:
                return given if partly else None
            given[param] = argument
        return given


class Subject:
    """The best program, its run and its cause, with the look-ups that passes share."""

    def __init__(self, trial: Trial, cause: Cause, redactor: Redactor) -> None:
        self.trial, self.cause, self.redactor = trial, cause, redactor
        self.program = trial.program
        self.open, self.expressions = trial.open, trial.expressions
        self.value, self.tensor = trial.value, trial.tensor
        self.failing = trial.stack[-1]
        self.protection = Protection(trial, cause)
        self.names = WorkingNames(self.program)

    def is_constant(self, node: Node) -> bool:
        """Whether the node ran, and always yielded the same value."""
        return node in self.trial.records and not self.trial.records[node].changed

    def resolved(self, node: Expression) -> Expression:
        """The expression that a variable is assigned, if that happens once; otherwise the node itself."""
        variable = self.program.scopes.variable.get(node)
        if variable and len(variable.writes) == 1:
            match self.program.statement_of(variable.writes[0]):
                case cst.Assign([cst.AssignTarget(target)], value) if target is variable.writes[0]:
                    return value
        return node

    def ran(self, block: Node) -> bool:
        """Whether the block was entered."""
        return block in self.trial.records or block in self.open

    @cached_property
    def failing_layers(self) -> set[int]:
        """The serials of the modules and optimizers whose methods are on the failing stack."""
        error = self.trial.outcome.error
        return {frame.owner for frame in error.frames if frame.owner} if error else set()

    @cached_property
    def definitions(self) -> dict[str, cst.FunctionDef | cst.ClassDef]:
        """The program's functions and classes, by qualified name."""
        nodes = [node for node in self.program.parent if isinstance(node, cst.FunctionDef | cst.ClassDef)]
        return {self.program.qualified_name(node): node for node in nodes}

    def definition(self, value: Value | None) -> cst.FunctionDef | cst.ClassDef | None:
        """The program's own function or class that a value is."""
        is_ours = isinstance(value, Definition) and value.module == "__main__"
        return self.definitions.get(value.name) if is_ours and isinstance(value, Definition) else None

    @cached_property
    def calls(self) -> dict[cst.FunctionDef, list[CallSite]]:
        """The calls that were made of each of the program's functions."""
        found: dict[cst.FunctionDef, list[CallSite]] = {}
        for call in self.program.find(cst.Call):
            callee = self.value(call.func)
            target = self.definition(callee.cls if isinstance(callee, Object) else callee)
            if isinstance(target, cst.ClassDef):
                names = ("forward", "__call__") if isinstance(callee, Object) else ("__init__",)
                owners = self._with_bases(target)
                target = next(filter(None, (method(cls, name) for cls in owners for name in names)), None)
            if target is not None:
                static = any(last_name(d.decorator) == "staticmethod" for d in target.decorators)
                bound = self.program.class_of(target) is not None and not static
                found.setdefault(target, []).append(CallSite(call, target, bound))
        return found

    def _with_bases(self, cls: cst.ClassDef) -> list[cst.ClassDef]:
        bases = (self.definition(self.value(base.value)) for base in cls.bases[:1])
        own = (base for base in bases if isinstance(base, cst.ClassDef) and base is not cls)
        return [cls, *(outer for base in own for outer in self._with_bases(base))]

    def synthesiser(self) -> Synthesiser:
        """A writer of this run's values."""

        def name_of(definition: Definition) -> str | None:
            return definition.name if definition.module == "__main__" else None

        return Synthesiser(self.program, self.trial.objects, self.redactor, name_of)


Pass = Callable[[Subject], Iterator[Proposal]]
