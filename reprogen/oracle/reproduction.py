"""What each stage after the draft takes and gives."""

from dataclasses import dataclass, replace
from typing import Self

from ..syntax.program import Program
from .cause import Cause
from .oracle import Oracle
from .trace import Trace
from .trial import Trial


@dataclass(frozen=True)
class Reproduction:
    """A run that fails as the original did, what is known of its cause, and the oracle that says so."""

    trial: Trial
    cause: Cause
    oracle: Oracle
    trace: Trace | None = None  # of the draft, until it is reduced

    @property
    def program(self) -> Program:
        """The program that ran."""
        return self.trial.program

    def allowed(self, seconds: float) -> Self:
        """The same with at least this long for each run, and without the bounds that only the judge needs."""
        return replace(self, oracle=self.oracle.limited(max(self.oracle.runner.seconds, seconds)))


class Unconfirmed(Exception):
    """Ends the job with this program, which is not known to fail as the original did."""

    def __init__(self, program: Program, reason: str) -> None:
        super().__init__(reason)
        self.program, self.reason = program, reason
