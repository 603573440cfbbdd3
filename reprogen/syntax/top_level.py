"""What a module's top-level statements bind or change, going by Python's own syntax tree."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Set

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
# In place of a name: the statement may change what is not the module's own, or calls the user's function.
ANYTHING, ITS_CALLEE = "<anything>", "<its callee>"


class Imports:
    """The names that a file imports."""

    def __init__(self, packages: Set[str]) -> None:
        """`packages` are the user's."""
        self.own: dict[str, set[str]] = defaultdict(set)  # from those, with what each is called at its home
        self.bound: set[str] = set()
        self._packages = packages

    def note(self, node: ast.AST) -> list[str]:
        """Take note of the node if it is an import, and return the names that it binds."""
        names = []
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            names.append(alias.asname or alias.name.partition(".")[0])
            home = getattr(node, "module", alias.name) or ""
            if getattr(node, "level", 0) or home.partition(".")[0] in self._packages:
                self.own[names[-1]].add(alias.name)
        self.bound.update(names)
        return names


def changed_by(statement: ast.AST, imports: Imports) -> Iterator[str]:
    """The names that a statement binds, or whose objects it changes. It notes imports on its way."""
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            yield name
        case ast.Import() | ast.ImportFrom():
            yield from (ANYTHING if name == "*" else name for name in imports.note(statement))
        case ast.Name(name, ast.Store()):
            yield name
        case ast.Attribute(owner, _, ast.Store()) | ast.Subscript(owner, _, ast.Store()):
            yield _root(owner, imports)
        case ast.Expr(ast.Call(ast.Name(name))):
            is_a_librarys = name not in imports.own and (name in imports.bound or name == "setattr")
            yield ANYTHING if is_a_librarys else ITS_CALLEE
        case ast.Expr(ast.Call(function)):
            yield _root(function, imports)
        case _ if not isinstance(statement, ast.expr) or isinstance(
            getattr(statement, "ctx", None), ast.Store
        ):
            for part in ast.iter_child_nodes(statement):
                yield from changed_by(part, imports)


def _root(node: ast.expr, imports: Imports) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) and node.id not in imports.bound else ANYTHING
