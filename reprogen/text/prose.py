"""Fit text into a sentence or a line."""

from collections.abc import Iterable

import click


def numbered(noun: str, numbers: Iterable[int]) -> str:
    """Name numbered things, such as "line 3" or "lines 3-5, 9"."""
    ordered = sorted(set(numbers))
    starts = [number for number in ordered if number - 1 not in ordered]
    ends = [number for number in ordered if number + 1 not in ordered]
    runs = (f"{start}-{end}" if start < end else str(start) for start, end in zip(starts, ends, strict=True))
    label = f"{noun}s" if len(ordered) > 1 else noun
    return f"{label} {', '.join(runs)}"


def printable(line: str) -> str:
    """Clear a line of a terminal's escapes, and of the lone surrogates that no file can hold."""
    return "".join(c if c.isprintable() else " " for c in click.unstyle(line))


def one_line(text: str, limit: int) -> str:
    """Make text one printable line of at most `limit` characters."""
    text = " ".join(printable(text).split())
    return text if len(text) <= limit else text[: limit - 3].rstrip() + "..."
