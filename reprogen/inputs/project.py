"""Check a script before it runs, and find the folders of its project."""

import os
from importlib.util import decode_source
from pathlib import Path

from ..child.limits import excess
from ..errors import InputError
from ..text.python import PARSER

_PROJECT_FILES = (".git", "pyproject.toml", "setup.py", "setup.cfg")


def check_script(path: Path, shown: str) -> None:
    """Raise InputError for a script that Python could not even start."""
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", shown) from error
    try:
        text = decode_source(source)
    except UnicodeDecodeError as error:
        line = source.count(b"\n", 0, error.start) + 1
        raise InputError(f"is not valid {error.encoding}; save it as UTF-8", shown, line) from error
    except SyntaxError as error:
        raise InputError(f"{error.msg}; save it as UTF-8", shown, 1) from error
    except (LookupError, UnicodeError) as error:
        raise InputError("does not declare a text encoding; save it as UTF-8", shown, 1) from error
    if b"\0" in source:
        raise InputError("holds null bytes, so it is not a Python script in UTF-8", shown)
    ensure_within_limits(text, shown)


def ensure_within_limits(code: str, shown: str, part: str = "") -> None:
    """Raise InputError for code that is too long or too deeply nested.

    `part` names the part of the file that the code is, such as "cell 3 ".
    """
    with PARSER:
        past = excess(code)
    if past:
        raise InputError(part + past[0], shown, None if part else past[1])


def is_notebook(name: str) -> bool:
    """Tell by its name whether the input is a notebook."""
    return name.lower().endswith(".ipynb")


def is_post(name: str) -> bool:
    """Tell by its name whether the input is a post."""
    return name == "-" or name.lower().endswith((".md", ".markdown", ".txt"))


def check_module(name: str) -> None:
    """Raise InputError unless this could be a module's name."""
    if not all(part.isidentifier() for part in name.split(".")) or name.endswith(".py"):
        raise InputError("is not a module's name, such as package.train", name)


def project_folders(script: Path, cwd: Path) -> list[str]:
    """The script's folder, its repository or package, and the working folder if that holds the script."""
    folder = script.resolve().parent
    folders = {folder}
    home = Path(os.path.expanduser("~"))
    for outer in (folder, *folder.parents):
        if outer in (home, outer.parent):
            break
        if outer == cwd.resolve():
            folders.add(outer)
        if any((outer / name).exists() for name in _PROJECT_FILES):
            folders.add(outer)
            break
    return sorted(map(str, folders))
