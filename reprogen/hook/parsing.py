"""See through curly quotes in Python code, and find the names that it binds."""

import ast
import re

from ..pyparser import parse

CURLY = str.maketrans("“”„‘’‚", "\"\"\"'''")  # noqa: RUF001
_FAMILIES = ('"“”„', "'‘’‚")  # noqa: RUF001


def parses(code: str) -> bool:
    return isinstance(parse(code), ast.Module)


def straightened(code: str) -> str:
    """The code with straight quotes as delimiters, if that is what makes it parse.

    Curly quotes inside a string or a comment are the author's, and stay.
    """
    if code.translate(CURLY) == code or parses(code):
        return code
    # Editors curl some quotes and not others, so a curly one may close a straight one.
    attempts = (re.sub(_strings(mixed=mixed), _with_straight_ends, code) for mixed in (False, True))
    return next(filter(parses, attempts), code)


def _strings(*, mixed: bool) -> str:
    forms = ["#.*"]
    for family in _FAMILIES:
        for count, inside in ((3, r"[^\\]"), (1, r"[^\\\n]")):
            for quotes in (family,) if mixed else (family[0], family):
                forms.append(rf"([{quotes}]{{{count}}})((?:\\[\s\S]|{inside})*?)([{quotes}]{{{count}}})")
    return "|".join(forms)


def _with_straight_ends(found: re.Match[str]) -> str:
    if found.lastindex is None:
        return found[0]
    start, inside, end = found.groups()[found.lastindex - 3 : found.lastindex]
    return f"{start.translate(CURLY)}{inside}{end.translate(CURLY)}"


def bound_names(tree: ast.AST) -> set[str]:
    """The names that the code binds, in any scope."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
    return names
