"""When the original failed: at which step, in which phase, and in which process."""

import re

import libcst as cst

from ..knowledge.packages import is_a_training_loop
from ..model import Object, Raised
from ..result import Failure
from ..syntax.tree import code_of, last_name
from .stack import FailingStack


def circumstances(stack: FailingStack, error: Raised) -> Failure:
    """When and where it failed. The type and the message are left for the caller to choose."""
    phase = _phase(stack)
    optimises = any(
        isinstance(value, Object) and value.cls.role == "optimizer"
        for value in map(stack.program.recorded, stack.program.find(cst.Call))
    )
    is_run_by_a_framework = any(
        is_a_training_loop(frame.module) for frame in error.frames if frame.file is None
    )
    phase = None if phase == "training" and not (optimises or is_run_by_a_framework) else phase
    return Failure(type="", message="", step=stack.step, phase=phase, in_worker=error.in_worker)


def _phase(stack: FailingStack) -> str | None:
    program = stack.program
    turn = program.mark(stack.step_loop.body).record if stack.step_loop else None
    start = turn.time if turn else stack.step_start
    if start and any(
        last_name(c) == "backward" and stack.ran_since(c, start) for c in program.find(cst.Call)
    ):
        return "training" if not _is_without_gradients(stack) else None
    if _is_without_gradients(stack):
        return "evaluation"
    # A layer's own `__init__` sees it before it has a mode, so only calls count.
    calls = (program.mark(call.func).record for call in program.find(cst.Call))
    layers = [r.value for r in calls if r and r.time > start and isinstance(r.value, Object)]
    modes = [layer.training for layer in layers if layer.cls.is_layer]
    if not all(modes):
        return "evaluation"
    return "training" if modes and start else None


def _is_without_gradients(stack: FailingStack) -> bool:
    guards = [n for n in stack.open if isinstance(n, cst.With | cst.FunctionDef)]
    heads = [part for n in guards for part in (n.items if isinstance(n, cst.With) else n.decorators)]
    return any(re.search(r"no_grad|inference_mode", code_of(head)) for head in heads)
