"""Set a repository up with the issue form and the hook."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from ..errors import InputError
from ..report.files import write_atomically
from ..report.stamp import template
from ..text.lines import UnreadableError, decode
from .hook_entry import with_hook
from .settings import folders_upward

_FORM = ".github/ISSUE_TEMPLATE/bug-with-repro.yml"
_CONFIG = ".pre-commit-config.yaml"


def install(folder: Path) -> list[str]:
    """Add the form and the hook to the repository that holds `folder`, and return what to tell the user."""
    if not folder.is_dir():
        raise InputError("is not a folder", str(folder))
    repositories = (outer for outer in folders_upward(folder.resolve()) if (outer / ".git").exists())
    root = next(repositories, folder.resolve())
    form, config = (_shown(root / name) for name in (_FORM, _CONFIG))
    is_on_path = shutil.which("reprogen") is not None
    # -P keeps the repository's own modules from standing in for reprogen's dependencies.
    command = "reprogen" if is_on_path else f"{shlex.quote(sys.executable)} -P -m reprogen"
    # The settings come first: if they are refused, nothing has been written.
    settings = _new_settings(config, command)
    if os.path.lexists(form):
        said = [f"Kept {form}, which exists."]
    else:
        _write(form, template("bug-with-repro.yml"))
        said = [f"Wrote {form}."]
    if settings is None:
        return [*said, f"Kept {config}, which has the hook."]
    _write(config, settings)
    said.append(f"Added the hook to {config}. `pre-commit install` makes it run on each commit.")
    if not is_on_path:
        said.append(
            "reprogen is not on PATH, so the hook names this machine's interpreter. "
            "Before you share the file, put reprogen on PATH and set `entry: reprogen check`."
        )
    return said


def _shown(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _new_settings(config: Path, command: str) -> str | None:
    if os.path.lexists(config) and not config.is_file():
        raise InputError("is not a regular file", str(config))
    try:
        before = decode(config.read_bytes() if config.exists() else b"")
        after = with_hook(before, command)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", str(config)) from error
    except UnreadableError as error:
        raise InputError(str(error), str(config), error.line) from error
    if after is not before and config.exists() and not os.access(config, os.W_OK):
        raise InputError("is read-only", str(config))
    return None if after is before else after.raw


def _write(path: Path, text: str) -> None:
    nearest = next(folder for folder in path.parents if os.path.lexists(folder))
    if not nearest.is_dir():
        raise InputError(f"is not a folder, so {path.name} cannot go there", str(nearest))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, text)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from error
