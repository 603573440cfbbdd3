"""A file's text as lines, and edits that leave every other byte alone."""

import io
import os
import tokenize
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

_BOM = "\ufeff"


class UnreadableError(Exception):
    """A file cannot be decoded or parsed, from this line on."""

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


@dataclass(frozen=True)
class Edit:
    """Puts `lines` in place of `count` lines, the first of which has the number `line`."""

    line: int
    count: int
    lines: Sequence[str]


@dataclass(frozen=True)
class Passage:
    """Text from inside a file, with the file's line number for each of its lines."""

    lines: tuple[str, ...]
    numbers: tuple[int, ...]
    verbatim: bool = True  # each line is the end of its line in the file, so it can be edited there

    @property
    def text(self) -> str:
        """The lines, each with a newline."""
        return "".join(f"{line}\n" for line in self.lines)

    def part(self, start: int, stop: int | None = None) -> Self:
        """Slice it by the indices of its lines."""
        return replace(self, lines=self.lines[start:stop], numbers=self.numbers[start:stop])

    def trimmed(self) -> Self:
        """Drop the blank lines at both ends."""
        filled = [index for index, line in enumerate(self.lines) if line.strip()]
        return self.part(filled[0], filled[-1] + 1) if filled else self.part(0, 0)

    def dedented(self) -> Self:
        """Drop the indentation that all lines share."""
        margins = [line[: len(line) - len(line.lstrip(" \t"))] for line in self.lines if line.strip()]
        width = len(os.path.commonprefix(margins))  # noqa: RUF071 - these are not paths
        return replace(self, lines=tuple(line[width:] for line in self.lines))

    def number(self, line: int) -> int:
        """The file's number for a line of the passage. Parsers may point just past either end."""
        return self.numbers[min(max(line, 1), len(self.numbers)) - 1]


class Text:
    """A file's text, with its byte order mark and newlines in `raw` and without them in `lines`."""

    def __init__(self, raw: str) -> None:
        self.raw = raw
        # Not `str.splitlines`: Python, Markdown and YAML do not end a line at a form feed or U+2028.
        self._kept = io.StringIO(raw.removeprefix(_BOM), newline="").readlines()
        self.lines = tuple(line.rstrip("\r\n") for line in self._kept)

    @property
    def whole(self) -> Passage:
        """All the lines, as a passage."""
        return Passage(self.lines, tuple(range(1, len(self.lines) + 1)))

    def margin(self, passage: Passage) -> str | None:
        """What the file has left of the passage: indentation and quote marks. None if it cannot be edited."""
        pairs = [(self.lines[n - 1], line) for n, line in zip(passage.numbers, passage.lines, strict=True)]
        if not passage.verbatim or not all(outer.endswith(inner) for outer, inner in pairs):
            return None
        margin = next((outer.removesuffix(inner) for outer, inner in pairs if inner.strip()), "")
        return None if margin.strip("> \t") else margin

    def edited(self, edits: Iterable[Edit]) -> "Text":
        """Apply the edits.

        New lines end as the line at their place does, and a file without a last newline gains none.
        """
        kept = list(self._kept)
        endings = [full[len(line) :] for full, line in zip(kept, self.lines, strict=True)]
        is_open = bool(kept) and not endings[-1]
        if is_open or not kept:
            endings[-1:] = endings[-2:-1] or ["\n"]
        if is_open:
            kept[-1] += endings[-1]
        for edit in sorted(edits, key=lambda edit: (edit.line, edit.count))[::-1]:
            ending = endings[min(edit.line, len(endings)) - 1]
            kept[edit.line - 1 : edit.line - 1 + edit.count] = [line + ending for line in edit.lines]
        if is_open:
            kept[-1] = kept[-1].rstrip("\r\n")
        mark = _BOM if self.raw.startswith(_BOM) else ""
        return Text(mark + "".join(kept))


def decode(data: bytes, *, is_python: bool = False) -> Text:
    """Decode a file, and keep its byte order mark and newlines, which `importlib.util.decode_source` drops.

    Python may declare its encoding; all else is UTF-8.
    """
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise UnreadableError("the file holds null bytes, as UTF-16 does; save it as text in UTF-8", line)
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0] if is_python else "utf-8"
        return Text(data.decode(encoding.removesuffix("-sig")))
    except SyntaxError as error:
        raise UnreadableError(f"{error.msg}; save the file as UTF-8") from error
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"this line is not valid {encoding}; save the file as UTF-8", line) from error
    except (LookupError, UnicodeError) as error:
        raise UnreadableError(f"{encoding} is not a text encoding; save the file as UTF-8") from error
