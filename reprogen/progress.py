"""Tell a caller how the job is getting on."""

import time
from collections.abc import Callable

from .result import Progress

_PULSE_SECONDS = 2
_COUNTING_SHARE = 0.05  # of the time: to count a program's lines, it must be formatted


class ProgressReporter:
    """Calls the caller's `progress` function at each change, and every few seconds."""

    def __init__(self, callback: Callable[[Progress], None] | None) -> None:
        self.callback_error: Exception | None = None  # the caller's own, which is no bug of reprogen's
        self._callback = callback
        self._started = self._told = self._next_count = time.monotonic()
        self._stage = ""
        self._lines: int | None = None
        self._count: Callable[[], int | None] | None = None

    @property
    def seconds(self) -> float:
        """The time since the job began."""
        return round(time.monotonic() - self._started, 2)

    def enter(self, stage: str) -> None:
        """Report that a stage begins."""
        self._stage, self._next_count = stage, 0
        self._tell()

    def resize(self, count: Callable[[], int | None], *, at_once: bool = False) -> None:
        """Report the lines of the best program so far, as soon as there is time to `count` them."""
        self._count = count
        self._next_count = 0 if at_once else self._next_count
        if time.monotonic() >= self._next_count:
            self._tell()

    def pulse(self) -> None:
        """Report that the job goes on, unless something was reported a moment ago."""
        if time.monotonic() - self._told >= _PULSE_SECONDS:
            self._tell()

    def _tell(self) -> None:
        if not self._callback:
            return
        if self._count and (start := time.monotonic()) >= self._next_count:
            self._lines, self._count = self._count(), None
            self._next_count = start + (time.monotonic() - start) / _COUNTING_SHARE
        self._told = time.monotonic()
        try:
            self._callback(Progress(stage=self._stage, lines=self._lines, seconds=self.seconds))
        except Exception as error:
            self.callback_error = error
            raise
