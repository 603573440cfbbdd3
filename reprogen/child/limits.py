"""How large a source file may be. reprogen's own process uses this module too."""

import ast
import re

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 100  # of the syntax tree, where each `elif` and each operator of a chain is a level


def outline(source: str) -> ast.Module:
    """Parse source with its escapes blanked, as an invalid one would print a warning. No node moves."""
    return ast.parse(re.sub(r"\\[^\r\n{]", "__", source))


def excess(source: str) -> tuple[str, int | None] | None:
    """What is past a limit, and on which line."""
    if len(source) > MAX_CHARACTERS:
        return f"has {len(source):,} characters, and the limit is {MAX_CHARACTERS:,}", None
    too_deep = f"is nested more than {MAX_DEPTH} levels deep, counting chains of operators and of elif"
    try:
        level: list[ast.AST] = [outline(source)]
    except (RecursionError, MemoryError):
        return too_deep, None
    except (SyntaxError, ValueError):
        return None  # the interpreter that runs it will say so, and may know newer syntax
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    lines = [node.lineno for node in level if isinstance(node, ast.expr | ast.stmt)]
    return (too_deep, min(lines)) if lines else None
