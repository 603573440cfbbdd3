"""Write output files without ever damaging one of the user's."""

import itertools
import os
import re
import stat
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import InputError
from .stamp import is_unedited

_MAX_OWN_CHARACTERS = 1 << 20


def working_folder() -> Path:
    """Return the working folder, or raise InputError if it has gone."""
    try:
        return Path.cwd()
    except OSError as error:
        raise InputError(f"the working folder cannot be used: {error.strerror}") from error


def ensure_writable(
    path: Path, inputs: Iterable[str | Path], *, force: bool, advice: str = "use --force to overwrite it"
) -> None:
    """Raise InputError unless the path can be written without loss to the user."""
    if any(_is_same_file(path, Path(given)) for given in inputs):
        raise InputError("is an input, and is never overwritten; choose another name", str(path))
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        mode = None
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from error
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise InputError("its folder does not exist", str(path))
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError("its folder is not writable", str(path))
    if mode and not stat.S_ISREG(mode):
        raise InputError("is not a regular file", str(path))
    if mode and not force and not is_unedited(_start_of(path)):
        raise InputError(f"exists and is not reprogen's unedited output; {advice}", str(path))


def holds_a_confirmed_repro(path: Path) -> bool:
    """Tell whether a file holds a confirmed repro, as a script or in a report, edited or not."""
    return bool(re.search(r"^# Confirmed\b.*\n# Made by reprogen ", _start_of(path), re.MULTILINE))


def other_names(path: Path) -> Iterator[Path]:
    """Yield `name-2.py`, `name-3.py` and so on for `name.py`."""
    return (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in itertools.count(2))


def unused_name(path: Path) -> Path:
    """The first of `other_names` that no file has."""
    return next(name for name in other_names(path) if not os.path.lexists(name))


def write_atomically(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """Write a file whole or not at all.

    A symbolic link is written through, and an existing file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    # A file in a folder of its own gets the permissions of an ordinary new file.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".reprogen-") as folder:
        part = Path(folder, "part")
        with part.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if private:
            part.chmod(0o600)
        elif target.exists():
            part.chmod(target.stat().st_mode)
        os.replace(part, target)


def _is_same_file(a: Path, b: Path) -> bool:
    try:
        return os.path.realpath(a) == os.path.realpath(b) or a.samefile(b)
    except (OSError, ValueError):
        return False


def _start_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.read(_MAX_OWN_CHARACTERS)
    except OSError:
        return ""
