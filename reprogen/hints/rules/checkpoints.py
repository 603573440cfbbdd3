"""Loading what was saved."""

import re
from collections.abc import Iterator

from ..results import Hint
from .base import Error, always, rule, shown

SAVED_ON_GPU = Hint(
    code="saved-on-gpu",
    cause="The model was saved on a GPU, and loading puts its tensors back on a device that is not "
    "available.",
    fix='Pass `map_location="cpu"` to `torch.load` or `torch.jit.load`; in C++, call '
    "`torch::jit::load(path, torch::kCPU)`. A trace can hold the device in its code: if the error stays, "
    "export again from the CPU.",
)
KEY_PREFIX = Hint(
    code="key-prefix",
    cause="The checkpoint and the model differ by a wrapper: `DataParallel` and DDP put `module.` before "
    "every key, and `torch.compile` puts `_orig_mod.`.",
    fix="Save and load the unwrapped model, or strip the prefix with `key.removeprefix(...)`. "
    "`strict=False` would silently load nothing.",
)
NESTED_STATE = Hint(
    code="nested-state",
    cause="The file holds a whole training checkpoint, with the weights under one of its keys.",
    fix="Print `checkpoint.keys()`, and pass that entry to `load_state_dict`.",
)
OTHER_MODEL = Hint(
    code="other-model",
    cause="The model is not built as the saved one was: its layers differ in name or size.",
    fix="Build it with the saved settings. To reuse only some layers, drop the other keys and pass "
    "`strict=False`, which alone does not excuse a size mismatch.",
)
WEIGHTS_ONLY = Hint(
    code="weights-only",
    cause="The file holds Python objects besides tensors, and since 2.6 `torch.load` refuses those by "
    "default.",
    fix="Allow the named class with `torch.serialization.add_safe_globals`, or save only a `state_dict()`. "
    "`weights_only=False` lets the file run any code, so pass it only for one that you trust.",
)
DAMAGED = Hint(
    code="damaged-file",
    cause="The file is cut short or is no checkpoint: an interrupted save or download, a Git LFS pointer, "
    "or an error page.",
    fix="Look at its size and first bytes, then download or save it again.",
)
WRONG_FORMAT = Hint(
    code="wrong-format",
    cause="The file was saved for another loader.",
    fix="`jit::load` needs a file from `torch.jit.save`, not `torch.save`. Android's `LiteModuleLoader` "
    "needs one from `_save_for_lite_interpreter`.",
)


@rule(r"Error\(s\) in loading state_dict for", r"(?:Missing|Unexpected) key\(s\) in state_dict")
def _state_dict(found: re.Match[str], _: Error) -> Iterator[Hint]:
    text = found.string
    prefixes = [
        set(re.findall(rf'{kind} key\(s\) in state_dict: "(module|_orig_mod)\.', text))
        for kind in ("Missing", "Unexpected")
    ]
    if differing := sorted(prefixes[0] ^ prefixes[1]):
        yield shown(KEY_PREFIX, f"Only one side's keys start with `{differing[0]}.`.")
    elif re.search(r'Unexpected key.{0,500}"(?:\w*state_dict|model|epoch|optimizer)"', text):
        yield NESTED_STATE
    else:
        yield OTHER_MODEL


@rule(r"Weights only load failed")
def _weights_only(_: re.Match[str], error: Error) -> Iterator[Hint]:
    # Arbitrary bytes get the same message, whose advice would then be both useless and unsafe.
    if error.log_has("Unsupported operand"):
        yield shown(DAMAGED, "The loader met a byte that `torch.save` does not write by default.")
    else:
        yield WEIGHTS_ONLY


RULES = (
    _state_dict,
    _weights_only,
    always(SAVED_ON_GPU, r"Attempting to deserialize object on (?:a )?CUDA device"),
    always(DAMAGED, r"PytorchStreamReader failed reading zip archive", r"invalid load key, "),
    always(WRONG_FORMAT, r"PytorchStreamReader failed locating file (?:constants|bytecode)\.pkl"),
)
