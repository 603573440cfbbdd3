"""Let another thread end a job. Whatever waits or takes long calls `stop_if_cancelled` as it goes."""

import contextlib
import threading
from collections.abc import Iterator
from contextvars import ContextVar

POLL_SECONDS = 0.05
_EVENT: ContextVar[threading.Event | None] = ContextVar("cancel", default=None)


class Cancelled(BaseException):
    """Ends a cancelled job. It is no `Exception`, so that the code which steps over a bug lets it by."""


@contextlib.contextmanager
def cancelled_by(event: threading.Event | None) -> Iterator[None]:
    """Let the event cancel what this thread does inside the block."""
    token = _EVENT.set(event)
    try:
        yield
    finally:
        _EVENT.reset(token)


def stop_if_cancelled() -> None:
    """Raise `Cancelled` if this thread's job has been cancelled."""
    if (event := _EVENT.get()) and event.is_set():
        raise Cancelled
