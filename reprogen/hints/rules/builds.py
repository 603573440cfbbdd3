"""A torch that cannot use this GPU, or any."""

import re
from collections.abc import Iterator

from ..results import Hint
from .base import Error, always, rule, shown

_AT_RUN_TIME = '`device = "cuda" if torch.cuda.is_available() else "cpu"`'
CPU_BUILD = Hint(
    code="cpu-only-build",
    cause="The code asks for CUDA, and the installed torch was built without it.",
    fix="With an NVIDIA GPU, uninstall torch and install a CUDA build from "
    "https://pytorch.org/get-started/locally/; `torch.version.cuda` is then not None. "
    f"Without one, set {_AT_RUN_TIME} and replace each `.cuda()` by `.to(device)`.",
)
NO_CUDA_ON_MAC = Hint(
    code="no-cuda-on-mac",
    cause="The code asks for CUDA, and no build of torch for macOS has it.",
    fix='Set `device = "mps" if torch.backends.mps.is_available() else "cpu"` and replace each `.cuda()` '
    "by `.to(device)`.",
)
PIN_MEMORY = Hint(
    code="pin-memory",
    cause="Pinned memory needs CUDA or another accelerator, even if every tensor stays on the CPU. Old "
    "releases raise for `DataLoader(pin_memory=True)`; recent ones only warn there, but still raise for a "
    "tensor.",
    fix="Pass `pin_memory=torch.cuda.is_available()`, and call `.pin_memory()` only where that is true.",
)
NO_GPU = Hint(
    code="no-gpu",
    cause="torch sees no GPU: there is none, its driver is missing, or it is hidden from this process.",
    fix="Run `nvidia-smi` in the same shell. Check `CUDA_VISIBLE_DEVICES`, a container's `--gpus all`, and "
    f"that the job or notebook was given a GPU. To run without one, set {_AT_RUN_TIME}.",
)
OLD_DRIVER = Hint(
    code="old-driver",
    cause="The NVIDIA driver is older than the CUDA version that torch was built for.",
    fix="Update the driver, or install a torch whose `torch.version.cuda` is no higher than the CUDA "
    "version that `nvidia-smi` prints.",
)
UNSUPPORTED_GPU = Hint(
    code="unsupported-gpu",
    cause="torch, or an extension, has no kernels for this GPU's architecture: the GPU is too new or too "
    "old for the build.",
    fix="Compare `torch.cuda.get_device_capability()` with `torch.cuda.get_arch_list()`, and install a build "
    "that covers it. Rebuild an extension with `TORCH_CUDA_ARCH_LIST` set to that capability.",
)
DEVICE_NUMBER = Hint(
    code="device-number",
    cause="The code names a GPU that this process does not have. Visible GPUs are always numbered from 0, "
    "whatever `CUDA_VISIBLE_DEVICES` lists.",
    fix="Keep the index below `torch.cuda.device_count()`. Under torchrun, use `LOCAL_RANK` and start no "
    "more processes than there are GPUs.",
)
COMPANION_BUILD = Hint(
    code="companion-build",
    cause="A package with compiled operators, such as torchvision, was built for another torch, or "
    "without CUDA.",
    fix="Uninstall it together with torch, and install both in one command from one index.",
)


def no_cuda(error: Error) -> Hint:
    """Why Python code finds no CUDA, as far as the machine or the log tells."""
    machine = error.machine
    if machine and machine.has_cuda_build:
        is_hidden = machine.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        return shown(NO_GPU, "CUDA_VISIBLE_DEVICES hides every GPU here." if is_hidden else machine.build)
    return shown(
        NO_CUDA_ON_MAC if error.system == "Darwin" else CPU_BUILD, machine.build if machine else None
    )


@rule(
    r"Torch not compiled with CUDA enabled",
    r"module 'torch\._C' has no attribute '_cuda_\w+'",
    r"Cannot access accelerator device when none is available",
    r"Found no NVIDIA driver on your system",
    r"No CUDA GPUs are available",
    r"no CUDA-capable device is detected",
)
def _unavailable(found: re.Match[str], error: Error) -> Iterator[Hint]:
    if error.stack_has(r"\.pin_memory\(|in _?pin_memory"):
        yield shown(PIN_MEMORY, "The traceback passes through `pin_memory`.")
    is_build_known = error.machine is not None and error.machine.has_cuda_build is not None
    if re.search("NVIDIA|GPUs|capable", found[0]) and not is_build_known:
        yield NO_GPU
    else:
        yield no_cuda(error)


@rule(r"no kernel image is available for execution", r"is not compatible with the current PyTorch install")
def _unsupported_gpu(_: re.Match[str], error: Error) -> Iterator[Hint]:
    yield shown(UNSUPPORTED_GPU, error.machine.build if error.machine else None)


@rule(r"NVIDIA driver on your system is too old", r"CUDA driver version is insufficient")
def _old_driver(_: re.Match[str], error: Error) -> Iterator[Hint]:
    yield shown(OLD_DRIVER, error.machine.build if error.machine else None)


RULES = (
    _unavailable,
    _unsupported_gpu,
    _old_driver,
    always(PIN_MEMORY, r"pin_memory=True requires a CUDA", r"Pinned memory requires CUDA"),
    always(DEVICE_NUMBER, r"invalid device ordinal"),
    always(COMPANION_BUILD, r"operator torchvision::\w+ does not exist", r"Couldn't load custom C\+\+ ops"),
)
