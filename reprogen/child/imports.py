"""Import hooks: instrument the user's modules, and act once torch has been imported."""

import functools
import importlib.machinery
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Callable, Sequence
from types import CodeType, ModuleType
from typing import Any

from . import limits
from .instrument import PROBE
from .recorder import Recorder


def is_within(path: str, folders: Sequence[str]) -> bool:
    return any(path == folder or path.startswith(folder.rstrip(os.sep) + os.sep) for folder in folders)


@functools.cache
def library_folders() -> list[str]:
    """Where the standard library and installed packages are."""
    paths = sysconfig.get_paths()
    folders = [paths["stdlib"], paths["purelib"], paths["platlib"], site.getusersitepackages()]
    folders += [entry for entry in sys.path if os.path.basename(entry) in ("site-packages", "dist-packages")]
    return [os.path.realpath(folder) for folder in folders]


def read_source(path: str) -> str:
    with open(path, "rb") as file:
        return decode_source(file.read())


def decode_source(data: bytes) -> str:
    """Python also ends a line at a lone CR, where `importlib` would not find the declared encoding."""
    return importlib.util.decode_source(data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))


def when_imported(name: str, callback: Callable[[Any], None]) -> None:
    if name in sys.modules:
        callback(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Watcher(name, callback))


class _Watcher:
    def __init__(self, name: str, callback: Callable[[Any], None]) -> None:
        self._name, self._callback = name, callback

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = _ask_the_others(self, name, path, target) if name == self._name else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_tell(module: ModuleType) -> None:
            execute(module)
            sys.meta_path.remove(self)
            self._callback(module)

        spec.loader.exec_module = execute_and_tell
        return spec


def _ask_the_others(finder: Any, name: str, path: Any, target: Any) -> Any:
    later = [f for f in sys.meta_path[sys.meta_path.index(finder) + 1 :] if hasattr(f, "find_spec")]
    return next(filter(None, (other.find_spec(name, path, target) for other in later)), None)


class UserModuleFinder:
    """A user's module is one under the project, or on a path that the program itself added.

    One that is past the limits counts as a library.
    """

    def __init__(self, recorder: Recorder, project: Sequence[str]) -> None:
        self._recorder = recorder
        self._project = list(project)
        self._libraries = library_folders()
        self._first_path = set(sys.path)

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = _ask_the_others(self, name, path, target)  # an editable install may have a finder of its own
        is_source = spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader)
        if spec and spec.origin and is_source and name.partition(".")[0] != "torch":
            added = [os.path.realpath(entry) for entry in sys.path if entry not in self._first_path]
            origin = os.path.realpath(spec.origin)
            is_users = is_within(origin, self._project + added) and not is_within(origin, self._libraries)
            if is_users and not limits.excess(read_source(origin)):
                spec.loader = _ProbingLoader(name, spec.origin, self._recorder)
        return spec


class _ProbingLoader(importlib.machinery.SourceFileLoader):
    """Neither reads nor writes a .pyc: an instrumented one would break the next plain run."""

    def __init__(self, name: str, path: str, recorder: Recorder) -> None:
        super().__init__(name, path)
        self._recorder = recorder

    def get_code(self, fullname: str) -> CodeType:
        """For runpy and others that supply their own globals, which hold no probe."""
        return compile(read_source(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        file = len(self._recorder.files)
        self._recorder.files.append((self.name, self.path, read_source(self.path)))
        code = self._recorder.compile(file)
        vars(module)[PROBE] = self._recorder.probe
        try:
            exec(code, vars(module))
        finally:
            self._recorder.finished.append(file)
