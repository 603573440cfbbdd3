"""List what a repro reveals."""

from collections.abc import Mapping

import libcst as cst

from ..model import Tensor
from ..result import Review
from ..syntax.names import own_name
from ..syntax.program import Program
from ..syntax.strings import free_text, keys
from ..syntax.tree import Node, code_of, value_of, walk


def review(program: Program, recorded: Mapping[float, list[Node]] = {}) -> Review:
    """`recorded` are the numbers that were read from the run, wherever they have got to."""
    telling = (node for value, nodes in recorded.items() for node in nodes if value > 2)
    numbers = [code_of(node) for node in telling if not program.mark(node).line or program.recorded(node)]
    for node in program.parent:
        mark = program.mark(node)
        if mark.derived or mark.planted or mark.stands_for:
            numbers += [
                code_of(n) for n in walk(node) if _is_telling(n, mark.stands_for, planted=mark.planted)
            ]
    definitions = [node for node in program.parent if isinstance(node, cst.ClassDef | cst.FunctionDef)]
    return Review(
        strings=tuple(dict.fromkeys(map(code_of, [*free_text(program), *keys(program)]))),
        numbers=tuple(dict.fromkeys(numbers)),
        names=tuple(own_name(node.name.value) for node in definitions if not program.class_of(node)),
    )


def _is_telling(node: Node, tensor: Tensor | None, *, planted: bool) -> bool:
    if isinstance(node, cst.Integer):
        trivial = len(tensor.shape) if tensor else 1 if planted else 2
        return value_of(node) > trivial and not (tensor and value_of(node) in tensor.shape)
    return isinstance(node, cst.Float)
