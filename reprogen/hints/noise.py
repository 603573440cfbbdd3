"""Remove what buries an error in its report: the dispatcher's table and native frames."""

import re
from collections.abc import Iterable

_MAX_LINES, _MAX_WIDTH = 120, 1000
_NATIVE_FRAME = re.compile(
    r"\s*(?:frame #\d+: "
    r"|[0-9A-F]{16,32} .*(?:!|<unknown )"  # Windows
    r"|#\d+ +(?:pc [0-9a-f]+ |0x[0-9a-f]+ |.* from \S+:\d+$)"  # Android, gdb, TORCH_SHOW_CPP_STACKTRACES
    r"|Exception raised from \S"
    r"|C\+\+ CapturedTraceback:"
    r"|\(no backtrace available\)"
    r"|<omitting python frames>)"
)
_TABLE_ROW = re.compile(r"\s*\w+(?:\[alias\])?(?: \(inactive\))?: (?:fallthrough )?registered at ")
_TABLE_OPENING = re.compile(
    r"\bbackend\.\s+(?:This\s+could\s+be\s+because|'[\w:.]+'\s+is\s+only\s+available)"
)
_JAVA_FRAME = re.compile(r"\s*(?:at [\w$.<>/-]+\(.*\)|\.\.\. \d+ more)")
_PLATFORM_FRAME = re.compile(r"\s*(?:at (?:android|androidx|com\.android|java|dalvik)\.|\.\.\. \d+ more)")


def is_trailer(line: str) -> bool:
    """Whether the line is one of those that follow a message and belong to its error."""
    return bool(_NATIVE_FRAME.match(line) or _TABLE_ROW.match(line) or _JAVA_FRAME.match(line))


def without_table(message: str) -> str:
    """Cut a message off where the dispatcher's table begins."""
    found = _TABLE_OPENING.search(message)
    return f"{message[: found.start()]}backend." if found else message


def readable(lines: Iterable[str]) -> str:
    """Join a report's lines without the table and native frames, cut to a length fit to show."""
    kept: list[str] = []
    in_table = False
    # A terminal or a forum may have wrapped the table's introduction over several lines.
    text = _TABLE_OPENING.sub(lambda found: " ".join(found[0].split()), "\n".join(lines))
    for line in text.split("\n"):
        in_table = in_table and bool(line) and not is_trailer(line)
        if in_table or _NATIVE_FRAME.match(line) or _TABLE_ROW.match(line) or _PLATFORM_FRAME.match(line):
            continue
        short = without_table(line)
        in_table = short != line
        if short or (kept and kept[-1]):
            kept.append(short if len(short) <= _MAX_WIDTH else f"{short[:_MAX_WIDTH]}...")
    if len(kept) > _MAX_LINES:
        half = _MAX_LINES // 2
        kept[half:-half] = [f"[{len(kept) - _MAX_LINES} lines left out]"]
    return "\n".join(kept).rstrip()
