"""Refuse the system calls that Landlock does not cover (Linux, on x86-64 and ARM64).

https://docs.kernel.org/userspace-api/seccomp_filter.html
"""

import ctypes
import errno
import os
import struct
import sys
from typing import NamedTuple


class _Numbers(NamedTuple):
    architecture: int
    socket: int
    escapes: tuple[int, ...]  # setpgid and setsid, the key rings, and truncate
    attributes: tuple[int, ...]  # the families of chmod, chown, utime, setxattr and removexattr


_MACHINES = {
    "x86_64": _Numbers(
        0xC000003E,
        41,
        (109, 112, 248, 249, 250, 76),
        (90, 91, 268, 452, 92, 93, 94, 260, 132, 235, 261, 280, 188, 189, 190, 463, 197, 198, 199, 466),
    ),
    "aarch64": _Numbers(
        0xC00000B7,
        198,
        (154, 157, 217, 218, 219, 45),
        (52, 53, 452, 54, 55, 88, 5, 6, 7, 463, 14, 15, 16, 466),
    ),
}
_IO_URING_SETUP = 425  # its requests would pass by the filter
_OTHER_ABI = 0x40000000
_LOCAL_FAMILIES = (1, 16)  # AF_UNIX and AF_NETLINK
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _SKIP = 0x7FFF0000, 0x50000
_REFUSE = _SKIP | errno.EACCES
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _FILTER_MODE = 22, 38, 2


def restrict(*, network: bool, stranger: bool) -> bool:
    """Install the filter, and tell whether the kernel could. `network` refuses all sockets but local ones.

    A `stranger` cannot leave the process group that is killed at its end, and its changes to the
    attributes of files are skipped: copying a file within its own folder must not fail over them.
    """
    if sys.platform != "linux" or (numbers := _MACHINES.get(os.uname().machine)) is None:
        return False
    answers = {_IO_URING_SETUP: _REFUSE}
    if stranger:
        answers |= dict.fromkeys(numbers.escapes, _REFUSE) | dict.fromkeys(numbers.attributes, _SKIP)
    # A step is its operation, how many steps to jump if its test holds and if not, and its operand.
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, numbers.architecture), (_RETURN, 0, 0, _REFUSE)]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _OTHER_ABI), (_RETURN, 0, 0, _REFUSE)]
    for number, answer in answers.items():
        steps += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, answer)]
    if network:
        steps += [(_IF_EQUAL, 1, 0, numbers.socket), (_RETURN, 0, 0, _ALLOW), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
        for family in _LOCAL_FAMILIES:
            steps += [(_IF_EQUAL, 0, 1, family), (_RETURN, 0, 0, _ALLOW)]
    steps.append((_RETURN, 0, 0, _REFUSE if network else _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc, program = ctypes.CDLL(None), struct.pack("HP", len(steps), ctypes.addressof(code))
    libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    return not libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_FILTER_MODE), program)
