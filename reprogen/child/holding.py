"""Keep an input tensor's values for after the failure, without keeping anything of the script's alive.

The tensor itself is never held, so its finalizers run. Nor is memory that torch only borrows, so a
mapped file can be closed; nor a large storage for the sake of a small view of it.
"""

import weakref
from typing import Any

_MAX_COPY_BYTES = 64 << 20
_CHEAP_BYTES = 64 << 10  # copying this much costs no more than looking for an earlier copy


class _Copy:
    def __init__(self, tensor: Any) -> None:
        self.original, self.values = weakref.ref(tensor), tensor.data.clone()


_copies: weakref.WeakValueDictionary[int, _Copy] = weakref.WeakValueDictionary()


def held_for(tensor: Any) -> Any:
    """Hold a tensor's values: as another tensor, or failing that by a weak reference."""
    try:
        storage, size = tensor.untyped_storage(), tensor.nbytes
        if storage.nbytes() <= size + _CHEAP_BYTES and (storage.resizable() or storage.is_shared()):
            return tensor.data
        if size <= _CHEAP_BYTES:
            return tensor.data.clone()
        if size <= _MAX_COPY_BYTES:
            if (copy := _copies.get(id(tensor))) is None or copy.original() is not tensor:
                copy = _copies[id(tensor)] = _Copy(tensor)
            return copy
    except (RuntimeError, NotImplementedError):  # it is sparse, or a transform's wrapper
        pass
    return weakref.ref(tensor)


def values_of(held: Any) -> Any:
    """The tensor behind what `held_for` gave, or None if it has died."""
    if type(held) is _Copy:
        return held.values if (original := held.original()) is None else original
    return held() if type(held) is weakref.ref else held


def borrows_a_buffer(array: Any) -> bool:
    """Whether a NumPy array lies in an `mmap` or a `bytearray`, which know that they are in use."""
    owner = array.base
    while hasattr(owner, "__array_interface__") and getattr(owner, "base", None) is not None:
        owner = owner.base
    return type(owner).__name__ in ("memoryview", "mmap", "bytearray")
