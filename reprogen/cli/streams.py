"""Keep a stdout or stderr that is closed, full or cut off from costing the user a result."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any

import click

from ..errors import InputError


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        """Write, or drop what cannot be written."""
        with contextlib.suppress(OSError):
            return super().write(data) or 0
        return len(data)


def prepare_streams() -> None:
    """Make the standard streams safe to use.

    A closed one becomes the null device, stdout escapes what its encoding lacks, and what stderr cannot
    take is dropped.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # the lowest free descriptor is its own
            setattr(sys, name, stream := open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a caller of `main` may have put any stream there
        sys.stdout.reconfigure(errors="backslashreplace")
    if (stderr := sys.__stderr__) and stderr is sys.stderr and sys.platform != "win32":
        raw = _Forgiving(stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(raw, stderr.encoding, "backslashreplace", write_through=True)


def emit(text: str) -> None:
    """Print a result on stdout."""
    with writable_stdout():
        click.echo(text, sys.stdout)  # click's own stdout would write UTF-8 where ASCII was asked for


@contextlib.contextmanager
def writable_stdout() -> Iterator[None]:
    """Handle a failed write to stdout.

    A full disk is no bug of ours, and a reader that has had enough is no error at all.
    """
    try:
        yield
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would try again at exit
        if not isinstance(error, BrokenPipeError):
            raise InputError(f"cannot be written: {error.strerror}", "stdout") from error
