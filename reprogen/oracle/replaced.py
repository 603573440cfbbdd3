"""Tell whether a repro has a stand-in for something that the user's code computed.

The cause may lie in that computation. A stand-in for what the code only read, such as a batch or a
setting, hides none of the code.
"""

from functools import cached_property

import libcst as cst

from ..knowledge.packages import DATA_CLASSES
from ..model import Array, Atom, Definition, Object, Tensor, Value, is_model_part, leaves
from ..syntax.program import Mark, Program
from ..syntax.prune import is_target
from ..syntax.tree import Comprehension, Node, find, last_name, operands

_CONVERSIONS = frozenset(
    """
    array as_tensor asarray astype clone contiguous copy cpu cuda double float from_numpy get getattr half int
    iter list long next to to_numpy tolist tensor tuple Tensor FloatTensor LongTensor
    """.split()  # noqa: SIM905
)
_LITERALS = (cst.BaseNumber, cst.SimpleString, cst.List, cst.Tuple)


def replaces_a_computation(repro: Program, original: Program) -> bool:
    """Whether the repro has a stand-in for something that the original computed."""
    source = _Source(original)
    origins = (repro.mark(node).origin for node in repro.parent if repro.mark(node).stands_for)
    times = [origin.record.time for origin in origins if origin and origin.record]
    if original.marks.has_guesses or (times and _prepares_data(original, repro, max(times))):
        return True
    for node in repro.parent:
        mark = repro.mark(node)
        if mark.computed:
            return True
        if (mark.stands_for or mark.derived) and not source.was_read(mark.origin):
            return True
        is_folded = isinstance(source.nodes.get(mark), cst.Call | cst.BinaryOperation | cst.Subscript)
        if isinstance(node, _LITERALS) and is_folded:
            return True
    return False


def _prepares_data(original: Program, repro: Program, time: int) -> bool:
    """Whether code that the repro lacks worked on data before that time. Which data is not known."""
    kept = set(map(repro.mark, repro.parent))
    for node in original.parent:
        record = original.mark(node).record
        if isinstance(node, cst.Arg) and last_name(node.keyword) in ("transform", "collate_fn"):
            return True
        if (
            isinstance(node, cst.FunctionDef)
            and node.name.value == "__getitem__"
            and not original.mark(node.body).record
        ):
            return True  # it may have run in a worker
        if not record or record.time > time or original.mark(node) in kept or is_model_part(record.value):
            continue
        parts = [*operands(node), *(operands(node.func) if isinstance(node, cst.Call) else ())]
        if not (_is_a_table(record.value) and any(_is_a_table(original.recorded(part)) for part in parts)):
            continue
        picks_columns = isinstance(node, cst.Subscript) and (
            len(node.slice) > 1 or not _is_data(record.value)
        )
        is_called = isinstance(node, cst.Call) and last_name(node) not in _CONVERSIONS
        if picks_columns or is_called or isinstance(node, cst.BinaryOperation):
            return True
    return False


def _is_a_table(value: Value | None) -> bool:
    return _is_data(value) or (isinstance(value, Object) and value.cls.name in DATA_CLASSES)


class _Source:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.nodes = {program.mark(node): node for node in program.parent}
        self._known: dict[Node, bool] = {}

    def was_read(self, mark: Mark | None) -> bool:
        node = self.nodes.get(mark) if mark else None
        if node is None:
            return False
        # A framework or a loader gave it, and the repro makes that call itself.
        is_given = isinstance(node, cst.For) or isinstance(self._program.parent[node], cst.Param)
        return not is_model_part(self._program.recorded(node)) and (is_given or self._is_read(node))

    def _is_read(self, node: Node) -> bool:
        if node not in self._known:
            self._known[node] = True  # as in `x = x.float()`
            self._known[node] = (sources := self._sources(node)) is not None and all(
                map(self._is_read, sources)
            )
        return self._known[node]

    def _sources(self, node: Node) -> list[Node] | None:
        """What it hands on unchanged. None if it computes."""
        program, value = self._program, self._program.recorded(node)
        if is_model_part(value):
            return None
        if program.scopes.path(node) or (value is not None and not _is_numeric(value)):
            return []
        match node:
            case cst.Name() if variable := program.scopes.variable.get(node):
                return self._assigned(list(variable.writes))
            case cst.Attribute(base, cst.Name(name)):
                stores: list[Node] = [a for a in self._stores if a.attr.value == name]
                return self._assigned(stores) if stores else [base]
            case cst.Subscript(base):
                return [base]
            case cst.Call():
                return self._arguments(node, value)
            case cst.BinaryOperation() | cst.Comparison() | cst.Lambda():
                return None
        return (
            [node.elt] if isinstance(node, Comprehension) and hasattr(node, "elt") else list(operands(node))
        )

    def _assigned(self, writes: list[Node]) -> list[Node] | None:
        values: list[Node] = []
        for write in writes:
            statement = self._program.statement_of(write)
            if isinstance(statement, cst.AugAssign) or isinstance(self._program.parent[write], cst.Param):
                return None
            is_a_turn = self._program.enclosing(write, cst.CompFor) is not None
            if isinstance(statement, cst.Assign | cst.AnnAssign) and statement.value and not is_a_turn:
                values.append(statement.value)
        return values

    def _arguments(self, call: cst.Call, value: Value | None) -> list[Node] | None:
        program, callee = self._program, self._program.recorded(call.func)
        if isinstance(callee, Definition) and (function := self._functions.get((callee.module, callee.name))):
            return [result.value for result in find(function, cst.Return) if result.value]
        given: list[Node] = [argument.value for argument in call.args]
        given += [call.func.value] if isinstance(call.func, cst.Attribute) else []
        if last_name(call) in _CONVERSIONS:
            return given
        takes_data = any(_is_data(program.recorded(part)) for part in given)
        return None if takes_data or isinstance(value, Atom) else []

    @cached_property
    def _stores(self) -> list[cst.Attribute]:
        return [node for node in self._program.find(cst.Attribute) if is_target(self._program, node)]

    @cached_property
    def _functions(self) -> dict[tuple[str, str] | None, cst.FunctionDef]:
        return {self._program.mark(node).definition: node for node in self._program.find(cst.FunctionDef)}


def _is_numeric(value: Value) -> bool:
    """As opposed to paths, files, parsers and loaders."""
    return _is_data(value) or any(
        isinstance(leaf, Atom) and not isinstance(leaf.value, str) for leaf in leaves(value)
    )


def _is_data(value: Value | None) -> bool:
    return any(
        isinstance(leaf, Tensor | Array) or (isinstance(leaf, Object) and leaf.numbers)
        for leaf in leaves(value)
    )
