"""Write out the choices that never varied. No run is needed to know that the rest goes as before."""

import re
from collections.abc import Iterator

import libcst as cst

from ...model import Atom, Container, Object
from ...syntax.prune import attributes_assigned
from ...syntax.tree import Expression, Node, Proposal, find, last_name, statements, value_of, walk
from ..facts import Facts

_LOOK_UPS = ("get", "getattr", "next")
_FLAGS = {"None": None, "True": True, "False": False}


def fold_branches(facts: Facts) -> Iterator[Proposal]:
    """Replace an `if`, an `and` or an `or` that always went one way by that way, and drop unentered loops."""
    program = facts.program
    for statement in program.find(cst.If):
        if _is_free(facts, statement.test) and (taken := _taken(facts, statement)) is not None:
            yield {
                statement: statements(statement.body if taken else statement.orelse and statement.orelse.body)
            }
    for choice in program.find(cst.IfExp):
        if _is_free(facts, choice.test) and (truth := _truth(facts, choice.test)) is not None:
            yield {choice: choice.body if truth else choice.orelse}
    for pair in program.find(cst.BooleanOperation):
        if _is_free(facts, pair.left) and (truth := _truth(facts, pair.left)) is not None:
            yield {pair: pair.left if truth == isinstance(pair.operator, cst.Or) else pair.right}
    for loop in program.find(cst.For):
        if loop in facts.records and not (facts.records[loop].most_turns or loop in facts.open):
            yield {loop: statements(loop.orelse and loop.orelse.body)}


def fold_flags(facts: Facts) -> Iterator[Proposal]:
    """Write None, True or False for a variable or a field that never held anything else.

    Not if the error speaks of one, as its origin is then the cause.
    """
    program = facts.program
    stored = attributes_assigned(program)
    failing = {part for node in facts.stack[-1:] for part in walk(node)}
    is_suspect = {
        type(None): "None" in facts.run.message,
        bool: bool(re.search(r"(?i)bool|True|False", facts.run.message)),
    }
    for node, record in facts.records.items():
        if (
            record.changed
            or not isinstance(record.value, Atom)
            or is_suspect.get(type(record.value.value), True)
        ):
            continue
        if isinstance(node, cst.Attribute):
            is_a_setting = node.attr.value in stored or isinstance(facts.value(node.value), Container)
        elif isinstance(node, cst.Call):
            is_a_setting = last_name(node) in _LOOK_UPS and not isinstance(program.parent[node], cst.Expr)
        else:
            variable = program.scopes.variable.get(node)
            is_a_setting = variable is not None and node not in variable.writes
        is_tested = facts.is_protected(program.parent[node])
        if is_a_setting and node not in failing and _is_free(facts, node) and not is_tested:
            yield {node: cst.Name(repr(record.value.value))}


def drop_empty_spreads(facts: Facts) -> Iterator[Proposal]:
    """Drop `*args` and `**kwargs` from a call where they were always empty, and a `partial` of nothing."""
    for call in facts.program.find(cst.Call):
        if len(call.args) == 1 and facts.program.scopes.path(call.func) == "functools.partial":
            yield {call: call.args[0].value}
    for argument in facts.program.find(cst.Arg):
        if argument.star and _truth(facts, argument.value) is False and _is_free(facts, argument.value):
            yield {argument: None}


def _is_free(facts: Facts, test: Expression | Node) -> bool:
    return not (test in facts.open or facts.is_protected(test) or find(test, cst.NamedExpr))


def _taken(facts: Facts, statement: cst.If) -> bool | None:
    """True if its body always ran, and False if it never did. An empty block has no record."""
    if (truth := _truth(facts, statement.test)) is not None or not (tests := facts.count(statement.test)):
        return truth
    if statements(statement.body):
        return {0: False, tests: True}.get(facts.count(statement.body))
    other = statement.orelse and statement.orelse.body
    return {0: True, tests: False}.get(facts.count(other)) if statements(other) else None


def _truth(facts: Facts, node: Expression) -> bool | None:
    """What `bool` always made of it, if that is known."""
    if isinstance(node, cst.Name) and node.value in _FLAGS:
        return bool(_FLAGS[node.value])
    if isinstance(node, cst.Integer | cst.Float | cst.SimpleString):
        return bool(value_of(node))
    match facts.value(node) if facts.is_constant(node) else None:
        case Atom(value):
            return bool(value)
        case Container(form="list" | "tuple" | "set" | "dict", items=items):
            return bool(items)
        case Object(cls) if cls.role == "module" and not cls.name.endswith(("List", "Dict")):
            return True
    return None
