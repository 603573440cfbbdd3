"""Read a log's bytes as text, in bounded memory whatever its size."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from ..text.decoding import decoded

_BLOCK = 128 * 1024
# Of a longer log, this many blocks near an error are kept: the first may show its cause, the last its end.
_FIRST, _LAST = 4, 12
_SIGNS = ("Error:", "Exception", "Traceback", "Assertion", "what():", "CUDA", "cuDNN", "libcudnn")


def read(stream: BinaryIO) -> str:
    """Decode a log, and keep of a long one only the parts near errors and the end."""
    return _near_errors(decoded(_blocks(stream)))


def shortened(text: str) -> str:
    """Keep of a long log only the parts near errors and the end."""
    return _near_errors(text[start : start + _BLOCK] for start in range(0, len(text), _BLOCK))


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    while data := stream.read(_BLOCK):
        yield data
        if len(data) < _BLOCK and stream.isatty():  # another read would wait for a second Ctrl-D
            return


def _near_errors(blocks: Iterable[str]) -> str:
    """All of a short text. Of a long one, the end, and blocks in or next to one that speaks of an error."""
    first: list[tuple[int, str]] = []
    last: deque[tuple[int, str]] = deque(maxlen=_LAST)
    recent: deque[tuple[int, str]] = deque(maxlen=_FIRST + _LAST)
    kept_to = wanted_to = -1
    for number, block in enumerate(blocks):
        before = recent[-1][1][-16:] if recent else ""
        recent.append((number, block))
        joined = before + block
        if any(sign in joined for sign in _SIGNS):
            wanted_to = number + 1
        for item in list(recent)[-2:]:
            if kept_to < item[0] <= wanted_to:
                (first if len(first) < _FIRST else last).append(item)
                kept_to = item[0]
    is_short = not recent or recent[0][0] == 0
    kept = dict(recent if is_short else [*first, *last, *list(recent)[-2:]])
    return "".join(kept[number] + ("" if number + 1 in kept else "\n\n") for number in sorted(kept))
