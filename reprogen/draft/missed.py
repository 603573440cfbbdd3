"""Find the code that never ran, and that the failure may be about all the same."""

import libcst as cst

from ..knowledge.torch_api import SETTERS
from ..model import Atom, Container, Value
from ..syntax.calls import receiver
from ..syntax.prune import is_target
from ..syntax.tree import Node, find, last_name, method, walk
from .stack import FailingStack


def missed_blocks(stack: FailingStack) -> set[Node]:
    """Those that would set a mode or fill what the failing code finds empty, and that it would call."""
    program, failing = stack.program, stack.user_frames[-1]
    lacking = {
        last_name(part)
        for part in walk(failing.node)
        if isinstance(part, cst.Name | cst.Attribute) and _is_empty(program.recorded(part))
    }
    names = (*program.find(cst.Name), *program.find(cst.Attribute))
    fillers: list[Node] = [name for name in names if last_name(name) in lacking and is_target(program, name)]
    fillers += [call for call in program.find(cst.Call) if last_name(receiver(call)) in lacking]
    found: set[Node] = set()
    for loop in program.find(cst.For):  # as when a thaw finds nothing that is still to be thawed
        sets = any(last_name(call) in SETTERS for call in find(loop.body, cst.Call))
        found.update([loop.body] if sets and program.mark(loop).record else ())
    for filler in fillers:
        block = program.enclosing(filler, cst.IndentedBlock)
        branch = program.enclosing(filler, cst.If)
        if block and branch and block in (branch.body, branch.orelse and branch.orelse.body):
            found.update([block] if program.mark(branch.test).record else ())
    for cls in program.find(cst.ClassDef) if last_name(failing.node) == "backward" else ():
        forward, backward = method(cls, "forward"), method(cls, "backward")
        found.update([backward.body] if forward and backward and program.mark(forward.body).record else ())
    return found


def _is_empty(value: Value | None) -> bool:
    return value in (None, Atom(None)) or (isinstance(value, Container) and not value.items)
