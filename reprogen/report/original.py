"""What may be said in public about the original's failure."""

import re

import libcst as cst

from ..draft.drafter import Drafter
from ..draft.stack import FailingStack
from ..model import Object
from ..result import Failure
from ..syntax.tree import code_of, last_name

_FRAMEWORKS = {
    "lightning": "Lightning",
    "pytorch_lightning": "Lightning",
    "transformers.Trainer": "the Hugging Face Trainer",
    "transformers.Seq2SeqTrainer": "the Hugging Face Trainer",
    "accelerate": "accelerate",
    "torch.multiprocessing.spawn": "`mp.spawn`",
}


def circumstances(drafter: Drafter) -> Failure:
    """When and where it failed. The type and the message are left for the caller to choose."""
    return Failure(
        type="",
        message="",
        step=drafter.stack.step,
        phase=_phase(drafter),
        in_worker=drafter.error.in_worker,
    )


def frameworks(paths: set[str]) -> set[str]:
    """Those that these dotted names belong to."""
    return {
        title
        for root, title in _FRAMEWORKS.items()
        if any(f"{path}.".startswith(f"{root}.") for path in paths)
    }


def _phase(drafter: Drafter) -> str | None:
    stack, program = drafter.stack, drafter.program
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
