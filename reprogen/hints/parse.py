"""Find the errors in a log's lines: Python's, C++'s and Java's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..text import tracebacks
from .noise import is_trailer, without_table

_MAX_MESSAGE_LINES = 20
_AFTER_MESSAGE = ("```", "Exception ignored ")
_JAVA_PREFIX = re.compile(r'^\s*(?:Caused by: |Exception in thread "[^"]*" )')
_PLAIN_HEADER = re.compile(r"\s*(?P<type>Error):(?!:)\s*(?P<text>.*)")
_EMBEDDED_PLAIN_HEADER = re.compile(r"(?<![\w.])Error: (?P<text>.+)")
_GCC_HEADER = re.compile(r"\s*what\(\): *(?P<text>.*)")
_GCC_TYPE = re.compile(r"terminate called after throwing an instance of '([^']+)'")
_CLANG_HEADER = re.compile(r"uncaught exception of type (?P<type>[\w:]+): (?P<text>.*)")
_WRAPPING = re.compile(r"terminated with the following error|^\s*Caused by: ")  # `mp.spawn`, Java


@dataclass(frozen=True)
class Report:
    """One error, as it stands in the log."""

    type: str
    message: str
    start: int  # its first line: that of the traceback, if it has one
    header: int  # the line on which the message starts
    stop: int


def chains(lines: Sequence[str]) -> list[list[Report]]:
    """The errors in order, grouped where one wraps or follows from another."""
    found: list[list[Report]] = []
    for report in _reports(lines) or _embedded_reports(lines):
        between = lines[found[-1][-1].header + 1 : report.header + 1] if found else []
        if any(tracebacks.is_chaining(line) or _WRAPPING.search(line) for line in between):
            found[-1].append(report)
        else:
            found.append([report])
    return found


def report_at(lines: Sequence[str], header: int, type_name: str, text: str, start: int) -> Report:
    """Reads the rest of the message that begins with `text`, and the frames below it."""
    message, stop = [text], header + 1
    while stop < len(lines) and len(message) < _MAX_MESSAGE_LINES and _continues(lines[stop]):
        message.append(lines[stop])
        stop += 1
    for index in range(stop, len(lines)):
        if is_trailer(lines[index]):
            stop = index + 1
        elif lines[index] or index > stop:
            break
    return Report(type_name, without_table("\n".join(message)).strip(), start, header, stop)


def _continues(line: str) -> bool:
    starts_another = tracebacks.has_header(line) or _header(line) or _GCC_TYPE.search(line)
    return bool(line) and not (starts_another or is_trailer(line) or line.lstrip().startswith(_AFTER_MESSAGE))


def _header(line: str) -> tuple[str, str] | None:
    """The type and the text of an error that starts on this line. GCC names the type on a line above."""
    line = _JAVA_PREFIX.sub("", line)
    if (exception := tracebacks.parse_exception(line)) and exception.message is not None:
        return exception.type, exception.message
    found = _PLAIN_HEADER.match(line) or _GCC_HEADER.match(line) or _CLANG_HEADER.search(line)
    return (found.groupdict().get("type", ""), found["text"]) if found else None


def _reports(lines: Sequence[str]) -> list[Report]:
    reports: list[Report] = []
    start: int | None = None
    thrown = ""
    for index, line in enumerate(lines):
        if tracebacks.has_header(line):
            start = index
        elif found := _GCC_TYPE.search(line):
            start, thrown = index, found[1]
        elif header := _header(line) or (None if start is None else _traceback_end(lines, index)):
            type_name, text = header
            first = index if start is None else start
            reports.append(report_at(lines, index, type_name or thrown, text, first))
            start, thrown = None, ""
    return reports


def _traceback_end(lines: Sequence[str], index: int) -> tuple[str, str] | None:
    """Only its place shows that a name such as KeyboardInterrupt is an exception's."""
    follows_frame = any(map(tracebacks.parse_frame, lines[max(index - 3, 0) : index]))
    is_outdented = _indent(lines[index]) < _indent(lines[index - 1])
    exception = tracebacks.parse_last_line(lines[index]) if follows_frame and is_outdented else None
    return (exception.type, exception.message or "") if exception else None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _embedded_reports(lines: Sequence[str]) -> list[Report]:
    """For a log whose lines have a prefix of a kind that was not stripped: its last error."""
    for index in reversed(range(len(lines))):
        if exception := tracebacks.find_exception(lines[index]):
            return [report_at(lines, index, exception.type, exception.message or "", index)]
        if found := _EMBEDDED_PLAIN_HEADER.search(lines[index]):
            return [report_at(lines, index, "Error", found["text"], index)]
    return []
