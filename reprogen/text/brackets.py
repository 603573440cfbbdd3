"""Tell where a statement of Python ends, in code that need not parse."""

import re

_STRING_OR_COMMENT = re.compile(
    r"""\#[^\n]*
      | (?P<long>"{3}|'{3}) (?:\\.|[^\\])*? (?:(?P=long)|(?P<unclosed>\\?\Z))
      | (?P<short>["']) (?:\\.|[^\\\n])*? (?:(?P=short)|(?P<continued>\\\Z))
    """,
    re.VERBOSE | re.DOTALL,
)


class OpenStatement:
    """Follows code line by line, to tell where its statements end."""

    def __init__(self) -> None:
        self._depth = 0
        self._quotes = ""  # those of the string that is open

    def goes_on_after(self, line: str) -> bool:
        """Whether the next line would be inside brackets or a string, or follow a backslash."""
        text, self._quotes = self._quotes + line, ""
        bare = _STRING_OR_COMMENT.sub(self._without_string, text)
        self._depth += sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
        is_open = self._depth > 0 or bool(self._quotes) or bare.endswith("\\")
        if not is_open:
            self._depth = 0
        return is_open

    def _without_string(self, found: re.Match[str]) -> str:
        if found["unclosed"] is not None:
            self._quotes = found["long"]
        elif found["continued"]:
            self._quotes = found["short"]
        return ""


def is_open(statement: str) -> bool:
    """Tell whether a statement goes on past its last line."""
    tracker = OpenStatement()
    return [tracker.goes_on_after(line) for line in statement.split("\n")][-1]
