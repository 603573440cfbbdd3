"""Say in one place which device a repro uses, and move it to another."""

import re

import libcst as cst

from ..syntax import build
from ..syntax.names import WorkingNames
from ..syntax.program import Program
from ..syntax.tree import Changes, Expression, Node, code_of, dotted, last_name, statements

CHOICES = {
    "cuda": '"cuda" if torch.cuda.is_available() else "cpu"',
    "mps": '"mps" if torch.backends.mps.is_available() else "cpu"',
}
_ACCELERATOR = re.compile(r"(cuda|mps)(:0)?")


def accelerator(program: Program) -> str | None:
    """The one that the program names."""
    for node in _mentions(program):
        return "mps" if '"mps' in code_of(node).replace("'", '"') else "cuda"
    return None


def on_device(program: Program, device: str) -> Program:
    """With a `device` variable that falls back to the CPU, so that anyone can run the repro."""
    mentions = _mentions(program)
    if device == "cpu":
        return program.edit(to_the_cpu(program))
    own = [
        statement
        for statement in statements(program.tree)
        if isinstance(statement, cst.Assign) and dotted(statement.targets[0].target) == "device"
        if statement.value in mentions
    ]
    name = "device" if own else WorkingNames(program).new("device")
    lines = ["import torch", f"{name} = {CHOICES.get(device, repr(device))}"]
    lines += [f"torch.set_default_device({name})"] * (not mentions)
    rest = program.edit(dict.fromkeys(own))
    return rest.edit(_mentions_as(rest, name)).with_first([build.statement(line) for line in lines])


def to_the_cpu(program: Program) -> Changes:
    """The changes that put the CPU in the place of each accelerator."""
    return _mentions_as(program, '"cpu"')


def with_blocking_launches(program: Program) -> Program:
    """Otherwise a kernel's error surfaces at a later call, or never."""
    lines = ("import os", 'os.environ["CUDA_LAUNCH_BLOCKING"] = "1"')
    return program.with_first([program.marks.generated(build.statement(line)) for line in lines])


def _mentions_as(program: Program, code: str) -> Changes:
    changes: Changes = {}
    for node in _mentions(program):
        if isinstance(node, cst.Call) and isinstance(node.func, cst.Attribute) and last_name(node) == "cuda":
            changes[node] = build.expression(f"it.to({code})", program.marks.carry, it=node.func.value)
        else:
            changes[node] = build.expression(code)
    return changes


def _mentions(program: Program) -> list[Expression]:
    """`"cuda"` with any `torch.device(...)` or choice around it, and `x.cuda()`."""
    found: list[Expression] = []
    for node in program.parent:
        if isinstance(node, cst.SimpleString) and _ACCELERATOR.fullmatch(node.raw_value):
            found.append(_outermost(program, node))
        elif isinstance(node, cst.Call) and last_name(node) == "cuda" and not program.scopes.path(node.func):
            found.append(node)
    return list(dict.fromkeys(found))


def _outermost(program: Program, node: Expression) -> Expression:
    parent: Node = program.parent[node]
    if isinstance(parent, cst.IfExp) and node is not parent.test:
        return _outermost(program, parent)
    call = program.parent.get(parent)
    if (
        isinstance(call, cst.Call)
        and program.scopes.path(call.func) == "torch.device"
        and len(call.args) == 1
    ):
        return _outermost(program, call)
    return node
