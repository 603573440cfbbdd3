"""Make a candidate from a proposal, unless it is sure to be refused."""

import itertools

import libcst as cst

from ..model import Object
from ..oracle.fault import FaultProperty
from ..syntax.names import restore_names
from ..syntax.program import Program
from ..syntax.prune import attributes_assigned, is_target, may_have_effect, prune, unused
from ..syntax.tree import Comprehension, Node, Proposal, Statement, dotted, statements
from .facts import Facts
from .settle import settled
from .subject import Subject


class Builder:
    """Applies proposals to one program."""

    def __init__(self, subject: Subject) -> None:
        self._program = program = subject.program
        self._run, self._is_unchecked = subject.run, subject.protection.is_unchecked
        self._idle_marks = {program.mark(statement) for statement in unused(program)}
        cured = (node for cure in subject.cause.cures for node in cure.nodes(program))
        is_of_memory = subject.cause.fault is FaultProperty.MEMORY  # which a result takes, used or not
        self._holding = {program.mark(program.statement_of(node)) for node in cured if is_of_memory}
        self._undefined = {name.value for name in program.scopes.undefined}
        self._assigned = attributes_assigned(program)
        self._read_early = _read_early(program)
        self._keys = _keys(program)
        self._own_fields = {
            program.mark(node) for node in program.find(cst.Attribute) if _is_own(subject, node.value)
        }
        self._idle_branches = _idle_branches(program)

    def build(self, changes: Proposal, *, cautious: bool = False, settle: bool = False) -> Program | None:
        """None for a candidate that is sure to fail another way, or whose run would prove nothing."""

        def spare(program: Program, statement: Statement) -> bool:
            if self._run.fails_in(program, statement) or program.marks.get(statement) in self._holding:
                return True
            is_definition = isinstance(statement, cst.FunctionDef | cst.ClassDef)
            # What was unused before and is still here must matter for its effect.
            was_idle = program.mark(statement) in self._idle_marks
            return may_have_effect(statement) and (was_idle or (cautious and not is_definition))

        if changes and all(map(self._is_unchecked, changes)):
            return None
        try:
            program = prune(self._program.edit(changes).with_torch(), spare)
            program = restore_names(settled(Facts(program, self._run)) if settle else program)
        except cst.CSTValidationError:
            return None
        if not {name.value for name in program.scopes.undefined} <= self._undefined:
            return None
        if _idle_branches(program) > self._idle_branches or _read_early(program) > self._read_early:
            return None
        lost_keys = self._keys - _keys(program)
        if lost_keys and any(_text(index.value) in lost_keys for index in program.find(cst.Index)):
            return None
        lost = self._assigned - attributes_assigned(program)
        reads = (node for node in program.find(cst.Attribute) if program.marks.get(node) in self._own_fields)
        return None if any(node.attr.value in lost for node in reads) else program


def _read_early(program: Program) -> int:
    """Count the variables that are read above their first assignment. Only a loop makes that run."""
    scopes, order = program.scopes, dict[Node, int](zip(program.find(cst.Name), itertools.count()))
    return sum(
        min(order.get(write, -1) for write in variable.writes) > min(map(order.__getitem__, reads))
        for variable in scopes.variables()
        if variable.writes and not isinstance(variable.scope.node, Comprehension)
        if (
            reads := [
                read for read in variable.reads if scopes.scope_of[read] is variable.scope and read in order
            ]
        )
    )


def _keys(program: Program) -> set[str]:
    """Those that its dicts are given. Code that does not run yet may read one."""
    stored = (item.slice[0].slice for item in program.find(cst.Subscript) if is_target(program, item))
    keys = [
        *(entry.key for entry in program.find(cst.DictElement)),
        *(getattr(each, "value", None) for each in stored),
    ]
    return {_text(key) for key in keys} - {""}


def _text(node: Node | None) -> str:
    return node.raw_value if isinstance(node, cst.SimpleString) else ""


def _is_own(subject: Subject, node: Node) -> bool:
    value = subject.value(node)
    return dotted(node) == "self" or (isinstance(value, Object) and subject.definition(value.cls) is not None)


def _idle_branches(program: Program) -> int:
    """An `if` that does nothing but rename stays only for its test, which would puzzle a reader."""

    def is_idle(statement: Statement) -> bool:
        match statement:
            case cst.Assign([cst.AssignTarget(cst.Name())], cst.Name() as value):
                return value in program.scopes.variable
            case cst.Assign([cst.AssignTarget(target)], value):
                return dotted(target) == dotted(value) != ""
        return False

    return sum(
        all(map(is_idle, statements(branch.body))) for branch in program.find(cst.If) if not branch.orelse
    )
