"""Find the numbers of a program that were read from the run, and could be part of a record."""

import libcst as cst

from ..privacy import Censor
from .program import Program
from .tree import Changes, Node, value_of, walk

_HOLDERS = (cst.Element, cst.DictElement)


def recorded_numbers(program: Program, censor: Censor) -> dict[float, list[Node]]:
    """By value, smallest first; without those that describe random tensors."""
    roots = (node for node in program.parent if program.mark(node).stands_for)
    generated = {inner for root in roots for inner in walk(root)}
    found: dict[float, list[Node]] = {}
    for node in program.parent:
        if isinstance(node, cst.Integer | cst.Float) and node not in generated:
            # A float on its own is most likely a setting, and has only two digits.
            is_loose = isinstance(node, cst.Float) and not isinstance(program.parent[node], _HOLDERS)
            if value_of(node) in censor.recorded and not is_loose:
                found.setdefault(value_of(node), []).append(node)
    return dict(sorted(found.items()))


def written_as(nodes: list[Node], number: float) -> Changes:
    return {
        node: cst.Float(repr(float(number))) if isinstance(node, cst.Float) else cst.Integer(str(int(number)))
        for node in nodes
    }


def renumbered(numbers: dict[float, list[Node]]) -> Changes:
    """1, 2, 3 and so on, in their order."""
    ranked = enumerate(numbers.values(), 1)
    return {old: new for rank, nodes in ranked for old, new in written_as(nodes, rank).items()}


def private_numbers(program: Program, censor: Censor) -> dict[float, list[Node]]:
    numbers = recorded_numbers(program, censor).items()
    return {value: nodes for value, nodes in numbers if value > 1 and not censor.is_known(value)}
