"""Read and write Markdown's code fences and code spans."""

import re

_PYTHON = frozenset({"python", "python3", "py", "py3", "pycon"})


def is_python(info: str) -> bool:
    """Tell whether the words after a fence name Python: `python`, `Python title="x"`, `{.py}`."""
    return re.split(r"[^\w-]", info.strip().lstrip("{.").lower())[0] in _PYTHON


def fenced(text: str, language: str) -> str:
    """Put text in a fence that is longer than any run of backticks in it, so that it cannot close it."""
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def code_span(text: str) -> str:
    """Put text in a code span that it cannot close."""
    ticks = "`" * (_longest_backticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)
