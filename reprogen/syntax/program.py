"""A tree whose nodes keep their identity, as marks, through edits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import libcst as cst

from ..cancellation import stop_if_cancelled
from ..model import Record, Span, Tensor, Value
from ..prepared import Prepared
from . import build
from .scopes import Scopes, import_parts
from .tree import (
    Block,
    Import,
    N,
    Node,
    Proposal,
    Statement,
    children,
    clone,
    find,
    lines,
    rewrite,
    statements,
)


@dataclass(frozen=True, eq=False)
class Mark:
    """Marks compare by identity. A node that replaces another inherits its mark, unless it has one."""

    file: int | None = None
    line: int = 0
    record: Record | None = None  # what the user's own run saw here
    definition: tuple[str, str] | None = None  # the module and qualified name of a def or class
    stands_for: Tensor | None = None  # on a random tensor
    unscaled: str = ""  # on a random tensor with a recorded scale: its code without
    planted: bool = False  # on a statement that plants an oddity
    derived: bool = False  # on a literal that was read from the run
    note: str = ""  # a comment for the repro
    origin: Mark | None = None  # on generated code: the user's expression that it stands for
    generated: bool = False  # on a string that reprogen wrote
    computed: bool = False  # on a random tensor: it stands for what the program itself computed


class Marks(dict[Node, Mark]):
    """One table serves every version of a program, since nodes are immutable and compare by identity."""

    def __init__(self, prepared: Prepared | None = None) -> None:
        """`prepared` names the script's lines, where it was made from a notebook or a post."""
        self.prepared = prepared
        # Of top-level statements, most of which an edit leaves alone.
        self.texts: dict[Node, str] = {}
        self.spans: dict[Node, dict[Node, Span]] = {}

    @property
    def has_guesses(self) -> bool:
        return bool(self.prepared and any("guess" in comment for comment in self.prepared.comments.values()))

    def place(self, mark: Mark) -> str:
        """Such as "line 12"; empty for code that stands for none of the user's."""
        mark = mark.origin or mark
        if not mark.line:
            return ""
        return self.prepared.place(mark.line) if self.prepared and mark.file == 0 else f"line {mark.line}"

    def generated(self, node: N, note: str = "") -> N:
        """Code of reprogen's own, whose strings are not the user's and are never blanked."""
        for text in find(node, cst.SimpleString):
            self.setdefault(text, Mark(generated=True))
        return self.put(node, Mark(note=note)) if note else node

    def carry(self, old: Node, new: Node) -> None:
        if old in self and new not in self:
            self[new] = self[old]

    def put(self, node: N, mark: Mark) -> N:
        self[node] = mark
        return node


class Program:
    def __init__(self, tree: cst.Module, marks: Marks) -> None:
        self.tree = tree
        self.marks = marks

    def edit(self, changes: Proposal) -> Program:
        """Use `copy` for a node that goes to a second place."""
        return Program(rewrite(self.tree, changes, self.marks.carry), self.marks) if changes else self

    def edit_node(self, node: N, changes: Proposal) -> N:
        """A node with changes below it; the program stays as it is."""
        return rewrite(node, changes, self.marks.carry)

    def with_body(self, body: list[Statement]) -> Program:
        return Program(cst.Module(lines(body)), self.marks)

    def with_first(self, first: list[Statement]) -> Program:
        """These statements go right behind the imports."""
        body = [*first, *statements(self.tree)]
        return self.with_body(sorted(body, key=lambda statement: not isinstance(statement, Import)))

    def with_torch(self) -> Program:
        """For an edit that writes `torch`, whose import may have gone."""
        body = statements(self.tree)
        has_it = any(isinstance(s, Import) and import_parts(s)[0] == "torch" for s in body)
        return self if has_it else self.with_body([build.statement("import torch"), *body])

    def copy(self, node: N) -> N:
        return clone(node, self.marks.carry)

    def mark(self, node: Node) -> Mark:
        if node not in self.marks:
            self.marks[node] = Mark()
        return self.marks[node]

    def origin(self, node: Node) -> Mark:
        """The mark of the user's code that the node, or the nearest one around it, came from."""
        marks = (self.mark(each).origin or self.mark(each) for each in (node, *self.ancestors(node)))
        return next((mark for mark in marks if mark.line), Mark())

    def recorded(self, node: Node | None) -> Value | None:
        """The node's latest value in the user's own run."""
        mark = self.marks.get(node) if node else None
        return mark.record.value if mark and mark.record else None

    @cached_property
    def code(self) -> str:
        return "".join(map(self.text_of, statements(self.tree))) or "\n"

    def text_of(self, statement: Statement) -> str:
        """Of a top-level statement."""
        if statement not in self.marks.texts:
            self.marks.texts[statement] = cst.Module(lines([statement])).code
        return self.marks.texts[statement]

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self.tree)

    @cached_property
    def parent(self) -> dict[Node, Node]:
        """Every node but the module, parents first."""
        parents: dict[Node, Node] = {}
        pending: list[tuple[Node, Node]] = [(child, self.tree) for child in reversed(children(self.tree))]
        while pending:
            node, parent = pending.pop()
            parents[node] = parent
            pending.extend([(child, node) for child in reversed(children(node))])
        return parents

    def find(self, cls: type[N]) -> list[N]:
        return list(self._by_type.get(cls, ()))

    @cached_property
    def _by_type(self) -> dict[type, list[Any]]:
        found: dict[type, list[Any]] = {}
        for node in self.parent:
            found.setdefault(type(node), []).append(node)
        return found

    @cached_property
    def statements(self) -> list[Statement]:
        return [s for block in (self.tree, *self.find(cst.IndentedBlock)) for s in statements(block)]

    def ancestors(self, node: Node) -> Iterator[Node]:
        stop_if_cancelled()
        while node in self.parent:
            node = self.parent[node]
            yield node

    def enclosing(self, node: Node, cls: type[N]) -> N | None:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, cls)), None)

    def statement_of(self, node: Node) -> Statement:
        while not isinstance(self.parent[node], Block):
            node = self.parent[node]
        assert isinstance(node, Statement)
        return node

    def class_of(self, function: Node | None) -> cst.ClassDef | None:
        """The class that a method is defined in."""
        owner = self.parent.get(self.parent.get(function, self.tree)) if function else None
        return owner if isinstance(owner, cst.ClassDef) else None

    def qualified_name(self, node: cst.FunctionDef | cst.ClassDef) -> str:
        name = node.name.value
        for outer in self.ancestors(node):
            if isinstance(outer, cst.FunctionDef | cst.ClassDef):
                name = f"{outer.name.value}{'.<locals>' * isinstance(outer, cst.FunctionDef)}.{name}"
        return name
