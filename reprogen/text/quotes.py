"""Straighten the curly quotes that delimit strings in Python code."""

import re

from .python import parses

CURLY = str.maketrans("“”„‘’‚", "\"\"\"'''")  # noqa: RUF001
_FAMILIES = ('"“”„', "'‘’‚")  # noqa: RUF001


def straightened(code: str) -> str:
    """The code with straight quotes as delimiters, if that is what makes it parse.

    Curly quotes inside a string or a comment are the author's, and stay.
    """
    if code.translate(CURLY) == code or parses(code):
        return code
    # Editors curl some quotes and not others, so a curly one may close a straight one.
    attempts = (re.sub(_strings(mixed=mixed), _with_straight_ends, code) for mixed in (False, True))
    return next(filter(parses, attempts), code)


def _strings(*, mixed: bool) -> str:
    forms = ["#.*"]
    for family in _FAMILIES:
        for count, inside in ((3, r"[^\\]"), (1, r"[^\\\n]")):
            for quotes in (family,) if mixed else (family[0], family):
                forms.append(rf"([{quotes}]{{{count}}})((?:\\[\s\S]|{inside})*?)([{quotes}]{{{count}}})")
    return "|".join(forms)


def _with_straight_ends(found: re.Match[str]) -> str:
    if found.lastindex is None:
        return found[0]
    start, inside, end = found.groups()[found.lastindex - 3 : found.lastindex]
    return f"{start.translate(CURLY)}{inside}{end.translate(CURLY)}"
