"""Keep a candidate from the user's files, packages, processes and services.

An audit hook sees what Python does and says why it refuses, and wrappers cover torch's native writers.
That prevents accidents on any system. On Linux the kernel enforces the same rules on all code.
"""

import contextlib
import importlib.machinery
import importlib.util
import ipaddress
import os
import sys
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from . import landlock, seccomp
from .access import Access
from .config import Confinement
from .imports import when_imported
from .installation import Installation
from .namespaces import SHARED_MEMORY
from .paths import is_within

_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each event, the positions of the paths that it changes and of their `dir_fd`s.
_CHANGES: dict[str, list[tuple[int, int | None]]] = {
    "os.chflags": [(0, None)],
    "os.chmod": [(0, 2)],
    "os.chown": [(0, 3)],
    "os.link": [(0, 2), (1, 3)],
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.removexattr": [(0, None)],
    "os.rename": [(0, 2), (1, 3)],
    "os.rmdir": [(0, 1)],
    "os.setxattr": [(0, None)],
    "os.symlink": [(1, 2)],
    "os.truncate": [(0, None)],
    "os.utime": [(0, 3)],
    "shutil.rmtree": [(0, 1)],
    "sqlite3.connect": [(0, None)],
}
_READS = {"os.listdir", "os.scandir"}
_ADDRESSED = {"socket.bind", "socket.connect", "socket.sendto", "socket.sendmsg"}
_LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
_PROGRAMS = {"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.startfile"}


class Guard:
    """Holds this process to a `Confinement`."""

    def __init__(self, confinement: Confinement, installation: Installation) -> None:
        self._confinement, self._installation = confinement, installation
        self._access = Access(confinement, installation)
        self._bound: weakref.WeakSet[Any] = weakref.WeakSet()

    def install(self, *, kernel: bool = True) -> None:
        """Confine this process. That cannot be undone."""
        self._limit_imports()
        if kernel and not self._ask_the_kernel() and self._confinement.needs_the_kernel:
            raise _refusal("run unless the kernel isolates it")
        when_imported("torch", self._wrap_native_writers)
        when_imported("multiprocessing.shared_memory", self._wrap_shared_memory)
        sys.addaudithook(self.audit)

    def audit(self, event: str, args: tuple[Any, ...]) -> None:
        """Raise PermissionError for an audit event that the candidate may not cause."""
        if event == "open" and args[2] & _WRITE_FLAGS:
            self._check_write(args[0])
        elif event == "open":
            self._check_read(args[0], self._access.may_read)
        elif event in _READS:
            self._check_read(args[0], self._access.may_list)
        elif event in _CHANGES:
            for path, folder in _CHANGES[event]:
                self._check_write(args[path], args[folder] if folder and folder < len(args) else None)
        elif event in _ADDRESSED and args[1]:
            self._check_address(event, *args)
        elif event in _LOOKUPS and args[0] is not None:
            _check_host(args[0])
        elif event in _PROGRAMS and not _called_by_torch():
            raise _refusal("start a program")
        elif event in ("os.kill", "os.killpg") and not _is_ours(event, args[0]):
            raise _refusal("signal another process")

    def _limit_imports(self) -> None:
        """The user's code goes without their own packages. A stranger's is about them, and keeps them."""
        found = self._installation
        sys.path[:] = [p for p in sys.path if p in found.search_path or is_within(p, found.libraries)]
        if self._confinement.is_strangers:
            sys.meta_path.append(_Finder(found.editable))
            return
        if found.named:
            sys.meta_path.insert(0, _Finder(found.named))
        for name in (*found.editable, *found.local):
            sys.modules.setdefault(name, None)  # type: ignore[arg-type]

    def _ask_the_kernel(self) -> bool:
        confinement, is_strangers = self._confinement, self._confinement.is_strangers
        has_files = landlock.restrict(self._access.rules(), lists=is_strangers)
        needs_sockets = confinement.has_own_network or confinement.has_peers
        has_calls = seccomp.restrict(network=not needs_sockets, stranger=is_strangers)
        if is_strangers:
            landlock.drop_capabilities()
        return has_files and (has_calls or confinement.has_own_network)

    def _check_address(self, event: str, socket: Any, address: Any) -> None:
        """On the machine's loopback, only what the candidate itself has bound is not a user's service."""
        if isinstance(address, tuple):
            _check_host(address[0])
        elif not (name := os.fsdecode(address)).startswith("\0"):
            self._check_write(name)
            return
        if event == "socket.bind":
            with contextlib.suppress(TypeError):
                self._bound.add(socket)
        elif not self._confinement.has_own_network:
            names = [bound.getsockname() for bound in self._bound if bound.fileno() >= 0]
            if _port(address) not in map(_port, names):
                raise _refusal("use the network")

    def _check_read(self, path: Any, is_allowed: Callable[[str], bool]) -> None:
        if not isinstance(path, int) and not is_allowed(os.path.realpath(os.fsdecode(path or "."))):
            raise _refusal("read the user's files" if self._confinement.is_strangers else "read the project")

    def _check_write(self, path: Any, folder: int | None = None) -> None:
        if isinstance(path, int):
            return  # its opening was checked
        path = os.fsdecode(path)
        if folder is not None and folder >= 0:
            path = os.path.join(_folder_of(folder), path)
        if not self._access.may_change(os.path.realpath(path)):
            raise _refusal("write outside its own folder")

    def _wrap_native_writers(self, torch: Any) -> None:
        def checked(write: Callable[..., Any], position: int) -> Callable[..., Any]:
            def check_and_write(*args: Any, **kwargs: Any) -> Any:
                for value in (*args[position : position + 1], kwargs.get("f"), kwargs.get("filename")):
                    if isinstance(value, str | bytes | os.PathLike):
                        self._check_write(value)
                return write(*args, **kwargs)

            return check_and_write

        torch._C.PyTorchFileWriter = checked(torch._C.PyTorchFileWriter, 0)
        torch.from_file = checked(torch.from_file, 0)
        for scripted in (torch._C.ScriptModule, torch._C.ScriptFunction):
            scripted.save = checked(scripted.save, 1)

    def _wrap_shared_memory(self, module: Any) -> None:
        attach = module.SharedMemory.__init__

        def check_and_attach(memory: Any, name: str | None = None, *args: Any, **kwargs: Any) -> None:
            if name and sys.platform == "linux":
                self._check_write(os.path.join(SHARED_MEMORY, name.lstrip("/")))
            attach(memory, name, *args, **kwargs)

        module.SharedMemory.__init__ = check_and_attach


class _Finder:
    """Finds a package without listing the checkout around it."""

    def __init__(self, locations: Mapping[str, str]) -> None:
        self._locations = locations

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Find a package at its known location."""
        if (location := self._locations.get(name)) is None:
            return None
        file = os.path.join(location, "__init__.py") if os.path.isdir(location) else location
        if os.path.exists(file):
            return importlib.util.spec_from_file_location(name, file)
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [location]
        return spec


def _port(address: Any) -> Any:
    return address[1] if isinstance(address, tuple) else os.fsdecode(address)


def _refusal(action: str) -> PermissionError:
    return PermissionError(f"reprogen: a candidate may not {action}")


def _folder_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _check_host(host: Any) -> None:
    name = os.fsdecode(host) if isinstance(host, bytes | str) else ""
    try:
        local = name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        local = False
    if not local:
        raise _refusal("use the network")


def _called_by_torch() -> bool:
    """torch.compile needs its compiler, and imports run `ldconfig` and the like."""
    frame: Any = sys._getframe(2)
    while frame:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package not in sys.stdlib_module_names:
            return package in ("torch", "triton")
        frame = frame.f_back
    return False


def _is_ours(event: str, target: int) -> bool:
    if sys.platform == "win32":
        return target == os.getpid()
    try:
        return target >= 0 and (target if event == "os.killpg" else os.getpgid(target)) == os.getpgrp()
    except ProcessLookupError:
        return True
