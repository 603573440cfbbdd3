"""Walk and rewrite normalised trees (see `normalise`).

libcst's visitors rebuild every node, whitespace included. These functions see only the nodes that
carry meaning and share whatever an edit leaves alone. They also hide `SimpleStatementLine`: a
block's statements are its small and compound statements.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import libcst as cst

from ..cancellation import stop_if_cancelled
from ..text.python import literal
from .precedence import fit

Node = cst.CSTNode
Expression = cst.BaseExpression
Statement = cst.BaseSmallStatement | cst.BaseCompoundStatement
Block = cst.Module | cst.IndentedBlock
Loop = cst.For | cst.While
Import = cst.Import | cst.ImportFrom
Comprehension = cst.ListComp | cst.SetComp | cst.DictComp | cst.GeneratorExp
# None removes a node; a sequence takes its place in a list.
Changes = dict[Node, Node | Sequence[Node] | None]
Proposal = Mapping[Any, Node | Sequence[Node] | None]  # changes that are only read
Carry = Callable[[Node, Node], None]
N = TypeVar("N", bound=Node)

LAYOUT = frozenset(
    {
        *(
            "colon",
            "comma",
            "dot",
            "equal",
            "first_colon",
            "footer",
            "header",
            "indent",
            "lbrace",
            "lbracket",
        ),
        *("leading_lines", "lines_after_decorators", "rbrace", "rbracket", "second_colon", "semicolon"),
        *(
            "separator",
            "trailing_comma",
            "trailing_whitespace",
            "default_indent",
            "default_newline",
            "encoding",
        ),
    }
)
_NOT_CHILDREN = LAYOUT | {"attr", "keyword", "operator", "lpar", "rpar", "asynchronous"}


@functools.cache
def _fields(cls: type[Node]) -> tuple[str, ...]:
    if issubclass(cls, Import | cst.Name | cst.BaseNumber | cst.SimpleString):
        return ()
    skipped = _NOT_CHILDREN | ({"key"} if cls is cst.MatchKeywordElement else set())
    names = (field.name for field in dataclasses.fields(cls))
    return tuple(name for name in names if name not in skipped and not name.startswith("whitespace"))


def statements(block: Node | None) -> list[Statement]:
    """The statements of a block or a module."""
    body: Any = getattr(block, "body", ())
    return [line.body[0] if type(line) is cst.SimpleStatementLine else line for line in body]


def lines(body: Iterable[Node]) -> list[Any]:
    """Wrap statements as libcst wants them in a block."""
    return [cst.SimpleStatementLine([s]) if isinstance(s, cst.BaseSmallStatement) else s for s in body]


def block(body: Iterable[Node]) -> cst.IndentedBlock:
    """An indented block of these statements. An empty one reads `pass`."""
    return cst.IndentedBlock(lines(body))


def blocks(statement: Statement) -> list[cst.IndentedBlock]:
    """The blocks of a statement and of its clauses, such as `else` and `except`."""
    bodies = (getattr(part, "body", None) for part in (statement, *children(statement)))
    return [body for body in bodies if type(body) is cst.IndentedBlock]


# Nodes are immutable and versions of a program share most of them, so this is mostly a look-up.
@functools.lru_cache(maxsize=1 << 16)
def children(node: Node) -> Sequence[Node]:
    """The nodes right below a node that carry meaning."""
    stop_if_cancelled()
    if type(node) in (cst.IndentedBlock, cst.Module):
        return statements(node)
    found: list[Node] = []
    for name in _fields(type(node)):
        value = getattr(node, name)
        if type(value) in (tuple, list):
            found.extend(value)
        elif hasattr(value, "with_changes"):  # isinstance on an abstract class is slow
            found.append(value)
    return found


def walk(node: Node) -> Iterator[Node]:
    """Every node from this one down, parents before their children."""
    stop_if_cancelled()
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(children(node)))


def walk_by_depth(root: Node) -> list[Node]:
    """Every node but the blocks, the least deeply nested first."""
    nodes = [root]
    for node in nodes:
        for child in children(node):
            nodes.extend(children(child) if type(child) is cst.IndentedBlock else [child])
    return nodes


def method(cls: cst.ClassDef, name: str) -> cst.FunctionDef | None:
    """The method of this name that a class itself defines."""
    return next(
        (s for s in statements(cls.body) if type(s) is cst.FunctionDef and s.name.value == name), None
    )


def find(root: Node, cls: type[N]) -> list[N]:
    """The nodes of exactly this class, from `root` down."""
    return [node for node in walk(root) if type(node) is cls]


def operands(node: Node) -> list[Expression]:
    """The nearest expressions under a node, through wrappers such as `Arg` but not into blocks."""
    found: list[Expression] = []
    for child in children(node):
        if isinstance(child, Expression):
            found.append(child)
        elif not isinstance(child, cst.IndentedBlock):
            found.extend(operands(child))
    return found


def rewrite(root: N, changes: Proposal, carry: Carry, parents: Mapping[Node, Node] = {}) -> N:
    """Apply `changes` below `root`, also inside replacements. `carry(old, new)` hears of each successor.

    With the `parents` of the tree's nodes, what holds no change is not visited.
    """
    around: set[Node] = set()
    for inner in changes:
        while (inner := parents.get(inner)) is not None and inner not in around:
            around.add(inner)
    active: set[Node] = set()  # a replacement may contain the node that it replaces

    def replace(node: Node) -> list[Node]:
        if node not in changes or node in active:
            is_untouched = node in parents and node not in around
            return [node if is_untouched or not children(node) else descend(node)]
        change = changes[node]
        active.add(node)
        parts = [] if change is None else change if isinstance(change, Sequence) else [change]
        if len(parts) == 1:
            carry(node, parts[0])
        results = [result for part in parts for result in replace(part)]
        active.discard(node)
        return results

    def descend(node: Any) -> Any:
        stop_if_cancelled()
        updates: dict[str, Any] = {}
        is_block = type(node) in (cst.IndentedBlock, cst.Module)
        cls: type = type(node)
        for name in ("body",) if is_block else _fields(cls):
            old: Any = statements(node) if is_block else getattr(node, name)
            if type(old) in (tuple, list):
                new = [result for item in old for result in replace(item)]
                if len(new) != len(old) or any(a is not b for a, b in zip(new, old, strict=True)):
                    updates[name] = lines(new) if is_block else [placed(node, name, item) for item in new]
            elif hasattr(old, "with_changes") and (new := replace(old)) != [old]:
                updates[name] = placed(node, name, new[0]) if new else None
        if not updates:
            return node
        rebuilt = node.with_changes(**updates)
        carry(node, rebuilt)
        return rebuilt

    def placed(parent: Node, field: str, child: Node) -> Node:
        fitted = fit(parent, field, child)
        carry(child, fitted)
        return fitted

    result: N = descend(root)
    return result


def clone(node: N, carry: Carry) -> N:
    """A copy that shares no node with the original."""
    copies: Changes = {leaf: leaf.with_changes() for leaf in walk(node) if not children(leaf)}
    if node in copies:
        copy = node.with_changes()
        carry(node, copy)
        return copy
    return rewrite(node, copies, carry)


@functools.lru_cache(maxsize=1 << 14)
def code_of(node: Node) -> str:
    """The source text of a node."""
    return cst.Module([]).code_for_node(node)


def value_of(node: cst.Integer | cst.Float | cst.SimpleString) -> Any:
    """A literal's value. libcst's `evaluated_value` is not safe in threads."""
    if isinstance(node, cst.SimpleString):
        return literal(node.value)
    return int(node.value, 0) if isinstance(node, cst.Integer) else float(node.value)


def dotted(node: Node | None) -> str:
    """The text `a.b.c` of a chain of attributes on a name; otherwise empty."""
    match node:
        case cst.Name(name):
            return name
        case cst.Attribute(base, cst.Name(name)) if prefix := dotted(base):
            return f"{prefix}.{name}"
    return ""


def last_name(node: Node | None) -> str:
    """The final name: `c` for `c`, `a.c`, `a().c` and calls of these."""
    match node:
        case cst.Name(name) | cst.Attribute(attr=cst.Name(name)):
            return name
        case cst.Call(function):
            return last_name(function)
    return ""
