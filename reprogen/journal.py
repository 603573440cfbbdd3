"""What the stages of a job leave behind on their way, however it ends."""

import traceback
from collections.abc import Callable

from .progress import ProgressReporter
from .syntax.program import Program

_MAX_COUNTED = 20_000  # characters; a longer program takes seconds to format


class Journal:
    """The best program so far, which Ctrl-C still gives the user, and the notes for the result."""

    def __init__(self, progress: ProgressReporter, count_lines: Callable[[Program], int]) -> None:
        self.best: Program | None = None
        self.notes: list[str] = []
        self._progress, self._count_lines = progress, count_lines

    def enter(self, stage: str) -> None:
        """Report that a stage begins."""
        self._progress.enter(stage)

    def show(self, program: Program) -> None:
        """Keep the program as the best so far, and report its size."""
        self.best = program
        if len(program.code) <= _MAX_COUNTED:
            self._progress.resize(lambda: self._lines(program))

    def _lines(self, program: Program) -> int | None:
        try:
            return self._count_lines(program)
        except ValueError:  # a draft that black cannot read will not be the result
            return None

    def note(self, sentence: str) -> None:
        """Add a note, unless it is there."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def skipped(self, bug: Exception) -> None:
        """Note a bug in a step that the job can do without."""
        frame = traceback.extract_tb(bug.__traceback__)[-1]
        place = f"{type(bug).__name__} in {frame.name}, line {frame.lineno}"
        self.note(f"A bug in reprogen ({place}) made it skip a step. Please report it.")
