"""Handle the signals that the main job gets."""

import contextlib
import os
import signal
from collections.abc import Iterator

from ..child.lifetime import RELAYED
from ..runner.observe import relay

_WAITING = b"\nreprogen: Waiting for the script to end. Ctrl-C again kills it.\n"


@contextlib.contextmanager
def handled_signals() -> Iterator[None]:
    """Pass signals on to the script while it runs. At other times the first one ends the job."""
    has_told = False

    def handle(number: int, frame: object) -> None:
        nonlocal has_told
        if not relay(number):
            ignore_signals()
            raise KeyboardInterrupt
        if number == signal.SIGINT and not has_told:
            has_told = True
            with contextlib.suppress(OSError):  # the same Ctrl-C may have ended a `tee`
                os.write(2, _WAITING)

    heeded = [number for number in RELAYED if signal.getsignal(number) is not signal.SIG_IGN]  # nohup
    previous = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def ignore_signals() -> None:
    """Ignore signals from now on: nothing may stop the cleaning up, or the writing of a result."""
    for number in RELAYED:
        signal.signal(number, signal.SIG_IGN)
