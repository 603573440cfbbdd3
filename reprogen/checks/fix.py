"""Apply the safe mends, one kind at a time, since each can uncover the next."""

from collections.abc import Sequence
from pathlib import Path

from ..text.python import parses
from ..text.quotes import straightened
from .document import Document, Problem
from .read import read
from .rules import judge
from .settings import Settings

_ORDER = ("unclosed-fence", "unfenced-code", "extra-fence", "curly-quotes", "undefined-name", "unformatted")


def mend(document: Document, path: Path | None, settings: Settings) -> Document:
    """Return the document with every safe mend applied."""
    problems = judge(document, settings)
    for code in _ORDER:
        mendable = [problem for problem in problems if problem.code == code and problem.edits]
        if not mendable:
            continue
        mended = _tried(document, path, mendable)
        if mended is None:
            mended = document
            # From the bottom, so that the line numbers of the rest still hold.
            for problem in sorted(mendable, key=lambda problem: -problem.edits[0].line):
                mended = _tried(mended, path, [problem]) or mended
        document, problems = mended, judge(mended, settings)
    return document


def _tried(document: Document, path: Path | None, problems: Sequence[Problem]) -> Document | None:
    """The edited document, unless the edits broke its structure or its code."""
    edited = read(document.text.edited(edit for problem in problems for edit in problem.edits), path)
    is_sound = _health(edited) == _health(document) and len(edited.problems) <= len(document.problems)
    return edited if is_sound else None


def _health(document: Document) -> list[bool]:
    return [parses(straightened(block.code.text)) for block in document.blocks]
