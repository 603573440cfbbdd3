"""Follow the data back from the failure, to the statements on its path.

Variables and fields are followed through the program's text and its run, and tensors through `child.flow`,
which also sees what is changed in place. The slice only proposes: a run has the last word.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import libcst as cst

from ..model import Container, Object, tensors
from ..syntax.prune import is_target
from ..syntax.sites import lines_in
from ..syntax.tree import Import, Node, Statement, children, find, last_name, operands, statements, walk
from .facts import Facts

_STEERING = (cst.Return, cst.Raise, cst.Break, cst.Continue, cst.Global, cst.Nonlocal)


def off_the_path(facts: Facts, flow: Mapping[int, Sequence[int]]) -> list[Statement]:
    """The simple statements that the failure does not depend on. `flow` is as `Oracle.flow` gives it."""
    needed, program = _Slice(facts, flow).needed(), facts.program
    simple = (s for s in program.statements if isinstance(s, cst.Assign | cst.AugAssign | cst.Expr))
    return [s for s in simple if s not in needed and not program.class_of(s)]


class _Slice:
    def __init__(self, facts: Facts, flow: Mapping[int, Sequence[int]]) -> None:
        self._facts, self._program = facts, facts.program
        at_line = {line: statement for statement, line in lines_in(facts.program).items()}
        self._tensors_from = {
            at_line[line]: [at_line[other] for other in others if other in at_line]
            for line, others in flow.items()
            if line in at_line
        }
        self._changers: dict[object, list[tuple[Statement, Node | None]]] = defaultdict(list)
        self._roots = [s for s in self._program.statements if s in facts.open or facts.is_protected(s)]
        for statement in self._program.statements:
            self._index(statement)

    def needed(self) -> set[Statement]:
        """A statement is needed for its value or, and then its callers are too, for its effect."""
        seen: set[tuple[Statement, bool]] = set()
        pending = [(statement, False) for statement in self._roots]
        while pending:
            if (item := pending.pop()) not in seen:
                seen.add(item)
                pending += self._behind(*item)
        return {statement for statement, _ in seen}

    def _index(self, statement: Statement) -> None:
        """Note the fields that it sets, and the variables and fields whose objects it may change."""
        for node in _own_nodes(statement):
            if isinstance(node, cst.Attribute | cst.Subscript) and (
                is_target(self._program, node) or getattr(statement, "target", None) is node
            ):
                self._changes(statement, node)
                self._changes(statement, node.value if self._is_a_librarys(node.value) else None)
        call = statement.value if isinstance(statement, cst.Expr) else None
        if not isinstance(call, cst.Call) or last_name(call) == "__init__" or self._facts.callee(call):
            return
        for text in (a.value.raw_value for a in call.args if isinstance(a.value, cst.SimpleString)):
            self._changers[text].append((statement, None))  # as `register_buffer` sets a field
        given = [*operands(call)[1:], *operands(call.func)]
        if any(tensors(self._facts.value(part)) for part in given) and statement in self._tensors_from:
            return
        if self._program.scopes.path(call.func):  # it may set a global state
            self._roots.append(statement)
        elif isinstance(call.func, cst.Attribute):
            self._changes(statement, call.func.value)

    def _changes(self, statement: Statement, node: Node | None) -> None:
        while isinstance(node, cst.Subscript):
            node = node.value
        if node and self._program.scopes.path(node):
            self._roots.append(statement)
        elif isinstance(node, cst.Attribute):
            self._changers[node.attr.value].append((statement, node.value))
        elif node in self._program.scopes.variable and node:
            self._changers[self._program.scopes.variable[node]].append((statement, None))

    def _is_a_librarys(self, node: Node) -> bool:
        """Its library may read the fields that the program sets."""
        value = self._facts.value(node)
        return not (isinstance(value, Object | Container) and self._facts.definition(value.cls))

    def _behind(self, statement: Statement, for_its_effect: bool) -> Iterator[tuple[Statement, bool]]:
        program = self._program
        outer = next((node for node in program.ancestors(statement) if isinstance(node, Statement)), None)
        if outer:
            yield outer, for_its_effect
        if isinstance(statement, cst.FunctionDef) and for_its_effect:
            yield from ((caller, True) for caller in self._callers(statement))
        if for_its_effect:
            yield statement, False
            return
        yield from ((inner, False) for inner in self._steering(statement))
        for other in self._tensors_from.get(statement, ()):
            yield other, isinstance(other, cst.Expr | cst.AugAssign)
        for node in _own_nodes(statement):
            if variable := program.scopes.variable.get(node):
                if node in variable.reads:
                    writes = (write for write in variable.writes if not isinstance(write, Import))
                    is_global = variable.scope is program.scopes.globals
                    yield from ((program.statement_of(write), is_global) for write in writes)
                    yield from ((changer, True) for changer, _ in self._changers.get(variable, ()))
            elif isinstance(node, cst.Attribute) and not is_target(program, node):
                changers = self._changers.get(node.attr.value, ())
                yield from ((changer, True) for changer, owner in changers if self._may_be(owner, node.value))
            elif isinstance(node, cst.SimpleString):
                yield from ((changer, True) for changer, _ in self._changers.get(node.raw_value, ()))

    def _steering(self, statement: Statement) -> Iterator[Statement]:
        """What a needed class, function or loop cannot do without."""
        if isinstance(statement, cst.ClassDef):
            yield from statements(statement.body)
        elif isinstance(statement, cst.FunctionDef | cst.For | cst.While):
            for node in walk(statement.body):
                is_base_call = isinstance(node, cst.Expr) and last_name(node.value) == "__init__"
                if (
                    isinstance(node, _STEERING)
                    or is_base_call
                    or (isinstance(node, cst.Expr) and find(node, cst.Yield))
                ):
                    yield self._program.statement_of(node)

    def _callers(self, function: cst.FunctionDef) -> Iterator[Statement]:
        """Those that call it, and those that hand it to a library."""
        program = self._program
        yield from (program.statement_of(site.call) for site in self._facts.calls.get(function, ()))
        if not self._facts.knows_all_calls(function):
            mentions = [*program.find(cst.Attribute), *program.find(cst.Name)]
            yield from (
                program.statement_of(node) for node in mentions if last_name(node) == function.name.value
            )

    def _may_be(self, one: Node | None, other: Node) -> bool:
        """Whether the two may have been one object, going by their classes."""
        records = [self._facts.records.get(node) if node else None for node in (one, other)]
        values = [[r.value, *([r.earlier] if r.changed else [])] if r else [None] for r in records]
        classes = [{value.cls if isinstance(value, Object) else None for value in each} for each in values]
        return not classes[0].isdisjoint(classes[1]) or any(None in each or len(each) > 1 for each in classes)


def _own_nodes(statement: Statement) -> Iterator[Node]:
    """Its nodes, without those of its blocks."""
    pending: list[Node] = [statement]
    while pending:
        yield (node := pending.pop())
        pending += [child for child in children(node) if not isinstance(child, cst.IndentedBlock)]
