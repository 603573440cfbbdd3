"""Let a distributed run meet without an address, a port or a launcher."""

import libcst as cst

from ...model import Atom
from ...syntax import build
from ...syntax.program import Program
from ...syntax.tree import Expression, dotted, value_of
from ...synth.values import Synthesiser
from ..stack import FailingStack


def process_group(
    node: Expression, stack: FailingStack, synthesiser: Synthesiser, *, ranks: bool
) -> Expression | None:
    """What takes the place of `init_process_group(...)`; None for other code. Without `ranks`, one rank."""
    program = stack.program
    if not isinstance(node, cst.Call):
        return None
    if not program.scopes.path(node.func).endswith("distributed.init_process_group"):
        return None
    given = {dotted(argument.keyword) or str(i): argument.value for i, argument in enumerate(node.args)}
    backend = "nccl" if _constant(program, given.get("backend") or given.get("0")) == "nccl" else "gloo"
    dist = dotted(node.func.value) if isinstance(node.func, cst.Attribute) else "torch.distributed"
    store, size = f"{dist}.HashStore()", 1
    rank: Expression = cst.Integer("0")
    if ranks and "rank" in given and isinstance(count := _constant(program, given.get("world_size")), int):
        synthesiser.need("import os", "import tempfile")
        rank, size = given["rank"], count
        store = f"{dist}.FileStore(os.path.join(tempfile.gettempdir(), str(os.getppid())), {size})"
    code = f'start("{backend}", store={store}, rank=it, world_size={size})'
    return build.expression(code, program.marks.carry, start=node.func, it=rank)


def _constant(program: Program, node: Expression | None) -> object:
    value = program.recorded(node)
    if isinstance(value, Atom):
        return value.value
    return value_of(node) if isinstance(node, cst.Integer | cst.SimpleString) else None
