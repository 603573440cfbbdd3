"""What every origin gives."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from ..model import Recording
from ..options import Options
from ..result import Result
from ..runner.accounts import Json
from ..runner.pool import Pool
from ..sources.prepared import Prepared
from ..stages import Stages


@dataclass(frozen=True)
class Evidence:
    """One failing run."""

    account: Json
    seconds: float
    cwd: str
    until: str | None = None
    values: Path | None = None  # the folder of its real tensors
    prepared: Prepared | None = None  # if the program that ran was made from a notebook or a post

    @cached_property
    def recording(self) -> Recording:
        return Recording.from_json(self.account)


class Origin(Protocol):
    @property
    def project(self) -> list[str]:
        """The folders that candidates must not read."""

    @property
    def is_strangers(self) -> bool:
        """Whether someone else wrote the code."""

    def evidence(self, pool: Pool, scratch: Path, options: Options, stages: Stages) -> Evidence | Result:
        """A result where there is no failure to work from."""
