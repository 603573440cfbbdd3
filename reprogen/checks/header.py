"""The comment at the top of a repro, which says how it fails."""

import re
from dataclasses import dataclass

from ..report.stamp import is_unedited

_ERROR = re.compile(r"# ?([A-Za-z_][\w.<>]*)(?:: ?(.*))?")
_TYPE = re.compile(r"(Error|Exception|Warning|Exit|Interrupt|StopIteration|Unsupported|^SIG[A-Z]+)$")


@dataclass(frozen=True)
class Header:
    """The failure that a repro says it has."""

    line: int  # within the code
    type: str
    message: str
    is_sealed: bool  # reprogen wrote this very code
    is_proven: bool  # and saw it fail this way with no project or network


def read_header(code: str) -> Header | None:
    """Parse reprogen's four lines, or a first comment that someone wrote in the same form."""
    lines = code.split("\n", 7)[:7]
    skipped = 1 if code.startswith("#!") else 0
    if re.match(r"#\s*(-\*-\s*)?coding[:=]", lines[skipped]):
        skipped += 1
    found = _ERROR.fullmatch(lines[skipped].rstrip())
    is_stamped = any(line.startswith("# Made by reprogen ") for line in lines)
    if not found or not (is_stamped or _TYPE.search(found[1])):
        return None
    is_sealed = is_unedited(code)
    is_proven = is_sealed and any(line.startswith("# Confirmed") for line in lines[2:3])
    return Header(skipped + 1, found[1], found[2] or "", is_sealed, is_proven)
