"""A failure of `torch.compile`, TorchScript or export: any error that goes with the compilers off."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...runner.pool import Job
from ...syntax.program import Program
from ..candidate_runner import CandidateRunner
from ..fault import FaultProperty
from ..trial import Trial
from .base import FailureKind, Run


class CompilerFailure(FailureKind):
    """A failure of the `raised` kind, in a program that must also run to its end eagerly."""

    def __init__(self, raised: FailureKind) -> None:
        self._raised = raised
        self.until, self.fault = raised.until, raised.fault or FaultProperty.COMPILER

    def run(self, jobs: Sequence[Job], runner: CandidateRunner) -> list[Run]:
        eager = runner.outcomes([replace(job, eager=True) for job in jobs])
        compiled = iter(runner.outcomes([job for job, run in zip(jobs, eager, strict=True) if run.passed]))
        return [Run(next(compiled) if run.passed else run, eager=run) for run in eager]

    def keeps(self, best: Trial, candidate: Trial, *, same_numbers: bool) -> bool:
        return self._raised.keeps(best, candidate, same_numbers=same_numbers)

    def shows_nothing(self, trial: Trial) -> bool:
        return self._raised.shows_nothing(trial)

    def explicit_checks(self, trial: Trial) -> Iterator[Program]:
        return self._raised.explicit_checks(trial)

    def turned_into(self, other: FailureKind) -> FailureKind:
        return CompilerFailure(other)
