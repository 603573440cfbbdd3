"""The error of a GPU kernel, which surfaces at some later call unless CUDA_LAUNCH_BLOCKING is set."""

import re

from ...model import Raised
from .base import FailureKind, Signature

_ASYNCHRONOUS = re.compile(
    r"asynchronously reported|device-side assert"
    r"|CU(BLAS|DNN)_STATUS_(EXECUTION_FAILED|INTERNAL_ERROR|NOT_INIT)"
)


class DeviceAssert(FailureKind):
    """A device-side assert, or the cuBLAS or cuDNN error that follows one."""

    def recognises(self, error: Raised, until: str | None) -> bool:
        return is_asynchronous(error)

    def signature(self, error: Raised, modules: tuple[str, ...]) -> Signature:
        return super().signature(error, modules)._replace(function="")

    def has_fixed_place(self, error: Raised) -> bool:
        return "asynchronously reported" not in error.message


def is_asynchronous(error: Raised) -> bool:
    """Whether a GPU kernel's failure lies behind the error."""
    return bool(_ASYNCHRONOUS.search(error.message))
