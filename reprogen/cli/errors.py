"""What the commands leave when they cannot do their job: a JSON object, or the log of a bug."""

import contextlib
import json
import os
import platform
import sys
import tempfile
import traceback
from collections.abc import Iterator

import click

from .._version import __version__
from ..errors import InputError


def emit(text: str) -> None:
    """Print on stdout, with escapes for what its encoding lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    with writable_stdout():
        click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


@contextlib.contextmanager
def writable_stdout() -> Iterator[None]:
    """A full disk is no bug of ours, and a reader that has had enough is no error at all."""
    try:
        yield
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again at exit
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot be written: {error.strerror}", "stdout") from error


@contextlib.contextmanager
def errors_as_json(version: int, *, enabled: bool) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if enabled:
            status = 2 if isinstance(error, InputError) else 4
            described = {"version": version, "exit_status": status, "status": "error", "reason": str(error)}
            emit(json.dumps(described, indent=2))
        raise


def write_log(error: BaseException) -> str:
    """Returns the log's path, or the log itself if it cannot be written."""
    from ..report.post import public_traceback

    trace = public_traceback("".join(traceback.format_exception(error)))
    log = f"reprogen {__version__}, Python {platform.python_version()}, {platform.system()}\n\n{trace}\n"
    try:
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", prefix="reprogen-bug-", suffix=".log", delete=False
        ) as file:
            file.write(log)
    except OSError:
        return f"this log:\n{log}"
    return f"the log {file.name}"
