"""Notice a repro that fails only because it is told to, as `assert False` does."""

from collections.abc import Iterator

import libcst as cst

from ..model import Atom, Container, Definition, Value, leaves
from ..syntax.tree import Node, last_name, operands, walk
from ..trial import Trial

_ONLY_COUNT = frozenset({"len", "bool", "any", "all", "list", "sorted"})


def shows_nothing(trial: Trial) -> bool:
    """Its own check fails, on no more than a flag or an empty value: what set that is not in the repro."""
    if not (trial.outcome.error and trial.outcome.error.is_own and trial.stack):
        return False
    program, conditions = trial.program, list(_conditions(trial))
    if not conditions:  # in a method, that it was reached at all may be the bug
        return program.class_of(program.enclosing(trial.stack[-1], cst.FunctionDef)) is None
    return not any(_has_substance(node, trial) for node in _behind(conditions, trial))


def _conditions(trial: Trial) -> Iterator[Node]:
    """Those that the failure lies under, and those beside it that it had to get past."""
    program = trial.program
    function = program.enclosing(trial.stack[-1], cst.FunctionDef)
    for node in program.parent:
        is_beside = function is not None and program.enclosing(node, cst.FunctionDef) is function
        if isinstance(node, cst.If | cst.While | cst.Assert) and (node in trial.open or is_beside):
            yield node.test
        elif isinstance(node, cst.Match) and node in trial.open:
            yield node.subject


def _behind(roots: list[Node], trial: Trial) -> Iterator[Node]:
    """Their parts, and the parts of whatever gives their variables a value."""
    program, seen = trial.program, set[Node]()
    while roots:
        for node in walk(roots.pop()):
            if node in seen:
                continue
            seen.add(node)
            yield node
            for write in variable.writes if (variable := program.scopes.variable.get(node)) else ():
                if isinstance(program.parent[write], cst.Param):
                    calls = (call for call in trial.stack[:-1] if isinstance(call, cst.Call))
                    roots += [argument.value for call in calls for argument in call.args]
                else:
                    roots += operands(program.statement_of(write))


def _has_substance(node: Node, trial: Trial) -> bool:
    if isinstance(node, cst.Comparison):
        sides = [node.left, *(target.comparator for target in node.comparisons)]
        return not any(_is_empty(side, trial.value(side)) for side in sides)
    if isinstance(node, cst.Call):
        return last_name(node) not in _ONLY_COUNT
    is_plain = all(isinstance(leaf, Atom | Definition) for leaf in leaves(trial.value(node)))
    return isinstance(node, cst.BinaryOperation | cst.AugAssign) or not is_plain


def _is_empty(node: Node, value: Value | None) -> bool:
    if isinstance(value, Container):
        return not value.items
    if isinstance(value, Atom):
        return not value.value or value.value is True
    return getattr(node, "raw_value", getattr(node, "value", "?")) in ("", "0", "None", "True", "False")
