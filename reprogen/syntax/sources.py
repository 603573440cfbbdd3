"""Parse source files, and mark their nodes with their lines and with what a run recorded."""

import ast
from dataclasses import dataclass

import libcst as cst

from ..errors import InputError
from ..model import Frame, Recording, Span
from ..prepared import Prepared
from ..text.python import parse_ast
from .normalise import normalise
from .program import Mark, Marks, Program
from .sites import node_of, records_of, spans_of
from .tree import Expression, Node, walk

_LARGE = 1000  # lines


@dataclass(frozen=True)
class Sources:
    """The user's files that ran, and where the failure stood in them."""

    programs: tuple[Program, ...]  # as in `Recording.files`
    stack: tuple[tuple[Frame, Mark | None], ...]  # the failing frames, and where the user's stood


def parse_sources(recording: Recording, prepared: Prepared | None = None, *, whole: bool = False) -> Sources:
    """Parse the files of a recording.

    Unless `whole`, a large project loses the bodies of functions that never ran: libcst is slow.
    """
    assert recording.error
    marks, texts = Marks(prepared), [source.text for source in recording.files]
    if not whole and sum(text.count("\n") for text in texts) > _LARGE:
        entered = {(key[0], key[2]) for key in recording.records if key[1] == "b"}
        texts = [
            _hollowed(text, {line for at, line in entered if at == file}) for file, text in enumerate(texts)
        ]
    parsed = [_parse(recording, file, text, marks) for file, text in enumerate(texts)]
    stack = []
    for frame in recording.error.frames:
        node = None if frame.file is None else node_of(frame, *parsed[frame.file])
        stack.append((frame, marks[node] if node else None))
    return Sources(tuple(program for program, _ in parsed), tuple(stack))


def parse_script(recording: Recording, prepared: Prepared) -> Program:
    """Parse the script of a recording alone."""
    return _parse(recording, 0, prepared.text, Marks(prepared))[0]


def parse_program(text: str, path: str) -> Program:
    """Parse code that has not run, and mark each node with its line. `path` is for errors."""
    tree, spans = _located(text, path)
    marks = Marks()
    marks.update((node, Mark(0, spans[node][0])) for node in walk(tree) if node in spans)
    return Program(tree, marks)


def _hollowed(text: str, entered: set[int]) -> str:
    """Every other line keeps its number."""
    try:
        functions = [node for node in ast.walk(parse_ast(text)) if isinstance(node, ast.FunctionDef)]
    except SyntaxError:  # the script's interpreter is newer than ours
        return text
    lines = text.split("\n")
    for function in reversed(functions):  # inner ones first
        first = function.body[0]
        indent = lines[first.lineno - 1][: first.col_offset]
        starts = range(first.lineno, (function.end_lineno or 0) + 1)
        if indent.isspace() and entered.isdisjoint(starts) and not getattr(first, "decorator_list", None):
            lines[starts[0] - 1 : starts[-1]] = [f"{indent}pass", *[""] * (len(starts) - 1)]
    return "\n".join(lines)


def _located(text: str, path: str) -> tuple[cst.Module, dict[Node, Span]]:
    """The normalised tree, and the place that each of its nodes has in `text`."""
    try:
        module = cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        raise InputError(f"libcst cannot parse this: {error.message}", path, error.raw_line) from error
    spans = spans_of(module)

    def carry(old: Node, new: Node) -> None:
        if old in spans:
            spans[new] = spans[old]

    return normalise(module, carry), spans


def _parse(recording: Recording, file: int, text: str, marks: Marks) -> tuple[Program, dict[Node, Span]]:
    source = recording.files[file]
    tree, spans = _located(text, source.path)
    program = Program(tree, marks)
    records = records_of(program, spans, recording, file)
    for node in program.parent:
        definition = None
        if isinstance(node, cst.FunctionDef | cst.ClassDef):
            definition = (source.module, program.qualified_name(node))
        line = spans[node][0] if node in spans else 0
        is_value = isinstance(program.parent[node], cst.Assign) and isinstance(node, Expression)
        note = marks.prepared.comments.get(line, "") if marks.prepared and file == 0 and is_value else ""
        marks[node] = Mark(file, line, records.get(node), definition, note=note)
    return program, spans
