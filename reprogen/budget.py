"""The time that a job has, once the script's own run has ended."""

import time

_MIN_SECONDS = 20  # a smaller budget shortens only the reduction, since the other stages make the result
_RESERVE = 0.25  # the largest share that is held back for the stages after the reduction


class Budget:
    """It starts when it is made. Deadlines are values of `time.monotonic`."""

    def __init__(self, seconds: float) -> None:
        self._start, self._seconds = time.monotonic(), seconds
        self.end = self._start + max(seconds, _MIN_SECONDS)

    @property
    def left(self) -> float:
        """The seconds until the end."""
        return max(0, self.end - time.monotonic())

    def for_reducing(self, finishing: float) -> float:
        """The seconds that are left for reducing, if what follows is likely to take `finishing` seconds."""
        return self._start + max(self._seconds - finishing, (1 - _RESERVE) * self._seconds) - time.monotonic()
