"""What the commands leave when they cannot do their job: a JSON object, or the log of a bug."""

import contextlib
import json
import platform
import tempfile
import traceback
from collections.abc import Iterator

from .._version import __version__
from ..errors import InputError
from .streams import emit


@contextlib.contextmanager
def errors_as_json(version: int, *, enabled: bool) -> Iterator[None]:
    """Print an error that passes through as a JSON object, and raise it again."""
    try:
        yield
    except Exception as error:
        if enabled:
            status = 2 if isinstance(error, InputError) else 4
            described = {"version": version, "exit_status": status, "status": "error", "reason": str(error)}
            emit(json.dumps(described, indent=2))
        raise


def write_log(error: BaseException) -> str:
    """Write the log of a bug. Returns words that name its path, or hold it if it cannot be written."""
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
