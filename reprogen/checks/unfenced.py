"""Find Python code that stands in Markdown's running text."""

import ast
import re
from collections.abc import Set
from dataclasses import replace

from ..text.lines import Edit, Passage
from ..text.python import parse, parses
from ..text.quotes import CURLY, straightened
from ..text.recognise import is_surely_python
from .document import Block, Document, Problem

_CLAUSE = re.compile(r"((for|while|if|elif|with|except|async)\b.*|else|try|finally):\s*(#.*)?$|@[\w.]+(\(|$)")
# What people type for a fence when they cannot find the backtick, or stop too soon.
_FALSE_FENCE = re.compile(r"\s*(['´‘’]{3}|`{1,2})(py(thon)?)?\s*")  # noqa: RUF001
_MESSAGE = "Markdown mangles code outside a fence; put ```python above it and ``` below"


def read_unfenced(document: Document, passage: Passage, *, starts: Set[int], stops: Set[int]) -> set[int]:
    """Add code that has no fence to the document, and return the indices of its lines.

    It may begin on the lines in `starts`, and ends before any in `stops`.
    """
    found: set[int] = set()
    problems: list[Problem] = []
    lines = passage.lines
    stop = 0
    for start in sorted(starts):
        if start < stop or not _is_statement(lines[start]):
            continue
        stop = _end(lines, start, stops)
        code = passage.part(start, stop).dedented()
        statements = [line for line in code.lines if line.strip() and not line.lstrip().startswith("#")]
        if len(statements) > 1 and any(map(is_surely_python, statements)):
            found.update(range(start, stop))
            # Where it ends is a guess, so it is edited only once it has a fence.
            block = Block(replace(code, verbatim=False), code.numbers[0])
            edits = _fences(document, passage, start, stop) if parses(straightened(code.text)) else ()
            problems.append(Problem(block.opening, "unfenced-code", _MESSAGE, block.extent, edits))
            document.blocks.append(block)
    # Where one part is mangled, the others are likely pieces of the same script.
    is_safe = all(problem.edits for problem in problems)
    document.problems += [problem if is_safe else replace(problem, edits=()) for problem in problems]
    return found


def _end(lines: tuple[str, ...], start: int, stops: Set[int]) -> int:
    """Blank lines and comments, which may be headings, belong to the code only if more code follows."""
    margin = _indent(lines[start])
    end, depth, in_string = start, 0, False
    for index in range(start, len(lines)):
        line = lines[index].translate(CURLY)
        if index in stops or (not in_string and (re.match(r"##+ ", line) or _FALSE_FENCE.fullmatch(line))):
            break
        if not line.strip():
            depth = 0
        elif not line.lstrip().startswith("#"):
            if not (depth > 0 or in_string or _indent(line) > margin or _is_statement(line)):
                break
            bare = re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "", line)
            depth += sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
            in_string ^= line.count('"""') % 2 == 1
            end = index + 1
    return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_statement(line: str) -> bool:
    """Prose parses too: a lone word, `Note: this`, `- item`, `Linux (x86)`."""
    line = line.strip().translate(CURLY).replace("\\_", "_")  # as a forum escapes it
    if is_surely_python(line) or re.fullmatch(r"[\w.]+(\(| = [(\[{])", line):
        return True
    if _CLAUSE.match(line):
        return not line.startswith(("for", "while", "if", "with")) or parses(f"{line}\n pass")
    tree = parse(line)
    if isinstance(tree, SyntaxError) or not tree.body or isinstance(tree.body[0], ast.AnnAssign):
        return False
    return not isinstance(tree.body[0], ast.Expr) or bool(re.match(r"[\w.]+[(\[]", line))


def _fences(document: Document, passage: Passage, start: int, stop: int) -> tuple[Edit, ...]:
    """No edits where a neighbouring line may be more of the code."""
    code = passage.part(start, stop).dedented()
    margin = document.text.margin(code)
    above = passage.lines[start - 1].strip() if start else ""
    below = passage.lines[stop].strip() if stop < len(passage.lines) else ""
    replaced = (
        1 if _FALSE_FENCE.fullmatch(above) and _FALSE_FENCE.fullmatch(below) else 0
    )  # lines at each end
    is_apart = not below and (not above or above.startswith("#") or above.endswith(":"))
    if margin is None or not (replaced or is_apart):
        return ()
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code.text))])
    return (
        Edit(code.numbers[0] - replaced, replaced, [f"{margin}{fence}python"]),
        Edit(code.numbers[-1] + 1, replaced, [margin + fence]),
    )
