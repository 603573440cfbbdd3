"""Recognise and parse the lines of a Python traceback, as Python, IPython and faulthandler print them."""

import re
from typing import NamedTuple

_HEADER = r"Traceback (?:of TorchScript.{0,30})?\(most recent call last\)"
_HEADER_ANYWHERE = re.compile(_HEADER)
# faulthandler has no comma before "in", and a SyntaxError's frame names no function.
_FRAME = re.compile(r'\s*File "(?P<file>.*?)",? (?:in )?line (?P<line>\d{1,18})(?:,? in (?P<function>.*))?')
_IPYTHON_FRAME = re.compile(
    r"\s*(?:File \S+:\d+|(?:Cell|Input) In ?\[\d*\]|<ipython-input-|\S+\.py in \S*\(|-+> *\d+ )"
)
_HEADER_LINE = re.compile(rf"(?<!\w){_HEADER}:?\s*$")
_CHAINING = re.compile(
    r"The above exception was the direct cause|During handling of the above exception"
    r"|Original Traceback|Traceback of TorchScript"
)
# The bounds keep a search linear. Java's classes fit too.
_PACKAGE = r"(?:[A-Za-z_][\w$]{0,80}\.)"
_TYPE = (
    rf"(?P<type>{_PACKAGE}{{0,12}}(?:[A-Z]\w{{0,80}}(?:Error|Exception)|Exception|StopIteration|Unsupported)"
    rf"|{_PACKAGE}{{1,12}}Error)"
)
_MESSAGE = r"(?: ?:(?!:)\s*(?P<message>.*))?"
_EXCEPTION = re.compile(rf"\s*(?:E +)?{_TYPE}{_MESSAGE}")  # pytest marks it with an E
_ANY_EXCEPTION = re.compile(rf"\s*(?P<type>(?:[\w<>]+\.)+\w+|[A-Z_]\w*){_MESSAGE}")
_EXCEPTION_WITHIN = re.compile(rf"(?<![\w.]){_TYPE}: +(?P<message>.+)")


class Frame(NamedTuple):
    """The place that a `File "...", line ...` line names."""

    file: str
    line: int
    function: str  # "" if it names none


class ExceptionLine(NamedTuple):
    """The exception that a line states."""

    type: str
    message: str | None  # None if no colon follows the type
    column: int  # where the type starts


def has_header(line: str) -> bool:
    """Tell whether "Traceback (most recent call last)" stands anywhere in the line."""
    return bool(_HEADER_ANYWHERE.search(line))


def is_traceback_line(line: str) -> bool:
    """Tell whether the line is a header, after any prefix, or a frame in Python's or IPython's form."""
    return bool(_HEADER_LINE.search(line) or _FRAME.match(line) or _IPYTHON_FRAME.match(line))


def is_chaining(line: str) -> bool:
    """Tell whether the line ties the traceback below it to the one above it."""
    return bool(_CHAINING.search(line))


def parse_frame(line: str) -> Frame | None:
    """Parse a frame's line, in Python's or faulthandler's form."""
    found = _FRAME.match(line)
    return Frame(found["file"], int(found["line"]), found["function"] or "") if found else None


def parse_frames(text: str) -> list[Frame]:
    """Parse every frame of a traceback or of faulthandler's dump, in the order printed."""
    return [frame for line in text.split("\n") if (frame := parse_frame(line))]


def parse_exception(line: str) -> ExceptionLine | None:
    """Parse `SomeError: message`, where the name alone shows that it is an exception's."""
    return _exception_line(_EXCEPTION.fullmatch(line))


def parse_last_line(line: str) -> ExceptionLine | None:
    """Parse the line that ends a traceback, whatever the class is called."""
    return parse_exception(line) or _exception_line(_ANY_EXCEPTION.fullmatch(line))


def find_exception(line: str) -> ExceptionLine | None:
    """Find `SomeError: message` within a sentence, or behind a logger's prefix."""
    return _exception_line(_EXCEPTION_WITHIN.search(line))


def _exception_line(found: re.Match[str] | None) -> ExceptionLine | None:
    return ExceptionLine(found["type"], found["message"], found.start("type")) if found else None
