"""Small tools for `ast` trees whose statements keep the line numbers of the input."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, cast

from ...text.python import PARSER, bound_names, parse_ast

Import = ast.Import | ast.ImportFrom
Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Line:
    code: str
    number: int  # in the input; 0 if it was added
    comment: str = ""


def parse(code: str, line: int = 0, comment: str = "") -> list[ast.stmt]:
    """New statements, which count as standing on `line`."""
    body = parse_ast(code).body
    for statement in body:
        for node in ast.walk(statement):
            vars(node).update(lineno=line, comment=comment)
    return body


def expression(code: str) -> ast.expr:
    return cast(ast.Expr, parse_ast(code).body[0]).value


def listing(tree: ast.Module) -> list[Line]:
    spelled = parse_ast(ast.unparse(tree))
    rewrite(spelled, _with_its_exponent)
    code = ast.unparse(spelled)
    lines, origins = code.split("\n"), {}
    for new, old in zip(statements(parse_ast(code)), statements(tree), strict=True):
        origins[new.lineno] = (old.lineno, getattr(old, "comment", ""))
    return [Line(line, *origins.get(number, (0, ""))) for number, line in enumerate(lines, 1)]


def text_of(lines: Sequence[Line]) -> str:
    return "".join(f"{line.code}\n" for line in lines)


def statements(root: ast.AST) -> Iterator[ast.stmt]:
    """In the order of the source."""
    for child in ast.iter_child_nodes(root):
        if isinstance(child, ast.stmt):
            yield child
        if not isinstance(child, ast.expr):
            yield from statements(child)


def calls(root: ast.AST) -> list[ast.Call]:
    return [node for node in ast.walk(root) if isinstance(node, ast.Call)]


def last_name(node: ast.AST) -> str:
    """`Linear` for `nn.Linear` and for a call of it."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def key(node: ast.AST) -> str:
    """The name of a variable or of an attribute of `self`, and otherwise ""."""
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name("self"), attribute):
            return f"self.{attribute}"
    return ""


def keys(root: ast.AST, context: type = ast.Load) -> set[str]:
    return {key(n) for n in ast.walk(root) if key(n) and isinstance(getattr(n, "ctx", None), context)}


def undefined(tree: ast.Module) -> dict[str, int]:
    """Each name that is used without a value, with the first line that does."""
    from pyflakes import checker, messages

    lines = listing(tree)
    with PARSER:  # pyflakes parses quoted annotations
        found = checker.Checker(parse_ast(text_of(lines))).messages
    names: dict[str, int] = {}
    for message in sorted(found, key=lambda message: message.lineno):
        if isinstance(message, messages.UndefinedName):
            names.setdefault(message.message_args[0], lines[message.lineno - 1].number)
    return names


def after_imports(tree: ast.Module) -> int:
    start = int(ast.get_docstring(tree) is not None)
    others = (i for i, node in enumerate(tree.body) if i >= start and not isinstance(node, Import))
    return next(others, len(tree.body))


def require(tree: ast.Module, statement: str) -> None:
    """Add an import, unless its name is bound among those at the top."""
    (node,), place = parse(statement), after_imports(tree)
    if not any(bound_names(node) <= bound_names(other) for other in tree.body[:place]):
        tree.body.insert(place, node)


def remove(root: ast.AST, is_unwanted: Callable[[ast.stmt], object]) -> list[ast.stmt]:
    """Remove statements, and the branches and loops that this leaves empty."""
    removed: list[ast.stmt] = []
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        block: list[Any] = getattr(root, field, [])
        kept = []
        for node in block:
            if isinstance(node, ast.stmt) and is_unwanted(node):
                removed.append(node)
                continue
            inner = remove(node, is_unwanted)
            removed += inner
            is_hollow = isinstance(node, ast.If | ast.For | ast.With) and not getattr(node, "orelse", None)
            if not (inner and is_hollow and isinstance(node.body[0], ast.Pass) and len(node.body) == 1):
                kept.append(node)
        if block:
            block[:] = kept or (
                parse("pass") if field != "orelse" and not isinstance(root, ast.Module) else []
            )
    return removed


def rewrite(root: ast.AST, change: Callable[[ast.expr], ast.expr | None]) -> list[int]:
    """Replace expressions from the outside in. Returns the lines of those that changed."""
    lines: list[int] = []

    class Rewriter(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            if isinstance(node, ast.expr) and (new := change(node)) is not None:
                lines.extend([node.lineno] * (new is not node) if hasattr(node, "lineno") else ())
                return new
            return self.generic_visit(node)

    Rewriter().visit(root)
    return lines


def constant(node: ast.expr | None, tree: ast.Module, depth: int = 0) -> int | None:
    """The likely value of a whole number, through the names, keywords and defaults that give it."""
    match node:
        case ast.Constant(int(value)):
            return value
        case ast.BinOp(left, ast.Mult(), right):
            factors = [constant(side, tree, depth) for side in (left, right)]
            return factors[0] * factors[1] if factors[0] and factors[1] else None
        case ast.Name() | ast.Attribute() if depth < 3:
            values = (constant(value, tree, depth + 1) for value in _given(last_name(node), tree))
            return next(filter(None, values), None)
    return None


def _given(name: str, tree: ast.Module) -> Iterator[ast.expr]:
    for node in ast.walk(tree):
        match node:
            case ast.Assign([target], value) if last_name(target) == name:
                yield value
            case ast.keyword(given, value) if given == name:
                yield value
            case ast.Call(args=[ast.Constant(str(flag)), *_]) if re.sub(r"\W", "_", flag) == f"__{name}":
                yield from (option.value for option in node.keywords if option.arg == "default")
            case ast.arguments(args=parameters, defaults=defaults):
                pairs = zip(parameters[::-1], defaults[::-1], strict=False)
                yield from (default for parameter, default in pairs if parameter.arg == name)


def _with_its_exponent(node: ast.expr) -> ast.expr | None:
    """`ast.unparse` would write a learning rate of 1e-5 as 1e-05."""
    if isinstance(node, ast.Constant) and isinstance(node.value, float) and 0 < node.value < 1e-3:
        digits, exponent = f"{node.value:.12e}".split("e")
        return ast.Name(f"{digits.rstrip('0').rstrip('.')}e{int(exponent)}", ast.Load())
    return None
