"""A native crash, which `child.crash` records as an error that is named after the signal."""

from ...model import Raised
from .base import FailureKind


class Crash(FailureKind):
    """A segmentation fault, an abort, or another fatal signal."""

    has_public_message = True

    def recognises(self, error: Raised, until: str | None) -> bool:
        return "Crash" in error.bases
