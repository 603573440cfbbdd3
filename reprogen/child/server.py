"""Start candidates and hold them to their limits.

Each line on stdin is a batch of jobs to run side by side; one line on stdout says how each ended.
A job's `preload` names libraries that earlier ones imported, and that the server is to import for it.
The server imports torch but never computes with it or touches CUDA, so forking it stays safe. It
ends, with its jobs, when stdin closes.
"""

import contextlib
import gc
import importlib
import importlib.util
import json
import os
import queue
import subprocess
import sys
import threading
import time
import warnings
from typing import Any

from . import candidate, namespaces
from .lifetime import kill_group, reset_signals

_ALWAYS = ["torch", "torch._dynamo", "multiprocessing.spawn", "resource"]  # an optimizer imports the second
_FRESH_HASH_SEED = 2  # forks have the server's, which is 1
_POLL_SECONDS = 0.004
_POLLS_PER_MEMORY_CHECK = 5 if sys.platform == "linux" else 100


_PIPES: list[int] = []  # to reprogen's own process, which no candidate may reach

_Process = subprocess.Popen[bytes]


def _start(*args: str, talks: bool = False, hash_seed: int = _FRESH_HASH_SEED) -> _Process:
    launcher = os.path.join(os.path.dirname(__file__), "launch.py")
    stream, null = subprocess.PIPE if talks else subprocess.DEVNULL, subprocess.DEVNULL
    command = [sys.executable, "-B", launcher, *args]
    env = os.environ | {"PYTHONHASHSEED": str(hash_seed)}
    return subprocess.Popen(
        command, env=env, stdin=stream, stdout=stream, stderr=null, start_new_session=True
    )


class _Standby:
    """New interpreters that import torch while other work goes on."""

    def __init__(self) -> None:
        self._waiting: list[_Process] = []
        self._batches_since_fresh: int | None = None  # since the first fresh run

    def restock(self, requests: list[dict[str, Any]], *, can_fork: bool) -> None:
        """Start interpreters for the batches after this one, unless this one is likely the job's last.

        An ordinary job ends with its first fresh run, then any under other hash seeds, then a batch of
        experiments. An import would only slow those down. A job that goes on may need any number more.
        """
        if all(request["hash_seed"] is not None for request in requests):
            return
        is_fresh = any(request["fresh"] for request in requests)
        if self._batches_since_fresh is not None:
            self._batches_since_fresh += 1
        elif is_fresh:
            self._batches_since_fresh = 0
        if self._batches_since_fresh == 0 or (self._batches_since_fresh == 1 and can_fork and not is_fresh):
            return
        # Without forks, the spare one serves the first fresh run and leaves a whole batch for after it.
        count = 1 if can_fork else len(requests) + 1
        self._waiting += [_start("standby", talks=True) for _ in range(count - len(self._waiting))]

    def run(self, request: dict[str, Any]) -> _Process:
        """Start a candidate in a waiting interpreter if one suits it, or else in a new one."""
        if request["hash_seed"] is not None:
            return _start("candidate", request["folder"], hash_seed=request["hash_seed"])
        if self._waiting and request["imports_torch"]:
            process = self._waiting.pop(0)
            assert process.stdin and process.stdout
            with process.stdin, process.stdout:
                if process.stdout.read(1):
                    process.stdin.write(os.fsencode(request["folder"]) + b"\n")
                    return process
        return _start("candidate", request["folder"])

    def end(self) -> None:
        """Kill the interpreters that still wait."""
        for process in self._waiting:
            kill_group(process.pid)


class _Job:
    def __init__(self, request: dict[str, Any], standby: _Standby, *, fork: bool) -> None:
        self._request = request
        self._process = None if fork else standby.run(request)
        self.pid = self._process.pid if self._process else _fork(request["folder"])
        self._started = time.monotonic()
        self.ending: dict[str, Any] | None = None

    def poll(self, *, check_memory: bool) -> None:
        """End the job if it has exited or gone past a limit."""
        if (status := self._wait(block=False)) is not None:
            self.end(status=status)
        elif time.monotonic() - self._started > self._request["seconds"]:
            self.end(limit="time")
        elif check_memory and _resident_bytes(self.pid) > self._request["memory"]:
            self.end(limit="memory")

    def end(self, *, status: int | None = None, limit: str | None = None) -> None:
        """Kill what is left of the job, and note how it ended."""
        kill_group(self.pid)
        if status is None:
            with contextlib.suppress(OSError):
                os.kill(self.pid, 9)  # it may not lead a group yet
            self._wait(block=True)
        self.ending = {"status": status, "limit": limit, "seconds": time.monotonic() - self._started}

    def _wait(self, *, block: bool) -> int | None:
        if self._process:
            return self._process.wait() if block else self._process.poll()
        pid, status = os.waitpid(self.pid, 0 if block else os.WNOHANG)
        return os.waitstatus_to_exitcode(status) if pid else None


def _fork(folder: str) -> int:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # only `_read` has a thread
        pid = os.fork()
    if pid:
        return pid
    try:
        os.setsid()
        null = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(null, descriptor)
        for descriptor in _PIPES:
            os.dup2(null, descriptor)
        candidate.main(folder)
    finally:
        os._exit(70)


def _resident_bytes(pid: int) -> int:
    try:
        if sys.platform == "linux":
            with open(f"/proc/{pid}/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) * 1024
    except (OSError, ValueError, subprocess.CalledProcessError):
        return 0


def _read(descriptor: int, batches: "queue.Queue[bytes]", closed: threading.Event) -> None:
    # Not through sys.stdin: a fork would inherit its lock, held.
    for line in open(descriptor, "rb", buffering=0):  # noqa: SIM115
        batches.put(line)
    closed.set()
    batches.put(b"")


def _preload(names: list[str]) -> bool:
    """Returns whether this process is fit to fork."""
    for name in names:
        with contextlib.suppress(Exception, SystemExit):  # the candidate will meet the error itself
            importlib.import_module(name)
    gc.freeze()  # or each fork's first collection would copy all these objects
    torch: Any = sys.modules.get("torch")
    if torch is None:
        return importlib.util.find_spec("torch") is None  # or else its import broke off half way
    return hasattr(torch, "cuda") and not torch.cuda.is_initialized()


def main(*flags: str) -> None:
    """Serve batches until stdin closes.

    The flags are "fork", "standby", and "network" and "memory" for the namespaces to enter.
    """
    reset_signals()
    if "network" in flags and not namespaces.enter(shared_memory="memory" in flags):
        sys.exit("no namespaces")
    _PIPES.extend(map(os.dup, (0, 1)))
    answers = os.fdopen(_PIPES[1], "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    batches: queue.Queue[bytes] = queue.Queue()
    closed = threading.Event()
    threading.Thread(target=_read, args=(_PIPES[0], batches, closed), daemon=True).start()
    warm = "fork" in flags and _preload(_ALWAYS)
    standby = _Standby()
    while line := batches.get():
        requests = json.loads(line)
        if warm and (names := [name for request in requests for name in request["preload"]]):
            warm = _preload(names)
        jobs = [_Job(request, standby, fork=warm and not request["fresh"]) for request in requests]
        if "standby" in flags:
            standby.restock(requests, can_fork=warm)
        polls = 0
        while running := [job for job in jobs if job.ending is None]:
            polls += 1
            stopping = closed.wait(_POLL_SECONDS)
            for job in running:
                if stopping:
                    job.end(limit="time")
                else:
                    job.poll(check_memory=polls % _POLLS_PER_MEMORY_CHECK == 0)
        if not closed.is_set():
            print(json.dumps([job.ending for job in jobs]), file=answers, flush=True)
    standby.end()
    os._exit(0)
