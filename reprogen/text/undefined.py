"""Find the names that code uses without defining them, with pyflakes."""

import ast
from collections.abc import Set

from .python import PARSER


def undefined_names(
    tree: ast.Module, known: Set[str] = frozenset(), *, unbound_locals: bool = False
) -> dict[str, int]:
    """Map each undefined name that is not `known` to the first line that uses it, in the order of lines.

    With `unbound_locals`, an outer name that a function reads before it assigns to it counts too.
    pyflakes writes to the tree's nodes, so give it a tree that is not going to be copied.
    """
    from pyflakes import checker, messages

    with PARSER:  # pyflakes parses quoted annotations
        found = checker.Checker(tree, builtins=known).messages
    first_lines: dict[str, int] = {}
    for message in sorted(found, key=lambda message: message.lineno):
        if isinstance(message, messages.UndefinedName) or (
            unbound_locals and isinstance(message, messages.UndefinedLocal)
        ):
            first_lines.setdefault(message.message_args[0], message.lineno)
    return {name: line for name, line in first_lines.items() if name not in known}
