"""Tell Python code from prose, placeholders, console sessions and tracebacks."""

import ast
import keyword
import re

from .lines import Passage
from .python import parse, parses
from .quotes import CURLY
from .tracebacks import is_traceback_line, parse_exception

_SURELY_PYTHON = re.compile(
    r"""import\ [\w.]+(\ as\ \w+)?(,\ ?[\w.]+(\ as\ \w+)?)*(?<!\.)\s*(\#.*)?$
      | from\ [\w.]+\ import\ (\*|\(|\w+(\ as\ \w+)?(,|\s*(\#.*)?$))
      | (async\ )?def\ \w+\(
      | class\ \w+(\([\w., =]*\):|:\s*$)
      | [A-Za-z_][\w.]*(,\ ?\w+)*\ ?=\ ?[A-Za-z_][\w.]*\(.*(?<![;{])$
      | (print|torch(\.\w+)+)\(.*(?<![;{])$
    """,
    re.VERBOSE,
)
# A warning, or the rule above IPython's traceback.
_OTHER_OUTPUT = re.compile(r"[\w.]+Warning: |-{20,}$")
_PROMPT = re.compile(r"(>>>|\.\.\.)( |$)")
_GAP = re.compile(r"<[A-Za-z.][\w ,.'/:-]*>|\{\{[\w .-]*\}\}|…|\[(?i:paste|insert|your|add) [\w ,.'/-]*\]")
_INVITATION = re.compile(r"(?i)(?<![a-z])(your|paste|insert|todo|fill in|(goes|code) here)(?![a-z])")


def is_surely_python(line: str) -> bool:
    """Tell whether a line has a form that prose does not have, such as an import or a `def`."""
    return bool(_SURELY_PYTHON.match(line.strip()))


def looks_like_python(passage: Passage) -> bool:
    """Tell whether a block that names no language is Python.

    Other languages share assignments and calls, but not imports.
    """
    lines = [line for line in passage.lines if is_surely_python(line)]
    is_marked = any(line.startswith(("import ", "from ", "def ", "class ")) for line in lines)
    return is_marked or (bool(lines) and parses(passage.text.translate(CURLY)))


def code_in(passage: Passage) -> Passage | None:
    """The code in a block, less prompts, output and a pasted traceback. None for a mere placeholder."""
    passage = passage.trimmed().dedented()
    if passage.lines and passage.lines[0].startswith(">>>"):
        passage = _typed(passage)
    elif passage.lines and (_is_output(passage.lines[0]) or not parses(passage.text)):
        ends = (index for index, line in enumerate(passage.lines) if _is_output(line))
        passage = passage.part(0, next(ends, None)).trimmed()
    return None if all(map(_is_filler, passage.lines)) else passage


def _is_output(line: str) -> bool:
    if line.lstrip().startswith("#"):
        return False
    exception = parse_exception(line)
    # An indented one may be a docstring's list of what a function raises.
    is_raised = exception is not None and exception.column == 0 and bool(exception.message)
    return is_raised or is_traceback_line(line) or bool(_OTHER_OUTPUT.match(line))


def _typed(session: Passage) -> Passage:
    lines, is_input = [], False
    for line in session.lines:
        is_input = bool(_PROMPT.match(line)) and (is_input or line.startswith(">"))
        lines.append(line[4:] if is_input else "")
    return Passage(tuple(lines), session.numbers, verbatim=False)


def _is_filler(line: str) -> bool:
    line = _GAP.sub("", line).strip()
    if line in ("", "...", "pass") or line.startswith("#"):
        return True
    words = line.split()
    if keyword.iskeyword(words[0]) or re.search(r"=|\w[(\[]", line):
        return False
    return bool(_INVITATION.search(line)) or (len(words) > 2 and words[0].isalpha() and not parses(line))


def sketch(code: str) -> ast.Module | None:
    """The tree of code that has gaps for its reader to fill: `...`, `<your model>`, `# your code here`."""
    tree = parse(code)
    if isinstance(tree, SyntaxError):
        filled = parse("\n".join(map(_with_ellipses, code.split("\n"))))
        return filled if isinstance(filled, ast.Module) else None
    values = [node.value for node in tree.body if isinstance(node, ast.Expr | ast.Assign)]
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    values += [value for call in calls for value in (*call.args, *(k.value for k in call.keywords))]
    has_gap = any(isinstance(value, ast.Constant) and value.value is ... for value in values)
    # Only at the end: "replace this with your code" above a whole example leaves no gap in it.
    ends_open = _INVITATION.search(code.rstrip().rpartition("\n")[2].partition("#")[2])
    return tree if has_gap or ends_open else None


def _with_ellipses(line: str) -> str:
    if _INVITATION.search(line) and (_is_filler(line) or line.lstrip().startswith("#")):
        return line[: len(line) - len(line.lstrip())] + "..."
    line = _GAP.sub("...", line)
    # Python takes no ellipsis in an import, among parameters or after a keyword argument.
    line = re.sub(r"(?<=import )\.\.\.|(?<=from )\.\.\.(?= )", "sys", line)
    return re.sub(r"(?<=[(,]) ?\.\.\.(?=\))", "**_", line)
