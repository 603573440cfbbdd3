"""DataLoaders, their workers, and distributed jobs."""

import re
from collections.abc import Iterator

from ..results import Hint
from .base import Error, always, rule
from .dtypes import NOT_A_TENSOR
from .memory import HOST_MEMORY

CUDA_AFTER_FORK = Hint(
    code="cuda-after-fork",
    cause="A forked process, usually a DataLoader worker, uses CUDA after its parent did.",
    fix="Keep the dataset and `collate_fn` on the CPU and move each batch in the training loop. If the "
    'child needs CUDA, start it with "spawn".',
)
MAIN_GUARD = Hint(
    code="main-guard",
    cause="Workers that are not forked import the script again, and so run its top level. That is the "
    "default on Windows and macOS, and on Linux from Python 3.14.",
    fix='Put the training code under `if __name__ == "__main__":`.',
)
SHARED_MEMORY = Hint(
    code="shared-memory",
    cause="Workers pass their batches through shared memory, and it is full. Docker's default is 64 MB.",
    fix="Start the container with a larger `--shm-size`, or lower `num_workers`.",
)
WORKER_DIED = Hint(
    code="worker-died",
    cause="A DataLoader worker ended without an exception: it crashed, was killed, or could not start.",
    fix="Run with `num_workers=0` to see the real error. If that passes, check the free memory and the "
    '`if __name__ == "__main__":` guard.',
)
EMPTY_DATASET = Hint(
    code="empty-dataset",
    cause="The dataset is empty: a path, a file pattern or a filter matched nothing.",
    fix="Print `len(dataset)`, and check its path from the script's working folder.",
)
COLLATE_TYPE = Hint(
    code="collate-type",
    cause="`__getitem__` returned something that cannot be batched, such as None or a PIL image.",
    fix="Return tensors, arrays or numbers for every index, or pass a `collate_fn`.",
)
MIXED_SAMPLES = Hint(
    code="mixed-samples",
    cause="A field is a tensor in some samples of a batch and not in others, as when two datasets are "
    "concatenated.",
    fix="Return the same types for every index, as with `torch.as_tensor(label)`.",
)
PANDAS_INDEX = Hint(
    code="pandas-index",
    cause="A DataLoader asks for positions, but pandas looks up labels: a split or a filter leaves gaps in "
    "the index, and `frame[i]` means a column.",
    fix="Use `.iloc[i]` in `__getitem__`, or convert the table with `to_numpy()` first.",
)
UNUSED_PARAMETERS = Hint(
    code="unused-parameters",
    cause="DDP waits for a gradient for every parameter, and some took no part in the last step's loss.",
    fix="Set `TORCH_DISTRIBUTED_DEBUG=DETAIL` to name them. Freeze or remove them, or pass "
    "`find_unused_parameters=True`.",
)
NO_PROCESS_GROUP = Hint(
    code="no-process-group",
    cause="Distributed code, such as `DistributedSampler` or `SyncBatchNorm`, runs outside a distributed "
    "job.",
    fix="Start the script with torchrun and call `init_process_group` first, or skip that code unless "
    "`torch.distributed.is_initialized()`.",
)
CHILD_FAILED = Hint(
    code="child-failed",
    cause="This is only the launcher's notice that one of its processes failed.",
    fix="Find the first traceback in that process's output, or run the script in a single process.",
)


@rule(r"ChildFailedError:")
def _child_failed(_: re.Match[str], error: Error) -> Iterator[Hint]:
    yield HOST_MEMORY if error.log_has(r"exitcode *: -9\b") else CHILD_FAILED


@rule(r"expected Tensor as element \d+ in argument \d+, but got")
def _element(_: re.Match[str], error: Error) -> Iterator[Hint]:
    yield MIXED_SAMPLES if error.stack_has(r"_utils.collate\.py") else NOT_A_TENSOR


@rule(r"KeyError: (?:np\.int\d+\()?\d+\b", is_generic=True)
def _missing_row(_: re.Match[str], error: Error) -> Iterator[Hint]:
    if error.stack_has(r"pandas.core.indexes") and error.stack_has(r"data._utils.fetch\.py"):
        yield PANDAS_INDEX


RULES = (
    _element,
    _missing_row,
    _child_failed,
    always(CUDA_AFTER_FORK, r"Cannot re-initialize CUDA in forked subprocess"),
    always(MAIN_GUARD, r"start a new process before the current process has finished its bootstrapping"),
    always(SHARED_MEMORY, r"is killed by signal: Bus error", r"insufficient shared memory \(shm\)"),
    always(
        WORKER_DIED,
        r"DataLoader worker \(pid.{1,80}\) exited unexpectedly",
        r"is killed by signal: (?:Segmentation fault|Aborted)",
    ),
    always(EMPTY_DATASET, r"num_samples should be a positive integer value, but got num_samples=0"),
    always(COLLATE_TYPE, r"batch must contain tensors, (?:numpy arrays, )?numbers, dicts or lists"),
    always(UNUSED_PARAMETERS, r"Expected to have finished reduction in the prior iteration"),
    always(NO_PROCESS_GROUP, r"Default process group (?:has not been|is not) initialized"),
)
