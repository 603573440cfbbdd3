"""List all that is left in a repro, for its author to check."""

import sys

import libcst as cst

from ...model import Tensor
from ...result import Review
from ...syntax.names import restore_names
from ...syntax.program import Program
from ...syntax.prune import is_target
from ...syntax.scopes import import_parts
from ...syntax.tree import Import, Node, code_of, last_name, value_of, walk
from ...synth.redactor import Redactor
from .numbers import read_from_the_run, typed_in
from .strings import telling_text

_CUSTOMARY = frozenset({"self", "_", "__init__", "forward"})


def review(program: Program, redactor: Redactor) -> Review:
    """The strings, numbers, names and packages that the program reveals."""
    program = restore_names(program, all_of_them=True)
    definitions = [node for node in program.parent if isinstance(node, cst.ClassDef | cst.FunctionDef)]
    names = [node.name.value for node in definitions]
    imported = {
        import_parts(node)[1].partition(".")[0] for node in program.parent if isinstance(node, Import)
    }
    return Review(
        strings=tuple(dict.fromkeys(map(code_of, telling_text(program)))),
        numbers=tuple(dict.fromkeys(map(code_of, _numbers(program, redactor)))),
        names=tuple(name for name in dict.fromkeys(names) if name not in _CUSTOMARY),
        variables=tuple(
            name for name in dict.fromkeys(_variables(program, redactor)) if name not in {*names, *_CUSTOMARY}
        ),
        packages=tuple(sorted(imported - sys.stdlib_module_names)),
    )


def _variables(program: Program, redactor: Redactor) -> list[str]:
    bound = (
        v for v in program.scopes.variables() if not all(isinstance(write, Import) for write in v.writes)
    )
    names = [variable.name for variable in bound] + [name.value for name in program.scopes.undefined]
    names += [node.attr.value for node in program.find(cst.Attribute) if is_target(program, node)]
    return names + [
        name for node in program.find(cst.Arg) if (name := last_name(node.keyword)) in redactor.borrowed
    ]


def _numbers(program: Program, redactor: Redactor) -> list[Node]:
    recorded = (
        node for value, nodes in read_from_the_run(program, redactor).items() for node in nodes if value > 2
    )
    found: list[Node] = [node for node in recorded if not program.mark(node).line or program.recorded(node)]
    for node in program.parent:
        mark = program.mark(node)
        if mark.derived or mark.planted or mark.stands_for:
            found += [n for n in walk(node) if _is_telling(n, mark.stands_for, planted=mark.planted)]
    return [*found, *typed_in(program, redactor)]


def _is_telling(node: Node, tensor: Tensor | None, *, planted: bool) -> bool:
    if isinstance(node, cst.Integer):
        trivial = len(tensor.shape) if tensor else 1 if planted else 2
        return value_of(node) > trivial and not (tensor and value_of(node) in tensor.shape)
    return isinstance(node, cst.Float)
