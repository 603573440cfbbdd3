"""Read a program's imports, and add to them without moving any."""

from collections.abc import Sequence

import libcst as cst

from . import build
from .program import Program
from .scopes import import_parts
from .tree import Import, Statement, statements


def imports(program: Program) -> list[Import]:
    """Every import, in any scope."""
    return [statement for statement in program.statements if isinstance(statement, Import)]


def package_of(node: Import) -> str:
    """The top-level package that an import needs; "." for a relative one."""
    return import_parts(node)[1].partition(".")[0] or "."


def end_of_imports(program: Program) -> int:
    """The index of the first top-level statement after the docstring and the opening imports."""
    body = statements(program.tree)
    for index, statement in enumerate(body):
        is_text = isinstance(statement, cst.Expr) and isinstance(statement.value, cst.SimpleString)
        if not (isinstance(statement, Import) or (is_text and index == 0)):
            return index
    return len(body)


def below_imports(program: Program, new: Sequence[Statement]) -> Program:
    """Put statements right below the opening imports."""
    return program.inserted(end_of_imports(program), new)


def with_import(program: Program, code: str) -> Program:
    """Add an import to the opening ones, unless one of them binds its name."""
    new = build.statement(code)
    assert isinstance(new, Import)
    opening = statements(program.tree)[: end_of_imports(program)]
    bound = {import_parts(statement)[0] for statement in opening if isinstance(statement, Import)}
    return program if import_parts(new)[0] in bound else below_imports(program, [new])
