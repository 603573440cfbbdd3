"""Find the blocks that never ran, and that the failure may be about all the same."""

from collections.abc import Iterator

import libcst as cst

from ..knowledge.torch_api import SETTERS
from ..model import Atom, Container, Value
from ..syntax.calls import receiver
from ..syntax.program import Program
from ..syntax.prune import is_target
from ..syntax.tree import Node, find, last_name, method, walk
from .stack import FailingStack


def missed_blocks(stack: FailingStack, *, in_full: bool) -> set[Node]:
    """Those that a draft keeps. Only one `in_full` has the code around the branches and loops."""
    program, failing = stack.program, stack.user_frames[-1].node
    found = set(_backwards(program) if last_name(failing) == "backward" else ())
    return found.union(_filling(failing, program), _setting_modes(program)) if in_full else found


def _backwards(program: Program) -> Iterator[Node]:
    """A custom function's, which the failing pass reaches once it is mended."""
    for cls in program.find(cst.ClassDef):
        forward, backward = method(cls, "forward"), method(cls, "backward")
        if forward and backward and program.mark(forward.body).record:
            yield backward.body


def _filling(failing: Node, program: Program) -> Iterator[Node]:
    """The branches that would have filled what the failing code finds empty."""
    parts = (part for part in walk(failing) if isinstance(part, cst.Name | cst.Attribute))
    lacking = {last_name(part) for part in parts if _is_empty(program.recorded(part))}
    names = (*program.find(cst.Name), *program.find(cst.Attribute))
    fillers: list[Node] = [name for name in names if last_name(name) in lacking and is_target(program, name)]
    fillers += [call for call in program.find(cst.Call) if last_name(receiver(call)) in lacking]
    for filler in fillers:
        block, branch = program.enclosing(filler, cst.IndentedBlock), program.enclosing(filler, cst.If)
        if block and branch and block in (branch.body, branch.orelse and branch.orelse.body):
            yield from [block] if program.mark(branch.test).record else ()


def _setting_modes(program: Program) -> Iterator[Node]:
    """As a loop does that is to thaw weights, and finds none."""
    for loop in program.find(cst.For):
        if program.mark(loop).record and any(
            last_name(call) in SETTERS for call in find(loop.body, cst.Call)
        ):
            yield loop.body


def _is_empty(value: Value | None) -> bool:
    return value in (None, Atom(None)) or (isinstance(value, Container) and not value.items)
