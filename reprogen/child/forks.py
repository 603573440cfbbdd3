"""Forks of the warm server. Making one and clearing it away take as long as a small candidate runs.

So a fork is made before its job is known, and says how that ended before its memory is freed. Both then
happen while reprogen's own process works on the next candidate.
"""

import contextlib
import os
import sys
import warnings

from . import candidate
from .lifetime import end_with_parent, kill_group

PRIVATE: set[int] = set()  # the server's descriptors, which no candidate may reach


class Fork:
    """A fork that waits for the folder of one candidate."""

    def __init__(self) -> None:
        (orders, self._orders), (self.answer, answer) = os.pipe(), os.pipe()
        PRIVATE.update((self._orders, self.answer))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # a thread reads stdin
            self.pid = os.fork()
        if not self.pid:
            _serve(orders, answer)
        os.close(orders)
        os.close(answer)
        os.set_blocking(self.answer, False)
        self.has_hung_up = False

    def start(self, folder: str) -> None:
        """Have it run the candidate."""
        with contextlib.suppress(BrokenPipeError):  # `status` will tell
            os.write(self._orders, os.fsencode(folder))
        _close(self._orders)
        self._orders = -1

    def status(self) -> int | None:
        """How it ended, if it has."""
        with contextlib.suppress(BlockingIOError):
            if said := os.read(self.answer, 1):
                return int(said != b"0")
            self.has_hung_up = True
        ending = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return ending and (ending.si_status if ending.si_code == os.CLD_EXITED else -ending.si_status)

    def kill(self) -> None:
        """End it, and all that it started."""
        kill_group(self.pid)
        os.kill(self.pid, 9)  # it may not lead a group yet
        for descriptor in PRIVATE & {self._orders, self.answer}:
            _close(descriptor)


class Forks:
    """The forks that wait, and those that have been ended."""

    def __init__(self) -> None:
        self._waiting: list[Fork] = []
        self._ended: list[Fork] = []

    def take(self) -> Fork:
        """A fork that is ready, or else a new one."""
        return self._waiting.pop() if self._waiting else Fork()

    def end(self, fork: Fork, *, wait: bool = False) -> None:
        """End a fork, and `wait` until its memory is free."""
        fork.kill()
        if wait:
            os.waitpid(fork.pid, 0)
        else:
            self._ended.append(fork)

    def restock(self, count: int) -> None:
        """Have that many wait, and no more."""
        while len(self._waiting) > count:
            self.end(self._waiting.pop())
        self._waiting += [Fork() for _ in range(count - len(self._waiting))]
        self._ended = [fork for fork in self._ended if not os.waitpid(fork.pid, os.WNOHANG)[0]]


def _close(descriptor: int) -> None:
    PRIVATE.discard(descriptor)
    os.close(descriptor)


def _serve(orders: int, answer: int) -> None:
    try:
        os.setsid()
        end_with_parent()
        null, pid = os.open(os.devnull, os.O_RDWR), os.getpid()
        for descriptor in (0, 1, 2, *PRIVATE):
            os.dup2(null, descriptor)
        with open(orders, "rb") as order:
            folder = os.fsdecode(order.read())
        if folder:
            status, torch = candidate.run(folder), sys.modules.get("torch")
            # The next candidate may need all of a GPU's memory.
            with contextlib.suppress(OSError, AttributeError):
                if os.getpid() == pid and not (torch and torch.cuda.is_initialized()):
                    os.write(answer, b"%d" % status)
            os._exit(status)
    finally:
        os._exit(70)
