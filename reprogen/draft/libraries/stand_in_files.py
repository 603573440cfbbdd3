"""Write a harmless file that fails to load as the user's did. It has none of that file's contents."""

import itertools
import re
import sys
from collections.abc import Iterator

import libcst as cst

from ...knowledge.packages import CHECKPOINT_PACKAGES
from ...model import Raised
from ...syntax import build
from ...syntax.program import Program
from ...syntax.tree import Statement, statements
from ..cuts import Cutter
from ..stack import FailingStack, UserFrame

# Each leaves the file in `saved`. A comment says what the statement below it stands for.
_ON_A_GPU = """
# as if the file had been saved on a GPU
torch.serialization.register_package(0, lambda storage: "cuda:0", lambda storage, location: None)
torch.save({"weight": torch.randn(2)}, saved)
"""
_SCRIPTED_ON_A_GPU = r"""
import zipfile
on_cpu = io.BytesIO()
torch.jit.save(torch.jit.script(torch.nn.Linear(1, 1)), on_cpu)
with zipfile.ZipFile(on_cpu) as source, zipfile.ZipFile(saved, "w") as target:
    for name in source.namelist():
        # as if the model had been saved on a GPU
        content = source.read(name).replace(b"X\x03\0\0\0cpu", b"X\x06\0\0\0cuda:0")
        target.writestr(name, content)
"""
_WRONG_KINDS = (
    '# the real file was not written by torch.jit.save\ntorch.save({"weight": torch.randn(2)}, saved)',
    "# the real file is a TorchScript model\ntorch.jit.save(torch.jit.script(torch.nn.Linear(1, 1)), saved)",
    "torch.save(torch.randn(2), saved)\n# the real file is cut short or damaged\nsaved.truncate(500)",
    "# the real file is empty\nsaved.truncate(0)",
)
_NUMPY = {"scalar": "numpy.float64(0)", "_reconstruct": "numpy.zeros(1)"}


def recipes(stack: FailingStack, error: Raised) -> Iterator[str]:
    """The code of each stand-in file to try, if the failing call is one of torch's loaders."""
    node = stack.user_frames[-1].node
    if not (
        isinstance(node, cst.Call)
        and stack.program.scopes.path(node.func) in ("torch.load", "torch.jit.load")
    ):
        return
    if "cuda" in error.message.lower():
        yield from (_ON_A_GPU, _SCRIPTED_ON_A_GPU)
    if refused := re.search(r"Unsupported global: GLOBAL ([\w.]+)\.(\w+)", error.message):
        yield from _holding(refused[1], refused[2], stack.program)
    if key := re.match(r"invalid load key, '([ -&(-\[\]-~])'", error.message):
        yield f"# the real file is no checkpoint, and starts like this\nsaved.write({key[1].encode()!r})"
    yield from _WRONG_KINDS


def _holding(module: str, name: str, program: Program) -> Iterator[str]:
    package, comment = module.partition(".")[0], "# the real file holds more than tensors\n"
    if package == "numpy" and name in _NUMPY:
        yield f"import numpy\n{comment}torch.save({_NUMPY[name]}, saved)"
    elif any(program.mark(cls).definition == (module, name) for cls in program.find(cst.ClassDef)):
        yield f"class {name}: pass\n{comment}torch.save({name}(), saved)"
    elif package in (*sys.stdlib_module_names, *CHECKPOINT_PACKAGES):
        yield f"import {module}\n{comment}torch.save({module}.{name}, saved)"


def loading_program(cutter: Cutter, user_frame: UserFrame) -> Program:
    """The plan's recipe, and the user's call with its options."""
    program, node = cutter.program, cst.ensure_type(user_frame.node, cst.Call)
    code = f"import io\nimport torch\nsaved = io.BytesIO()\n{cutter.plan.file.strip()}\nsaved.seek(0)\n"
    written = Program(build.parse(code), program.marks)
    lines = [line.strip() for line in code.splitlines()]
    notes = {below: above[2:] for above, below in itertools.pairwise(lines) if above.startswith("#")}
    for statement in written.statements:
        program.marks.generated(statement, notes.get(written.tree.code_for_node(statement), ""))
    options = [argument for argument in node.args[1:] if _is_written(cutter, argument.value)]
    call = build.call(
        build.expression(program.scopes.path(node.func)), [cst.Arg(cst.Name("saved")), *options]
    )
    program.marks.carry(node, call)
    body: list[Statement] = [*statements(written.tree), program.edit_node(cst.Expr(call), cutter.changes)]
    return written.with_body(body)


def _is_written(cutter: Cutter, value: cst.BaseExpression) -> bool:
    is_literal = isinstance(value, cst.SimpleString) or getattr(value, "value", "") in (
        "True",
        "False",
        "None",
    )
    return is_literal or cutter.insist(value)
