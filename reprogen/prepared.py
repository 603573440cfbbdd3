"""A notebook, a post or a script without its data, as one program that can run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .model import Raised
from .result import Status

ADDED = "an added line"


@dataclass(frozen=True)
class PostedError:
    """The error that a post quotes."""

    type: str  # "" where the post quotes the message alone
    message: str

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.type, self.message)))


class Lack(Exception):
    """Why part of the code cannot run here. Without a status, it is for the author to supply."""

    def __init__(self, status: Status | None, cause: str, line: int) -> None:
        super().__init__(status, cause, line)
        self.status, self.cause, self.line = status, cause, line

    @classmethod
    def of(cls, name: str, line: int) -> "Lack":
        """The lack of a name that the author must supply."""
        what = "this line needs data that cannot be guessed" if name == "its data" else f"`{name}` is missing"
        advice = "add its code, install its package, or describe it with --input if it is data"
        return cls(None, f"{what}; {advice}", line)


@dataclass(frozen=True)
class Prepared:
    """The program, and how it relates to what was sent."""

    text: str
    places: tuple[str, ...]  # where each line of `text` came from
    comments: Mapping[int, str] = field(default_factory=dict)  # for the repro, by line of `text`
    files: Mapping[str, bytes] = field(default_factory=dict)  # to put beside it, by relative path
    notes: tuple[str, ...] = ()  # every repair and guess, for the terminal: they may quote the input
    expected: Callable[[Raised], bool] | None = None  # whether an error is the one to reproduce
    posted: PostedError | None = None
    unconfirmed: str | None = None  # why that error does not show here
    lack: Lack | None = None  # if code was left out, so that a run without an error proves nothing
    seed: int = 0  # with which `text` was tried

    def place(self, line: int) -> str:
        """Where a line of `text`, counted from 1, came from: such as "cell 3, line 2" or "line 14"."""
        return self.places[line - 1] if 0 < line <= len(self.places) else ADDED
