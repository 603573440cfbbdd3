"""Note which lines of a candidate work on the same tensors, through aliases, weights and gradients.

Only a dispatch mode sees in-place and backward operators, and leaves their errors as they are.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from types import FrameType
from typing import Any


class Flow:
    """For each line of one file, the lines that made or changed a storage that it read or made."""

    def __init__(self, path: str) -> None:
        self.needs: dict[int, set[int]] = defaultdict(set)
        self._path, self._line = path, 0
        self._writers: dict[int, list[int]] = {}  # the line that made a storage, then those that changed it

    def watch(self, torch: Any) -> None:
        """Follow every operator from now on."""
        flow = self

        class Mode(torch.utils._python_dispatch.TorchDispatchMode):  # type: ignore[misc]
            def __torch_dispatch__(
                self, operator: Any, types: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                return flow._call(operator, args, kwargs or {})

        self._tensor, self._strided = torch.Tensor, torch.strided
        Mode().__enter__()

    def _call(self, operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        line, declared = self._current_line(), operator._schema.arguments
        given = dict(zip((argument.name for argument in declared), args, strict=False)) | kwargs
        read = set(self._storages(list(given.values())))
        self.needs[line].update(writer for storage in read for writer in self._writers.get(storage, ()))
        changed = [given.get(a.name) for a in declared if a.alias_info and a.alias_info.is_write]
        for storage in self._storages(changed):
            if line not in (writers := self._writers.setdefault(storage, [line])):
                writers.append(line)
                self.needs[writers[0]].add(line)  # a later backward pass may miss the old values
        result = operator(*args, **kwargs)
        self._writers |= {storage: [line] for storage in self._storages(result) if storage not in read}
        return result

    def _current_line(self) -> int:
        """A GPU's backward pass has a thread of its own, and belongs to the latest line."""
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_code.co_filename != self._path:
            frame = frame.f_back
        self._line = frame.f_lineno if frame else self._line
        return self._line

    def _storages(self, value: Any) -> Iterator[int]:
        if isinstance(value, list | tuple):
            for item in value:
                yield from self._storages(item)
        elif isinstance(value, self._tensor) and value.layout is self._strided:
            yield value.untyped_storage()._cdata
