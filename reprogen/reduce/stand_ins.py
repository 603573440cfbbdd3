"""Write a random tensor in the place of a value that the program computed."""

from dataclasses import replace

from ..model import Tensor
from ..syntax import build
from ..syntax.program import Mark, Program
from ..syntax.tree import Expression, Node
from ..synth.random_tensor import random_tensor
from ..synth.redactor import Redactor


def stand_in(program: Program, node: Node, like: Tensor, redactor: Redactor) -> Expression:
    """A contiguous leaf like the node's tensor, with a note that says where that was computed."""
    tensor, origin = replace(like, stride=None, computed=False, parameter=False), program.origin(node)
    place = program.marks.place(origin)
    note = f"as computed at {place}" if place and not like.parameter else ""
    note += ", on guessed data" if note and program.marks.has_guesses else ""
    mark = Mark(stands_for=tensor, note=note, origin=origin, computed=True)
    return program.marks.put(build.expression(random_tensor(tensor, redactor)), mark)
