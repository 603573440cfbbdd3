"""A warning that `--until warning:REGEX`, or a filter of the user's, turned into an error."""

import builtins
import re

from ...model import Raised
from .base import FailureKind
from .own_check import OwnCheck

_PREFIX = "warning:"


class RaisedWarning(FailureKind):
    """A library's warning. The repro raises it with a filter of its own."""

    def recognises(self, error: Raised, until: str | None) -> bool:
        return "Warning" in error.bases or (until or "").startswith(_PREFIX)

    def set_up(self, error: Raised, until: str | None) -> list[str]:
        if until and until.startswith(_PREFIX):
            pattern = until.removeprefix(_PREFIX)
            is_plain = "|" not in pattern and re.search(pattern, error.message.partition("\n")[0], re.I)
            anywhere = f".*{pattern}" if is_plain else f"(?s).*({pattern})"
            return [f'warnings.filterwarnings("error", {anywhere!r})']
        if error.frames[-1].raises:
            return []
        category = next(name for name in error.bases if hasattr(builtins, name))
        return [f'warnings.simplefilter("error", {category})']  # as by PYTHONWARNINGS


class OwnWarning(RaisedWarning, OwnCheck):
    """A warning that the user's own code words."""

    def recognises(self, error: Raised, until: str | None) -> bool:
        return error.is_own and super().recognises(error, until)
