"""Errors from CUDA's kernels and libraries, whose messages hide their causes."""

import re
from collections.abc import Iterator

from ..results import Hint
from .base import Error, evident_first, rule, shown
from .builds import UNSUPPORTED_GPU
from .values import BCE_RANGE, INDEX_RANGE, LABEL_RANGE, NOT_FINITE

_LOCATE = (
    "Restart the process, since CUDA is unusable after this. Run the batch on the CPU for a plain error, "
    "or set `CUDA_LAUNCH_BLOCKING=1` before starting, so that the traceback shows the right line."
)
DEVICE_ASSERT = Hint(
    code="device-assert",
    cause="A check failed inside a kernel, most often on a label or an index out of range. Kernels run "
    "asynchronously, so the error may surface at a later, innocent call.",
    fix=_LOCATE,
)
ILLEGAL_ACCESS = Hint(
    code="illegal-access",
    cause="A kernel touched memory that is not its own, perhaps in an earlier call. Suspect a custom "
    "extension, an unchecked index, or a tensor of over 2**31 elements.",
    fix=f"{_LOCATE} `compute-sanitizer` names the kernel.",
)
HIDDEN_OOM = Hint(
    code="hidden-oom",
    cause="The GPU may be out of memory, which cuDNN and cuBLAS report as a failure of their own.",
    fix="Run with a batch size of 1 while watching `nvidia-smi`. If that passes, it was memory.",
)
SECOND_CUDNN = Hint(
    code="second-cudnn",
    cause="Another cuDNN may be loaded in place of, or mixed with, the one that comes with torch.",
    fix="Take the folders that hold a cuDNN off `LD_LIBRARY_PATH` (`PATH` on Windows) and run again; "
    "torch's wheels need no system cuDNN. `torch.backends.cudnn.version()` shows which one is loaded.",
)
NO_ENGINE = Hint(
    code="no-cudnn-engine",
    cause="cuDNN may have nothing for this dtype or shape on this GPU; users report it for bfloat16 before "
    "Ampere.",
    fix="Try float32. If it passes only with `torch.backends.cudnn.enabled = False`, report it to PyTorch "
    "with the layer, the input's shape and the GPU.",
)

# What a kernel prints to stderr as it fails.
_ASSERTION = r"thread: \[[\d, ]+\] Assertion "
_CONDITIONS = (
    (r"n_classes", LABEL_RANGE),
    (r"srcSelectDimSize|index out of bounds", INDEX_RANGE),
    (r"(?:input|target)_val >=", BCE_RANGE),
    (r"probability tensor contains", NOT_FINITE),
)
_CUDNN_CLASH = (
    r"Could not (?:load|locate) (?:library )?(?:lib)?cudnn|cuDNN version incompatibility"
    r"|libcudnn\w*\.so[.\d]*: undefined symbol|Attempt to open cnn_infer failed"
)


def _failed_conditions(error: Error) -> list[Hint]:
    printed = " ".join(re.findall(r"Assertion (.{1,300}) failed", error.log))
    return [
        shown(hint, "A kernel's assertion in the log says so.")
        for condition, hint in _CONDITIONS
        if re.search(condition, printed)
    ]


def _second_cudnn(error: Error) -> Hint:
    in_log = "The log shows a cuDNN library that failed to load." if error.log_has(_CUDNN_CLASH) else None
    here = error.machine.other_cudnn() if error.machine else None
    return shown(SECOND_CUDNN, here or in_log)


def _hidden_causes(error: Error, *others: Hint) -> list[Hint]:
    """For a library that fails alike whatever went wrong."""
    had_assert = error.log_has(f"{_ASSERTION}|device-side assert triggered")
    had_oom = error.log_has(r"out of memory|_STATUS_ALLOC_FAILED")
    causes = [
        *_failed_conditions(error),
        shown(HIDDEN_OOM, "The log shows a failed allocation." if had_oom else None),
        *others,
        shown(DEVICE_ASSERT, "The log shows such a failure." if had_assert else None),
    ]
    if error.log_has(r"is not compatible with the current PyTorch install"):
        causes.append(shown(UNSUPPORTED_GPU, "torch warns of this in the log."))
    return evident_first(*causes)


@rule(
    r"(?:GET|FIND) was unable to find an engine(?: to execute this computation)?",
    r"Unable to find a valid cuDNN algorithm",
    r"CUDNN_STATUS_(?:NOT_INITIALIZED|INTERNAL_ERROR|EXECUTION_FAILED|ALLOC_FAILED|MAPPING_ERROR)",
)
def _cudnn_failed(found: re.Match[str], error: Error) -> Iterator[Hint]:
    cudnn = _second_cudnn(error)
    causes = _hidden_causes(error, cudnn)
    if error.machine and not cudnn.evidence:
        # Less likely, but not ruled out: the loader also finds a cuDNN that is installed system-wide.
        causes.remove(cudnn)
        causes.append(shown(cudnn, f"No other comes first on {error.machine.library_variable} here."))
    yield from causes
    if "STATUS" not in found[0]:
        yield NO_ENGINE


@rule(r"CUBLAS_STATUS_(?:NOT_INITIALIZED|ALLOC_FAILED|EXECUTION_FAILED|INTERNAL_ERROR)")
def _cublas_failed(_: re.Match[str], error: Error) -> list[Hint]:
    return _hidden_causes(error)


@rule(_CUDNN_CLASH, r"CUDNN_STATUS_SUBLIBRARY_(?:VERSION_MISMATCH|LOADING_FAILED)")
def _cudnn_clash(_: re.Match[str], error: Error) -> Iterator[Hint]:
    yield shown(SECOND_CUDNN, error.machine.other_cudnn() if error.machine else None)


@rule(r"device-side assert triggered", _ASSERTION)
def _device_assert(_: re.Match[str], error: Error) -> list[Hint]:
    return [*_failed_conditions(error), DEVICE_ASSERT]


@rule(r"an illegal memory access was encountered")
def _illegal_access(_: re.Match[str], error: Error) -> list[Hint]:
    return [*_failed_conditions(error), ILLEGAL_ACCESS]


RULES = (_cudnn_failed, _cublas_failed, _cudnn_clash, _device_assert, _illegal_access)
