"""Give this process, and all that it starts, a network and a /dev/shm of their own (Linux)."""

import ctypes
import os
import socket
import struct
from pathlib import Path

SHARED_MEMORY = "/dev/shm"
_MOUNTS, _USERS, _NETWORK = 0x20000, 0x10000000, 0x40000000
_RECURSIVE_AND_PRIVATE = 0x4000 | 0x40000
_SET_FLAGS, _UP = 0x8914, 1


def enter(*, shared_memory: bool) -> bool:
    """Enter new namespaces, and tell whether that worked.

    The process must have one thread. After False it may be half way in, so try it in a fork first.
    """
    import fcntl

    libc, user, group = ctypes.CDLL(None), os.getuid(), os.getgid()
    if libc.unshare(_MOUNTS | _NETWORK):  # root needs no more, and so keeps its access to others' files
        if libc.unshare(_USERS | _MOUNTS | _NETWORK):
            return False
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, content in maps.items():
            Path("/proc/self", name).write_text(content)
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    if not shared_memory:
        return True
    if libc.mount(None, b"/", None, ctypes.c_ulong(_RECURSIVE_AND_PRIVATE), None):
        return False
    return not libc.mount(b"tmpfs", SHARED_MEMORY.encode(), b"tmpfs", ctypes.c_ulong(0), None)
