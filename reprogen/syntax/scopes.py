"""Which variable each name means. Several times quicker than libcst's `ScopeProvider`."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from dataclasses import dataclass, field

import libcst as cst

from .tree import Comprehension, Import, Node, children, dotted

_ALWAYS_DEFINED = frozenset(dir(builtins)) | {"__file__", "__class__"}


@dataclass(eq=False)
class Variable:
    """One name of one scope, with the nodes that read and write it."""

    name: str
    scope: Scope
    reads: list[cst.Name] = field(default_factory=list)
    writes: list[cst.Name | Import] = field(default_factory=list)  # `x += 1` is in both


@dataclass(eq=False)
class Scope:
    """The variables of a module, class, function or comprehension."""

    node: Node
    parent: Scope | None
    variables: dict[str, Variable] = field(default_factory=dict)
    declared: dict[str, cst.Global | cst.Nonlocal] = field(default_factory=dict)

    def outwards(self) -> Iterator[Scope]:
        """The scopes that a name is looked up in. A class's is hidden from those inside it."""
        scope: Scope | None = self
        while scope:
            if scope is self or not isinstance(scope.node, cst.ClassDef):
                yield scope
            scope = scope.parent

    def lookup(self, name: str) -> Variable | None:
        """The variable that a name means here, if the program defines it."""
        chain = list(self.outwards())
        if isinstance(self.declared.get(name), cst.Global):
            chain = chain[-1:]
        return next((scope.variables[name] for scope in chain if name in scope.variables), None)


def import_parts(node: Import) -> tuple[str, str]:
    """The name that an import binds ("*" for all), and the dotted path that this stands for."""
    prefix = "." * len(node.relative) + dotted(node.module) if isinstance(node, cst.ImportFrom) else ""
    if isinstance(node.names, cst.ImportStar):
        return "*", prefix
    alias = node.names[0]
    name = dotted(alias.name)
    if isinstance(node, cst.Import) and not alias.asname:
        return name.partition(".")[0], name.partition(".")[0]
    path = f"{prefix}.{name}" if prefix.strip(".") else prefix + name
    return dotted(alias.asname.name) if alias.asname else name, path


class Scopes:
    """All the scopes of a module, with every name resolved."""

    def __init__(self, module: cst.Module) -> None:
        self.globals = Scope(module, None)
        self.all = {self.globals.node: self.globals}
        self.variable: dict[Node, Variable] = {}
        self.scope_of: dict[Node, Scope] = {}  # where each name or import stands
        self.free: list[cst.Name] = []  # builtins and undefined names
        self._reads: list[cst.Name] = []
        self._writes: list[tuple[str, cst.Name | Import]] = []
        self._visit(module, self.globals)
        self._resolve()

    @property
    def undefined(self) -> list[cst.Name]:
        """The names that are neither defined anywhere in reach nor builtins."""
        return [name for name in self.free if name.value not in _ALWAYS_DEFINED]

    def variables(self) -> list[Variable]:
        """The variables of all scopes."""
        return [variable for scope in self.all.values() for variable in scope.variables.values()]

    def path(self, node: Node) -> str:
        """The full name of an imported thing or a builtin, such as `numpy.load`; otherwise empty."""
        if isinstance(node, cst.Attribute):
            return (base := self.path(node.value)) and f"{base}.{node.attr.value}"
        if not isinstance(node, cst.Name) or node not in self.scope_of:
            return ""
        if (variable := self.variable.get(node)) is None:
            return f"builtins.{node.value}" if node.value in _ALWAYS_DEFINED else ""
        return next((import_parts(write)[1] for write in variable.writes if isinstance(write, Import)), "")

    def _resolve(self) -> None:
        for name, node in sorted(
            self._writes, key=lambda write: write[0] in self.scope_of[write[1]].declared
        ):
            scope = self.scope_of[node]
            variable = scope.lookup(name) if name in scope.declared else None
            home = self.globals if name in scope.declared else scope
            self.variable[node] = variable or home.variables.setdefault(name, Variable(name, home))
            self.variable[node].writes.append(node)
        for node in self._reads:
            if variable := self.scope_of[node].lookup(node.value):
                self.variable[node] = variable
                variable.reads.append(node)
            else:
                self.free.append(node)

    def _enter(self, node: Node, parent: Scope) -> Scope:
        self.all[node] = Scope(node, parent)
        return self.all[node]

    def _bind(self, target: Node, scope: Scope) -> None:
        if type(target) is cst.Name:
            self.scope_of[target] = scope
            self._writes.append((target.value, target))
        elif type(target) in (cst.Attribute, cst.Subscript):
            self._visit(target, scope)
        else:
            for child in children(target):
                self._bind(child, scope)

    def _visit(self, node: Node, scope: Scope) -> None:
        kind = type(node)
        if type(node) is cst.Name:
            self.scope_of[node] = scope
            self._reads.append(node)
        elif kind in _SPECIAL:
            self._visit_special(node, scope)
        else:
            bound = getattr(node, _BINDING_FIELD[kind]) if kind in _BINDING_FIELD else None
            for child in children(node):
                (self._bind if child is bound else self._visit)(child, scope)

    def _visit_special(self, node: Node, scope: Scope) -> None:
        match node:
            case cst.FunctionDef() | cst.ClassDef() | cst.Lambda():
                self._visit_definition(node, scope)
            case cst.Import() | cst.ImportFrom():
                self.scope_of[node] = scope
                self._writes.append((import_parts(node)[0], node))
            case cst.Global(names) | cst.Nonlocal(names):
                scope.declared |= {item.name.value: node for item in names}
            case cst.AugAssign(target=target, value=value):
                self._visit(value, scope)
                self._visit(target, scope)
                if isinstance(target, cst.Name):
                    self._bind(target, scope)
            case cst.NamedExpr(target=target, value=value):
                self._visit(value, scope)
                self._bind(target, next(s for s in scope.outwards() if not isinstance(s.node, Comprehension)))
            case cst.ListComp() | cst.SetComp() | cst.DictComp() | cst.GeneratorExp():
                inner = self._enter(node, scope)
                self._visit(node.for_in.iter, scope)
                self._bind(node.for_in.target, inner)
                for child in (*children(node), *children(node.for_in)):
                    if child not in (node.for_in, node.for_in.iter, node.for_in.target):
                        self._visit(child, inner)

    def _visit_definition(self, node: cst.FunctionDef | cst.ClassDef | cst.Lambda, scope: Scope) -> None:
        inner = self._enter(node, scope)
        for child in children(node):
            if child is node.body or isinstance(child, cst.TypeParameters):
                self._visit(child, inner)
            elif child is getattr(node, "name", None):
                self._bind(child, scope)
            elif isinstance(child, cst.Parameters):
                for parameter in children(child):
                    for part in children(parameter):
                        if part is getattr(parameter, "name", None):
                            self._bind(part, inner)
                        else:
                            self._visit(part, scope)
            else:
                self._visit(child, scope)


_SPECIAL = frozenset(
    {
        *(cst.FunctionDef, cst.ClassDef, cst.Lambda, cst.Import, cst.ImportFrom, cst.Global, cst.Nonlocal),
        *(cst.AugAssign, cst.NamedExpr, cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp),
    }
)
_BINDING_FIELD: dict[type[Node], str] = {
    **dict.fromkeys((cst.AssignTarget, cst.AnnAssign, cst.For, cst.CompFor), "target"),
    **dict.fromkeys((cst.AsName, cst.MatchAs, cst.MatchStar, cst.TypeVar, cst.TypeAlias), "name"),
    cst.MatchMapping: "rest",
}
