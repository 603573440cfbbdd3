"""The oracle: the one place that says whether a run failed as the original did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ..model import Raised
from ..runner.pool import Job, Outcome
from ..syntax.program import Program
from .candidate_runner import CandidateRunner
from .intervention import Intervention
from .kinds import kind_of
from .kinds.base import FailureKind
from .target import Target
from .trial import Trial


@dataclass(frozen=True)
class Oracle:
    """Runs programs and judges how they end. A stage that needs another target or limit makes another."""

    runner: CandidateRunner
    target: Target
    kind: FailureKind = field(default_factory=FailureKind)

    @classmethod
    def of(cls, error: Raised, runner: CandidateRunner, modules: tuple[str, ...] = ("__main__",)) -> Self:
        """The oracle for a recorded error. `modules` are the user's."""
        return cls(runner, Target.recorded(error, modules), kind_of(error))

    def aimed_at(self, error: Raised) -> Self:
        """The oracle for the same failure in another form, such as on another device."""
        return replace(self, target=Target.recorded(error), kind=self.kind.turned_into(kind_of(error)))

    def allowing(self, stand_ins: Mapping[str, str]) -> Self:
        """The oracle for programs that have these strings in place of private ones."""
        return replace(self, target=self.target.allowing(stand_ins))

    def limited(self, seconds: float, *, bounds: bool = False) -> Self:
        """The oracle whose runs have this time limit, and record `bounds` or not."""
        return replace(self, runner=replace(self.runner, seconds=seconds, bounds=bounds))

    def fails(self, outcome: Outcome) -> bool:
        """Whether the run ended in the target's error, and not at a limit or on the guard."""
        if outcome.error is None or outcome.passed or outcome.limit or is_refusal(outcome.error):
            return False
        return self.target.matches(outcome.error)

    def missed_number(self, outcome: Outcome) -> int | None:
        """The target's number that the run's error lacks, where the two differ in nothing else."""
        return self.target.missed_number(outcome.error) if outcome.error else None

    def job(self, code: str, seed: int | None = None) -> Job:
        """The job that runs this code, and watches for this kind of failure."""
        return replace(self.runner.job(code, seed), until=self.kind.until)

    def run(
        self, programs: Sequence[Program], seeds: Sequence[int] | None = None, *, probes: bool = True
    ) -> list[Trial]:
        """Run the programs. Without `probes` a run is quicker, and its trial has no records."""
        jobs = [self.job(program.code, seeds[i] if seeds else None) for i, program in enumerate(programs)]
        runs = self.kind.run([replace(job, probes=probes) for job in jobs], self.runner)
        return [
            Trial(program, run.outcome, same_error=run.counts and self.fails(run.outcome), eager=run.eager)
            for program, run in zip(programs, runs, strict=True)
        ]

    def once(self, program: Program, seed: int | None = None) -> Trial:
        """Run one program."""
        return self.run([program], None if seed is None else [seed])[0]

    def repeat(self, program: Program, seeds: Sequence[int]) -> list[Trial]:
        """Run one program under each seed, without probes."""
        return self.run([program] * len(seeds), seeds, probes=False)

    def misses(self, program: Program, seeds: Sequence[int]) -> int:
        """Count the seeds under which the program does not fail the same way."""
        return sum(not trial.same_error for trial in self.repeat(program, seeds))

    def flow(self, program: Program) -> dict[int, list[int]]:
        """For each line of the program, the lines that made or changed the tensors that it works on."""
        (outcome,) = self.runner.outcomes(
            [replace(self.job(program.code), probes=False, flow=True, eager=True)]
        )
        return {line: others for line, *others in (outcome.run_record or {}).get("flow", ())}

    def intervene(self, program: Program, interventions: Sequence[Intervention]) -> list[Trial]:
        """Run the program once with each intervention, without probes."""
        changed = [intervention.applied(program) for intervention in interventions]
        jobs = [
            replace(self.job(each.code), probes=False, eager=intervention.is_eager)
            for each, intervention in zip(changed, interventions, strict=True)
        ]
        return [
            Trial(each, outcome, same_error=self.fails(outcome))
            for each, outcome in zip(changed, self.runner.outcomes(jobs), strict=True)
        ]


def is_refusal(error: Raised) -> bool:
    """Whether the guard raised it, so that the code would not fail this way elsewhere."""
    return "reprogen: a candidate may not" in error.message
