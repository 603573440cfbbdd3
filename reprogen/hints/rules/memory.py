"""Running out of memory."""

import re
from collections.abc import Iterator

from ..results import Hint
from .base import Error, always, rule, shown

GPU_MEMORY = Hint(
    code="gpu-memory",
    cause="The model, its activations and the optimizer's state do not fit on the GPU.",
    fix="Lower the batch size and accumulate gradients, or use `torch.autocast` or activation "
    "checkpointing. Evaluate under `torch.no_grad()`.",
)
KEPT_GRAPH = Hint(
    code="kept-graph",
    cause="If it fails only after many steps, something keeps each step's graph alive.",
    fix="Store `loss.item()` or `output.detach()`, not the tensor, in running totals and lists.",
)
HUGE_TENSOR = Hint(
    code="huge-tensor",
    cause="One tensor is larger than the whole GPU, so freeing memory cannot help.",
    fix="Print the shapes at the failing line. Look for a broadcast such as `[N, 1]` with `[N]`, a huge "
    "flattened layer, or attention over a long sequence; work in chunks if the size is meant.",
)
SHARED_GPU = Hint(
    code="shared-gpu",
    cause="Other processes hold much of the GPU.",
    fix="Find them with `nvidia-smi`: old notebook kernels, or ranks that all use GPU 0. Or pick another "
    "GPU with `CUDA_VISIBLE_DEVICES`.",
)
FRAGMENTED = Hint(
    code="fragmented-memory",
    cause="torch holds enough unused memory, but in pieces that are too small.",
    fix="Set `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True` before starting; recent releases call the "
    "variable `PYTORCH_ALLOC_CONF`.",
)
HOST_MEMORY = Hint(
    code="host-memory",
    cause="The machine, or the container or job, probably ran out of main memory.",
    fix="Check the shapes at the failing line, if there is one. Lower the batch size and `num_workers`, and "
    "load samples on demand. On Linux, `dmesg` shows whether the kernel killed the process for memory.",
)

_UNITS = {"bytes": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_SIZE = rf"(\d{{1,20}}(?:\.\d+)?) ({'|'.join(_UNITS)})"
# Below these shares of the GPU, the figures are those of any full card, with its contexts and slack.
_NOTABLE_OTHERS, _NOTABLE_SLACK = 0.25, 0.1


def _size(text: str, *patterns: str) -> float | None:
    for pattern in patterns:
        if found := re.search(pattern.replace("SIZE", _SIZE), text):
            return float(found[1]) * _UNITS[found[2]]
    return None


def _gib(size: float) -> str:
    return f"{size / 2**30:.1f} GiB"


@rule(r"(?:CUDA|HIP|MPS backend) out of memory", r"CUDA error: out of memory")
def _gpu_memory(found: re.Match[str], _: Error) -> Iterator[Hint]:
    text = found.string
    asked = _size(text, "Tried to allocate SIZE")
    # Some releases misspell "capacity", and those before them word the figures differently.
    total = _size(text, "total capaci?ty of SIZE", "SIZE total capacity")
    free = _size(text, "SIZE (?:is )?free")
    used = _size(text, "SIZE is allocated by PyTorch", "SIZE already allocated")
    slack = _size(text, "SIZE is reserved by PyTorch but unallocated", "SIZE cached")
    if used is not None and (reserved := _size(text, "SIZE reserved in total")):
        slack = reserved - used
    if asked and total and asked > total:
        yield shown(HUGE_TENSOR, f"It needs {_gib(asked)}, and the GPU has {_gib(total)}.")
        return
    if asked and total and free is not None and used is not None and slack is not None:
        others = total - free - (_size(text, "this process has SIZE") or used + slack)
        if others > _NOTABLE_OTHERS * total:
            yield shown(SHARED_GPU, f"About {_gib(others)} of {_gib(total)} is in use elsewhere.")
        if slack > max(asked, _NOTABLE_SLACK * total):
            yield shown(FRAGMENTED, f"{_gib(slack)} is reserved but unused.")
    yield from (GPU_MEMORY, KEPT_GRAPH)


RULES = (
    _gpu_memory,
    always(
        HOST_MEMORY,
        r"DefaultCPUAllocator: (?:can't allocate|not enough) memory",
        r"is killed by signal: Killed",
        r"terminated with signal SIGKILL",
        r"Signal 9 \(SIGKILL\) received",
    ),
)
