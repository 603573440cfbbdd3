"""What a run showed of a program. It still holds after an edit that changes nothing of what runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, replace
from functools import cached_property

import libcst as cst

from ..model import Definition, Object, Record, Value
from ..syntax.program import Mark, Program
from ..syntax.tree import Node, Proposal, Statement, find, last_name, method, walk

_Definition = cst.FunctionDef | cst.ClassDef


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

        None if `*` or `**` hide which argument goes where; with `partly`, those that they do not hide.
        """
        params = self.function.params
        positional = [*params.posonly_params, *params.params][self.implicit :]
        by_name = {param.name.value: param for param in (*positional, *params.kwonly_params)}
        given: dict[cst.Param, cst.Arg] = {}
        for i, argument in enumerate(self.call.args):
            param = (
                by_name.get(argument.keyword.value) if argument.keyword else next(iter(positional[i:]), None)
            )
            if param and not argument.star:
                given[param] = argument
            elif not partly:
                return None
            elif argument.star:
                positional = []
        return given


@dataclass(frozen=True, kw_only=True)
class Run:
    """A run, by marks, so that it fits each later version of its program."""

    records: Mapping[Mark, Record]
    definitions: Mapping[tuple[str, str], Mark]  # by the module and name that the run knew them by
    stack: Mapping[Mark, int]  # where its frames stood, and how deep
    protected: Set[Mark] = frozenset()  # statements and conditions that must stay as they are
    message: str = ""

    def fails_in(self, program: Program, statement: Statement) -> bool:
        """Whether a frame stood in the statement, other than in a function or class that it defines."""
        is_definition = isinstance(statement, _Definition)
        return not is_definition and any(program.marks.get(node) in self.stack for node in walk(statement))


class Facts:
    """A program and a run, with the look-ups that passes share."""

    def __init__(self, program: Program, run: Run) -> None:
        self.program, self.run = program, run

    @cached_property
    def records(self) -> Mapping[Node, Record]:
        """What each node that ran yielded."""
        marks, known = self.program.marks, self.run.records
        return {
            node: known[mark] for node in self.program.parent if (mark := marks.get(node)) in known and mark
        }

    @cached_property
    def stack(self) -> list[Node]:
        """Where the program's own frames stood, outermost first."""
        marks, depths = self.program.marks, self.run.stack
        return sorted(
            (n for n in self.program.parent if marks.get(n) in depths), key=lambda n: depths[marks[n]]
        )

    @cached_property
    def open(self) -> set[Node]:
        """The stack and all that encloses it."""
        return {outer for node in self.stack for outer in (node, *self.program.ancestors(node))}

    def value(self, node: Node | None) -> Value | None:
        """The node's latest value."""
        record = self.records.get(node) if node else None
        return record.value if record else None

    def count(self, node: Node | None) -> int:
        """How often the node was evaluated, or the block entered."""
        return self.records[node].count if node and node in self.records else 0

    def is_constant(self, node: Node) -> bool:
        """Whether the node ran, and always yielded the same value."""
        return node in self.records and not self.records[node].changed

    def is_protected(self, node: Node) -> bool:
        """Whether the same error could come back without it, from another bug."""
        return self.program.marks.get(node) in self.run.protected

    def ran(self, block: Node) -> bool:
        """Whether the block was entered."""
        return block in self.records or block in self.open

    def entries(self, function: cst.FunctionDef) -> int:
        """How often it was called. An empty body has no record, but its parameters have."""
        return max(map(self.count, (function.body, *(p.name for p in find(function.params, cst.Param)))))

    @cached_property
    def _definitions(self) -> dict[Mark, _Definition]:
        return {self.program.mark(node): node for node in self.program.definitions}

    def definition(self, value: Value | None) -> _Definition | None:
        """The program's own function or class that a value is."""
        mark = self.run.definitions.get((value.module, value.name)) if isinstance(value, Definition) else None
        return self._definitions.get(mark) if mark else None

    def callee(self, call: cst.Call) -> _Definition | None:
        """The program's own function or class that is called, or whose instance is."""
        value = self.value(call.func)
        return self.definition(value.cls if isinstance(value, Object) else value)

    def knows_all_calls(self, function: cst.FunctionDef) -> bool:
        """Whether `calls` accounts for each time that it was entered."""
        return sum(self.count(site.call.func) for site in self.calls.get(function, ())) == self.entries(
            function
        )

    @cached_property
    def calls(self) -> dict[cst.FunctionDef, list[CallSite]]:
        """The calls that were made of each of the program's functions."""
        found: dict[cst.FunctionDef, list[CallSite]] = {}
        for call in self.program.find(cst.Call):
            target = self.callee(call)
            if isinstance(target, cst.ClassDef):
                names = (
                    ("forward", "__call__") if isinstance(self.value(call.func), Object) else ("__init__",)
                )
                owners = self.with_bases(target)
                target = next(filter(None, (method(cls, name) for cls in owners for name in names)), None)
            if target is not None:
                static = any(last_name(d.decorator) == "staticmethod" for d in target.decorators)
                bound = self.program.class_of(target) is not None and not static
                found.setdefault(target, []).append(CallSite(call, target, bound))
        return found

    def with_bases(self, cls: cst.ClassDef) -> list[cst.ClassDef]:
        """The class, and the chain of its first bases as far as the program defines them."""
        bases = (self.definition(self.value(base.value)) for base in cls.bases[:1])
        own = (base for base in bases if isinstance(base, cst.ClassDef) and base is not cls)
        return [cls, *(outer for base in own for outer in self.with_bases(base))]


def by_marks(program: Program, records: Mapping[Node, Record]) -> dict[Mark, Record]:
    """The records by their nodes' marks. Copies share a mark, which varies if they differ."""
    found: dict[Mark, Record] = {}
    for node, record in records.items():
        if other := found.get(mark := program.mark(node)):
            changed = record.changed or other.changed or int(record.value != other.value)
            record = replace(record, count=record.count + other.count, changed=changed)
        found[mark] = record
    return found


def original_run(program: Program, stack: Iterable[Mark], protected: Set[Mark], message: str) -> Run:
    """The user's own run, as the marks of a draft hold it."""
    marks = set(map(program.mark, program.parent))
    return Run(
        records={mark: mark.record for mark in marks if mark.record},
        definitions={mark.definition: mark for mark in marks if mark.definition},
        stack={mark: depth for depth, mark in enumerate(stack)},
        protected=protected,
        message=message,
    )


CertainPass = Callable[[Facts], Iterator[Proposal]]
