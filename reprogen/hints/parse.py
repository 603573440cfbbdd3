"""Find the errors in a log's lines: Python's, C++'s and Java's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .noise import is_trailer, without_table

_MAX_MESSAGE_LINES = 20
_AFTER_MESSAGE = ("```", "Exception ignored ")
_TYPE = r"(?:[A-Za-z_][\w$]{0,80}\.){0,12}(?:[A-Z]\w{0,80})?(?:Error|Exception)"
_TRACEBACK = re.compile(r"Traceback (?:of TorchScript.{0,30})?\(most recent call last\)")
_HEADER = re.compile(
    rf'\s*(?:Caused by: |Exception in thread "[^"]*" )?(?P<type>{_TYPE}):(?!:)\s*(?P<text>.*)'
)
# Only the end of a traceback shows that a name such as StopIteration is an exception's.
_ANY_HEADER = re.compile(r"\s*(?P<type>(?:[\w<>]+\.)*[A-Z]\w*)(?::\s*|$)(?P<text>.*)")
_EMBEDDED_HEADER = re.compile(rf"(?<![\w.])(?P<type>{_TYPE}): (?P<text>.+)")
_GCC_HEADER = re.compile(r"\s*what\(\): *(?P<text>.*)")
_GCC_TYPE = re.compile(r"terminate called after throwing an instance of '([^']+)'")
_CLANG_HEADER = re.compile(r"uncaught exception of type (?P<type>[\w:]+): (?P<text>.*)")
_LINK = re.compile(
    r"The above exception was the direct cause|During handling of the above exception"
    r"|Original Traceback|Traceback of TorchScript|terminated with the following error|^\s*Caused by: "
)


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
        if any(_LINK.search(line) for line in between):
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
    starts_another = _TRACEBACK.search(line) or _header(line) or _GCC_TYPE.search(line)
    return bool(line) and not (starts_another or is_trailer(line) or line.lstrip().startswith(_AFTER_MESSAGE))


def _header(line: str) -> re.Match[str] | None:
    return _HEADER.match(line) or _GCC_HEADER.match(line) or _CLANG_HEADER.search(line)


def _reports(lines: Sequence[str]) -> list[Report]:
    reports: list[Report] = []
    start: int | None = None
    thrown = ""
    for index, line in enumerate(lines):
        if _TRACEBACK.search(line):
            start = index
        elif found := _GCC_TYPE.search(line):
            start, thrown = index, found[1]
        elif found := _header(line) or (start is not None and _ends_traceback(lines, index)) or None:
            type_name = found.groupdict().get("type", thrown)
            reports.append(
                report_at(lines, index, type_name, found["text"], start if start is not None else index)
            )
            start, thrown = None, ""
    return reports


def _ends_traceback(lines: Sequence[str], index: int) -> re.Match[str] | None:
    follows_frame = any(line.lstrip().startswith('File "') for line in lines[max(index - 3, 0) : index])
    is_outdented = _indent(lines[index]) < _indent(lines[index - 1])
    return _ANY_HEADER.match(lines[index]) if follows_frame and is_outdented else None


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _embedded_reports(lines: Sequence[str]) -> list[Report]:
    """For a log whose lines have a prefix of a kind that was not stripped: its last error."""
    for index in reversed(range(len(lines))):
        if found := _EMBEDDED_HEADER.search(lines[index]):
            return [report_at(lines, index, found["type"], found["text"], index)]
    return []
