"""Tensors on different devices, and tensors that must leave theirs."""

import re
from collections.abc import Iterator

from ..results import Hint
from .base import Error, always, rule

DISCARDED_MOVE = Hint(
    code="tensor-not-moved",
    cause="The input and the model are on different devices. Often the result of `.to()` was discarded: "
    "it moves a module in place, but for a tensor it returns a copy.",
    fix="Write `x = x.to(device)` for every input and target (in C++ too), and call `model.to(device)`.",
)
UNREGISTERED = Hint(
    code="unregistered-tensor",
    cause="`model.to(device)` left something behind: a tensor that is a plain attribute or is made in "
    "`forward`, or layers kept in a Python list.",
    fix="Use `register_buffer`, `nn.Parameter` or `nn.ModuleList`, and pass `device=x.device` to tensors "
    "made in `forward`.",
)
TO_NUMPY = Hint(
    code="to-numpy",
    cause="NumPy, or a library built on it, was given a tensor that is on an accelerator or requires grad.",
    fix="Pass `x.detach().cpu().numpy()`. If the result feeds the loss, use torch operations instead, or "
    "the gradient stops there.",
)
META = Hint(
    code="meta-tensor",
    cause="A tensor on the `meta` device has a shape but no data: its weights were never loaded, or were "
    "offloaded.",
    fix="Load them with `load_state_dict(state, assign=True)`, or call `to_empty(device=device)` and "
    "initialise them. Do not call `.to()` on a model loaded with a `device_map`.",
)


@rule(
    r"Expected all tensors to be on the same device",
    r"Tensor on device \S+ is not on the expected device",
    r"Expected object of (?:backend|device type) \w+ but got (?:backend|device type)",
    r"indices should be either on cpu or on the same device",
    r"Input and (?:parameter|hidden) tensors are not at the same device",
)
def _two_devices(found: re.Match[str], _: Error) -> Iterator[Hint]:
    if re.search(r"\bmeta\b", found.string[found.start() : found.end() + 80]):
        yield META
    yield from (DISCARDED_MOVE, UNREGISTERED)


RULES = (
    _two_devices,
    always(
        TO_NUMPY,
        r"can't convert \S+ (?:device type )?tensor to numpy",
        r"Can't call numpy\(\) on (?:Tensor|Variable) that requires grad",
    ),
    always(META, r"Cannot copy out of meta tensor"),
)
