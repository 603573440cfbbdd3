"""A job's temporary folder. It holds the private recording, so even a killed job's must go."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

_PREFIX = "reprogen-job-"
_LOCK, _LOCKED = "lock", "locked"  # the second exists once the first is held


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Provide a job's temporary folder, and remove those of jobs that no longer run."""
    for mark in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCKED}"):
        _remove_if_abandoned(mark.parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with FileLock(folder / _LOCK):
            (folder / _LOCKED).touch()
            yield folder


def _remove_if_abandoned(folder: Path) -> None:
    with contextlib.suppress(OSError):  # `filelock.Timeout` is one
        if not folder.is_symlink() and (not hasattr(os, "getuid") or folder.stat().st_uid == os.getuid()):
            with FileLock(folder / _LOCK, timeout=0):
                shutil.rmtree(folder, ignore_errors=True)
