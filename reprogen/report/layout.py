"""Lay a program out for a human reader."""

import sys
from collections.abc import Sequence

import black
import libcst as cst

from ..syntax import build
from ..syntax.names import restore_names
from ..syntax.program import Program
from ..syntax.scopes import import_parts
from ..syntax.tree import (
    Changes,
    Import,
    Node,
    Statement,
    block,
    code_of,
    dotted,
    find,
    last_name,
    statements,
    walk,
)

_LINE_LENGTH = black.Mode().line_length


def format_program(program: Program) -> str:
    """The program as the text of a repro: imports sorted, definitions first, notes as comments."""
    program = _with_keywords(restore_names(program, all_of_them=True))
    body = statements(program.tree)
    imports = {code_of(s): s for s in body if isinstance(s, Import)}.values()
    standard = [s for s in imports if import_parts(s)[1].partition(".")[0] in sys.stdlib_module_names]
    others = [s for s in imports if s not in standard]
    rest = _definitions_first(program, [s for s in body if not isinstance(s, Import)])
    program, rest = _guarded(program, rest)
    groups = [sorted(standard, key=_import_order), sorted(others, key=_import_order)]
    parts = [*(_joined(group) for group in groups), "".join(_text(program, s, 0) for s in rest)]
    return blacken("\n".join(parts))


def blacken(code: str) -> str:
    """The code as black formats it, on as few lines as it can."""
    return black.format_str(
        black.format_str(code, mode=black.Mode(magic_trailing_comma=False)), mode=black.Mode()
    )


def _guarded(program: Program, body: list[Statement]) -> tuple[Program, list[Statement]]:
    """A process that is spawned imports the file again, and must not start another."""
    starts_workers = any(
        dotted(a.keyword) == "num_workers" and code_of(a.value) != "0" for a in program.find(cst.Arg)
    )
    spawns = any(last_name(call) in ("spawn", "Process", "Pool") for call in program.find(cst.Call))
    if not (starts_workers or spawns) or "__name__" in program.code:
        return program, body
    guard = build.statement('if __name__ == "__main__": pass').with_changes(body=block(body[-1:]))
    return program.with_body([*body[:-1], guard]), [*body[:-1], guard]


def _joined(imports: Sequence[Import]) -> str:
    """The names from one module share a line."""
    lines: dict[str, list[str]] = {}
    for code in map(code_of, imports):
        start, _, name = code.partition(" import ")
        lines.setdefault(start, []).append(name)
    return "".join(
        f"{start} import {', '.join(names)}\n" if names[0] else f"{start}\n" for start, names in lines.items()
    )


def _import_order(node: Import) -> tuple[bool, str]:
    return isinstance(node, cst.ImportFrom), code_of(node).lower()


def _definitions_first(program: Program, body: list[Statement]) -> list[Statement]:
    """Inlining leaves code above classes. They move up, unless defining them needs a variable."""

    def is_independent(statement: Statement) -> bool:
        if not isinstance(statement, cst.FunctionDef | cst.ClassDef):
            return False
        scopes = program.scopes
        names = [name for name in find(statement, cst.Name) if name in scopes.variable]
        used = [scopes.variable[name] for name in names if scopes.variable[name].scope is scopes.globals]
        homes = [program.statement_of(write) for variable in used for write in variable.writes]
        return all(isinstance(home, Import) or home is statement or home in moved for home in homes)

    moved: list[Statement] = []
    for statement in body:
        if is_independent(statement):
            moved.append(statement)
    return [*moved, *(statement for statement in body if statement not in moved)]


def _with_keywords(program: Program) -> Program:
    """`Net(32)` says less than `Net(batch_size=32)`."""
    changes: Changes = {}
    for cls in program.find(cst.ClassDef):
        inits = [
            s for s in statements(cls.body) if isinstance(s, cst.FunctionDef) and s.name.value == "__init__"
        ]
        calls = [call for call in program.find(cst.Call) if dotted(call.func) == cls.name.value]
        if len(inits) != 1 or len(calls) != 1 or inits[0].params.posonly_params or cls.decorators:
            continue
        positional, params = [a for a in calls[0].args if not a.keyword], inits[0].params.params[1:]
        if len(positional) <= min(len(params), 3) and all(
            isinstance(a.value, cst.BaseNumber) for a in positional
        ):
            changes |= {
                a: a.with_changes(keyword=cst.Name(p.name.value))
                for a, p in zip(positional, params, strict=False)
            }
    return program.edit(changes)


def _text(program: Program, statement: Statement, depth: int) -> str:
    """The statement's code, with its notes as comments and `else: if` as `elif`."""
    indent = "    " * depth
    if isinstance(statement, cst.BaseSmallStatement):
        line = indent + code_of(statement)
        note = next((mark.note for node in walk(statement) if (mark := program.mark(node)).note), "")
        if not note:
            return f"{line}\n"
        fits = len(line) + len(note) + 4 <= _LINE_LENGTH
        return f"{line}  # {note}\n" if fits else f"{indent}# {note}\n{line}\n"
    holes: dict[str, Node] = {}
    changes: Changes = {}
    for suite in find(statement, cst.IndentedBlock):
        if program.statement_of(suite) is statement and suite.body:
            holes[hole := f"_hole_{len(holes)}_"] = suite
            changes[suite] = cst.IndentedBlock([cst.SimpleStatementLine([cst.Expr(cst.Name(hole))])])
    outline = code_of(program.edit_node(statement, changes))
    text = "".join(indent + line for line in outline.splitlines(keepends=True))
    for hole, inner in holes.items():
        start = text.rindex("\n", 0, text.index(hole)) + 1
        inside, level = statements(inner), (text.index(hole) - start) // 4
        filled = "".join(_text(program, s, level) for s in inside)
        if (
            isinstance(program.parent[inner], cst.Else)
            and isinstance(statement, cst.If)
            and [type(s) for s in inside] == [cst.If]
        ):
            start = text.rindex(f"{indent}else:", 0, start)
            filled = f"{indent}el{_text(program, inside[0], depth).lstrip()}"
        text = text[:start] + filled + text[text.index(hole) + len(hole) + 1 :]
    return text
