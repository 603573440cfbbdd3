"""Decide whether the observed run left a failure to reproduce."""

import itertools
import os
import re
import signal
from pathlib import Path

from ..errors import InputError
from ..model import Recording
from ..options import Options
from ..oracle.messages import headline
from ..result import Status
from ..runner.observe import Observation

_MISSING_FILE = re.compile(
    r"No such file or directory|\b(file|filename|directory|folder)\b.* does not exist", re.I
)


def nothing_to_reproduce(observation: Observation, options: Options) -> tuple[Status, str] | None:
    """The status and reason for a run without a failure to work from; otherwise None.

    Raises InputError if one of the user's files does not parse.
    """
    status, recording = observation.status, observation.recording
    error = recording.error if recording else None
    if recording and recording.syntax_error and os.path.isfile(recording.syntax_error[0] or ""):
        path, line, cause = recording.syntax_error
        raise InputError(f"syntax error: {cause}", path, line)
    if status is None and (
        error is None or "KeyboardInterrupt" in (*error.bases, *error.traceback.split("\n"))
    ):
        where = _where_it_stood(observation.stack, recording)
        return Status.TIMED_OUT, f"The script timed out after {options.timeout:g} s{where}. Raise --timeout."
    if error is None:
        assert status is not None
        return _without_an_exception(status, options.until)
    message = headline(error.message)
    if "KeyboardInterrupt" in error.bases:
        return Status.KILLED, "The script was interrupted before it failed."
    if "ModuleNotFoundError" in error.bases:
        return Status.MISSING_PACKAGE, f"The script lacks a package: {message}. Install it, or use --python."
    if "FileNotFoundError" in error.bases or _MISSING_FILE.search(message):
        return Status.MISSING_FILE, f"The script lacks a file: {message}"
    if not any(frame.file is not None for frame in error.frames):
        return Status.EXITED, f"The script failed outside its own code, with {error.type}: {message}"
    return None


def _where_it_stood(stack: tuple[tuple[str, int, str], ...], recording: Recording | None) -> str:
    """The innermost frame, and the user's own if that is another."""
    own = {source.path for source in recording.files} if recording else set()
    users = (
        frame
        for frame in stack
        if frame[0] in own or not re.search(r"[\\/](lib|reprogen)[\\/]", frame[0], re.I)
    )
    frames = dict.fromkeys(
        [*itertools.islice(users, 1), *(f for f in stack[:1] if "child" not in Path(f[0]).parts)]
    )
    return "".join(f", in {function} at {os.path.basename(file)}:{line}" for file, line, function in frames)


def _without_an_exception(status: int, until: str | None) -> tuple[Status, str]:
    if status == 0 and until:
        return Status.SUCCEEDED, f"The script succeeded, and --until {until} never applied."
    if status == 0:
        return Status.SUCCEEDED, (
            "The script succeeded, so there is no failure to reproduce."
            " If the trouble is a NaN or a warning, use --until nan or --until warning:REGEX."
        )
    if status > 0:
        return Status.EXITED, f"The script exited with status {status} without any exception."
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    hint = (
        ", which usually means that memory ran out" if name == "SIGKILL" else ", without a Python exception"
    )
    return Status.KILLED, f"The script was killed by {name}{hint}."
