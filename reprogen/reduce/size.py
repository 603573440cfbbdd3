"""The order of programs by size."""

import libcst as cst

from ..syntax.names import own_name
from ..syntax.program import Program
from ..syntax.tree import value_of, walk

_LARGE = 30  # statements


def is_large(program: Program) -> bool:
    """Whether it is worth editing in bulk."""
    return len(program.statements) > _LARGE


def size(program: Program) -> int:
    """The measure by which every accepted candidate is smaller than the last, so that the loop ends."""
    total = 6 * len(program.statements)
    for node in program.parent:
        if type(node) is cst.Name:
            total += 2 if own_name(node.value) == node.value else 3
        elif type(node) is cst.Integer and _counts_turns(program, node):
            total += 1 + min(value_of(node), 3)
        else:
            total += 1
    generated = [node for node in program.parent if (mark := program.marks.get(node)) and mark.stands_for]
    buried = sum(
        isinstance(outer, cst.FunctionDef) for node in generated for outer in program.ancestors(node)
    )
    buried += sum(isinstance(outer, cst.ClassDef) for node in generated for outer in program.ancestors(node))
    return total - sum(len(list(walk(node))) for node in generated) // 2 + 8 * buried


def _counts_turns(program: Program, number: cst.Integer) -> bool:
    call = program.parent[program.parent[number]]
    return isinstance(call, cst.Call) and program.scopes.path(call.func) == "builtins.range"
