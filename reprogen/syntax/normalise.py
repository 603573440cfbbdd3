"""Bring a parsed module to the one form that the rest of reprogen handles.

That form has no comments and no line breaks inside statements, one statement a line, one name an
import, an indented block after every colon, and `else: if` for `elif`.
"""

import dataclasses
from typing import Any

import libcst as cst

from ..cancellation import stop_if_cancelled
from .tree import LAYOUT, Carry, Node, block


def normalise(module: cst.Module, carry: Carry) -> cst.Module:
    """Rebuild a module in the normal form. `carry(old, new)` hears of each successor."""

    def body(lines: Any) -> list[Node]:
        parts = [
            part
            for line in lines
            for part in (line.body if type(line) is cst.SimpleStatementLine else [line])
        ]
        return [piece for part in parts for piece in split(part, visit(part))]

    def split(old: Node, new: Any) -> list[Node]:
        stop_if_cancelled()
        if not isinstance(new, cst.Import | cst.ImportFrom) or isinstance(new.names, cst.ImportStar):
            return [new]
        plain = {"lpar": None, "rpar": None} if isinstance(new, cst.ImportFrom) else {}
        pieces: list[Node] = [new.with_changes(names=[alias], **plain) for alias in new.names]
        for piece in pieces:
            carry(old, piece)
        return pieces

    def visit(node: Any) -> Any:
        if isinstance(node, cst.IndentedBlock | cst.SimpleStatementSuite):
            return block(body(node.body))
        if isinstance(node, cst.ParenthesizedWhitespace):
            return cst.SimpleWhitespace(" ")
        values = {}
        for field in dataclasses.fields(node):
            value = getattr(node, field.name)
            if _is_layout(node, field):
                continue
            if isinstance(value, tuple | list):
                value = tuple(map(visit, value))
            elif isinstance(value, Node):
                value = visit(value)
            values[field.name] = value
        if isinstance(values.get("orelse"), cst.If):
            values["orelse"] = cst.Else(block([values["orelse"]]))
        new = type(node)(**values)
        carry(node, new)
        return new

    return cst.Module(block(body(module.body)).body)  # type: ignore[arg-type]


def _is_layout(node: Node, field: "dataclasses.Field[Any]") -> bool:
    if field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING:
        return False
    if field.name.startswith("whitespace") and isinstance(
        node, cst.FormattedStringExpression | cst.MatchCase
    ):
        # `{ {` is not `{{`, and libcst puts no space around a guard's `if`.
        return False
    if isinstance(node, cst.MatchList | cst.Slice) and field.name.endswith(("bracket", "second_colon")):
        return False
    return field.name in LAYOUT or field.name.startswith("whitespace")
