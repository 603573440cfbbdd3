"""An accelerator's lack of memory."""

from ...model import Raised
from .base import FailureKind, Signature


class OutOfMemory(FailureKind):
    """An allocation fails. Which one it is changes with every edit."""

    needs_its_device = True

    def recognises(self, error: Raised, until: str | None) -> bool:
        return error.type.endswith("OutOfMemoryError")

    def signature(self, error: Raised, modules: tuple[str, ...]) -> Signature:
        return super().signature(error, modules)._replace(function="")

    def has_fixed_place(self, error: Raised) -> bool:
        return False
