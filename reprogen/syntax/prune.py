"""Remove code that nothing uses, without running it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable

import libcst as cst

from .program import Program
from .scopes import Variable
from .tree import Block, Changes, Loop, Node, Statement, statements, walk

Spare = Callable[[Program, Statement], bool]

_FILLERS = frozenset({"append", "extend", "insert", "add", "add_module", "update"})


def prune(program: Program, spare: Spare) -> Program:
    """Drop unused definitions, imports and assignments, and the blocks that this empties.

    An unused assignment may still have an effect: `spare` names the statements to keep regardless.
    """
    while True:
        dead: Changes = dict.fromkeys(_Usage(program, spare).all_unused())
        for orelse in program.find(cst.Else):
            if all(statement in dead for statement in statements(orelse.body)):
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


def is_written_to(program: Program, node: Node) -> bool:
    """As `is_target`, but also for the target of an augmented assignment."""
    return is_target(program, node) or getattr(program.parent[node], "target", None) is node


def attributes_assigned(program: Program) -> set[str]:
    """The names of the attributes that the program assigns to."""
    return {node.attr.value for node in program.find(cst.Attribute) if is_target(program, node)}


def is_unpacked(program: Program, node: Node) -> bool:
    """Whether the node is the value of `a, b = ...`."""
    parent = program.parent[node]
    return isinstance(parent, cst.Assign) and isinstance(parent.targets[0].target, cst.Tuple | cst.List)


class _Usage:
    def __init__(self, program: Program, spare: Spare) -> None:
        self._program, self._spare = program, spare
        self._variable = program.scopes.variable
        self._gone: set[Node] = set()
        self._order = dict(zip(program.parent, itertools.count()))
        self._names: list[Node] = [a for a in program.find(cst.Attribute) if not is_target(program, a)]
        self._names += program.find(cst.SimpleString)
        self._attributes = Counter(["training", *map(_spelling, self._names)])

    def all_unused(self) -> list[Statement]:
        """The unused statements, and those that only they use, and so on."""
        program, names = self._program, set(self._names)
        found: list[Statement] = []
        count, left = -1, program.statements[::-1]
        while count < len(found):
            count = len(found)
            for statement in left:
                if (
                    statement in self._gone
                    or not self.is_unused(statement)
                    or self._spare(program, statement)
                ):
                    continue
                found.append(statement)
                going = {node for node in walk(statement) if node not in self._gone}
                self._gone |= going
                self._attributes.subtract(map(_spelling, going & names))
        return found

    def _reads(self, variable: Variable) -> list[cst.Name]:
        return [read for read in variable.reads if read not in self._gone] if self._gone else variable.reads

    def is_unused(self, statement: Statement) -> bool:
        program = self._program
        if program.class_of(statement) is not None:
            return isinstance(statement, cst.Pass | cst.Expr) and not may_have_effect(statement)
        match statement:
            case cst.Pass() | cst.Expr(cst.Name() | cst.BaseString() | cst.BaseNumber() | cst.Ellipsis()):
                return True
            case cst.Import() | cst.ImportFrom():
                return not self._reads(self._variable[statement])
            case cst.FunctionDef(name) | cst.ClassDef(name):
                return all(statement in program.ancestors(read) for read in self._reads(self._variable[name]))
            case cst.Assign([cst.AssignTarget(cst.Name(target))], cst.Name(source)) if target == source:
                return True
            case cst.Assign(targets) if not program.mark(statement).planted:
                return all(self._is_dead(statement, target.target) for target in targets)
            case cst.Global(names) | cst.Nonlocal(names):
                scope = program.scopes.all[program.enclosing(statement, cst.FunctionDef) or program.tree]
                return not any(scope.lookup(item.name.value) for item in names)
            case cst.For() | cst.While() | cst.If() | cst.With() | cst.Try():
                is_empty = self._gone.issuperset(statements(statement.body))
                return is_empty and not getattr(statement, "orelse", None)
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
                return not self._attributes[attribute]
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

        places = [self._program.statement_of(read) for read in self._reads(variable)]
        return all(map(updates, places)) and not any(self._spare(self._program, place) for place in places)

    def _is_overwritten(self, statement: Statement, target: cst.Name) -> bool:
        """The value assigned here is replaced, or its scope ends, before anything reads it."""
        program, variable = self._program, self._variable[target]
        reads = self._reads(variable)
        if len(variable.writes) == 1 and reads and self._order[statement] < self._order[reads[-1]]:
            return False  # the usual case
        if any(program.scopes.scope_of[node] is not variable.scope for node in (target, *reads)):
            return False
        reading = {outer for read in reads for outer in program.ancestors(read)}
        writing = {program.statement_of(w) for w in variable.writes if w not in self._gone}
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


def _spelling(node: Node) -> str:
    return (
        node.attr.value if type(node) is cst.Attribute else cst.ensure_type(node, cst.SimpleString).raw_value
    )


def jumps(loop: Loop, program: Program) -> list[Node]:
    """The `break` and `continue` statements that belong to a loop."""
    found = [node for node in walk(loop.body) if isinstance(node, cst.Break | cst.Continue)]
    return [jump for jump in found if next(a for a in program.ancestors(jump) if isinstance(a, Loop)) is loop]
