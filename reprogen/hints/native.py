"""Refuse C++ source, which reprogen cannot run, and point to `explain` for the program's log."""

import os
from pathlib import PurePath

from ..errors import InputError

_SUFFIXES = {".c", ".cc", ".cpp", ".cxx", ".c++", ".cu", ".h", ".hh", ".hpp", ".hxx", ".cuh"}


def ensure_not_cpp(path: str | os.PathLike[str]) -> None:
    """Raise InputError, with what to do instead, for a file of C or C++."""
    if PurePath(path).suffix.lower() in _SUFFIXES:
        raise InputError(
            "this is C++ source, and reprogen makes repros only of Python. For the likely causes of a "
            "libtorch error, save the program's output (`./app > log.txt 2>&1`) and run `reprogen explain "
            "log.txt`",
            os.fspath(path),
        )
