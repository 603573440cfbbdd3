"""Remove code that nothing uses, without running it."""

from collections.abc import Callable, Iterable

import libcst as cst

from .program import Program
from .scopes import Variable
from .tree import Block, Changes, Import, Loop, Node, Statement, statements, walk

Spare = Callable[[Program, Statement], bool]

_FILLERS = frozenset({"append", "extend", "insert", "add", "add_module", "update"})


def prune(program: Program, spare: Spare) -> Program:
    """Drop unused definitions, imports and assignments, and the blocks that this empties.

    An unused assignment may still have an effect: `spare` names the statements to keep regardless.
    """
    while True:
        dead: Changes = dict.fromkeys(unused(program, spare))
        for orelse in program.find(cst.Else):
            if not statements(orelse.body):
                dead[orelse] = None
        if not dead:
            return program
        program = program.edit(dead)


def without(program: Program, unwanted: Iterable[Statement]) -> Program:
    """Remove statements, and the branches and loops that this leaves empty."""
    gone: Changes = dict.fromkeys(unwanted)
    for node in reversed(program.parent) if gone else ():
        if isinstance(node, cst.If | cst.For | cst.With | cst.Else):
            body, orelse = statements(node.body), getattr(node, "orelse", None)
            if body and all(statement in gone for statement in body) and (not orelse or orelse in gone):
                gone[node] = None
    return program.edit(gone)


def unused(program: Program, spare: Spare = lambda program, statement: False) -> list[Statement]:
    """The statements that one round of `prune` drops."""
    usage = _Usage(program, spare)
    return [s for s in program.statements if usage.is_unused(s) and not spare(program, s)]


def may_have_effect(statement: Node) -> bool:
    """Whether a statement calls something, or stores into an object."""
    stores = any(type(target.target) is cst.Attribute for target in getattr(statement, "targets", ()))
    return stores or any(type(node) in (cst.Call, cst.Decorator) for node in walk(statement))


def is_target(program: Program, node: Node) -> bool:
    """Whether the node is assigned to, alone or in an unpacking."""
    parent = program.parent[node]
    if type(parent) in (cst.Element, cst.StarredElement):
        return is_target(program, program.parent[parent])
    return getattr(parent, "target", None) is node and type(parent) is not cst.AugAssign


class _Usage:
    def __init__(self, program: Program, spare: Spare) -> None:
        self._program, self._spare = program, spare
        self._variable = program.scopes.variable
        self._attributes = {a.attr.value for a in program.find(cst.Attribute) if not is_target(program, a)}
        self._attributes |= {"training", *(text.raw_value for text in program.find(cst.SimpleString))}

    def is_unused(self, statement: Statement) -> bool:
        program = self._program
        if program.class_of(statement) is not None:
            return isinstance(statement, cst.Pass | cst.Expr) and not may_have_effect(statement)
        match statement:
            case cst.Pass() | cst.Expr(cst.Name() | cst.BaseString() | cst.BaseNumber() | cst.Ellipsis()):
                return True
            case cst.Import() | cst.ImportFrom():
                return not self._variable[statement].reads
            case cst.FunctionDef(name) | cst.ClassDef(name):
                return all(statement in program.ancestors(read) for read in self._variable[name].reads)
            case cst.Assign(targets) if not program.mark(statement).planted:
                return all(self._is_dead(statement, target.target) for target in targets)
            case cst.Global(names) | cst.Nonlocal(names):
                scope = program.scopes.all[program.enclosing(statement, cst.FunctionDef) or program.tree]
                return not any(scope.lookup(item.name.value) for item in names)
            case cst.For() | cst.While() | cst.If() | cst.With() | cst.Try():
                return not statement.body.body and not getattr(statement, "orelse", None)
        if (updated := self._updated_by(statement)) is None:
            return False
        variable = self._variable.get(updated)
        return variable is None or (self._is_made_here(variable) and self._only_feeds_itself(variable))

    def _is_dead(self, statement: Statement, target: Node) -> bool:
        match target:
            case cst.Name():
                variable = self._variable[target]
                return self._only_feeds_itself(variable) or self._is_overwritten(statement, target)
            case cst.Tuple(elements) | cst.List(elements):
                return all(self._is_dead(statement, element.value) for element in elements)
            case cst.Attribute(cst.Name("self"), cst.Name(attribute)):
                return attribute not in self._attributes
        return False

    def _updated_by(self, statement: Statement) -> cst.Name | None:
        match statement:
            case cst.AugAssign(cst.Name() as name):
                return name
            case cst.Assign([cst.AssignTarget(cst.Subscript(cst.Name() as name))]):
                return name if self._program.mark(statement).planted else None
            case cst.Expr(cst.Call(cst.Attribute(cst.Name() as name, cst.Name(method)))) if (
                method in _FILLERS
            ):
                return name
        return None

    def _is_made_here(self, variable: Variable) -> bool:
        """Updating a parameter, or another name's object, shows elsewhere."""
        for write in variable.writes:
            statement = self._program.statement_of(write)
            is_alias = isinstance(getattr(statement, "value", None), cst.Name | cst.Attribute | cst.Subscript)
            if not (
                isinstance(statement, cst.AugAssign) or (isinstance(statement, cst.Assign) and not is_alias)
            ):
                return False
        return True

    def _only_feeds_itself(self, variable: Variable) -> bool:
        """Every read is in a statement that only updates the variable, and that may go."""

        def updates(statement: Statement) -> bool:
            match statement:
                case cst.Assign([cst.AssignTarget(cst.Name() as name)]):
                    return self._variable[name] is variable
            updated = self._updated_by(statement)
            return (
                updated is not None
                and self._variable.get(updated) is variable
                and self._is_made_here(variable)
            )

        places = [self._program.statement_of(read) for read in variable.reads]
        return all(map(updates, places)) and not any(self._spare(self._program, place) for place in places)

    def _is_overwritten(self, statement: Statement, target: cst.Name) -> bool:
        """The value assigned here is replaced, or its scope ends, before anything reads it."""
        program, variable = self._program, self._variable[target]
        if any(program.scopes.scope_of[node] is not variable.scope for node in (target, *variable.reads)):
            return False
        reading = {outer for read in variable.reads for outer in program.ancestors(read)}
        writing = {program.statement_of(w) for w in variable.writes if not isinstance(w, Import)}
        place: Node = statement
        while place is not variable.scope.node:
            parent = program.parent[place]
            if isinstance(parent, Loop | cst.Try) and parent in reading:
                return False
            if isinstance(parent, Block):
                siblings: list[Node] = list(statements(parent))
                for later in siblings[siblings.index(place) + 1 :]:
                    if later in reading:
                        return False
                    if later in writing and isinstance(later, cst.Assign):
                        return True
            place = parent
        return True


def jumps(loop: Loop, program: Program) -> list[Node]:
    """The `break` and `continue` statements that belong to a loop."""
    found = [node for node in walk(loop.body) if isinstance(node, cst.Break | cst.Continue)]
    return [jump for jump in found if next(a for a in program.ancestors(jump) if isinstance(a, Loop)) is loop]
