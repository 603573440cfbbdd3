"""Take a call apart."""

import libcst as cst

from .tree import Expression, Node, last_name


def positional(call: cst.Call) -> list[Expression]:
    """The arguments that are given by position, without `*args`."""
    return [argument.value for argument in call.args if not (argument.keyword or argument.star)]


def keywords(call: cst.Call) -> dict[str, Expression]:
    """The arguments that are given by name."""
    return {argument.keyword.value: argument.value for argument in call.args if argument.keyword}


def receiver(call: cst.Call) -> Expression | None:
    """The object whose method is called: `a.b` in `a.b.c()`."""
    return call.func.value if isinstance(call.func, cst.Attribute) else None


def is_inherited(node: Node) -> bool:
    """Whether it is a call such as `super().forward(x)`, of any method but the constructor."""
    return (
        isinstance(node, cst.Call) and last_name(receiver(node)) == "super" and last_name(node) != "__init__"
    )
