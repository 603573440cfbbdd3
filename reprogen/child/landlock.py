"""File rules that the Linux kernel enforces (5.13 and later): https://docs.kernel.org/userspace-api/landlock.html"""

import contextlib
import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterator, Mapping, Sequence

from .paths import is_within

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_GET_VERSION = _PATH_BENEATH = 1
_PR_SET_NO_NEW_PRIVS = 38
_WRITE_FILE, _READ_FILE, LIST, _REFER, _TRUNCATE, CONNECT = (1 << bit for bit in (1, 2, 3, 13, 14, 16))
_REMOVE_AND_MAKE = (1 << 13) - (1 << 4)
_SINCE = {_REFER: 2, _TRUNCATE: 3, CONNECT: 9}  # the version that first knows each
_OF_FILES = _WRITE_FILE | _READ_FILE | _TRUNCATE | CONNECT
_SIGNALS_AND_ABSTRACT_SOCKETS, _SCOPES_SINCE = 3, 6
_CAPABILITY_VERSION, _OVERRIDE_PERMISSIONS = 0x20080522, 1 << 1

READ, WRITE = _READ_FILE | LIST, _WRITE_FILE | _TRUNCATE
EVERYTHING = READ | WRITE | _REMOVE_AND_MAKE | _REFER | CONNECT


def restrict(rules: Mapping[str, int], *, lists: bool) -> bool:
    """Allow only these rights under these paths. Returns False where the kernel cannot do that.

    Unless `lists`, any folder can still be listed.
    """
    if sys.platform != "linux":
        return False
    libc = ctypes.CDLL(None)

    def call(*args: int | bytes | None) -> int:
        return int(libc.syscall(*(ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args)))

    version = call(_CREATE_RULESET, None, 0, _GET_VERSION)
    if version < 1:
        return False
    handled = EVERYTHING - sum(right for right, since in _SINCE.items() if version < since)
    if not lists:
        handled -= LIST
    scopes = _SIGNALS_AND_ABSTRACT_SOCKETS if version >= _SCOPES_SINCE else 0
    ruleset = call(_CREATE_RULESET, struct.pack("QQQ", handled, 0, scopes), 24, 0)
    if ruleset < 0:
        return False
    for path, rights in rules.items():
        with contextlib.suppress(OSError):
            descriptor = os.open(path, os.O_PATH)
            possible = handled if stat.S_ISDIR(os.fstat(descriptor).st_mode) else handled & _OF_FILES
            call(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights & possible, descriptor), 0)
            os.close(descriptor)
    libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    done = call(_RESTRICT_SELF, ruleset, 0) == 0
    os.close(ruleset)
    return done


def drop_capabilities() -> None:
    """Drop root's capabilities, which would get round the rules.

    One stays, since root's environment may be another user's.
    """
    if sys.platform == "linux":
        kept = _OVERRIDE_PERMISSIONS if os.geteuid() == 0 else 0
        for wanted in (kept, 0):  # a container may have taken that one already
            sets = struct.pack("6I", wanted, wanted, 0, 0, 0, 0)
            if not ctypes.CDLL(None).capset(struct.pack("Ii", _CAPABILITY_VERSION, 0), sets):
                return


def all_but(folder: str, hidden: Sequence[str]) -> Iterator[str]:
    """Yield the paths that cover a folder but for the hidden ones in it, since Landlock can only allow."""
    if not any(path != folder and is_within(path, [folder]) for path in hidden):
        yield folder
        return
    with contextlib.suppress(OSError):
        for entry in os.scandir(folder):
            if not entry.is_symlink() and entry.path not in hidden:
                yield from all_but(entry.path, hidden)
