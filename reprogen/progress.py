"""Tell a caller how the job is getting on."""

import time
from collections.abc import Callable

from .result import Progress


class ProgressReporter:
    """Calls the caller's `progress` function at each change."""

    def __init__(self, callback: Callable[[Progress], None] | None) -> None:
        self.callback_error: Exception | None = None  # the caller's own, which is no bug of reprogen's
        self._callback = callback
        self._started = time.monotonic()
        self._stage = ""
        self._lines: int | None = None

    @property
    def seconds(self) -> float:
        """The time since the job began."""
        return round(time.monotonic() - self._started, 2)

    def enter(self, stage: str) -> None:
        """Report that a stage begins."""
        self._stage = stage
        self._tell()

    def resize(self, lines: int) -> None:
        """Report the size of the best program so far."""
        self._lines = lines
        self._tell()

    def _tell(self) -> None:
        if self._callback:
            try:
                self._callback(Progress(stage=self._stage, lines=self._lines))
            except Exception as error:
                self.callback_error = error
                raise
