"""Code that `vmap`, `torch.compile` or an export cannot follow."""

from ..results import Hint
from .base import always

VMAP_RANDOM = Hint(
    code="vmap-randomness",
    cause="The function under `vmap` draws random numbers, often in dropout.",
    fix='Pass `randomness="different"` to `vmap` for a draw per sample, or turn dropout off with '
    "`model.eval()`.",
)
DATA_DEPENDENT = Hint(
    code="data-dependent",
    cause="An `if`, a loop or a size depends on a tensor's values, which are unknown while the code is "
    "compiled, exported or vectorised.",
    fix="Compute both branches and choose with `torch.where`, or move the decision out of that code. "
    "`torch.compile` without `fullgraph=True` can run it in Python.",
)

RULES = (
    always(VMAP_RANDOM, r"vmap: called random operation while in randomness error mode"),
    always(
        DATA_DEPENDENT,
        r"(?:Unsupported: |Detected )[Dd]ata-dependent branching",
        r"Dynamic control flow is not supported at the moment",
        r"Could not guard on data-dependent expression",
        r"attempting to use a Tensor in some data-dependent control flow",
        r"symbolically traced variables cannot be used as inputs to control flow",
    ),
)
