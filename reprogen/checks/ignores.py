"""The comments that switch codes off."""

import re
from collections import defaultdict
from collections.abc import Set

from .document import Document, Problem
from .findings import CODES
from .settings import no_such_code

# After a backtick it is prose about such comments.
_COMMENT = re.compile(r"(?<!`)(?:#|<!--)\s*reprogen:\s*ignore(-file)?(?![\w-]) ?(?:\[([^\]]*)\]?)?")


class Ignores:
    """The codes that are switched off in a document, line by line."""

    def __init__(self, document: Document, everywhere: Set[str]) -> None:
        self.problems: list[Problem] = []
        self._everywhere = set(everywhere)
        self._by_line: dict[int, set[str]] = defaultdict(set)
        blocks = {} if document.is_script else {block.opening: block.extent for block in document.blocks}
        waiting: set[str] = set()  # from comments that stand alone, for the next line that does not
        for number, line in enumerate(document.text.lines, 1):
            comment = _COMMENT.search(line)
            codes = self._codes(comment, number) if comment else set()
            if comment and comment[1]:
                self._everywhere |= codes
                continue
            self._by_line[number] |= codes
            waiting |= codes
            if (line[: comment.start()] if comment else line).strip("> \t"):
                for covered in blocks.get(number, [number]):
                    self._by_line[covered] |= waiting
                waiting = set()

    def _codes(self, comment: re.Match[str], line: int) -> set[str]:
        if comment[2] is None:
            return set(CODES)
        codes = set(comment[2].replace(",", " ").split())
        self.problems += [
            Problem(line, "unknown-code", no_such_code(code)) for code in codes.difference(CODES)
        ]
        return codes

    def cover(self, problem: Problem) -> bool:
        """Tell whether the problem is switched off."""
        return problem.code in self._everywhere or any(
            problem.code in self._by_line.get(line, ()) for line in (problem.line, *problem.extent)
        )
