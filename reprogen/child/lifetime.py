"""Starting and ending processes. reprogen's own process uses this module too."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable

_PR_SET_PDEATHSIG = 1
# Asks the observed run where it stands. Scripts have their own uses for SIGUSR1 and SIGUSR2.
WHERE: int = getattr(signal, "SIGVTALRM", 0)
# Interrupts an observed run that ignores SIGINT only because it inherited that, as a background job does.
STOP: int = getattr(signal, "SIGPROF", 0)


def signals(*names: str) -> list[signal.Signals]:
    """Look up signals by name, leaving out those that this system lacks."""
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


ENDING = signals("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
RELAYED = [*ENDING, *signals("SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU")]


def reset_signals() -> None:
    """Undo what the program that uses reprogen passed on. With SIGCHLD ignored, exit statuses are lost."""
    if sys.platform != "win32":
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])


def works_in_a_fork(step: Callable[[], bool]) -> bool:
    """Try a step of Linux's that cannot be undone in a fork, and tell whether it worked."""
    if sys.platform != "linux":
        return False
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    worked = False
    try:
        worked = step()
    finally:
        os._exit(0 if worked else 1)


def end_with_parent() -> None:
    """On Linux, die even if the parent is killed before it can end this process."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def kill_group(leader: int) -> None:
    """End a process that leads its own group, and all that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
