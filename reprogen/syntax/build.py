"""Make nodes from snippets of code, with existing nodes put in for chosen names."""

from collections.abc import Iterable

import libcst as cst

from .normalise import normalise
from .precedence import fit
from .tree import Carry, Changes, Expression, Node, Statement, dotted, find, rewrite, statements


def forget(old: Node, new: Node) -> None:
    """Carry nothing over: the `Carry` for trees without marks."""


def parse(code: str) -> cst.Module:
    """The normalised tree of some code."""
    return normalise(cst.parse_module(code), forget)


def statement(code: str, carry: Carry = forget, /, **parts: Expression) -> Statement:
    """Make a statement, with each of `parts` in the place of its name."""
    module = parse(code)
    changes: Changes = {name: parts[name.value] for name in find(module, cst.Name) if name.value in parts}
    return statements(rewrite(module, changes, carry))[0]


def expression(code: str, carry: Carry = forget, /, **parts: Expression) -> Expression:
    """Make an expression, with each of `parts` in the place of its name."""
    return cst.ensure_type(statement(code, carry, **parts), cst.Expr).value


def assignment(target: Expression | str, value: Expression, carry: Carry = forget) -> Statement:
    """Make `target = value`."""
    return statement("a = b", carry, a=expression(target) if isinstance(target, str) else target, b=value)


def argument(value: Expression, keyword: str | None = None) -> cst.Arg:
    """Make an argument of a call."""
    value = cst.ensure_type(fit(cst.Arg(value), "value", value), cst.BaseExpression)  # type: ignore[type-abstract]
    return cst.Arg(value, keyword=cst.Name(keyword) if keyword else None)


def call(function: Expression, arguments: Iterable[cst.Arg]) -> cst.Call:
    """Make a call."""
    return cst.Call(function, list(arguments))


def with_option(call: cst.Call, name: str, code: str) -> cst.Call:
    """The call with this keyword argument, in the place of the one that it had."""
    option = argument(expression(code), name)
    given = [option if dotted(each.keyword) == name else each for each in call.args]
    return call.with_changes(args=given if option in given else [*given, option])
