"""What the readers find in a file: its Python code, and what is wrong around that code."""

from dataclasses import dataclass, field

from ..text.lines import Edit, Passage, Text


@dataclass(frozen=True)
class Problem:
    """A finding that has no path yet, with its mend if it has one."""

    line: int
    code: str
    message: str
    extent: range = range(0)  # further lines on which a comment switches it off
    edits: tuple[Edit, ...] = ()  # a safe mend


@dataclass(frozen=True)
class Block:
    """A piece of Python code in a document."""

    code: Passage
    opening: int  # the line of its fence or YAML key; a comment above that covers the whole block

    @property
    def extent(self) -> range:
        """The lines from its opening to its end."""
        return range(self.opening, self.code.numbers[-1] + 1)


@dataclass
class Document:
    """A file's text, with the code and the problems that its reader found."""

    text: Text
    is_script: bool = False
    allows_sketches: bool = False  # its code may have gaps for the reader to fill
    blocks: list[Block] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def report(self, line: int, code: str, message: str, edits: tuple[Edit, ...] = ()) -> None:
        """Add a problem."""
        self.problems.append(Problem(line, code, message, edits=edits))
