"""Compile a source file with a probe around each expression, keeping every position."""

import ast
import contextlib
from collections.abc import Callable, Iterator
from types import CodeType
from typing import cast

PROBE = "__reprogen__"

# A site's key is its kind and its span, in characters:
#   e  an expression     n  a parameter or loop target
#   b  a block, by its first statement     l  a loop's entry
# Only "e" has an end.
Key = tuple[str, int, int, int, int]
# Gives a site the number that its probe is called with. Its role is "loop", "function", "handler" or "".
Register = Callable[[Key, str], int]

_PROBED = (
    *(ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare),
    *(ast.IfExp, ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.JoinedStr),
)
_NOT_EVALUATED = {"annotation", "returns", "pattern", "format_spec", "type_params"}
_BLOCKS = {"body", "orelse", "finalbody"}
_ROLES: dict[type, str] = {ast.FunctionDef: "function", ast.ExceptHandler: "handler"}
# numba and its kin compile a function's bytecode, and would refuse the probe.
_BYTECODE_COMPILERS = {"jit", "njit", "vectorize", "guvectorize", "stencil", "cfunc"}
_DEBUGGERS = {"breakpoint", "set_trace"}  # they would stop in the probe around them


def compile_with_probes(source: str, path: str, register: Register) -> CodeType:
    """Compile source with its probes. The source is parsed once, so that it warns once."""
    tree = with_probes(source, path, register)
    with contextlib.suppress(SyntaxError):
        return compile(tree, path, "exec", dont_inherit=True)
    return compile(source, path, "exec", dont_inherit=True)  # the error must be Python's own


def with_probes(source: str, path: str, register: Register) -> ast.Module:
    """Parse source and add the probes, registering a site for each."""
    tree = cast(ast.Module, compile(source, path, "exec", ast.PyCF_ONLY_AST, dont_inherit=True))
    _Instrumenter(source.split("\n"), register).visit_fields(tree)
    return ast.fix_missing_locations(tree)


def nested_codes(code: CodeType) -> Iterator[CodeType]:
    """Yield a code object and all those inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_codes(constant)


def character_column(lines: list[str], line: int, byte_column: int) -> int:
    """Turn a column in UTF-8 bytes, as Python gives it, into one in characters."""
    text = lines[line - 1] if 0 < line <= len(lines) else ""
    return byte_column if text.isascii() else len(text.encode()[:byte_column].decode(errors="ignore"))


class _Instrumenter:
    def __init__(self, lines: list[str], register: Register) -> None:
        self._lines = lines
        self._register = register

    def visit_fields(self, node: ast.AST) -> None:
        """Add probes to all that this node evaluates."""
        for field, value in ast.iter_fields(node):
            if field in _NOT_EVALUATED:
                continue
            if isinstance(value, ast.AST):
                setattr(node, field, self._visit(value))
            elif isinstance(value, list) and value and field in _BLOCKS:
                setattr(node, field, self._block(node, field, value))
            elif isinstance(value, list):
                setattr(node, field, [self._visit(v) if isinstance(v, ast.AST) else v for v in value])

    def _visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.FunctionDef) and any(map(_compiles_bytecode, node.decorator_list)):
            return node
        if isinstance(node, ast.Call) and _last_name(node) in _DEBUGGERS:
            return node
        self.visit_fields(node)
        if isinstance(node, _PROBED) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return self._probe("e", node, node)
        return node

    def _block(self, owner: ast.AST, field: str, statements: list[ast.stmt]) -> list[ast.stmt]:
        body: list[ast.stmt] = []
        for statement in statements:
            if isinstance(statement, ast.For | ast.While):
                body.append(self._statement("l", statement, ast.Constant(None), "loop"))
            self._visit(statement)
            body.append(statement)
        if isinstance(owner, ast.Module | ast.ClassDef):
            return body
        entry = [self._statement("b", statements[0], ast.Constant(None), _ROLES.get(type(owner), ""))]
        for name, node in _bound_on_entry(owner) if field == "body" else []:
            entry.append(self._statement("n", node, ast.Name(name, ast.Load())))
        first = statements[0]
        if isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant):  # a docstring stays first
            return body[:1] + entry + body[1:]
        return entry + body

    def _statement(
        self, kind: str, at: ast.stmt | ast.expr | ast.arg, value: ast.expr, role: str = ""
    ) -> ast.stmt:
        return ast.copy_location(ast.Expr(self._probe(kind, at, value, role)), at)

    def _probe(
        self, kind: str, at: ast.stmt | ast.expr | ast.arg, value: ast.expr, role: str = ""
    ) -> ast.expr:
        end = (0, 0)
        if kind == "e" and at.end_lineno is not None and at.end_col_offset is not None:
            end = at.end_lineno, character_column(self._lines, at.end_lineno, at.end_col_offset)
        key = (kind, at.lineno, character_column(self._lines, at.lineno, at.col_offset), *end)
        call = ast.Call(ast.Name(PROBE, ast.Load()), [ast.Constant(self._register(key, role)), value], [])
        return ast.copy_location(call, at)


def _bound_on_entry(owner: ast.AST) -> list[tuple[str, ast.expr | ast.arg]]:
    if isinstance(owner, ast.FunctionDef | ast.AsyncFunctionDef):
        given = owner.args
        every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
        return [(parameter.arg, parameter) for parameter in every if parameter]
    if isinstance(owner, ast.For):
        names = [node for node in ast.walk(owner.target) if isinstance(node, ast.Name)]
        return [(name.id, name) for name in names if isinstance(name.ctx, ast.Store)]
    return []


def _compiles_bytecode(decorator: ast.expr) -> bool:
    return _last_name(decorator) in _BYTECODE_COMPILERS


def _last_name(node: ast.expr) -> str | None:
    called = node.func if isinstance(node, ast.Call) else node
    return getattr(called, "attr", getattr(called, "id", None))
